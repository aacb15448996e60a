tree_likeness <- function(distances) {
  d <- as.dist(distances)
  cor(d, cophenetic(hclust(d, "average")))
}

# The CCC of the commute-time distances, and of what they would be if only the degrees mattered.
both_cccs <- function(links) {
  diag(links) <- 0
  links <- links / mean(rowSums(links))
  parts <- svd(diag(rowSums(links)) - links)
  kept <- seq_len(nrow(links) - 1)
  inverse <- parts$v[, kept] %*% (t(parts$u[, kept]) / parts$d[kept])
  resistance <- abs(outer(diag(inverse), diag(inverse), "+") - 2 * inverse)
  by_degree <- outer(1 / rowSums(links), 1 / rowSums(links), "+")
  c(tree_likeness(sqrt(resistance)), tree_likeness(sqrt(by_degree)))
}

sample_ccc <- function(values, others, equation) {
  found <- by_row(values, function(x) {
    deviations <- sweep(others, 2, x)^2
    both_cccs(if (equation == 2) as.matrix(dist(t(deviations), "manhattan")) else crossprod(deviations))
  })
  list(ccc = found[, 1], degree_only = found[, 2])
}

# Column d of `patients` lists the rows of draw d, and column d of `orders` the shuffles of its links.
group_ccc <- function(values, patients, orders = NULL) {
  links_in_rows <- lower.tri(diag(ncol(values)))
  one <- function(draw) {
    links <- abs(cor(values[patients[, draw], ]))
    found <- both_cccs(links)
    if (is.null(orders)) return(c(found[1], NA, NA, NA, found[2]))
    null <- apply(matrix(orders[, draw], sum(links_in_rows)), 2, function(order) {
      shuffled <- 0 * links
      shuffled[links_in_rows] <- links[links_in_rows][order]
      both_cccs(shuffled + t(shuffled))[1]
    })
    excess <- found[1] - mean(null)
    c(found[1], mean(null), excess / (1 - mean(null)), excess / sd(null), found[2])
  }
  draws <- sapply(seq_len(ncol(patients)), one)
  means <- rowMeans(draws)
  found <- list(ccc = means[1], ccc_degree_only = means[5], n = nrow(values))
  if (is.null(orders)) return(found)
  c(found, ccc_null = means[2], ccc_norm = means[3], z = means[4])
}

pair_differences <- function(values) list(difference = combn(values, 2, diff))
