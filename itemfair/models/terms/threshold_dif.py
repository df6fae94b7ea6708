"""Threshold DIF: how much further apart each item's thresholds are for each focal group."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification

from itemfair.models.terms.thresholds import steps


@dataclass(frozen=True)
class ThresholdDIF(Term):
    graded: bool  # gaps must then stay positive, so the difference is a log ratio

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        settings = spec.settings
        wanted = settings.dif == "nonuniform" and spec.items.n_steps > 1 and not settings.slopes_alone
        return cls(settings.ordinal == "graded") if wanted else None

    @property
    def variables(self) -> Dims:
        return {"gap_dif": ("focal", "threshold_pair")}

    def declare(self, pm: Any, data: Values) -> None:
        sd = data["threshold_dif_prior"] * (1 if self.graded else data["unit"])
        pm.Normal("gap_dif", 0, sd, dims=("focal", "threshold_pair"))

    def contribute(self, values: Values, predictor: Predictor) -> None:
        gaps, wider = values["gap"][..., None, :], predictor.by_group(values["gap_dif"])
        moves = steps(gaps * (predictor.xp.exp(wider) - 1) if self.graded else wider, values)
        # The best measured thresholds stay where they are, so that a rare score does not blur the item's shift.
        predictor.step = predictor.step + moves - (moves * values["threshold_weight"]).sum(axis=-1, keepdims=True)

    def start(self, spec: Specification) -> Arrays:
        return {"gap_dif": np.zeros(spec.shape("gap_dif"))}

    def priors(self, spec: Specification) -> dict[str, str]:
        sd = spec.settings.priors.threshold_dif * (1 if self.graded else spec.settings.unit)
        return {"gap_dif": f"Normal(0, {sd:.3g})"}
