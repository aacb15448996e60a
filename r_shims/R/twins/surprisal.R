surprisal <- function(linear, fitted, n_processes, n_singular) {
  logs <- log(linear)
  own <- logs[fitted == 1, ]
  parts <- svd(own, nu = 0, nv = n_processes + 1)
  g <- sweep(parts$v, 2, apply(parts$v, 2, function(w) sign(w[which.max(abs(w))])), "*")
  amplitudes <- logs %*% g

  # The noise is the mean SD of the most stable 1% of the genes that vary.
  spread <- apply(own, 2, sd)
  spread <- sort(spread[spread^2 > 1e-13 * colMeans(own^2)])
  noise <- mean(head(spread, max(1, round(length(spread) / 100))))

  processes <- g[, -1, drop = FALSE]
  lambda <- amplitudes[, -1, drop = FALSE]
  limits <- noise * sqrt(rowSums(linear) / linear %*% processes^2)
  calls <- sign(lambda) * (abs(lambda) > limits)
  energy <- abs(calls) * lambda * linear %*% processes
  steady <- exp(outer(amplitudes[, 1], g[, 1]))
  barcode <- function(signs) {
    if (all(signs == 0)) return("none")
    paste0("P", which(signs != 0), ifelse(signs[signs != 0] > 0, "+", "-"), collapse = " ")
  }
  counted <- calls[fitted == 1, , drop = FALSE]
  list(
    amplitudes = amplitudes, weights = g, limits = limits, calls = calls, energy = energy, fec = rowSums(energy),
    divergence = rowSums(linear * log(linear / steady) - linear + steady),
    barcode = by_row(calls, barcode), n_active = rowSums(calls != 0), noise = noise,
    singular_values = head(parts$d, n_singular),
    table = cbind(head(parts$d, ncol(g)), c(NA, colSums(counted > 0)), c(NA, colSums(counted < 0)))
  )
}

subject_correlation <- function(x, y, subject, exact) {
  correlations(cbind(tapply(x, subject, mean)), cbind(tapply(y, subject, mean)), "spearman", exact)
}

ratio_per_sd <- function(x, ...) {
  fit <- cox(x / sd(x), ...)
  c(wald_columns(fit$coef, fit$se), n = length(x))
}
