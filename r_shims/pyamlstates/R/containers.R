# Bioconductor's other containers of expression, as a SummarizedExperiment with the same parts.

is_experiment <- function(x) methods::is(x, "SummarizedExperiment")

is_container <- function(x) is_experiment(x) || inherits(x, c("DGEList", "EList")) || methods::is(x, "ExpressionSet")

as_summarized <- function(x) {
  if (is_experiment(x)) return(x)
  if (methods::is(x, "ExpressionSet")) {
    elements <- union("exprs", Biobase::assayDataElementNames(x))
    assays <- lapply(stats::setNames(nm = elements), Biobase::assayDataElement, object = x)
    return(summarized(assays, Biobase::pData(x), Biobase::fData(x)))
  }
  if (inherits(x, "EList")) return(summarized(list(E = x[["E"]]), x[["targets"]], x[["genes"]]))
  assays <- list(counts = x[["counts"]])
  if (!is.null(x[["offset"]])) assays$offset <- edgeR::expandAsMatrix(x[["offset"]], dim(assays$counts))
  summarized(assays, x[["samples"]], x[["genes"]])
}

summarized <- function(assays, samples, genes) {
  main <- assays[[1]]
  annotation <- function(table, n_rows, names) {
    frame <- as_frame(as.list(table), n_rows)
    rownames(frame) <- names
    frame
  }
  SummarizedExperiment::SummarizedExperiment(
    lapply(assays, `dimnames<-`, dimnames(main)),
    colData = annotation(samples, ncol(main), colnames(main)),
    rowData = annotation(genes, nrow(main), rownames(main))
  )
}

# The genes' tables are nested in a column of rowData whose name differs between batches, so that cbind takes them.
is_varm <- function(names) grepl("^varm(_[0-9a-f]{8})?$", names)

aml_varm <- function(se) {
  genes <- SummarizedExperiment::rowData(se)
  own <- which(is_varm(names(genes)))
  if (length(own) != 1) {
    fail("se has no tables of genes, or has them from several batches. Run the tool on it first.", "aml_input_error")
  }
  genes[[own]]
}
