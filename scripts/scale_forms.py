"""Save two real cohorts in every form, and count which give the right results. Rewrites the table in docs/scales.md.

Usage: python scripts/scale_forms.py DATA, where DATA holds published/gse74246_counts.tsv.gz and target_aml/.
"Right" is what plain arithmetic gives from the saved numbers and their true meaning.
"""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import pyaml_states as aml
from pyaml_states.pp._match import gene_lengths, translate

PAGE = Path(__file__).parents[1] / "docs/scales.md"
FILES = {"TARGET": "target_aml/counts.tsv.gz", "GSE74246": "published/gse74246_counts.tsv.gz"}
N_SAMPLES = 8
PANEL_SIZE = 500
TOLERANCE = {"score": 0.01, "fractions": 0.005}
GENES = ("all", "expressed", "panel")
# What the values are, and the unit to declare.
UNITS = {"counts": "counts", "fractional counts": "counts", "CPM": "cpm", "TPM": "tpm", "RPKM": "fpkm"}
UNUSUAL = {
    "CPM, long lost": "cpm",
    "TPM, short lost": "tpm",
    "TPM, long lost": "tpm",
    "TPM of rounded FPKM": "tpm",
    "FPKM, short lost": "fpkm",
    "FPKM, long lost": "fpkm",
    "FPKM-UQ": "fpkm",
    "array, floor 0": "intensity",
    "array, floor 20": "intensity",
}
FORMS_OF_UNUSUAL = ("as they are", "to 0.01", "log2(x + 1)")

Step = Callable[[pd.DataFrame], pd.DataFrame]
# How the values are saved: the scale to declare, the way there, and the way back.
FORMS: dict[str, tuple[str, Step, Step]] = {
    "as they are": ("linear", lambda x: x, lambda x: x),
    "to 0.01": ("linear", lambda x: x.round(2), lambda x: x),
    "to whole numbers": ("linear", lambda x: x.round(), lambda x: x),
    "log2(x + 1)": ("log2p1", lambda x: np.log2(x + 1), lambda x: 2**x - 1),
    "ln(x + 1), to 0.01": ("log1p", lambda x: np.log1p(x).round(2), np.expm1),
    "log2(x + 0.001)": ("log2", lambda x: np.log2(x + 0.001).round(4), lambda x: (2**x - 0.001).clip(lower=0)),
}


@dataclass(frozen=True)
class Case:
    unit: str
    form: str
    genes: str
    declared: bool
    single: bool = False


