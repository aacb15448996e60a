faime <- function(values, set, gene, alpha, normalize) {
  one <- function(x) {
    r <- rank(x, na.last = "keep")
    s <- ifelse(is.na(r), 0, r * exp(alpha * (r / length(x) - 1)))
    total <- sum(s)
    scores <- sapply(split(gene, set), function(inside) mean(s[inside]) - (total - sum(s[inside])) / (length(s) - length(inside)))
    scores[!is.finite(scores)] <- NA
    if (normalize) as.vector(scale(scores)) else scores
  }
  list(scores = by_row(values, one))
}

over_range <- function(scores, spread = diff(range(scores))) list(scores = scores / spread)

overlap_tail <- function(overlap, size, n_listed, n_genes) {
  list(p = phyper(overlap - 1, size, n_genes - size, n_listed, lower.tail = FALSE))
}

# Each row of `pairs` names two columns of `values`. cor.test() is slow, so it gets only the rows in `tested`.
coexpression <- function(values, case, pairs, tested, min_r, max_p) {
  one <- function(own) {
    r <- suppressWarnings(cor(values[own, ], method = "spearman"))[pairs]
    r[is.na(r)] <- 0 # a constant gene is linked to nothing
    df <- sum(own) - 2
    p <- 2 * pt(-abs(r) * sqrt(df / pmax(1 - r^2, 0)), df)
    test <- function(pair) suppressWarnings(cor.test(values[own, pair[1]], values[own, pair[2]], method = "spearman"))
    textbook <- apply(pairs[tested, , drop = FALSE], 1, function(pair) test(pair)$p.value)
    list(r = r, p = p, textbook = textbook, linked = abs(r) > min_r & p < max_p)
  }
  group <- one(case == 1)
  control <- one(case == 0)
  list(
    r_group = group$r, p_value_group = group$p, r_control = control$r, p_value_control = control$p,
    p_value_textbook_group = group$textbook, p_value_textbook_control = control$textbook,
    n = c(sum(group$linked & !control$linked), sum(control$linked & !group$linked))
  )
}

# `members` and `outside` have a column of flags per module; the best module is the first.
modules <- function(values, group, own_group, members, outside) {
  groups <- lapply(seq_len(max(group)), function(g) values[group == g, ])
  typical <- sapply(groups, function(x) {
    spread <- apply(x, 2, sd)
    median(spread[spread > 1e-12 * max(spread)])
  })
  strength <- function(x, y) {
    r <- abs(suppressWarnings(cor(x, y)))
    ifelse(is.na(r), 0, r) # a constant feature is linked to nothing
  }
  describe <- function(x, module) {
    own <- x[, members[, module] == 1]
    r <- strength(own, own)
    parts <- c(mean(apply(own, 2, sd)), mean(r[upper.tri(r)]), mean(strength(own, x[, outside[, module] == 1])))
    c(parts[1] * parts[2] / parts[3], parts)
  }
  found <- lapply(seq_along(own_group), function(module) sapply(groups, describe, module))
  own <- mapply(function(parts, g) parts[, g], found, own_group)
  statistic <- mapply(function(parts, g) (parts[1, ] / typical)[g] / max((parts[1, ] / typical)[-g]), found, own_group)
  list(
    score = own[1, ], sd = own[2, ], r_inside = own[3, ], r_outside = own[4, ], statistic = statistic,
    best_by_group = found[[1]][1, ], typical_sd = typical
  )
}

centred_sum <- function(values, coef, mean) {
  score <- drop(sweep(values, 2, mean) %*% coef)
  list(score = score, group = risk_group(score, 0))
}

set_weights <- function(values, ...) {
  terms <- apply(values, 2, function(x) coef(summary(cox_model(cbind(x), ...)))[1, c("coef", "Pr(>|z|)")])
  list(coef = terms[1, ], p_value_textbook = terms[2, ], mean = colMeans(values))
}
