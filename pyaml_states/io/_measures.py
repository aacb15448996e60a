"""The same samples in several units, side by side: told by the columns' names or, failing that, by their values."""

import re
from dataclasses import dataclass

import numpy as np

from .._core.errors import InputError, format_names, warn
from .._core.types import Array
from . import _headers as headers

ENOUGH_ROWS = 20
MAX_MEASURES = 8  # of one sample
_GAP = r"[ _.:|()\[\]-]"
_MEASURE = (
    rf"(?:(?:log(?:2|10|1p)?|norm(?:ali[sz]ed)?|scaled|raw|read|expected|est|tmm){_GAP}?)*"
    rf"(?:counts?|(?:num)?reads|tpm|[fr]pkm|cpm|vst|rlog)(?:{_GAP}?(?:uq|normali[sz]ed|log2?)|\+1)*"
)
_LAST = re.compile(rf"(?:(?P<sample>.*?){_GAP}+)??(?P<measure>{_MEASURE})[)\]]?", re.I)
_FIRST = re.compile(rf"(?P<measure>{_MEASURE}){_GAP}+(?P<sample>.+?)[)\]]?", re.I)
_HINT = re.compile(r"count|reads|tpm|pkm|cpm|vst|rlog", re.I)
UNNAMED = "values"


@dataclass(frozen=True)
class Layout:
    samples: list[str]  # one empty name if the columns are named by their units alone
    measures: dict[str, list[int]]  # each unit's column for each sample; the first is the main matrix


def split_measure(name: str) -> tuple[str, str] | None:
    """``("P1", "fpkm")`` for ``P1_FPKM`` or ``FPKM.P1``."""
    found = _HINT.search(name) and (_LAST.fullmatch(name) or _FIRST.fullmatch(name))
    if not found:
        return None
    measure = re.sub(rf"{_GAP}+", "_", found["measure"].lower()).replace("rpkm", "fpkm")
    if re.fullmatch(r"((raw|read|expected|est)_?)*(counts?|(num)?reads)", measure):
        measure = "counts"
    return found["sample"] or "", measure


def arrange(names: list[str], values: Array, where: str) -> Layout:
    """``values`` are those of some genes. Columns that the layout leaves out say more about its samples."""
    named: dict[str, dict[str, int]] = {}
    for column, name in enumerate(names):
        sample, measure = split_measure(name) or (name, UNNAMED)
        if named.setdefault(measure, {}).setdefault(sample, column) != column:
            return _by_values(names, values, where)
    plain = named.pop(UNNAMED, {})
    bare = {measure: own[""] for measure, own in named.items() if set(own) == {""}}
    if plain and bare:
        if _is_one_sample(bare, plain, names, values, where):
            plain = {}
        else:  # a bare "TPM" among samples is their average
            named = {measure: own for measure, own in named.items() if measure not in bare}
    if not named:
        columns = list(plain.values())
        own = values if len(columns) == len(names) else values[:, columns]
        layout = _by_values([names[i] for i in columns], own, where)
        return Layout(layout.samples, {unit: [columns[i] for i in block] for unit, block in layout.measures.items()})
    return _by_names(named, plain, names, values, where)


def _is_one_sample(bare: dict[str, int], plain: dict[str, int], names: list[str], values: Array, where: str) -> bool:
    """Some columns are named by a unit alone. Are the ``plain`` ones more measures of that sample, or samples?"""
    is_series = len(set(map(headers.pattern, plain))) < len(plain)
    if is_series or len(plain) > MAX_MEASURES:
        return False
    whole = [_is_whole(values[:, column]) for column in plain.values()]
    if "counts" not in bare and len(plain) > 1 and all(whole):
        return False
    has_counts = "counts" in bare and _is_whole(values[:, bare["counts"]]) and not any(whole)
    if len(plain) < len(bare) or (has_counts and len(plain) == len(bare)):
        return True
    raise InputError(
        f"{where} has columns that are named by a unit ({format_names(names[i] for i in bare.values())}), and others "
        f"({format_names(plain, MAX_MEASURES)}) that could be samples or more measures of one sample. Name the "
        "columns of expression with samples= (--samples)."
    )


def _by_names(
    named: dict[str, dict[str, int]], plain: dict[str, int], names: list[str], values: Array, where: str
) -> Layout:
    samples = max((list(own) for own in named.values()), key=len)
    if set(samples) <= set(plain):
        named = {UNNAMED: plain} | named
        samples = list(plain)
    else:
        plain = _without_remarks(plain, samples)
        if plain and len(named) == 1:  # one sample's file happened to be called "counts"
            columns = sorted([*plain.values(), *next(iter(named.values())).values()])
            return Layout([names[i] for i in columns], {UNNAMED: columns})
    if odd := [names[i] for own in [*named.values(), plain] for sample, i in own.items() if sample not in samples]:
        raise InputError(
            f"The columns of {where} are in several units ({format_names(named)}), and {format_names(odd)} match no "
            "sample of the others. Name the columns of one unit with samples= (--samples)."
        )
    whole = {unit: [own[sample] for sample in samples] for unit, own in named.items() if len(own) == len(samples)}
    if len(named) == 1 and samples != [""] and len(samples) == len(names):
        samples = names  # nothing is merged, so the names stay as a clinical table would have them
    return Layout(samples, dict(sorted(whole.items(), key=lambda item: _preference(item[0], values[:, item[1]]))))


