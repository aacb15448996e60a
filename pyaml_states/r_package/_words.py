"""Python's messages in R's words."""

import re

from ._catalogue import PREFIXES, catalogue
from ._code import in_r

_MENTION = re.compile(rf"\baml\.({'|'.join(PREFIXES)})\.(\w+)(\(adata\b)?")
_QUOTED = r"""(?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*\""""
_CODE = rf"(?<![\w.])(?:adata\.)?(?:obs|var|obsm|varm|uns|layers)(?:\[(?:{_QUOTED})\])+|\{{(?:{_QUOTED}): [^{{}}]*\}}"
_CODE += rf"|(?<=\w=)\[(?:(?:{_QUOTED})(?:, )?)+\]"  # a list as an argument
# Each takes its context with it, since a user's column may be called obs or var.
_PHRASES = {
    r"pd\.Categorical\(": "factor(",
    r", \[\.\.\.\], ordered=True": ", c(...), ordered = TRUE",
    r"\badata\.obs\b": "colData(se)",
    r"\badata\.var\b": "rowData(se)",
    r"(?<=\bof |\bin |\bto |'s )obs\b": "colData",
    r"(?<=\bof |\bin |\bto |'s )var\b": "rowData",
    r"\bobs_names\b": "colnames",
    r"\bvar_names\b": "rownames",
    r"\bobsm table\b": "table in se$obsm named",
    r"\bbe rows of an AnnData: use adata\.T": "be columns of a SummarizedExperiment: use t() on the matrix",
    r", or use adata\.raw\.to_adata\(\)": "",
    r"\banndata\.AnnData\(obs=": "SummarizedExperiment(colData = ",
    r"\badata = ": "se <- ",
    r"\ban AnnData\b": "a SummarizedExperiment",
    r"\bAnnData\b": "SummarizedExperiment",
    r"\bDataFrame\b": "data frame",
    r"(?<=\ba )dict\b": "named list",
    r"(?<=\ba )Series\b": "named vector",
    r"\bTrue or False\b": "TRUE or FALSE",
    r"(?<==)~(?=adata)": "!",
    r"(?<=\w=)True\b": "TRUE",
    r"(?<=\w=)False\b": "FALSE",
    r"(?<=\w=)None\b": "NULL",
}
_TOKEN = re.compile("|".join([f"({_CODE})", f"({_QUOTED})", *(f"({phrase})" for phrase in _PHRASES)]))


def in_r_words(message: str) -> str:
    """With R's names for functions and for the parts of the object. What the message quotes stays as it is."""
    return _TOKEN.sub(_translated, _MENTION.sub(_mention, message))


def _translated(found: re.Match[str]) -> str:
    code, quoted, *phrases = found.groups()
    if code:
        return in_r(code)
    if quoted:
        return quoted
    return next(words for words, phrase in zip(_PHRASES.values(), phrases, strict=True) if phrase)


def _mention(found: re.Match[str]) -> str:
    name = PREFIXES[found[1]] + found[2]
    if found[3]:
        return f"{name}(se"
    is_called = found.string[found.end() :].startswith("(")
    if not is_called and name in catalogue() and catalogue()[name].also_stores:
        return f"{name}(store = TRUE)"
    return name
