from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_flags, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, warn
from ..._core.log import track
from ..._core.types import Array
from .._compare import METHODS, contrast
from .._shared import inputs
from ._pathways import eigengenes
from ._state_models import StateKeys, lacks_separation

CONTRASTS = (("c1", "c1*"), ("c2", "c1*"), ("c3", "c1*"), ("c2", "c1"), ("c3", "c1"), ("c3", "c2"))
# Each event: the contrasts in which a gene must change, and those in which it must not.
EVENTS = {
    "early": (["c1_v_c1*"], ["c2_v_c1", "c3_v_c2"]),
    "transition": (["c2_v_c1*"], ["c1_v_c1*", "c3_v_c2"]),
    "persistent": (["c1_v_c1*", "c2_v_c1*", "c3_v_c1*"], []),
}


@shared_parameters
def state_events(
    adata: AnnData,
    *,
    method: Literal["edger", "limma", "voom"] | None = None,
    test: Literal["ql", "lrt", "exact"] = "ql",
    legacy: bool = False,
    max_q: float = 0.05,
    min_log2_fc: float = 1,
    max_angle: float = 30,
    subject: obs.Subject = None,
    layer: str | None = None,
    key_added: str = "state_events",
) -> pd.DataFrame:
    """Rockne's early, transition and persistent genes, from contrasts between the states. Needs R.

    The controls are c1*; the other samples on which the axis was fitted are in the state of their label. An axis
    whose groups do not separate is refused: states along it would differ in many genes whatever the groups are. So
    is an untested axis, unless some gene differs between the groups as they were recruited.

    See :doc:`/methods/transition` for the method.

    Parameters
    ----------
    adata
        {adata}
    method, test, legacy, subject
        As in :func:`differential`. By default edgeR for counts, and limma otherwise; and the subjects of
        :func:`state_space`, or else of :func:`fit_dynamics`.
    max_q, min_log2_fc
        A gene changes if its q is below the first and its absolute log2 fold change above the second.
    max_angle
        See :func:`eigengenes`.
    layer
        {layer}
    key_added
        {key_added}

    Returns
    -------
    A row per gene: ``early``, ``transition`` and ``persistent``; ``eigengene``, and ``leukemia_eigengene`` if it also
    changes in c3; and each contrast's ``log2_fc`` and ``q_value``. An event whose states lack samples is missing.

    See Also
    --------
    critical_points : Label the samples by state.
    differential : Compare any two groups.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354
    - Robinson et al. 2010, Bioinformatics. https://doi.org/10.1093/bioinformatics/btp616
    - Ritchie et al. 2015, Nucleic Acids Res. https://doi.org/10.1093/nar/gkv007
    """
    check_choice("method", method, (*METHODS, None))
    check_choice("test", test, ("ql", "lrt", "exact"))
    check_numbers(max_q=max_q, min_log2_fc=min_log2_fc, max_angle=max_angle)
    check_flags(legacy=legacy)
    space = store.result(adata, "state_space")
    points = store.result(adata, "critical_points")
    _check_states(space, points)
    params = space["params"]
    if subject is None:
        subject = params.get("subject") or _series_subject(adata)
    layer = layer or params.get("layer")
    method = method or ("edger" if inputs.expression(adata, layer).scale == "counts" else "limma")
    controls = obs.in_levels(obs.factor(adata, params["groupby"]), params["control"], params["groupby"])
    rows = adata.obs_names.isin(params["rows"])
    label = StateKeys(points["name"]).label
    state = np.where(controls, "c1*", adata.obs[label].astype(str))[rows]
    values, _, source = inputs.features(adata, None, layer, "declared" if method == "limma" else "counts", rows)
    subject_name, cluster = obs.subjects(adata, subject, rows)
    units = np.arange(len(state)) if cluster is None else cluster
    table = eigengenes(adata, max_angle=max_angle)

    def compare(own: Array, case: Array) -> tuple[pd.DataFrame, dict[str, str]]:
        blocks = units[own] if len(np.unique(units[own])) < own.sum() else None
        names = adata.obs_names[rows][own]
        no_covariates = np.empty((own.sum(), 0))
        return contrast(values[own], names, case[own], no_covariates, blocks, method=method, test=test, legacy=legacy)

    if not space["table"]["separated"].iloc[0]:
        whole_groups = compare(np.ones(len(state), dtype=bool), state != "c1*")[0]
        _require_difference(whole_groups, params["groupby"], max_q)
    changes = {}
    versions: Any = None
    for group, control in track(_possible_contrasts(state, units), "Comparing the states"):
        name = f"{group}_v_{control}"
        result, versions = compare(np.isin(state, [group, control]), state == group)
        table[[f"log2_fc_{name}", f"q_value_{name}"]] = result[["log2_fc", "q_value"]].to_numpy()
        changes[name] = ((result["q_value"] < max_q) & (result["log2_fc"].abs() > min_log2_fc)).to_numpy()
    _add_events(table, changes)
    options = {
        "method": method,
        "test": test,
        "legacy": legacy,
        "max_q": max_q,
        "min_log2_fc": min_log2_fc,
        "max_angle": max_angle,
        "subject": subject_name,
    }
    inputs.save(
        adata,
        source,
        key_added,
        "state_events",
        options,
        reads=[label],
        r_versions=versions,
        table=table,
        counts=_counts(table, changes),
    )
    return table


