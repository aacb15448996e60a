state_space <- function(values, fitted, ill, component, n_components, n_shares, time, subject, by_name) {
  own <- values[fitted == 1, , drop = FALSE]
  pca <- prcomp(own)
  towards_ill <- function(direction) {
    x <- own %*% direction
    direction * ifelse(mean(x[ill == 1]) < mean(x[ill == 0]), -1, 1)
  }
  if (length(time)) ill <- ave(ill, subject[fitted == 1], FUN = max)
  if (length(time)) {
    disease <- progression(own, ill, subject[fitted == 1], time)
    other <- prcomp(own - own %*% outer(disease, disease), rank. = 1)$rotation[, 1]
  } else if (n_components == 1) {
    disease <- pca$rotation[, component]
    other <- pca$rotation[, if (component == 1) 2 else 1]
  } else {
    scores <- pca$x[, seq_len(n_components)]
    mixture <- coef(lm(ill ~ scores))[-1]
    mixture <- mixture / sqrt(sum(mixture^2))
    across <- prcomp(scores - scores %*% outer(mixture, mixture))$rotation[, 1]
    disease <- pca$rotation[, seq_len(n_components)] %*% mixture
    other <- pca$rotation[, seq_len(n_components)] %*% across
  }
  axes <- cbind(towards_ill(other), if (length(time)) disease else towards_ill(disease))
  x <- drop(sweep(own, 2, pca$center) %*% axes[, 2])
  variance_share <- var(x) / sum(pca$sdev^2)
  plane <- sweep(values, 2, pca$center) %*% axes
  projected <- plane[, 2]
  if (n_components > 1) {
    fold <- folds(fitted, ill, subject, by_name)
    if (length(time)) {
      places <- mean(x[ill == 0]) + held_out_progress(values, fitted, ill, subject, time, fold)
    } else {
      places <- held_out_places(sweep(values, 2, pca$center) %*% pca$rotation, fitted, ill, fold)
      places <- mean(x[ill == 0]) + places * (mean(x[ill == 1]) - mean(x[ill == 0]))
    }
    plane[, 2] <- ifelse(is.na(places), projected, places)
    x <- plane[fitted == 1, 2]
  }
  optimism <- projected - plane[, 2]
  origin <- pca$center + mean(x[ill == 0]) * axes[, 2]
  plane[, 2] <- plane[, 2] - mean(x[ill == 0])
  gap <- max(min(x[ill == 1]) - max(x[ill == 0]), min(x[ill == 0]) - max(x[ill == 1]))
  list(
    x = plane[, 2], plane = plane, model = cbind(origin, axes), optimism = optimism,
    variance_share = variance_share, shares = head(pca$sdev^2, n_shares) / sum(pca$sdev^2),
    n_genes = ncol(own), n = nrow(own), gap = gap / sqrt(mean((x - mean(x))^2)),
    auc = mean(pairs_won(x[ill == 1], x[ill == 0]))
  )
}

# The direction in which the ill subjects' worst visits depart from controls of the same age.
progression <- function(values, ill, subject, time) {
  visits <- lapply(split(seq_along(time), subject), function(rows) rows[order(time[rows])])
  squares <- Reduce(`+`, lapply(visits, function(rows) colSums(rbind(0, diff(values[rows, , drop = FALSE]))^2)))
  scatter <- sqrt(squares + median(squares) + 1e-6 * mean(squares))
  values <- sweep(values, 2, scatter, "/")
  well <- ill == 0
  pca <- prcomp(values[well, ], rank. = 100, tol = sqrt(1e-11))
  variance <- pca$sdev[seq_len(ncol(pca$rotation))]^2
  loadings <- function(departure) {
    departure <- departure^3 / (departure^2 + 9 * median(departure^2))
    departure - drop(pca$rotation %*% (drop(departure %*% pca$rotation) * variance / (variance + median(variance) / 10)))
  }
  knots <- sort(unique(time[well]))
  n_knots <- min(12, max(2, sum(well) %/% 4))
  if (length(knots) > n_knots) knots <- quantile(knots, seq(0, 1, length.out = n_knots))
  basis <- apply(diag(length(knots))[, -1, drop = FALSE], 2, function(unit) approx(knots, unit, time, rule = 2)$y)
  within <- apply(basis, 2, function(column) column - ave(column, subject))
  values <- values - basis %*% qr.solve(within[well, , drop = FALSE], values[well, ])
  values <- sweep(values, 2, colMeans(values[well, ]))
  paths <- lapply(Filter(function(rows) ill[rows[1]] == 1, visits), function(rows) values[rows, , drop = FALSE])
  worst <- sapply(paths, function(path) path[nrow(path), ] + colMeans(path))
  for (round in seq_len(2 * (length(paths) > 1))) {
    others <- rowSums(worst) - worst
    worst <- sapply(seq_along(paths), function(i) paths[[i]][which.max(paths[[i]] %*% loadings(others[, i])), ])
  }
  lengths <- sqrt(colSums(worst^2))
  found <- loadings(drop(worst %*% pmin(1, median(lengths) / lengths))) / scatter
  found / sqrt(sum(found^2))
}

