"""Files as each program writes them, and as its manual defines them. All values are simulated."""

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states.io._weights import read_weights
from tests.helpers import close
from tests.io.test_samples import COUNTS, FPKM, GENES, LENGTH
from tests.io.test_tables import saved

KINDS = {"raw_counts": COUNTS, "median_length_normalized": COUNTS.div(LENGTH / 70, axis=0), "RPKM": FPKM}


def per_sample(folder, kinds, ending=".gene.quantification.txt"):
    for name in COUNTS:
        pd.DataFrame({kind: own[name] for kind, own in kinds.items()}).to_csv(folder / f"{name}{ending}", sep="\t")
    return folder


def assert_counts(adata):
    pd.testing.assert_frame_equal(adata.to_df().T, COUNTS, check_dtype=False, check_names=False)


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0], [1, 0]])
@pytest.mark.parametrize("layout", ["files", "wide", "two headers"])
def test_of_several_kinds_of_column_the_counts_are_taken(tmp_path, layout, order):
    kinds = dict(list(KINDS.items())[i] for i in order)
    wide = pd.concat(kinds, axis=1).swaplevel(axis=1)[COUNTS.columns].rename_axis(None)
    if layout == "wide":
        wide.columns = wide.columns.map("_".join)
    path = per_sample(tmp_path, kinds) if layout == "files" else saved(tmp_path, wide.to_csv())
    adata = aml.io.read(path)
    assert_counts(adata)
    if "RPKM" in kinds:
        close(adata.layers["fpkm"].T, FPKM, 1e-9)


@pytest.mark.parametrize("known", ["RPKM", "signal"])
def test_kinds_that_could_be_samples_are_asked_about(tmp_path, known):
    per_sample(tmp_path, {"depth": KINDS["median_length_normalized"], known: FPKM})
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        with pytest.raises(aml.InputError, match="samples=") as refusal:
            aml.io.read(source)
        assert "'depth'" in str(refusal.value) and f"'{known}'" in str(refusal.value)
        close(aml.io.read(source, samples=[known]).X.T, FPKM, 1e-9)


def feature_counts(tmp_path, pattern, names):
    table = COUNTS.iloc[:, : len(names)].set_axis([pattern.format(name) for name in names], axis=1)
    about = pd.DataFrame({"Chr": "1", "Start": 1, "End": LENGTH, "Strand": "+", "Length": LENGTH}, GENES)
    return saved(tmp_path, about.join(table).rename_axis("Geneid").to_csv(sep="\t"))


@pytest.mark.parametrize("n_samples", [1, 3])
@pytest.mark.parametrize(
    "pattern",
    [
        "bam/{}.sorted.bam",
        "{}_Aligned.sortedByCoord.out.bam",
        "C:\\run\\{}.markdup.sorted.bam",
        "/star/{}/Aligned.sortedByCoord.out.bam",
        "{}/accepted_hits.bam",
    ],
)
def test_alignments_are_named_after_their_samples(tmp_path, pattern, n_samples):
    names = ["K_1", "K_10", "L.2"][:n_samples]
    assert aml.io.read(feature_counts(tmp_path, pattern, names)).obs_names.tolist() == names


@pytest.mark.parametrize("spelling", ["{}", "{}_hg38", "{}_hg38.sorted", "{}_hg38.sorted.bam", "x/{}_hg38.sorted.bam"])
def test_a_clinical_table_may_leave_out_any_ending_that_the_files_share(tmp_path, spelling):
    path = feature_counts(tmp_path, "x/{}_hg38.sorted.bam", ["K_1", "K_10", "L"])
    clinical = pd.DataFrame({"id": [spelling.format(name) for name in ("L", "K", "K_10", "K_1")], "age": [3, 9, 2, 1]})
    assert aml.io.read(path, clinical=clinical).obs["age"].tolist() == [1, 2, 3]


def test_an_exons_length_is_not_its_genes(tmp_path):
    path = feature_counts(tmp_path, "{}.bam", ["a", "b"])
    path.write_text(path.read_text().replace("INV001", "INV000"))
    assert "length" not in aml.io.read(path).var


def test_a_genes_length_is_its_transcripts_by_their_abundance():
    table = pd.DataFrame({"Length": [500, 4000, 900], "a": [10, 400, 7]}, ["t1", "t2", "t3"])
    adata = aml.io.read(table, scale="counts")
    aml.pp.map_genes(adata, mapping={"t1": "KIT", "t2": "KIT", "t3": "WT1"})
    close(adata.X[0] / adata.var["length"], [10 / 500 + 400 / 4000, 7 / 900], 1e-12)


def test_nf_cores_lengths_beside_its_counts(tmp_path):
    lengths = pd.DataFrame(LENGTH[:, None] + np.arange(4), GENES, COUNTS.columns)
    for name, table in {"counts": COUNTS, "lengths": lengths}.items():
        table = table.assign(gene_name=GENES)[["gene_name", *COUNTS]].rename_axis("gene_id")
        table.to_csv(tmp_path / f"salmon.merged.gene_{name}.tsv", sep="\t")
    close(aml.io.read(tmp_path / "salmon.merged.gene_counts.tsv").var["length"], LENGTH + 1.5)


