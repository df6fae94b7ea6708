"""The share of each group who answer at random."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import logit

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class RandomResponders(Term):
    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        return cls() if isinstance(spec.settings.random_responders, float) else None

    @property
    def variables(self) -> Dims:
        return {"random_share": ("group",)}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        return {"group": list(spec.grouped.labels)}

    def declare(self, pm: Any, data: Values) -> None:
        pm.Beta("random_share", 2, 2 / data["random_share_prior"] - 2, dims="group")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.extras["random_share"] = values["random_share"]

    def start(self, spec: Specification) -> Arrays:
        return {"random_share": np.full(len(spec.grouped.labels), logit(spec.settings.priors.random_share))}

    def rough_sds(self, spec: Specification) -> Values:
        return {"random_share": 6 / np.sqrt(spec.grouped.sizes.to_numpy() + 50)}

    def traits(self, spec: Specification) -> list[str]:
        return ["some people answering at random"]

    def priors(self, spec: Specification) -> dict[str, str]:
        return {"random_share": f"Beta(2, {2 / spec.settings.priors.random_share - 2:.3g})"}
