"""R's glmnet package."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .session import call

_PACKAGES = ("glmnet",)


def draw_folds(n: int, n_folds: int, n_repeats: int, seed: int) -> NDArray[np.int64]:
    """Fold numbers from 1, a column per repeat."""
    return call("glmnet", "draw_folds", _PACKAGES, n=n, n_folds=n_folds, n_repeats=n_repeats, seed=seed)[
        "folds"
    ].astype(np.int64)


def lasso_cox(
    x: ArrayLike, time: ArrayLike, event: ArrayLike, folds: ArrayLike, *, alpha: float, rule: str
) -> dict[str, Any]:
    """For each column of ``folds``: ``cv.glmnet``, then ``glmnet`` at the chosen λ."""
    return call("glmnet", "lasso_cox", _PACKAGES, x=x, time=time, event=event, folds=folds, alpha=alpha, rule=rule)