def test_kallistos_bootstraps_are_no_samples(tmp_path):
    for sample in "pq":
        (tmp_path / sample).mkdir()
        for reads, name in enumerate(["abundance", "bs_abundance_0", "bs_abundance_11"]):
            rows = f"target_id,length,eff_length,est_counts,tpm\nA,900,700,{30 + reads},750000\nB,900,700,10,250000\n"
            saved(tmp_path / sample, rows, f"{name}.tsv")
    for source in (tmp_path, sorted(tmp_path.glob("*/*.tsv"))):
        assert aml.io.read(source).to_df("counts")["A"].to_dict() == {"p": 30, "q": 30}


@pytest.mark.parametrize(
    "header", ["FPKM,FPKM_conf_lo,FPKM_conf_hi,FPKM_status", "q0_FPKM,q0_conf_lo,q0_conf_hi,q0_status"]
)
def test_what_cufflinks_gave_up_on_is_missing(tmp_path, header):
    rows = "KIT,7.5,1,9,OK\nHBB,0,0,0,HIDATA\nWT1,0,0,0,OK\nMPO,0,0,0,FAIL\nCD34,0.5,0,1,LOWDATA\n"
    with pytest.warns(aml.DataWarning, match="did not measure 'HBB', 'MPO'"):
        adata = aml.io.read(saved(tmp_path, f"tracking_id,{header}\n{rows}"))
    close(adata.X, [[7.5, np.nan, 0, np.nan, 0.5]])


def test_nanostrings_controls_are_no_part_of_the_library(tmp_path):
    rows = (
        "CodeClass,Name,Accession,Count\nPositive,POS_A(128),ERCC_1,9000\nNegative,NEG_A(0),ERCC_2,4\n"
        "SpikeIn,osa-miR414,X,70\nEndogenous1,KIT,NM_1,5\nEndogenous1,WT1,NM_2,0\nHousekeeping,ACTB,NM_3,90\n"
    )
    for name in "pq":
        saved(tmp_path, f"<Header>\nFileVersion,1.7\n</Header>\n<Code_Summary>\n{rows}</Code_Summary>\n", f"{name}.RCC")
    for source in (tmp_path, tmp_path / "p.RCC"):
        adata = aml.io.read(source)
        assert adata.to_df().loc["p"].to_dict() == {"KIT": 5, "WT1": 0, "ACTB": 90}
        assert adata.obs.loc["p", ["POS_A(128)", "osa-miR414"]].tolist() == [9000, 70]


@pytest.mark.parametrize("cells", ["-", "", "NA", ["-"] * 299 + ["novel"]])
@pytest.mark.parametrize("position", [0, 4])
@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
def test_an_empty_column_is_no_sample(tmp_path, cells, position):
    table = COUNTS.copy()
    table.insert(position, "KEGG", cells)
    assert_counts(aml.io.read(saved(tmp_path, table.to_csv())))


def test_an_empty_column_in_a_series_is_a_failed_sample(tmp_path):
    assert aml.io.read(saved(tmp_path, COUNTS.assign(u5="NA").to_csv())).n_obs == 5


@pytest.mark.parametrize("kind", [object, "category"])
def test_other_patients_of_a_clinical_table_are_only_counted(tmp_path, kind):
    clinical = pd.DataFrame({"id": [*COUNTS, "Other1", "Other2"], "name": [*"abcd", "Other3", "Other4"]}, dtype=kind)
    adata = aml.io.read(COUNTS, clinical=clinical)
    assert adata.uns["pyaml_states"]["join"]["n_rows_without_sample"] == 2
    assert "Other" not in repr([adata.uns, *(adata.obs[name] for name in adata.obs)])


SETS = {"EARLY": ["CD34", "HLF", "AVP"], "LATE": ["MPO", "ELANE", "AZU1", "CTSG"], "B": ["CD19", "PAX5", "EBF1"]}


@pytest.mark.parametrize("description", [[], ["na"], [""], ["cells of a kind"]])
@pytest.mark.parametrize("name", ["a.gmt", "a.gmx", "columns.txt"])
@pytest.mark.filterwarnings("ignore:The sets in")
def test_gene_sets_in_rows_or_columns_with_or_without_descriptions(tmp_path, name, description):
    table = pd.DataFrame([[key, *description, *genes] for key, genes in SETS.items()])
    text = (table if name == "a.gmt" else table.T).to_csv(sep="\t", header=False, index=False)
    assert aml.io.read_gmt(saved(tmp_path, text, name)) == SETS


def test_a_regulator_may_describe_its_targets(tmp_path):
    assert aml.io.read_gmt(saved(tmp_path, "GATA1_up\tGATA1\tHBB\tKLF1\n")) == {"GATA1_up": ["HBB", "KLF1"]}


@pytest.mark.parametrize("row", [0, 2])
def test_text_among_weights_is_named(tmp_path, row):
    weights = pd.DataFrame({"Weight": ["0.5", "-1", "2", "1e-2"]}, ["KIT", "NA", "MPO", "WT1"])
    assert read_weights(saved(tmp_path, weights.to_csv()))["coef"].to_dict() == {
        "KIT": 0.5,
        "NA": -1,
        "MPO": 2,
        "WT1": 0.01,
    }
    weights.iloc[row] = "see note"
    with pytest.raises(aml.InputError, match=f"'see note' in column 'Weight', row '{weights.index[row]}'"):
        read_weights(saved(tmp_path, weights.to_csv()))
