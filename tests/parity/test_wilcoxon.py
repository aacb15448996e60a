import numpy as np
import pytest

import pyaml_states as aml
from tests.helpers import close, plain_r

pytestmark = pytest.mark.r("edgeR")
SCRIPT = """
sizes <- edgeR::calcNormFactors(t(x), method = "RLE") * rowSums(x)
log <- log2(x / sizes * 1e6 + 1)[, 1:150]
ill <- d$group == "AML"
test <- function(y) suppressWarnings(wilcox.test(y[ill], y[!ill], paired = {paired}))$p.value
cbind(apply(log, 2, test), colMeans(log[ill, ]) - colMeans(log[!ill, ]))
"""


@pytest.mark.parametrize(("n", "paired"), [(12, False), (55, False), (12, True), (55, True)])
def test_equals_wilcox_test_on_edger_s_median_ratios(n, paired):
    adata = aml.datasets.simulate_cohort(2 * n, 1000)
    adata.obs["group"] = ["healthy"] * n + ["AML"] * n
    adata.obs["who"] = [f"p{i % n}" for i in range(2 * n)]
    adata.X[:, :30] *= np.random.default_rng(0).random((2 * n, 30)) < 0.6  # ties, and pairs that do not change
    adata.X[n:, 100:130] *= 4
    aml.pp.set_scale(adata, "counts")
    subject = "who" if paired else False
    table = aml.tl.differential(adata, "group", "AML", control="healthy", subject=subject, filter_genes=False)
    expected = plain_r(SCRIPT.format(paired=str(paired).upper()), x=adata.X, d=adata.obs[["group"]])
    close(table[["p_value_textbook", "log2_fc"]][:150], expected, 1e-8)


def test_the_crosscheck_repeats_the_rank_tests_and_notices_a_change():
    adata = aml.datasets.simulate_cohort(50, 1000)
    adata.obs["who"] = [f"p{i % 40}" for i in range(50)]
    adata.layers["tpm"] = adata.X / adata.X.sum(axis=1, keepdims=True) * 1e6
    sides = {"groupby": "group", "group": "AML", "control": "healthy"}
    aml.tl.differential(adata, **sides, subject="who", covariates="sex", key_added="adjusted")
    aml.tl.differential(adata, **sides, subject=False, layer="tpm", key_added="linear")
    aml.tl.differential(adata, **sides, subject=False, columns=["age", "true_fractions:stem"], key_added="columns")
    aml.tl.enrich(adata, aml.tl.differential(adata, **sides, subject=False), aml.datasets.simulate_gene_sets(10, 1000))
    table = aml.crosscheck(adata)
    assert table["verdict"].str.startswith("agrees").all() and not table.attrs["failed"], table.to_string()
    adata.uns["differential"]["table"]["log2_fc"] *= 1.01
    assert aml.crosscheck(adata).loc["differential", "verdict"] == "differs"
