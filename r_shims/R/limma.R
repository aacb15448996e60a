# The arguments in `known` restore older defaults, and are passed where the installed version has them.
with_known <- function(fun, ..., known) {
  given <- list(...)
  do.call(fun, c(given, known[names(known) %in% names(formals(fun))]))
}

fit_linear <- function(y, design, block, legacy, trend = FALSE) {
  correlation <- if (!is.null(block)) limma::duplicateCorrelation(y, design, block = block)$consensus.correlation
  fit <- if (is.null(block)) limma::lmFit(y, design) else limma::lmFit(y, design, block = block, correlation = correlation)
  fit <- with_known(limma::eBayes, fit, trend = trend, known = if (legacy) list(legacy = TRUE))
  last <- ncol(design)
  cbind(fit$coefficients[, last], fit$Amean, fit$t[, last], fit$p.value[, last])
}

differential <- function(values, design, trend, legacy, block = NULL) {
  list(keep = rep(TRUE, ncol(values)), n = nrow(design), table = fit_linear(t(values), design, block, legacy, trend))
}

voom <- function(counts, design, filter, normalize, legacy, block = NULL) {
  prepared <- prepare_counts(counts, design, filter, normalize)
  older <- if (legacy) list(adaptive.span = FALSE)
  weigh <- function(...) with_known(limma::voom, prepared$y, design, ..., known = older)
  y <- weigh()
  if (!is.null(block)) {
    y <- weigh(block = block, correlation = limma::duplicateCorrelation(y, design, block = block)$consensus.correlation)
  }
  list(keep = prepared$keep, n = nrow(design), table = fit_linear(y, design, block, legacy))
}
