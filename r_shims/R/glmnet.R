# A column of folds per repeat, drawn as cv.glmnet draws them, so that a seed gives what a plain script gives.
draw_folds <- function(n, n_folds, n_repeats, seed) {
  set.seed(seed, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")
  list(folds = replicate(n_repeats, sample(rep(seq(n_folds), length.out = n))))
}

lasso_cox <- function(x, time, event, folds, alpha, rule) {
  y <- cbind(time = time, status = event)
  # glmnet 4 knows only Breslow's ties; later versions may default to Efron's.
  options <- list(family = "cox", alpha = alpha)
  if ("cox.ties" %in% names(formals(glmnet::glmnet))) options$cox.ties <- "breslow"
  # On fractions, which are collinear, glmnet 5's solver stops 30 times as far from the optimum as glmnet 4's.
  if ("control" %in% names(formals(glmnet::glmnet))) options$control <- list(thresh = 1e-10)
  fit <- function(fun, ...) do.call(function(...) fun(x, y, ...), c(options, list(...)))
  coef <- matrix(0, ncol(x), ncol(folds))
  lambda <- deviance <- numeric(ncol(folds))
  for (i in seq_len(ncol(folds))) {
    cv <- fit(glmnet::cv.glmnet, foldid = folds[, i], type.measure = "deviance", grouped = TRUE)
    lambda[i] <- cv[[paste0("lambda.", rule)]]
    deviance[i] <- min(cv$cvm)
    coef[, i] <- as.numeric(fit(glmnet::glmnet, lambda = lambda[i])$beta)
  }
  list(coef = coef, lambda = lambda, deviance = deviance,
       path = as.matrix(cv$glmnet.fit$beta), path_lambda = cv$glmnet.fit$lambda)
}
