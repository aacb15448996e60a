# From the stored numbers to the view that a tool works on. Column i of `values` belongs to gene[i].
converted <- function(values, gene, scale, add, view, pseudocount = NULL, library = NULL, as_given = FALSE) {
  by_gene <- function(x) unname(t(rowsum(t(x), gene)))
  if (!add) values <- sweep(by_gene(values), 2, tabulate(gene), "/")
  if (!scale %in% c("counts", "linear", "log2p1", "log1p", "log2")) return(list(values = values))
  linear <- switch(scale, log2p1 = expm1(values * log(2)), log1p = expm1(values), log2 = 2^values, values)
  if (scale == "log2" && isTRUE(pseudocount > 0)) {
    linear <- linear - pseudocount
    linear[which(linear < 0.005 * pseudocount)] <- 0
  }
  if (view == "counts" && scale != "counts") {
    linear <- ifelse(abs(linear - round(linear)) <= 4e-5 * (linear + 1), round(linear), linear)
  }
  if (add) linear <- by_gene(linear)
  if (as_given) {
    # Only a gene with several columns has new values: the logarithm of their sum.
    log <- if (add) by_gene(values) else values
    if (scale == "log1p") log <- log / log(2)
    several <- add & tabulate(gene) > 1
    log[, several] <- log2(linear[, several] + if (scale == "log2") pseudocount else 1)
    return(list(values = log))
  }
  if (view != "counts" && !is.null(library)) linear <- linear / library * 1e6
  if (view %in% c("linear", "counts")) return(list(values = linear))
  # Logarithms that need no change are passed on as they are, which keeps their ties.
  untouched <- is.null(library) && is.null(pseudocount) && ncol(linear) == ncol(values)
  if (untouched && scale %in% c("log2", "log2p1")) return(list(values = values[, if (add) order(gene) else TRUE, drop = FALSE]))
  list(values = log2(linear + !(scale == "log2" && is.null(pseudocount))))
}

length_factors <- function(lengths, gene, power) {
  list(factor = (tapply(lengths, gene, median, na.rm = TRUE) / 1000)^power)
}

adjusted <- function(p) list(q_value = p.adjust(p, "BH"))

risk_group <- function(score, cutoff) {
  ifelse(is.na(score), "", ifelse(score > cutoff + 1e-10 * abs(cutoff), "high", "low"))
}

by_row <- function(values, fun) do.call(rbind, lapply(seq_len(nrow(values)), function(i) fun(values[i, ])))
