"""The files in which a counter or quantifier leaves one sample."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from .._core.errors import InputError, format_names, warn
from .._core.text import is_number
from .._core.types import Array
from ..pp import look_like_genes
from . import _headers as headers
from ._grid import filled_columns, note_numbers, parse
from ._matrix import build
from ._stated import Loaded, Stated
from ._table import Table, find_table

_ENDING = re.compile(
    r"[._-]?(rna_seq\.augmented_star_gene_counts|ReadsPerGene\.out|((htseq|feature)[._-]?)?counts?|quant(\.genes)?"
    r"|abundance|(rsem\.)?(genes|isoforms)\.(results|fpkm_tracking)|gene[._](abund(ances?)?|quantification))?"
    r"(\.(tsv|txt|sf|tab|csv|out|rcc|xlsx?))?(\.(gz|bz2|xz))?$",
    re.I,
)
_STATED = {
    "counts": Stated("counts", certain=True),
    "tpm": Stated("linear", "tpm", certain=True),
    "fpkm": Stated("linear", "fpkm", certain=True),
}


@dataclass(frozen=True)
class Format:
    name: str
    key: str  # the column that names the rows
    measures: dict[str, str]  # the column of each unit; the first is the main matrix
    notes: dict[str, str] = field(default_factory=dict)  # the columns that go to var, with their names there

    def columns(self, header: list[str]) -> dict[str, int]:
        """Where the header has this format's columns, however R or a spreadsheet has respelled them."""
        positions = {_folded(name): i for i, name in enumerate(header)}
        names = (self.key, *self.measures.values(), *self.notes)
        return {name: positions[_folded(name)] for name in names if _folded(name) in positions}


_RSEM = {"counts": "expected_count", "tpm": "TPM", "fpkm": "FPKM"}
_TRACKING = {"gene_id": "gene_id", "gene_short_name": "gene_name", "locus": "locus"}
_GDC = {"counts": "unstranded", "tpm": "tpm_unstranded", "fpkm": "fpkm_unstranded"}
# Transcripts have TPM first: summed counts would lose the lengths of the transcripts that each sample uses.
FORMATS = (
    Format("GDC STAR counts", "gene_id", _GDC, {"gene_name": "gene_name", "gene_type": "gene_type"}),
    Format("salmon", "Name", {"tpm": "TPM", "counts": "NumReads"}),
    Format("kallisto", "target_id", {"tpm": "tpm", "counts": "est_counts"}),
    Format("RSEM's isoforms", "transcript_id", {"tpm": "TPM"} | _RSEM, {"gene_id": "gene_id"}),
    Format("RSEM's genes", "gene_id", _RSEM, {"effective_length": "length"}),
    Format("TCGA's RSEM", "gene_id", {"counts": "raw_count"}),
    Format("StringTie", "Gene ID", {"tpm": "TPM", "fpkm": "FPKM"}, {"Gene Name": "gene_name"}),
    Format("StringTie's transcripts", "t_name", {"fpkm": "FPKM"}, {"gene_id": "gene_id", "gene_name": "gene_name"}),
    Format("Cufflinks", "tracking_id", {"fpkm": "FPKM"}, _TRACKING),
    Format("HTSeq or STAR", "counted", {"counts": "count"}),
)
# The other numbers that those formats hold.
_UNUSED = re.compile(
    r"(eff(ective)?)?length|tid|stranded(first|second)|fpkmuqunstranded|isopct|scaledestimate|reference|chr|start|end"
    r"|cov(erage)?|numexons|fpkmconf(lo|hi)|(posterior|pme|isopct)\w+|\w+(bound|variation)|"
)
MAX_COLUMNS = 24  # of a file with one sample


@dataclass(frozen=True)
class Sample:
    kind: str
    values: pd.DataFrame  # features × units
    var: pd.DataFrame
    stated: dict[str, Stated]
    facts: dict[str, float] = field(default_factory=dict)  # its rows that are no genes


def sample_table(data: bytes, name: str) -> Table:
    """The file's table. HTSeq's and STAR's have no header, and get one."""
    if is_rcc(data):
        data = data.partition(b"<Code_Summary>")[2].partition(b"</Code_Summary>")[0]
    table = find_table(data, name)
    used = filled_columns(table)
    gene, *counts = (table.header[i] for i in used)
    is_star = gene == "N_unmapped" and len(counts) == 3
    if not (is_star or (len(counts) == 1 and _is_htseq_row(gene, counts[0], data))):
        return table
    names = dict(zip(used, ["counted", "count", "stranded_first", "stranded_second"], strict=False))
    header = [names.get(i, "") for i in range(len(table.header))]
    return replace(table, header=header, head=[table.header, *table.head], body_line=table.header_line)


