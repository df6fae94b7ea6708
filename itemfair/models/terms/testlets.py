"""A factor for each passage, beyond the general ability."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.data.names import count
from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Testlets(Term):
    """An item of a passage measures ``ability + testlet_sd * factor``. The kernel integrates each factor out."""

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        return cls() if spec.testlets else None

    @property
    def variables(self) -> Dims:
        return {"testlet_sd": ("testlet",)}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        return {"testlet": list(spec.testlets)}

    def constants(self, spec: Specification) -> Arrays:
        return {"testlet_index": np.maximum(spec.testlet_codes, 0), "in_testlet": 1.0 * (spec.testlet_codes >= 0)}

    def declare(self, pm: Any, data: Values) -> None:
        pm.Gamma("testlet_sd", 2, 2 / data["testlet_sd_prior"], dims="testlet")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.testlet_sd = (values["testlet_sd"][..., values["testlet_index"]] * values["in_testlet"])[..., None, :]

    def start(self, spec: Specification) -> Arrays:
        return {"testlet_sd": np.full(len(spec.testlets), np.log(0.7))}

    def rough_sds(self, spec: Specification) -> Values:
        return {"testlet_sd": min(3 / np.sqrt(spec.answers.mean()), 0.5)}

    def traits(self, spec: Specification) -> list[str]:
        return [count(len(spec.testlets), "testlet")]

    def priors(self, spec: Specification) -> dict[str, str]:
        return {"testlet_sd": f"Gamma(2, mean {spec.settings.priors.testlet_sd:g})"}
