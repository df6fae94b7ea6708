"""Each focal group's mean ability and its SD."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Impact(Term):
    sd: str | None  # the name of the SD's variable, unless it is fixed at 1

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        wanted = spec.grouped.focal and not spec.grouped.pooled
        return cls(None if spec.settings.equal_variance else spec.sd_name) if wanted else None

    @property
    def variables(self) -> Dims:
        return {name: ("focal",) for name in ("impact_centred", self.sd) if name}

    def declare(self, pm: Any, data: Values) -> None:
        pm.Normal("impact_centred", 0, data["impact_prior"], dims="focal")
        if self.sd:
            pm.LogNormal(self.sd, 0, data["ability_sd_prior"], dims="focal")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.mean = predictor.by_group(values["impact_centred"][..., None])
        if self.sd:
            predictor.sd = predictor.by_group(values[self.sd][..., None], 1.0)

    def start(self, spec: Specification) -> Arrays:
        return {name: np.zeros(len(spec.grouped.focal)) for name in self.variables}

    def traits(self, spec: Specification) -> list[str]:
        return ["a variance for each group" if self.sd else "equal variances"]

    def priors(self, spec: Specification) -> dict[str, str]:
        priors = spec.settings.priors
        spread = {self.sd: f"LogNormal(0, {priors.ability_sd:g})"} if self.sd else {}
        return {"impact_centred": f"Normal(0, {priors.impact:g})", **spread}
