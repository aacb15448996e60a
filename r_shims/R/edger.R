# Counts are samples by genes, as everywhere in the package.
tmm_factors <- function(counts, library) {
  list(factors = edgeR::calcNormFactors(t(counts), lib.size = library, method = "TMM"))
}
