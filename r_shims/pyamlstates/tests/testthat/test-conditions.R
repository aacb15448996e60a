test_that("errors and warnings are R's conditions", {
  expect_error(cox(cohort, "agee"), "'age'", class = "aml_input_error")
  expect_error(aml_cox(cohort, "age"), "time", class = "aml_input_error")
  expect_error(cox(assay(cohort), "age"), "aml_read", class = "aml_input_error")
  expect_error(cox(cohort, ~age), "covariates", class = "aml_input_error")
  expect_error(aml_score(cohort, list(a = 1, a = 2)), "more than once", class = "aml_input_error")
  gaps <- cohort
  gaps$age[!is.na(gaps$os_months)][1:3] <- NA
  expect_warning(cox(gaps, "age"), class = "aml_data_warning")
})

test_that("a tool that calls R gives what R gives", {
  skip_if_not_installed("limma")
  table <- aml_differential(cohort, "group", "AML", control = "healthy", method = "limma")
  log <- log2(t(t(assay(cohort)) / colSums(assay(cohort))) * 1e6 + 1)
  fit <- limma::eBayes(limma::lmFit(log, cbind(1, cohort$group == "AML")))
  expect_equal(stats::setNames(table$p_value, rownames(table)), fit$p.value[, 2], tolerance = 1e-10)
})

test_that("the session outlives an abandoned call and a dead Python", {
  before <- aml_data_score_weights("lsc17")
  # The run's first line of progress ends the call, as an interrupt would.
  expect_null(tryCatch(aml_run(cohort, tempfile(), signature = signature), message = function(m) NULL))
  expect_identical(aml_data_score_weights("lsc17"), before)
  end_python <- function(m) {
    worker()$kill(close_connections = FALSE)
    invokeRestart("muffleMessage")
  }
  expect_error(
    withCallingHandlers(aml_run(cohort, tempfile(), signature = signature), message = end_python),
    class = "aml_crash"
  )
  expect_identical(aml_data_score_weights("lsc17"), before)
})

test_that("an abandoned call leaves no patient's data behind", {
  out <- tempfile()
  before <- list.files(tempdir(), recursive = TRUE, all.files = TRUE)
  during <- NULL
  look <- function(m) {
    copies <- list.files(tempdir(), "^SummarizedExperiment", recursive = TRUE, full.names = TRUE)
    during <<- format(file.mode(dirname(dirname(copies))))
  }
  tryCatch(withCallingHandlers(aml_run(cohort, out, signature = signature), message = look), message = function(m) NULL)
  expect_length(during, 1)
  if (.Platform$OS.type == "unix") expect_identical(during, "700")
  expect_identical(list.files(tempdir(), recursive = TRUE, all.files = TRUE), before)
})

test_that("a Python that does not fit is refused by name", {
  expect_error(aml_setup(file.path(tempdir(), "no-python")), "no-python", class = "aml_missing_error")
})

test_that("after an update of Python's package alone, the advice is to install this one again", {
  skip_on_os("windows")
  other <- tempfile()
  writeLines(c("#!/bin/sh", "echo pyaml_states 99.0 is ready"), other)
  Sys.chmod(other, "755")
  expect_error(aml_setup(other), "install this R package again", class = "aml_missing_error")
})
