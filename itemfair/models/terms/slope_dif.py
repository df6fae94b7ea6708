"""Non-uniform DIF: how much steeper each item is for each focal group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification

from itemfair.models.terms.shifts import centre


@dataclass(frozen=True)
class SlopeDIF(Term):
    """A difference, and not a ratio, so that an item can be flat in one group or keyed the other way."""

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        return cls() if spec.settings.dif == "nonuniform" else None

    @property
    def variables(self) -> Dims:
        return {"slope_dif_centred": ("focal", "item")}

    def declare(self, pm: Any, data: Values) -> None:
        # Steeper slopes all round cannot be told from a group's SD.
        pm.ZeroSumNormal("slope_dif_centred", data["slope_dif_prior"] * data["unit"], dims=("focal", "item"))

    def contribute(self, values: Values, predictor: Predictor) -> None:
        steeper = centre(values["slope_dif_centred"], values.get("testable"))
        predictor.slope = predictor.slope + predictor.by_group(steeper * values["direction"])

    def start(self, spec: Specification) -> Arrays:
        return {"slope_dif_centred": np.zeros(spec.shape("slope_dif_centred"))[:, 1:]}

    def priors(self, spec: Specification) -> dict[str, str]:
        return {"slope_dif_centred": f"ZeroSumNormal({spec.settings.priors.slope_dif * spec.settings.unit:.3g})"}
