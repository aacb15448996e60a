"""All that other layers may use of this package."""

# isort: off
from .._core.labels import find, parts, table
from .columns import KINDS, advice, are_signed, as_levels, describe, label, named_as_id, risk_rank, tidy, words
from .followup import (
    DAYS_IN, Time, are_other_endpoints, baseline_rows, censored_rivals, endpoint_name, events, first_samples,
    means_never, named_as_later, named_unit, outcome, patients, since_start, time_names, time_unit, times_and_events,
)  # fmt: skip
from .record import (
    Mask, Subject, column, covariate, declarations, factor, in_levels, is_clinical, is_continuous, is_numeric, level_of,
    mask, names_outcome, numbers, record, settle, subjects, with_role,
)  # fmt: skip
from .roles import ROLES
from .words import ABBREVIATIONS, BARCODE, ON_CARD, RELAPSE, VISIT

__all__ = [
    "ABBREVIATIONS", "BARCODE", "DAYS_IN", "KINDS", "ON_CARD", "RELAPSE", "ROLES", "VISIT", "Mask", "Subject", "Time",
    "advice", "are_other_endpoints", "are_signed", "as_levels", "baseline_rows", "censored_rivals", "column",
    "covariate", "declarations", "describe", "endpoint_name", "events", "factor", "find", "first_samples", "in_levels",
    "is_clinical", "is_continuous", "is_numeric", "label", "level_of", "mask", "means_never", "named_as_id",
    "named_as_later", "named_unit", "names_outcome", "numbers", "outcome", "parts", "patients", "record", "risk_rank",
    "settle", "since_start", "subjects", "table", "tidy", "time_names", "time_unit", "times_and_events", "with_role",
    "words",
]  # fmt: skip
