from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.special import chdtrc

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import as_list, check_anndata, check_counts, check_flags
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_range, format_names, warn
from ..._core.labels import named_test
from ..._core.log import logger
from ..._core.types import Array, Seed
from ...datasets import SIGNATURES
from ...methods import resampling
from ...methods.stats import empirical_p
from ...methods.survival import nonparametric
from .._shared import inputs
from .._shared.groups import one_per_subject
from .._shared.outcome import Outcome, outcome
from .._shared.samples import Samples
from .._shared.training import with_other_specimens
from .._survival import screen
from ._rxa_model import RxaModel

MAX_P = 0.01
N_FOLDS = 10


@shared_parameters
def rxa_gsp(
    adata: AnnData,
    sets: str | Sequence[str],
    control_sets: Sequence[str] | None = None,
    *,
    time: obs.Time,
    event: str,
    use: str = "faime",
    select: bool | None = None,
    train: AnnData | None = None,
    n_draws: int = 2000,
    event_value: Any = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "rxa_gsp",
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Make Yang's risk score from a module's gene sets and its control sets. Above 0 means a poor prognosis.

    Each set's score :math:`y_j` is centred on its mean :math:`m_j` in the training samples, and weighted by its
    univariate Cox coefficient there:

    .. math:: \mathrm{risk} = \sum_j \beta_j (y_j - m_j)

    See :doc:`/methods/gene_sets` for the method.

    Parameters
    ----------
    adata
        {adata}
    sets
        Columns of ``obsm[use]``, or ``"lsc-"`` or ``"lsc+"`` for the paper's 30- and 25-gene signatures.
    control_sets, select
        With ``select``, only those with β > 0 at p < 0.01 are kept. ``None`` selects from the outside sets of the best
        module of :func:`dnm`.
    time
        {time}
    event
        {event}
    use
        The table in ``obsm`` that holds the scores.
    train, mask_obs
        The training cohort: another AnnData, scored on the same collection, or some of these samples. By default all.
    n_draws
        Random choices of as many sets, each fitted in the same way, for the empirical p of the log-rank test. That is
        only valid, and only made, in patients who were not used for training.
    event_value
        {event_value}
    subject
        {subject}
    key_added
        {key_added}
    rng
        {rng}
    copy
        {copy}

    Returns
    -------
    Writes ``obs["rxa_gsp"]`` and ``["rxa_gsp_group"]``, and for training samples cross-validated twins (``_cv``), which
    the survival tools evaluate in their place. ``uns["rxa_gsp"]`` has the ``weights``, the ``validation`` and its
    ``null``.

    See Also
    --------
    dnm : Find the module and its outside sets.
    lasso_cox : Train a score by penalised regression.
    pl.empirical_p : Plot the score against random sets.

    References
    ----------
    - Yang et al. 2015, BMC Bioinformatics. https://doi.org/10.1186/s12859-015-0510-7

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(100)
    >>> aml.tl.rxa_gsp(adata, ["myeloid"], ["stem"], time="os_months", event="os_status", use="true_fractions")
    >>> bool(adata.obs["rxa_gsp"].corr(adata.obs["true_risk"]) > 0.9)
    True
    """
    check_anndata(adata)
    if train is not None:
        check_anndata(train, "train")
    check_counts(n_draws=n_draws)
    if select is not None:
        check_flags(select=select)
    if control_sets is not None:
        control_sets = as_list(control_sets)
    check_range("n_draws", n_draws, 0, 100_000)
    adata = store.target(adata, copy)
    source = adata if train is None else train
    seen, names, _ = inputs.features(source, use, None)
    values = seen if train is None else obs.table(adata, use).reindex(columns=names).to_numpy(float)
    select = control_sets is None if select is None else select
    if control_sets is None:
        control_sets = [name for name in _outside_sets(adata, source) if name in names]
    roles = _roles(sets, control_sets, names[~np.isnan(values).all(axis=0)], use)
    columns = names.get_indexer(roles.index)
    complete = obs.mask(source, mask_obs) & ~np.isnan(seen[:, columns]).any(axis=1)
    known = outcome(source, time, event, event_value, complete, subject=subject)
    trainer = _Trainer(seen[np.ix_(known.rows, columns)], known, roles, select)
    weights = trainer.fit(np.ones(len(known.time), dtype=bool))
    _check_weights(weights, roles, select)
    model = RxaModel.of(key_added, use, weights)
    score = model.scores(Samples(adata))
    inputs.report_missing(adata.obs_names, np.isnan(score), "risk score", "lacks a set's score")

    random = np.random.default_rng(rng)
    origin = _origins(adata, values[:, columns], source, seen[:, columns], np.flatnonzero(known.rows), subject)
    trained = origin >= 0
    results: dict[str, Any] = {"obs": model.columns(score) | {model.keys.trained: trained}}
    if trained.any():
        held_out = score.copy()
        for own, refit in trainer.refits(origin, random):
            held_out[own] = RxaModel.of(key_added, use, refit).scores(Samples(adata))[own]
        results["obs"] |= replace(model, name=model.keys.twin.score).columns(held_out)
    fresh = ~np.isnan(score) & ~trained
    if n_draws and event in adata.obs and np.nansum(obs.outcome(adata, time, event, event_value, fresh)[1]) > 0:
        tested = outcome(adata, time, event, event_value, fresh, subject=subject)
        if tested.cluster is not None:  # one sample a patient, so that the log-rank test holds
            tested = outcome(adata, time, event, event_value, one_per_subject(adata, subject, tested.rows))
        results |= _validate(
            seen[known.rows], known, values[tested.rows], tested, score[tested.rows], len(weights), n_draws, random
        )
    else:
        logger.info("No empirical p: it needs samples with an outcome that were not used for training.")
    params = {**known.params, "use": use, "select": select, "n_draws": n_draws, "rng": rng}
    store.save(
        adata,
        key_added,
        "rxa_gsp",
        params,
        weights=weights.drop(columns="note"),
        name=key_added,
        trained_here=source is adata,
        n_trained=int(trained.sum()),
        **results,
    )
    return adata if copy else None


def _outside_sets(adata: AnnData, source: AnnData) -> Sequence[str]:
    for data in (adata, source):
        if store.results(data, "dnm"):
            return store.result(data, "dnm").get("outside", ())
    raise InputError(
        "Without control_sets, the controls are chosen from a module's outside sets: run aml.tl.dnm first, or name "
        "candidates."
    )


def _roles(sets: str | Sequence[str], control_sets: Sequence[str], scored: pd.Index, use: str) -> pd.Series:
    """Whether each set is of the ``"module"`` or a ``"control"``."""
    is_signature = isinstance(sets, str) and sets.lower() in SIGNATURES
    module = list(SIGNATURES[str(sets).lower()]) if is_signature else as_list(sets)
    if not module:
        raise InputError("sets is empty.")
    listed = pd.Index(list(dict.fromkeys([*module, *as_list(control_sets)])), name="gene_set")
    if missing := [name for name in listed if name not in scored]:
        raise InputError(
            f"obsm[{use!r}] has no scores for {format_names(missing)}. Score a collection that has them; "
            "aml.datasets.yang_gene_sets() has the paper's."
        )
    return pd.Series(np.where(listed.isin(module), "module", "control"), listed)


@dataclass(frozen=True)
class _Trainer:
    x: Array  # training samples × sets
    known: Outcome
    roles: pd.Series
    select: bool

    def fit(self, keep: Array) -> pd.DataFrame:
        """A row for each set that the score uses, when it is trained on these samples."""
        x = self.x[keep]
        table = screen(x, _subset(self.known, keep), x[:, :0])[["coef", "test", "p_value", "p_value_textbook", "note"]]
        table = table.set_axis(self.roles.index).assign(mean=x.mean(axis=0), role=self.roles)
        if not self.select:
            return table
        prognostic = (table["coef"] > 0) & (table["p_value"] < MAX_P)
        return table[prognostic | (self.roles == "module")]

    def refits(self, origin: Array, rng: np.random.Generator) -> Iterator[tuple[Array, pd.DataFrame]]:
        """For each fold: the samples of its patients, and the weights from the other folds."""
        patients = np.arange(len(self.x)) if self.known.cluster is None else self.known.cluster
        fold = resampling.folds(patients, self.known.event, N_FOLDS, rng)
        trained = origin >= 0
        for number in np.unique(fold[origin[trained]]):
            yield trained & (fold[origin] == number), self.fit(fold != number).dropna(subset="coef")


def _check_weights(weights: pd.DataFrame, roles: pd.Series, select: bool) -> None:
    failed = weights[weights["coef"].isna()]
    if len(failed):
        raise InputError(f"{format_names(failed.index)} cannot be fitted: {format_names(failed['note'].unique())}.")
    if select and (weights["role"] == "module").all():
        warn(
            f"None of the {(roles == 'control').sum()} candidate controls has β > 0 at p < {MAX_P}, so the score has "
            "the module's sets alone."
        )


def _origins(
    adata: AnnData, values: Array, source: AnnData, seen: Array, members: Array, subject: obs.Subject
) -> Array:
    """For each sample, the position in ``members`` of itself or of another of its patient's samples; else -1."""
    # Cohorts can share sample names, so a training sample must have the same scores too.
    names = source.obs_names.tolist()
    positions = {(names[row], seen[row].tobytes()): position for position, row in enumerate(members)}
    origin = np.array(
        [positions.get((name, own.tobytes()), -1) for name, own in zip(adata.obs_names, values, strict=True)]
    )
    return with_other_specimens(adata, subject, origin)


def _subset(known: Outcome, keep: Array) -> Outcome:
    return replace(
        known,
        time=known.time[keep],
        event=known.event[keep],
        stratum=known.stratum[keep],
        cluster=None if known.cluster is None else known.cluster[keep],
    )


def _validate(
    seen: Array,
    known: Outcome,
    values: Array,
    tested: Outcome,
    score: Array,
    k: int,
    n_draws: int,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """A set's coefficient does not depend on the others in its draw, so one screen fits all the draws."""
    terms = (values - seen.mean(axis=0)) * screen(seen, known, seen[:, :0])["coef"].to_numpy()
    terms = terms[:, ~np.isnan(terms).any(axis=0)]
    draws = np.array([rng.choice(terms.shape[1], k, replace=False) for _ in range(n_draws)])
    chosen = sparse.csr_array(
        (np.ones(draws.size), draws.ravel(), np.arange(n_draws + 1) * k), shape=(n_draws, terms.shape[1])
    )
    high = np.column_stack([score, (chosen @ terms.T).T]) > 0
    excess, variance = (part.ravel() for part in nonparametric.logrank(tested.time, tested.event, high[:, None]))
    # Signed, so that a score that points the wrong way is no success.
    z = excess / np.sqrt(np.where(variance > 1e-12, variance, np.inf))
    row = {
        **tested.counts,
        "statistic": z[0],
        **named_test("log-rank", chdtrc(1, z[0] ** 2)),
        "empirical_p": float(empirical_p(z[0] - 1e-12, z[1:])),
    }
    return {"validation": pd.DataFrame([row]), "null": z[1:]}
