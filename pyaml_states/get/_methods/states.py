"""Sentences on the disease axis, its dynamics, and surprisal analysis."""

from collections.abc import Iterator

from ..._core.text import listed
from .described import Described, describes

_FITS = {
    "polynomial": "by maximum likelihood of the stationary density",
    "two widths": "by maximum likelihood of two Gaussian wells",
    "centroids": "at the 2-means centroids and their midpoint",
}
_MODELS = {
    "auto": "A stable state, constant drift and Langevin dynamics in two wells (Rockne et al. 2020) were compared by "
    "how they predicted left-out subjects. They were",
    "drift": "A diffusion with constant drift was",
    "wells": "Langevin dynamics in two wells (Rockne et al. 2020) were",
}
_KINDS = {"stable": "a stable state", "drift": "constant drift", "wells": "two wells"}
_HELD_OUT = "Each subject’s samples were placed by a fit that left that subject out."


@describes("state_space")
def state_space(step: Described) -> Iterator[str]:
    params = step.params
    row = step.call["table"].iloc[0]
    groups = f"the controls from the other samples ({step.names('groupby')})"
    if row.get("axis") == "progression":
        yield (
            "The disease axis is the direction of the log expression in which the diseased subjects, at their worst "
            "visits, departed from the controls of the same age, clear of the directions in which the controls varied."
        )
        yield _HELD_OUT
    elif row.get("n_components", 1) > 1:
        yield (
            f"The disease axis is Fisher’s discriminant among the first {row['n_components']} principal components of "
            f"the centred log expression, which separates {groups}; it extends the single component of Rockne et al. "
            "2020."
        )
        yield _HELD_OUT
    elif "component" in params:
        yield f"The disease axis is principal component {row['component']} of the centred log expression."
    else:
        yield (
            f"The disease axis is the principal component of the centred log expression that best separated {groups}, "
            "as in Rockne et al. 2020."
        )
    if params.get("select") == "mi":
        yield "Its genes were selected by their mutual information with the groups (Gao et al. 2017)."
    if row.get("separation") != "untested" and params.get("n_perm"):
        test = "Progression was tested against" if "timepoint" in params else "Its cross-validation was repeated on"
        yield f"{test} labels shuffled among the subjects."


@describes("critical_points")
def critical_points(step: Described) -> Iterator[str]:
    if step.call.get("fit") not in _FITS:  # fit_dynamics stored them, and says how
        return
    intervals = ", with bootstrap intervals" if step.params.get("n_boot") else ""
    yield f"Critical points on the axis (Rockne et al. 2020) were placed {_FITS[step.call['fit']]}{intervals}."
    if "evidence" in step.call:
        yield "A barrier between the states was sought within each group."


@describes("state_events")
def state_events(step: Described) -> Iterator[str]:
    params = step.params
    package = "edgeR (Robinson et al. 2010)" if params["method"] == "edger" else "limma (Ritchie et al. 2015)"
    yield (
        f"Early, transition and persistent genes (Rockne et al. 2020) are from comparisons of the states with {package}"
        f", at q < {params['max_q']:g} and |log2 fold change| > {params['min_log2_fc']:g}."
    )


@describes("pathway_vectors")
def pathway_vectors(step: Described) -> Iterator[str]:
    yield "Each gene set was drawn in the state space as the sum of its genes’ loadings (Rockne et al. 2020)."
    if step.params.get("n_perm"):
        yield (
            "A set had to lean along the axis more than other genes, and to differ between the groups more than "
            "between shuffled ones."
        )


@describes("pseudotime")
def pseudotime(step: Described) -> Iterator[str]:
    gene = step.params.get("gene") or step.params["marker"]  # as formats 1 and 2 call it
    yield f"Samples were ordered by their expression of {gene}, as in Uechi et al. 2024."


@describes("fit_dynamics")
def fit_dynamics(step: Described) -> Iterator[str]:
    params = step.params
    coordinate = step.names("x")
    if params["method"] == "msd":
        yield (
            f"Langevin dynamics in two wells were fitted to {coordinate}, with the diffusion constant as half the "
            "slope of the mean squared displacement (Rockne et al. 2020)."
        )
    else:
        yield (
            f"{_MODELS[params['model']]} fitted to each arm’s paths on {coordinate}, with hidden states and "
            "heavy-tailed measurement noise. Each subject had a pace of its own, which its visits updated."
        )
    table = step.call["table"]
    if params["method"] != "msd" and params["model"] == "auto":
        kinds = table["model"].map(_KINDS).dropna()
        chosen = kinds.tolist() if len(table) == 1 else [f"{kind} for {arm}" for arm, kind in kinds.items()]
        yield f"The model chosen was {listed(chosen)}."
    if "strength" in table and table["strength"].notna().any():
        yield "A treatment was modelled as a pull towards a target state, which acts during dosing and then decays."


@describes("time_to_leukemia")
def time_to_leukemia(_: Described) -> Iterator[str]:
    yield "Predicted times are those of the fitted dynamics’ first passage of the threshold, or of death."


@describes("validate_dynamics")
def validate_dynamics(step: Described) -> Iterator[str]:
    fit = "a fit that left the subject out" if step.params.get("leave_one_out") else "the fit to the training subjects"
    yield (
        f"Each subject’s time was predicted by {fit}, and compared with the observed one, with the other subjects’ "
        "median and with a straight line."
    )


@describes("validate_treatment")
def validate_treatment(_: Described) -> Iterator[str]:
    yield "Each treated subject’s path was predicted from its visits before dosing, by a fit to the other subjects."


@describes("compare_schedules")
def compare_schedules(_: Described) -> Iterator[str]:
    yield "Other dosing schedules were compared in the fitted model, which knows neither toxicity nor resistance."


@describes("surprisal")
def surprisal(step: Described) -> Iterator[str]:
    params = step.params
    yield (
        f"Surprisal analysis (Uechi et al. 2024) decomposed the log expression of {params['n_genes']:,} genes into a "
        f"steady state and {params['n_processes']} processes. A process was active in a sample if its amplitude "
        "exceeded a limit set by the most stable 1% of the genes."
    )
    if params.get("n_boot"):
        yield f"Processes and calls counted as stable if 80% of {params['n_boot']:,} bootstrap samples had them."


@describes("fec_tests")
def fec_tests(step: Described) -> Iterator[str]:
    against = ["the number of active processes", *map(step.name, step.given("groupby"))]
    against += ["survival"] * ("time" in step.params)
    yield f"The absolute free energy change was tested against {listed(against)}{step.tests()}."
