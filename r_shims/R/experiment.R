# A SummarizedExperiment from the plain parts that Python sends. The R package pyamlstates is built with this file too.

as_experiment <- function(parts) {
  experiment <- SummarizedExperiment::SummarizedExperiment(
    lapply(parts$assays, as_assay, parts$genes, parts$samples),
    colData = annotate(blank_frame(parts$samples), parts$obs, parts$obsm, "obsm"),
    rowData = annotate(blank_frame(parts$genes), parts$var, parts[["varm"]], parts$varm_column),
    metadata = parts$metadata
  )
  methods::validObject(experiment)
  experiment
}

as_assay <- function(x, genes, samples) {
  if (is.list(x)) {
    x <- Matrix::sparseMatrix(i = unclass(x$i), p = x$p, x = as.double(x$x), dims = x$dims, index1 = FALSE)
  }
  dimnames(x) <- list(unclass(genes), unclass(samples))
  x
}

blank_frame <- function(names) {
  frame <- S4Vectors::make_zero_col_DFrame(length(names))
  rownames(frame) <- unclass(names)
  frame
}

# The frame with these columns, and these tables nested in its column `slot`. What is given as NULL is removed.
annotate <- function(frame, columns, nested, slot) {
  frame@listData <- replaced(frame@listData, columns)
  if (length(nested)) {
    tables <- lapply(nested, function(item) if (is.data.frame(item)) as_frame(item, nrow(frame)) else item)
    frame[[slot]] <- as_frame(replaced(as.list(frame[[slot]]), tables), nrow(frame))
  }
  frame
}

# DataFrame() would take seconds over thousands of gene sets.
as_frame <- function(columns, n_rows) {
  frame <- S4Vectors::make_zero_col_DFrame(n_rows)
  frame@listData <- stats::setNames(lapply(columns, identity), as.character(names(columns)))
  frame
}

replaced <- function(items, changes) {
  for (position in seq_along(changes)) items[[names(changes)[position]]] <- changes[[position]]
  items
}
