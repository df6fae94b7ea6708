"""Each item's discrimination."""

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
    # A wide prior on many slopes favours a large scale, which shrinks impact on a long test. Learning its SD does not.
    learnt_scale: bool

    @classmethod
    def of(cls, spec: Specification) -> Self:
        settings, equal = spec.settings, spec.settings.slopes == "equal"
        fixed = settings.slopes_alone or (settings.before_format_3 and settings.dif != "nonuniform")
        # With no trait the scale would shrink towards zero, and trap the sampler.
        return cls(equal, learnt_scale=spec.selection.has_trait and not (equal or fixed))

    @property
    def variables(self) -> Dims:
        shared = ["common_discrimination"] * self.equal + ["discrimination_scale"] * self.learnt_scale
        return {**dict.fromkeys(shared, ()), "discrimination": ("item",)}

    def declare(self, pm: Any, data: Values) -> None:
        from itemfair.backend.transforms import PositiveSum

        if self.equal:
            common = pm.HalfNormal("common_discrimination", data["discrimination_prior"])
            pm.Deterministic("discrimination", common * data["direction"], dims="item")
        else:
            # A transform sees only its variable's own inputs, so a vanishing prior mean carries the items' directions.
            mean, sd = 1e-12 * data["direction"], data["discrimination_prior"]
            sd = pm.HalfNormal("discrimination_scale", sd) if self.learnt_scale else sd
            pm.Normal("discrimination", mean, sd, dims="item", default_transform=PositiveSum())

    def constants(self, spec: Specification) -> Arrays:
        return {"direction": spec.directions}

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.slope = values["discrimination"][..., None, :]

    def start(self, spec: Specification) -> Arrays:
        slope = spec.rough.slope
        log_size = np.array(np.log(np.mean(slope**2)) / 2)
        if self.equal:
            return {"common_discrimination": log_size}
        return {**({"discrimination_scale": log_size} if self.learnt_scale else {}), "discrimination": slope}

    def rough_sds(self, spec: Specification) -> Values:
        return {"discrimination_scale": (2 * len(spec.data.items)) ** -0.5} if self.learnt_scale else {}

    def traits(self, spec: Specification) -> list[str]:
        return [f"{spec.settings.slopes} slopes"]

    def priors(self, spec: Specification) -> dict[str, str]:
        scale = spec.settings.priors.discrimination
        if self.equal:
            return {"common_discrimination": f"HalfNormal({scale:g})"}
        learnt = {"discrimination_scale": f"HalfNormal({scale:g})"} if self.learnt_scale else {}
        return learnt | {"discrimination": f"Normal(0, {next(iter(learnt), f'{scale:g}')}), most of them positive"}
