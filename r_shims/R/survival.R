cox_model <- function(x, time, event, stratum, cluster = NULL, ties = "efron", start = NULL, weights = NULL) {
  strata <- survival::strata
  y <- if (is.null(start)) survival::Surv(time, event) else survival::Surv(start, time, event)
  terms <- c(if (length(x)) "x" else "1", if (length(unique(stratum)) > 1) "strata(stratum)")
  model <- reformulate(terms, "y")
  if (is.null(cluster)) survival::coxph(model, ties = ties, x = TRUE)
  else survival::coxph(model, ties = ties, x = TRUE, cluster = cluster, weights = weights)
}

cox <- function(...) {
  fit <- cox_model(...)
  list(coef = coef(fit), covariance = fit$var, se = sqrt(diag(fit$var)), concordance = fit$concordance[["concordance"]])
}

proportional_hazards <- function(...) {
  table <- survival::cox.zph(cox_model(...), terms = FALSE)$table
  list(table = table, p = table[, "p"])
}

chi_square <- function(statistic, df) list(statistic = statistic, df = df, p_value = pchisq(statistic, df, lower.tail = FALSE))

logrank <- function(group, time, event, stratum, cluster = NULL) {
  if (!is.null(cluster)) {
    x <- model.matrix(~ factor(group))[, -1, drop = FALSE]
    fit <- suppressWarnings(cox_model(x, time, event, stratum, cluster, "breslow"))
    return(chi_square(as.vector(fit$rscore), sum(!is.na(coef(fit)))))
  }
  strata <- survival::strata
  test <- survival::survdiff(survival::Surv(time, event) ~ group + strata(stratum))
  chi_square(test$chisq, sum(rowSums(as.matrix(test$exp)) > 0) - 1)
}

likelihood_ratio <- function(base, x, time, event, base_stratum, stratum, ties) {
  smaller <- cox_model(base, time, event, base_stratum, ties = ties)
  larger <- cox_model(x, time, event, stratum, ties = ties)
  list(statistic = 2 * (rev(larger$loglik)[1] - rev(smaller$loglik)[1]))
}

# A cause is 0 for censoring, 1 for the event and 2 for a competing one.
cumulative_incidence <- function(group, time, cause) {
  fit <- survival::survfit(survival::Surv(time, factor(cause, 0:2)) ~ group)
  list(incidence = fit$pstate[, 2], se = fit$std.err[, 2], competing_incidence = fit$pstate[, 3])
}

gray <- function(group, time, cause, stratum) {
  test <- cmprsk::cuminc(time, cause, group, stratum)$Tests["1", ]
  chi_square(test[["stat"]], test[["df"]])
}

fine_gray <- function(x, time, cause, stratum, censoring, ties, cluster = seq_along(time)) {
  Surv <- survival::Surv
  strata <- survival::strata
  # Only the order of the times matters, and finegray() would lose those of 0.
  d <- data.frame(time = time + (min(time) <= 0), cause = factor(cause, 0:2), censoring, row = seq_along(time))
  long <- survival::finegray(Surv(time, cause) ~ row + strata(censoring), d, etype = "1")
  cox(x[long$row, , drop = FALSE], long$fgstop, long$fgstatus, stratum[long$row], cluster[long$row], ties,
      start = long$fgstart, weights = long$fgwt)
}

crr <- function(x, time, cause, ...) {
  fit <- cmprsk::crr(time + (min(time) <= 0), cause, x, ...)
  list(coef = fit$coef, covariance = fit$var, se = sqrt(diag(fit$var)))
}

roc <- function(values, case) {
  curve <- pROC::roc(case, values, levels = c(0, 1), direction = "<")
  auc <- as.numeric(pROC::auc(curve))
  # pROC warns that groups without overlap have no variance.
  se <- sqrt(suppressWarnings(pROC::var(curve)))
  limits <- suppressWarnings(pROC::ci.auc(curve))
  list(auc = auc, se = se, ci_low = limits[1], ci_high = limits[3], p_value = 2 * pnorm(-abs(auc - 0.5) / se))
}