def _without_remarks(plain: dict[str, int], samples: list[str]) -> dict[str, int]:
    """Leave out what each sample has beside its expression, such as ``P1_coverage``."""
    first = samples[0]
    for name in [name for name in plain if first in name]:
        before, _, after = name.partition(first) if name.startswith(first) else name.rpartition(first)
        family = {before + sample + after for sample in samples}
        if family <= set(plain):
            plain = {other: column for other, column in plain.items() if other not in family}
    return plain


def _preference(measure: str, values: Array) -> int:
    """Counts come first, since every other unit can be had from them."""
    if measure == UNNAMED and _is_whole(values):
        return 1
    return {"counts": 0, "tpm": 2, "fpkm": 3, "cpm": 4}.get(measure, 5)


def _is_whole(values: Array) -> bool:
    return not (np.abs(values - np.rint(values)) > 0).any()


def _by_values(names: list[str], values: Array, where: str) -> Layout:
    """Each unit may be a block of columns, or the units may take turns."""
    columns = np.arange(len(names))
    found = [
        blocks
        for n_units in (4, 3, 2)
        if len(names) >= n_units and len(names) % n_units == 0
        for blocks in (columns.reshape(n_units, -1), columns.reshape(-1, n_units).T)
        if all(_same_samples(values[:, blocks[0, :6]], values[:, other]) for other in blocks[1:, :6])
    ]
    if not found:
        return Layout(names, {UNNAMED: columns.tolist()})
    for blocks in found:
        counts = [block for block in blocks if _is_whole(values[:, block])]
        if len(counts) == 1:
            others = [block.tolist() for block in blocks if block[0] != counts[0][0]]
            warn(
                f"Columns {format_names(names[i] for block in others for i in block)} of {where} are the samples "
                f"{format_names(names[i] for i in counts[0])} in another unit, so they are kept as layers."
            )
            layers = {f"unit_{n + 2}": block for n, block in enumerate(others)}
            return Layout([names[i] for i in counts[0]], {UNNAMED: counts[0].tolist()} | layers)
    first, second = ([names[i] for i in block] for block in found[0][:2])
    raise InputError(
        f"Columns {format_names(second)} of {where} can be computed from {format_names(first)}, so they look like the "
        "same samples in another unit. Name the columns of one unit with samples= (--samples)."
    )


def _same_samples(a: Array, b: Array) -> bool:
    """Is each column of ``b`` that of ``a``, rescaled or logged, and perhaps divided by the genes' lengths?"""
    rows = (a > 0).all(axis=1) & np.isfinite(a + b).all(axis=1)
    a = a[rows]
    b = b[rows]
    if len(a) < ENOUGH_ROWS or np.array_equal(a, b):
        return False
    if a.shape[1] == 1:
        return _is_whole(a) != _is_whole(b) and _rises_with(a[:, 0], b[:, 0])
    if _rises_with(a[:, 0], a[:, 1]):  # made-up numbers, in which every column follows every other
        return False
    if all(map(_rises_with, a.T, b.T)):
        return True
    return any(_differ_by_factors(first, second) for first in _linear_forms(a) for second in _linear_forms(b))


def _linear_forms(values: Array) -> list[Array]:
    return [values, np.exp2(values) - 1, np.exp2(values)] if values.max() < 40 else [values]


def _rises_with(a: Array, b: Array) -> bool:
    order = np.lexsort((b, a))
    return len(np.unique(b)) >= ENOUGH_ROWS / 2 and bool((np.diff(b[order]) >= 0).all())


def _differ_by_factors(a: Array, b: Array) -> bool:
    """Is ``b / a`` a factor of the gene times one of the sample? Between replicates it is only noise."""
    rows = (b > 0).all(axis=1)
    if rows.sum() < ENOUGH_ROWS:
        return False
    ratios = np.log(b[rows] / a[rows])
    between_genes = np.median(np.abs(ratios[:, 0] - np.median(ratios[:, 0])))
    return _interaction(ratios) < 0.2 * min(between_genes, _interaction(np.log(a[rows])))


def _interaction(logs: Array) -> float:
    contrasts = logs[:, 1:] - logs[:, :1]
    return float(np.median(np.abs(contrasts - np.median(contrasts, axis=0))))
