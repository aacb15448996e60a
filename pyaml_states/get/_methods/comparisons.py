"""Sentences on comparisons of groups, associations and networks."""

from collections.abc import Iterator

from ..._core.text import listed
from .described import Described, describes

_PACKAGES = {
    "edger": "edgeR (Robinson et al. 2010)", "limma": "limma (Ritchie et al. 2015)",
    "voom": "limma-voom (Ritchie et al. 2015)", "wilcoxon": "rank tests",
}  # fmt: skip


def _contrast(step: Described) -> str:
    group = listed(step.given("group"), "or")
    control = listed(step.given("control"), "or") or "all the others"
    return f"{group} and {control} ({step.names('groupby')})"


def _repeats(step: Described) -> str:
    return f", allowing for repeated samples of one {step.params['subject']}" if step.given("subject") else ""


@describes("compare_groups")
def compare_groups(step: Described) -> Iterator[str]:
    yield (
        f"We compared {step.features} between {step.groups('groupby')}"
        f"{step.clause('within each level of', 'strata')}{_repeats(step)}{step.tests()}."
    )


@describes("composition_change")
def composition_change(step: Described) -> Iterator[str]:
    visits = f"from {listed(step.given('before'), 'or')} to {listed(step.given('after'), 'or')}"
    yield f"Changes in composition {visits} were tested within patients by the signed-rank test (Wilcoxon 1945)."


@describes("differential")
def differential(step: Described) -> Iterator[str]:
    params = step.params
    repeats = _repeats(step)
    if repeats and params["method"] == "edger":
        repeats = f", with each {params['subject']}’s samples in a group summed, and paired if most were in both groups"
    yield (
        f"We compared {step.features} between {_contrast(step)} by {_PACKAGES[params['method']]}"
        f"{step.clause('adjusted for', 'covariates')}{repeats}{step.tests()}."
    )
    if "scale" not in params or params["method"] == "limma":
        return
    n_tested = step.call["table"]["p_value"].count()
    if params.get("filter_genes") and n_tested < len(step.call["table"]):
        yield f"Weakly expressed genes were left out of that comparison, which left {n_tested:,}."
    if params["scale"] == "counts" and params.get("normalize", "none") != "none":
        yield f"Its library sizes were normalised by the {params['normalize']} method."


@describes("enrich")
def enrich(step: Described) -> Iterator[str]:
    params = step.params
    if "differential" in params:
        yield (
            f"Gene sets were tested between {_contrast(step)} by comparing their genes’ mean t with that of the "
            "other genes, with a variance that allows for the genes’ correlation and the spread of their true effects."
        )
        return
    yield (
        f"Gene sets were tested for their overlap with a list of {params['n_genes']:,} genes, among "
        f"{params['n_background']:,} measured ones{step.tests()}."
    )


@describes("correlate")
def correlate(step: Described) -> Iterator[str]:
    partners = step.features if "use" in step.params else "one another"
    yield (
        f"We correlated {step.names('scores')} with {partners}{step.clause('allowing for', 'strata')}, on one sample "
        f"of each patient{step.tests()}."
    )


@describes("agreement")
def agreement(step: Described) -> Iterator[str]:
    yield (
        f"We cross-tabulated {step.names('first')} against {step.names('second')}"
        f"{step.clause('within each level of', 'strata')}{step.tests()}."
    )


@describes("pam")
def pam(step: Described) -> Iterator[str]:
    yield (
        f"Samples were put into {step.params['n_clusters']} clusters by k-medoids (Kaufman and Rousseeuw 1990), by "
        f"their Euclidean distance in {len(step.given('features'))} of {step.features}."
    )


@describes("roc")
def roc(step: Described) -> Iterator[str]:
    yield (
        f"How well {step.names('marker')} tells apart {_contrast(step)} was measured by the area under the ROC curve"
        f"{step.in_r('pROC')}{step.tests()}."
    )


@describes("dnm")
def dnm(step: Described) -> Iterator[str]:
    n_perm = step.params["n_perm"]
    tested = f", and tested by up to {n_perm:,} permutations of the whole search" if n_perm else ""
    yield (
        f"Dynamic network mechanisms (Yang et al. 2015) were sought among {step.features} in "
        f"{step.groups('groupby')}{tested}."
    )


@describes("coexpression")
def coexpression(step: Described) -> Iterator[str]:
    params = step.params
    yield (
        f"Pairs of genes counted as co-expressed at Spearman’s |ρ| > {params['min_r']:g} and p < {params['max_p']:g}, "
        f"and were compared between {_contrast(step)}, as in Yang et al. 2015."
    )


@describes("go_similarity")
def go_similarity(step: Described) -> Iterator[str]:
    yield (
        f"Lin’s similarity of the genes’ GO terms ({step.params['ontology']}; GOSemSim, Yu et al. 2010) was compared "
        f"with that in {step.params['n_draws']:,} random sets."
    )


@describes("sample_ccc")
def sample_ccc(step: Described) -> Iterator[str]:
    others = "the other patients" if step.params["equation"] == 2 else "normal tissues"
    yield (
        f"Each sample’s network of {len(step.given('genes'))} genes was built from its differences from {others}, and "
        "its hierarchy was measured as the cophenetic correlation of commute-time distances (Tripathi and Deem 2015)."
    )


@describes("group_ccc")
def group_ccc(step: Described) -> Iterator[str]:
    yield (
        f"In each of {step.groups('groupby')}, the hierarchy of the co-expression network of "
        f"{len(step.given('genes'))} genes was measured as the cophenetic correlation of commute-time distances "
        "(Tripathi and Deem 2015)."
    )
    if step.params.get("n_perm"):
        yield f"The groups’ networks were compared by up to {step.params['n_perm']:,} permutations of the patients."


@describes("run")
def run(step: Described) -> Iterator[str]:
    if "correction" not in step.params:
        yield (
            "The leading principal components of log expression were tested against depth and each clinical column by "
            "rank tests, on one sample of each subject in each group."
        )
    elif step.call["table"]["p_value"].count() > 1:
        yield "The p-values of the report’s main findings were corrected together by Holm’s method (Holm 1979)."
