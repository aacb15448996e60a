"""Whether samples are per read or normalised for gene length, for the steps that must know."""

import numpy as np

from .._core.errors import InputError
from .._scale import Expression

# The trend of short genes: −0.9 to −1.3 in 18 samples of UMIs, and above −0.85 in 360 of 361 samples of reads.
TAG_TREND = -0.85
TAG_TREND_OF_COHORT = -0.6  # in which a degraded sample or two count for little
COHORT = 5
DECLARE_UNIT = (
    "Declare their unit (cpm, tpm, fpkm or intensity) with aml.pp.set_scale(adata, scale, unit=...), or --unit. "
    "Normalised counts of UMIs or 3′ tags are unit='umi' (--unit umi), and those of whole transcripts unit='reads'."
)


def is_per_read(source: Expression) -> bool | None:
    """True for counts and CPM, False for TPM, FPKM, intensities and UMIs, None where nothing shows which."""
    if source.record.umi:
        return False
    if source.linear_unit is not None:
        return source.linear_unit == "cpm"
    return source.evidence.per_read


def require_per_read(source: Expression, wanted: bool, what: str, *, panels: bool = False) -> None:
    """Refuse samples that are not, as ``what`` is, per read (``wanted``) or normalised for length.

    Sequenced human samples that show neither are refused too: a whole genome always, a panel with ``panels``.
    """
    per_read = is_per_read(source)
    if per_read == (not wanted):
        raise InputError(
            f"Expression {'does not rise' if wanted else 'rises'} with gene length, so the samples may not be "
            f"{'CPM' if wanted else 'length-normalised'}, as {what} is. {DECLARE_UNIT}"
        )
    if per_read is not None:
        return
    seen = source.evidence
    if not seen.real or not seen.values.typical.human:
        return
    if seen.sequenced if seen.values.genome_wide else panels:
        raise unclear_unit(what)


def require_whole_transcripts(source: Expression) -> None:
    """Before counts are divided by gene length, which UMIs and 3′ tags do not depend on.

    Values of unknown unit are not divided, so they are refused if they show any sign of being per read.
    """
    if is_per_read(source) is None and source.evidence.leans_per_read:
        raise unclear_unit("this step")
    if not (source.record.reads or source.record.umi) and looks_like_tags(source):
        raise InputError(
            "Long genes have no more reads than short ones here, as with UMIs and 3′ tags, which must not be divided "
            "by gene length; but much degraded RNA can look so too. Declare which it is with "
            "aml.pp.set_scale(adata, unit='umi') or unit='reads' (--unit umi, --unit reads)."
        )


def looks_like_tags(source: Expression) -> bool:
    """For counts and CPM: the samples pooled, as single cells are too shallow to tell, or a quarter of them."""
    if source.linear_unit != "cpm" or not source.evidence.real:
        return False
    seen = source.evidence
    typical = seen.values.typical
    shares = seen.probe[:, typical.columns] / seen.totals[:, None]
    pooled = typical.compare(shares.mean(axis=0, keepdims=True)).short[0]
    if len(shares) < COHORT:
        return bool(pooled < TAG_TREND)
    return bool(pooled < TAG_TREND_OF_COHORT or np.mean(seen.likeness.short < TAG_TREND) > 0.25)


def unclear_unit(what: str) -> InputError:
    return InputError(
        f"The samples' values do not show whether they are per read (CPM) or normalised for gene length, and {what} "
        f"needs to know. {DECLARE_UNIT}"
    )
