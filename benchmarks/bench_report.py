"""Writing the pages and the tables for many samples, apart from the analysis."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import pyaml_states as aml
from pyaml_states.datasets._simulate_clinic import simulate_clinic
from pyaml_states.workflow import cards, report, workbook
from pyaml_states.workflow.card_form import card_form
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.step import Analysis

from .timing import compare, seconds

N_SAMPLES = 5000


def main() -> None:
    """Composition and three scores: a reference of 200 simulated samples, and its results repeated."""
    cohort = simulate_clinic(200)
    with warnings.catch_warnings(action="ignore"):
        aml.tl.composition(cohort)
        for score in ("lsc17", "plsc6", "aps"):
            aml.tl.score(cohort, score)
        reference = aml.Reference.from_adata(cohort)
        adata = cohort[[number % cohort.n_obs for number in range(N_SAMPLES)], :1].copy()
    adata.obs_names = [f"S{number}" for number in range(N_SAMPLES)]
    analysis = Analysis(adata, Options())

    def page() -> str:
        analysis.cards = cards.make(adata, reference.models, reference.distributions, reference.n_samples)
        return report.render(analysis, [])

    print(f"The table and cards of {N_SAMPLES:,} samples: {seconds(page):.2g} s, {len(page()) / 1e6:.2g} MB")
    with TemporaryDirectory() as name:
        folder = Path(name)
        print(f"A file for each card: {seconds(lambda: _write_cards(analysis, folder), 1):.2g} s")
        samples = aml.get.samples(adata)
        ours = seconds(lambda: workbook.write_workbook(adata, folder / "ours.xlsx"), 1)
        peer = seconds(lambda: samples.to_excel(folder / "peer.xlsx", engine="openpyxl"), 1)
    compare(f"The workbook, {samples.size:,} cells", ours, "pandas with openpyxl", peer)


def _write_cards(analysis: Analysis, folder: Path) -> None:
    form = card_form(analysis, "card_page.html")
    for sample in range(N_SAMPLES):
        (folder / f"{sample}.html").write_text(form.filled(sample), encoding="utf-8")
