import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_range
from ..._core.types import Array, Seed
from ..._scale import Columns, Expression
from ...methods.surprisal import decomposition as method
from ...methods.surprisal import support
from ...methods.surprisal.counting import Reads
from .._shared import inputs
from .._shared.samples import GeneView, Samples
from ._model import SurprisalModel, logarithm

MIN_SAMPLES = 3
MAX_GRAM = 10_000


@shared_parameters
def surprisal(
    adata: AnnData,
    *,
    n_processes: int | str | None = None,
    pseudocount: float = 1,
    min_expression: float = 1,
    n_boot: int = 100,
    subject: obs.Subject = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Split log expression into a steady state and unbalanced processes, and find which are active in each sample.

    This is an SVD of uncentred log expression. With :math:`X_{is}` the linear expression of gene :math:`i` in sample
    :math:`s`, the genes' weights :math:`G` and the samples' amplitudes :math:`\lambda`,

    .. math:: \ln X_{is} = \sum_a G_{ia} \lambda_{as}

    Component 0 is the steady state, and the others are the processes. A process is active where its amplitude exceeds a
    limit for noise. The free energy change, FEC/RT, is :math:`\sum_i X_{is} \sum_a G_{ia} \lambda_{as}` over the active
    processes. See :doc:`/methods/surprisal` for the method.

    Parameters
    ----------
    adata
        {adata}
    n_processes
        How many processes to keep beside the steady state, or ``"all"``. By default, up to the first that no sample
        exceeds the limit of, or that noise could have made, the noise of counting reads included.
    pseudocount, min_expression
        Genes whose linear value reaches ``min_expression`` in half the samples are used, with ``pseudocount`` added.
    n_boot, subject
        Bootstrap draws of the subjects, for the support of the first 50 processes and of their calls. 0 skips it.
    layer
        {layer}
    mask_obs
        The samples to decompose. The others are projected on the result.
    key_added
        {key_added}
    rng
        {rng}
    copy
        {copy}

    Returns
    -------
    Writes ``obsm["surprisal"]`` (λ; process 0 is the steady state) and ``varm["surprisal"]`` (G; missing for unused
    genes); ``obs["fec"]`` (FEC/RT, signed), ``["fec_divergence"]``, ``["surprisal_barcode"]`` (such as ``"P1+ P3-"``,
    or ``"none"``) and ``["surprisal_n_processes"]``; and by process, ``obsm["surprisal_limits"]``,
    ``["surprisal_barcode"]`` and ``["surprisal_fec"]``.

    Support is the share of draws that agree: on a process, in ``uns["surprisal"]["table"]``, where 0.8 makes it
    ``stable``; on each call, in ``obsm["surprisal_support"]``; and on a sample's whole barcode, in
    ``obs["surprisal_support"]``. ``obs["surprisal_stable_barcode"]`` keeps the stable calls of stable processes.

    See Also
    --------
    fec_tests : Relate the free energy change to groups and survival.
    get.process_genes : The genes of a process.
    pl.barcodes : Plot the active processes.

    References
    ----------
    - Uechi et al. 2024, npj Syst Biol Appl. https://doi.org/10.1038/s41540-024-00352-6

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> aml.tl.surprisal(adata, n_processes=4)
    >>> adata.obsm["surprisal"].shape
    (60, 5)
    """
    check_anndata(adata)
    check_counts(n_boot=n_boot)
    check_numbers(min_expression=min_expression)
    check_range("pseudocount", pseudocount, 0)
    check_range("n_boot", n_boot, 0, 10_000)
    adata = store.target(adata, copy)
    inputs.require_distinct_genes(adata)
    source = inputs.expression(adata, layer)
    rows = obs.mask(adata, mask_obs) & (source.record.totals > 0)
    linear, used = _expressed(adata, source, rows, min_expression)
    wanted = _wanted_processes(n_processes, *linear.shape)
    log = logarithm(linear, pseudocount, adata.var_names[used])
    found = method.decompose(linear, log, wanted, _reads(source, rows, pseudocount))
    n_found = found.weights.shape[1] - 1
    subject_name = None
    matches = None
    process_support = np.full(n_found, np.nan)
    if n_boot and n_found:
        subject_name, cluster = obs.subjects(adata, subject, rows)
        units = np.arange(len(linear)) if cluster is None else cluster
        matches = support.redraw(found.amplitudes, n_found, units, n_boot, np.random.default_rng(rng))
        process_support = support.of_processes(matches, n_found)
    stable = (process_support >= support.STABLE) & found.above_counting[1:]
    model = SurprisalModel(
        name=key_added or "surprisal",
        genes=GeneView("linear", Columns.of(np.flatnonzero(used))),
        weights=found.weights,
        noise=found.noise,
        pseudocount=pseudocount,
        matches=matches,
        stable=stable,
    )
    if rows.all():
        slots = model.slots(model.profile(linear, log, found.amplitudes[:, : n_found + 1]), adata.obs_names)
    else:
        del linear, log
        slots = model.transform(Samples(adata, source))
    missing = np.isnan(slots["obs"][model.keys.fec])
    inputs.report_missing(adata.obs_names, missing, "decomposition", "is empty or has missing values")
    names = slots["obsm"][model.name].columns
    weights = pd.DataFrame(inputs.spread(found.weights, used), adata.var_names, names)
    barcode = slots["obsm"][model.keys.barcode][rows]
    table = pd.DataFrame({"singular_value": found.singular_values[: len(names)]}, index=names.rename("process"))
    table["n_up"] = (barcode > 0).sum()
    table["n_down"] = (barcode < 0).sum()
    table["above_counting_noise"] = found.above_counting
    if matches is not None:
        table["support"] = np.append(np.nan, process_support)
        table["stable"] = np.append(True, stable)
    params = {
        "n_processes": n_found,
        "chosen": n_processes is None,
        "pseudocount": pseudocount,
        "min_expression": min_expression,
        "n_genes": int(used.sum()),
        "n_boot": n_boot,
        "subject": subject_name,
        "rng": rng,
        "rows": adata.obs_names[rows],
    }
    inputs.save(
        adata, source, model.name, "surprisal", params, **slots, varm={model.name: weights}, name=model.name,
        table=table, singular_values=found.singular_values, noise=found.noise, matches=matches,
    )  # fmt: skip
    return adata if copy else None


def _expressed(adata: AnnData, source: Expression, rows: Array, min_expression: float) -> tuple[Array, Array]:
    """The linear values of the genes that are used, and which those are."""
    n = int(rows.sum())
    if n < MIN_SAMPLES or min(n, adata.n_vars) > MAX_GRAM:
        raise InputError(
            f"Surprisal analysis takes {MIN_SAMPLES} to {MAX_GRAM:,} samples, and there are {n:,}: too "
            f"{'few' if n < MIN_SAMPLES else 'many; choose some with mask_obs'}."
        )
    linear = source.values("linear", rows=None if rows.all() else rows)
    n_expressed = np.zeros(linear.shape[1], dtype=np.int32)
    has_gaps = False
    for sample in linear:  # one at a time, so that the matrix is read from memory once
        n_expressed += sample >= min_expression
        has_gaps |= np.isnan(sample.max())
    used = n_expressed >= n / 2
    if used.sum() < 3:
        raise InputError(f"Only {used.sum()} genes reach {min_expression} in half the samples. Lower min_expression.")
    if has_gaps or not np.ptp(linear[:, np.flatnonzero(used)[:50]], axis=0).any():
        inputs.varying_genes(linear[:, used], adata.var_names[used])
        used &= ~np.isnan(linear).any(axis=0)
    return inputs.narrowed(linear, used), used


def _wanted_processes(n_processes: int | str | None, n_samples: int, n_genes: int) -> int | None:
    most = min(n_samples, n_genes) - 1
    if n_processes is None:
        return None
    if n_processes == "all":
        return most
    if isinstance(n_processes, str):
        raise InputError(f"n_processes must be a number, 'all' or None, not {n_processes!r}.")
    check_range(f"With {n_samples} samples and {n_genes} genes, n_processes", n_processes, 0, most)
    return int(n_processes)


def _reads(source: Expression, rows: Array, pseudocount: float) -> Reads | None:
    """None for values that show no sign of having been counted, such as an array's."""
    if source.scale == "counts" or source.record.raw:
        return Reads(source.record.library[rows] / 1e6, pseudocount)
    if source.unit in ("cpm", "tpm", "fpkm") or (source.record.low == 0).any():
        return Reads(None, pseudocount)
    return None
