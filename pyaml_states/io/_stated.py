"""What a file, its name or the file beside it says of its values."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from anndata import AnnData

from .. import _scale as scales
from .._core.errors import InputError
from .._core.types import Array
from ._source import read_text


@dataclass(frozen=True)
class Stated:
    scale: str | None = None
    unit: str | None = None
    logged: str | None = None  # the scale if the values turn out to be logarithms, where the file leaves that open
    pseudocount: float | None = None
    library: Array | None = None
    own_totals: bool = False  # each sample's total is its library size
    certain: bool = False  # a quantifier's own column, which no pattern in the values overrules


Statements: TypeAlias = dict[str | None, Stated]  # by layer
Loaded: TypeAlias = tuple[AnnData, Statements]
COUNTS = Stated("counts")
MOLECULES = Stated("counts", "umi", certain=True)
# tximport's "scaledTPM" are called counts, but are TPM times the library size, so already divided by length.
SCALED_TPM = Stated("linear", "tpm", own_totals=True, certain=True)
# Its "lengthScaledTPM" are multiplied by each gene's mean length again.
FROM_ABUNDANCE = {"scaledTPM": SCALED_TPM, "lengthScaledTPM": Stated("counts", "reads", certain=True)}
LARGEST_LOG = 100


def record(adata: AnnData, layer: str | None, stated: Stated) -> None:
    """Record a statement that the values bear out. One that leaves the scale open records nothing."""
    scale = stated.scale
    unit = stated.unit
    if scale is None and (unit or stated.logged):
        is_linear = scales.largest(adata, layer) > LARGEST_LOG
        scale = (unit and "linear") if is_linear else stated.logged
    if (scale, unit) == ("linear", "counts"):
        scale = "counts"
        unit = None
    library = scales.values_of(adata, layer).summary.sizes.totals if stated.own_totals else stated.library
    if scale is not None:
        scales.state(
            adata, layer, scale, unit, pseudocount=stated.pseudocount, library=library, check=not stated.certain
        )


def of_measure(measure: str) -> Stated:
    """What the name of a column or an assay says."""
    if measure == "counts":
        return COUNTS
    return Stated(unit=measure) if measure in ("tpm", "fpkm", "cpm") else Stated()


def of_file(path: Path, first_cell: str) -> Stated | None:
    """Xena states the unit in a JSON file beside the table, cBioPortal in a meta file; some in the file's name."""
    name = path.name.removesuffix(".gz")
    sidecar = path.with_name(f"{name}.json")
    if sidecar.is_file() and (found := re.search(r'"unit"\s*:\s*"([^"]*)"', read_text(sidecar).decode())):
        return _of_xena(found[1].lower().replace(" ", ""))
    if first_cell == "Ensembl_ID" and (found := re.search(r"\.(?:htseq|star)_(counts|tpm|fpkm(-uq)?)\.tsv$", name)):
        return Stated(unit=_unit(found[1]), logged="log2p1")
    if first_cell in ("Hugo_Symbol", "Entrez_Gene_Id"):
        return _of_cbioportal(path, name)
    if found := re.search(r"\.merged\.(?:gene|transcript)_(counts|tpm|lengths)\w*\.tsv$", name):  # nf-core
        if found[1] == "lengths":
            raise InputError(f"{path.name} holds the genes' lengths. Read the file of counts or TPM beside it.")
        return FROM_ABUNDANCE.get(counts_from_name(name), of_measure(found[1]))
    return None


def counts_from_name(name: str) -> str:
    """tximport's ``countsFromAbundance``, where nf-core's name for a file or an assay gives it."""
    found = re.search(r"(?:^|\.merged\.gene_)counts(_length)?_scaled(?:\.|$)", name)
    if found is None:
        return ""
    return "lengthScaledTPM" if found[1] else "scaledTPM"


def _of_xena(unit: str) -> Stated:
    logged = re.fullmatch(r"log2\((.+?)(?:\+(\d*\.?\d+))?\)", unit)
    if logged is None:
        return Stated(unit=_unit(unit))
    pseudocount = float(logged[2] or 0)
    if pseudocount == 1:
        return Stated("log2p1", _unit(logged[1]))
    return Stated("log2", _unit(logged[1]), pseudocount=pseudocount or None)


def _of_cbioportal(path: Path, name: str) -> Stated:
    meta = _meta_fields(path, name)
    title = " ".join([name, meta.get("stable_id", ""), meta.get("profile_name", "")]).lower()
    if re.search("z[ _-]?score", f"{title} {meta.get('datatype', '')}"):
        return Stated("logratio")
    if meta.get("genetic_alteration_type", "mrna_expression") != "mrna_expression":
        raise InputError(f"{path.name} holds {meta['genetic_alteration_type']}, as its meta file says, not expression.")
    if not meta and not name.startswith("data_"):
        return Stated()
    words = f"{title} {meta.get('profile_description', '')}"
    logged = None
    if re.search(r"log ?2", words):
        logged = "log2p1" if re.search(r"\+ ?1\b", words) else "log2"
    if re.search(r"log ?2? ratio", words):
        logged = "logratio"
    return Stated(unit=_unit(title) or _unit(words), logged=logged)


def _meta_fields(path: Path, name: str) -> dict[str, str]:
    """The meta file that names this data file, or else the one that is named after it."""
    fallback: dict[str, str] = {}
    for meta in sorted(path.parent.glob("*meta*.txt")):
        fields = dict(re.findall(r"^(\w+) *: *(.*?) *$", read_text(meta).decode().lower(), re.M))
        if fields.get("data_filename") == name.lower():
            return fields
        if meta.name == name.replace("data_", "meta_", 1):
            fallback = fields
    return fallback


def _unit(text: str) -> str | None:
    found = set(re.findall(r"(?<![a-z])(tpm|[fr]pkm|cpm)(?![a-z]|.uq)", text))
    if not found and re.search(r"(?<![a-z])counts?(?![a-z])", text) and not re.search("norm|deseq|per million", text):
        return "counts"
    return found.pop().replace("rpkm", "fpkm") if len(found) == 1 else None
