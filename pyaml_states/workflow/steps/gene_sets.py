from functools import partial

import numpy as np
import pandas as pd

from ... import pl, tl
from ..._clinical import obs
from ..._core import store
from ..._core.errors import InputError
from ...datasets import LSC_SETS
from ...tl._gene_sets import MAX_KERNEL_SAMPLES, MIN_GROUP, MIN_GSVA_SAMPLES
from ...tl._shared import resolve
from ..findings import LEVEL, N_PERM, TEST_COLUMNS
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import listed, p_text

MIN_EVENTS = 20


def score_sets(analysis: Analysis) -> Section:
    adata, options, sets = analysis.adata, analysis.options, analysis.gene_sets
    try:
        n_sets = len(resolve(adata, sets, 5).names)
    except InputError as cause:
        if options.gene_sets is not None:
            raise
        raise SkipStep(f"Too few genes of the default sets, CGP, are measured. Pass --gene-sets. ({cause})") from cause
    tl.faime(adata, sets, normalize=n_sets >= 3, layer=options.layer)
    coverage = adata.uns["faime"]["coverage"]
    section = Section(
        blocks=[
            f"{n_sets:,} of {len(coverage):,} gene sets have five or more measured genes; a typical set has "
            f"{coverage['coverage'].median():.0%} of its genes measured.",
            Figure(
                "The most variable gene sets, by FAIME score.",
                partial(pl.score_heatmap, adata, groupby=options.group),
                (8.5, 5.5),
            ),
        ]
    )
    if MIN_GSVA_SAMPLES <= adata.n_obs <= MAX_KERNEL_SAMPLES:
        stem = [name for name in LSC_SETS if name in adata.obsm["faime"]]
        # R would take minutes over thousands of sets, and the paper needs only these.
        tl.gsva(
            adata,
            {name: sets[name] for name in stem} if stem and options.engine == "r" else sets,
            kcdf="gaussian" if options.engine == "r" else "binned",
            engine=options.engine,
            layer=options.layer,
        )
        _relate_to_risk(analysis, section, [name for name in stem if name in adata.obsm["gsva"]])
    return section


def _relate_to_risk(analysis: Analysis, section: Section, stem: list[str]) -> None:
    adata = analysis.adata
    if not analysis.markers or analysis.patients.sum() < 10:
        return
    main, title = next(iter(analysis.markers.items()))
    table = tl.correlate(adata, main, use="gsva", features=stem or None, strata=analysis.options.batch)
    table = table.set_index("feature").sort_values("p_value")
    section.blocks.append(
        Table(
            f"{'Leukaemic stem cell sets' if stem else 'The sets most'} correlated with the {title} score (GSVA)",
            table.filter(["r", *TEST_COLUMNS, "q_value"]).head(10),
            folded=True,
        )
    )
    if stem:
        tl.pam(adata, features=stem, mask_obs=analysis.patients)
        p = tl.agreement(adata, "pam", f"{main}_group")["p_value"].iloc[0]
        section.blocks.append(
            f"Two clusters of leukaemic stem cell gene-set scores {'go' if p < 0.05 else 'do not clearly go'} with "
            f"the {title} groups (Fisher’s {p_text(p)}). Both come from the same expression, so this describes the "
            "score and does not test it."
        )
        section.blocks.append(
            Figure(
                "The stem cell sets, in two clusters around medoids.",
                partial(pl.score_heatmap, adata, stem, use="gsva", groupby="pam"),
                (8.5, 2.8),
            )
        )
    if analysis.options.engine == "r":
        key = (
            "differential" if analysis.options.control is None else "differential_gsva"
        )  # the groups' genes come first
        changes = tl.differential(
            adata, f"{main}_group", "high", control="low", method="limma", use="gsva", key_added=key
        )
        changes = changes.rename(columns={"log2_fc": "difference"})  # scores are no logarithms
        section.blocks.append(
            Table(
                f"High against low {title}, by limma on the scores",
                changes.nsmallest(10, "p_value").filter(["difference", *TEST_COLUMNS, "q_value"]),
                folded=True,
            )
        )


