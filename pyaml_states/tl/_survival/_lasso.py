"""Han's training procedure, and an outer cross-validation around it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from anndata import AnnData

from r_shims import glmnet

from ..._clinical import obs
from ..._core.errors import InputError, check_range
from ..._core.log import track
from ..._core.types import Array, Seed
from .._shared.outcome import Outcome, outcome

BATCH = 5  # repeats per call of R, so that progress shows


def positive_times(
    adata: AnnData, time: obs.Time, event: str, event_value: Any, rows: Array, subject: obs.Subject
) -> tuple[Outcome, Array]:
    """The outcome without times of 0, and which samples had one."""
    zero = rows & (obs.outcome(adata, time, event, event_value, rows)[0] == 0)
    excluded = {"a time of 0, which glmnet cannot take": zero}
    return outcome(adata, time, event, event_value, rows, subject=subject, excluded=excluded), zero


class Trainer:
    def __init__(
        self, known: Outcome, rng: Seed, min_selected: float = 0.95, alpha: float = 1, rule: str = "min"
    ) -> None:
        self.known = known
        self.min_selected = min_selected
        self.alpha = alpha
        self.rule = rule
        self.seed = int(rng if isinstance(rng, int | np.integer) else rng.integers(2**30))
        check_range("rng, which is R's seed,", self.seed, -(2**31) + 1, 2**31 - 1000)  # the outer folds add to it
        self.units = np.arange(len(known.time)) if known.cluster is None else known.cluster

    def draw(self, members: Array, n_folds: int, n_repeats: int, offset: int = 0) -> Array:
        """Folds for the chosen samples, in which a patient's samples stay together."""
        distinct, position = np.unique(self.units[members], return_inverse=True)
        return glmnet.draw_folds(len(distinct), n_folds, n_repeats, self.seed + offset)[position]

    def train(self, x: Array, members: Array, folds: Array) -> dict[str, Any]:
        time = self.known.time[members]
        event = self.known.event[members]
        n_folds = int(folds.max())
        check_range("The number of folds", folds.max(axis=0).min(), 3)
        if event.sum() < max(n_folds, 5) or len(event) < 3 * n_folds:
            raise InputError(
                f"{int(event.sum())} events in {len(event)} samples are too few for {n_folds} folds. Lower n_folds."
            )
        replies = [
            glmnet.lasso_cox(x[members], time, event, folds[:, start : start + BATCH], alpha=self.alpha, rule=self.rule)
            for start in track(range(0, folds.shape[1], BATCH), "Cross-validating the LASSO")
        ]
        coef, penalties, deviance = (
            np.hstack([reply[name] for reply in replies]) for name in ("coef", "lambda", "deviance")
        )
        # At the penalty that just empties the model, glmnet can leave a rounding error in place of 0.
        coef[np.abs(coef) * x[members].std(axis=0)[:, None] < 1e-9] = 0
        selected = (coef != 0).mean(axis=1)
        mean = coef.mean(axis=1)
        columns = {
            "coef": np.where(selected >= self.min_selected - 1e-12, mean, 0),
            "selected": selected,
            "mean_coef": mean,
        }
        return {**replies[0], "columns": columns, "lambda": penalties, "deviance": deviance.mean()}

    def nested(
        self, candidates: Sequence[Array], n_outer: int, n_inner: int, n_repeats: int
    ) -> tuple[Array, Array, Array]:
        """Each sample's score from a training without its fold, the folds, and the candidate table that each fold
        chose.
        """
        check_range("n_outer", n_outer, 2)
        outer = self.draw(np.ones(len(self.units), dtype=bool), n_outer, 1, 1)[:, 0]
        scores = np.empty(len(outer))
        choices = []
        for fold in track(np.unique(outer), "Measuring the score on held-out samples"):
            seen = outer != fold
            n_folds = int(max(3, min(n_inner, self.known.event[seen].sum() // 2, seen.sum() // 3)))
            folds = self.draw(seen, n_folds, n_repeats, 1 + fold)
            fits = [self.train(x, seen, folds) for x in candidates]
            choices.append(best := int(np.argmin([fit["deviance"] for fit in fits])))
            # Centred on the training samples, so that the folds' scores can be pooled.
            x = candidates[best]
            scores[~seen] = (x[~seen] - x[seen].mean(axis=0)) @ fits[best]["columns"]["coef"]
        return scores, outer, np.array(choices)