class Cohort:
    """Genes × samples, under current symbols, in each unit."""

    def __init__(self, path: Path) -> None:
        counts = pd.read_csv(path, sep="\t", index_col=0)
        # Odd columns, which are not among those of TARGET that the table of typical genes was made from.
        counts = counts.iloc[:, 1 :: 2 * (counts.shape[1] // (2 * N_SAMPLES))].iloc[:, :N_SAMPLES].astype(float)
        counts = counts.groupby(np.array(translate(counts.index.tolist()))).sum()
        kilobases = pd.Series(gene_lengths(AnnData(var=counts[[]])), counts.index).dropna() / 1000
        counts = counts.loc[kilobases.index]
        rng = np.random.default_rng(0)
        shared_reads = rng.random((len(counts), 1)) < 0.5
        rates = counts.div(kilobases, axis=0)
        self.kilobases = kilobases
        self.units = {
            "counts": counts,
            "fractional counts": counts * np.where(shared_reads, rng.uniform(0.9, 1.1, counts.shape), 1),
            "CPM": counts / counts.sum() * 1e6,
            "TPM": rates / rates.sum() * 1e6,
            "RPKM": rates / counts.sum() * 1e6,
        }
        self._add_unusual(counts, rng)
        self.signature = aml.datasets.hemlin9()
        self.signature.index = pd.Index(translate(self.signature.index.tolist()), name=self.signature.index.name)
        self.signature = self.signature[self.signature.index.isin(counts.index)]
        self.weights = aml.datasets.score_weights("lsc17")
        self.weights.index = pd.Index(translate(self.weights.index.tolist()))
        needed = self.signature.index.union(self.weights.index)
        others = rng.choice(counts.index.difference(needed), PANEL_SIZE - len(needed), replace=False)
        expressed = counts.index[self.units["CPM"].median(axis=1) > 1]
        self.genes = {"all": counts.index, "expressed": needed.union(expressed), "panel": needed.union(others)}
        self._expected: dict[tuple[str, str], dict[str, np.ndarray]] = {}

    def _add_unusual(self, counts: pd.DataFrame, rng: np.random.Generator) -> None:
        """Simulated from the real counts: biased libraries, GDC's upper-quartile FPKM, and arrays."""
        kept = {"short": (self.kilobases / 2.5).clip(upper=1) ** 1.2, "long": (2 / self.kilobases).clip(upper=1)}
        for lost, share in kept.items():
            reads = counts.copy()
            reads[:] = rng.binomial(counts.astype(int), share.to_numpy()[:, None])
            rates = reads.div(self.kilobases, axis=0)
            self.units[f"CPM, {lost} lost"] = reads / reads.sum() * 1e6
            self.units[f"TPM, {lost} lost"] = rates / rates.sum() * 1e6
            self.units[f"FPKM, {lost} lost"] = rates / reads.sum() * 1e6
        rounded = self.units["RPKM"].round(2)
        self.units["TPM of rounded FPKM"] = rounded / rounded.sum() * 1e6
        self.units["FPKM-UQ"] = counts.div(self.kilobases, axis=0) / counts[counts > 0].quantile(0.75) * 1e6
        signal = (30 * self.units["TPM"] ** 0.8 + rng.normal(0, 60, counts.shape)).round()
        for floor in (0, 20):
            self.units[f"array, floor {floor}"] = signal.clip(lower=floor)

    def expected(self, unit: str, form: str) -> dict[str, np.ndarray]:
        if (unit, form) not in self._expected:
            _, forward, back = FORMS[form]
            linear = back(forward(self.units[unit]))
            if "counts" in unit or unit == "FPKM-UQ":
                linear = linear / linear.sum() * 1e6
            score = self.weights @ np.log2(linear.loc[self.weights.index] + 1)
            if (UNITS | UNUSUAL)[unit] in ("counts", "cpm"):
                linear = linear.div(self.kilobases, axis=0)
            plain = AnnData(linear.loc[self.signature.index].T)
            aml.pp.set_scale(plain, "linear", unit="intensity", check=False)  # which nothing converts
            self._expected[unit, form] = {"score": score.to_numpy(), "fractions": self.fractions(plain)}
        return self._expected[unit, form]

    def fractions(self, adata: AnnData) -> np.ndarray:
        aml.tl.deconvolve(adata, self.signature)
        return adata.obsm["fractions"].to_numpy()

    def score(self, adata: AnnData) -> np.ndarray:
        aml.tl.score(adata, "lsc17")
        return adata.obs["lsc17"].to_numpy()

    def outcomes(self, case: Case) -> Iterator[str]:
        """For the score and for the fractions: "right", "refused" or "WRONG"."""
        scale, forward, _ = FORMS[case.form]
        table = forward(self.units[case.unit].loc[self.genes[case.genes]])
        adata = AnnData(table.iloc[:, : 1 if case.single else None].T).copy()
        for result, compute in (("score", self.score), ("fractions", self.fractions)):
            try:
                if case.declared and result == "score":
                    aml.pp.set_scale(adata, scale, unit=(UNITS | UNUSUAL)[case.unit])
            except aml.InputError:
                yield from ("refused", "refused")
                return
            try:
                found = compute(adata)
            except aml.InputError:
                yield "refused"
                continue
            error = np.abs(found - self.expected(case.unit, case.form)[result][: adata.n_obs]).max()
            yield "right" if error <= TOLERANCE[result] else "WRONG"


def cell(outcomes: list[tuple[str, ...]]) -> str:
    """One letter for the score and one for the fractions, over the cohorts and their single samples."""
    letters = []
    for found in map(set, zip(*outcomes, strict=True)):
        letters.append("WRONG" if "WRONG" in found else {"right": "✓", "refused": "–"}.get("".join(found), "~"))
    return " ".join(letters)


def main(data: Path) -> None:
    warnings.simplefilter("ignore", aml.DataWarning)
    cohorts = [Cohort(data / name) for name in FILES.values()]
    columns = " | ".join(f"{genes.title()}, declared | {genes.title()}" for genes in GENES)
    lines = [f"| Values | Saved | {columns} |", "|---" * 8 + "|"]
    tally: Counter[str] = Counter()
    for unit, form in [*product(UNITS, FORMS), *product(UNUSUAL, FORMS_OF_UNUSUAL)]:
        if unit == "counts" and form.startswith("to "):
            continue
        cells = []
        for genes, declared in product(GENES, (True, False)):
            cases = [Case(unit, form, genes, declared, single) for single in (False, True)]
            outcomes = [tuple(cohort.outcomes(case)) for cohort in cohorts for case in cases]
            tally.update(outcome for pair in outcomes for outcome in pair)
            cells.append(cell(outcomes))
        lines.append(f"| {unit} | {form} | {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    counted = f"{tally['right']} are right, {tally['refused']} refused and {tally['WRONG']} wrong"
    table = "\n".join([f"Of {tally.total()} results, {counted}.", "", *lines])
    PAGE.write_text(re.sub(r"(?s)(<!-- forms -->\n).*(<!-- /forms -->)", rf"\1{table}\n\2", PAGE.read_text()))
    print(counted)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
