"""Published expression data."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.arguments import check_flags
from ..io import read
from ..pp import set_scale
from ._fetch import DownloadError, fetch, fetch_r_object
from ._registry import TISSUE_ATLAS_URL

_PROGENITORS = ("HSC", "MPP", "LMPP", "CMP", "GMP", "MEP")
_CYTOGENETIC_RISK = {
    "low": ("t(8;21)", "t(15;17)", "inv(16)"),
    "intermediate": ("normal karyotype", "t(9;11)", "+8sole"),
    "high": ("complex karyotype", "del(7q)/-7"),
}
_ADDED_TISSUES = ["colon", "pineal_day", "pineal_night", "retina", "small_intestine"]


def corces2016() -> AnnData:
    """GSE74246 (Corces et al. 2016): counts of 81 sorted normal and leukaemic blood cell samples.

    ``obs`` has ``donor``, ``cell_type`` and ``group``: ``"progenitor"`` (HSC to MEP), ``"mature"`` (with CLP),
    ``"preleukemic"`` (patients' residual HSC) or ``"leukemic"`` (LSC and blasts).
    """
    adata = read(fetch("gse74246_counts.tsv.gz"), scale="counts")
    donor, cell_type = zip(*(name.removesuffix("s").split("-") for name in adata.obs_names), strict=True)
    groups = dict.fromkeys(_PROGENITORS, "progenitor") | {"rHSC": "preleukemic", "LSC": "leukemic", "Blast": "leukemic"}
    adata.obs["donor"], adata.obs["cell_type"] = pd.Categorical(donor), pd.Categorical(cell_type)
    adata.obs["group"] = pd.Categorical([groups.get(name, "mature") for name in cell_type])
    return adata


def bullinger2004(*, imputed: bool = True) -> AnnData:
    """Bullinger et al. 2004: log ratios of 6,283 cDNA clones in 116 patients, with outcomes (``time`` in days,
    ``event``).

    ``var["predictor"]`` marks the clones of the outcome predictor, and ``var["symbol"]`` has the 2004 symbols.
    ``obs["outcome"]`` is ``"remission"``, ``"refractory"`` or ``"relapse"``; ``obs["risk"]`` is the cytogenetic risk.

    Parameters
    ----------
    imputed
        Give the copy in which the gaps, 11% of the values, are filled in. Otherwise they are missing.
    """
    check_flags(imputed=imputed)
    content = fetch_r_object("bullinger2004.rda")
    matrix, clinical = content["iexpressions" if imputed else "expressions"], content["clinical"]
    clones = pd.Index([str(name) for name in matrix.coords["dim_1"].values])
    predictor = (
        _plain(content["selgenes"])
        .set_axis(["clone", "symbol"], axis=1)
        .drop_duplicates("clone")
        .set_index("clone")["symbol"]
    )
    var = pd.DataFrame(
        {"predictor": clones.isin(predictor.index), "symbol": predictor.reindex(clones).replace("", np.nan)},
        index=clones,
    )
    obs = _plain(clinical).set_axis([str(name) for name in clinical.index])
    obs["outcome"] = obs["Remission.status."].map({"CR": "remission", "RD": "refractory", "REL": "relapse"})
    risk = {name: level for level, names in _CYTOGENETIC_RISK.items() for name in names}
    obs["risk"] = pd.Categorical(obs["Cytogenetic.group"].map(risk), categories=list(_CYTOGENETIC_RISK))
    values = np.array(matrix.values, dtype=float, order="C")
    values[np.isnan(values)] = np.nan  # R's NA is a NaN that makes NumPy warn
    adata = AnnData(values, obs=store.plain(obs), var=store.plain(var))
    set_scale(adata, "logratio")
    return adata


def cml_mice() -> AnnData:
    """Frankhouser et al. 2024: 297 blood samples of 20 CML mice, as their published coordinate, without genes.

    ``obs["CML_space"]`` falls with disease. ``obs["Group"]`` is B (untreated), C (control), A (oncogene switched off)
    or D (nilotinib); ``mouse_id`` and ``sample_weeks`` describe the series. Arm A is treated from week 6 on, and arm D
    from week 6 to 10. ``sample_date`` and ``dod``, the date of death, give ``died`` and ``end_weeks``: the week of
    death, or else of the last sample.
    """
    table = pd.read_csv(fetch("cml_mouse_states.tsv"), sep="\t", index_col="sample", dtype={"mouse_id": str})
    first_day = pd.to_datetime(table["sample_date"]).groupby(table["mouse_id"]).transform("min")
    death_weeks = (pd.to_datetime(table["dod"]) - first_day).dt.days / 7
    table["died"] = death_weeks.notna()
    table["end_weeks"] = death_weeks.fillna(table.groupby("mouse_id")["sample_weeks"].transform("max"))
    kept = [
        "mouse_id",
        "timepoint",
        "sample_weeks",
        "Group",
        "group_name",
        "treatment",
        "sex",
        "myeloid",
        "CML_space",
        "state_chr",
        "sample_date",
        "dod",
        "died",
        "end_weeks",
    ]
    return AnnData(obs=store.plain(table[kept]))


def tissue_atlas() -> pd.DataFrame:
    """Su et al. 2004: linear intensities of 13,755 genes in the study's 79 human tissues."""
    try:
        fetch("tissue_atlas.rda")
    except DownloadError as error:
        raise DownloadError(
            f"{error} The producer, BioGPS, has the atlas by probe at {TISSUE_ATLAS_URL}: with a row per gene, that "
            "table can be given to sample_ccc as tissues."
        ) from error
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor")  # for the file's other objects
        table = _plain(fetch_r_object("tissue_atlas.rda")["biogps"])
    atlas = table.set_index("SYMBOL").drop(columns=["ENTREZID", *_ADDED_TISSUES]).rename_axis("gene")
    atlas.attrs["unit"] = "intensity"
    return atlas


def _plain(table: Any) -> pd.DataFrame:
    """rdata's NumPy strings and nullable columns as ordinary ones."""

    def convert(column: pd.Series) -> Any:
        if pd.api.types.is_numeric_dtype(column):
            numbers = column.to_numpy(float, na_value=np.nan)
            return np.where(np.isnan(numbers), np.nan, numbers)  # R's NA is a signalling NaN, which NumPy warns of
        return [np.nan if pd.isna(cell) else str(cell).strip() for cell in column]

    return pd.DataFrame({str(name): convert(column) for name, column in table.items()})
