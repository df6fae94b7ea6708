"""DIF by covariates: moderated factor analysis."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification

from itemfair.models.predictor import Cells
from itemfair.models.terms.shifts import centre


@dataclass(frozen=True)
class CovariateDIF(Term):
    """Each term of `dif_by` shifts every item, and moves the mean and the SD of ability. Effects are per span."""

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        return cls() if spec.dif_by else None

    @property
    def variables(self) -> Dims:
        return {"dif_by_centred": ("by", "item"), "impact_by_centred": ("by",), "log_sd_by": ("by",)}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        assert spec.dif_by is not None
        return {"by": list(spec.dif_by.terms)}

    def constants(self, spec: Specification) -> Arrays:
        assert spec.dif_by is not None
        return {
            "by_design": spec.dif_by.values,
            "by_group": spec.dif_by.groups,
            "by_testable": 1.0 * spec.dif_by.testable,
        }

    def declare(self, pm: Any, data: Values) -> None:
        pm.ZeroSumNormal("dif_by_centred", data["dif_prior"], dims=("by", "item"))
        pm.Normal("impact_by_centred", 0, data["impact_prior"], dims="by")
        pm.Normal("log_sd_by", 0, data["ability_sd_prior"], dims="by")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        # Ability enters by the reference group's slopes, so that an anchor moves every group's shifts alike.
        gain = values["impact_by_centred"][..., None] * values["discrimination"][..., None, :]
        gain = gain - centre(values["dif_by_centred"], values["by_testable"]) * values["direction"]
        shift = (values["by_design"][..., None] * gain[..., None, :, :]).sum(axis=-2)
        log_sd = (values["by_design"] * values["log_sd_by"][..., None, :]).sum(axis=-1, keepdims=True)
        predictor.cells = Cells(values["by_group"], shift, predictor.xp.exp(log_sd))

    def start(self, spec: Specification) -> Arrays:
        zeros = {name: np.zeros(spec.shape(name)) for name in self.variables}
        return zeros | {"dif_by_centred": zeros["dif_by_centred"][:, 1:]}

    def traits(self, spec: Specification) -> list[str]:
        return [f"DIF by {spec.settings.dif_by}"]

    def priors(self, spec: Specification) -> dict[str, str]:
        priors = spec.settings.priors
        normal = {
            "impact_by_centred": f"Normal(0, {priors.impact:g})",
            "log_sd_by": f"Normal(0, {priors.ability_sd:g})",
        }
        return {"dif_by_centred": f"ZeroSumNormal({priors.dif:g})", **normal}