def _is_htseq_row(gene: str, count: str, data: bytes) -> bool:
    """Or has somebody added a header?"""
    if b"__no_feature" not in data[-500:]:
        return count.isdigit() and look_like_genes([gene])
    return look_like_genes([gene]) or (is_number(count) and bool(gene) and not headers.names_genes(gene))


def is_rcc(data: bytes) -> bool:
    """NanoString's file."""
    return data.startswith(b"<Header>")


def format_of(table: Table) -> Format | None:
    """The format whose columns the table has. Any other column of numbers makes it a table of the user's own."""
    for own in FORMATS if len(table.header) <= MAX_COLUMNS else ():
        columns = own.columns(table.header)
        if own.key in columns and next(iter(own.measures.values())) in columns:
            others = set(range(len(table.header))) - set(columns.values())
            if all(_UNUSED.fullmatch(_folded(table.header[i])) or not _has_numbers(table, i) for i in others):
                return own
    return None


def read_sample(table: Table, decimal: str | None) -> Sample | None:
    """The table's one sample, or None if it is not in one of these formats."""
    own = format_of(table)
    if own is None:
        return None
    columns = own.columns(table.header)
    measures = {unit: columns[name] for unit, name in own.measures.items() if name in columns}
    grid = parse(table, set(range(len(table.header))) - set(measures.values()), decimal, described=False)
    if words := [table.header[i] for i in measures.values() if i not in grid.numeric]:
        raise InputError(f"Column {words[0]!r} of {table.name} holds text, where {own.name} has numbers.")
    names = grid.labels(columns[own.key])
    if (names == "").mean() > 0.5:
        raise InputError(f"Column {own.key!r} of {table.name}, which should name its rows, is empty.")
    values = pd.DataFrame({unit: grid.values[:, grid.numeric.index(i)] for unit, i in measures.items()})
    if "FPKM_status" in table.header:
        values.loc[not_measured(grid.labels(table.header.index("FPKM_status")).set_axis(names), table.name)] = np.nan
    notes = {name: grid.text[columns[column]] for column, name in own.notes.items() if column in columns}
    var = pd.DataFrame(notes, index=names.index)
    if "length" in var:
        var["length"] = note_numbers(var["length"])
    if names.iloc[0].count("|") >= 6:  # GENCODE's transcript names hold their gene's
        var["gene_name"] = names.str.split("|").str[5]
    index = names.tolist()
    return Sample(own.name, values.set_axis(index), var.set_axis(index), _STATED)


def not_measured(status: pd.Series, where: str) -> Array:
    """The genes that Cufflinks gave up on. It writes 0 for them, though HIDATA means that they had too many reads."""
    failed = status.isin(["HIDATA", "FAIL"]).to_numpy()
    if failed.any():
        warn(
            f"Cufflinks did not measure {format_names(status.index[failed])} in {where} (HIDATA or FAIL), "
            "so they are missing."
        )
    return failed


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _has_numbers(table: Table, column: int) -> bool:
    return any(is_number(row[column]) for row in table.head[:5])


def combine(samples: dict[Path, Sample], obs: pd.DataFrame) -> Loaded:
    (first, model), *_ = samples.items()
    aligned = [_in_order_of(model, sample, first, path) for path, sample in samples.items()]
    var = model.var
    if "length" in var:  # RSEM's differ between samples
        var = var.assign(length=np.mean([sample.var["length"].to_numpy(float) for sample in aligned], axis=0))
    layers = dict(zip([None, *model.values.columns[1:]], model.values.columns, strict=True))
    matrices = {layer: np.stack([own.values[unit].to_numpy() for own in aligned]) for layer, unit in layers.items()}
    obs = obs.join(pd.DataFrame([sample.facts for sample in samples.values()], index=obs.index))
    return build(matrices, obs, var), {layer: model.stated[unit] for layer, unit in layers.items()}


def sample_name(path: Path) -> str:
    """salmon calls every file quant.sf, in a folder named after the sample."""
    return _ENDING.sub("", path.name, count=1) or re.sub(r"\.(zip|tgz|tar(\.\w+)?)$", "", path.resolve().parent.name)


def _in_order_of(model: Sample, sample: Sample, model_path: Path, path: Path) -> Sample:
    wanted = model.values.index
    own = sample.values.index
    same_units = sample.values.columns.equals(model.values.columns)
    if same_units and own.equals(wanted):
        return sample
    if not same_units or len(own) != len(wanted) or not own.sort_values().equals(wanted.sort_values()):
        raise InputError(
            f"{Path(*path.parts[-2:])} and {Path(*model_path.parts[-2:])} differ in format or in their genes "
            f"({format_names(own.symmetric_difference(wanted))}). One is cut short, or was counted against another "
            "annotation."
        )
    order = np.empty(len(own), int)
    order[np.argsort(wanted.to_numpy(), kind="stable")] = np.argsort(own.to_numpy(), kind="stable")
    return replace(sample, values=sample.values.iloc[order], var=sample.var.iloc[order])
