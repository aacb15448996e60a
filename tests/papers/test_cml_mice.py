import pytest

import pyaml_states as aml
from tests.helpers import close

pytestmark = pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")


def test_published_kde_points(data):
    mice = aml.datasets.cml_mice()
    aml.tl.critical_points(
        mice, x="CML_space", disease_side="low", method="kde", mask_obs=mice.obs["Group"] == "B", n_boot=0
    )
    close(mice.uns["critical_points"]["points"], [138.6, 111.9, -43.9, -125.5, -208.5], 1.5)


def test_published_msd_slopes(data):
    mice = aml.datasets.cml_mice()
    mice.obs["x"] = (mice.obs["CML_space"] + 208.51554) / (138.55368 + 208.51554)
    aml.tl.fit_dynamics(
        mice, subject="mouse_id", timepoint="timepoint", x="x", disease_side="low", groupby="Group", method="msd"
    )
    close(2 * mice.uns["fit_dynamics"]["table"].loc[["B", "C"], "diffusion"], [0.086243543, 0.002509334], 1e-6)
