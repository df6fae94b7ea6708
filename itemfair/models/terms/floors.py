"""The chance of a lucky guess on binary items: the 3PL model's lower asymptote."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import logit

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Floors(Term):
    sampled: bool

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        return cls(spec.settings.guessing is True) if "guessing" in spec.items.families else None

    @property
    def variables(self) -> Dims:
        return {"guessing": ("item",)} if self.sampled else {}

    def constants(self, spec: Specification) -> Arrays:
        return {} if self.sampled else {"guessing": spec.floors}

    def declare(self, pm: Any, data: Values) -> None:
        if self.sampled:
            mean, weight = data["guessing_mean_prior"], data["guessing_weight_prior"]
            pm.Beta("guessing", mean * weight, (1 - mean) * weight, dims="item")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.extras["floor"] = values["guessing"]

    def start(self, spec: Specification) -> Arrays:
        usual = logit(spec.settings.priors.guessing_mean)
        return {"guessing": np.full(len(spec.data.items), usual)} if self.sampled else {}

    def traits(self, spec: Specification) -> list[str]:
        floors = spec.floors[spec.items.n_categories == 2]
        span = " to ".join(dict.fromkeys(f"{end:.2f}" for end in (floors.min(), floors.max())))
        return ["estimated guessing floors" if self.sampled else f"guessing floors fixed at {span}"]

    def priors(self, spec: Specification) -> dict[str, str]:
        mean, weight = spec.settings.priors.guessing_mean, spec.settings.priors.guessing_weight
        return {"guessing": f"Beta({mean * weight:g}, {(1 - mean) * weight:g})"} if self.sampled else {}
