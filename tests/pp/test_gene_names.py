import anndata
import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states.pp._match import BuiltIn, common_keys, gene_lengths, match, translate
from pyaml_states.tl._shared.sets import resolve
from tests.helpers import close, matrix

FOUR = ["KIT", "MPO", "CD34", "FLT3"]
ENSEMBL = ["ENSG00000157404", "ENSG00000005381", "ENSG00000174059", "ENSG00000122025"]
ENTREZ = [3815, 4353, 947, 2322]


def named(genes):
    return matrix(np.arange(2.0 * len(genes)).reshape(2, -1), genes=genes)


def mapped(genes, **options):
    return list(aml.pp.map_genes(named(genes), copy=True, **options).var_names)


def found(adata, wanted, **options):
    return match(adata, wanted, what="the list", min_share=options.pop("min_share", 1), **options)


@pytest.mark.parametrize(
    "form",
    [
        "{s} ({n})",
        "{s}|{n}",
        "{e}|{s}",
        "{e}.3_{s}",
        "{s}|{e}",
        "{s} ({e})",
        "{e}.3-{s}",
        "{s}..{n}.",
        "{s}.{n}",
        "X{n}",
    ],
)
def test_compound_ids(form):
    names = [form.format(s=s, e=e, n=n) for s, e, n in zip(FOUR, ENSEMBL, ENTREZ, strict=True)]
    assert mapped(names) == FOUR
    assert found(named(names), FOUR[::-1]).columns.source.tolist() == [3, 2, 1, 0]
    assert found(named(FOUR), names).keys == FOUR


def test_names_that_r_or_a_spreadsheet_altered():
    altered = {
        "HLA.DRA": "HLA-DRA", "MT.CO1": "MT-CO1", "NKX2_1": "NKX2-1", "X7.Sep": "SEPTIN7", "9-Sep": "SEPTIN9",
        "44810": "SEPTIN6", "'SEPT2": "SEPTIN2", "C1ORF43": "C1orf43", "1-Mar": "1-Mar",
    }  # fmt: skip
    others = [*FOUR, "WT1", "TP53", "NPM1", "CD38", "CD33", "GATA1"]
    assert mapped([*altered, *others]) == [*altered.values(), *others]
    assert not found(named([*altered, *others]), ["HLA-DRA", "MT-CO1", "SEPT7"]).missing
    assert mapped(["KIT", "KIT.1", "NKX2.5", "WT1.1"]) == ["KIT", "NKX2-5", "WT1.1"]


def test_genes_that_share_a_familys_name_stay_apart():
    names = mapped(["ENSG00000200855", "ENSG00000207193", "ENSG00000198804"])
    assert names == ["Y_RNA_ENSG00000200855", "Y_RNA_ENSG00000207193", "MT-CO1"]
    assert mapped(names) == names


@pytest.mark.parametrize(
    "names",
    [
        ["Kit", "Trp53", "Sept7", "Ly6a"],
        ["ENSMUSG00000005672.12", "ENSMUSG00000059552", "ENSMUSG00000001833", "ENSMUSG00000075602"],
        ["16590", "22059", "235072", "110454"],
    ],
)
def test_mouse_genes(names):
    assert mapped(names) == ["Kit", "Trp53", "Septin7", "Ly6a"]
    human = aml.pp.map_genes(named(names), to="human", copy=True)
    assert list(human.var_names) == ["KIT", "TP53", "SEPTIN7", "Ly6a"]
    close(gene_lengths(human), gene_lengths(named(names)))
    sets = resolve(named(names), {"a": ["TP53", "KIT", "CD34"]})
    assert sets.members.toarray().tolist() == [[1, 1, 0, 0]]
    with pytest.raises(aml.InputError, match="to='human'"):
        found(named(names), ["TP53", "KIT"])


def test_own_genes_match_as_written_only_on_an_outdated_matrix():
    old = named(["GPR56", "NGFRAP1", "KIT", "MPO"])
    wanted = ["ADGRG1", "KIT", "MPO"]
    assert common_keys(old, wanted) == (list(old.var_names), wanted)
    assert resolve(old, {"a": BuiltIn(wanted)}).members.sum() == 3
    with pytest.warns(aml.DataWarning, match="under other symbols"):
        assert found(old, wanted, min_share=0.5).missing == ["ADGRG1"]
    assert not found(old, wanted).missing  # rather than a refusal


def test_aliases_survive_split_and_concat():
    adata = aml.pp.map_genes(named(["GPR56", "NGFRAP1", "KIT", "MPO"]), copy=True)
    joined = anndata.concat([adata[:1], adata[1:]])
    assert found(joined, ["MPO", "GPR56", "KIT"], min_share=0.5).keys == ["MPO", "ADGRG1", "KIT"]


def test_a_gene_listed_twice_counts_under_its_own_name():
    assert found(named(["ADGRG1", "KIT"]), ["GPR56", "KIT", "ADGRG1"]).found.tolist() == [1, 2]


@pytest.mark.parametrize(
    "order", [["id", "symbol"], ["symbol", "id"], ["symbol", "id", "note"], ["id", "note", "symbol"]]
)
@pytest.mark.parametrize("header", [True, False])
def test_a_gene_map_in_any_order(order, header, tmp_path):
    probes = ["p1", "p2", "p3", "p4"]
    table = pd.DataFrame({"id": probes, "symbol": FOUR, "note": "x"})[order]
    table.to_csv(tmp_path / "map.csv", index=False, header=header)
    for mapping in (table, aml.io.read_gene_map(tmp_path / "map.csv"), dict(zip(FOUR, probes, strict=True))):
        assert mapped(probes, mapping=mapping) == FOUR


@pytest.mark.parametrize("path", ["target_aml/counts.tsv.gz", "tcga_laml/tcga20_htseq_counts.tsv.gz"])
def test_real_ensembl_ids_are_known(data, path):
    ids = pd.read_csv(data / path, sep="\t", usecols=[0]).iloc[:, 0].tolist()
    symbols = pd.Index(translate(ids))
    assert symbols.str.startswith("ENSG").mean() < 0.05
    assert not found(named(ids), aml.datasets.score_weights("aps").index.tolist()).missing


def test_real_mouse_genes_find_human_sets_and_their_own_lower_case_symbols(data):
    adata = aml.io.read(data / "mouse/GSE96870_counts.csv.gz")[:4].copy()
    aml.tl.faime(adata, aml.datasets.hallmark())
    keys, wanted = common_keys(adata, ["ccdc198", "Kit"], aliases=True)
    assert set(wanted) <= set(keys)
    assert adata.obsm["faime"].shape == (4, 50)
