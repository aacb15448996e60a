from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import check_anndata, check_counts
from ..._core.docstrings import shared_parameters
from ..._core.errors import check_choice
from ..._core.types import Seed
from .._shared import inputs
from .._shared.outcome import held_out_concordance
from .._survival import Trainer, positive_times
from ._mixtures import share_genes
from ._signature import Unit, assemble, find_markers, read_profiles


@shared_parameters
def choose_signature(
    adata: AnnData,
    cells: AnnData,
    groupby: str,
    *,
    time: obs.Time,
    event: str,
    sizes: Sequence[int] = (25, 50, 100, 150),
    max_q: float | Mapping[str, float] = 0.05,
    unit: Unit | None = None,
    donor: obs.Subject = None,
    n_outer: int = 10,
    event_value: Any = None,
    subject: obs.Subject = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "choose_signature",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Choose a signature's size by how well its fractions predict the cohort's survival, as Han et al. did. Needs R.

    The size with the lowest cross-validated deviance of the LASSO wins. An outer cross-validation repeats that choice,
    so the concordance that is reported includes its cost.

    See :doc:`/methods/deconvolution` for the method.

    Parameters
    ----------
    adata
        The cohort: samples as rows, genes as columns.
    cells, groupby, max_q, unit, donor
        The sorted or single cells, and the arguments of :func:`build_signature`, where ``donor`` is ``subject``.
    time
        {time}
    event
        {event}
    sizes
        The numbers of markers per cell type to choose among.
    n_outer
        The folds of the outer cross-validation.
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
        {rng}

    Returns
    -------
    The chosen signature. ``uns["choose_signature"]`` has a ``table`` with a row per size, and the ``performance``.

    See Also
    --------
    build_signature : Make a signature of one size.
    lasso_cox : Train a score on its fractions.

    References
    ----------
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660
    - Simon et al. 2011, J Stat Softw. https://doi.org/10.18637/jss.v039.i05
    """
    check_anndata(adata)
    check_anndata(cells, "cells")
    check_choice("unit", unit, ("cpm", "tpm", "fpkm", "intensity", None))
    sizes = np.atleast_1d(sizes).tolist()
    check_counts(n_outer=n_outer)
    for size in sizes:
        check_counts(sizes=size)
    profiles = read_profiles(cells, inputs.expression(cells, None), groupby, donor, 10, obs.mask(cells, None))
    markers, versions = find_markers(profiles, max_q, 1)
    source = inputs.expression(adata, layer)
    signatures = [assemble(profiles, markers, size, unit) for size in sizes]
    fractions = [share_genes(adata, source, signature, 0.5).fractions(source) for signature in signatures]
    known = positive_times(
        adata,
        time,
        event,
        event_value,
        obs.mask(adata, mask_obs) & ~np.isnan(np.hstack(fractions)).any(axis=1),
        subject,
    )[0]
    trainer = Trainer(known, rng)
    candidates = [x[known.rows] for x in fractions]
    everyone = np.ones(len(known.time), dtype=bool)
    folds = trainer.draw(everyone, 10, 3)
    fits = [trainer.train(x, everyone, folds) for x in candidates]
    scores, outer, choices = trainer.nested(candidates, n_outer, 10, 1)
    table = pd.DataFrame(
        {
            "n_genes": [len(signature) for signature in signatures],
            "deviance": [fit["deviance"] for fit in fits],
            "chosen_in_folds": np.bincount(choices, minlength=len(sizes)) / len(choices),
        },
        index=pd.Index(sizes, name="size"),
    )
    best = int(table["deviance"].argmin())
    params = {**known.params, "groupby": groupby, "size": sizes[best], "n_outer": n_outer, "rng": trainer.seed}
    inputs.save(
        adata,
        source,
        key_added,
        "choose_signature",
        params,
        r_versions=versions | fits[0]["versions"],
        table=table,
        performance=held_out_concordance(known, scores, outer),
    )
    return signatures[best]
