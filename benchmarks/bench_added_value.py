"""Fine and Gray's model, and added value with its bootstrap."""

import numpy as np

import pyaml_states as aml
from tests.helpers import DAYS, samples

from .timing import compare, r_seconds, seconds

LOOP = """
    index <- function(fit, d) concordance(Surv(d$os_days, d$os_event) ~ predict(fit, d), reverse = TRUE)$concordance
    small <- Surv(os_days, os_event) ~ age + risk
    large <- update(small, ~ . + lsca)
    anova(coxph(small, d), coxph(large, d))
    for (i in 1:500) {
      drawn <- d[sample(nrow(d), replace = TRUE), ]
      for (model in list(small, large)) {
        fit <- coxph(model, drawn)
        fit$concordance[["concordance"]] - index(fit, d)
      }
    }"""


def fine_gray(n: int, *, in_r: bool) -> None:
    """Simulated patients with five covariates, followed in days."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 5))
    times = np.column_stack(
        [rng.uniform(0, 3000, n), rng.exponential(900 * np.exp(-0.4 * x[:, 0])), rng.exponential(2000, n)]
    )
    names = list("abcde")
    adata = samples(**dict(zip(names, x.T, strict=True)), time=np.ceil(times.min(axis=1)), cause=times.argmin(axis=1))
    options = {"time": "time", "event": "cause", "event_value": 1, "competing": 2}
    peer = r_seconds("library(cmprsk)", "crr(d$time, d$cause, as.matrix(d[1:5]))", d=adata.obs) if in_r else None
    for estimator in ("survival", "cmprsk"):
        ours = seconds(lambda: aml.tl.fine_gray(adata, names, **options, estimator=estimator))  # noqa: B023
        what = f"fine_gray, {n:,} patients × 5, {estimator}'s estimator"
        if peer is None:
            print(f"{what}: {ours:.3g} s")
        else:
            compare(what, ours, "cmprsk::crr", peer)


def main() -> None:
    fine_gray(5000, in_r=True)
    fine_gray(100_000, in_r=False)
    beat = aml.tl.score(aml.datasets.lsca_cohort("beataml"), "lsca", copy=True)
    table = beat.obs[["os_days", "os_event", "age", "risk", "lsca"]].dropna()
    adata = samples(**table)
    ours = seconds(lambda: aml.tl.added_value(adata, "lsca", ["age", "risk"], **DAYS, subject=False))
    what = f"added_value, {len(table)} specimens, 500 resamples, C and three AUCs"
    compare(what, ours, "coxph and concordance loop, C only", r_seconds("library(survival)", LOOP, d=table))
