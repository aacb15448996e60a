"""A reference in format 1, where each part was a dict, as today's models."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import warn
from .._core.labels import restored
from .._scale import Columns
from ..datasets import TITLES
from ..methods.privacy import N_EXTREME, Noise
from ..tl._shared import GeneView, Sharing, model_type
from ._cohort import Cohort
from ._content import Content
from ._freeze import Part, Parts
from ._percentiles import Points, redrawn
from ._privacy import report_unshared, shareable, shareable_cohort, with_noise

Stored = Mapping[str, Any]


def read(file: AnnData, simulated: bool, private: bool) -> Content:
    """Such a file is exact. Unless the user marks it as ``private``, it is saved in the form that is shared."""
    content = Content(*_read(file), simulated, private)
    if private:
        return content
    warn(
        "This reference is in format 1, from which patients' expression profiles can be rebuilt. Do not share it. "
        "Make it again from the cohort's results, or save it again to get a safe form."
    )
    return replace(content, to_save=partial(_made_safe, content))


def _made_safe(content: Content) -> Content:
    cohort = content.cohort
    if cohort.genes.empty:
        sharing = Sharing(Noise().of(*(points["value"] for points in content.percentiles.values())), *np.empty((2, 0)))
    else:
        # Without the patients' values, extreme ones cannot be drawn in. Genes that few express are taken as silent.
        common = cohort.n_expressing > N_EXTREME + 1
        noise = Noise().of(cohort.mean, cohort.sd)
        figures = (cohort.mean * common, cohort.sd * common, np.full(len(common), cohort.n_samples))
        sharing = Sharing(noise, *with_noise(cohort, *figures, noise))
    parts = shareable(content.parts, sharing)
    report_unshared(parts, content.parts)
    percentiles = redrawn(content.percentiles, cohort.n_samples, sharing.noise)
    return Content(parts, shareable_cohort(cohort, sharing), percentiles, content.simulated)


def _read(file: AnnData) -> tuple[Parts, Cohort, Points]:
    content = file.uns["frozen_reference"]
    universe = content["universe"]
    scale = str(universe["scale"])
    cohort = Cohort(
        n_samples=int(content["n_samples"]),
        genes=file.var,
        scale=scale,
        unit=str(universe["unit"]) or None,
        pseudocount={"log": None, "logratio": None, "log2": 0.0}.get(scale, 1.0),
        closed=bool(universe["closed"]),
        edge=float(universe["edge"]),
        as_given=True,
    )
    stored = dict(sorted(content["parts"].items(), key=lambda item: int(item[1]["position"])))
    in_series = any(part["tool"] == "fit_dynamics" for part in stored.values())
    parts = Parts({key: _part({**part, "in_series": in_series}) for key, part in stored.items()})
    levels = np.linspace(0, 100, len(content["quantiles"]))
    percentiles = {
        name: pd.DataFrame({"value": values.to_numpy(), "percentile": levels})
        for name, values in restored(content["quantiles"]).items()
    }
    return parts, cohort, percentiles


def _part(part: Stored) -> Part:
    tool = str(part["tool"])
    fields = {"name": str(part["name"])} | _FIELDS[tool](part)
    if "view" in part:
        fields["genes"] = GeneView(part["view"], Columns(part["source"], part["target"]), part["typical"])
    kind: Any = model_type(tool)
    return Part(tool, kind(**fields), tuple(str(part[name]) for name in ("name", "embedding") if name in part))


def _same(part: Stored, *names: str) -> dict[str, Any]:
    return {name: part[name] for name in names if name in part}


def _fractions(part: Stored) -> dict[str, Any]:
    options = ("method", "solver", "absolute", "signature_fingerprint")
    return _same(part, "factors", "null", *options) | {"signature": restored(part["signature"])}


def _score(part: Stored) -> dict[str, Any]:
    weights = part["weights"]["weight"]
    title = "RXA-GSP" if part["tool"] == "rxa_gsp" else TITLES.get(part.get("published", ""), "Risk")
    own = {"features": weights.index, "weights": weights.to_numpy(), "title": title}
    return _same(part, "use", "offset", "cutoff", "prognostic") | own


def _axis(part: Stored) -> dict[str, Any]:
    axes = part["model"][:, 1:]
    return {
        "name": part["name"].removesuffix("_x"),
        "axes": axes,
        "offset": part["model"][:, 0] @ axes,
        "is_disease_axis": bool(part["separated"] or part["in_series"]),
    }


def _gene_sets(part: Stored) -> dict[str, Any]:
    from scipy import sparse

    entries = (np.ones(len(part["indices"])), part["indices"], part["indptr"])
    return _same(part, "spread", "distributions") | {
        "method": part["tool"],
        "sets": pd.Index(part["sets"]),
        "members": sparse.csr_array(entries, shape=(len(part["sets"]), len(part["typical"]))),
        "options": _same(part, "alpha", "normalize", "kcdf", "tau", "max_diff", "abs_ranking"),
    }


_FIELDS: dict[str, Callable[[Stored], dict[str, Any]]] = {
    "deconvolve": _fractions,
    "score": _score,
    "rxa_gsp": _score,
    "state_space": _axis,
    "critical_points": lambda part: _same(part, "x", "points") | {"name": part["name"].removesuffix("_label")},
    "fit_dynamics": lambda part: _same(part, "x", "sign", "subject", "timepoint", "fit", "level", "horizon"),
    "surprisal": lambda part: _same(part, "weights", "noise", "pseudocount"),
    "sample_ccc": lambda part: {"others": part["tissues"]},
    **dict.fromkeys(("faime", "gsva", "ssgsea"), _gene_sets),
}
