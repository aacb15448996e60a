"""Yang's risk score, ready for any sample whose gene sets have been scored."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd
from anndata import AnnData

from ..._core import store
from .._shared.model import Call
from .._survival import ScoreModel, stored_skill


@dataclass(frozen=True, kw_only=True, eq=False)
class RxaModel(ScoreModel, tools=("rxa_gsp",)):
    @classmethod
    def of(cls, name: str, use: str, weights: pd.DataFrame) -> Self:
        """``weights`` has each set's ``coef``, and its ``mean`` in the training samples."""
        return cls(
            name=name,
            use=use,
            features=weights.index,
            weights=weights["coef"].to_numpy(),
            offset=float(-weights["coef"] @ weights["mean"]),
            title="RXA-GSP",
        )

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        model = cls.of(call["name"], call["params"]["use"], call["weights"])
        columns = [model.keys.score, model.keys.twin.score]
        tests = store.results(adata, "concordance").values()
        prognostic = any((test["table"]["ci_low"].reindex(columns) > 0.5).any() for test in tests)
        skill = stored_skill(adata, model.name)
        if skill and skill.predicts is not None:  # a run's verdict stands
            prognostic = skill.predicts or bool(skill.adds)
        return replace(model, trained_on=pd.Index(call["params"]["rows"]), prognostic=prognostic, skill=skill)
