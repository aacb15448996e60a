# `set` and `gene` list the memberships, by position.
score <- function(values, set, gene, method, kcdf, tau, max_diff, abs_ranking) {
  expr <- t(values)
  dimnames(expr) <- list(paste0("g", seq_len(nrow(expr))), paste0("s", seq_len(ncol(expr))))
  sets <- split(rownames(expr)[gene], set)
  scores <- if (utils::packageVersion("GSVA") < "1.50") {
    GSVA::gsva(expr, sets, method = method, kcdf = kcdf, tau = tau, mx.diff = max_diff, abs.ranking = abs_ranking,
               ssgsea.norm = FALSE, verbose = FALSE)
  } else if (method == "gsva") {
    param <- GSVA::gsvaParam(expr, sets, kcdf = kcdf, tau = tau, maxDiff = max_diff, absRanking = abs_ranking)
    GSVA::gsva(param, verbose = FALSE)
  } else {
    GSVA::gsva(GSVA::ssgseaParam(expr, sets, alpha = tau, normalize = FALSE), verbose = FALSE)
  }
  list(scores = t(scores[match(names(sets), rownames(scores)), , drop = FALSE]))
}
