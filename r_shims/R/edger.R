# Counts are samples by genes, as everywhere in the package.
tmm_factors <- function(counts, library) {
  list(factors = edgeR::calcNormFactors(t(counts), lib.size = library, method = "TMM"))
}

prepare_counts <- function(counts, design, filter, normalize) {
  y <- edgeR::DGEList(t(counts))
  plain <- ncol(design) == 2
  keep <- if (!filter) rep(TRUE, nrow(y))
          else if (plain) edgeR::filterByExpr(y, group = design[, 2]) else edgeR::filterByExpr(y, design)
  if (!any(keep)) stop("no gene has enough counts to be tested")
  list(y = edgeR::calcNormFactors(y[keep, , keep.lib.sizes = FALSE], method = normalize), keep = keep)
}

# The design's last column is the group.
differential <- function(counts, design, test, filter, normalize) {
  prepared <- prepare_counts(counts, design, filter, normalize)
  y <- prepared$y
  y$samples$group <- factor(design[, ncol(design)])
  # The span and `legacy` are given because their defaults changed in edgeR 4.8 and 4.2.
  y <- edgeR::estimateDisp(y, design, span = if (nrow(y) <= 50) 1 else 0.25 + 0.75 * sqrt(50 / nrow(y)))
  result <- switch(test,
    exact = edgeR::exactTest(y),
    lrt = edgeR::glmLRT(edgeR::glmFit(y, design)),
    ql = edgeR::glmQLFTest(
      if (utils::packageVersion("edgeR") >= "4.0") edgeR::glmQLFit(y, design, legacy = TRUE) else edgeR::glmQLFit(y, design)
    )
  )$table
  statistic <- switch(test, exact = NA, lrt = result$LR, ql = result$F)
  list(keep = prepared$keep, table = cbind(result$logFC, result$logCPM, statistic, result$PValue))
}
