svr_fractions <- function(signature, mixtures, exact) {
  s <- (signature - mean(signature)) / sd(signature)
  one <- function(mixture) {
    y <- as.vector(scale(mixture))
    fits <- sapply(c(0.25, 0.5, 0.75), function(nu) {
      # libsvm prints a notice when it stops at its iteration limit; the comparison shows whether that mattered.
      capture.output(type = "message", {
        model <- e1071::svm(s, y, type = "nu-regression", kernel = "linear", nu = nu, scale = FALSE)
      })
      w <- pmax(if (exact) svr_optimum(s, y, nu, model) else t(model$coefs) %*% model$SV, 0)
      w / sum(w)
    })
    fits[, which.min(colSums((s %*% fits - y)^2))]
  }
  list(fractions = by_row(mixtures, one))
}

# libsvm holds its kernel in single precision, so it stops short of the optimum at any tolerance. This goes on from its
# support vectors, by the active-set method for a quadratic program, until the conditions for the optimum hold.
svr_optimum <- function(s, y, nu, model) {
  # The dual has a variable in [0, 1] for each gene and side of the tube. Each side's add up to nu * n / 2.
  side <- rep(c(1, -1), each = length(y))
  x <- rbind(s, -s)
  sums <- cbind(side > 0, side < 0)
  dual <- numeric(2 * length(y))
  dual[model$index + length(y) * (model$coefs < 0)] <- abs(model$coefs)
  free <- dual > 0 & dual < 1
  slope <- function() drop(x %*% crossprod(x, dual)) - side * y
  for (step in seq_len(20 * length(y))) {
    for (own in 1:2) if (!any(free & sums[, own])) free[which.max(dual * sums[, own])] <- TRUE
    curvature <- tcrossprod(x[free, ]) + diag(1e-10, sum(free))
    system <- rbind(cbind(curvature, sums[free, ]), cbind(t(sums[free, ]), 0, 0))
    solved <- solve(system, c(-slope()[free], nu * length(y) / 2 - colSums(dual * sums)), tol = 0)
    move <- head(solved, -2)
    room <- ifelse(move == 0, Inf, ((move > 0) - dual[free]) / move)
    dual[free] <- dual[free] + min(1, room) * move
    if (min(room) < 1) { # a variable has reached its bound
      bound <- which(free)[which.min(room)]
      dual[bound] <- round(dual[bound])
      free[bound] <- FALSE
      next
    }
    pull <- ifelse(free, 0, (2 * dual - 1) * (slope() + drop(sums %*% tail(solved, 2))))
    if (max(pull) < 1e-8) return(drop(crossprod(x, dual)))
    free[which.max(pull)] <- TRUE
  }
  stop("the support vectors did not settle")
}

# The minimum of x'Ax / 2 - b'x whose first `n_bounded` entries are not negative, by Murty's pivoting.
bounded_minimum <- function(a, b, n_bounded, free = rep(TRUE, length(b))) {
  size <- sqrt(diag(a))
  a <- a / outer(size, size)
  b <- drop(b) / size
  for (pivot in 1:10000) {
    x <- 0 * b
    if (any(free)) x[free] <- solve(a[free, free], b[free])
    wrong <- which(head(ifelse(free, x < 0, b - a %*% x > 1e-9), n_bounded))
    if (!length(wrong)) return(x / size)
    free[max(wrong)] <- !free[max(wrong)]
  }
  stop("the least squares did not converge")
}

nnls_fractions <- function(signature, mixtures) {
  one <- function(y) proportions(bounded_minimum(crossprod(signature), crossprod(signature, y), ncol(signature)))
  list(fractions = by_row(mixtures, one))
}

typical_level <- function(signature) median(rowMeans(signature)[rowMeans(signature) > 0])

