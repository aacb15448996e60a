from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import check_anndata, check_counts
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range, warn
from ..._core.types import Array, Seed
from ...methods.survival.sandwich import CROSS_VALIDATED
from .._shared import inputs
from .._shared.outcome import Outcome, held_out_concordance
from .._shared.training import Training
from ._lasso import Trainer, positive_times
from ._weights import with_training


@shared_parameters
def lasso_cox(
    adata: AnnData,
    *,
    time: obs.Time,
    event: str,
    use: str | None = "fractions",
    n_top: int | None = None,
    n_repeats: int = 100,
    n_folds: int = 10,
    fold_ids: Array | pd.DataFrame | pd.Series | None = None,
    min_selected: float = 0.95,
    alpha: float = 1,
    rule: Literal["min", "1se"] = "min",
    n_outer: int = 10,
    event_value: Any = None,
    subject: obs.Subject = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "lasso_cox",
    rng: Seed = 0,
) -> pd.DataFrame:
    r"""Train a risk score as Han et al. trained LSCA, with R's glmnet.

    Each repeat chooses λ by cross-validation and refits at it. A feature's weight is its mean coefficient if it is
    non-zero in ``min_selected`` of the repeats, and otherwise 0. Samples with a time of 0 are left out, and listed.

    With :math:`L` the Cox partial likelihood of :math:`n` samples, the LASSO maximises, on standardised features,

    .. math:: \ln L(\beta) / n - \lambda \sum_j \left| \beta_j \right|

    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    time
        {time}
    event
        {event}
    use
        The ``obsm`` table of features; ``None`` for the genes.
    n_top
        Use only this many features, the most variable. The choice does not see the outcome.
    n_repeats
        How often the folds are drawn again.
    n_folds
        The folds of each cross-validation for λ.
    fold_ids
        Your own folds: a row per sample (or per sample used) and a column per repeat. Otherwise a patient's samples
        share a fold.
    min_selected
        The share of the repeats in which a feature must be non-zero to get a weight.
    alpha
        The elastic net's mixing: 1 is the LASSO, and 0 is ridge.
    rule
        ``"min"`` takes the λ of least deviance; ``"1se"`` the largest within a standard error of it.
    n_outer
        Folds of an outer cross-validation, which repeats the training (with up to three repeats) to measure the score
        on samples that it has not seen. 0 skips it.
    event_value
        {event_value}
    subject
        {subject}
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        An integer is R's seed.

    Returns
    -------
    A row per feature: ``coef``, ``selected`` (its share of the repeats) and ``mean_coef``. Keep the column
    ``training`` with the weights: by it, :func:`score` recognises the training patients in any cohort.
    ``uns["lasso_cox"]`` also has ``fold_ids``, ``lambda``, ``path``, the ``held_out`` scores and their ``performance``.

    See Also
    --------
    score : Apply the weights.
    survival_model : Turn the score into chances of survival.
    pl.lasso_path : Plot the coefficients.

    References
    ----------
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660
    - Simon et al. 2011, J Stat Softw. https://doi.org/10.18637/jss.v039.i05
    """
    check_anndata(adata)
    check_counts(n_top=n_top, n_repeats=n_repeats, n_folds=n_folds, n_outer=n_outer)
    check_choice("rule", rule, ("min", "1se"))
    check_range("n_repeats", n_repeats, 1, 10_000)
    check_range("n_folds", n_folds, 3)
    check_range("min_selected", min_selected, 0, 1)
    check_range("alpha", alpha, 0, 1)
    values, names, source = inputs.features(adata, use, layer, "log2")
    rows = obs.mask(adata, mask_obs)
    incomplete = np.asarray(np.isnan(values).any(axis=1))
    inputs.report_missing(adata.obs_names[rows], incomplete[rows], "complete features", "is left out of the training")
    rows = rows & ~incomplete
    known, zero = positive_times(adata, time, event, event_value, rows, subject)
    x = values[known.rows]
    if n_top is not None:
        check_range("n_top", n_top, 2)
        kept = np.sort(np.argsort(-x.std(axis=0), kind="stable")[:n_top])
        x = x[:, kept]
        names = names[kept]
    if (np.ptp(x, axis=0) > 0).sum() < 2:
        raise InputError("The LASSO needs at least two features that vary.")
    trainer = Trainer(known, rng, min_selected, alpha, rule)
    everyone = np.ones(len(x), dtype=bool)
    folds = trainer.draw(everyone, n_folds, n_repeats) if fold_ids is None else _own_folds(adata, fold_ids, known)
    fit = trainer.train(x, everyone, folds)
    table = pd.DataFrame(fit["columns"], index=names.rename("feature")).assign(**known.counts)
    if not table["coef"].any():
        warn("The LASSO selected no feature: none predicts survival clearly enough here, so there is no score.")
    held_out = pd.DataFrame(columns=["score", "fold"], dtype=float)
    performance = None
    if n_outer:
        scores, outer, _ = trainer.nested([x], n_outer, int(folds.max()), min(folds.shape[1], 3))
        performance = held_out_concordance(known, scores, outer)
        performance["se"] *= CROSS_VALIDATED
        scores += x.mean(axis=0) @ table["coef"].to_numpy()  # on the final score's level
        held_out = pd.DataFrame({"score": scores, "fold": outer}, index=adata.obs_names[known.rows])
        table = table.assign(
            cv_concordance=performance["concordance"].iloc[0], cv_concordance_se=performance["se"].iloc[0]
        )
    unseen = held_out["score"].to_numpy() if n_outer else np.full(len(x), np.nan)
    table = with_training(table, Training.of(use, names.tolist(), x, table["coef"].to_numpy(), unseen))
    params = {
        **known.params,
        "use": use,
        "n_top": n_top,
        "n_repeats": folds.shape[1],
        "n_folds": int(folds.max()),
        "min_selected": min_selected,
        "alpha": alpha,
        "rule": rule,
        "n_outer": n_outer,
        "rng": trainer.seed,
    }
    path = {"lambda": fit["path_lambda"], "coef": fit["path"]}
    inputs.save(
        adata,
        source,
        key_added,
        "lasso_cox",
        params,
        r_versions=fit["versions"],
        table=table,
        path=path,
        held_out=held_out,
        performance=performance,
        fold_ids=pd.DataFrame(folds, index=adata.obs_names[known.rows]).add_prefix("repeat_"),
        zero_times=adata.obs_names[zero],
        **{"lambda": fit["lambda"]},
    )
    return table


def _own_folds(adata: AnnData, fold_ids: Any, known: Outcome) -> Array:
    if isinstance(fold_ids, pd.DataFrame | pd.Series) and not isinstance(fold_ids.index, pd.RangeIndex):
        fold_ids = fold_ids.reindex(adata.obs_names)
    folds = np.asarray(fold_ids, dtype=float).reshape(len(fold_ids), -1)
    folds = folds[known.rows] if len(folds) == adata.n_obs else folds
    if len(folds) != len(known.time) or np.isnan(folds).any():
        raise InputError(
            f"fold_ids needs a row for each of the {adata.n_obs} samples, or of the {len(known.time)} that are used."
        )
    return np.column_stack([np.unique(column, return_inverse=True)[1] + 1 for column in folds.T])
