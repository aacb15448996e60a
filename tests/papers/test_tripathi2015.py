import pyaml_states as aml
from tests.helpers import TE, close, tsv


def test_remission_is_lowest_and_relapse_highest(data):
    adata = aml.datasets.bullinger2004()
    table = aml.tl.group_ccc(adata, None, "outcome", n_null=20, n_perm=0)
    assert len(adata.uns["group_ccc"]["params"]["genes"]) == 130
    assert table["ccc_norm"].sort_values().index.tolist() == ["remission", "refractory", "relapse"]


def test_equation_3_predicts_relapse(data):
    adata, atlas = aml.datasets.bullinger2004(), aml.datasets.tissue_atlas()
    clones = tsv(data / "bullinger2004/predictor_clones.tsv").query("in_matrix and symbol_current in @atlas.index")
    aml.tl.sample_ccc(adata, clones["symbol_2004"].unique(), tissues=atlas, allow_scale_mismatch=True)
    assert len(adata.uns["sample_ccc"]["params"]["genes"]) == 89
    close(aml.tl.roc(adata, "ccc", "outcome", "relapse", control="remission")["auc"], 0.68, 0.005)
    close(aml.tl.logrank(adata, "ccc", **TE, split="mean")["hr"], 1.99, 0.005)
