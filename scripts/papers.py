"""Recompute each paper's main results, and write docs/papers.md. A verdict follows from the figure beside it."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill

import numpy as np

import pyaml_states as aml
from pyaml_states.datasets._weights import TITLES

Row = tuple[str, str, str, bool | None]  # the result, the paper's figure, ours, and whether it reproduces
VERDICTS = {True: "Reproduced", False: "Not reproduced", None: "Not checkable"}
DATA = Path(os.environ.get("PYAML_STATES_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
DAYS = {"time": "os_days", "event": "os_event"}
OPENING = """# The papers' results

This page sets each paper's main results beside what the package computes. [Methods](methods.md) explains the methods,
and the [glossary](glossary.md) their terms.

| Verdict | Meaning |
| --- | --- |
| Reproduced | We get the published figure from the paper's data |
| Not reproduced | We get another figure or conclusion |
| Not checkable | The paper's data were not available to us. A figure from other data is given for comparison only |

`make papers` recomputes the page. The rows on TARGET-AML need [the test data](development.md#tests).
"""
INTRODUCTIONS = {
    "Han et al. 2024": "The authors published the cell-type fractions of their three cohorts, so the risk score, LSCA, "
    "can be trained and tested again. HR is the hazard ratio.",
    "Rockne et al. 2020": "The paper's AML mice were not available. The same group's CML mice (Frankhouser et al. "
    "2024) were analysed by the same method, and their positions on the disease axis are public.",
    "Uechi et al. 2024": "The sorted cells of GSE74246 stand in for the paper's cohorts. FEC is the free energy "
    "change, and λ0 the amplitude of the steady state.",
    "Yang et al. 2015": "The gene sets of the paper's two modules are public, but its pooled cohorts were not "
    "available.",
    "Tripathi and Deem 2015": "These results use the paper's own cohort (Bullinger et al. 2004). CCC, the cophenetic "
    "correlation, measures how hierarchical a gene network is. Eq. 2 builds a patient's network from the cohort, and "
    "Eq. 3 from an atlas of normal tissues. Here, reproduced means the same order, an AUC within 0.03, or a hazard "
    "ratio within 10%. The degree-only CCC keeps each gene's total link strength and nothing else; "
    "[the methods page](methods/hierarchy.md) says why that matters.",
}
FIGURES = """## Figures

These plots draw the papers' figures from your data. Each has an example in the [API reference](generated/api.rst).

| Paper | Figure | Plot in `aml.pl` |
| --- | --- | --- |
| Han | 1: fractions, with significance marks | `fractions`, `fractions_by_group(marks=)` |
| | 2 and 3: survival, hazard ratios, ROC curves | `kaplan_meier`, `forest`, `roc` |
| | 4A–F: heat map of gene-set scores; their correlations | `score_heatmap(tracks=)`, `score_correlations(marks=)` |
| Rockne | 2: state space, loadings, paths, potentials | `state_space`, `eigengenes`, `trajectories`, `potentials` |
| | 2E, 4A and 5B: a marker or gene against state | `marker`, `gene` |
| | 3A: radial histogram and heat map of eigengenes | `loading_angles`, `eigengene_heatmap` |
| | 4B: pathways as vectors | `pathway_vectors` |
| | 5: simulated paths, density, cohorts' survival | `simulated_paths`, `density`, `predicted_survival` |
| Uechi | 2 and 3: steady state and free energy change | `steady_state`, `fec`, `fec_landscape` |
| | 4: a patient's processes, and their network | `patient_processes`, `patient_network` |
| | 5: pairs of patients | `patient_pair` |
| | 6: Fokker–Planck over pseudotime | `density(over=, fokker_planck=True)` |
| Yang | 3A–B and 4: modules; survival and its empirical p | `module_network`, `kaplan_meier`, `empirical_p` |
| | 5: shared function; co-expression | `go_network`, `coexpression_volcano`, `coexpression_network` |
| Tripathi | Networks, trees and CCC by group | `gene_network`, `dendrogram`, `group_ccc` |

There is no plot for Han's Fig. 4G–I (set scores by cell type), Rockne's Fig. 1D (all genes, clustered) and 4C
(pathways by event), or Yang's Fig. 2B (FAIME's weights) and 3C (links from a commercial database).
"""


def joined(values: object, digits: int = 2) -> str:
    return ", ".join(f"{value:.{digits}f}" for value in np.ravel(values))


def han() -> Iterator[Row]:
    weights = aml.tl.lasso_cox(aml.datasets.lsca_cohort("gse37642"), **DAYS, rng=123)
    published = aml.datasets.score_weights("lsca")
    ours = weights["coef"][published.index]
    yield (
        "LSCA's weights: GMP, CMP, RApos, MEP, MPP",
        joined(published),
        joined(ours),
        np.allclose(ours, published, rtol=0, atol=1e-6),
    )
    for name, title, p, ratio in (
        ("tcga", "TCGA-LAML", "3.3e-04", "2.17, 1.40, 3.34"),
        ("beataml", "Beat AML", "4.3e-03", "1.20, 1.02, 1.43"),
    ):
        cohort = aml.tl.score(aml.datasets.lsca_cohort(name), "lsca", copy=True)
        ours = f"{aml.tl.logrank(cohort, 'lsca', **DAYS, subject=False)['p_value'].iloc[0]:.1e}"
        yield f"{title}: log-rank p", p, ours, ours == p
        model = aml.tl.cox(cohort, ["lsca", "age_60", "sex", "risk"], **DAYS, subject=False).loc["lsca"]
        ours = joined(model[["hr", "ci_low", "ci_high"]].astype(float))
        yield f"{title}: adjusted HR, and its 95% limits", ratio, ours, ours == ratio
    clustered = aml.tl.cox(cohort, ["lsca", "age_60", "sex", "risk"], **DAYS, subject="patient").loc["lsca", "p_value"]
    yield (
        "Beat AML: p of the adjusted HR",
        "< 0.03",
        f"{model['p_value']:.3f}; {clustered:.3f} clustered by patient",
        model["p_value"] < 0.03,
    )
    yield "HemLin9 from sorted cells", "361 genes", "Needs GSE24006", None
    yield (
        "LSCA's AUC against those of LSC17, APS and CTC",
        "No difference",
        "Needs the genome-wide cohort, and CTC's weights",
        None,
    )
    yield (
        "Stem cell gene sets correlate with LSCA, in bulk and by cell type",
        "Fig. 4",
        "Needs the genome-wide cohorts",
        None,
    )
    if (DATA / "target_aml").is_dir():
        yield from han_in_target()


def han_in_target() -> Iterator[Row]:
    """Children at diagnosis stand in for the adult cohorts of Fig. 3 and 4."""
    folder = DATA / "target_aml"
    children = aml.io.read(folder / "counts.tsv.gz", clinical=folder / "samples.tsv")
    children = children[children.obs["first_diagnosis_sample"].astype(str) == "True"].copy()
    aml.pp.map_genes(children)
    aml.tl.deconvolve(children, aml.datasets.hemlin9())
    scores = ["lsca", "lsc17", "aps"]
    for name in scores:
        aml.tl.score(children, name)
    areas = aml.tl.time_auc(children, scores, **DAYS, at=365 * np.arange(1, 6)).groupby("score")["auc"]
    ranges = "; ".join(f"{TITLES[name]} {areas.min()[name]:.2f} to {areas.max()[name]:.2f}" for name in scores)
    p_values = children.uns["time_auc"]["comparisons"].query("against == 'lsca'")["p_value"]
    yield (
        "Fig. 3: AUC at 1 to 5 years",
        "LSCA like the others",
        f"TARGET, {children.n_obs} children: {ranges}. LSCA differs at p < 0.05 in {(p_values < 0.05).sum()} of "
        f"{len(p_values)} paired tests",
        None,
    )
    row = aml.tl.added_value(children, "lsca", ["Age at Diagnosis in Days", "Risk group"], **DAYS, n_boot=0).iloc[0]
    ours = f"TARGET: HR {row['hr']:.2f} ({row['ci_low']:.2f} to {row['ci_high']:.2f}), p = {row['p_value']:.2f}"
    yield "LSCA, adjusted for age and risk group", "Still predicts", ours, None
    aml.tl.gsva(children, aml.datasets.lsc_gene_sets())
    aml.tl.pam(children)
    p_value = aml.tl.agreement(children, "pam", "lsca_group")["p_value"].iloc[0]
    association = "associated" if p_value < 0.05 else "not associated"
    yield (
        "Fig. 4: stem cell clusters are associated with high LSCA",
        "p = 3.0e-5 and 2.2e-16",
        f"TARGET: {association}, p = {p_value:.2g}",
        None,
    )


def rockne() -> Iterator[Row]:
    for result, figure in (
        ("PC2 is the disease axis", "11% of the variance"),
        ("Genes that change between states", "Table 2"),
        ("Predicted time to AML", "Close to the observed time"),
    ):
        yield result, figure, "Needs GSE133642", None
    mice = aml.datasets.cml_mice()
    aml.tl.critical_points(
        mice, x="CML_space", disease_side="low", method="kde", mask_obs=mice.obs["Group"] == "B", n_boot=0
    )
    ours, published = mice.uns["critical_points"]["points"], [138.6, 111.9, -43.9, -125.5, -208.5]
    yield (
        "The authors' CML mice: critical points",
        joined(published, 1),
        joined(ours, 1),
        np.allclose(ours, published, atol=1.5),
    )
    mice.obs["x"] = (mice.obs["CML_space"] + 208.51554) / (138.55368 + 208.51554)
    aml.tl.fit_dynamics(
        mice, subject="mouse_id", timepoint="sample_weeks", x="x", disease_side="low", groupby="Group", method="msd"
    )
    ours, published = mice.uns["fit_dynamics"]["table"].loc[["B", "C"], "msd_slope"], [0.086243543, 0.002509334]
    yield (
        "CML mice: slopes of the mean squared displacement, untreated and control",
        joined(published, 6),
        joined(ours, 6),
        np.allclose(ours, published, atol=1e-6),
    )


def left_out_mice() -> str:
    mice = aml.datasets.cml_mice()
    series = {"subject": "mouse_id", "timepoint": "sample_weeks", "x": "CML_space", "disease_side": "low"}
    dosing = {"A": (6, None), "D": (6, 10)}
    aml.tl.fit_dynamics(mice, **series, groupby="Group", time="end_weeks", event="died", dosing=dosing)
    fit = mice.uns["fit_dynamics"]["table"].loc["B"]
    times = [
        (
            name,
            f"{row.predicted:.1f} ({row.low:.1f} to {row.high:.1f})",
            f"{row.observed:.0f}" if row.event else f"Not by the last visit, at {row.observed:.0f}",
        )
        for name, row in aml.tl.validate_dynamics(mice).iterrows()
    ]
    names = ("Ours", "The other mice's Kaplan–Meier median", "A straight line")
    errors = mice.uns["validate_dynamics"]["errors"].map("{:.2f}".format).set_axis(names)
    paths = [
        (title, *aml.tl.validate_treatment(mice, group=arm).drop(columns="n").mean().map("{:.0f}".format))
        for arm, title in (("A", "A: oncogene switched off"), ("D", "D: nilotinib"))
    ]
    return "\n".join([
        "### Each CML mouse, predicted from the others\n",
        f"For the six untreated mice, `fit_dynamics` chooses the {fit['model']} model, and the papers' barrier is "
        f"{fit['barrier']}.\nEach mouse's time to leukaemia is predicted by a fit to the other five. The event is "
        f"death, or the first visit\npast the fitted threshold of {fit['threshold']:.0f}. These mice were also used "
        "while the model was developed.\n",
        markdown(("Mouse", "Predicted weeks from the first visit (90% interval)", "Observed weeks"), times),
        "The predictions are compared with two simple baselines. Smaller is better.\n",
        markdown(
            ("Mean error, weeks", "First visit", "Later visits", "All visits, including mouse 487"),
            list(errors.itertuples(name=None)),
        ),
        "A treated mouse's path is predicted from its visits before dosing. The errors are distances on the "
        "disease\naxis, on which health and the threshold lie about 400 apart.\n",
        markdown(("Arm", "Ours", "The mouse's last value", "The other mice's mean path"), paths),
    ])  # fmt: skip


def uechi() -> Iterator[Row]:
    cells = aml.tl.surprisal(aml.datasets.corces2016(), copy=True)
    steady, size = (
        cells.obsm["surprisal"]["process_0"],
        cells.obs["fec"].abs().groupby(cells.obs["group"], observed=True).median(),
    )
    yield "The steady state is invariant", "Fig. 2", f"GSE74246: λ0 varies by {steady.std() / steady.mean():.0%}", None
    ours = (
        f"GSE74246: {cells.uns['surprisal']['params']['n_processes']}; {cells.obs['surprisal_n_processes'].mean():.1f}"
    )
    yield "Number of processes; number active in a sample", "12 to 18; 1 to 3", ours, None
    yield (
        "FEC is higher in AML",
        "Higher",
        f"GSE74246: {size['leukemic'] / size['progenitor']:.1f} times that of progenitors",
        None,
    )
    yield "FEC peaks at the barrier, c2", "p = 0.004 against c1", "Needs TARGET or GSE133642", None
    aml.tl.state_space(cells, "group", control="progenitor", disease="leukemic", select="mi", subject="donor")
    row = cells.uns["state_space"]["table"].iloc[0]
    yield (
        "Selected genes separate normal from AML",
        "1,034 in Beat AML",
        f"GSE74246: {row['n_genes']:,}; cross-validated AUC {row['cv_auc']:.2f}",
        None,
    )


def yang() -> Iterator[Row]:
    sizes = [len(aml.datasets.yang_signature(name)) for name in ("lsc-", "lsc+")]
    yield "Genes in the two modules' sets", "30, 25", joined(sizes, 0), sizes == [30, 25]
    p = f"{aml.tl.overlap_probability(aml.datasets.yang_gene_sets('lsc-'))['p_value']:.1e}"
    yield "p-value of the six genes that the sets share", "3.6e-15", p, p == "3.6e-15"
    yield "DNM finds those modules", "Fig. 3", "Needs the pooled cohorts", None
    yield "RXA-GSP predicts survival", "Tables 3 and 4", "Needs the cohorts and the control sets", None
    genes = aml.datasets.yang_signature("lsc-")
    row = aml.tl.go_similarity(aml.datasets.cml_mice(), genes, ontology="MF").iloc[0]
    yield (
        "The 30 genes share molecular function",
        "75 pairs, p = 6e-5",
        f"{row['n_pairs']:.0f} pairs, p = {row['p_value']:.2g}, on a later GO",
        row["p_value"] < 0.05,
    )


def tripathi() -> Iterator[Row]:
    patients = aml.datasets.bullinger2004()
    table = aml.tl.group_ccc(patients, None, "outcome").loc[["remission", "refractory", "relapse"]]
    yield (
        "CCC rises from remission to refractory to relapse",
        "0.23, 0.26, 0.51",
        joined(table["ccc_norm"]),
        table["ccc_norm"].is_monotonic_increasing,
    )
    p = patients.uns["group_ccc"]["pairs"].query("group != 'refractory' and against != 'refractory'")["p_value"].iloc[0]
    yield "Relapse differs from remission", "p < 0.001, on resamples", f"p = {p:.2f}, permuting patients", p < 0.05
    risk = aml.tl.group_ccc(patients, None, "risk", n_perm=0)["ccc_norm"]
    yield "CCC rises from low to high risk", "Rising", joined(risk), risk.is_monotonic_increasing
    atlas = aml.datasets.tissue_atlas()
    cases = {"Eq. 2": (None, 0.67), "Eq. 3": (atlas, 0.70), "Eq. 3, with the atlas in log2": (np.log2(atlas), 0.70)}
    for name, (tissues, published) in cases.items():
        aml.tl.sample_ccc(patients, tissues=tissues, allow_scale_mismatch=True)
        area = aml.tl.roc(patients, "ccc", "outcome", "relapse", control="remission")["auc"].iloc[0]
        degree = patients.obs["ccc"].corr(patients.obs["ccc_degree_only"])
        yield (
            f"{name}: AUC for relapse",
            f"{published:.2f}",
            f"{area:.2f} (r = {degree:.3f} with the degree-only CCC)",
            abs(area - published) < 0.03,
        )
        if tissues is atlas:
            ratio = aml.tl.logrank(patients, "ccc", time="time", event="event", split="mean")["hr"].iloc[0]
            yield "Eq. 3: HR for a CCC above the mean", "2.04", f"{ratio:.2f}", abs(ratio / 2.04 - 1) < 0.1


def markdown(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ("---",) * len(header), *rows])


def main() -> None:
    warnings.simplefilter("ignore", aml.DataWarning)
    papers = {
        "Han et al. 2024": han,
        "Rockne et al. 2020": rockne,
        "Uechi et al. 2024": uechi,
        "Yang et al. 2015": yang,
        "Tripathi and Deem 2015": tripathi,
    }
    parts = [OPENING]
    for title, results in papers.items():
        rows = [(*row, VERDICTS[verdict if verdict is None else bool(verdict)]) for *row, verdict in results()]
        parts += [
            f"## {title}\n",
            fill(INTRODUCTIONS[title], 120, break_on_hyphens=False) + "\n",
            markdown(("Result", "Published", "Ours", "Verdict"), rows),
            *([left_out_mice()] if results is rockne else []),
        ]
    parts.append(FIGURES)
    (Path(__file__).parents[1] / "docs" / "papers.md").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
