# The calls that a reviewer would make, as R's help pages give them. `d` has a row per sample.
suppressMessages({library(survival); library(cmprsk); library(pROC); library(riskRegression); library(prodlim)})

p_values <- function(d) {
  repeats <- anyDuplicated(d$patient) > 0
  cox <- function(model, ...) if (repeats) coxph(model, d, cluster = patient, ...) else coxph(model, d, ...)
  wald <- function(fit) coef(summary(fit))[, "Pr(>|z|)"]
  d$status <- factor(d$cause, 0:2)
  long <- finegray(Surv(time, status) ~ ., d, etype = "1")
  curve <- roc(d$side, d$gene, levels = c("a", "b"), direction = "<")
  fits <- list(coxph(Surv(time, event) ~ gene, d), coxph(Surv(time, event) ~ tied, d))
  ranked <- sapply(d[c("gene", "tied")], function(x) {
    with(concordance(Surv(d$time, d$event) ~ x, reverse = TRUE, influence = 1), c(concordance, rowsum(dfbeta, d$patient)))
  })
  change <- ranked[, 2] - ranked[, 1]
  areas <- Score(list(d$gene, d$tied), Hist(time, event) ~ 1, d[c("time", "event")], times = d$at[1],
                 metrics = "auc", null.model = FALSE)
  both <- cox(Surv(time, event) ~ gene + tied)
  found <- list(
    cox = wald(both),
    cox_table = c(wald(cox(Surv(time, event) ~ gene)), wald(cox(Surv(time, event) ~ tied)), wald(both)),
    cox_screen = c(wald(cox(Surv(time, event) ~ gene)), wald(cox(Surv(time, event) ~ tied))),
    logrank = if (repeats) {
      summary(cox(Surv(time, event) ~ side, ties = "breslow"))$robscore[["pvalue"]]
    } else {
      pchisq(survdiff(Surv(time, event) ~ side, d)$chisq, 1, lower.tail = FALSE)
    },
    gray = cuminc(d$time, d$cause, d$side)$Tests["1", "pv"],
    fine_gray = wald(coxph(Surv(fgstart, fgstop, fgstatus) ~ gene, long, weights = fgwt, cluster = patient)),
    added_value = if (repeats) wald(both)[["gene"]] else anova(fits[[2]], coxph(Surv(time, event) ~ tied + gene, d))[2, 4],
    roc = 2 * pnorm(-abs(as.numeric(auc(curve)) - 0.5) / sqrt(var(curve))),
    concordance = 2 * pnorm(-abs(change[1]) / sqrt(sum(change[-1]^2))),
    time_auc = areas$AUC$contrasts$p
  )
  if (!repeats) {
    found$crr <- summary(crr(d$time, d$cause, d$gene), digits = 15)$coef[, "p-value"]
    found$zph <- cox.zph(both)$table[, "p"]
  }

  # The comparisons take a patient's mean, or else the first sample.
  means <- aggregate(cbind(gene, tied) ~ patient + side + arm, d, mean)
  first <- d[!duplicated(d$patient), ]
  by_pair <- function(test) combn(c("x", "y", "z"), 2, test)
  for (name in c("gene", "tied")) {
    y <- means[[name]]
    found[[paste0("wilcoxon_", name)]] <- wilcox.test(y ~ means$side)$p.value
    found[[paste0("t_", name)]] <- t.test(y ~ means$side, var.equal = TRUE)$p.value
    found[[paste0("kruskal_", name)]] <- c(
      kruskal.test(y ~ means$arm)$p.value,
      by_pair(function(pair) wilcox.test(y[means$arm == pair[1]], y[means$arm == pair[2]])$p.value)
    )
    fit <- aov(y ~ arm, means)
    found[[paste0("anova_", name)]] <- c(anova(fit)[1, "Pr(>F)"], TukeyHSD(fit)$arm[, "p adj"])
  }
  found$fisher <- found$agreement <- fisher.test(first$side, first$flag)$p.value
  found$chi_square <- chisq.test(first$side, first$arm)$p.value
  for (method in c("pearson", "spearman")) {
    found[[method]] <- sapply(first[c("other", "tied")], function(y) cor.test(first$gene, y, method = method)$p.value)
  }
  data.frame(name = rep(names(found), lengths(found)), p = unname(unlist(found)))
}
