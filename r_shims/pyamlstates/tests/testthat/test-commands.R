test_that("a run's folder gives a sample its own results again", {
  out <- tempfile()
  sets <- aml_data_simulate_gene_sets(10, 1000)
  patients <- cohort[, cohort$group == "AML"]
  results <- suppressMessages(suppressWarnings(
    aml_run(patients, out, signature = signature, gene_sets = sets, weights = c(stem = 5), subset = c(sex = "male"))
  ))
  expect_true(file.exists(file.path(out, "report.html")))
  new <- suppressMessages(aml_predict(patients[, 1:2], out, tempfile()))
  expect_equal(as.matrix(new$obsm$fractions), as.matrix(results$obsm$fractions[1:2, ]), tolerance = 1e-8)
  expect_equal(as.matrix(new$obsm$gsva), as.matrix(results$obsm$gsva[1:2, ]), tolerance = 1e-8)
  expect_error(aml_run(patients, out), "overwrite", class = "aml_error")
  expect_error(aml_run(patients, tempfile(), time = "os_months"), "event", class = "aml_input_error")
})
