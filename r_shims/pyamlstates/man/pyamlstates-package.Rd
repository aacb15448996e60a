\name{pyamlstates-package}
\alias{pyamlstates-package}
\alias{pyamlstates}
\alias{print.aml_plot}
\docType{package}
\title{Analyse acute myeloid leukaemia transcriptomes}
\description{
The tools of the Python package pyaml_states, on a SummarizedExperiment. \code{\link{aml_run}} does the whole analysis,
and \code{\link{aml_predict}} applies it to new samples. Plots are \code{aml_plot_*}, readers of results
\code{aml_get_*}, and data sets \code{aml_data_*}. \code{vignette("from_r", package = "pyamlstates")} is a tour.
For research use only.
}
\section{Results}{
A tool that annotates the samples returns the SummarizedExperiment, so assign it: \code{se <- aml_surprisal(se)}. A test
returns a data frame. With \code{store = TRUE} it returns the SummarizedExperiment instead, which its plot needs.

The help pages are generated from Python's, and keep some of its terms:
\tabular{ll}{
\code{X} \tab The assay \code{counts}, or else the first assay \cr
A layer \tab Any other assay \cr
\code{obs}, \code{var} \tab \code{colData(se)}, \code{rowData(se)} \cr
\code{obsm} \tab Tables with a row per sample, nested in \code{se$obsm} \cr
\code{varm} \tab Tables with a row per gene, which \code{\link{aml_varm}} gives \cr
\code{uns} \tab \code{metadata(se)}, which has each call's parameters and tables \cr
A dict, a Series \tab A named list, a named vector \cr
A table's \code{attrs} \tab \code{attr(table, "attrs")}, a list
}
The object keeps its class and everything else that it holds, unless a function rewrites the main assay or renames the
genes. That gives a plain SummarizedExperiment, whose first assay is then the main one.
}
\section{Other containers}{
A DGEList, an EList or an ExpressionSet serves as \code{se} too. A tool that annotates returns it as a
SummarizedExperiment, with the samples' and the genes' tables. A DGEList's library sizes, normalisation factors and
offsets are used. Of an EList only the logarithms are, and not the weights: for those, pass the counts with
\code{method = "voom"}. Gene sets may be a GeneSetCollection.
}
\section{Batches}{
\code{cbind} joins batches that were analysed apart. What a sample gets in any batch stays usable: scores, fractions,
composition, FAIME and a reference's results. What depends on the batch, such as a score's halves, GSVA or the state
space, is stale: tools refuse it until you have computed it again on the joined object.
}
\section{Factors}{
Unlike in \code{coxph}, a model's baseline is not always a factor's first level: it is the favourable level, or else the
commonest. The table names it. To choose it, use an ordered factor, or pass \code{baseline = list(risk = "Standard")}.
}
\section{Conditions}{
Errors have the class \code{aml_error}, and one of \code{aml_input_error}, \code{aml_r_error} (from an R package that
the tool called), \code{aml_missing_error} (something is not installed) or \code{aml_crash} where that applies. Their
field \code{traceback} has Python's. Warnings have the class \code{aml_warning}, and \code{aml_data_warning} if part of
the input was left out or mended.

Python runs in a process of its own. After an interrupt or a crash, the next call starts it again. Random draws follow
each tool's \code{rng}, not \code{set.seed}.
}
\examples{
se <- aml_data_simulate_cohort(40, 1000)
se <- se[, se$group == "AML"]
se <- aml_deconvolve(se, aml_data_simulate_signature())
aml_cox(se, c("age", "sex"), time = "os_months", event = "os_status")
aml_plot_fractions(se)
}