# Damped Gauss-Newton steps on log errors that follow a t distribution with 4 degrees of freedom.
weighted_fit <- function(y, signature, floor = typical_level(signature), precision = rep(1, length(y)),
                         patterns = signature[, 0], penalty = 0, heavy_tails = FALSE) {
  types <- seq_len(ncol(signature))
  level <- typical_level(signature)
  y <- pmax(y, 0)
  y <- y / level / (mean(sqrt(y)) / mean(sqrt(rowMeans(signature))))^2
  precision <- precision / median(precision)
  point <- c(rep(1 / length(types), length(types)), rep(0, ncol(patterns)))
  target <- point + 1
  variance <- 100
  for (step in 1:14) {
    total <- sum(point[types])
    fitted <- drop(signature %*% point[types]) / level
    raised <- fitted + floor / level * total
    errors <- log((y + floor / level * total) / raised)
    residuals <- errors - drop(patterns %*% point[-types])
    for (round in 1:3) {
      weights <- precision * 5 / (4 + precision * residuals^2 / variance)
      variance <- mean(weights * residuals^2) + 1e-20
    }
    slopes <- cbind(signature / level / raised, patterns)
    prior <- diag(length(point))
    shares <- point[types] / total
    strength <- if (heavy_tails) (3 + length(types)) / (4 + sum(penalty * outer(shares, shares))) else 1
    prior[types, types] <- strength * penalty / total^2
    moments <- crossprod(slopes, weights * (errors + fitted / raised))
    target <- bounded_minimum(crossprod(slopes, weights * slopes) + variance * prior, moments, length(types), target != 0)
    point <- point + ifelse(step <= 3, 0.5, 0.8) * (target - point)
  }
  proportions(target[types])
}

weighted_fractions <- function(signature, mixtures) {
  k <- ncol(signature)
  even <- k * (k + 1) * (diag(k) - 1 / k)
  list(fractions = by_row(mixtures, function(y) weighted_fit(y, signature, penalty = even, heavy_tails = TRUE)))
}

# What follows from a sample's fractions.
fit <- function(signature, mixtures, fractions, null) {
  fitted <- fractions %*% t(signature)
  each <- function(fun) sapply(seq_len(nrow(mixtures)), function(i) fun(mixtures[i, ], fitted[i, ]))
  content <- function(y, f) sort((y / pmax(f, 1e-300))[f >= median(f)])[length(y) %/% 4 + 1]
  r <- each(cor)
  rank_r <- each(function(y, f) cor(y, f, method = "spearman"))
  chance <- qbeta(0.99, ncol(signature) / 2, max(nrow(signature) - ncol(signature) - 1, 1) / 2)
  list(
    r = r, rmse = each(function(y, f) sqrt(mean(((f - mean(signature)) / sd(signature) - scale(y))^2))),
    rank_r = rank_r, reliable = rank_r >= max(0.5, sqrt(chance)),
    p = sapply(r, function(own) (1 + sum(null >= own, na.rm = TRUE)) / (1 + length(null))),
    absolute = fractions * each(content)
  )
}

# A sample, brought to its fit's level, and the fit: as log ratios to the average cell type.
log_ratios <- function(y, fitted, signature, floor) {
  y <- pmax(y, 0)
  log(cbind(y * (sum(sqrt(fitted)) / sum(sqrt(y)))^2, fitted) + floor) - rowMeans(log(signature + floor))
}

arcsine_bounds <- function(fractions, widths) {
  centre <- asin(sqrt(fractions))
  list(low = sin(pmax(centre - widths, 0))^2, high = sin(pmin(centre + widths, pi / 2))^2)
}

fraction_intervals <- function(signature, mixtures, fractions, widths, misfit) {
  own <- sapply(seq_len(nrow(mixtures)), function(i) {
    ratios <- log_ratios(mixtures[i, ], signature %*% fractions[i, ], signature, typical_level(signature))
    errors <- ratios[, 1] - ratios[, 2]
    sqrt(mean((errors - mean(errors))^2))
  })
  excess <- ifelse(own > 3 * misfit, NA, pmax(own^2 - misfit^2, 0))
  arcsine_bounds(fractions, sqrt(outer(excess / 4, widths^2, "+")))
}

paired_changes <- function(before, after) {
  before[is.na(after)] <- NA
  after[is.na(before)] <- NA
  change <- after - before
  p <- apply(change, 2, function(d) suppressWarnings(tryCatch(wilcox.test(d)$p.value, error = function(cause) NA)))
  list(
    before = colMeans(before, na.rm = TRUE), after = colMeans(after, na.rm = TRUE), change = colMeans(change, na.rm = TRUE),
    rose = colSums(change > 0, na.rm = TRUE), fell = colSums(change < 0, na.rm = TRUE),
    p_value = p, p_value_textbook = p, n = colSums(!is.na(change))
  )
}
