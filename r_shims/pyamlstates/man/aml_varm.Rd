\name{aml_varm}
\alias{aml_varm}
\title{The results that have a row per gene}
\description{
Tables such as the state space's loadings are nested in a column of \code{rowData(se)}, so they follow subsetting. That
column's name starts with \code{varm} and differs between analyses, which lets \code{cbind} join them.
}
\usage{aml_varm(se)}
\arguments{\item{se}{A SummarizedExperiment that a tool has returned.}}
\value{A DataFrame whose columns are those tables.}
\examples{
se <- aml_surprisal(aml_data_simulate_cohort(20, 1000), n_processes = 2)
head(aml_varm(se)$surprisal)
}
