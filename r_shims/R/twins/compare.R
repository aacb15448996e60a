clusters <- function(values, n_clusters) {
  found <- cluster::pam(values, n_clusters)
  list(cluster = paste0("PAM", rank(found$medoids[, 1], ties.method = "first")[found$clustering]))
}

# Column i of x with column i of y. `exact` says for each whether the stored test is cor.test's own choice.
correlations <- function(x, y, method, exact) {
  found <- sapply(seq_len(ncol(x)), function(i) {
    known <- !is.na(x[, i] + y[, i])
    if (sum(known) < 3) return(c(NA, NA, NA, sum(known)))
    test <- function(...) suppressWarnings(cor.test(x[known, i], y[known, i], method = method, ...))
    c(test()$estimate, test(exact = exact[i] > 0)$p.value, test()$p.value, sum(known))
  })
  list(r = found[1, ], p_value = found[2, ], p_value_textbook = found[3, ], n = found[4, ])
}

roc_test <- function(values, case) {
  found <- as_textbook(roc(values, case))
  margin <- qnorm(0.975) * found$se / (found$auc * (1 - found$auc))
  c(found, list(n = length(values), n_events = sum(case),
                logit_low = plogis(qlogis(found$auc) - margin), logit_high = plogis(qlogis(found$auc) + margin)))
}

# The statistic and p of a table of counts. For 2 x 2, the statistic is the odds ratio.
table_test <- function(counts) {
  if (any(dim(counts) > 2)) return(numbers_of(chisq.test(counts)))
  c(counts[1, 1] * counts[2, 2] / (counts[1, 2] * counts[2, 1]), fisher.test(counts)$p.value)
}

numbers_of <- function(test) suppressWarnings(unname(c(test$statistic, test$p.value)))

# `partner` is each row's column, if both have the same levels.
# `by_stratum` has a row for each cell of each stratum: the two levels, the stratum and the count.
agreement <- function(counts, partner = NULL, by_stratum = NULL) {
  test <- table_test(counts)
  odds_ratio <- test[1]
  if (length(by_stratum)) {
    cells <- xtabs(by_stratum[, 4] ~ by_stratum[, 1] + by_stratum[, 2] + by_stratum[, 3])
    within <- mantelhaen.test(cells[, , apply(cells, 3, sum) > 1], correct = FALSE)
    test <- numbers_of(within)
    odds_ratio <- unname(within$estimate)
  }
  found <- as_textbook(list(n = sum(counts), statistic = test[1], p_value = test[2]))
  if (all(dim(counts) == 2)) found$odds_ratio <- odds_ratio
  if (length(partner) == ncol(counts)) {
    counts <- counts[, partner]
    found$agreement <- sum(diag(counts)) / sum(counts)
    chance <- sum(rowSums(counts) * colSums(counts)) / sum(counts)^2
    found$kappa <- (found$agreement - chance) / (1 - chance)
  }
  found
}

# For each column: a row for all the groups if there are more than two, then a row for each pair. A column that
# `has_levels` holds their codes.
group_tests <- function(values, group, subject, ranks, has_levels) {
  one <- function(x, of_levels) {
    known <- !is.na(x)
    wide <- tapply(x[known], list(subject[known], group[known]), if (of_levels) function(own) own[1] else mean)
    wide <- wide[, colSums(!is.na(wide)) > 1, drop = FALSE]
    kind <- if (of_levels) "levels" else if (ranks) "ranks" else "means"
    pairs <- combn(ncol(wide), 2)
    rows <- t(apply(pairs, 2, function(pair) group_test(wide[, pair], kind)))
    if (of_levels && max(x[known]) > 1) rows[, 1] <- NA
    if (ncol(wide) == 2) return(rows)
    if (kind == "means" && !is_paired(wide)) {
      fit <- aov(y ~ group, long(wide))
      tukey <- TukeyHSD(fit)$group
      errors <- sigma(fit) * sqrt(colSums(matrix(1 / colSums(!is.na(wide))[pairs], 2)) / 2)
      rows[, 2:3] <- cbind(abs(tukey[, "diff"]) / errors, tukey[, "p adj"])
    }
    rbind(group_test(wide, kind), rows)
  }
  found <- do.call(rbind, lapply(seq_len(ncol(values)), function(j) one(values[, j], has_levels[j] > 0)))
  found[is.nan(found)] <- NA
  list(difference = found[, 1], statistic = found[, 2], p_value = found[, 3], p_value_textbook = found[, 3],
       p_value_equal_spread = found[, 3], n = found[, 4])
}

is_paired <- function(wide) any(rowSums(!is.na(wide)) > 1)

long <- function(wide) na.omit(data.frame(y = c(wide), subject = factor(row(wide)), group = factor(col(wide))))

