"""The measured results, kept in a file per topic, and the manual's page that is written from them."""

from pathlib import Path
from textwrap import fill
from typing import Any

import pandas as pd

from .harness import Check, checks_of, topic_names

RESULTS = Path(__file__).parent / "results"
PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
START = "<!-- Written by `make calibrate`, from here -->"
END = "<!-- to here -->"

TITLES = {
    "beat_aml": "Beat AML",
    "contrasts": "Genes and sets that pass by chance",
    "deconvolution": "Cell-type fractions",
    "progression": "The disease axis of a time series",
    "workflow": "A whole run",
}
IN_VIEW = "All these rows were used while the methods were developed."
# Which of a topic's rows were in view when a rule was chosen. Such rows can flatter it.
TUNING = {
    "beat_aml": "None of these rows was used to choose a rule. They were first measured after the rules were fixed.",
    "comparisons": "The `compare_groups` rows with unequal sizes or spreads, and those with skewed or linear values, "
    "were used to choose when it pools the groups' variances. The other rows were not used to choose a rule.",
    "contrasts": "A run counts as false if any gene has q < 0.05 by Wilcoxon's tests, or any of 500 sets of CGP. "
    "Unless the row says otherwise, TARGET has 4,000 random genes. Its plain comparison, 3 v 3 and 4 pairs were used "
    "to choose the test of the sets, 150 v 5 the allowance for skewed ties, and its pairs with a batch the degrees of "
    "freedom for such pairs. The other rows chose no rule.",
    "deconvolution": "The mixtures of GSE74246's blasts were used to set the interval of the leukaemic share, and "
    "TARGET trained the marrow model. The other rows were used while the methods were developed.",
    "dynamics": IN_VIEW,
    "gene_sets": IN_VIEW,
    "networks": "The rows for p-values were used to choose how the groups are centred before they are permuted. The "
    "intervals have no tuned constant.",
    "progression": "The method was developed on other random draws of this simulation.",
    "states": "The `state_space` rows with a more spread-out group were used to choose its test. The `state_events` "
    "row of 2 v 4 led to its rule that the groups must separate. The barrier's test was tuned on simulated flat "
    "densities.",
    "surprisal": IN_VIEW,
    "survival": "The rows with repeated samples, a small group or up to 40 patients were used to choose the tests for "
    "few patients, and the sizes from which the textbook test applies. The row on the gain in AUC was used to choose "
    "its interval.",
    "workflow": "This row was not itself used to choose a rule, but its cohort was used for the tools' rules.",
}

Rows = dict[str, dict[str, Any]]


def load(topic: str) -> Rows:
    """The topic's results, by the name of their check."""
    path = RESULTS / f"{topic}.tsv"
    if not path.exists():
        return {}
    rows = pd.read_csv(path, sep="\t").to_dict("records")
    return {f"{row['tool']}: {row['output']}: {row['setting']}": row for row in rows}


def save(topic: str, check: Check, row: dict[str, Any]) -> None:
    """Replace one check's result, and drop those of checks that no longer exist."""
    rows = load(topic) | {check.name: row}
    table = pd.DataFrame([rows[known.name] for known in checks_of(topic) if known.name in rows])
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(RESULTS / f"{topic}.tsv", sep="\t", index=False, float_format="%.4f")


def page() -> str:
    """The manual's page, with its tables as the results now stand."""
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(START)
    tables = "\n\n".join(_section(topic) for topic in topic_names())
    return f"{before}{START}\n\n{tables}\n\n{END}{rest.partition(END)[2]}"


def _section(topic: str) -> str:
    rows = load(topic)
    checks = [check for check in checks_of(topic) if check.name in rows]
    caveats = list(dict.fromkeys(check.caveat for check in checks if check.caveat))
    lines = [
        f"### {TITLES.get(topic, topic.replace('_', ' ').capitalize())}",
        "",
        *([fill(TUNING[topic], 120), ""] if topic in TUNING else []),
        "| Tool | Output | Setting | Runs | With no effect | Refused | Added effect | Power |",
        "|---|---|---|---|---|---|---|---|",
        *(_line(check, rows[check.name], caveats) for check in checks),
    ]
    notes = [f"\n({number}) {caveat}" for number, caveat in enumerate(caveats, 1)]
    return "\n".join(lines + notes)


def _line(check: Check, row: dict[str, Any], caveats: list[str]) -> str:
    result = describe(check, row)
    if check.caveat:
        result += f" ({caveats.index(check.caveat) + 1})"
    found = f"{row['power']:.0%}" if check.effect else ""
    cells = [f"`{check.tool}`", check.output, check.setting, row["runs"], result, f"{row['refused']:.0%}"]
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in [*cells, check.effect, found]) + " |"


def describe(check: Check, row: dict[str, Any]) -> str:
    if check.kind == "interval":
        return f"covers {1 - row['error']:.1%}"
    return f"{row['error']:.1%} false"
