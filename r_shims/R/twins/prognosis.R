# Scores, and how well they predict. Each field is named as the stored column that it repeats.

scored <- function(values, weights, cutoff) {
  score <- as.vector(values %*% weights)
  list(score = score, group = risk_group(score, cutoff), median = median(score))
}

lasso_weights <- function(coef, x, min_selected) {
  coef[abs(coef) * apply(x, 2, sd) < 1e-9] <- 0
  selected <- rowMeans(coef != 0)
  list(coef = rowMeans(coef) * (selected >= min_selected - 1e-12), selected = selected, mean_coef = rowMeans(coef))
}

held_out_index <- function(score, fold, time, event, times) {
  strata <- survival::strata
  index <- survival::concordance(survival::Surv(time, event) ~ score + strata(fold), reverse = TRUE)$concordance
  list(concordance = index, cv_concordance = rep(index, times))
}

concordances <- function(values, time, event, stratum, cluster = seq_along(time)) {
  strata <- survival::strata
  fits <- apply(values, 2, function(x) {
    survival::concordance(survival::Surv(time, event) ~ x + strata(stratum), reverse = TRUE, influence = 1)
  })
  index <- sapply(fits, `[[`, "concordance")
  influence <- rowsum(sapply(fits, `[[`, "dfbeta"), cluster)
  se <- sqrt(colSums(influence^2))
  pairs <- if (length(index) > 1) combn(length(index), 2) else matrix(0, 2, 0)
  difference <- index[pairs[2, ]] - index[pairs[1, ]]
  pair_se <- sqrt(colSums((influence[, pairs[2, ], drop = FALSE] - influence[, pairs[1, ], drop = FALSE])^2))
  list(estimate = index, se = se, ci_low = pmax(index - qnorm(0.975) * se, 0), ci_high = pmin(index + qnorm(0.975) * se, 1),
       difference = difference, pair_se = pair_se, p = 2 * pnorm(-abs(difference / pair_se)))
}

score_of <- function(values, time, event, at, metric) {
  # Score() looks these two up on the search path.
  attach(list(Surv = survival::Surv, Hist = prodlim::Hist), name = "twins", warn.conflicts = FALSE)
  on.exit(detach("twins"))
  models <- lapply(seq_len(ncol(values)), function(j) values[, j])
  found <- riskRegression::Score(setNames(models, seq_along(models)), Hist(time, event) ~ 1, data.frame(time, event),
                                 times = at, metrics = metric, null.model = FALSE)
  found[[c(auc = "AUC", brier = "Brier")[[metric]]]]
}

areas <- function(values, time, event, at) {
  found <- score_of(values, time, event, at, "auc")
  own <- as.data.frame(found$score)
  pairs <- if (ncol(values) > 1) as.data.frame(found$contrasts)
  c(counted(event * (time <= at), ncol(values)), list(
    time = rep(at, ncol(values)), estimate = own$AUC, se = own$se, ci_low = own$lower, ci_high = own$upper,
    difference = as.numeric(pairs$delta.AUC), pair_se = as.numeric(pairs$se), p = as.numeric(pairs$p)
  ))
}

added_value <- function(base, x, time, event, stratum, ties, at, cluster = NULL) {
  fit <- function(x, ...) suppressWarnings(cox_model(x, time, event, stratum, ties = ties, ...))
  fits <- list(fit(base), fit(cbind(base, x), cluster = cluster))
  own <- tail(seq_along(coef(fits[[2]])), ncol(x))
  coef <- coef(fits[[2]])[own]
  covariance <- fits[[2]]$var[own, own, drop = FALSE]
  statistic <- 2 * diff(sapply(fits, function(model) rev(model$loglik)[1]))
  # anova() refuses a robust variance, which leaves Wald's test.
  if (!is.null(cluster)) statistic <- survival::coxph.wtest(covariance, coef)$test
  index <- sapply(fits, function(model) if (length(coef(model))) model$concordance[["concordance"]] else 0.5)
  risks <- sapply(fits, function(model) model$linear.predictors)
  areas <- vapply(at, function(horizon) score_of(risks, time, event, horizon, "auc")$score$AUC, c(0, 0))
  c(as_textbook(chi_square(statistic, ncol(x))), counted(event, 1),
    wald_columns(coef[[1]], sqrt(covariance[1, 1]))[c("coef", "se", "hr", "ci_low", "ci_high")],
    list(time = at, concordance_base = index[1], concordance = index[2], concordance_gain = diff(index),
         auc_base = areas[1, ], auc = areas[2, ], auc_gain = areas[2, ] - areas[1, ]))
}

chances <- function(x, new, time, event, at) {
  fit <- survival::coxph(survival::Surv(time, event) ~ x)
  found <- summary(survival::survfit(fit, data.frame(x = new), conf.type = "log-log"), times = at)
  list(chance = t(found$surv), low = t(found$lower), high = t(found$upper))
}

calibration <- function(chances, time, event, at) {
  stacked(seq_along(at), function(j) {
    brier <- score_of(1 - chances[, j, drop = FALSE], time, event, at[j], "brier")$score
    seen <- summary(survival_curve(time, event), times = at[j])
    by_then <- event * (time <= at[j])
    slope <- cox(log(-log(chances[, j])), time, by_then, 0)
    ratio <- function(survival) (1 - survival) / (1 - mean(chances[, j]))
    null <- seen$surv * (1 - seen$surv)
    z <- qnorm(0.975)
    c(counted(by_then, 1), list(
      predicted = mean(chances[, j]), observed = seen$surv, observed_low = seen$lower, observed_high = seen$upper,
      ratio = ratio(seen$surv), ratio_low = ratio(seen$upper), ratio_high = ratio(seen$lower),
      slope = slope$coef, slope_low = slope$coef - z * slope$se, slope_high = slope$coef + z * slope$se,
      brier = brier$Brier, se = brier$se, ci_low = max(brier$Brier - z * brier$se, 0),
      ci_high = brier$Brier + z * brier$se, brier_null = null, skill = 1 - brier$Brier / null
    ))
  })
}
