"""Gene-set collections from MSigDB (Liberzon et al. 2011, 2015). MSigDB's terms of use apply."""

import hashlib

from ..io import read_gmt
from ..pp import BuiltIn
from ._fetch import DownloadError, download, fetch, fetch_r_object, folder
from ._registry import GO_BP_DIGEST, GO_BP_GMT, GO_BP_URL


def hallmark() -> dict[str, list[str]]:
    """The 50 hallmark sets, version 7.1."""
    return _built_in(read_gmt(fetch("hallmark_v7.1.gmt")), "hallmark")


def cgp() -> dict[str, list[str]]:
    """The 3,405 chemical and genetic perturbations, version 2023.1: Yang's collection, with Han's six LSC sets."""
    return _built_in(read_gmt(fetch("cgp_v2023.1.gmt")), "cgp")


def go_bp() -> dict[str, list[str]]:
    """Gene Ontology biological processes, version 7.1."""
    if (folder() / GO_BP_GMT).exists():
        return _go_bp_from_msigdb()
    try:
        collection = fetch_r_object("go_bp_v7.1.rds")
    except DownloadError:
        return _go_bp_from_msigdb()
    return _built_in({str(name): genes.tolist() for name, genes in collection["genesets"].items()}, "go_bp")


def _go_bp_from_msigdb() -> dict[str, list[str]]:
    path = download(GO_BP_GMT, [GO_BP_URL], None)
    sets = read_gmt(path)
    if sets_digest(sets) != GO_BP_DIGEST:
        raise DownloadError(f"{path} does not hold the published sets. Move it away, or replace it with {GO_BP_URL}")
    return _built_in(sets, "go_bp")


def sets_digest(sets: dict[str, list[str]]) -> str:
    lines = ["\t".join([name, *sorted(sets[name])]) for name in sorted(sets)]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


LSC_SETS = (
    "GENTLES_LEUKEMIC_STEM_CELL_UP", "GENTLES_LEUKEMIC_STEM_CELL_DN", "GAL_LEUKEMIC_STEM_CELL_UP",
    "GAL_LEUKEMIC_STEM_CELL_DN", "EPPERT_LSC_R", "EPPERT_CE_HSC_LSC",
)  # fmt: skip


def lsc_gene_sets() -> dict[str, list[str]]:
    """The six leukaemic stem cell sets of Han et al. 2024, from :func:`cgp`."""
    collection = cgp()
    return {name: collection[name] for name in LSC_SETS}


def _built_in(sets: dict[str, list[str]], collection: str) -> dict[str, list[str]]:
    found = {name: BuiltIn(genes) for name, genes in sets.items()}
    for genes in found.values():
        genes.collection = collection
    return dict(found)
