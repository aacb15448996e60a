write_experiment <- function(parts, path) {
  saveRDS(as_experiment(readRDS(parts)), path)
  list()
}

simplify <- function(path, out, max_values) {
  plain <- function(values) {
    if (prod(dim(values)) > max_values) stop("it has more than ", max_values, " values")
    as.matrix(values)
  }
  simple <- function(x) {
    package <- attr(class(x), "package")
    if (!is.null(package) && !suppressMessages(requireNamespace(package, quietly = TRUE))) {
      stop("it holds a ", class(x), ", which needs the R package ", package)
    }
    if (methods::is(x, "SummarizedExperiment")) {
      assays <- lapply(SummarizedExperiment::assays(x), plain)
      return(SummarizedExperiment::SummarizedExperiment(
        assays, colData = SummarizedExperiment::colData(x), rowData = SummarizedExperiment::rowData(x),
        metadata = list(countsFromAbundance = S4Vectors::metadata(x)$countsFromAbundance)
      ))
    }
    if (is.list(x) || methods::is(x, "eSet")) x else if (length(dim(x)) == 2) plain(x)
  }
  objects <- new.env()
  if (grepl("[.]rds([.]gz)?$", tolower(path))) objects$x <- suppressMessages(readRDS(path)) else load(path, objects)
  saveRDS(Filter(Negate(is.null), eapply(objects, simple)), out)
  list()
}

# The bridge has loaded the packages by the time that it calls this.
ready <- function() list(ready = TRUE)
