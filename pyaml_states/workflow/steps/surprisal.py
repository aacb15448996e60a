from functools import partial
from typing import Any

import pandas as pd

from ... import get, pl, tl
from ..._core.errors import InputError, warn
from ..._core.labels import original
from ...tl._surprisal import MIN_SAMPLES
from ..findings import both_p_values
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import listed


def decompose(analysis: Analysis) -> Section:
    adata = analysis.adata
    options = analysis.options
    analysis.require_linear()
    if adata.n_obs < MIN_SAMPLES:
        raise SkipStep(f"This needs at least {MIN_SAMPLES} samples.")
    tl.surprisal(adata, subject=options.subject, layer=options.layer)
    params = adata.uns["surprisal"]["params"]
    caption = "The steady state's amplitude, which should be alike in all samples."
    section = Section(blocks=[Figure(caption, partial(pl.steady_state, adata, options.group), (7.5, 2.6), folded=True)])
    n = len(params["rows"])
    if params["n_processes"] == 0:
        section.findings.append(Finding("Surprisal analysis finds no process that stands out from noise.", n=n))
        return section
    processes = adata.uns["surprisal"]["table"].iloc[1:]
    processes = processes.set_axis([f"P{i + 1}" for i in range(len(processes))])
    section.findings.append(_processes_finding(adata.obs, processes, n))
    shown = processes[["n_up", "n_down", "support"]].rename(columns={"n_up": "samples +", "n_down": "samples −"})
    section.blocks += [
        Figure("How much the processes explain.", partial(pl.reconstruction, adata), (7.5, 3), folded=True),
        Table(
            "The processes. Support is the share of bootstrap draws of the subjects that find a process again",
            shown.assign(verdict=processes["stable"].map({True: "stable", False: "unstable"})),
            folded=True,
        ),
        Figure(
            "The first process. It is active in the samples outside the grey band.",
            partial(pl.amplitudes, adata, 1, options.group),
            (7.5, 3),
            folded=True,
        ),
        Figure(
            "Each sample's barcode. Pale calls are unstable: another draw of the cohort would often not make them.",
            partial(pl.barcodes, adata, options.group),
        ),
        Table(
            "The commonest barcodes, of stable calls only",
            get.barcode_subtypes(adata, options.group, stable=True).head(10),
            folded=True,
        ),
        *_enrichment(analysis, processes["stable"]),
    ]
    _free_energy(analysis, section)
    return section


def _processes_finding(samples: pd.DataFrame, processes: pd.DataFrame, n: int) -> Finding:
    stable = processes.index[processes["stable"]]
    found = "1 process that moves" if len(processes) == 1 else f"{len(processes)} processes that move"
    verdict = "none is stable"
    if len(stable):
        names = "all" if len(stable) == len(processes) > 1 else listed(stable)
        verdict = f"{names} {'is' if len(stable) == 1 else 'are'} stable"
    return Finding(
        f"Surprisal analysis finds {found} samples from the steady state; when the cohort is drawn again, {verdict}.",
        n=n,
        detail=f"On average a sample has {samples['surprisal_n_processes'].mean():.1f} active, and keeps its whole "
        f"barcode in {samples['surprisal_support'].mean():.0%} of the draws.",
    )


def _enrichment(analysis: Analysis, stable: pd.Series) -> list[str | Table]:
    try:
        enriched = get.process_enrichment(analysis.adata, analysis.gene_sets)
    except SkipStep:
        return []
    except InputError as cause:
        return [f"The processes were not compared with gene sets. {cause}"]
    enriched = enriched[stable.to_numpy()[enriched["process"].to_numpy(int) - 1]]
    best = enriched.drop_duplicates(["process", "direction"]).head(20)
    columns = ["process", "direction", "gene_set", "overlap", "q_value"]
    return [Table("The most enriched gene set of each stable process", best[columns])] if len(best) else []


def _free_energy(analysis: Analysis, section: Section) -> None:
    adata = analysis.adata
    group = analysis.options.group
    has_states = "critical_points" in adata.uns
    groupby = "state_label" if has_states else group
    if groupby:
        caption = "Free energy change: how far a sample's active processes take it from the steady state."
        section.blocks.append(Figure(caption, partial(pl.fec, adata, groupby), (7.5, 3.5)))
    if has_states:
        section.blocks.append(
            Figure("Free energy change on the landscape.", partial(pl.fec_landscape, adata), folded=True)
        )
    tests = _tests(analysis, groupby=groupby, **(analysis.outcome if analysis.options.time else {}))
    if tests is not None:
        caption = "Tests of |FEC|. The estimate is a difference of means, ρ, or the hazard ratio per SD"
        section.blocks.append(Table(caption, tests, folded=True))
    # The states come from the same expression as the energy does, so only the user's groups make a finding.
    if group and has_states:
        tests = _tests(analysis, groupby=group, key_added="fec_group_tests")
    if group and tests is not None:
        section.findings.append(
            Finding(
                f"The size of the free energy change differs with {original(group)}.",
                p_value=tests["p_value"].iloc[0],
                otherwise=f"The size of the free energy change does not clearly differ with {original(group)}.",
                n=tests["n"].iloc[0],
                detail=both_p_values(tests.iloc[0]).strip(),
                values=adata.obs["fec"].abs(),
                groupby=group,
            )
        )


def _tests(analysis: Analysis, **options: Any) -> pd.DataFrame | None:
    try:
        return tl.fec_tests(analysis.adata, subject=analysis.options.subject, **options)
    except InputError as cause:
        warn(f"The free energy change was not tested. {cause}")
        return None


_TERMS = (
    ("λ0, λ1", "amplitude", "Amplitudes: how strongly a sample has the steady state, and the first process."),
    ("Steady state", "steady state", "The expression profile that all the cohort’s samples share."),
    ("Process (P1, P2, …)", r"[Pp]rocess(es)?", "A programme of genes that moves some samples from the steady state."),
    ("Barcode", "[Bb]arcodes?", "A sample’s active processes: P7- means that process 7 is active, downwards."),
    ("FEC", "FEC|[Ff]ree energy", "Free energy change: how far its processes take a sample from the steady state."),
)  # fmt: skip
STEP = Step(
    "Surprisal analysis",
    decompose,
    "Genes and networks",
    10,
    writes=r"fec(_divergence)?|surprisal_(barcode|stable_barcode|n_processes|support)"
    r"|surprisal(_limits|_barcode|_fec|_support)?:.+",
    words={"fec": "FEC"},
    terms=_TERMS,
)
