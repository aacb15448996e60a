test_that("a dry run takes corrections, and the record stays with the data", {
  se <- cohort
  se$npm1 <- rep_len(c(0, 1, 0, 9), ncol(se))
  expect_null(aml_run(se, dry_run = TRUE, set_clinical = "npm1:missing=9"))
  expect_error(aml_run(se, dry_run = TRUE, set_clinical = "npm1:kind=word"), "kind", class = "aml_input_error")
  expect_match(aml_get_clinical(se)["npm1", "question"], "code for a missing value")
  se <- aml_set_clinical(se, "npm1", missing = 9)
  expect_equal(aml_get_clinical(se[, 1:8])["npm1", "n_missing"], 2)
})