def find_module(analysis: Analysis) -> Section:
    adata, options = analysis.adata, analysis.options
    if options.group is None or options.control is None or "faime" not in store.results(adata):
        raise SkipStep("This needs gene-set scores, --group, --control and --healthy.")
    groups = obs.factor(adata, options.group)
    large = [name for name, n in groups.value_counts().items() if n >= MIN_GROUP]
    if len(large) < 2 or options.control not in large or adata.obsm["faime"].shape[1] <= 20:
        raise SkipStep(
            f"This needs over 20 gene sets, and {MIN_GROUP} or more samples in the control group and in another."
        )
    table = tl.dnm(
        adata, options.group, control=options.control, n_perm=N_PERM, mask_obs=np.asarray(groups.isin(large))
    )
    n = len(adata.uns["dnm"]["params"]["rows"])
    nothing = "No module of gene sets fluctuates in one group more than chance would give."
    if table.empty:
        return Section([Finding(nothing, n=n)])
    best = table.iloc[0]
    finding = Finding(
        f"A module of {len(best['members'])} gene sets fluctuates together in {best['group']}, which can mark a "
        "critical transition.",
        p_value=best["p_value"],
        otherwise=nothing,
        n=n,
        groupby=options.group,
    )
    shown = list(dict.fromkeys([best["group"], options.control, *large]))[:3]
    if best["p_value"] >= LEVEL:
        shown = []  # the best module looks like one even in noise, and its picture would claim what the test denies
    blocks: list[str | Figure | Table] = [
        f"The best module is {listed(best['members'][:12])}{' and others' * (len(best['members']) > 12)}.",
        Figure("The module’s score in each group.", partial(pl.module_scores, adata), (7.5, 3)),
        *(
            Figure(
                f"The module (squares) and its outside sets (circles) in {name}. Red links are positive.",
                partial(pl.module_network, adata, name),
                (7.5, 4),
                folded=True,
            )
            for name in shown
        ),
    ]
    return Section([finding], blocks)


def score_module(analysis: Analysis) -> Section:
    adata, outcome = analysis.adata, analysis.outcome
    if "members" not in store.results(adata).get("dnm", {}):
        raise SkipStep("This needs a module from the step before.")
    events = obs.outcome(adata, **outcome)[1]
    if np.nansum(events) < MIN_EVENTS:
        raise SkipStep(f"Training a score needs at least {MIN_EVENTS} events.")
    name = analysis.free("rxa_gsp")
    tl.rxa_gsp(adata, list(adata.uns["dnm"]["members"]), **outcome, key_added=name, mask_obs=analysis.patients)
    analysis.markers[name] = "RXA-GSP"
    weights: pd.DataFrame = adata.uns[name]["weights"]
    return Section(
        illustrates=[("alone", name)],
        blocks=[
            "A risk score was trained on the module (RXA-GSP), and is tested with the other scores. Only a second "
            "cohort can show whether it beats one of random gene sets.",
            Table("The score’s sets", weights.filter(["role", "coef", *TEST_COLUMNS]).head(20), folded=True),
        ],
    )


_TERMS = (
    ("FAIME, GSVA", "FAIME|GSVA", "Two ways to score how highly a sample expresses a set of genes."),
    ("CGP", "CGP", "MSigDB’s gene sets from published chemical and genetic perturbations."),
    ("Module", "module", "Gene sets whose scores rise and fall together within one group."),
    ("Medoid", "medoids?", "The most typical sample of a cluster."),
)  # fmt: skip
STEP = Step(
    "Gene-set profiles",
    score_sets,
    "Genes and networks",
    20,
    writes="pam|(faime|gsva):.+",
    words={"pam": "cluster"},
    terms=_TERMS,
)
MODULES = Step(
    "Dynamic network mechanisms", find_module, "Genes and networks", 30, needs_healthy=True, options=("healthy",)
)
RISK = Step(
    "A risk score from the module",
    score_module,
    "Genes and networks",
    40,
    needs_healthy=True,
    options=("healthy", "time"),
)
