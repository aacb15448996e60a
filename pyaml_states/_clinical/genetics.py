"""What the table records of each patient's sex and genetics, to be compared with the expression."""

import re

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import InputError, format_names
from .._core.types import Array
from . import words as known
from .columns import cells, words
from .record import column, is_clinical

_LONGEST_LABEL = 50  # longer text is a report, which also names the probes that were normal


def _clinical_columns(adata: AnnData, pattern: re.Pattern[str]) -> list[str]:
    names = [name for name in adata.obs.columns if isinstance(name, str) and pattern.search(words(name))]
    return [name for name in names if is_clinical(adata, name) and not known.NOT_THE_PATIENTS.search(words(name))]


def recorded_sex(adata: AnnData, name: str | None) -> tuple[str | None, Array]:
    """The column, by default the first that is named so and spells the sex; and "female", "male" or "" by sample."""
    for candidate in _clinical_columns(adata, known.SEX) if name is None else [name]:
        codes, texts = cells(column(adata, candidate))
        sexes = [known.SEXES.get(words(text.rpartition(":")[2]), "") for text in texts]
        if any(sexes):
            return candidate, np.array([*sexes, ""])[codes]
        if name is not None and texts:
            raise InputError(
                f"Column {name!r} holds {format_names(texts)}, which do not say who is female and who is male. Recode "
                f"it, as in adata.obs[{name!r}] = adata.obs[{name!r}].map({{1: 'male', 2: 'female'}})."
            )
    return None, np.full(adata.n_obs, "")


def recorded_lesions(adata: AnnData) -> pd.DataFrame:
    """Samples × subtypes: 1 where a column records the lesion, else 0 where one rules it out, else missing."""
    found = pd.DataFrame(np.nan, range(adata.n_obs), list(known.LESIONS))
    descriptions = [cells(adata.obs[name]) for name in _clinical_columns(adata, known.GENETICS)]
    for lesion, pattern in known.LESIONS.items():
        for name in _clinical_columns(adata, pattern):
            codes, texts = cells(adata.obs[name])
            answers = [_answer(text) for text in texts]
            found[lesion] = np.fmax(found[lesion], np.array([*answers, np.nan])[codes])
        for codes, texts in descriptions:
            mentions = [_mention(pattern, text) for text in texts]
            # A column that names the lesion in some patients denies it in the others; a karyotype shows no mutation.
            if 1 in mentions:
                found[lesion] = np.fmax(found[lesion], np.array([*mentions, np.nan])[codes])
    return found


def _answer(text: str) -> float:
    """A cell of a column that is named for the lesion."""
    if text.casefold() in known.YES or known.MUTATION.match(words(text)):
        return 1
    return 0 if text.casefold() in known.NO else np.nan


def _mention(pattern: re.Pattern[str], text: str) -> float:
    """A cell of a column such as the karyotype, which may list several findings."""
    is_karyotype = re.match(r"\s*\d\d\S*, ?X", text)
    if text.casefold() in known.MISSING or (len(text) > _LONGEST_LABEL and not is_karyotype):
        return np.nan
    for finding in re.split(r"[,|/]", text):
        if pattern.search(words(finding)):
            is_denied = known.DENIED.search(words(finding)) or finding.rstrip().endswith(("-", "–"))
            return 0 if is_denied else 1
    return 0
