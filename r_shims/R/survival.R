cox_model <- function(x, time, event, stratum, cluster = NULL, ties = "efron") {
  Surv <- survival::Surv
  strata <- survival::strata
  model <- if (length(unique(stratum)) > 1) Surv(time, event) ~ x + strata(stratum) else Surv(time, event) ~ x
  control <- survival::coxph.control(eps = 1e-11, toler.chol = 1e-13, iter.max = 50)
  if (is.null(cluster)) survival::coxph(model, ties = ties, control = control, x = TRUE)
  else survival::coxph(model, ties = ties, control = control, x = TRUE, cluster = cluster, robust = TRUE)
}

cox <- function(...) {
  fit <- cox_model(...)
  list(coef = coef(fit), covariance = fit$var, concordance = fit$concordance[["concordance"]])
}

proportional_hazards <- function(...) {
  list(table = survival::cox.zph(cox_model(...), terms = FALSE)$table)
}

logrank <- function(group, time, event, stratum, cluster = NULL) {
  if (!is.null(cluster)) {
    x <- model.matrix(~ factor(group))[, -1, drop = FALSE]
    return(list(statistic = suppressWarnings(cox_model(x, time, event, stratum, cluster, "breslow"))$rscore))
  }
  strata <- survival::strata
  list(statistic = survival::survdiff(survival::Surv(time, event) ~ group + strata(stratum))$chisq)
}
