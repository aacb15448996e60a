write_experiment <- function(path, assays, obs, var, obsm, varm, metadata, samples, genes) {
  annotate <- function(table, nested, slot, names) {
    frame <- S4Vectors::make_zero_col_DFrame(length(names))
    inner <- frame
    for (name in names(table)) frame[[name]] <- table[[name]]
    for (name in names(nested)) {
      item <- nested[[name]]
      inner[[name]] <- if (is.data.frame(item)) S4Vectors::DataFrame(item, check.names = FALSE) else item
    }
    if (length(nested)) frame[[slot]] <- inner
    rownames(frame) <- names
    frame
  }
  assays <- lapply(assays, function(x) {
    if (is.list(x)) x <- Matrix::sparseMatrix(i = x$i, p = x$p, x = as.double(x$x), dims = x$dims, index1 = FALSE)
    dimnames(x) <- list(genes, samples)
    x
  })
  experiment <- SummarizedExperiment::SummarizedExperiment(
    assays, colData = annotate(obs, obsm, "obsm", samples), rowData = annotate(var, varm, "varm", genes),
    metadata = metadata
  )
  methods::validObject(experiment)
  saveRDS(experiment, path)
  list()
}

read_object <- function(path, max_values) {
  x <- suppressMessages(readRDS(path))
  package <- attr(class(x), "package")
  if (!is.null(package) && !suppressMessages(requireNamespace(package, quietly = TRUE))) {
    stop("it holds a ", class(x), ", which needs the R package ", package)
  }
  left_out <- character()
  metadata <- list()
  if (anyNA(rownames(x))) rownames(x)[is.na(rownames(x))] <- sprintf("row_%d", which(is.na(rownames(x))))
  if (methods::is(x, "SummarizedExperiment")) {
    assays <- as.list(SummarizedExperiment::assays(x))
    obs <- SummarizedExperiment::colData(x)
    var <- SummarizedExperiment::rowData(x)
    metadata <- S4Vectors::metadata(x)
  } else if (methods::is(x, "ExpressionSet")) {
    assays <- as.list(Biobase::assayData(x))
    assays <- assays[order(names(assays) != "exprs")]
    obs <- Biobase::pData(x)
    var <- Biobase::fData(x)
  } else if (inherits(x, "DGEList")) {
    assays <- list(counts = x$counts)
    obs <- x$samples
    var <- x$genes
  } else {
    stop("it holds a ", class(x)[1], ", not a SummarizedExperiment, ExpressionSet or DGEList")
  }
  shape <- dim(x)
  if (is.null(rownames(x)) && shape[1] > 0) stop("its genes have no names")

  # Vectors, factors, matrices, and lists and tables of them, cross over; anything else is named and left.
  plain <- function(item, name) {
    if (methods::is(item, "Rle")) item <- S4Vectors::decode(item)
    if (inherits(item, c("Date", "POSIXt", "numeric_version"))) item <- format(item)
    if (is.data.frame(item) || methods::is(item, "DataFrame")) return(columns(item))
    if (is.atomic(item) && !is.complex(item) && !is.raw(item)) return(item)
    if (is.list(item) && !is.object(item) && (!length(item) || !is.null(names(item)))) return(each(item))
    left_out <<- c(left_out, name)
    NULL
  }
  distinct <- function(items, stem) {
    given <- if (is.null(names(items))) character(length(items)) else names(items)
    unnamed <- is.na(given) | !nzchar(given)
    given[unnamed] <- sprintf("%s%d", stem, which(unnamed))
    stats::setNames(items, make.unique(given))
  }
  each <- function(items) {
    items <- distinct(items, "item")
    Filter(Negate(is.null), Map(plain, items, names(items)))
  }
  columns <- function(table, skip = NULL, n = nrow(table)) {
    items <- each(as.list(table)[!names(table) %in% skip])
    flat <- vapply(items, function(item) is.atomic(item) && is.null(dim(item)), TRUE)
    left_out <<- c(left_out, names(items)[!flat])
    rows <- if (is.data.frame(table) && is.null(skip)) attr(table, "row.names") else seq_len(n)
    structure(items[flat], class = "data.frame", row.names = rows, index = attr(table, "index"))
  }
  nested <- function(table, slot) if (methods::is(table[[slot]], "DataFrame")) each(as.list(table[[slot]])) else list()
  assays <- lapply(distinct(assays, "assay"), function(values) {
    if (methods::is(values, "dgCMatrix")) return(list(i = values@i, p = values@p, x = values@x, dims = dim(values)))
    if (prod(dim(values)) > max_values) stop("it has more than ", max_values, " values")
    unname(as.matrix(values))
  })
  parts <- list(
    assays = assays, obs = columns(obs, "obsm", shape[2]), var = columns(var, "varm", shape[1]),
    obsm = nested(obs, "obsm"), varm = nested(var, "varm"), metadata = each(metadata),
    names = list(obs = I(if (is.null(colnames(x))) sprintf("sample_%d", seq_len(shape[2])) else colnames(x)),
                 var = I(as.character(rownames(x))))
  )
  list(object = c(parts, list(left_out = paste(left_out, collapse = ", "))))
}

# The bridge has loaded the packages by the time that it calls this.
ready <- function() list(ready = TRUE)
