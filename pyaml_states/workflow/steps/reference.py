from ..._core import store
from ...reference import Reference
from ...reference._parts import PARTS
from ...reference._reference import MIN_SAMPLES
from ..step import Analysis, Section, SkipStep, Step


def freeze(analysis: Analysis) -> Section:
    if analysis.adata.n_obs < MIN_SAMPLES:
        raise SkipStep(f"This needs at least {MIN_SAMPLES} samples. The profiles of fewer could be read from the file.")
    if not any(
        call["tool"] in PARTS and call["tool"] != "sample_ccc" for call in store.results(analysis.adata).values()
    ):
        raise SkipStep("No step gave a result that a new sample could be placed in.")
    analysis.reference = Reference.from_adata(analysis.adata)
    return Section(blocks=[
        "The cohort is frozen in reference.h5ad, which holds no sample name, clinical value or sample’s profile. "
        "To place a new patient in it, run: pyaml-states predict reference.h5ad EXPRESSION --out DIR"
    ])  # fmt: skip


STEP = Step("Reference for new samples", freeze)
