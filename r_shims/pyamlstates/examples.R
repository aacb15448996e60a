# The examples of the help pages. Each section is for the functions that its first line names; R CMD check runs them.

## aml_run aml_predict
cohort <- aml_data_simulate_cohort(60, 1000)
patients <- cohort[, cohort$group == "AML"]
out <- tempfile()
results <- aml_run(patients[, -1], out, signature = aml_data_simulate_signature(),
                   time = "os_months", event = "os_status")
list.files(out)

# The patient who was held back, placed in that cohort
new <- aml_predict(patients[, 1], file.path(out, "reference.h5ad"), tempfile())
aml_get_table(new, "fractions")

## aml_read aml_set_scale aml_normalize
counts <- SummarizedExperiment::assay(aml_data_simulate_cohort(20, 1000))
se <- aml_read(counts)
aml_normalize(se, method = "upper_quartile", key_added = "normalised")

# Logarithms that you have normalised yourself are declared, and then used as they are
log_cpm <- log2(t(t(counts + 0.5) / (colSums(counts) + 1)) * 1e6)
se <- aml_set_scale(aml_read(log_cpm), "log2", unit = "cpm")

## aml_composition aml_plot_composition
se <- aml_composition(aml_data_simulate_marrow(12))
head(aml_get_table(se, "composition"))
se$composition_maturity
aml_plot_composition(se)

## aml_deconvolve aml_plot_fractions aml_get_table aml_get_samples
se <- aml_data_simulate_cohort(20, 1000)
se <- aml_deconvolve(se, aml_data_simulate_signature())
head(aml_get_table(se, "fractions"))
names(aml_get_samples(se))
aml_plot_fractions(se)

## aml_score
se <- aml_data_simulate_cohort(40, 1000)
se <- aml_score(se, c(SIM0001 = 0.5, SIM0002 = -0.2))
table(se$score_group)
# For real genes, name a published score: aml_score(se, "lsc17")

## aml_gsva aml_ssgsea aml_faime
se <- aml_data_simulate_cohort(20, 1000)
sets <- aml_data_simulate_gene_sets(10, 1000)  # a named list; a GeneSetCollection serves too
se <- aml_gsva(se, sets)
se <- aml_ssgsea(se, sets)
se <- aml_faime(se, sets)
aml_get_table(se, "gsva")[1:3, 1:2]

## aml_enrich
se <- aml_data_simulate_cohort(20, 1000)
sets <- aml_data_simulate_gene_sets(10, 1000)
head(aml_enrich(se, sets[[1]][1:30], sets), 3)
# A whole comparison needs no cut-off. It must be stored, so that its samples and covariates are known.
se <- aml_data_simulate_cohort(60, 1000)
se <- aml_differential(se, "group", "AML", control = "healthy", store = TRUE)
head(aml_enrich(se, aml_get_table(se, "differential"), sets), 3)

## aml_differential aml_plot_volcano aml_plot_differential_heatmap
se <- aml_data_simulate_cohort(20, 1000)
se <- aml_differential(se, "group", "AML", control = "healthy", method = "voom", store = TRUE)
table <- aml_get_table(se, "differential")
head(table[order(table$p_value), ])
aml_plot_volcano(se)
aml_plot_differential_heatmap(se)

## aml_compare_groups aml_correlate
se <- aml_data_simulate_cohort(40, 1000)
aml_compare_groups(se, "group", use = "true_fractions")
aml_correlate(se, "age", use = "true_fractions")

## aml_logrank aml_kaplan_meier aml_plot_kaplan_meier
se <- aml_data_simulate_cohort(100, 1000)
se <- se[, se$group == "AML"]
aml_logrank(se, "true_risk", time = "os_months", event = "os_status")
se <- aml_kaplan_meier(se, "true_risk", time = "os_months", event = "os_status", store = TRUE)
aml_plot_kaplan_meier(se)

## aml_cox aml_plot_forest
se <- aml_data_simulate_cohort(100, 1000)
se <- se[, se$group == "AML"]
aml_cox(se, c("true_risk", "age", "sex"), time = "os_months", event = "os_status")

# Does the score's effect differ between the sexes? As coxph(... ~ true_risk * sex)
se <- aml_cox(se, c("true_risk", "sex", "true_risk:sex"), time = "os_months", event = "os_status", store = TRUE)
aml_plot_forest(se)

## aml_concordance aml_time_auc aml_added_value
se <- aml_data_simulate_cohort(100, 1000)
se <- se[, se$group == "AML"]
aml_concordance(se, c("true_risk", "age"), time = "os_months", event = "os_status")
aml_time_auc(se, "true_risk", time = "os_months", event = "os_status", at = c(12, 24))
aml_added_value(se, "true_risk", c("age", "sex"), time = "os_months", event = "os_status", n_boot = 50)

## aml_cumulative_incidence aml_fine_gray
se <- aml_data_simulate_cohort(100, 1000)
se <- se[, se$group == "AML"]
se$first <- rep_len(c("relapse", "death", "censored"), ncol(se))
aml_cumulative_incidence(se, time = "os_months", event = "first", event_value = "relapse", competing = "death",
                         at = 12)
aml_fine_gray(se, "age", time = "os_months", event = "first", event_value = "relapse", competing = "death")

## aml_state_space aml_plot_state_space
se <- aml_data_simulate_cohort(60, 1000)
se <- aml_state_space(se, "group", control = "healthy", n_perm = 99)
tapply(se$state_x, se$group, mean)
aml_plot_state_space(se)

## aml_surprisal
se <- aml_surprisal(aml_data_simulate_cohort(40, 1000), n_processes = 3)
head(se$obsm$surprisal)

## aml_fit_dynamics aml_time_to_leukemia
mice <- aml_data_simulate_time_series(8, 9)
mice <- aml_fit_dynamics(mice, subject = "subject", timepoint = "time", x = "x", disease_side = "high",
                         model = "drift")
head(aml_time_to_leukemia(mice)$time_to_leukemia)

## aml_sample_ccc
se <- aml_data_simulate_cohort(20, 1000)
se <- aml_sample_ccc(se, rownames(se)[301:340])
tapply(se$ccc, se$group, mean)
