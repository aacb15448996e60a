"""Small builders, and a plain Rscript that shares no code with the bridge."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform

import pyaml_states as aml
from r_shims.install import rscript

OS = {"time": "os_months", "event": "os_status"}
DAYS = {"time": "os_days", "event": "os_event"}
TE = {"time": "time", "event": "event"}


def matrix(values, scale=None, genes=None, unit=None, **obs):
    n, p = values.shape
    names = [f"s{i}" for i in range(n)]
    adata = AnnData(
        values,
        pd.DataFrame(obs, index=names),
        pd.DataFrame(index=genes if genes is not None else [f"g{i}" for i in range(p)]),
    )
    if scale:
        aml.pp.set_scale(adata, scale, unit=unit)
    return adata


def samples(**obs):
    table = pd.DataFrame(obs)
    return AnnData(obs=table.set_axis([f"s{i}" for i in range(len(table))]))


def tsv(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def survival_cohort(seed, n=150):
    """Simulated, with tied and zero times, strata and repeated patients."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=n), rng.normal(50, 10, n)
    return samples(
        a=a,
        b=b,
        level=rng.choice(["x", "y", "z"], n),
        centre=rng.choice(["p", "q"], n),
        who=rng.integers(0, n // 2, n),
        time=np.round(rng.exponential(12 * np.exp(-0.6 * a))),
        event=(rng.random(n) < 0.7).astype(int),
    )


def plain_r(code, **tables):
    """Run R code on tables, and return its last value as a DataFrame."""
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for name, table in tables.items():
            pd.DataFrame(table).to_csv(Path(folder) / name, float_format="%.17g")
            lines.append(f'{name} <- read.csv("{name}", row.names = 1, check.names = FALSE)')
        lines += [
            f"result <- as.data.frame({{\n{code}\n}})",
            'result[] <- lapply(result, function(x) if (is.numeric(x)) sprintf("%.17g", as.double(x)) else x)',
            'write.csv(result, "result")',
        ]
        (Path(folder) / "script.R").write_text("\n".join(lines))
        done = subprocess.run([rscript(), "script.R"], cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        exact = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # later, it is the default
        return pd.read_csv(Path(folder) / "result", index_col=0, **exact)


def plain_gsva(method):
    """R code that scores ``log`` on ``sets`` by the installed GSVA's own call, which changed in 1.50."""
    return f"""if (packageVersion("GSVA") < "1.50") {{
        GSVA::gsva(log, sets, method = "{method}", min.sz = 5, verbose = FALSE)
    }} else {{
        GSVA::gsva(GSVA::{method}Param(log, sets, minSize = 5), verbose = FALSE)
    }}"""


def close(actual, expected, atol=0.0, rtol=0.0):
    np.testing.assert_allclose(np.asarray(actual, dtype=float), np.asarray(expected, dtype=float), rtol=rtol, atol=atol)


def plain_ccc(adjacency):
    """By the pseudoinverse and SciPy, as the paper prints it."""
    links = adjacency - np.diag(np.diag(adjacency))
    links = links / links.sum(axis=1).mean()
    inverse = np.linalg.pinv(np.diag(links.sum(axis=1)) - links, 1e-12)  # the default can keep the zero eigenvalue
    own = np.diag(inverse)
    distance = np.sqrt(squareform(links.sum() * (own[:, None] + own - 2 * inverse), checks=False))
    return cophenet(linkage(distance, "average"), distance)[0]


def two_clusters(*extra):
    rng = np.random.default_rng(0)
    return np.r_[rng.normal(0, 0.1, 50), rng.normal(1, 0.1, 100), extra]


def bare(adata):
    return AnnData(adata.to_df())


def assert_same_results(new, cohort, atol=1e-8, skip=()):
    """What a reference wrote in ``new`` equals the cohort's own."""
    slots = new.uns["reference"]["slots"]
    for name in set(slots["obs"]) & set(cohort.obs) - set(skip):
        if new.obs[name].dtype == "category":
            assert new.obs[name].tolist() == cohort.obs[name].tolist(), name
        else:
            close(new.obs[name], cohort.obs[name], atol, 1e-12)
    for name in set(slots["obsm"]) & set(cohort.obsm) - set(skip):
        close(new.obsm[name], cohort.obsm[name], atol, 1e-12)
    return set(slots["obs"]) | set(slots["obsm"])
