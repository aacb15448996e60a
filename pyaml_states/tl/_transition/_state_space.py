from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_counts, check_flags
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range, warn
from ..._core.labels import named_test
from ..._core.log import logger
from ..._core.types import Array, Seed
from ..._scale import Columns, Expression
from ...methods.stats import auc
from ...methods.transition import axis, held_out, progression, separation
from .._shared import inputs
from .._shared.samples import GeneView, Samples, Slots
from ._state_models import StateKeys, StateModel

MAX_FIT_SAMPLES = 10_000
MIN_PERMUTATIONS = 39


@dataclass(frozen=True)
class _Fit:
    values: Array  # the fitted samples × the genes that are used, centred
    mean: Array
    used: Array
    gram: Array | axis.Tall
    rows: Array
    ill: Array  # among those


@shared_parameters
def state_space(
    adata: AnnData,
    groupby: str,
    *,
    control: Any,
    disease: Any = None,
    timepoint: str | None = None,
    component: int | None = None,
    combine: bool | None = None,
    select: Literal["mi"] | None = None,
    n_folds: int | None = None,
    n_perm: int = 999,
    subject: obs.Subject = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Find the disease axis: the principal component of log expression that best separates controls from disease.

    Where several components together separate them clearly better in cross-validation, the axis is their discriminant.
    That would flatter the samples it was fitted to, so each one's state comes from a fit without its subject.

    In a time series, give ``timepoint``. The axis is then the direction in which the diseased subjects leave controls
    of the same age, each subject's states come from a fit without it, and the test is whether they progress.

    With :math:`w` the axis's loadings and :math:`m` the controls' mean, a sample with the log expression :math:`y` has
    the state

    .. math:: x = \sum_i w_i (y_i - m_i)

    See :doc:`/methods/transition` for the method.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    control, disease
        A level of ``groupby`` each, or a list. By default every other level is disease. Samples of neither, and those
        outside ``mask_obs``, are projected on the fitted axes.
    timepoint
        The column with each sample's age, or time in the study. It needs ``subject``, and two subjects in each group
        that are seen more than once. With ``component``, ``combine`` or ``select``, those make the axis, and the
        subjects must still progress along it.
    component
        Use this component, counted from 1, and not the best of the first ten.
    combine
        ``False`` keeps to one component, as the papers do, and so do ``component`` and ``select``. ``True`` always
        combines several.
    select
        ``"mi"`` ranks the genes by mutual information with the label, and keeps the largest top set on whose axis the
        groups do not overlap.
    n_folds
        Folds of the cross-validation, by ``subject``, that repeats all of this to measure the separation. By default as
        many as are cheap, from one per subject down to 5. 0 skips it.
    n_perm
        Shuffles of the labels among the subjects, each cross-validated in the same way, for the p-value.
    subject
        {subject}
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}
    copy
        {copy}

    Returns
    -------
    Writes ``obs["state_x"]`` (controls average 0, disease is positive); ``obsm["X_state"]`` and
    ``varm["state_loadings"]`` (the largest other component, then the disease axis); with selection, ``var["state_mi"]``
    and ``["state_selected"]``. ``uns["state_space"]["table"]`` has the kind of ``axis``, the best single
    ``component``, the ``n_components`` that make the axis, its ``gap``, ``auc``, ``cv_auc`` and ``p_value``, and
    ``separation``: ``"separated"``, ``"not separated"``, or ``"untested"`` with too few subjects. ``separated`` is true
    for the first alone. In a time series, ``cv_auc`` compares how far the subjects of the two groups rise on the axis.

    With several components, ``gap`` and ``auc`` are of the held-out states, and ``obs["state_optimism"]`` is how much
    higher the loadings themselves put each sample. It is 0 for subjects that were not in the fit.

    See Also
    --------
    critical_points : Divide the axis into states.
    fit_dynamics : Model the movement along it in a time series.
    pl.state_space : Plot the samples.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354
    - Uechi et al. 2024, npj Syst Biol Appl. https://doi.org/10.1038/s41540-024-00352-6

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> aml.tl.state_space(adata, "group", control="healthy")
    >>> bool(adata.obs["state_x"].corr(adata.obs["true_x"]) > 0.95)
    True
    """
    check_anndata(adata)
    check_counts(component=component, n_folds=n_folds, n_perm=n_perm)
    _check_options(component, combine, select, n_perm)
    if component is not None or select is not None:
        combine = False
    adata = store.target(adata, copy)
    inputs.require_distinct_genes(adata)
    is_control, is_ill = inputs.two_groups(adata, groupby, disease, control, obs.mask(adata, mask_obs))
    source = inputs.expression(adata, layer)
    rows = (is_control | is_ill) & (source.record.totals > 0)
    rows, animals = _animals(adata, subject, timepoint, rows, is_ill)
    by_progress = animals is not None and combine is None
    ill = animals.ill if animals is not None and by_progress else is_ill[rows]
    values, mean, used = _centred_values(adata, source, rows, ill)
    index = None if component is None else component - 1
    tie_order = np.argsort(np.argsort(np.array(adata.var_names[used], dtype=str))) if select else None
    subject_name, cluster = obs.subjects(adata, subject, rows)
    if n_folds is None:
        n_folds = separation.MIN_FOLDS if select else separation.default_folds(len(ill))
    gram = axis.gram_of(values)
    random = np.random.default_rng(rng)
    tested = separation.Separation()
    if not by_progress:
        tested = separation.cross_validate(
            values,
            gram,
            ill,
            np.arange(len(ill)) if cluster is None else cluster,
            component=index,
            combine=combine,
            tie_order=tie_order,
            n_folds=n_folds,
            n_perm=n_perm,
            rng=random,
        )

    keys = StateKeys(key_added or "state")
    var = {}
    if tie_order is not None:
        information, kept = _select_genes(values, ill, index, tie_order)
        var[keys.information] = inputs.spread(information, np.isin(np.arange(adata.n_vars), used))
        var[keys.selected] = np.isin(np.arange(adata.n_vars), used[kept])
        values = values[:, kept]
        mean = mean[kept]
        used = used[kept]
        gram = axis.gram_of(values)
    found = axis.axes(gram, ill, index)
    if index is not None and found.chosen != index:
        raise InputError(f"component={component} does not exist: these samples and genes have {len(found.variance)}.")
    places = np.full(adata.n_obs, np.nan)  # held out, where they are needed
    if by_progress or tested.combine:
        subject_name, everyone = obs.subjects(adata, subject_name or subject, np.ones(adata.n_obs, dtype=bool))
        fit = _Fit(values, mean, used, gram, rows, ill)
        plane, places = _with_held_out_places(adata, source, fit, everyone, animals if by_progress else None)
    else:
        plane = axis.component_plane(values, found)
    other, along = plane.loadings.T
    x = values @ along
    variance_share = x @ x / gram.trace()
    if plane.n_components > 1:
        x = places[rows]
    test = "cross-validated separation, permuted"
    if animals is not None and n_folds >= 2:
        test = "progression, permuted"
        rising = progression.progress(values, x, animals, n_perm, random)
        # A component that was picked for parting the groups must have passed that test too.
        p_value = rising.p_value if by_progress or component else np.maximum(rising.p_value, tested.p_value)
        tested = replace(rising, p_value=float(p_value))
    origin = mean + x[~ill].mean() * along
    model = pd.DataFrame({"origin": origin, "other": other, "disease": along}, index=adata.var_names[used])
    genes = GeneView("log", Columns.of(used))
    fitted = StateModel(name=keys.name, genes=genes, axes=plane.loadings, offset=origin @ plane.loadings)
    slots = fitted.transform(Samples(adata, source))
    if plane.n_components > 1:
        slots = _with_places(fitted, slots, places - x[~ill].mean())
    missing = np.isnan(slots["obs"][keys.x])
    inputs.report_missing(adata.obs_names, missing, "state", "is empty, or lacks genes of the axis")
    _report(tested, groupby, asked=n_folds >= 2 and n_perm > 0, in_series=animals is not None)
    logger.info("The disease axis is made of %d component(s), on %d genes.", plane.n_components, len(used))
    kind = "component" if plane.n_components == 1 else "discriminant"
    row = {
        "axis": "progression" if by_progress else kind,
        "component": found.chosen + 1,
        "n_components": plane.n_components,
        "other_component": plane.other + 1,
        "variance_share": variance_share,
        "n_genes": len(used),
        "n": len(ill),
        "gap": axis.gaps(x[:, None], ill)[0] / x.std(),
        "auc": auc(x, ill)[0],
        "cv_auc": tested.auc,
        "cv_auc_se": tested.auc_se,
        "cv_accuracy": tested.accuracy,
        **named_test(test, tested.p_value, np.nan),
        "separation": tested.verdict,
        "separated": tested.verdict == "separated",
    }
    params = {
        "groupby": groupby,
        "control": control,
        "disease": disease,
        "timepoint": None if animals is None else timepoint,
        "component": component,
        "combine": combine,
        "select": select,
        "n_folds": n_folds,
        "n_perm": n_perm,
        "subject": subject_name,
        "rng": rng,
        "x": keys.x,
        "rows": adata.obs_names[rows],
    }
    inputs.save(
        adata,
        source,
        key_added or "state_space",
        "state_space",
        params,
        **slots,
        name=keys.name,
        var=var,
        varm={keys.loadings: model[["other", "disease"]].reindex(adata.var_names, fill_value=0)},
        table=pd.DataFrame([row]),
        model=model,
        variance_share=found.variance / gram.trace(),
    )
    return adata if copy else None


def _check_options(component: int | None, combine: bool | None, select: str | None, n_perm: int) -> None:
    if combine is not None:
        check_flags(combine=combine)
    check_choice("select", select, (None, "mi"))
    check_choice("combine", combine, (None, True, False))
    check_range("n_perm", n_perm, 0, 20_000)
    if 0 < n_perm < MIN_PERMUTATIONS:
        raise InputError(f"n_perm={n_perm} is too few to find a separation. Pass {MIN_PERMUTATIONS} or more, or 0.")
    if component is not None:
        check_range("component", component, 1, 100)
    if combine and (component is not None or select is not None):
        raise InputError("component and select make the axis one component, so they do not go with combine=True.")


def _animals(
    adata: AnnData, subject: obs.Subject, timepoint: str | None, rows: Array, is_ill: Array
) -> tuple[Array, progression.Animals | None]:
    """The rows to fit and, in a time series, their animals. One is diseased if any of its samples is labelled so."""
    if timepoint is None:
        return rows, None
    time = obs.numbers(adata, timepoint, as_given=True)
    timed = rows & ~np.isnan(time)
    name, cluster = obs.subjects(adata, subject, timed)
    if name is None:
        raise InputError("timepoint needs subject too: the column that names each sample's animal or patient.")
    if cluster is not None:
        codes = np.unique(cluster, return_inverse=True)[1]
        animals = progression.Animals(codes, time[timed], (np.bincount(codes, is_ill[timed]) > 0)[codes])
        if animals.are_enough:
            return timed, animals
    warn(
        f"Fewer than {progression.MIN_ANIMALS} subjects of a group are seen at several values of {timepoint!r}, so the "
        "axis is the one that parts the groups, whatever their ages. Check that it is not age."
    )
    return rows, None


def _centred_values(adata: AnnData, source: Expression, rows: Array, ill: Array) -> tuple[Array, Array, Array]:
    """The log values of the genes that vary, less their means; those means; and the genes' positions."""
    if min(ill.sum(), (~ill).sum()) < 2 or len(ill) > MAX_FIT_SAMPLES:
        raise InputError(
            f"The axis is fitted on 2 or more samples a group and up to {MAX_FIT_SAMPLES:,} in all; there are "
            f"{(~ill).sum()} controls and {ill.sum()} others. mask_obs chooses a subset."
        )
    values = source.values("log", rows=rows)
    usable = inputs.varying_genes(values, adata.var_names)
    values = inputs.narrowed(values, usable)
    mean = values.mean(axis=0)
    values -= mean
    return values, mean, np.flatnonzero(usable)


