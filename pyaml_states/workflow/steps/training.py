from functools import partial

from ... import pl, tl
from ...tl._survival import stored_skill
from .. import clinical_options as clinical
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table

TOP_GENES = 500
N_REPEATS = 10
N_OUTER = 5


def train(analysis: Analysis) -> Section:
    adata = analysis.adata
    options = analysis.options
    if options.train is None:
        raise SkipStep("To train a risk score of your own, pass --train genes or --train fractions.")
    on_genes = options.train == "genes"
    if not on_genes and "fractions" not in adata.obsm:
        raise SkipStep("There are no fractions to train on. Pass --signature, or --train genes.")
    table = tl.lasso_cox(
        adata,
        **analysis.outcome,
        use=None if on_genes else "fractions",
        n_top=TOP_GENES,
        n_repeats=N_REPEATS,
        n_outer=N_OUTER,
        layer=options.layer if on_genes else None,
    )
    features = f"{len(table)} {'genes' if on_genes else 'cell types'}"
    counts = {"n": table["n"].iloc[0], "n_events": table["n_events"].iloc[0]}
    chosen = table.loc[table["coef"] != 0, ["coef", "selected"]]
    section = Section(blocks=[Figure("The coefficients as the penalty falls.", partial(pl.lasso_path, adata))])
    if chosen.empty:
        section.findings.append(
            Finding(f"The LASSO selected none of the {features}, so no score was trained.", **counts)
        )
        return section
    column = analysis.free("lasso")
    tl.score(adata, table, layer=options.layer, key_added=column, mask_obs=analysis.patients)
    analysis.markers = {column: "trained", **analysis.markers}
    section.illustrates.append(("alone", column))
    section.findings.append(Finding(f"The LASSO selected {len(chosen)} of the {features}.", **counts))
    section.blocks += [
        Table("The trained score's weights", chosen.sort_values("coef", ascending=False)),
        "The other sections judge this score by its held-out values. To test it in another cohort, run: pyaml-states "
        "predict RESULTS_FOLDER EXPRESSION --clinical FILE --time COL --event COL --out DIR",
    ]
    return section


def fit_probabilities(analysis: Analysis) -> Section:
    adata = analysis.adata
    options = analysis.options
    if not (options.train or options.horizons):
        raise SkipStep("For each patient's chance of survival, pass --train or --horizons.")
    if not analysis.markers:
        raise SkipStep("There is no risk score to predict from.")
    if options.competing:
        raise SkipStep("With --competing, a model of this event alone would overstate its chance.")
    clinical.skip_if_rivals(analysis)
    column = _predicting_score(analysis)
    title = analysis.markers[column]
    tl.survival_model(adata, column, **analysis.outcome, at=clinical.horizons(analysis))
    return Section(
        blocks=[
            f"Each card gives its chances for {analysis.endpoint} from the {title} score alone, counted from time 0. "
            "They take no account of the clinical factors. A shared reference keeps this model's baseline hazard at "
            "these times only, with noise.",
            Figure("The chance of survival by score, with 95% intervals.", partial(pl.survival_probabilities, adata)),
        ],
        illustrates=[("alone", column)],
    )


def _predicting_score(analysis: Analysis) -> str:
    """The first that predicted: the user's own, or else the one with the clearest evidence."""
    skills = {column: stored_skill(analysis.adata, column) for column in analysis.markers}
    if not any(skills.values()):
        raise SkipStep("No score could be tested against the outcomes, so none gives chances.")
    for column, skill in skills.items():
        if skill and skill.beats_chance:
            return column
    raise SkipStep("No score was shown to predict in this cohort, so none gives chances.")


_TERMS = (
    ("LASSO", "LASSO", "A regression that keeps only the predictors that earn their place."),
)  # fmt: skip
STEP = Step("Training a score", train, "Outcome", 100, terms=_TERMS, options=("train",))
PROBABILITIES = Step(
    "Chances of survival",
    fit_probabilities,
    "Outcome",
    80,
    writes=r"survival_probability(_low|_high)?:.+",
    options=("train|horizons",),
    after_findings=True,
)
