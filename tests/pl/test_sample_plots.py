import pyaml_states as aml
from tests.helpers import close
from tests.pl.artists import draw, texts


def test_the_flagged_samples_are_ringed_and_named(tmp_path):
    adata = aml.datasets.simulate_marrow(8)
    adata.X[1] = adata.X[0]
    aml.pp.set_scale(adata, "counts")
    aml.tl.check_samples(adata)
    aml.io.write(adata, tmp_path / "a.h5ad")
    ax = draw(aml.pl.sample_checks, aml.io.read(tmp_path / "a.h5ad"))
    points, rings = ax.collections
    close(points.get_offsets(), adata.obsm["sample_pca"])
    close(rings.get_offsets(), adata.obsm["sample_pca"].iloc[:2])
    assert set(texts(ax)) == set(adata.obs_names[:2])
    assert ax.get_title("right") == "simulated data"
