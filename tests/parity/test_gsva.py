import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from r_shims import session
from tests.helpers import close, matrix, plain_r

pytestmark = [pytest.mark.r("GSVA"), pytest.mark.filterwarnings("ignore::r_shims.RWarning")]


def both(tool, adata, sets, **options):
    return [tool(adata, sets, engine=engine, copy=True, **options).obsm[tool.__name__] for engine in ("native", "r")]


@pytest.fixture
def small():
    rng = np.random.default_rng(0)
    adata = matrix(rng.poisson(rng.lognormal(1, 2.5, 400), (15, 400)).astype(float))
    return adata, {f"set {i}": rng.choice(adata.var_names, 8 + 3 * i, replace=False) for i in range(12)}


@pytest.mark.parametrize("options", [{}, {"kcdf": "none"}, {"tau": 0.5}, {"max_diff": False}, {"abs_ranking": True}])
def test_options(small, options):
    close(*both(aml.tl.gsva, *small, **options), 1e-9)


@pytest.mark.parametrize("method", ["gsva", "ssgsea"])
def test_equals_a_plain_script(small, method):
    adata, sets = small
    long = pd.DataFrame([(name, gene) for name, genes in sets.items() for gene in genes], columns=["source", "target"])
    code = (
        f'log <- t(log2(x / rowSums(x) * 1e6 + 1))\nt(GSVA::gsva(log, split(s$target, s$source), method = "{method}", '
        "min.sz = 5, verbose = FALSE))"
    )
    ours = getattr(aml.tl, method)(adata, long, copy=True).obsm[method]
    close(ours, plain_r(code, x=adata.to_df(), s=long)[ours.columns], 1e-9)


def test_real_counts_with_ties(data):
    adata, sets = aml.datasets.corces2016(), aml.datasets.hallmark() | dict(list(aml.datasets.cgp().items())[:50])
    close(*both(aml.tl.gsva, adata, sets), 1e-9)
    close(*both(aml.tl.ssgsea, adata, sets), 1e-9)
    native, in_r = both(aml.tl.gsva, adata, sets, kcdf="poisson")
    assert ((native - in_r).abs() < 1e-6).to_numpy().mean() >= 0.999


def test_the_parameter_object_call(small, monkeypatch):
    """Against a stand-in with the signatures that GSVA 1.50 documents, which hands the work to the installed GSVA."""
    stand_in = """
        gsvaParam <- function(exprData, geneSets, minSize = 1, maxSize = Inf, kcdf = "auto",
                              tau = 1, maxDiff = TRUE, absRanking = FALSE)
            list(exprData, geneSets, kcdf = kcdf, tau = tau, mx.diff = maxDiff, abs.ranking = absRanking)
        ssgseaParam <- function(exprData, geneSets, minSize = 1, maxSize = Inf, alpha = 0.25, normalize = TRUE)
            list(exprData, geneSets, method = "ssgsea", tau = alpha, ssgsea.norm = normalize)
        gsva <- function(param, verbose) do.call(GSVA::gsva, c(param, verbose = verbose))
    """
    source = session.source
    newer = source("gsva").replace('< "1.50"', '< "0.1"').replace("GSVA::", "") + stand_in
    monkeypatch.setattr(session, "source", lambda name: newer if name == "gsva" else source(name))
    session._environment.cache_clear()
    try:
        close(*both(aml.tl.gsva, *small, tau=0.5, abs_ranking=True), 1e-9)
        close(*both(aml.tl.ssgsea, *small, alpha=0.75), 1e-9)
    finally:
        session._environment.cache_clear()


def test_poisson_on_large_and_fractional_counts(small):
    rng = np.random.default_rng(1)
    counts = rng.gamma(50, np.geomspace(20, 50_000, 400) / 50, (15, 400))
    close(*both(aml.tl.gsva, matrix(counts, "counts"), small[1], kcdf="poisson"), 1e-9)
