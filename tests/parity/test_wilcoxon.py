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
