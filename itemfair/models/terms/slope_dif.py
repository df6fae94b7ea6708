"""Non-uniform DIF: how much steeper each item is for each focal group."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification

from itemfair.models.terms.shifts import centre

_ENOUGH_PEOPLE = 40


@dataclass(frozen=True)
class SlopeDIF(Term):
    """A difference, and not a ratio, so that an item can be flat in one group or keyed the other way.

    It is measured in mean slopes. A prior in fixed units would favour whatever scale of ability makes the differences
    large, and on a long test that outweighs the data.
    """

    own_coordinates: bool  # the groups are large enough for their data, and not this prior, to shape the posterior

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        if spec.settings.dif != "nonuniform":
            return None
        return cls(bool(spec.grouped.effective_sizes[1:].min() >= _ENOUGH_PEOPLE and spec.settings.slopes == "free"))

    @property
    def variables(self) -> Dims:
        return {"slope_dif_centred": ("focal", "item")}

    def declare(self, pm: Any, data: Values) -> None:
        # Steeper slopes all round cannot be told from a group's SD.
        pm.ZeroSumNormal("slope_dif_centred", data["slope_dif_prior"], dims=("focal", "item"))

    def contribute(self, values: Values, predictor: Predictor) -> None:
        steeper = centre(values["slope_dif_centred"], values.get("testable"))
        usual = (predictor.slope * values["direction"]).mean(axis=-1, keepdims=True)
        predictor.slope = predictor.slope + predictor.by_group(steeper * values["direction"] * usual)

    def start(self, spec: Specification) -> Arrays:
        return {"slope_dif_centred": np.zeros(spec.shape("slope_dif_centred"))[:, 1:]}

    def priors(self, spec: Specification) -> dict[str, str]:
        return {"slope_dif_centred": f"ZeroSumNormal({spec.settings.priors.slope_dif:g})"}
