"""Columns' names as a reader would write them."""

import re

from anndata import AnnData

from .._clinical import obs
from .._core import store
from .._core.labels import GENE, original


def in_words(column: str) -> str:
    """``os_days`` as ``OS (days)``. A name that has no underscore is left as the user wrote it."""
    name = original(column)
    words = [word for word in name.split("_") if word]
    if len(words) < 2:
        return name
    if words[-1] in obs.DAYS_IN and words[-2] not in ("in", "of"):
        words[-1] = f"({words[-1]})"
    return " ".join(word.upper() if word in obs.ABBREVIATIONS else word for word in words)


def in_prose(variable: str) -> str:
    """``gene:KIT`` as "KIT expression"."""
    return re.sub(rf"\b{GENE}:([^:]+)", r"\1 expression", original(variable))


def heading(column: str) -> str:
    words = in_words(column)
    if words in obs.ABBREVIATIONS:
        return words.upper()
    first = words.partition(" ")[0]
    return words[:1].upper() + words[1:] if first.islower() and first.isalpha() else words  # t(8;21) stays


class Names:
    """Rewrites the columns' names in a text. One in quotes stays: it tells the user what to type or to mend."""

    def __init__(self, adata: AnnData, scores: dict[str, str], results: dict[str, str] | None = None) -> None:
        ours = result_columns(adata)
        self.words = {original(name): in_words(name) for name in adata.obs.columns}
        self.words |= {name: words for name, words in (results or {}).items() if name in ours}
        for column, title in scores.items():
            self.words |= {column: f"{title} score", f"{column}_group": f"{title} half"}
            self.words |= {f"{column}_cv": f"held-out {title} score", f"{column}_cv_group": f"held-out {title} half"}
        # A plain word such as "score" is a name only where it stands alone, and a sample's name is never changed.
        inside = sorted({name for name in self.words if "_" in name} - set(adata.obs_names), key=len, reverse=True)
        options = "|".join(map(re.escape, inside)) or "(?!)"
        self._ours = {f"'{name}'": self.words[name] for name in ours if name in self.words}
        self._pattern = re.compile(rf"(?<![\w'\"=/-])(?<!\w\.)({options})(?![\w'\"=/-]|\.\w)")

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda found: self.words[found[1]], text)

    def label(self, text: str) -> str:
        """For a text that may be a name, alone or before a colon or comma."""
        for name in (text, re.split(": |, ", text)[0]):
            if name in self.words:
                return self.words[name] + text.removeprefix(name)
        return self(text)

    def note(self, text: str) -> str:
        """For a tool's warning, in which our own columns' names are of no use to a reader."""
        return re.sub(r"'\w+'", lambda found: self._ours.get(found[0], found[0]), text)


def result_columns(adata: AnnData) -> set[str]:
    return {name for call in store.results(adata).values() for name in call["slots"].get("obs", ())}
