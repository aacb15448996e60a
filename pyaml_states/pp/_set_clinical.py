import json
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_choice
from .._core.labels import original

Cells = str | float | Sequence[str | float] | None


@shared_parameters
def set_clinical(
    adata: AnnData,
    column: str,
    *,
    kind: Literal["number", "yes/no", "levels", "ID", "date", "text"] | None = None,
    role: Literal["patient", "visit", "batch", "clinical", "none"] | None = None,
    missing: Cells = None,
    baseline: Cells = None,
    event_value: Cells = None,
    endpoint: str | None = None,
    unit: Literal["days", "weeks", "months", "years"] | None = None,
) -> None:
    """Correct how a column of ``obs`` is read, or answer a question about it. Its cells stay as they are.

    What you declare is stored with the data, and holds for every tool. :func:`get.clinical` shows the result.

    Parameters
    ----------
    adata
        {adata}
    column
        The column of ``obs``.
    kind
        What it holds. ``"number"`` also says that an outlying number is real, and ``"levels"`` that a doubtful cell is
        a level.
    role
        ``"patient"`` or ``"visit"``, which one column each can have; ``"batch"``, whose whole numbers are then levels;
        ``"clinical"``, for a column that is named like a gene, such as NPM1, to say that the name means the column; or
        ``"none"``.
    missing
        The cells that mean unknown, such as ``[9, 99]``, besides the usual spellings. An empty list says that ``-``,
        ``ND`` and ``null`` are levels.
    baseline
        The level of the visit, or several, whose samples were taken at diagnosis. This makes the column the visit.
    event_value
        For a status: the value, or several, that counts as the event.
    endpoint
        For a status: what its outcome is called in plots, reports and references, such as ``"overall survival"``.
        Without it they give the columns' names.
    unit
        For follow-up times whose column's name does not give their unit. Plots and cards then state it, and times
        are converted where they meet others, as in :func:`tl.calibration`.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> adata.obs["npm1"] = [0, 1, 0, 9] * 5
    >>> aml.pp.set_clinical(adata, "npm1", missing=9)
    >>> int(aml.get.clinical(adata).loc["npm1", "n_missing"])
    5
    """
    check_anndata(adata)
    check_choice("kind", kind, (*obs.KINDS, None))
    check_choice("role", role, (*obs.ROLES, None))
    check_choice("unit", unit, (*obs.DAYS_IN, None))
    values = adata.obs[obs.find(obs.column(adata, column).name, adata.obs.columns, "column of obs named")]
    name = original(values.name)
    given: dict[str, Any] = {"kind": kind or _implied_kind(values, role), "role": role, "unit": unit}
    if missing is not None:
        given["missing"] = [obs.label(cell).strip() for cell in _listed(missing)]
    for option, wanted in (("baseline", baseline), ("event_value", event_value)):
        if wanted is not None:
            levels = obs.factor(adata, column).categories
            given[option] = [obs.level_of(levels, level, name) for level in _listed(wanted)]
    if endpoint is not None:
        if not isinstance(endpoint, str) or not endpoint.strip():
            raise InputError(f"endpoint must be a name, such as 'overall survival'; not {endpoint!r}.")
        given["endpoint"] = " ".join(endpoint.split())
    if baseline is not None:
        check_choice("With a baseline, role", role, ("visit", None))
        given["role"] = "visit"
    given = {option: value for option, value in given.items() if value is not None}
    if not given:
        raise InputError(
            f"Say what to correct in {name!r}: kind, role, missing, baseline, event_value, endpoint or unit."
        )
    declared = {other: dict(own) for other, own in obs.declarations(adata).items()}
    for own in declared.values():
        if own.get("role") == given.get("role") in ("patient", "visit"):
            del own["role"]
    declared[name] = declared.get(name, {}) | given
    obs.describe(values, declared[name])  # which refuses what the values contradict, before anything is stored
    store.detach(adata)
    store.note(adata, declared=json.dumps(declared))
    obs.settle(adata)


def _implied_kind(values: pd.Series, role: str | None) -> str | None:
    """A batch's number is its name, and no amount."""
    is_numbered = values.dtype.kind in "iuf" and (values.dropna() % 1 == 0).all()
    return "levels" if role == "batch" and is_numbered else None


def _listed(cells: Any) -> list[Any]:
    return list(cells) if pd.api.types.is_list_like(cells) else [cells]