# The difference, statistic, p and n, from subjects x groups. R's paired tests take the subjects that have no gap.
group_test <- function(wide, kind) {
  paired <- is_paired(wide)
  if (paired) wide <- wide[complete.cases(wide), , drop = FALSE]
  d <- long(wide)
  two <- ncol(wide) == 2
  a <- wide[, 1]
  b <- wide[, 2]
  of_anova <- function(model) unlist(anova(lm(model, d))["group", c("F value", "Pr(>F)")])
  test <- function() switch(
    paste(kind, if (paired) "within" else "between"),
    "ranks between" = numbers_of(if (two) wilcox.test(b, a) else kruskal.test(y ~ group, d)),
    "ranks within" = numbers_of(if (two) wilcox.test(b, a, paired = TRUE) else friedman.test(wide)),
    "means between" = if (two) numbers_of(t.test(b, a, var.equal = TRUE)) else of_anova(y ~ group),
    "means within" = if (two) numbers_of(t.test(b, a, paired = TRUE)) else of_anova(y ~ subject + group),
    "levels between" = table_test(table(d$group, d$y)),
    "levels within" = if (two) numbers_of(mcnemar.test(table(factor(a, unique(d$y)), factor(b, unique(d$y))))) else NA
  )
  # R stops where the values do not vary, or are too few.
  found <- tryCatch(test(), error = function(cause) NA)
  if (is.na(found[2]) || length(unique(d$y)) < 2) found <- c(NA, NA)
  centre <- function(x) if (kind == "ranks") median(x, na.rm = TRUE) else mean(x, na.rm = TRUE)
  difference <- if (!two) NA else if (paired) centre(b - a) else centre(b) - centre(a)
  c(difference, found, nlevels(droplevels(d$subject)))
}

# As group_tests, within strata: the textbook p and the number of samples. A stratum with one group is left out.
stratified_tests <- function(values, group, stratum, ranks, has_levels) {
  one <- function(x, of_levels) {
    d <- na.omit(data.frame(x, group, stratum))
    d <- d[ave(d$x, d$group, FUN = length) > 1, ]
    groups <- sort(unique(d$group))
    chosen <- c(if (length(groups) > 2) list(groups), combn(groups, 2, simplify = FALSE))
    t(sapply(chosen, function(members) {
      own <- d[d$group %in% members, ]
      own <- own[ave(own$group, own$stratum, FUN = function(g) length(unique(g))) > 1, ]
      c(tryCatch(stratified_p(own, ranks, of_levels), error = function(cause) NA), nrow(own))
    }))
  }
  found <- do.call(rbind, lapply(seq_len(ncol(values)), function(j) one(values[, j], has_levels[j] > 0)))
  found[is.nan(found)] <- NA
  list(p_value_textbook = found[, 1], n = found[, 2])
}

stratified_p <- function(d, ranks, of_levels) {
  indicators <- function(x) outer(x, sort(unique(x))[-1], "==") * 1
  if (!ranks && !of_levels) {
    strata <- cbind(1, indicators(d$stratum))
    return(anova(lm(d$x ~ 0 + strata), lm(d$x ~ 0 + strata + factor(d$group)))[2, "Pr(>F)"])
  }
  scores <- if (of_levels) indicators(d$x) else cbind(ave(d$x, d$stratum, FUN = function(x) rank(x) / (length(x) + 1)))
  groups <- indicators(d$group)
  sums <- variance <- 0
  for (rows in split(seq_len(nrow(d)), d$stratum)) {
    a <- scores[rows, , drop = FALSE]
    g <- groups[rows, , drop = FALSE]
    sums <- sums + (length(rows) - 1) * c(cov(a, g))
    variance <- variance + (length(rows) - 1) * kronecker(cov(g), cov(a))
  }
  parts <- eigen(variance, symmetric = TRUE)
  kept <- parts$values > 1e-10 * parts$values[1]
  if (!any(kept)) return(NA)
  pchisq(sum(crossprod(parts$vectors[, kept], sums)^2 / parts$values[kept]), sum(kept), lower.tail = FALSE)
}

partial_correlations <- function(x, y, stratum, ranks) {
  found <- sapply(seq_len(ncol(x)), function(i) {
    d <- na.omit(data.frame(x = x[, i], y = y[, i], stratum))
    if (ranks) d[c("x", "y")] <- lapply(d[c("x", "y")], rank)
    r <- suppressWarnings(cor(d$x - ave(d$x, d$stratum), d$y - ave(d$y, d$stratum)))
    df <- nrow(d) - length(unique(d$stratum)) - 1
    c(r, 2 * pt(-abs(r) * sqrt(df / (1 - r^2)), df), nrow(d))
  })
  list(r = found[1, ], p_value = found[2, ], p_value_textbook = found[2, ], n = found[3, ])
}
