from collections.abc import Mapping

import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core import provenance, store
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from .._core.errors import not_found, warn
from .._core.labels import restored
from .._scale import KEY as SCALE_KEY

MAX_SAMPLE_COLUMNS = 60


@shared_parameters
def table(adata: AnnData, key: str, name: str = "table") -> pd.DataFrame:
    """A table of the call stored in ``uns[key]``, or else the table ``obsm[key]``.

    Parameters
    ----------
    adata
        {adata}
    key
        The ``key_added`` of the call, which is by default the tool's name; or the name of a table in ``obsm``.
    name
        Which of the call's tables. Each tool's own page lists them.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(100)
    >>> _ = aml.tl.logrank(adata, "sex", time="os_months", event="os_status")
    >>> list(aml.get.table(adata, "logrank", "groups").columns)
    ['n', 'n_events', 'median_time']
    """
    calls = store.results(adata)
    if key in adata.obsm and name == "table" and name not in calls.get(key, {}):
        return obs.table(adata, key)
    if key not in calls:
        raise not_found(key, "stored result", [*calls, *adata.obsm])
    tables = call_tables(calls[key])
    if name not in tables:
        raise not_found(name, f"table in uns[{key!r}] named", tables)
    if cause := store.stale_cause(adata, calls[key]):
        warn(str(provenance.stale(calls[key], cause)))
    tables[name].attrs = dict(calls[key].get("attrs", {}).get(name, {}))
    return tables[name]


def call_tables(call: Mapping[str, object]) -> dict[str, pd.DataFrame]:
    return {name: restored(item) for name, item in call.items() if isinstance(item, pd.DataFrame)}  # type: ignore[arg-type]


@shared_parameters
def samples(adata: AnnData) -> pd.DataFrame:
    """A row per sample: ``obs``, then each ``obsm`` table of up to 60 columns, as ``table:column``.

    Parameters
    ----------
    adata
        {adata}

    Examples
    --------
    >>> "true_fractions:stem" in aml.get.samples(aml.datasets.simulate_cohort(20))
    True
    """
    check_anndata(adata)
    names = [
        key
        for key, item in adata.obsm.items()
        if isinstance(item, pd.DataFrame) and key != SCALE_KEY and item.shape[1] <= MAX_SAMPLE_COLUMNS
    ]
    return pd.concat(
        [restored(adata.obs), *(obs.table(adata, key).add_prefix(f"{key}:") for key in names)], axis=1
    ).rename_axis("sample")
