"""Recognising the samples that a score was trained on."""

import base64
import json
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.errors import InputError, warn
from ..._core.types import Array

MIN_FEATURES = 8  # fewer can be alike in two patients, as fractions of 0 are
TOLERANCE = 1e-5  # of a fingerprint's SD; single precision stays within it


@dataclass(frozen=True)
class ScoreKeys:
    score: str

    @property
    def group(self) -> str:
        return f"{self.score}_group"

    @property
    def twin(self) -> "ScoreKeys":
        """The same score, with each training sample's from a model that did not see it."""
        return ScoreKeys(f"{self.score}_cv")

    def on_cards(self, table: pd.DataFrame) -> "ScoreKeys":
        """A training patient's own outcome is in the score, so cards give the twin, as the cohort's tests do."""
        return self.twin if self.trained in table and self.twin.score in table else self

    @property
    def trained(self) -> str:
        """Marks the training patients. Being in ``obs``, it survives ``concat``, which drops the stored call."""
        return f"{self.score}_trained"


@dataclass(frozen=True)
class Training:
    """The samples that weights were trained on, known by their values, since names change and cohorts share them."""

    use: str | None
    features: list[str]  # those with a weight come first
    n_selected: int
    centre: Array
    scale: Array
    fingerprints: Array  # samples × 2
    held_out: Array  # NaN without cross-validation

    @classmethod
    def of(cls, use: str | None, names: list[str], values: Array, coef: Array, held_out: Array) -> Self:
        order = np.lexsort((-values.std(axis=0), coef == 0))
        n_selected = max(1, int(np.count_nonzero(coef)))
        chosen = order[: max(n_selected, MIN_FEATURES)]
        features = [names[i] for i in chosen]
        sums = _project(features, n_selected, values[:, chosen])
        centre = sums.mean(axis=0)
        scale = sums.std(axis=0)
        fingerprints = ((sums - centre) / scale).astype(np.float32)
        return cls(use, features, n_selected, centre, scale, fingerprints, held_out)

    def find(self, values: Array) -> Array:
        """For each row of ``values``, the training sample that it is, or −1. Features that are missing are NaN."""
        from scipy.spatial import KDTree

        own = (_project(self.features, self.n_selected, values) - self.centre) / self.scale
        position = np.full(len(values), -1)
        complete = ~np.isnan(own).any(axis=1)
        for rows, width in ((complete, 2), (~complete & ~np.isnan(own[:, 0]), 1)):
            distance, nearest = KDTree(self.fingerprints[:, :width]).query(own[rows, :width], p=np.inf)
            tolerance = TOLERANCE if width == 2 else TOLERANCE / 10  # one number matches by chance more easily
            position[rows] = np.where(distance < tolerance, nearest, -1)
        return position

    def text(self) -> str:
        """As one cell of a table, which neither rounding nor a text file changes."""
        facts = [self.use, self.features, self.n_selected, self.centre.tolist(), self.scale.tolist()]
        numbers = self.fingerprints.astype("<f4").tobytes() + self.held_out.astype("<f8").tobytes()
        return base64.b32encode(zlib.compress(json.dumps(facts).encode() + b"\n" + numbers)).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        try:
            header, _, numbers = zlib.decompress(base64.b32decode(text, casefold=True)).partition(b"\n")
        except (ValueError, zlib.error) as error:
            raise InputError(
                "The weights' column 'training' is damaged, so their training patients cannot be recognised. Save the "
                "table of lasso_cox again, as a CSV file."
            ) from error
        use, features, n_selected, centre, scale = json.loads(header)
        half = len(numbers) // 2
        fingerprints = np.frombuffer(numbers[:half], "<f4").reshape(-1, 2)
        held_out = np.frombuffer(numbers[half:], "<f8")
        return cls(use, features, n_selected, np.array(centre), np.array(scale), fingerprints, held_out)


def _project(features: list[str], n_selected: int, values: Array) -> Array:
    """Two sums with arbitrary weights: over the selected features, and over all of them."""
    weights = np.array([[zlib.crc32(f"{name}{i}".encode()) / 2**32 + 0.5 for name in features] for i in (1, 2)])
    return np.column_stack([values[:, :n_selected] @ weights[0, :n_selected], values @ weights[1]])


def with_other_specimens(adata: AnnData, subject: obs.Subject, position: Array) -> Array:
    """Give a training patient's other samples that patient's position too."""
    if (position < 0).all() or (position >= 0).all():
        return position
    patient = obs.subjects(adata, subject, np.ones(adata.n_obs, dtype=bool))[1]
    if patient is None:
        return position
    by_patient = np.full(patient.max() + 1, -1)
    np.maximum.at(by_patient, patient, position)
    return np.where(position >= 0, position, by_patient[patient])


def cross_validated_column(adata: AnnData, name: str, rows: Array) -> str:
    """The column to evaluate for this one: its cross-validated twin, if it was trained on these very samples."""
    column = str(obs.column(adata, name).name)
    keys = _trained_score(adata, column, rows)
    if keys is None:
        return name
    twin = keys.twin.score if column == keys.score else keys.twin.group
    if twin not in adata.obs and store.writer(adata, "obs", column) is not None:
        warn(
            f"{name!r} was trained on these samples without cross-validation, so its performance here "
            "is too optimistic."
        )
        return name
    if twin not in adata.obs or _lost_in_concat(adata, keys, rows):
        raise InputError(
            f"{name!r} was trained on some of these samples, and its cross-validated values were lost when the cohorts "
            "were joined. Compute the score again on the joined cohort, or leave its training samples out with "
            f"mask_obs=~adata.obs[{keys.trained!r}]."
        )
    if adata.obs[keys.score][rows].equals(adata.obs[keys.twin.score][rows]):
        return name
    warn(f"{name!r} was trained on these samples, so its cross-validated values ({twin!r}) are evaluated in its place.")
    return twin


def is_cross_validated(adata: AnnData, column: str) -> bool:
    """Whether this column is a trained score's twin, or the twin's groups."""
    scores = (
        ScoreKeys(str(name)) for name in adata.obs.columns if str(name) != column and column.startswith(str(name))
    )
    return any(column in (keys.twin.score, keys.twin.group) and _is_trained(adata, keys) for keys in scores)


def _is_trained(adata: AnnData, keys: ScoreKeys) -> bool:
    call = store.writer(adata, "obs", keys.score) or {}
    return keys.trained in adata.obs or bool(call.get("trained_here"))


def _trained_score(adata: AnnData, column: str, rows: Array) -> ScoreKeys | None:
    """The score that this column holds or splits, if some of ``rows`` were in its training."""
    call = store.writer(adata, "obs", column)
    names = [call["name"]] if call and "name" in call else [column, column.rpartition("_")[0]]
    for keys in map(ScoreKeys, names):
        if column not in (keys.score, keys.group):
            continue
        if keys.trained in adata.obs:
            return keys if adata.obs[keys.trained][rows].eq(True).any() else None
        if _is_trained(adata, keys):  # the samples' marks are gone, but the call still says so
            return keys
    return None


def _lost_in_concat(adata: AnnData, keys: ScoreKeys, rows: Array) -> bool:
    table = adata.obs.reindex(columns=[keys.score, keys.twin.score, keys.trained])[rows]
    return bool((table[keys.score].notna() & table[keys.twin.score].isna() & table[keys.trained].ne(True)).any())
