import numpy as np
import pytest
from scipy import stats

import pyaml_states as aml
from tests.pl.artists import draw, ticks


@pytest.fixture
def adata():
    return aml.datasets.simulate_cohort(60, 1000)


def test_a_volcano_of_scores_has_no_limit_on_the_fold_change(adata):
    table = aml.tl.differential(adata, "group", "AML", control="healthy", use="true_fractions")
    clear = stats.false_discovery_control(table["p_value"]) < 0.05
    up = (clear & (table["log2_fc"] > 0)).sum()
    assert up > 0 and table["log2_fc"].abs().max() < 1
    ax = draw(aml.pl.volcano, adata)
    assert ax.get_title("left") == f"{up} up, {clear.sum() - up} down"
    assert ax.get_xlabel() == "Difference"
    with pytest.raises(aml.InputError, match="compared scores"):
        aml.pl.differential_heatmap(adata)


def test_the_heat_map_has_each_side_s_strongest_genes_with_the_controls_first(adata):
    table = aml.tl.differential(adata, "group", "AML", control="healthy", mask_obs=np.arange(60) != 59)
    ax = draw(aml.pl.differential_heatmap, adata, n_genes=6)
    genes = ticks(ax.yaxis)
    assert list(np.sign(table.loc[genes, "log2_fc"])) == [1, 1, 1, -1, -1, -1]
    assert genes[0] == (table["log2_fc"] * -np.log10(table["p_value"])).idxmax()
    counts = adata.to_df()[:59]
    z = stats.zscore(np.log2(1e6 * counts[genes].div(counts.sum(axis=1), axis=0) + 1).to_numpy(), ddof=1)
    healthy = (adata.obs["group"] == "healthy").to_numpy()[:59]
    drawn = np.asarray(ax.images[0].get_array()).T
    np.testing.assert_allclose(np.sort(drawn[: healthy.sum()], axis=0), np.sort(z[healthy], axis=0), atol=1e-6)
    places = dict(zip(ticks(ax.xaxis), ax.get_xticks(), strict=True))
    assert places["healthy"] == (healthy.sum() - 1) / 2
    assert ax.get_title("left") == "6 of these 6 genes have q < 0.05"
