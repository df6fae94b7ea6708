"""Each item's discrimination."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Slopes(Term):
    equal: bool

    @classmethod
    def of(cls, spec: Specification) -> Self:
        return cls(spec.settings.slopes == "equal")

    @property
    def variables(self) -> Dims:
        return {**({"common_discrimination": ()} if self.equal else {}), "discrimination": ("item",)}

    def declare(self, pm: Any, data: Values) -> None:
        from itemfair.backend.transforms import PositiveSum

        if self.equal:
            common = pm.HalfNormal("common_discrimination", data["discrimination_prior"])
            pm.Deterministic("discrimination", common * data["direction"], dims="item")
        else:
            # A transform sees only its variable's own inputs, so a vanishing prior mean carries the items' directions.
            mean, sd = 1e-12 * data["direction"], data["discrimination_prior"]
            pm.Normal("discrimination", mean, sd, dims="item", default_transform=PositiveSum())

    def constants(self, spec: Specification) -> Arrays:
        return {"direction": spec.directions}

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.slope = values["discrimination"][..., None, :]

    def start(self, spec: Specification) -> Arrays:
        slope = spec.rough.slope
        return {"common_discrimination": np.array(np.log(abs(slope[0])))} if self.equal else {"discrimination": slope}

    def traits(self, spec: Specification) -> list[str]:
        return [f"{spec.settings.slopes} slopes"]

    def priors(self, spec: Specification) -> dict[str, str]:
        scale = spec.settings.priors.discrimination
        if self.equal:
            return {"common_discrimination": f"HalfNormal({scale:g})"}
        return {"discrimination": f"Normal(0, {scale:g}), most of them positive"}
