# The body of every generated function. Only the arguments that the user gave are sent, so the defaults are Python's.
forward <- function(name, call, frame, extras, dots = list()) {
  given <- setdiff(names(call), c("", names(extras), names(dots)))
  arguments <- c(lapply(stats::setNames(nm = given), get, envir = frame), dots)
  call <- call[1]  # a call made by do.call holds the whole cohort
  if (!is.name(call[[1]])) call <- call(name)
  check_call(name, arguments, extras, call)
  reply <- exchange(list(
    name = name,
    arguments = Map(sendable_argument, arguments, names(arguments), list(call)),
    extras = if (is.null(extras$file)) extras else replace(extras, "file", path.expand(extras$file)),
    folder = getwd(),
    settings = as.list(Sys.getenv())[startsWith(names(Sys.getenv()), "PYAML_STATES_")]
  ))
  for (own in reply$warnings) {
    warning(warningCondition(own$message, class = c(own$classes, "aml_warning"), call = call))
  }
  if (!is.null(reply$error)) {
    fail(reply$error$message, reply$error$classes, call, traceback = reply$error$traceback)
  }
  received(reply, arguments[["se"]], is_saved = !is.null(extras$file))
}

check_call <- function(name, arguments, extras, call) {
  if ("store" %in% names(extras) && !isTRUE(extras$store) && !isFALSE(extras$store)) {
    fail("store must be TRUE or FALSE.", "aml_input_error", call)
  }
  se <- arguments[["se"]]
  is_path <- is.character(se) && name %in% c("aml_run", "aml_predict")
  if ("se" %in% names(arguments) && !is_container(se) && !is_path) {
    fail(paste0(
      "se must be a SummarizedExperiment, a DGEList, an EList or an ExpressionSet, not a ", class(se)[1], ". ",
      "aml_read() makes a SummarizedExperiment of a matrix or a file; ",
      "SummarizedExperiment(colData = table) makes one of a clinical table. ",
      "A tool that returns a table returns the SummarizedExperiment if you pass store = TRUE."
    ), "aml_input_error", call)
  }
}

received <- function(reply, se, is_saved) {
  if (!is.null(reply$changes)) return(with_changes(as_summarized(se), reply$changes, reply$experiment))
  if (!is.null(reply$experiment)) return(as_experiment(reply$experiment))
  if (!is.null(reply$picture)) {
    raster <- structure(reply$picture$pixels, dim = reply$picture$dim, class = "nativeRaster", channels = 4L)
    picture <- structure(list(raster = raster), class = "aml_plot")
    return(if (is_saved) invisible(picture) else picture)
  }
  if (is.null(reply$value)) invisible() else reply$value
}

print.aml_plot <- function(x, ...) {
  grid::grid.newpage()
  grid::grid.raster(x$raster)
  invisible(x)
}

fail <- function(message, class = NULL, call = NULL, ...) {
  stop(errorCondition(message, ..., class = c(class, "aml_error"), call = call))
}
