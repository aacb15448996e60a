# log2(CPM + 1) of the `chosen` genes. With `by_ratios`, library sizes follow the median ratio to the geometric means.
log_cpm <- function(counts, library, by_ratios, min_genes, chosen) {
  everywhere <- counts[, colSums(counts == 0) == 0, drop = FALSE]
  if (by_ratios && ncol(everywhere) >= min_genes) {
    sizes <- apply(sweep(everywhere, 2, exp(colMeans(log(everywhere))), "/"), 1, median)
    library <- sizes * exp(mean(log(library / sizes)))
  }
  list(values = log2(counts[, chosen > 0, drop = FALSE] / library * 1e6 + 1))
}

# Wilcoxon's test of each column, on each subject's mean in each group. Where there are pairs, only they count.
rank_tests <- function(values, case, subject) {
  found <- apply(values, 2, function(x) {
    wide <- tapply(x, list(subject, case), mean)
    ranks <- group_test(wide, "ranks")
    c(mean(x, na.rm = TRUE), group_test(wide, "means")[1], ranks[3:4])
  })
  list(mean_log2 = found[1, ], log2_fc = found[2, ], p_value = found[3, ], p_value_textbook = found[3, ], n = found[4, ])
}
