"""What R's classes and Bioconductor's packages mean by their numbers, against what R itself makes of them."""

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import close, plain_r, tsv

pytestmark = pytest.mark.r("SummarizedExperiment", "edgeR")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Simulated: 60 genes with two transcripts each, in four samples."""
    folder = tmp_path_factory.mktemp("r")
    plain_r(f"""
        home <- setwd("{folder}"); set.seed(1)
        experiment <- SummarizedExperiment::SummarizedExperiment
        keep <- function(x, name) write.table(x, name, sep = "\\t", col.names = NA)
        million <- function(x) t(t(x) / colSums(x)) * 1e6
        names <- list(sprintf("ENST%011d", 1:120), letters[1:4])
        reads <- matrix(rpois(480, rexp(480, 1 / 300)) + 1, 120, dimnames = names)
        bases <- matrix(rep(c(400, 5000), 60) * runif(480, 0.8, 1.2), 120, dimnames = names)
        tpm <- million(reads / bases); gene <- paste0("g", rep(1:60, each = 2))
        txi <- list(abundance = tpm, counts = reads, length = bases)
        saveRDS(c(txi, countsFromAbundance = "no"), "transcripts.rds")
        saveRDS(experiment(txi[c(2, 1, 3)], metadata = list(countsFromAbundance = "no")), "tximeta.rds")

        sum_up <- function(x) rowsum(x, gene, reorder = FALSE)
        bases <- sum_up(tpm * bases) / sum_up(tpm); tpm <- sum_up(tpm); reads <- sum_up(reads)
        keep(tpm, "tpm.tsv"); keep(reads, "reads.tsv"); keep(bases, "lengths.tsv")
        like_reads <- function(x) t(t(x) / colSums(x) * colSums(reads))
        made <- list(scaledTPM = like_reads(tpm), lengthScaledTPM = like_reads(tpm * rowMeans(bases)))
        for (kind in names(made)) {{
            assays <- list(counts = made[[kind]], abundance = tpm, length = bases)
            saveRDS(experiment(assays, metadata = list(countsFromAbundance = kind)), paste0(kind, ".rds"))
            saveRDS(c(assays, countsFromAbundance = kind), paste0(kind, "_list.rds"))
        }}
        saveRDS(experiment(list(counts = made$scaledTPM, abundance = tpm)), "salmon.merged.gene_counts_scaled.rds")
        assays <- lapply(list(counts = reads, counts_scaled = made$scaledTPM, lengths = bases), as.data.frame)
        saveRDS(experiment(assays), "nf-core.rds")
        saveRDS(experiment(setNames(assays, paste0("salmon.merged.gene_", names(assays)))), "nf-core_files.rds")
        saveRDS(experiment(list(counts = reads), rowData = data.frame(bp_length = rowMeans(bases))), "recount.rds")

        saveRDS(reads[, "b"], "b.1.rds")
        millions <- data.frame(lib.size = colSums(reads) / 1e6, norm.factors = 1)
        saveRDS(experiment(list(counts = reads), colData = millions), "millions.rds")

        y <- edgeR::DGEList(reads)
        sizes <- log(y$samples$lib.size * c(0.5, 1, 2, 1.3))
        offsets <- list(
            vector = sizes, compressed = edgeR::makeCompressedMatrix(sizes, dim(y), byrow = TRUE),
            by_gene = edgeR::scaleOffset(y, t(t(log(bases)) + sizes))$offset)
        for (kind in names(offsets)) {{
            y$offset <- offsets[[kind]]; saveRDS(y, paste0(kind, ".rds")); keep(edgeR::cpm(y), paste0(kind, ".tsv"))
        }}
        y$offset <- y$offset - mean(y$offset); saveRDS(y, "centred.rds"); file.copy("by_gene.tsv", "centred.tsv")

        start <- as.POSIXct("2020-03-01", tz = "Asia/Tokyo"); end <- start + c(0, 955, 1, NA) * 86400
        samples <- data.frame(followed = end - start, weeks = difftime(end, start, units = "weeks"), end = end,
                              row.names = letters[1:4])
        # bit64's 5, -2, NA and 2^40, from the halves of their bytes
        bytes <- writeBin(c(5L, 0L, -2L, -1L, 0L, NA, 0L, 256L), raw(), endian = "little")
        samples$n <- structure(readBin(bytes, "double", 4, endian = "little"), class = "integer64")
        saveRDS(experiment(list(counts = reads), colData = samples), "columns.rds")
        delayed <- DelayedArray::DelayedArray(made$scaledTPM)
        saveRDS(experiment(list(counts = delayed), metadata = list(countsFromAbundance = "scaledTPM")), "delayed.rds")
        delayedAssign("promise", file.create("{folder}/ran")); save(promise, reads, file = "promise.RData",
                                                                  eval.promises = FALSE)
        setwd(home); 1""")
    return folder


def as_tpm(adata):
    aml.pp.normalize(adata, method="tpm")
    return adata.to_df().T


@pytest.mark.parametrize("name", ["transcripts.rds", "tximeta.rds"])
def test_transcripts_give_their_genes_tpm(saved, name):
    adata = aml.io.read(saved / name)
    aml.pp.map_genes(adata, mapping={own: f"g{n // 2 + 1}" for n, own in enumerate(adata.var_names)})
    close(adata.layers["counts"].T, tsv(saved / "reads.tsv"))
    close(as_tpm(adata), tsv(saved / "tpm.tsv"), rtol=1e-9)


@pytest.mark.parametrize(
    "name",
    ["scaledTPM", "lengthScaledTPM", "scaledTPM_list", "lengthScaledTPM_list", "salmon.merged.gene_counts_scaled"],
)
def test_counts_from_abundance_give_that_abundance(saved, name):
    close(as_tpm(aml.io.read(saved / f"{name}.rds")), tsv(saved / "tpm.tsv"), rtol=1e-9)


@pytest.mark.parametrize("name", ["nf-core.rds", "nf-core_files.rds", "recount.rds"])
def test_an_objects_own_lengths_are_used(saved, name):
    rates = tsv(saved / "reads.tsv").div(tsv(saved / "lengths.tsv").mean(axis=1), axis=0)
    adata = aml.io.read(saved / name, scale="counts", unit="reads")
    assert "lengths" not in adata.layers
    close(as_tpm(adata), rates / rates.sum() * 1e6, rtol=1e-9)


@pytest.mark.parametrize("kind", ["vector", "compressed", "by_gene", "centred"])
@pytest.mark.filterwarnings("ignore:The object's offsets")
def test_edgers_offsets_give_edgers_cpm(saved, kind):
    adata = aml.io.read(saved / f"{kind}.rds")
    close(adata.layers.get("uncorrected", adata.X).T, tsv(saved / "reads.tsv"))
    aml.pp.normalize(adata)
    close(adata.X.T, tsv(saved / f"{kind}.tsv"), rtol=1e-9)


def test_durations_times_and_long_integers(saved):
    with pytest.warns(aml.DataWarning, match="read as days"):
        obs = aml.io.read(saved / "columns.rds").obs
    close(obs[["followed", "weeks"]].T, [[0, 955, 1, np.nan]] * 2, 1e-9)
    close(obs["n"], [5, -2, np.nan, 2**40])
    assert pd.Timestamp(obs["end"].iloc[0]) == pd.Timestamp("2020-03-01")


def test_r_loads_a_file_only_on_request(saved, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("r_shims.bioconductor.call", None)
        with pytest.raises(aml.InputError, match=r"load_in_r=True \(--load-in-r\)"):
            aml.io.read(saved / "delayed.rds")
    close(as_tpm(aml.io.read(saved / "delayed.rds", load_in_r=True)), tsv(saved / "tpm.tsv"), rtol=1e-9)


def test_a_promise_is_not_evaluated(saved):
    with pytest.raises(aml.InputError, match="can run code"):
        aml.io.read(saved / "promise.RData")
    assert not (saved / "ran").exists()


def test_one_column_that_lost_its_dimensions(saved):
    expected = tsv(saved / "reads.tsv")["b"]
    for given in (saved / "b.1.rds", expected.rename("b.1")):
        adata = aml.io.read(given)
        assert (adata.obs_names.tolist(), adata.var_names.tolist()) == (["b.1"], expected.index.tolist())
        close(adata.X[0], expected)


def test_library_sizes_in_millions_are_not_believed(saved):
    with pytest.warns(aml.DataWarning, match="far below the samples' own totals"):
        adata = aml.io.read(saved / "millions.rds")
    reads = tsv(saved / "reads.tsv")
    close(aml.pp.normalize(adata, log=False, copy=True).X.T, reads / reads.sum() * 1e6)
