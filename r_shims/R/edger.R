# edgeR 4 renamed calcNormFactors.
scale_libraries <- function(...) {
  if (utils::packageVersion("edgeR") >= "4.0") edgeR::normLibSizes(...) else edgeR::calcNormFactors(...)
}

# Counts are samples by genes, as everywhere in the package.
tmm_factors <- function(counts, library) {
  list(factors = scale_libraries(t(counts), lib.size = library, method = "TMM"))
}

prepare_counts <- function(counts, design, filter, normalize) {
  y <- edgeR::DGEList(t(counts))
  plain <- ncol(design) == 2
  keep <- if (!filter) rep(TRUE, nrow(y))
          else if (plain) edgeR::filterByExpr(y, group = design[, 2]) else edgeR::filterByExpr(y, design)
  if (!any(keep)) stop("no gene has enough counts to be tested")
  list(y = scale_libraries(y[keep, , keep.lib.sizes = FALSE], method = normalize), keep = keep)
}

# The design's last column is the group. `legacy` restores the defaults that edgeR 4.2 and 4.8 changed.
differential <- function(counts, design, test, filter, normalize, legacy) {
  prepared <- prepare_counts(counts, design, filter, normalize)
  y <- prepared$y
  y$samples$group <- factor(design[, ncol(design)])
  older_span <- min(1, 0.25 + 0.75 * sqrt(50 / nrow(y)))
  y <- if (legacy) edgeR::estimateDisp(y, design, span = older_span) else edgeR::estimateDisp(y, design)
  older_fit <- legacy && utils::packageVersion("edgeR") >= "4.0"
  result <- switch(test,
    exact = edgeR::exactTest(y),
    lrt = edgeR::glmLRT(edgeR::glmFit(y, design)),
    ql = edgeR::glmQLFTest(if (older_fit) edgeR::glmQLFit(y, design, legacy = TRUE) else edgeR::glmQLFit(y, design))
  )$table
  statistic <- switch(test, exact = NA, lrt = result$LR, ql = result$F)
  list(keep = prepared$keep, n = nrow(design), table = cbind(result$logFC, result$logCPM, statistic, result$PValue))
}
