"""Uniform DIF: how much harder each item is for each focal group."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Shifts(Term):
    unseen: bool  # some group never saw some item

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        return cls(not spec.grouped.testable.all()) if spec.settings.dif else None

    @property
    def variables(self) -> Dims:
        return {"dif_centred": ("focal", "item")}

    def constants(self, spec: Specification) -> Arrays:
        return {"testable": spec.grouped.testable.astype(float)} if self.unseen else {}

    def declare(self, pm: Any, data: Values) -> None:
        # A shift shared by all items cannot be told from impact, so the sampled shifts sum to zero. Those of
        # reversed items count the other way.
        pm.ZeroSumNormal("dif_centred", data["dif_prior"], dims=("focal", "item"))

    def contribute(self, values: Values, predictor: Predictor) -> None:
        shifts = centre(values["dif_centred"], values.get("testable"))
        predictor.intercept = predictor.intercept - predictor.by_group(shifts * values["direction"])

    def start(self, spec: Specification) -> Arrays:
        return {"dif_centred": np.zeros(spec.shape("dif_centred"))[:, 1:]}

    def traits(self, spec: Specification) -> list[str]:
        return ["uniform DIF" if spec.settings.dif == "uniform" else "uniform and non-uniform DIF"]

    def priors(self, spec: Specification) -> dict[str, str]:
        return {"dif_centred": f"ZeroSumNormal({spec.settings.priors.dif:g})"}


def centre(shifts: Any, testable: Any) -> Any:
    """Shifts that sum to zero over the items that each focal group saw, and are zero elsewhere."""
    if testable is None:
        return shifts
    mean = (shifts * testable).sum(axis=-1, keepdims=True) / testable.sum(axis=-1, keepdims=True)
    return (shifts - mean) * testable
