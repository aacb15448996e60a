"""The real cohorts, parsed once and cached outside the repository.

Each has ``obs["subject"]``. Those with outcomes have ``obs["time"]`` and ``obs["event"]``.
"""

import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
from anndata import AnnData

import pyaml_states as aml

DATA = Path(os.environ.get("PYAML_STATES_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
if "PYAML_STATES_DATA" in os.environ and not DATA.is_dir():
    DATA = Path(os.environ["PYAML_STATES_DATA"]).parent
CACHE = Path(pooch.os_cache("pyaml_states")) / "calibration-1"
GENES = 2000

Tables = tuple[pd.DataFrame, pd.DataFrame]


def target(genes: int | None = GENES, *, repeated: bool = False) -> AnnData:
    """TARGET-AML counts by symbol: 189 patients at diagnosis or, with ``repeated``, all 238 samples of 197."""
    adata = _cohort(_target, "counts", genes)
    return adata.copy() if repeated else adata[adata.obs["first_diagnosis_sample"]].copy()


def tcga() -> AnnData:
    """TCGA-LAML: linear values of about 500 genes in 170 patients."""
    return _cohort(_tcga, "linear", None).copy()


def tcga20(genes: int | None = GENES) -> AnnData:
    """TCGA-LAML: counts by symbol of 20 patients, without outcomes."""
    return _cohort(_tcga20, "counts", genes).copy()


def gse74246(genes: int | None = GENES) -> AnnData:
    """Counts of 81 sorted samples, several from each donor, with ``obs["cell_type"]`` and no outcomes."""
    return _cohort(_gse74246, "counts", genes).copy()


def bullinger(genes: int | None = GENES) -> AnnData:
    """Imputed log ratios of cDNA clones in 116 patients."""
    return _cohort(_bullinger, "logratio", genes).copy()


def beataml() -> AnnData:
    """Beat AML: log2 values of 469 variable genes in about 330 adults. No rule was set on this cohort."""
    return _cohort(_beataml, "log2", None).copy()


@cache
def _cohort(parse: Callable[[], Tables], scale: str, genes: int | None) -> AnnData:
    values, obs = _cached(parse)
    if genes is not None:
        values = _expressed_genes(values, scale, genes)
    adata = AnnData(values.to_numpy(float), obs=obs.copy(), var=pd.DataFrame(index=values.columns))
    aml.pp.set_scale(adata, scale)
    return adata


def _expressed_genes(values: pd.DataFrame, scale: str, genes: int) -> pd.DataFrame:
    """A fixed random draw: the most variable genes would overstate how strongly genes are correlated."""
    if scale == "counts":
        cpm = values.div(values.sum(axis=1), axis=0) * 1e6
        values = values.loc[:, cpm.median() >= 1]
    chosen = np.random.default_rng(0).permutation(values.shape[1])[:genes]
    return values.iloc[:, np.sort(chosen)]


def _cached(parse: Callable[[], Tables]) -> Tables:
    path = CACHE / f"{parse.__name__.strip('_')}-pandas{pd.__version__}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=CACHE, delete=False) as file:
            pd.to_pickle(parse(), file)
        Path(file.name).replace(path)
    return pd.read_pickle(path)


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / name, sep="\t", index_col=0).rename_axis(index=None)


def _by_symbol(counts: pd.DataFrame) -> pd.DataFrame:
    symbols = _table("formats/gencode.v22.probeMap.tsv.gz")["gene"]
    lookup = dict(zip(symbols.index.str.split(".").str[0], symbols, strict=True))
    return counts.groupby(counts.index.str.split(".").str[0].map(lookup)).sum().T


def _target() -> Tables:
    obs = _table("target_aml/samples.tsv")
    obs = obs.rename(columns={"patient": "subject", "os_days": "time", "os_event": "event"})
    obs["age"] = obs["Age at Diagnosis in Days"] / 365.25
    obs["wbc"] = obs["WBC at Diagnosis"]
    design = ["timepoint", "tissue", "induction_failure_study", "first_diagnosis_sample"]
    kept = ["subject", "time", "event", "age", "wbc", *design]
    return _by_symbol(_table("target_aml/counts.tsv.gz")).loc[obs.index], obs[kept]


def _tcga() -> Tables:
    obs = _table("tcga_laml/tcga170_clinical.tsv.gz")
    obs = obs.rename(columns={"OS_MONTHS": "time", "OS_STATUS": "event", "AGE": "age", "WBC": "wbc"})
    values = _table("tcga_laml/tcga170_rsem_500genes.tsv.gz").groupby(level=0).sum().T.loc[obs.index]
    return values, obs[["time", "event", "age", "wbc"]].assign(subject=obs.index)


def _tcga20() -> Tables:
    values = _by_symbol(_table("tcga_laml/tcga20_htseq_counts.tsv.gz"))
    return values, pd.DataFrame({"subject": values.index}, index=values.index)


def _gse74246() -> Tables:
    values = _table("published/gse74246_counts.tsv.gz").groupby(level=0).sum().T
    parts = values.index.str.removesuffix("s").str.split("-")
    return values, pd.DataFrame({"subject": parts.str[0], "cell_type": parts.str[1]}, index=values.index)


def _beataml() -> Tables:
    clinical = _table("beataml/samples.tsv")
    obs = pd.DataFrame(
        {
            "time": clinical["overallSurvival"],
            "event": clinical["vitalStatus"].map({"Dead": 1, "Alive": 0}),
            "age": clinical["ageAtDiagnosis"],
            "wbc": clinical["wbcCount"],
            "of_disease": clinical["causeOfDeath"] == "Dead-Disease",
            "subject": clinical.index,
        }
    )
    obs = obs[obs["event"].notna() & (obs["time"] >= 0)]
    return _table("beataml/expression.tsv.gz").T.loc[obs.index], obs


def _bullinger() -> Tables:
    obs = _table("bullinger2004/clinical.tsv").rename(columns={"Age": "age", "WBC": "wbc"})
    values = _table("bullinger2004/expression_knn_imputed.tsv.gz").groupby(level=0).mean().T.loc[obs.index]
    return values, obs[["time", "event", "age", "wbc"]].astype({"event": int}).assign(subject=obs.index)
