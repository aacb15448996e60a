"""Each refusal about a scale, a unit, a library size or a gene's length, and then each mend that it names."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy import sparse

import pyaml_states as aml
from pyaml_states._scale import Expression
from pyaml_states.pp._match import gene_lengths, translate
from tests.helpers import close, tsv

pytestmark = pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")


def refused(advice):
    return pytest.raises(aml.InputError, match=advice)


def per_million(table):
    return table.div(table.sum(axis=1), axis=0) * 1e6


def linear(adata):
    return Expression(adata).values("linear")


def declared(table, *scale, **options):
    adata = AnnData(table.copy())
    aml.pp.set_scale(adata, *scale, **options)
    return adata


def lsc17(adata, **options):
    return aml.tl.score(adata, "lsc17", copy=True, **options).obs["lsc17"]


def weights():
    series = aml.datasets.score_weights("lsc17")
    return series.set_axis(translate(series.index.tolist()))


def plain_lsc17(values):
    return np.log2(values[weights().index] + 1) @ weights()


def fractions(adata, signature=None, **options):
    signature = aml.datasets.hemlin9() if signature is None else signature
    return aml.tl.deconvolve(adata, signature, copy=True, **options).obsm["fractions"]


def command(*arguments):
    line = [sys.executable, "-m", "pyaml_states", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


@pytest.fixture(scope="module")
def counts(data):
    """Six samples of TCGA-LAML, which the table of typical genes was not made from, by symbol."""
    table = tsv(data / "tcga_laml/tcga20_htseq_counts.tsv.gz").iloc[:, :6].astype(float)
    table = table.groupby(np.array(translate(table.index.tolist()))).sum().T
    return table.loc[:, gene_lengths(AnnData(table)) > 0]


@pytest.fixture(scope="module")
def kilobases(counts):
    return pd.Series(gene_lengths(AnnData(counts)) / 1000, counts.columns)


@pytest.fixture(scope="module")
def tpm(counts, kilobases):
    return per_million(counts / kilobases)


@pytest.fixture(scope="module")
def expressed(counts):
    return counts.columns[per_million(counts).median() > 1].union(weights().index)


@pytest.fixture(scope="module")
def panel(counts, expressed):
    return expressed[::40].union(weights().index).union(counts.columns.intersection(aml.datasets.hemlin9().index))


@pytest.fixture(scope="module")
def umis(data):
    """Six marrows of GSE116256, with the genes whose length is known."""
    pools = tsv(data / "marrow_cells/pseudobulk_zeng_counts.tsv.gz").T
    table = pools.groupby(lambda name: name.split("|")[0]).sum().astype(float)
    table = table.loc[table.sum(axis=1).nlargest(6).index]
    return table.loc[:, gene_lengths(AnnData(table)) > 0]


@pytest.fixture(scope="module")
def array(tpm, expressed):
    """Simulated: whole intensities, from which a noisy background was subtracted."""
    signal = 20 * tpm[expressed] ** 0.9
    return (signal + np.random.default_rng(0).normal(0, 100, signal.shape)).round()


# Values that leave their meaning open


@pytest.mark.parametrize("digits", [2, 8])
def test_tpm_of_a_library_that_loses_short_transcripts(counts, kilobases, expressed, digits):
    biased = per_million((counts * (kilobases / 2).clip(upper=1) / kilobases)[expressed]).round(digits)
    with refused("Declare their unit"):
        fractions(AnnData(biased))
    close(fractions(declared(biased, unit="tpm")), fractions(declared(biased, unit="intensity")), 1e-9)


def test_composition_asks_where_values_may_be_per_read(counts, expressed):
    cpm = per_million(counts)[expressed]
    corrected = cpm * np.random.default_rng(0).uniform(0.99, 1.01, cpm.shape)  # so that no two genes tie
    with refused("Declare their unit"):
        aml.tl.composition(AnnData(corrected))
    mended = (declared(corrected, unit="cpm"), AnnData(cpm))
    close(*(aml.tl.composition(adata, copy=True).obsm["composition"] for adata in mended), 0.005)


@pytest.mark.parametrize("least", [0.1, 1])
def test_a_cut_off_is_not_the_value_of_one_read(tpm, least):
    cut = tpm.where(tpm >= least, 0).round(3)
    assert Expression(AnnData(cut)).unit != "cpm"
    close(linear(declared(cut, unit="tpm")), cut)


@pytest.mark.parametrize("floor", [0, 1, 20])
@pytest.mark.parametrize("halves", [False, True])
def test_a_floored_array_is_not_counts(array, floor, halves):
    for scale in ([], ["linear"]):
        with refused("to a floor, and declare unit='intensity'"):
            declared(array, *scale)
    floored = (array + halves * 0.5 * (np.arange(array.shape[1]) % 5 == 0)).clip(lower=floor)
    with refused("array's intensities.*set_scale"):
        linear(AnnData(floored))
    close(lsc17(declared(floored, unit="intensity")), plain_lsc17(floored), 1e-9)


def test_a_floored_array_declared_linear_is_not_normalised(array):
    close(linear(declared(array.clip(lower=0), "linear")), array.clip(lower=0))


@pytest.mark.parametrize("unit", [None, "fpkm"])
def test_upper_quartile_fpkm_are_brought_to_a_million(counts, kilobases, tpm, unit):
    upper = (counts / kilobases).div(counts[counts > 0].quantile(0.75, axis=1), axis=0) * 1e6
    with refused("FPKM-UQ.*set_scale"):
        lsc17(AnnData(upper))
    adata = declared(np.log2(upper + 1), "log2p1", unit=unit)
    with refused("library_size='total'"):
        lsc17(adata)
    aml.pp.set_scale(adata, library_size="total")
    close(lsc17(adata), plain_lsc17(tpm), 1e-9)
    close(fractions(adata), fractions(AnnData(tpm)), 1e-4)


def test_an_array_with_zeros_is_scored_once_it_is_called_one(array):
    adata = declared(10 * array.clip(lower=0), "linear")
    with refused("For an array, declare unit='intensity'"):
        lsc17(adata)
    aml.pp.set_scale(adata, unit="intensity")
    close(lsc17(adata), plain_lsc17(10 * array.clip(lower=0)), 1e-9)


@pytest.mark.parametrize("kind", ["counts", "cpm", "tpm"])
def test_square_roots_are_not_linear(counts, tpm, kind):
    roots = np.sqrt({"counts": counts, "cpm": per_million(counts), "tpm": tpm}[kind])
    with refused("Undo any square root"):
        linear(AnnData(roots))
    close(linear(AnnData((roots**2).round(8))), tpm if kind == "tpm" else per_million(counts), 1e-6)


@pytest.mark.parametrize(
    ("finding", "scale", "save"),
    [
        ("rounded TPM or CPM", "linear", np.round),
        ("as small as per-million", "linear", lambda x: (x / 3).round()),
        ("rounded logarithms", "log2p1", lambda x: np.log2(x + 1).round()),
        ("must know the base", "log2p1", lambda x: np.log2(x.div(np.linspace(2, 3, 6), axis=0) + 1)),
        ("long tail of linear", "linear", lambda x: (x / 20).clip(upper=90)),
    ],
)
def test_a_declaration_answers_the_question(tpm, finding, scale, save):
    table = save(tpm)
    with refused(f"{finding}.*set_scale"):
        lsc17(AnnData(table))
    close(lsc17(declared(table, scale, unit="fpkm")), plain_lsc17(table if scale == "linear" else 2**table - 1), 1e-9)


@pytest.mark.parametrize(("scale", "save"), [("counts", lambda x: x), ("log2p1", lambda x: np.log2(x + 1))])
def test_counts_that_are_nowhere_whole(umis, scale, save):
    corrected = umis * np.random.default_rng(0).uniform(0.9, 1.1, umis.shape)
    with refused("counts.*set_scale"):
        linear(AnnData(save(corrected)))
    close(linear(declared(save(corrected), scale, unit="counts")), per_million(corrected), 1e-6)


def test_log10_of_counts(counts):
    with refused("Undo the logarithm"):
        linear(AnnData(np.log10(counts + 1)))
    close(linear(AnnData(10 ** np.log10(counts + 1) - 1)), per_million(counts), 1e-6)


def test_a_panel_that_was_scaled_to_ten_thousand(counts, panel):
    table = per_million(counts)[panel] / 100
    with refused("library_size="):
        linear(AnnData(np.log1p(table)))
    for total in (1e4, "10000"):
        close(lsc17(declared(np.log1p(table), library_size=total)), plain_lsc17(100 * table), 1e-9)


def test_a_transposed_panel(tpm, panel):
    with refused("transposed.*adata.T"):
        declared(tpm[panel].T, "linear")
    close(linear(declared(AnnData(tpm[panel].T).T.to_df(), "linear")), tpm[panel])


@pytest.mark.filterwarnings("ignore:divide by zero")  # in scanpy
@pytest.mark.parametrize("total", [1e4, 1e6, None])
@pytest.mark.parametrize("unit", [None, "cpm"])
def test_combat_s_output_is_scored(counts, total, unit):
    def corrected(target_sum):
        adata = AnnData(counts.loc[:, counts.std() > 0].copy())
        adata.obs["batch"] = pd.Categorical(list("ababab"))
        sc.pp.normalize_total(adata, target_sum=target_sum)
        sc.pp.log1p(adata)
        sc.pp.combat(adata)
        return adata

    adata = corrected(total)
    assert adata.X.min() < 0
    with refused("set_scale"):
        lsc17(adata)
    aml.pp.set_scale(adata, "log1p", unit=unit)
    close(lsc17(adata), plain_lsc17(per_million(np.expm1(adata.to_df().clip(lower=0)))), 0.02)


# Declarations that the values contradict


@pytest.mark.parametrize(
    ("cause", "scale", "unit", "save"),
    [
        ("as in CPM", "linear", "tpm", per_million),
        ("already normalised", "counts", None, per_million),
        ("as large as counts", "linear", "cpm", lambda x: x),
        ("as logarithms do|are logarithms", "linear", None, lambda x: np.log2(per_million(x) + 1)),
        ("inverted as 'log1p'", "log2p1", None, lambda x: np.log1p(per_million(x))),
        ("many negative", "log2p1", None, lambda x: np.log2(per_million(x) + 0.001)),
    ],
)
def test_a_contradicted_declaration_is_left_out_or_insisted_on(counts, cause, scale, unit, save):
    table = save(counts)
    with refused(f"({cause}).*leave it out.*check=False"):
        declared(table, scale, unit=unit)
    close(linear(declared(table)), per_million(counts), 1e-6)
    insisted = declared(table, scale, unit=unit, check=False)
    assert Expression(insisted).scale == scale
    assert np.isfinite(lsc17(insisted)).all()


@pytest.mark.parametrize(("scale", "unit"), [("log2", None), ("counts", "tpm")])
def test_an_impossible_declaration_is_left_out(counts, scale, unit):
    with refused(r"leave it out to have it inferred\.$"):
        declared(counts, scale, unit=unit)
    assert Expression(declared(counts)).scale == "counts"


# Samples that differ from one another


@pytest.mark.parametrize("recorded", [False, True])
def test_parts_in_different_units(counts, tpm, recorded):
    parts = [AnnData(counts[:2].copy()), AnnData(np.log2(tpm[2:] + 1))]
    for part in parts if recorded else []:
        aml.pp.set_scale(part)
    joined = anndata.concat(parts)
    with refused(r"normalize\(part, method='tpm'\), or leave those samples out"):
        linear(joined)
    close(linear(joined[2:]), tpm[2:], 1e-6)
    close(linear(anndata.concat([aml.pp.normalize(part, method="tpm", copy=True) for part in parts])), tpm, 1e-6)


def test_parts_that_are_alike_after_all(tpm):
    joined = anndata.concat([declared(tpm[:3], unit="tpm"), declared(tpm[3:], unit="fpkm")])
    with refused("alike after all, declare"):
        linear(joined)
    aml.pp.set_scale(joined, "linear", unit="tpm")
    close(linear(joined), tpm)


def test_zeros_of_an_outer_join(counts):
    parts = [declared(counts[:3]), declared(counts.iloc[3:, 100:])]
    assert np.isnan(linear(anndata.concat(parts, join="outer"))).sum() == 300
    for part in parts:
        part.X = sparse.csr_matrix(part.X)
    joined = anndata.concat(parts, join="outer")
    with refused("join='inner', or join dense.*declare the scale again"):
        linear(joined)
    close(linear(anndata.concat(parts, join="inner"))[:3], per_million(counts).iloc[:3, 100:], 1e-6)
    aml.pp.set_scale(joined, "counts")
    close(linear(joined), per_million(joined.to_df()), 1e-6)


def test_normalising_after_genes_were_dropped(counts, panel):
    fractional = counts * np.random.default_rng(0).uniform(0.9, 1.1, counts.shape)
    late = declared(fractional, "counts")[:, panel].copy()
    close(linear(late), per_million(fractional)[panel], 1e-6)
    sc.pp.normalize_total(late, target_sum=1e4)
    with refused("Normalise before you drop genes, or not at all"):
        linear(late)
    early = declared(fractional, "counts")
    aml.pp.normalize(early)
    close(linear(early[:, panel]), per_million(fractional)[panel], 1e-6)


# What a tool needs


def test_z_scores(counts, tpm):
    adata = AnnData(counts.copy(), layers={"counts": counts.copy()})
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    adata.raw = adata.copy()
    sc.pp.scale(adata)
    with refused(r"layer=, or use adata.raw.to_adata\(\).*'logratio'"):
        lsc17(adata)
    with refused(r"pass those with layer= \(--layer\).$"):
        fractions(adata)
    with refused("Pass a layer of counts"):
        Expression(adata).values("counts")
    close(lsc17(adata, layer="counts"), plain_lsc17(per_million(counts)), 1e-9)
    close(lsc17(adata.raw.to_adata()), plain_lsc17(per_million(counts)), 1e-6)
    close(fractions(adata, layer="counts"), fractions(AnnData(tpm)), 1e-3)
    close(Expression(adata, "counts").values("counts"), counts)
    aml.pp.set_scale(adata, "logratio")
    close(lsc17(adata), adata.to_df()[weights().index] @ weights(), 1e-9)


def test_library_sizes_of_a_panel(counts, panel):
    adata = declared(counts[panel], "counts", unit="umi")
    adata.obs["reads"] = counts.sum(axis=1)
    with refused("drop some afterwards.*library_size=column.*library_size='total'"):
        lsc17(adata)
    close(lsc17(declared(counts)[:, panel].copy()), plain_lsc17(per_million(counts)), 1e-9)
    with refused("reads, not millions of reads"):
        aml.pp.set_scale(adata, "counts", library_size=adata.obs["reads"] / 1e6)
    for given, expected in (("reads", counts), ("total", counts[panel])):
        aml.pp.set_scale(adata, "counts", library_size=given)
        close(lsc17(adata), plain_lsc17(per_million(expected)), 1e-9)
        assert Expression(adata).record.umi


def test_a_unit_and_library_sizes_are_given_one_after_the_other(tpm, panel):
    adata = declared(tpm[panel] / 100, "linear", library_size=1e4)
    with refused("Declare their unit"):
        fractions(adata)
    aml.pp.set_scale(adata, "linear", unit="tpm")
    close(linear(adata), tpm[panel], 1e-6)


@pytest.mark.parametrize(
    "save", [lambda x: x, per_million, lambda x: x.div(np.linspace(0.7, 1.3, 6), axis=0), lambda x: np.log2(x + 1)]
)
@pytest.mark.parametrize("unit", ["umi", "reads"])
def test_umis_or_reads(umis, save, unit):
    kilobases = gene_lengths(AnnData(umis)) / 1000
    adata = AnnData(save(umis))
    for tool in (aml.tl.composition, fractions, lambda adata: aml.pp.normalize(adata, method="tpm")):
        with refused("unit='umi'.*unit='reads'"):
            tool(adata)
    aml.pp.set_scale(adata, unit=unit)
    truth = declared(per_million(umis if unit == "umi" else umis / kilobases), unit="tpm", check=False)
    close(aml.pp.normalize(adata, method="tpm", copy=True).X, truth.X, 1e-6)
    close(fractions(adata), fractions(truth), 1e-3)
    close(*(aml.tl.composition(one, copy=True).obsm["composition"] for one in (adata, truth)), 0.02)


def test_umis_against_a_signature_in_cpm(umis):
    adata = declared(umis, unit="umi")
    signature = aml.datasets.hemlin9()
    signature.attrs["unit"] = "cpm"
    with refused(r"signature.attrs\['unit'\] = 'tpm'"):
        fractions(adata, signature)
    signature.attrs["unit"] = "tpm"
    close(fractions(adata, signature), fractions(adata), 1e-9)


def test_genes_of_unknown_length():
    """Simulated."""
    rng = np.random.default_rng(0)
    signature = pd.DataFrame(rng.lognormal(4, 1.5, (60, 3)), [f"g{i}" for i in range(60)], list("abc"))
    shares = rng.dirichlet(np.ones(3), 4)
    lengths = pd.Series(rng.integers(500, 5000, 60), signature.index)
    reads = pd.DataFrame(shares @ signature.T.to_numpy(), list("wxyz"), signature.index) * lengths
    adata = declared(reads.round(), "counts")
    with refused(r"Pass lengths= or gtf=.*attrs\['unit'\] = 'cpm'"):
        fractions(adata, signature, method="nnls")
    with refused("Pass lengths= or gtf="):
        aml.pp.normalize(adata, method="tpm")
    per_read = signature.mul(lengths, axis=0)
    per_read.attrs["unit"] = "cpm"
    close(fractions(adata, per_read, method="nnls"), shares, 1e-3)
    aml.pp.map_genes(adata, lengths=lengths)
    close(fractions(adata, signature, method="nnls"), shares, 1e-3)
    close(aml.pp.normalize(adata, method="tpm", copy=True).X, per_million(reads / lengths), rtol=1e-3)


def test_normalize(counts, tpm, panel):
    adata = declared(tpm[panel], "linear")
    with refused("Declare their unit"):
        aml.pp.normalize(adata, method="tpm")
    aml.pp.set_scale(adata, "linear", unit="tpm")
    close(aml.pp.normalize(adata, method="tpm", copy=True).X, per_million(tpm[panel]), 1e-6)

    adata = declared(counts.where(np.arange(counts.shape[1]) % 6 == np.arange(6)[:, None], 0), "counts")
    with refused("Filter the genes first"):
        aml.pp.normalize(adata, method="upper_quartile")
    first = adata[:, np.arange(adata.n_vars) % 6 < 3][:3].copy()
    assert np.isfinite(aml.pp.normalize(first, method="upper_quartile", copy=True).X).all()

    gaps = tpm[panel].copy()
    gaps.iloc[0, 0] = np.nan
    adata = declared(gaps, "linear", unit="tpm")
    with refused("Impute or drop them first"):
        aml.pp.normalize(adata, method="quantile")
    for mended in (adata[1:].copy(), aml.pp.impute(adata, copy=True)):
        assert np.isfinite(aml.pp.normalize(mended, method="quantile", copy=True).X).all()


@pytest.mark.parametrize(("scale", "pseudocount"), [("log2", 0.5), ("log2p1", 1)])
def test_a_score_that_is_defined_on_cpm(counts, scale, pseudocount):
    logged = np.log2(per_million(counts) + pseudocount).round(2)
    with refused("Pass counts, or CPM declared with unit='cpm'"):
        aml.tl.score(declared(logged, scale, unit="intensity"), "linclass7")
    mended = (AnnData(counts), declared(logged, scale, unit="cpm"))
    close(*(aml.tl.score(adata, "linclass7", copy=True).obs["linclass7"] for adata in mended), 0.01)


def test_lengths_from_an_annotation(tmp_path):
    """Simulated."""
    exon = '1\tx\texon\t1\t{end}\t.\t+\t.\tgene_id "g{i}"; transcript_id "t{i}"; gene_name "g{i}";'
    lines = [exon.format(i=i, end=500 * i) for i in range(1, 31)]
    (tmp_path / "genes.gtf").write_text("\n".join(lines) + "\n")
    reads = pd.DataFrame([np.arange(1.0, 31) * 100], ["s"], [f"g{i}" for i in range(1, 31)])
    adata = declared(reads, "counts")
    with refused("gtf="):
        aml.pp.normalize(adata, method="tpm")
    aml.pp.map_genes(adata, gtf=tmp_path / "genes.gtf")
    close(aml.pp.normalize(adata, method="tpm", copy=True).X, np.full((1, 30), 1e6 / 30), 1e-6)


# On the command line


@pytest.mark.parametrize(
    ("kind", "given", "advice", "mend"),
    [
        ("rounded", "", "--scale and --unit", "--scale linear --unit tpm"),
        ("logged", "", "Pass --scale log2, log2p1 or log1p", "--scale log2p1"),
        ("array", "--scale linear", "--unit intensity", "--unit intensity"),
        ("large", "--unit fpkm", "--library-size total", "--unit fpkm --library-size total"),
        ("small", "", "--library-size", "--library-size 10000"),
        ("cpm", "--unit tpm", "--no-scale-check", "--unit tpm --no-scale-check"),
        ("umis", "", "--unit umi", "--unit umi"),
    ],
)
def test_the_command_s_advice(counts, tpm, array, umis, expressed, tmp_path, kind, given, advice, mend):
    table = {
        "rounded": tpm[expressed].round(),
        "logged": np.log2(tpm[expressed] / 3 + 1),
        "array": 10 * array.clip(lower=0),
        "large": 2000 * tpm[expressed],
        "small": per_million(counts)[expressed[::3].union(weights().index)] / 100,
        "cpm": per_million(counts)[expressed],
        "umis": umis.div(np.linspace(0.7, 1.3, 6), axis=0),
    }[kind][:3]
    table.T.to_csv(tmp_path / "values.tsv", sep="\t")
    run = ["run", tmp_path / "values.tsv", "--out", tmp_path / "out", "--overwrite", "--gene-sets", "hallmark"]
    assert advice in command(*run, *given.split())[1]
    status, printed = command(*run, *mend.split())
    assert status == 0 and "failed" not in printed, printed
    if kind != "umis":
        scaled = {"logged": tpm[:3] / 3, "large": per_million(table), "small": 100 * table}.get(kind, table)
        close(tsv(tmp_path / "out/samples.tsv")["lsc17"], plain_lsc17(scaled), 1e-4)


@pytest.mark.parametrize("n_samples", [1, 6])
def test_logarithms_of_base_ten(tpm, counts, n_samples):
    logged = np.log10(tpm.iloc[:n_samples] + 1).round(4)
    advice = r"Undo a logarithm of base 10 first, as with 10\*\*x - 1"
    with refused(advice):
        lsc17(AnnData(logged))
    for table in (logged, np.log10(counts.iloc[:n_samples] + 1).round(4)):
        for scale in ("log2p1", "log1p", "log2"):
            with refused(advice):
                declared(table, scale)
    close(lsc17(AnnData(10**logged - 1)), plain_lsc17(tpm.iloc[:n_samples]), 1e-3)


@pytest.mark.parametrize("digits", [2, 4])
@pytest.mark.parametrize("n_samples", [1, 6])
def test_tpm_that_were_made_from_rounded_fpkm(counts, kilobases, digits, n_samples):
    """They are multiples of one value in each sample, as CPM are."""
    tpm = per_million((per_million(counts) / kilobases).round(digits)).iloc[:n_samples]
    expected = fractions(declared(tpm, "linear", unit="intensity", check=False))  # which nothing converts
    close(fractions(declared(tpm, "linear", unit="tpm")), expected)
    assert Expression(AnnData(tpm)).unit in (None, "tpm")
