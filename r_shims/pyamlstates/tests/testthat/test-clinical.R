test_that("a dry run takes corrections, and the record stays with the data", {
  se <- cohort
  se$npm1 <- rep_len(c(0, 1, 0, 9), ncol(se))
  expect_null(aml_run(se, dry_run = TRUE, set_clinical = "npm1:missing=9"))
  expect_error(aml_run(se, dry_run = TRUE, set_clinical = "npm1:kind=word"), "kind", class = "aml_input_error")
  expect_match(aml_get_clinical(se)["npm1", "question"], "code for a missing value")
  se <- aml_set_clinical(se, "npm1", missing = 9)
  expect_equal(aml_get_clinical(se[, 1:8])["npm1", "n_missing"], 2)
})

test_that("a gene stands for a column, and the methods say so", {
  se <- cohort
  se$by_hand <- log2(1e6 * assay(se)["SIM0301", ] / colSums(assay(se)) + 1)
  fit <- cox(se, "SIM0301", store = TRUE)
  expect_equal(aml_get_table(fit, "cox")$coef, cox(se, "by_hand")$coef, tolerance = 1e-6)
  expect_match(aml_get_methods_text(fit), "of SIM0301 expression")
  se$SIM0301 <- se$age
  expect_error(cox(se, "SIM0301"), "both", class = "aml_input_error")
})
