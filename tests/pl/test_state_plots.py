import numpy as np
import pytest
from scipy import stats

import pyaml_states as aml
from tests.pl.artists import (
    BLUE,
    RED,
    assert_coloured_by,
    draw,
    image,
    legend,
    log_cpm,
    point_colours,
    points,
    same,
    texts,
    ticks,
    xy,
)


@pytest.fixture
def loadings(analysed):
    return aml.tl.eigengenes(analysed).dropna()


def tips(ax):
    return [arrow.xy for arrow in ax.texts if arrow.arrow_patch]


def test_state_space_has_the_disease_axis_upright_with_its_critical_points(analysed):
    ax = draw(aml.pl.state_space, analysed)
    other, x = points(ax).T
    same(x, analysed.obs["state_x"])
    same(other, np.asarray(analysed.obsm["X_state"])[:, 0])
    assert np.corrcoef(x, analysed.obs["true_x"])[0, 1] > 0.9
    assert_coloured_by(ax, analysed.obs["group"])
    same([line.get_ydata()[0] for line in ax.lines], analysed.uns["critical_points"]["points"])
    assert texts(ax) == ["c1", "c2", "c3"]


def test_potential_is_the_quartic_with_wells_at_c1_and_c3():
    adata = aml.datasets.simulate_states(300)
    aml.tl.critical_points(adata, x="x", disease_side="high", n_boot=0)
    call = adata.uns["critical_points"]
    ax = draw(aml.pl.potential, adata)
    grid, height = ax.lines[0].get_data()
    quartic = np.polynomial.Polynomial.fromroots(call["points"]).integ(lbnd=call["points"][0])
    same(height, call["steepness"] * quartic(grid), 1e-3)  # the plot interpolates a stored grid
    same(points(ax)[:, 0], adata.obs["x"])
    lift = points(ax)[:, 1] - np.interp(adata.obs["x"], grid, height)
    assert 0 < np.median(lift) < 0.1 * np.ptp(ax.get_ylim())


def test_gene_and_marker_against_the_state(analysed):
    ax = draw(aml.pl.gene, analysed, "SIM0301")
    same(points(ax), xy(analysed.obs["state_x"], log_cpm(analysed)["SIM0301"]), 1e-5)
    ax = draw(aml.pl.marker, analysed, "true_fractions:blast", color="sex")
    same(points(ax), xy(analysed.obs["state_x"], analysed.obsm["true_fractions"]["blast"]))
    assert_coloured_by(ax, analysed.obs["sex"])
    same([line.get_xdata()[0] for line in ax.lines], analysed.uns["critical_points"]["points"])


def test_eigengenes_are_red_within_the_angle(analysed, loadings):
    ax = draw(aml.pl.eigengenes, analysed, ["SIM0301", "SIM0600"], max_angle=45)
    inside = loadings["disease"] >= loadings["other"].abs()
    same(points(ax, 0), loadings.loc[~inside, ["other", "disease"]])
    same(points(ax, 1), loadings.loc[inside, ["other", "disease"]])
    assert point_colours(ax, 1).tolist() == [RED]
    same(tips(ax), loadings.loc[["SIM0301", "SIM0600"], ["other", "disease"]])
    assert tips(ax)[0][1] > 0 > tips(ax)[1][1]  # as simulated


def test_each_wedge_is_as_long_as_its_number_of_genes(analysed, loadings):
    ax = draw(aml.pl.loading_angles, analysed)
    directions = loadings[["other", "disease"]].to_numpy()
    directions = directions / np.hypot(*directions.T)[:, None]
    for wedges, genes in zip(ax.collections, (directions, directions[loadings["angle"] <= 30]), strict=True):
        middles = np.array([path.vertices[3] for path in wedges.get_paths()])
        lengths = np.hypot(*middles.T)
        same(lengths.sum(), len(genes))
        middles = middles[lengths > 0] / lengths[lengths > 0, None]
        same(lengths[lengths > 0], (genes @ middles.T > np.cos(np.radians(5))).sum(axis=0))


def test_eigengene_heatmap_is_against_the_controls_in_order_of_state(analysed, loadings):
    ax = draw(aml.pl.eigengene_heatmap, analysed, n_genes=5)
    genes = loadings[loadings["eigengene"]]["disease"].nlargest(5).index
    assert ticks(ax.yaxis) == [*genes, "group"]
    values = log_cpm(analysed)[genes]
    change = values - values[analysed.obs["group"] == "healthy"].mean()
    same(image(ax), change.loc[analysed.obs["state_x"].sort_values().index].T, 1e-5)


@pytest.mark.r("limma")
def test_eigengene_heatmap_keeps_to_the_genes_that_change_in_c3(analysed):
    with pytest.warns(aml.DataWarning, match="fewer than two subjects"):
        events = aml.tl.state_events(analysed, method="limma")
    ax = draw(aml.pl.eigengene_heatmap, analysed, n_genes=1000, tracks=[])
    assert 0 < len(image(ax)) == events["leukemia_eigengene"].sum() < events["eigengene"].sum()


def test_pathway_vectors_are_sums_of_loadings(analysed):
    name = "SIMULATED_DISEASE_UP"
    ax = draw(aml.pl.pathway_vectors, analysed, [name])
    genes = aml.datasets.simulate_gene_sets(40, 1000)[name]
    same(tips(ax), [aml.tl.eigengenes(analysed).loc[genes, ["other", "disease"]].sum()])
    assert list(legend(ax)) == [name]


@pytest.mark.r("limma")
def test_volcano_colours_the_changed_genes_by_direction(analysed):
    table = aml.tl.differential(analysed, "group", "AML", control="healthy", method="limma").dropna(subset="p_value")
    ax = draw(aml.pl.volcano, analysed)
    clear = stats.false_discovery_control(table["p_value"]) < 0.05
    down = clear & (table["log2_fc"] < -1)
    up = clear & (table["log2_fc"] > 1)
    assert up["SIM0301"]
    for i, rows in enumerate((~(up | down), down, up)):
        same(points(ax, i), xy(table["log2_fc"], -np.log10(table["p_value"]))[rows])
    assert [*point_colours(ax, 1), *point_colours(ax, 2)] == [BLUE, RED]
    assert ax.get_title("left") == f"{up.sum()} up, {down.sum()} down"
