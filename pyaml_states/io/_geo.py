"""GEO's series matrices, and its SOFT files of a data set or a series."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.blocks import check_size
from .._core.errors import InputError, format_names
from .._core.text import without_missing
from . import _headers as headers
from ._cells import typed
from ._matrix import Hints, build, table_to_anndata
from ._stated import Loaded, Stated
from ._table import find_table

Lines: TypeAlias = list[list[tuple[str, str]]]  # each sample's fields, with their text
_BRACKETS = r"\([^()]*\)|\[[^\[\]]*\]"
_FACT = re.compile(rf"\s*(?P<key>[^\W_](?:{_BRACKETS}|[^:=()\[\]]){{0,80}}?)\s*(?::(?!//)|=)\s*(?P<value>.*)", re.S)
_AMOUNT = re.compile(r"([-+]?\d+(?:\.\d+)?) ?(%|(?:day|week|month|year|yr|hour)s?(?: old)?)", re.I)
_NO_VALUES = (
    "has no values: for RNA-seq, GEO keeps those in the series' supplementary files. Read one of those, with this file "
    "as clinical= (--clinical)."
)


class Entity(NamedTuple):
    """A section of a SOFT file."""

    kind: str
    name: str
    fields: list[tuple[str, str]]
    table: bytes


def is_geo(data: bytes) -> bool:
    return re.match(rb'[\s"]*(!Series_|!Sample_|\^(DATABASE|DATASET|SERIES|PLATFORM|SAMPLE) *=)', data) is not None


def read_geo(data: bytes, name: str, hints: Hints) -> Loaded:
    if _is_soft(data):
        entities = _entities(data, name)
        obs = _soft_samples(entities, name)
        adata = _soft_values(entities, name, hints)
    else:
        obs = geo_samples(data, name)
        body = _between(data, b"!series_matrix_table", name)
        if body.strip().count(b"\n") == 0:
            raise InputError(f"{name} {_NO_VALUES}")
        adata = _accessions(body, name, hints)
    adata.obs = store.plain(obs.reindex(adata.obs_names))
    return adata, {None: _statement(adata.obs)}


def geo_samples(data: bytes, name: str) -> pd.DataFrame:
    """A row per sample, and a column per field and per fact of its characteristics."""
    if _is_soft(data):
        return _soft_samples(_entities(data, name), name)
    rows = [
        [cell.strip().removeprefix('"').removesuffix('"') for cell in line.decode().split("\t")]
        for line in re.findall(rb'^"?!Sample_.*', data.partition(b"!series_matrix_table_begin")[0], re.M)
    ]
    names = next((list(filter(None, row[1:])) for row in rows if row[0] == "!Sample_geo_accession"), None)
    if names is None:
        raise InputError(f"{name} has no !Sample_geo_accession line.")
    if long := [row[0] for row in rows if any(row[1 + len(names) :])]:
        raise InputError(f"The line {long[0]} of {name} has more cells than there are samples. Download it again.")
    lines = [
        [(row[0].removeprefix("!Sample_"), row[i]) for row in rows if i < len(row)] for i in range(1, len(names) + 1)
    ]
    return _annotation(names, lines, name)


def _is_soft(data: bytes) -> bool:
    return data[:100].lstrip().startswith(b"^")


def _between(data: bytes, marker: bytes, name: str) -> bytes:
    body, end, _ = data.partition(marker + b"_begin")[2].partition(marker + b"_end")
    if not end:
        raise InputError(f"{name} has no end of its table, so it is cut short. Download it again.")
    return body.partition(b"\n")[2].removesuffix(b'"')


def _accessions(body: bytes, name: str, hints: Hints) -> AnnData:
    table = find_table(body, name)
    samples = hints.samples or [column for column in table.header if column.startswith("GSM")] or None
    adata, _ = table_to_anndata(table, replace(hints, samples=samples, transpose=False))
    adata.var = adata.var.rename(columns={"IDENTIFIER": "symbol"})
    return adata


def _statement(obs: pd.DataFrame) -> Stated:
    def text(column: str) -> str:
        return " ".join(map(str, obs.get(column, pd.Series(dtype=object)).dropna().unique())).lower()

    if re.fullmatch(r"log2? ratio", text("value_type")):
        return Stated("logratio")
    processing = text("data_processing")
    base_2 = re.search(r"log ?-?2|\b(gc|f)?-?rma\b", processing)
    if not base_2 or re.search(r"log ?-?10|natural log|\bln\b", processing):
        return Stated()
    return Stated(logged="logratio" if "2" in text("channel_count") else "log2")


def _entities(data: bytes, name: str) -> list[Entity]:
    entities = []
    for section in (b"\n" + data.lstrip()).split(b"\n^")[1:]:
        title, _, rest = section.partition(b"\n")
        kind, _, own_name = (part.strip() for part in title.decode().partition("="))
        marker = f"!{kind.lower().replace('subset', 'dataset')}_table".encode()
        head, has_table, _ = rest.partition(marker + b"_begin")
        fields = re.findall(r"^(?:![A-Za-z]+_|#)(.+?) *= *(.*?)[ \t]*$", head.decode(), re.M)
        entities.append(Entity(kind.upper(), own_name, fields, _between(rest, marker, name) if has_table else b""))
    return entities


def _soft_samples(entities: list[Entity], name: str) -> pd.DataFrame:
    lines = {entity.name: entity.fields for entity in entities if entity.kind == "SAMPLE"}
    about = dict(field for entity in entities if entity.kind == "DATASET" for field in entity.fields)
    shared = [(field, about[field]) for field in ("value_type", "channel_count") if field in about]
    for accession in filter(re.compile(r"GSM\d+").fullmatch, about):
        lines[accession] = [("title", about[accession].partition(": ")[2]), *shared]
    for subset in (dict(entity.fields) for entity in entities if entity.kind == "SUBSET"):
        for accession in re.findall(r"GSM\d+", subset.get("sample_id", "")):
            lines.setdefault(accession, []).append((subset.get("type", "subset"), subset.get("description", "")))
    return _annotation(list(lines), list(lines.values()), name)


def _soft_values(entities: list[Entity], name: str, hints: Hints) -> AnnData:
    if table := next(
        (entity.table for entity in entities if entity.kind in ("DATASET", "SUBSET") and entity.table), None
    ):
        return _accessions(table, name, hints)
    samples = [entity for entity in entities if entity.kind == "SAMPLE" and entity.table.count(b"\n") > 1]
    samples = [sample for sample in samples if hints.samples is None or sample.name in hints.samples]
    if not samples:
        raise InputError(f"{name} is a SOFT file that {_NO_VALUES}")
    platforms = {dict(sample.fields).get("platform_id") for sample in samples}
    if len(platforms) > 1:
        raise InputError(
            f"{name} holds samples of several platforms ({format_names(sorted(map(str, platforms)))}), whose values "
            "cannot be compared. Download the series matrix of one, or name its samples with samples= (--samples)."
        )
    check_size(len(samples), samples[0].table.count(b"\n"))
    values = pd.concat([_sample_values(sample, name) for sample in samples], axis=1)
    var = pd.DataFrame(index=values.index.tolist())
    for platform in (entity for entity in entities if entity.name in platforms and entity.table):
        probes = find_table(platform.table, name)
        if symbols := [i for i, column in enumerate(probes.header) if re.fullmatch("(gene.?)?symbol", column, re.I)]:
            body = probes.body(dtype=object, usecols=[0, symbols[0]], quoting=3).drop_duplicates(0)
            var["symbol"] = body.set_index(0)[symbols[0]].replace("", np.nan)
    return build({None: values.to_numpy().T}, pd.DataFrame(index=[sample.name for sample in samples]), var)


def _sample_values(sample: Entity, name: str) -> pd.Series:
    table = find_table(sample.table, f"{sample.name} in {name}")
    adata, _ = table_to_anndata(table, Hints(".", samples=["VALUE"]))
    return pd.Series(adata.X[0], adata.var_names).groupby(level=0, sort=False).mean()


def _annotation(names: list[str], lines: Lines, where: str) -> pd.DataFrame:
    lines = [[(field, " ".join(text.split())) for field, text in own] for own in lines]
    fields: dict[str, dict[int, str]] = {}
    for sample, own in enumerate(lines):
        for field, text in own:
            if not re.match(r"characteristics|contact|geo_accession|[A-Z_]+$", field):
                _add(fields, field, sample, text)
    facts = _facts(lines)
    # "status: dead" is not the record's own "Public on ...".
    columns = {f"sample_{field}" if field in facts else field: cells for field, cells in fields.items()} | facts
    table = pd.DataFrame(columns, index=range(len(names)), dtype=object)
    return typed(_units_apart(table, list(facts)), where).set_axis(pd.Index(names, name="geo_accession"))


def _add(columns: dict[str, dict[int, str]], name: str, sample: int, text: str) -> None:
    if text:
        own = columns.setdefault(name, {})
        own[sample] = f"{own[sample]}; {text}" if own.get(sample, text) != text else text


def _facts(lines: Lines) -> dict[str, dict[int, str]]:
    """Characteristics are ``key: value`` or ``key = value``, in any order, and several may share a cell."""
    cells = [
        (sample, field, text)
        for sample, own in enumerate(lines)
        for field, text in own
        if field.startswith("characteristics") or field == "description"
    ]
    keys = _true_keys(cells, len(lines))
    facts: dict[str, dict[int, str]] = {}
    n_unnamed: Counter[tuple[int, str]] = Counter()
    for sample, field, text in cells:
        for key, value in _split_facts(text, keys[field == "description"]):
            if key:
                _add(facts, key + "_ch2" * field.endswith("ch2"), sample, value)
            elif value and field != "description":
                _add(facts, f"{field}.{n_unnamed[sample, field]}".removesuffix(".0"), sample, value)
                n_unnamed[sample, field] += 1
    return facts


def _pieces(text: str) -> list[tuple[str, str]]:
    """The parts between semicolons, bars or commas, each with the mark before it. ``t(8;21)`` stays whole."""
    return re.findall(rf"(^|[;|,])((?:{_BRACKETS}|[^;|,])*)", text)


def _true_keys(cells: list[tuple[int, str, str]], n_samples: int) -> tuple[dict[str, str], dict[str, str]]:
    """The spelling of each key of the characteristics, and of the descriptions, by its lower case."""
    users: dict[tuple[bool, str], set[int]] = {}
    spelling: dict[str, str] = {}
    clear = set()
    for sample, field, text in cells:
        whole = [("", text)] if _FACT.fullmatch(text) and not _FACT.fullmatch(_pieces(text)[0][1]) else []
        for mark, piece in _pieces(text) + [own for own in whole if not re.search("[;|]", text.partition(":")[0])]:
            if found := _FACT.fullmatch(piece):
                key = spelling.setdefault(found["key"].lower(), found["key"]).lower()
                users.setdefault((field == "description", key), set()).add(sample)
                clear |= {key} if mark != "," else set()
    # "Patient 12: relapse" gives each sample a key of its own.
    once = Counter(headers.pattern(key) for (_, key), samples in users.items() if len(samples) == 1)
    usual = {key for key, samples in users.items() if len(samples) > n_samples / 2}
    rare = {key for free, key in users if not free and key in clear and once[headers.pattern(key)] < 2}
    characteristics = rare | {key for free, key in usual if not free}
    described = {key for free, key in usual if free and (False, key) not in users and key != "keywords"}
    return {key: spelling[key] for key in characteristics}, {key: spelling[key] for key in described}


def _split_facts(text: str, keys: dict[str, str]) -> list[tuple[str, str]]:
    """Text without a key continues the fact before it; at the start, it has the empty key."""
    facts = [("", "")]
    for mark, piece in _pieces(text):
        key, value = facts[-1]
        # A key may hold a comma, as in "age, years: 61".
        joined = _FACT.fullmatch(value + mark + piece) if not key else None
        found = next((own for own in (joined, _FACT.fullmatch(piece)) if own and own["key"].lower() in keys), None)
        if found is None:
            facts[-1] = (key, value + mark + piece)
        else:
            facts[-1:] = [] if found is joined else facts[-1:]
            facts.append((keys[found["key"].lower()], found["value"]))
    return [(key, value.strip(" ;,|")) for key, value in facts]


def _units_apart(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """``811 days`` becomes a number, with its unit in a column beside it, if all the samples have that unit."""
    for name in columns:
        cells = without_missing(table[name]).dropna()
        found = [_AMOUNT.fullmatch(cell) for cell in cells]
        units = {own[2].lower().removesuffix("s") if own else None for own in found}
        if len(units) == 1 and None not in units:
            table[name] = pd.Series([own and own[1] for own in found], cells.index, dtype=object)
            table[f"{name}_unit"] = max((own[2] for own in found if own), key=len)
    return table
