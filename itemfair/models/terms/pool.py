"""Many groups, each against the pool of them all."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.slope_dif import SlopeDIF
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Pool(Term):
    """The reference group is empty. The groups' curves scatter about its sampled ones, and it is given their mean."""

    free_sd: str | None  # the name of the SD's variable, unless it is fixed at 1
    own_slopes: bool
    own_steps: bool

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        curves, sd = spec.settings.dif == "nonuniform", None if spec.settings.equal_variance else spec.sd_name
        return cls(sd, curves, curves and spec.items.n_steps > 1) if spec.grouped.pooled else None

    @property
    def variables(self) -> Dims:
        return dict.fromkeys(["impact_centred", *(["log_sd", self.free_sd] if self.free_sd else [])], ("focal",))

    def constants(self, spec: Specification) -> Arrays:
        return {"pool_weight": spec.grouped.testable / spec.grouped.testable.sum(axis=0)}

    def declare(self, pm: Any, data: Values) -> None:
        # The average group has mean 0 and SD 1.
        pm.ZeroSumNormal("impact_centred", data["impact_prior"], dims="focal")
        if self.free_sd:
            log_sd = pm.ZeroSumNormal("log_sd", data["ability_sd_prior"], dims="focal")
            pm.Deterministic(self.free_sd, pm.math.exp(log_sd), dims="focal")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        xp, weight = predictor.xp, values["pool_weight"]
        predictor.mean = predictor.by_group(values["impact_centred"][..., None])
        if self.free_sd:
            predictor.sd = predictor.by_group(values[self.free_sd][..., None], 1.0)

        def with_mean(focal: Any, weights: Any, axis: int) -> Any:
            return xp.concatenate([(focal * weights).sum(axis=axis, keepdims=True), focal], axis=axis)

        predictor.intercept = with_mean(predictor.intercept[..., 1:, :], weight, -2)
        if self.own_slopes:
            predictor.slope = with_mean(predictor.slope[..., 1:, :], weight, -2)
        if self.own_steps:
            predictor.step = with_mean(predictor.step[..., 1:, :, :], weight[..., None], -3)

    def start(self, spec: Specification) -> Arrays:
        return {name: np.zeros(len(spec.grouped.focal) - 1) for name in self.variables if name != self.free_sd}

    def rough_sds(self, spec: Specification) -> Values:
        """The groups' scatter is all that pins the pool's items, and the last of them may hold a group's coordinate."""
        sds = np.append(np.full(len(spec.data.items) - 1, 0.5), spec.grouped.sizes.mean() ** -0.5)
        sds[:-1] /= np.sqrt(len(spec.grouped.focal))
        return {"discrimination": sds, "easiness": sds} if SlopeDIF(own_coordinates=True) in spec.terms else {}

    def traits(self, spec: Specification) -> list[str]:
        return ["each group against the pool", "a variance for each group" if self.free_sd else "equal variances"]

    def priors(self, spec: Specification) -> dict[str, str]:
        priors = spec.settings.priors
        spread = {"log_sd": f"ZeroSumNormal({priors.ability_sd:g})"} if self.free_sd else {}
        return {"impact_centred": f"ZeroSumNormal({priors.impact:g})", **spread}
