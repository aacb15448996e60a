# The Python process. Each R process has its own, so that a fork never talks to its parent's.
workers <- new.env()
chosen <- new.env()

worker <- function() {
  id <- as.character(Sys.getpid())
  if (is.null(workers[[id]]) || !workers[[id]]$is_alive()) workers[[id]] <- start_first(candidates())
  workers[[id]]
}

stop_worker <- function() {
  id <- as.character(Sys.getpid())
  process <- workers[[id]]
  if (!is.null(process) && process$is_alive()) {
    # Python gets the time to remove its drafts, which hold patients' data.
    process$signal(tools::SIGTERM)
    process$wait(10000)
    process$kill()
  }
  workers[[id]] <- NULL
}

.onUnload <- function(path) stop_worker()

# A Python that was asked for is the only one tried.
candidates <- function() {
  asked <- c(chosen$python, Sys.getenv("PYAMLSTATES_PYTHON"))
  if (nzchar(asked[1])) return(asked[1])
  note <- system.file("python.txt", package = "pyamlstates")
  built_with <- if (nzchar(note)) readLines(note, encoding = "UTF-8")
  Filter(file.exists, unique(unname(c(built_with, own_python(), Sys.which(c("python3", "python"))))))
}

start_first <- function(pythons) {
  reasons <- character()
  for (python in pythons) {
    started <- tryCatch(start(python), error = conditionMessage)
    if (!is.character(started)) return(started)
    reasons <- c(reasons, paste0(python, ": ", started))
  }
  advice <- sprintf("No Python with pyaml_states %s was found. Run aml_setup().", package_number())
  if (any(endsWith(reasons, "is another version"))) {
    advice <- paste(advice, "If you have updated pyaml_states, install this R package again instead, from that version.")
  }
  fail(paste(c(advice, reasons), collapse = "\n"), "aml_missing_error")
}

start <- function(python) {
  tempdir(check = TRUE)  # processx needs it, and the system may have cleaned it away
  # -P keeps the user's working directory off Python's module path.
  process <- processx::process$new(
    python, c("-P", "-u", "-X", "utf8", "-m", "pyaml_states.r_package", "serve"),
    stdin = "|", stdout = "|", stderr = "2>&1", env = python_environment(), encoding = "UTF-8"
  )
  is_ready <- FALSE
  on.exit(if (!is_ready) process$kill())
  said <- character()
  last <- wait_for(process, function(line) said <<- c(said, line))
  is_ready <- identical(last, sprintf("pyaml_states %s is ready", package_number()))
  if (!is_ready) stop(if (is.null(last)) utils::tail(said, 1) else sub(" is ready", " is another version", last))
  process
}

# Passes on each line up to the one that says that Python is ready, and returns that. NULL if the process ends first.
wait_for <- function(process, pass_on) {
  while (process$is_incomplete_output()) {
    process$poll_io(200)
    for (line in process$read_output_lines()) {
      if (grepl("^pyaml_states \\S+ is ready", line)) return(trimws(line))
      if (nzchar(trimws(line))) pass_on(line)
    }
  }
  NULL
}

exchange <- function(request) {
  force(request)  # an argument may itself be a call to Python
  process <- worker()
  # check = TRUE makes a new private folder if the system has cleaned the session's away.
  folder <- tempfile("pyamlstates", tempdir(check = TRUE))
  dir.create(folder, mode = "0700")
  on.exit(unlink(folder, recursive = TRUE))
  path <- file.path(folder, "request")
  connection <- file(path, "wb")
  tryCatch(serialize(request, connection, xdr = FALSE, version = 2), finally = close(connection))
  # After an interrupt Python is still at work, and its reply would be taken for the next call's.
  is_answered <- FALSE
  on.exit(if (!is_answered) stop_worker(), add = TRUE, after = FALSE)
  process$write_input(paste0(enc2utf8(path), "\n"))
  is_answered <- !is.null(wait_for(process, message))
  if (!is_answered) {
    fail("Python ended during this call, perhaps for lack of memory. The next call starts it again.", "aml_crash")
  }
  readRDS(file.path(folder, "reply"))
}

package_number <- function() utils::packageDescription("pyamlstates", fields = "Version")