def _check_states(space: Mapping[str, Any], points: Mapping[str, Any]) -> None:
    if len(points["points"]) != 3:
        raise InputError("The events are defined for two wells. Run aml.tl.critical_points with n_wells=2.")
    groupby = space["params"]["groupby"]
    if lacks_separation(space):
        raise InputError(
            f"No separation: the axis does not tell the groups of {groupby!r} apart, so genes that change along it "
            "say nothing about them. Compare the groups with aml.tl.differential."
        )


def _require_difference(whole_groups: pd.DataFrame, groupby: str, max_q: float) -> None:
    """An untested axis may be chance, and its states would still differ. The groups as recruited cannot mislead so."""
    if not (whole_groups["q_value"] < max_q).any():
        raise InputError(
            f"No separation: the axis is untested, and no gene differs between the groups of {groupby!r} at q < "
            f"{max_q:g}. States that were chosen from these same genes would differ by that alone."
        )


def _series_subject(adata: AnnData) -> str | None:
    subjects = [call["params"]["subject"] for call in store.results(adata, "fit_dynamics").values()]
    return subjects[-1] if subjects else None


def _possible_contrasts(state: Array, subject: Array) -> list[tuple[str, str]]:
    scarce = [name for name in ("c1*", "c1", "c2", "c3") if len(np.unique(subject[state == name])) < 2]
    if len(scarce) > 2:
        raise InputError(
            f"The states {', '.join(scarce)} have fewer than two subjects each, so nothing can be compared."
        )
    if scarce:
        warn(f"The state {' and '.join(scarce)} has fewer than two subjects, so the events that need it are missing.")
    return [pair for pair in CONTRASTS if not set(pair) & set(scarce)]


def _add_events(table: pd.DataFrame, changes: dict[str, Array]) -> None:
    for position, (event, (present, absent)) in enumerate(EVENTS.items()):
        table.insert(position, event, np.nan)
        if set(present + absent) <= set(changes):
            table[event] = np.all([changes[name] == (name in present) for name in present + absent], axis=0)
    table.insert(3, "leukemia_eigengene", table["eigengene"] & changes["c3_v_c1*"] if "c3_v_c1*" in changes else np.nan)


def _counts(table: pd.DataFrame, changes: dict[str, Array]) -> pd.DataFrame:
    counts = {
        name: [(changed & (sign * table[f"log2_fc_{name}"] > 0)).sum() for sign in (-1, 1)]
        for name, changed in changes.items()
    }
    return pd.DataFrame(counts, index=["down", "up"]).T
