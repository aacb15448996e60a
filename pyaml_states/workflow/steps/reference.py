from ... import reference
from ..._core import store
from ..._core.errors import InputError, warn
from ...reference import Reference
from .. import cards
from ..step import Analysis, Section, SkipStep, Step

_HOW = (
    "To give new samples these results, run: pyaml-states predict RESULTS_FOLDER NEW_SAMPLES --out DIR. That uses "
    "every model of this run exactly. The folder holds the patients’ data, so it stays in your lab."
)
_SHARED = (
    "reference.h5ad is the file to send to another lab, and predict takes it in place of the folder. It holds no "
    "sample name or clinical column, and its figures for each gene carry noise that hides a single patient. Someone "
    "who has a sample can still tell whether it took part; the manual’s page on references says what else remains."
)


def freeze(analysis: Analysis) -> Section:
    adata = analysis.adata
    store.note(adata, source=analysis.source)
    parts, source = reference.freeze(adata)
    if adata.n_obs <= cards.MAX_CARDS:
        models = {key: part.model for key, part in parts.kept.items()}
        points = reference.marker_points(adata, parts, own_cards=True)
        analysis.cards = cards.make(adata, models, points, adata.n_obs)
        analysis.cards = cards.of_cohort(analysis.cards, adata, analysis.source)
    if not parts.kept:
        raise SkipStep("No step gave a result that a new sample could be placed in.")
    if not adata.n_vars:
        return Section(blocks=[_HOW])
    private = analysis.options.private_reference
    try:
        frozen = Reference.from_parts(adata, parts, source, private, share_weights=analysis.options.share_weights)
    except InputError as cause:
        return Section(blocks=[_HOW, f"There is no reference.h5ad. {str(cause).partition('. ')[0]}."])
    left_out = f"It leaves out {reference.with_reasons(frozen.left_out)}."
    if not frozen.models:
        return Section(blocks=[_HOW, f"There is no reference.h5ad, since nothing is left to share. {left_out}"])
    analysis.reference = frozen
    if analysis.options.train and not (private or analysis.options.share_weights):
        warn("reference.h5ad holds no trained score. For another lab to validate yours, pass --share-weights.")
    if private:
        warn("reference.h5ad is private: patients' expression profiles can be rebuilt from it. Do not share it.")
        return Section(blocks=[_HOW, "reference.h5ad holds the same models, for your own lab’s use."])
    return Section(blocks=[_HOW, f"{_SHARED} {left_out}" if frozen.left_out else _SHARED])


# It makes the cards too.
STEP = Step("Reference for new samples", freeze, "The data", 30, needs_genes=False, after_findings=True)
