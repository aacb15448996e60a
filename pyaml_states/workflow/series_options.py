"""The options that say how the animals of a time series were treated, for ``run`` and for ``predict``."""

from pathlib import Path
from typing import Any

from .. import io
from .._clinical import obs
from .._core.errors import InputError
from ..reference import Reference
from ..tl._transition import GivenDosing, PassageModel, parse_periods
from .options import Options
from .step import Analysis

_FORMS = "ARM:START-STOP, as in D:6-10, or D:6- if dosing went on; a file with a row per period; or a column"


def read_dosing(options: Options, *, name_arms: bool = False) -> GivenDosing | None:
    """``--dosing`` as the tools take it. With ``name_arms``, periods must say which arm had them."""
    by_arm: dict[str, list[tuple[float, float]]] = {}
    for text in options.dosing:
        arm, _, rest = text.strip().rpartition(":")
        periods = parse_periods(rest)
        if periods is None and Path(text).is_file() and len(options.dosing) == 1:
            return io.read_clinical(text, id_column=options.subject).rename_axis("subject")
        if periods is None and not arm and text[:1].isalpha() and len(options.dosing) == 1:
            return [name.strip() for name in text.split(",")]
        if periods is None:
            raise InputError(f"--dosing {text!r} must be {_FORMS}.")
        if name_arms and not arm:
            raise InputError(f"--dosing {text!r} must name its arm of {options.group!r}, as in D:{text}.")
        by_arm.setdefault(arm, []).extend(periods)
    if "" in by_arm and len(by_arm) > 1:
        raise InputError("Name the arm in every --dosing, or in none.")
    return by_arm.get("") or by_arm or None


def new_animals(analysis: Analysis, reference: Reference) -> dict[str, Any]:
    """Give the new samples' columns the study's names, and return the arguments of ``Reference.apply``."""
    adata = analysis.adata
    options = analysis.options
    study = next((model for model in reference.models.values() if isinstance(model, PassageModel)), None)
    if study is None:
        if options.arm or options.group or options.dosing or options.treatment_start or options.timepoint:
            raise InputError("This reference has no times to leukaemia, so it takes no arm, dosing or timepoint.")
        return {}
    if (options.arm or options.group) and not study.groupby:
        raise InputError("This study has one arm only, so leave --arm and --group out.")
    if options.arm:
        adata.obs[study.groupby] = obs.level_of([arm.name for arm in study.arms], options.arm, "the study's arms")
    names = {study.subject: options.subject, study.timepoint: options.timepoint, study.groupby: options.group}
    for theirs, ours in names.items():
        if ours and ours != theirs:
            adata.obs[theirs] = obs.column(adata, ours)
    # The cards then say whose sample it is.
    options.subject, options.timepoint, options.group = (
        ours or (theirs if theirs in adata.obs else None) for theirs, ours in names.items()
    )
    return {
        "history": bool(options.subject and options.timepoint),
        "dosing": read_dosing(options),
        "treatment_start": options.treatment_start,
    }
