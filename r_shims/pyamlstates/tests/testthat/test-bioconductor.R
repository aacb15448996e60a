cbind <- SummarizedExperiment::cbind  # as in a script; tests look in base first
weights <- c(SIM0001 = 0.5, SIM0302 = -0.2)
sets <- aml_data_simulate_gene_sets(5, 1000)
patients <- cohort[, cohort$group == "AML"]
logrank <- function(se, by) aml_logrank(se, by, time = "os_months", event = "os_status")

test_that("analysed batches bind, and only what depends on the batch is stale", {
  analysed <- function(se) {
    se <- aml_score(aml_deconvolve(se, signature), weights)
    aml_surprisal(aml_faime(aml_gsva(se, sets), sets, normalize = FALSE), n_processes = 2)
  }
  batches <- lapply(list(patients[, 1:20], patients[, -(1:20)]), analysed)
  expect_identical(nrow(aml_varm(batches[[1]])$surprisal), nrow(cohort))
  bound <- do.call(cbind, batches)
  whole <- analysed(patients)
  expect_equal(expect_no_warning(logrank(bound, "score")), logrank(whole, "score"))
  for (use in c("fractions", "faime")) {
    expect_equal(aml_correlate(bound, "age", use = use), aml_correlate(whole, "age", use = use))
  }
  expect_error(logrank(bound, "score_group"), "stale.*aml_score", class = "aml_input_error")
  expect_error(aml_correlate(bound, "age", use = "gsva"), "stale.*aml_gsva", class = "aml_input_error")
  expect_error(aml_plot_amplitudes(bound), "stale", class = "aml_input_error")

  file <- tempfile(fileext = ".rds")
  saveRDS(bound, file)
  expect_error(logrank(aml_read(file), "score_group"), "stale", class = "aml_input_error")

  again <- analysed(bound)
  expect_identical(again$score_group, whole$score_group)
  expect_equal(logrank(again, "score_group"), logrank(whole, "score_group"))
  expect_equal(aml_varm(again), aml_varm(whole))
  expect_equal(logrank(cbind(whole[, 1:9], whole[, -(1:9)]), "score_group"), logrank(whole, "score_group"))
})

test_that("batches that were scored with other weights are stale", {
  bound <- cbind(aml_score(patients[, 1:20], weights), aml_score(patients[, -(1:20)], 2 * weights))
  expect_error(logrank(bound, "score"), "stale", class = "aml_input_error")
})

test_that("a DGEList is scored at its own library sizes, and an EList as it is", {
  skip_if_not_installed("edgeR")
  y <- edgeR::calcNormFactors(edgeR::DGEList(assay(cohort), group = cohort$group, genes = rowData(cohort)))
  se <- aml_score(y, weights)
  expect_s4_class(se, "SummarizedExperiment")
  expect_equal(se$score, unname(colSums(log2(edgeR::cpm(y)[names(weights), ] + 1) * weights)))
  expect_identical(se$norm.factors, y$samples$norm.factors)
  expect_identical(rowData(se)$length, rowData(cohort)$length)
  y$offset <- edgeR::makeCompressedMatrix(rep(log(1e6), 60), dim(y))
  expect_equal(aml_score(y, weights)$score, unname(colSums(log2(y$counts[names(weights), ] + 1) * weights)))

  y$offset <- NULL
  v <- limma::voom(y)
  fit <- limma::eBayes(limma::lmFit(v$E, cbind(1, cohort$group == "AML")))
  table <- aml_differential(v, "group", "AML", control = "healthy", method = "limma")
  expect_equal(table$statistic, unname(fit$t[, 2]), tolerance = 1e-10)
})

test_that("an ExpressionSet and a GeneSetCollection give what their plain contents give", {
  skip_if_not_installed("GSEABase")
  eset <- Biobase::ExpressionSet(assay(cohort), Biobase::AnnotatedDataFrame(as.data.frame(colData(cohort))))
  collection <- GSEABase::GeneSetCollection(Map(GSEABase::GeneSet, lapply(sets, unique), setName = names(sets)))
  expected <- aml_gsva(cohort, sets)$obsm$gsva
  expect_equal(aml_gsva(eset, collection)$obsm$gsva, expected)
  expect_equal(aml_gsva(eset, collection[[2]])$obsm$gsva, expected[2])
  expect_equal(cox(eset, "age"), cox(cohort, "age"))
})

test_that("an interaction is coxph's", {
  skip_if_not_installed("survival")
  table <- cox(cohort, c("age", "sex", "age:sex"), baseline = c(sex = levels(cohort$sex)[1]))
  fit <- survival::coxph(survival::Surv(os_months, os_status == "dead") ~ age * sex, as.data.frame(colData(patients)))
  expect_equal(table$coef, unname(coef(fit)), tolerance = 1e-6)
})

test_that("messages name the parts of a SummarizedExperiment", {
  expect_error(logrank(cohort, cohort$age), "colData(se)", fixed = TRUE)
  cohort$score <- 1
  expect_error(aml_score(cohort, weights), "your own colData(se)$score", fixed = TRUE)
})

test_that("the vignette is installed", {
  found <- vignette("from_r", package = "pyamlstates")
  expect_match(readLines(file.path(found$Dir, "doc", found$PDF)), "aml_composition", all = FALSE)
  expect_gt(length(parse(file.path(found$Dir, "doc", found$R))), 10)
})
