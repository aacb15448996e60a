"""R's engine changes the tables, and not what the report concludes."""

import pandas as pd
import pytest

from pyaml_states.workflow import blocks
from pyaml_states.workflow.names import Names
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.step import Analysis, Table
from pyaml_states.workflow.steps import comparison, competing, survival
from tests.helpers import close
from tests.parity.test_prognosis import cohort

pytestmark = [pytest.mark.r("survival", "cmprsk"), pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")]


def sections(engine):
    adata = cohort()[:40].copy()
    options = {"time": "time", "event": "cause", "event_value": "1", "competing": "2", "covariates": "b"}
    analysis = Analysis(adata, Options(**options, engine=engine))
    analysis.markers["a"] = "A"
    return adata, [competing.compare(analysis), survival.fit_hazards(analysis), comparison.add_value(analysis)]


def test_findings_rest_on_the_calibrated_p_and_the_report_shows_both():
    native, ours = sections("native")
    in_r, theirs = sections("r")
    for key in ("fine_gray", "added_value"):
        table = native.uns[key]["table"]
        assert (table["p_value"] != table["p_value_textbook"]).any()
        close(in_r.uns[key]["table"]["p_value"], table["p_value_textbook"], 1e-7)
    close(*([one.p_value for section in both for one in section.findings] for both in (ours, theirs)), rtol=1e-6)
    assert any("the textbook test p" in one.detail for section in theirs for one in section.findings)


def test_a_second_p_is_shown_only_where_it_differs():
    frame = pd.DataFrame({"p_value": [0.2, 0.04], "p_value_calibrated": [0.2, 0.04], "p_value_textbook": [0.2, 0.01]})
    shown = blocks.prepare(Table("Tests", frame), Names(cohort(), {}))
    assert [column["title"] for column in shown["columns"]] == ["p, uncorrected", "Textbook p"]
