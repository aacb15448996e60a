# R's objects as plain vectors, lists and tables, which is all that Python reads. What has no such form gives NULL.

sendable_argument <- function(x, name, call) {
  if (name == "gene_sets" && methods::is(x, "GeneSet")) x <- GSEABase::GeneSetCollection(x)
  plain <- sendable(x)
  if (is_incomplete(x, plain)) {
    message <- paste(name, "holds something other than vectors, matrices, data frames and lists of them.")
    fail(message, "aml_input_error", call)
  }
  if (is.data.frame(plain)) attr(plain, "index") <- NULL  # it does not follow subsetting
  plain
}

is_incomplete <- function(x, plain) {
  if (is.null(plain)) return(!is.null(x))
  if (!is.list(plain) || is.object(plain) || methods::is(x, "GeneSetCollection")) return(FALSE)
  any(unlist(Map(is_incomplete, as.list(x), plain)))
}

sendable <- function(x) {
  if (is.atomic(x)) return(sendable_vector(x))
  if (is.data.frame(x)) return(sendable_table(x))
  if (is_container(x)) return(sendable_experiment(as_summarized(x), methods::is(x)))
  if (isS4(x)) return(sendable_s4(x))
  if (inherits(x, "POSIXlt")) return(format(x))
  if (is.list(x) && !is.object(x)) lapply(x, sendable)
}

sendable_s4 <- function(x) {
  if (methods::is(x, "GeneSetCollection") || methods::is(x, "GeneSet")) return(sendable(GSEABase::geneIds(x)))
  if (methods::is(x, "DataFrame")) return(sendable_table(x))
  if (methods::is(x, "Rle")) return(sendable_vector(S4Vectors::decode(x)))
  if (methods::is(x, "List")) return(lapply(x, sendable))
  if (length(dim(x)) == 2) sendable_matrix(x)
}

sendable_vector <- function(x) {
  if (!typeof(x) %in% c("logical", "integer", "double", "character")) return(NULL)
  if (inherits(x, "integer64")) x <- as.double(x)
  if (inherits(x, "POSIXct")) x <- format(x)  # in its own time zone
  # The numbers behind a factor's levels, unless those have been renamed since.
  if (is.factor(x) && !spells(levels(x), attr(x, "values"))) attr(x, "values") <- NULL
  kept <- c("names", "dim", "dimnames", "levels", "values", "class", "units", "attrs")
  for (name in setdiff(names(attributes(x)), kept)) attr(x, name) <- NULL
  x
}

spells <- function(levels, values) {
  read <- if (is.logical(values)) as.logical(levels) else suppressWarnings(as.double(levels))
  !is.null(values) && isTRUE(all.equal(read, as.vector(values)))
}

sendable_table <- function(x) {
  columns <- lapply(if (isS4(x)) x@listData else x, function(column) {
    if (is.atomic(column) || length(dim(column)) == 2 || methods::is(column, "Rle")) sendable(column)
  })
  is_named <- if (isS4(x)) !is.null(rownames(x)) else .row_names_info(x) > 0
  structure(
    columns[!vapply(columns, is.null, TRUE)],
    row.names = if (is_named) rownames(x) else .set_row_names(nrow(x)),
    index = sendable(attr(x, "index", exact = TRUE)),
    attrs = sendable(attr(x, "attrs", exact = TRUE)),
    class = "data.frame"
  )
}

sendable_matrix <- function(x) {
  if (!methods::is(x, "sparseMatrix")) return(sendable_vector(as.matrix(x)))
  x <- methods::as(methods::as(methods::as(x, "dMatrix"), "generalMatrix"), "CsparseMatrix")
  x@factors <- list()
  x
}

sendable_experiment <- function(se, classes) {
  assays <- as.list(SummarizedExperiment::assays(se, withDimnames = FALSE))
  assays <- lapply(Filter(function(x) length(dim(x)) == 2, assays), sendable_matrix)
  metadata <- S4Vectors::metadata(se)
  structure(class = "aml_experiment", list(
    assays = Filter(function(x) isS4(x) || is.numeric(x), assays),
    genes = as.character(rownames(se)),
    samples = as.character(colnames(se)),
    n_samples = ncol(se),
    obs = sendable_annotation(SummarizedExperiment::colData(se), function(names) names == "obsm"),
    var = sendable_annotation(SummarizedExperiment::rowData(se, use.names = FALSE), is_varm),
    metadata = lapply(Filter(is_plain, metadata), sendable),
    classes = classes
  ))
}

# Its flat columns, and the results that are nested in the columns that `is_ours` picks by name.
sendable_annotation <- function(frame, is_ours) {
  is_flat <- vapply(frame@listData, function(column) length(dim(column)) < 2, TRUE)
  table <- sendable_table(frame[, is_flat | is_ours(names(frame)), drop = FALSE])
  structure(table, row.names = .set_row_names(nrow(frame)))
}

# Results are plain. Whatever else the user keeps in metadata stays in R.
is_plain <- function(x) {
  if (is.data.frame(x)) return(all(vapply(x, function(column) is.atomic(column) && is.null(dim(column)), TRUE)))
  if (!is.list(x)) return(typeof(x) %in% c("NULL", "logical", "integer", "double", "character"))
  !is.object(x) && (!length(x) || !is.null(names(x))) && all(vapply(x, is_plain, TRUE))
}