# Each fitted subject's samples on that direction in the other folds, where their controls average 0.
held_out_progress <- function(values, fitted, ill, subject, time, fold) {
  rows <- which(fitted == 1)
  places <- rep(NA_real_, nrow(values))
  for (left_out in unique(fold[rows])) {
    kept <- fold[rows] != left_out
    x <- drop(values %*% progression(values[rows[kept], ], ill[kept], subject[rows[kept]], time[kept]))
    places[fold == left_out] <- x[fold == left_out] - mean(x[rows[kept & ill == 0]])
  }
  places
}

folds <- function(fitted, ill, subject, by_name) {
  rows <- which(fitted == 1)
  unit <- subject[rows]
  if (min(length(unique(unit[ill == 1])), length(unique(unit[ill == 0]))) < 2) unit <- seq_along(rows)
  units <- unique(unit[by_name])
  units <- units[order(vapply(units, function(one) mean(ill[unit == one]), 0))]
  own_fold <- (match(unit, units) - 1) %% max(5, 2000 %/% length(rows))
  fold <- ave(replace(rep(Inf, length(fitted)), rows, own_fold), subject, FUN = min)
  replace(fold, rows, own_fold)
}

# Each fitted subject's samples on the discriminant of the other folds, where controls average 0 and the ill 1.
held_out_places <- function(values, fitted, ill, fold) {
  rows <- which(fitted == 1)
  own_fold <- fold[rows]
  places <- rep(NA_real_, nrow(values))
  for (left_out in unique(own_fold)) {
    train <- rows[own_fold != left_out]
    label <- ill[own_fold != left_out]
    pca <- prcomp(values[train, , drop = FALSE], rank. = min(50, max(1, (2 * (length(train) - 1)) %/% 3)), tol = sqrt(1e-11))
    x <- drop(predict(pca, values) %*% coef(lm(label ~ pca$x))[-1])
    x <- x - mean(x[train[label == 0]])
    places[fold == left_out] <- x[fold == left_out] / mean(x[train[label == 1]])
  }
  places
}

among_all_genes <- function(values, position, n_genes) {
  all <- matrix(0, n_genes, ncol(values))
  all[position, ] <- values
  list(values = all)
}

pseudotime <- function(marker) list(order = (rank(marker, na.last = "keep") - 1) / (sum(!is.na(marker)) - 1))

angles <- function(other, disease) list(angle = ifelse(other == 0 & disease == 0, NA, atan2(abs(other), disease) * 180 / pi))

# Row i of `loadings` belongs to gene[i]. `members` lists the genes of one set after another.
summed_vectors <- function(loadings, gene, chosen, members, sizes) {
  by_gene <- cbind(1, rowsum(loadings, gene)) * chosen
  sums <- rowsum(by_gene[members, , drop = FALSE], rep(seq_along(sizes), sizes))
  c(list(n_genes = sums[, 1], other = sums[, 2], disease = sums[, 3]), angles(sums[, 2], sums[, 3]))
}

nearest_points <- function(x, points, control) {
  nearest <- apply(abs(outer(x, points, "-")), 1, which.min)
  list(label = paste0("c", nearest), n = tabulate(nearest, length(points)), points = points, control_point = mean(control))
}

# The fits work on a coordinate that runs from about 0 to 1 between the wells.
wells <- function(x, weights, ends, fit) {
  list(points = ends[1] + diff(ends) * get(fit)((x - ends[1]) / diff(ends), weights))
}

quartic_wells <- function(x, weights) {
  grid <- seq(min(x) - 0.3 * diff(range(x)), max(x) + 0.3 * diff(range(x)), length.out = 4001)
  potential <- function(x, p) {
    exp(p[4]) * (x^4 / 4 - sum(p[1:3]) * x^3 / 3 + (p[1] * p[2] + p[1] * p[3] + p[2] * p[3]) * x^2 / 2 - prod(p[1:3]) * x)
  }
  cost <- function(p) {
    u <- potential(grid, p)
    weighted.mean(potential(x, p), weights) - min(u) + log(sum(exp(min(u) - u)))
  }
  control <- list(reltol = 1e-14, maxit = 2000, ndeps = rep(1e-5, 4))
  sort(optim(c(0, 0.5, 1, 4), cost, method = "BFGS", control = control)$par[1:3])
}

two_means <- function(x, weights) {
  centres <- function(cut) c(weighted.mean(x[x <= cut], weights[x <= cut]), weighted.mean(x[x > cut], weights[x > cut]))
  cuts <- head(sort(unique(x)), -1)
  cost <- sapply(cuts, function(cut) sum(weights * (x - centres(cut)[1 + (x > cut)])^2))
  best <- centres(cuts[which.min(cost)])
  c(best[1], mean(best), best[2])
}

two_widths <- function(x, weights) {
  upper <- as.numeric(x > two_means(x, weights)[2])
  well <- function(w) {
    centre <- weighted.mean(x, w)
    c(sum(w), centre, max(sqrt(weighted.mean((x - centre)^2, w)), diff(range(x)) / 200))
  }
  mass <- function(at, p) p[1] * dnorm(at, p[2], p[3])
  for (step in 1:2000) {
    low <- well(weights * (1 - upper))
    high <- well(weights * upper)
    upper <- mass(x, high) / (mass(x, low) + mass(x, high))
  }
  valley <- optimize(function(at) log(mass(at, low) + mass(at, high)), c(low[2], high[2]), tol = 1e-8)$minimum
  c(low[2], valley, high[2])
}

pairs_won <- function(cases, controls) outer(cases, controls, ">") + outer(cases, controls, "==") / 2
