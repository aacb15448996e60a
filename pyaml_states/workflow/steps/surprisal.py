from contextlib import suppress
from functools import partial

from ... import get, pl, tl
from ..._core.errors import InputError, warn
from ...tl._surprisal import MIN_SAMPLES
from ..step import Analysis, Figure, Section, SkipStep, Step, Table, p_text


def decompose(analysis: Analysis) -> Section:
    adata, options = analysis.adata, analysis.options
    analysis.require_linear()
    if adata.n_obs < MIN_SAMPLES:
        raise SkipStep(f"This needs at least {MIN_SAMPLES} samples.")
    tl.surprisal(adata, layer=options.layer)
    params = adata.uns["surprisal"]["params"]
    section = Section(
        blocks=[
            Figure(
                "The steady state's amplitude, which should be alike in all samples.",
                partial(pl.steady_state, adata, options.group),
                (7.5, 2.6),
            )
        ],
        methods=f"Surprisal analysis (Uechi et al. 2024) decomposed ln(x + 1) of the {params['n_genes']:,} genes that "
        "reached 1 in half the samples. "
        "A process was active in a sample if its amplitude exceeded a limit set by the most stable 1% of the genes.",
    )
    if params["n_processes"] == 0:
        section.findings.append("Surprisal analysis finds no process that stands out from noise.")
        return section
    subtypes = get.barcode_subtypes(adata, options.group)
    section.findings.append(
        f"Surprisal analysis finds {params['n_processes']} "
        f"{'process that moves' if params['n_processes'] == 1 else 'processes that move'} samples from the steady "
        "state. A sample has "
        f"{adata.obs['surprisal_n_processes'].mean():.1f} of them on average, in {len(subtypes)} different "
        "combinations (barcodes)."
    )
    section.blocks += [
        Figure("How much the processes explain.", partial(pl.reconstruction, adata), (7.5, 3)),
        Figure(
            "The first process. It is active in the samples outside the grey band.",
            partial(pl.amplitudes, adata, 1, options.group),
            (7.5, 3),
        ),
        Figure("Each sample's barcode.", partial(pl.barcodes, adata, options.group)),
        Table("The commonest barcodes", subtypes.head(10)),
    ]
    with suppress(SkipStep):
        enriched = get.process_enrichment(adata, analysis.gene_sets).drop_duplicates(["process", "direction"])
        if len(enriched):
            section.blocks.append(
                Table(
                    "The most enriched gene set of each process",
                    enriched[["process", "direction", "gene_set", "overlap", "q_value"]].head(20),
                )
            )
    _free_energy(analysis, section)
    return section


def _free_energy(analysis: Analysis, section: Section) -> None:
    adata = analysis.adata
    groupby = "state_label" if "critical_points" in adata.uns else analysis.options.group
    if groupby:
        section.blocks.append(
            Figure(
                "Free energy change: how far a sample's active processes take it from the steady state.",
                partial(pl.fec, adata, groupby),
                (7.5, 3.5),
            )
        )
    if "critical_points" in adata.uns:
        section.blocks.append(Figure("Free energy change on the landscape.", partial(pl.fec_landscape, adata)))
    try:
        tests = tl.fec_tests(adata, groupby=groupby, **(analysis.outcome if analysis.options.time else {}))
    except InputError as cause:
        warn(f"The free energy change was not tested. {cause}")
        return
    section.blocks.append(
        Table("Tests of |FEC|. The estimate is a difference of means, ρ, or the hazard ratio per SD", tests)
    )
    if groupby:
        p = tests["p_value"].iloc[0]
        section.findings.append(
            f"The free energy change {'differs' if p < 0.05 else 'does not clearly differ'} between the "
            f"{'states' if groupby == 'state_label' else 'groups'} ({p_text(p)})."
        )


STEP = Step("Surprisal analysis", decompose)
