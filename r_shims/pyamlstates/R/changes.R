# The user's object with what Python changed. `rewritten` is given if the genes or their values are no longer the same.
with_changes <- function(se, changes, rewritten) {
  if (!is.null(rewritten)) {
    se <- with_genes_of(se, rewritten)
  } else {
    if (!is.null(changes$rows)) se <- se[changes$rows, ]
    for (name in names(changes$assays)) {
      values <- as_assay(changes$assays[[name]], rownames(se), colnames(se))
      SummarizedExperiment::assay(se, name, withDimnames = FALSE) <- values
    }
    if (length(changes[["var"]]) || length(changes[["varm"]])) {
      genes <- with_varm_named(SummarizedExperiment::rowData(se, use.names = FALSE), changes$varm_column)
      SummarizedExperiment::rowData(se) <- annotate(genes, changes[["var"]], changes[["varm"]], changes$varm_column)
    }
  }
  SummarizedExperiment::colData(se) <- annotate(SummarizedExperiment::colData(se), changes$obs, changes$obsm, "obsm")
  S4Vectors::metadata(se) <- replaced(once_each(S4Vectors::metadata(se), names(changes$uns)), changes$uns)
  se
}

# After cbind there is a column for each batch. Those describe no cohort any more, and Python has not read them.
with_varm_named <- function(genes, name) {
  own <- is_varm(names(genes))
  if (sum(own) > 1) return(genes[, !own, drop = FALSE])
  names(genes)[own] <- name
  genes
}

# cbind keeps each batch's entry of a name, and a new entry replaces them all.
once_each <- function(items, changed) {
  if (is.null(names(items))) items else items[!(duplicated(names(items)) & names(items) %in% changed)]
}

# A plain SummarizedExperiment, since a class such as DESeqDataSet makes promises about its values.
with_genes_of <- function(se, parts) {
  new <- as_experiment(parts)
  samples <- SummarizedExperiment::colData(se)
  rownames(samples) <- colnames(new)
  SummarizedExperiment::colData(new) <- samples
  S4Vectors::metadata(new) <- replaced(S4Vectors::metadata(se), parts$metadata["anndata"])
  new
}
