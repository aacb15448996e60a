"""Writes the API reference: the calls of the manual's first page, then a page for each topic.

A function goes to the topic of its module, so a new one needs no edit here.
"""

import re
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import pyaml_states as aml

DOCS = Path(__file__).parent
NAMESPACES = ("io", "pp", "tl", "get", "pl", "datasets")
TOP_LEVEL = ("Reference", "Landscape", "crosscheck", "InputError", "DataWarning")
HEADINGS = {"tl": "Further tools", "get": "Tables", "pl": "Plots"}
INTRODUCTION = """\
All examples follow ``import pyaml_states as aml``. ``aml.io`` reads and writes files, ``aml.pp`` prepares the data,
``aml.tl`` analyses them and :doc:`stores the results </results>`, ``aml.get`` returns tables, and ``aml.pl`` plots.
Each plot takes ``ax``, and returns the axes that it drew on.

The calls below do :doc:`the four common jobs </index>`. The other functions are listed by topic after them.
"""


@dataclass(frozen=True)
class Topic:
    page: str
    title: str
    main: str = ""  # the calls that most users need, in order of use
    modules: str = ""  # where its other functions are defined


TOPICS = [
    Topic(
        "files",
        "Reading and preparing data",
        "io.read pp.map_genes pp.set_scale get.clinical pp.set_clinical io.write",
        "io pp",
    ),
    Topic(
        "samples",
        "Sample checks, subtype and drug response",
        "tl.check_samples tl.subtype tl.drug_response",
        "tl._diagnosis pl._samples",
    ),
    Topic(
        "cell_types",
        "Cell types",
        "tl.composition pl.composition tl.deconvolve",
        "tl._deconvolution pl._composition pl._fractions",
    ),
    Topic(
        "survival",
        "Risk scores and survival",
        "tl.score tl.logrank pl.kaplan_meier tl.cox pl.forest tl.added_value",
        "tl._survival pl._survival pl._prognosis pl._markers",
    ),
    Topic(
        "groups",
        "Comparing groups",
        "tl.differential pl.volcano tl.enrich tl.compare_groups pl.distribution",
        "tl._compare pl._differential",
    ),
    Topic(
        "transition",
        "The disease axis and time series",
        "tl.state_space tl.critical_points tl.fit_dynamics tl.time_to_leukemia pl.trajectories",
        "tl._transition get._landscape pl._states pl._dynamics pl._genes methods.transition",
    ),
    Topic(
        "surprisal",
        "Surprisal analysis",
        "tl.surprisal pl.barcodes pl.fec",
        "tl._surprisal get._surprisal pl._surprisal pl._patients",
    ),
    Topic(
        "gene_sets",
        "Gene sets and their modules",
        "tl.gsva tl.faime pl.score_heatmap tl.dnm tl.rxa_gsp",
        "tl._gene_sets get._gene_sets pl._modules pl._relevance",
    ),
    Topic("hierarchy", "Network hierarchy", "tl.group_ccc tl.sample_ccc", "tl._networks pl._hierarchy"),
    Topic(
        "results",
        "Results, new samples and checks",
        "get.samples get.table get.methods_text Reference crosscheck",
        "get _core",
    ),
    Topic("datasets", "Published and simulated data", modules="datasets"),
]
OTHERS = Topic("others", "Other functions")  # from modules that no topic names


def public_names() -> list[str]:
    names = [f"{space}.{name}" for space in NAMESPACES for name in getattr(aml, space).__all__]
    return [*names, *TOP_LEVEL]


def topic_of(name: str) -> Topic:
    for topic in TOPICS:
        if name in topic.main.split():
            return topic
    module = attrgetter(name)(aml).__module__.removeprefix("pyaml_states.")
    for topic in TOPICS:
        if module.startswith(tuple(topic.modules.split())):
            return topic
    return OTHERS


def calls_by_job() -> dict[str, list[str]]:
    """The calls in each section of the first page, each where it first appears."""
    sections = re.split(r"^## ", (DOCS / "index.md").read_text(encoding="utf-8"), flags=re.MULTILINE)
    jobs: dict[str, list[str]] = {}
    seen = set()
    for section in sections:
        title = section.partition("\n")[0]
        for name in re.findall(r"aml\.(\w+\.\w+)\(", section):
            if name not in seen:
                jobs.setdefault(title, []).append(name)
            seen.add(name)
    return jobs


def heading(title: str, underline: str) -> str:
    return f"{title}\n{underline * len(title)}\n"


def path_of(name: str) -> str:
    # aml.crosscheck is a package as well as a function, and Sphinx finds the package first.
    return "crosscheck.crosscheck" if name == "crosscheck" else name


def summary_table(names: list[str]) -> str:
    rows = "".join(f"   {path_of(name)}\n" for name in names)
    return f".. currentmodule:: pyaml_states\n\n.. autosummary::\n   :nosignatures:\n\n{rows}"


def entry(name: str) -> str:
    if isinstance(attrgetter(name)(aml), type):
        return f".. autoclass:: pyaml_states.{name}\n   :members:\n"
    return f".. autofunction:: pyaml_states.{path_of(name)}\n"


def topic_page(topic: Topic) -> str:
    main = topic.main.split()
    groups = {"Main calls": main} if main else {}
    for name in public_names():
        if topic_of(name) is topic and name not in main:
            title = HEADINGS.get(name.partition(".")[0], "Others" if main else "Overview")
            groups.setdefault(title, []).append(name)
    parts = [heading(topic.title, "=")]
    for title, names in groups.items():
        parts += [f".. rubric:: {title}\n", summary_table(names)]
    for names in groups.values():
        parts += map(entry, names)
    return "\n".join(parts)


def index_page(topics: list[Topic]) -> str:
    parts = [heading("API reference", "="), INTRODUCTION]
    for job, names in calls_by_job().items():
        parts += [heading(job, "-"), summary_table(names)]
    pages = "".join(f"   api_{topic.page}\n" for topic in topics)
    parts += [heading("All functions, by topic", "-"), f".. toctree::\n   :maxdepth: 1\n\n{pages}"]
    return "\n".join(parts)


def write(folder: Path = DOCS / "generated") -> None:
    folder.mkdir(exist_ok=True)
    for page in folder.glob("*.rst"):  # an earlier build's page would describe its functions twice
        page.unlink()
    used = set(map(topic_of, public_names()))
    topics = [topic for topic in (*TOPICS, OTHERS) if topic in used]
    (folder / "api.rst").write_text(index_page(topics), encoding="utf-8")
    for topic in topics:
        (folder / f"api_{topic.page}.rst").write_text(topic_page(topic), encoding="utf-8")


if __name__ == "__main__":
    write()
