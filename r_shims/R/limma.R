# Arguments whose default has moved are passed where the installed version has them.
with_known <- function(fun, ..., known) {
  given <- list(...)
  do.call(fun, c(given, known[names(known) %in% names(formals(fun))]))
}

fit_linear <- function(y, design, block, trend = FALSE) {
  correlation <- if (!is.null(block)) limma::duplicateCorrelation(y, design, block = block)$consensus.correlation
  fit <- if (is.null(block)) limma::lmFit(y, design) else limma::lmFit(y, design, block = block, correlation = correlation)
  fit <- with_known(limma::eBayes, fit, trend = trend, known = list(legacy = TRUE))
  last <- ncol(design)
  cbind(fit$coefficients[, last], fit$Amean, fit$t[, last], fit$p.value[, last])
}

differential <- function(values, design, trend, block = NULL) {
  list(keep = rep(TRUE, ncol(values)), table = fit_linear(t(values), design, block, trend))
}

voom <- function(counts, design, filter, normalize, block = NULL) {
  prepared <- prepare_counts(counts, design, filter, normalize)
  weigh <- function(...) with_known(limma::voom, prepared$y, design, ..., known = list(adaptive.span = FALSE))
  y <- weigh()
  if (!is.null(block)) {
    y <- weigh(block = block, correlation = limma::duplicateCorrelation(y, design, block = block)$consensus.correlation)
  }
  list(keep = prepared$keep, table = fit_linear(y, design, block))
}
