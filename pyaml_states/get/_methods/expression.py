"""Sentences on the values, the built-in models, deconvolution and gene sets."""

from collections.abc import Iterator

from ..._core.text import listed
from ...tl._deconvolution import is_hemlin9
from .described import Described, describes

_SOLVERS = {
    "svr": "linear ν-support vector regression, as in CIBERSORT (Newman et al. 2015) but without quantile "
    "normalisation",
    "weighted": "non-negative regression on relative errors, with Student’s t weights",
    "nnls": "non-negative least squares",
    "robust": "Huber’s robust regression",
    "lts": "least trimmed squares",
}
_COLLECTIONS = {
    "cgp": " of MSigDB’s collection of chemical and genetic perturbations (Liberzon et al. 2011)",
    "hallmark": " of MSigDB’s hallmark collection (Liberzon et al. 2015)",
    "go_bp": " of MSigDB’s collection of GO biological processes (Liberzon et al. 2011)",
}
_KERNELS = {
    "gaussian": "a Gaussian kernel", "binned": "a Gaussian kernel summed on a grid", "poisson": "a Poisson kernel",
    "none": "the empirical distribution of each gene",
}  # fmt: skip


@describes("map_genes")
def map_genes(step: Described) -> Iterator[str]:
    table = ", by a supplied table," if step.params.get("own_mapping") else ","
    yield f"Genes were named by their current symbols{table} and the rows of one gene were merged."


@describes("impute")
def impute(step: Described) -> Iterator[str]:
    if step.params["method"] == "knn":
        source = f"the {step.params['n_neighbors']} most similar genes (Troyanskaya et al. 2001)"
    else:
        source = f"each gene’s {step.params['method']}"
    yield f"Missing values were imputed from {source}."


@describes("check_samples")
def check_samples(step: Described) -> Iterator[str]:
    yield "Each sample’s lineage was read from marker genes."
    checks = step.call["checks"]
    if made := listed(checks.index[checks["n"] > 0]):
        yield f"Samples were flagged, but not removed, by checks for {made}."


@describes("subtype")
def subtype(_: Described) -> Iterator[str]:
    yield (
        "Genetic subtypes were predicted one sample at a time, by a linear discriminant trained on TARGET-AML (Bolouri "
        "et al. 2018), TCGA-LAML (Cancer Genome Atlas 2013) and Beat AML (Bottomly et al. 2022); a call needed a "
        "probability of 2/3."
    )


@describes("drug_response")
def drug_response(_: Described) -> Iterator[str]:
    yield "Ex vivo drug response was predicted by ridge regression trained on Beat AML’s assay (Bottomly et al. 2022)."


@describes("composition")
def composition(step: Described) -> Iterator[str]:
    yield (
        "Cellular composition was estimated one sample at a time, by non-negative regression on relative errors in "
        f"{step.params['n_genes']:,} genes, with profiles from the single cells of van Galen et al. 2019 under the "
        "leukaemic labels of Zeng et al. 2022."
    )


@describes("deconvolve")
def deconvolve(step: Described) -> Iterator[str]:
    params = step.params
    signature = step.call["signature"]
    title = "the HemLin9 signature (Han et al. 2024)" if is_hemlin9(signature) else "a signature"
    yield (
        f"Fractions of {signature.shape[1]} cell types were estimated on {params['n_genes']:,} genes of {title} by "
        f"{_SOLVERS[params['method']]}."
    )
    if params.get("conversion", "none") != "none":
        yield f"For that, expression was first {params['conversion']}."
    if params.get("batch_correction"):
        yield "Each gene was adjusted for the difference of platform, after B-mode of Newman et al. 2019."
    if params.get("n_perm"):
        yield f"Each sample’s fit was compared with those of {params['n_perm']:,} random mixtures."


@describes("build_signature")
def build_signature(step: Described) -> Iterator[str]:
    yield (
        f"A signature was built as in Han et al. 2024, from up to {step.params['n_genes']} markers of each level of "
        f"{step.names('groupby')}, which limma (Ritchie et al. 2015) found by testing it against the rest."
    )


@describes("choose_signature")
def choose_signature(step: Described) -> Iterator[str]:
    yield (
        f"The signature’s size, {step.params['size']} markers for each cell type, was the one whose fractions gave the "
        "lowest cross-validated deviance in a Cox LASSO (Simon et al. 2011)."
    )


@describes("compare_deconvolution")
def compare_deconvolution(_: Described) -> Iterator[str]:
    yield (
        "Deconvolution methods were compared on simulated mixtures of held-out donors’ cells, with signatures built "
        "from the other donors."
    )


@describes("cell_type_expression")
def cell_type_expression(_: Described) -> Iterator[str]:
    yield (
        "Each cell type’s expression was estimated from the fractions, by the model of Rahmani et al. 2019 with priors "
        "as in Wang et al. 2021."
    )


@describes("faime", "gsva", "ssgsea")
def gene_set_scores(step: Described) -> Iterator[str]:
    params = step.params
    if step.call["tool"] == "faime":
        method = f"FAIME (Yang et al. 2012), with α = {params['alpha']:g}"
    elif step.call["tool"] == "ssgsea":
        method = f"ssGSEA (Barbie et al. 2009), with α = {params['alpha']:g}"
    else:
        # R has no binned kernel, and takes the exact one.
        kernel = "gaussian" if params["kcdf"] == "binned" and step.call["engine"] == "r" else params["kcdf"]
        method = f"GSVA (Hänzelmann et al. 2013), with {_KERNELS[kernel]}"
    n_sets = len(step.call["model"]["indptr"]) - 1
    sizes = f"at least {params['min_size']}"
    if "max_size" in params:
        sizes = f"{params['min_size']} to {params['max_size']}"
    collection = _COLLECTIONS.get(params.get("collection", ""), "")
    yield f"Each sample was scored on {n_sets:,} gene sets{collection} with {sizes} measured genes, by {method}."


@describes("pool_cohorts")
def pool_cohorts(step: Described) -> Iterator[str]:
    method = {"faime": "FAIME", "gsva": "GSVA", "ssgsea": "ssGSEA"}[step.params["method"]]
    centred = ", and each set was then standardised within its cohort" if step.params.get("center_cohorts") else ""
    yield (
        f"Cohorts were pooled by their {method} scores of gene sets, as in Yang et al. 2015: each sample’s scores were "
        f"standardised across the sets{centred}."
    )


@describes("reference")
def reference(step: Described) -> Iterator[str]:
    aligned = ", after each gene was aligned with that cohort’s" if step.params.get("align") else ""
    yield (
        f"The models of a reference cohort of {step.params['n_samples']:,} samples were applied without being fitted "
        f"again{aligned}."
    )
