odd <- c("CR/PR", "FLT3-ITD", "NA", "gr\u00f6\u00dfer", "=1+1", "a\"b\\c")

test_that("an annotated object keeps its class and all that it held", {
  se <- as(cohort, "RangedSummarizedExperiment")
  colnames(se)[seq_along(odd)] <- odd
  se$response <- factor(rep(c(odd[1:3], NA), 15), c("unused", rev(odd)), ordered = TRUE)
  se$seen <- as.Date("2020-01-01") + 1:60
  se$notes <- I(as.list(1:60))
  se$reads <- c(NA, 2^33 + 1:59)
  metadata(se) <- list("no name", model = age ~ sex, n = 3L)
  result <- expect_no_warning(aml_deconvolve(se, signature))
  expect_s4_class(result, "RangedSummarizedExperiment")
  expect_true(validObject(result))
  expect_identical(colData(result)[names(colData(se))], colData(se))
  expect_identical(assays(result), assays(se))
  expect_identical(metadata(result)[1:3], metadata(se))
  expect_identical(rownames(aml_get_table(result, "fractions")), colnames(se))
  expect_equal(rowSums(as.matrix(result$obsm$fractions)), rep(1, 60))
})

test_that("factors, missing values and odd names come back from Python", {
  table <- data.frame(
    level = factor(rep(c(odd[1:4], NA), 12), c("unused", rev(odd)), ordered = TRUE),
    number = c(NA, 1 / 3, 2^40, 1:57), yes = c(TRUE, NA, FALSE), count = 1:60
  )
  names(table) <- c("HSC/MPP", "inv(16)", odd[4], "NA")
  rownames(table) <- c(odd, sprintf("%03d", 7:60))
  se <- SummarizedExperiment(colData = DataFrame(table, check.names = FALSE))
  expect_identical(aml_get_samples(se), table)
})

test_that("results follow subsetting, and the next tool reads them", {
  se <- aml_deconvolve(cohort, signature)
  some <- aml_score(se[, 60:31], c(stem = 2))
  expect_equal(some$score, 2 * se$obsm$fractions$stem[60:31], tolerance = 1e-12)
})

test_that("a test gives a data frame, or with store the object", {
  table <- cox(cohort, "age")
  expect_s3_class(table, "data.frame")
  expect_equal(aml_get_table(cox(cohort, "age", store = TRUE), "cox")$hr, table$hr)
  expect_error(aml_plot_kaplan_meier(cohort), "store = TRUE", class = "aml_input_error")
})

test_that("sparse and integer assays give the same, and the main assay can be named", {
  expected <- aml_deconvolve(cohort, signature)$obsm$fractions
  other <- cohort
  assay(other) <- Matrix::Matrix(assay(cohort), sparse = TRUE)
  expect_equal(aml_deconvolve(other, signature)$obsm$fractions, expected, tolerance = 1e-12)
  assay(other) <- `storage.mode<-`(assay(cohort), "integer")
  expect_equal(aml_deconvolve(other, signature, layer = "counts")$obsm$fractions, expected, tolerance = 1e-12)
})

test_that("filtering keeps the class, and normalising never leaves other values under the name counts", {
  ranged <- as(cohort, "RangedSummarizedExperiment")
  fewer <- aml_filter_genes(ranged, min_expression = 200)
  expect_s4_class(fewer, "RangedSummarizedExperiment")
  expect_lt(nrow(fewer), nrow(cohort))
  expect_identical(assay(fewer), assay(cohort)[rownames(fewer), ])
  cpm <- t(t(assay(cohort)) / colSums(assay(cohort))) * 1e6
  expect_equal(assay(aml_normalize(ranged, key_added = "cpm"), "cpm"), cpm)
  logged <- aml_normalize(cohort, log = TRUE)
  expect_equal(assay(logged), log2(cpm + 1))
  expect_identical(assay(logged, "counts"), assay(cohort))
  expect_equal(aml_deconvolve(logged, signature)$obsm$fractions, aml_deconvolve(cohort, signature)$obsm$fractions)
})

test_that("size factors count, even when they are set after a first call", {
  se <- aml_deconvolve(cohort, signature)
  se$sizeFactor <- rep(c(0.5, 2), 30)
  scaled <- assay(aml_normalize(se, key_added = "cpm"), "cpm") / t(t(assay(se)) / se$sizeFactor)
  expect_equal(sd(scaled, na.rm = TRUE), 0)
})

test_that("a matrix becomes a SummarizedExperiment, and arguments pass through dots", {
  expect_equal(assay(aml_read(assay(cohort))), assay(cohort))
  halves <- list(a = cohort[, 1:30], b = cohort[, 31:60])
  pooled <- aml_pool_cohorts(halves, split(rownames(cohort)[1:9], c("x", "y", "z")), min_size = 3)
  expect_identical(ncol(pooled), 60L)
})

test_that("a plot is drawn, and saved", {
  se <- cox(cohort, c("age", "sex"), store = TRUE)
  file <- tempfile(fileext = ".pdf")
  picture <- aml_plot_forest(se, file = file, width = 6, height = 3)
  expect_identical(readChar(file, 4), "%PDF")
  expect_identical(dim(picture$raster), c(450L, 900L))
  expect_gt(length(unique(as.vector(picture$raster))), 10)
  pdf(NULL)
  on.exit(dev.off())
  expect_silent(print(picture))
})

test_that("a vector of one is a list where lists are taken, and NA selects no sample", {
  genes <- rownames(cohort)
  scores <- aml_gsva(cohort, list(one = genes[1], many = genes[1:20]), exclude = genes[2], min_size = 1)
  expect_named(aml_get_table(scores, "gsva"), c("one", "many"))
  older <- ifelse(cohort$group == "AML", cohort$age > 40, NA)
  table <- aml_cox(cohort, "age", time = "os_months", event = "os_status", mask_obs = older)
  expect_identical(table$n, sum(older, na.rm = TRUE))
})
