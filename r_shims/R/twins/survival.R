# Curves, tests and hazard ratios from R's own functions. Each field is named as the stored column that it repeats.

counted <- function(event, times) list(n = rep(length(event), times), n_events = rep(sum(event), times))

# One list of columns from the lists that `one` gives for each item.
stacked <- function(items, one) do.call(Map, c(list(f = c), unname(lapply(items, one))))

# What summary() of a fit shows.
wald_columns <- function(coef, se) {
  z <- coef / se
  p <- 2 * pnorm(-abs(z))
  list(coef = coef, se = se, hr = exp(coef), ci_low = exp(coef - qnorm(0.975) * se), ci_high = exp(coef + qnorm(0.975) * se),
       statistic = z, p_value = p, p_value_textbook = p, se_adjusted = se)
}

model_terms <- function(estimator, shown, ...) {
  fit <- switch(estimator, cox = cox, survival = fine_gray, cmprsk = crr)(...)
  found <- wald_columns(ifelse(shown > 0, fit$coef, NA), ifelse(shown > 0, fit$se, NA))
  found$concordance <- rep(fit$concordance, length(shown))
  found
}

screen_terms <- function(values, fixed, event, ...) {
  fits <- apply(values, 2, function(x) with(cox(cbind(x, fixed), event = event, ...), c(coef[1], se[1])))
  known <- !is.na(values)
  c(wald_columns(fits[1, ], fits[2, ]), list(n = colSums(known), n_events = colSums(known * as.vector(event))))
}

as_textbook <- function(test) c(test, list(p_value_textbook = test$p_value))

logrank_test <- function(...) as_textbook(logrank(...))

group_ratio <- function(group, ...) {
  fit <- cox(as.numeric(group == max(group)), ...)
  wald_columns(fit$coef, fit$se)[c("hr", "ci_low", "ci_high")]
}

survival_curve <- function(time, event, cluster = NULL) {
  y <- survival::Surv(time, event)
  if (is.null(cluster)) survival::survfit(y ~ 1) else survival::survfit(y ~ 1, cluster = cluster, robust = TRUE)
}

survival_curves <- function(group, time, event, cluster = NULL) {
  stacked(split(seq_along(time), group), function(own) {
    fit <- survival_curve(time[own], event[own], cluster[own])
    list(time = fit$time, n_at_risk = fit$n.risk, n_events = fit$n.event, n_censored = fit$n.censor,
         survival = fit$surv, ci_low = ifelse(fit$surv > 0, fit$lower, NA), ci_high = ifelse(fit$surv > 0, fit$upper, NA))
  })
}

survival_medians <- function(group, time, event) {
  stacked(split(seq_along(time), group), function(own) {
    median <- summary(survival_curve(time[own], event[own]))$table[["median"]]
    c(counted(event[own], 1), median_time = median)
  })
}

incidence_curves <- function(group, time, cause, at = NULL) {
  stacked(split(data.frame(time, cause), group), function(d) {
    fit <- survival::survfit(survival::Surv(time, factor(cause, 0:2)) ~ 1, d)
    times <- if (is.null(at)) fit$time else at
    ended <- times > max(d$time) & any(d$cause[d$time == max(d$time)] == 0)
    value <- function(steps) ifelse(ended, NA, c(0, steps)[findInterval(times, fit$time) + 1])
    count <- function(steps) if (is.null(at)) steps else c(0, cumsum(steps))[findInterval(times, fit$time) + 1]
    incidence <- fit$pstate[, 2]
    spread <- exp(qnorm(0.975) * fit$std.err[, 2] / incidence)
    list(time = times, n_at_risk = c(fit$n.risk[, 1], 0)[findInterval(times, fit$time, left.open = TRUE) + 1],
         n_events = count(fit$n.event[, 2]), n_competing = count(fit$n.event[, 3]),
         n_censored = count(rowSums(as.matrix(fit$n.censor))), incidence = value(incidence),
         competing_incidence = value(fit$pstate[, 3]), se = value(fit$std.err[, 2]),
         ci_low = value(incidence / spread), ci_high = value(pmin(incidence * spread, 1)))
  })
}

incidence_counts <- function(group, cause) {
  stacked(split(cause, group), function(own) c(counted(own == 1, 1), n_competing = sum(own == 2)))
}

gray_test <- function(times, ...) lapply(as_textbook(gray(...)), rep, times)
