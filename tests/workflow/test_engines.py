"""R's engine changes the tables, and not what the report concludes."""

import pandas as pd
import pytest

from pyaml_states.workflow import blocks
from pyaml_states.workflow.names import Names
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.step import Analysis, Table
from pyaml_states.workflow.steps import comparison, competing, hierarchy, survival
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


def test_the_reports_tables_name_their_test():
    adata, (fine_gray, hazards, added) = sections("native")
    for section, key in ((fine_gray, "fine_gray"), (hazards, "cox"), (added, "added_value")):
        table = next(block for block in section.blocks if isinstance(block, Table) and "p_value" in block.frame)
        shown = str(blocks.prepare(table, Names(adata, {})))
        assert all(name in shown for name in adata.uns[key]["table"]["test"])


def test_the_hierarchys_log_rank_test_follows_the_engine():
    tables = {}
    findings = {}
    for engine in ("native", "r"):
        analysis = Analysis(cohort()[:9].copy(), Options(time="time", event="event", engine=engine))
        findings[engine] = hierarchy._survival_finding(analysis, "a")
        tables[engine] = analysis.adata.uns["ccc_logrank"]["table"]
    assert tables["native"]["test"].tolist() == ["log-rank, permuted"]
    close(tables["r"]["p_value"], tables["native"]["p_value_textbook"], 1e-7)
    assert findings["r"].p_value == findings["native"].p_value