def _select_genes(values: Array, ill: Array, component: int | None, tie_order: Array) -> tuple[Array, Array]:
    """Each gene's mutual information, and the positions of those that are kept."""
    information, order = axis.rank_genes(values, np.arange(len(ill)), ill, tie_order)
    n = axis.select(values.T[order], ill, component)
    if n == 0:
        warn("No set of top genes separates the groups without overlap, so all the genes are used.")
    return information, np.sort(order[: n or None])


def _with_held_out_places(
    adata: AnnData, source: Expression, fit: _Fit, subject: Array | None, animals: progression.Animals | None
) -> tuple[axis.Plane, Array]:
    """The plane of several components, and every sample of a fitted subject on an axis that never saw that subject.

    A visit outside the fit resembles the subject's others, and one path must not mix two axes. The rest are missing.
    """
    rows = fit.rows
    if subject is None:
        subject = np.arange(adata.n_obs)
    codes = np.unique(subject[rows], return_inverse=True)[1]
    fold = held_out.deal(codes, fit.ill, np.array(adata.obs_names[rows], dtype=str))
    related = ~rows & np.isin(subject, subject[rows])
    related_fold = pd.Series(fold).groupby(subject[rows]).min()[subject[related]].to_numpy()
    centred = np.empty((0, len(fit.used)))
    if related.any():
        centred = source.values("log", Columns.of(fit.used), related) - fit.mean
    places = np.full(adata.n_obs, np.nan)
    if animals is not None:
        found = progression.fit(fit.values, animals, fold)
        places[rows] = found.place(fit.values, fold)
        places[related] = found.place(centred, related_fold)
        return found.plane, places + (fit.values[~fit.ill] @ found.plane.loadings[:, 1]).mean()
    plane = axis.combined_plane(fit.values, fit.gram, fit.ill)
    refits = held_out.refit(fit.gram, fit.ill, fold)
    places[rows] = refits.own
    places[related] = refits.place(centred @ fit.values.T, related_fold)
    # Each fold's axis runs from 0 to 1 between its groups' means, so it is stretched to the whole axis.
    x = fit.values @ plane.loadings[:, 1]
    return plane, x[~fit.ill].mean() + places * (x[fit.ill].mean() - x[~fit.ill].mean())


def _with_places(model: StateModel, projected: Slots, places: Array) -> Slots:
    """The slots with the held-out places in, where there are any."""
    other, x = projected["obsm"][model.keys.embedding].T
    places = np.where(np.isnan(places) | np.isnan(x), x, places)
    slots = model.slots(np.column_stack([other, places]))
    slots["obs"][model.keys.optimism] = x - places
    return slots


def _report(tested: separation.Separation, groupby: str, *, asked: bool, in_series: bool) -> None:
    if tested.verdict == "not separated" and in_series:
        warn(
            f"No progression: the diseased subjects of {groupby!r} do not move along the axis clearly further than the "
            f"controls (AUC {tested.auc:.2f}, p = {tested.p_value:.2g})."
        )
    elif tested.verdict == "not separated":
        warn(
            f"No separation: in cross-validation the axis tells the groups of {groupby!r} apart no better than chance "
            f"(AUC {tested.auc:.2f}, p = {tested.p_value:.2g})."
        )
    elif tested.verdict == "untested" and asked:
        warn(f"The groups of {groupby!r} have too few subjects to test the axis: chance alone may separate them.")
