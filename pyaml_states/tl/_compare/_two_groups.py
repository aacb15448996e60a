"""The samples of a comparison of two groups, and their values as the rank tests take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import provenance
from ..._core.errors import InputError, format_names, warn
from ..._core.types import Array
from ..._scale import Expression
from ...methods.compare import depth, design
from .._shared import covariates, inputs

PLUS_ONE = ("linear", "log2p1", "log1p")  # the scales whose log view is log2(x + 1)


@dataclass(frozen=True)
class TwoGroups:
    rows: Array  # which samples; the other arrays have an entry for each of those
    samples: pd.Index
    case: Array  # true in the group, and false in the controls
    fixed: Array  # the covariates' terms
    subject: str | None
    cluster: Array | None

    @classmethod
    def find(
        cls,
        adata: AnnData,
        groupby: str,
        group: Any,
        control: Any,
        adjust: Sequence[str],
        subject: obs.Subject,
        rows: Array,
    ) -> "TwoGroups":
        complete = covariates.complete_rows(adata, adjust, rows)
        controls, cases = inputs.two_groups(adata, groupby, group, control, complete)
        if (rows & ~complete).any():
            lost = np.any(inputs.two_groups(adata, groupby, group, control, rows), axis=0) & ~complete
            if lost.any():
                names = format_names(adata.obs_names[lost])
                warn(f"{lost.sum()} samples that lack a value of {format_names(adjust)} are not compared ({names}).")
        rows = controls | cases
        fixed = covariates.design(adata, adjust, rows)[0]
        return cls(rows, adata.obs_names[rows], cases[rows], fixed, *obs.subjects(adata, subject, rows))

    @classmethod
    def of_call(cls, adata: AnnData, call: Mapping[str, Any]) -> "TwoGroups":
        """Those of a stored call of ``differential``."""
        params = call["params"]
        sides = (params.get("group"), params.get("control"))
        rows = provenance.used_rows(adata, call)
        return cls.find(
            adata, params["groupby"], *sides, list(params["covariates"]), params.get("subject", False), rows
        )

    @cached_property
    def parts(self) -> list[design.Part]:
        parts = design.split(self.case, self.fixed, self.cluster)
        if not parts:
            raise confounded()
        return parts

    @property
    def sizes_text(self) -> str:
        """Such as "23 pairs", or "12 v 10 subjects"."""
        texts = []
        for part in self.parts:
            sizes = " v ".join(map(str, part.sizes[::-1]))
            texts.append(f"{sizes} {'pairs' if part.paired else 'subjects'}")
        return " and ".join(texts)

    @property
    def edger_text(self) -> str:
        """A sentence on a partly paired study, of which edgeR can use only one part; else nothing."""
        if self.cluster is None:
            return ""
        n_groups = pd.Series(self.case).groupby(self.cluster).nunique()
        if n_groups.nunique() == 1:
            return ""
        if is_mostly_paired(n_groups.to_numpy()):
            return "edgeR has a term for each subject, so only the pairs tell on the difference."
        return "Under half of the subjects are pairs, so edgeR takes all the samples as independent."

    def log_values(
        self, source: Expression, columns: Any, *, filter_genes: bool, normalize: str
    ) -> tuple[Array, Array]:
        """Genes × samples in log2, and which of the ``columns`` they are."""
        if source.scale == "counts" or source.record.raw:
            return self._log_cpm(source, columns, filter_genes, normalize)
        values = source.values("log", columns, self.rows)
        require_values(self.samples, np.isnan(values).all(axis=1))
        keep = np.ones(values.shape[1], dtype=bool)
        if filter_genes and source.scale in PLUS_ONE:
            keep = _some(depth.expressed(values >= 1, self.case))
        return inputs.narrowed(values, keep).T, keep

    def _log_cpm(self, source: Expression, columns: Any, filter_genes: bool, normalize: str) -> tuple[Array, Array]:
        counts = source.values("counts", columns, self.rows)
        totals = counts.sum(axis=1)
        require_values(self.samples, np.isnan(totals))
        library = source.record.library[self.rows]
        keep = np.ones(counts.shape[1], dtype=bool)
        if filter_genes:
            keep = _some(depth.well_counted(counts, library, self.case))
        counts = inputs.narrowed(counts, keep)
        if normalize == "RLE" and totals.sum() > depth.MIN_PART * library.sum():
            library = depth.effective_sizes(counts, library)
        counts *= (1e6 / library)[:, None]
        counts += 1
        return np.log2(counts, out=counts).T, keep


def is_mostly_paired(n_groups: Array) -> bool:
    """``n_groups`` says for each subject in how many of the two groups it is."""
    return bool((n_groups == 2).sum() >= (n_groups > 0).sum() / 2)


def _some(keep: Array) -> Array:
    if not keep.any():
        raise InputError("No gene is expressed in enough of these samples. To test them all, pass filter_genes=False.")
    return keep


def require_values(samples: pd.Index, gaps: Any) -> None:
    if gaps.any():
        raise InputError(
            f"Samples {format_names(samples[gaps])} are empty or have missing counts. Leave them out with mask_obs."
        )


def confounded() -> InputError:
    return InputError(
        "The group is confounded with the covariates or subjects, so its effect cannot be estimated. No test can tell "
        "them apart: leave the covariate out, and read the result as the effect of both."
    )
