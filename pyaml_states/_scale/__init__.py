"""What the expression values are, and the views of them that tools ask for.

Each module imports only from those before it: `summary` and `typical` measure a matrix; `evidence` reads it on one
scale; `inference`, `declaration` and `checks` judge that; `record` stores the verdict, and `tracing` follows it through
later changes; `scale` chooses among these; and `expression` converts the values.
"""

from .evidence import GENOME_WIDE, describe, from_linear, to_linear
from .expression import Columns, Expression, View, is_additive, is_as_given
from .inference import HOW, NO_LINEAR_FORM, UNITS, UNKNOWN_LOG, UndecidedScale, proven_logarithm
from .record import KEY, Scale, is_same_total, save, stored
from .scale import COUNTED, PER_MILLION, STATED, carry, declare, get_matrix, largest, resolve, state, values_of
from .summary import is_integer
from .typical import Typical

__all__ = [
    "COUNTED", "GENOME_WIDE", "HOW", "KEY", "NO_LINEAR_FORM", "PER_MILLION", "STATED", "UNITS", "UNKNOWN_LOG",
    "Columns", "Expression", "Scale", "Typical", "UndecidedScale", "View", "carry", "declare", "describe",
    "from_linear", "get_matrix", "is_additive", "is_as_given", "is_integer", "is_same_total", "largest",
    "proven_logarithm", "resolve", "save", "state", "stored", "to_linear", "values_of",
]  # fmt: skip
