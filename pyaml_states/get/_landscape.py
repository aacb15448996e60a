from typing import Any

from anndata import AnnData

from .._core import store
from .._core.docstrings import shared_parameters
from ..methods.transition.landscape import Landscape
from ..tl._transition import arm_landscape


@shared_parameters
def landscape(adata: AnnData, group: Any = None, *, key: str | None = None) -> Landscape:
    """The landscape that :func:`tl.fit_dynamics` fitted to an arm.

    Its ``points`` are three for two wells, the start and the threshold for drift, and one for a stable arm. It has the
    best parameters, without their error or the measurement noise, and for a treated arm without the drug. If the fit
    has a jump at induction, a start in the healthy state takes it.

    Parameters
    ----------
    adata
        A time series with the results of :func:`tl.fit_dynamics`.
    group
        The arm. By default the disease arm.
    key
        {key}
    """
    return arm_landscape(store.result(adata, "fit_dynamics", key), group)
