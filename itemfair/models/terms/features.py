"""Easiness that item features predict: the LLTM."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.errors import InputError
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


from itemfair.models.terms.easiness import Easiness


@dataclass(frozen=True)
class Features(Term):
    residual: bool

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        settings, design, n_items = spec.settings, spec.feature_design, len(spec.data.items)
        if design and settings.item_residual and len(design.terms) + 3 > n_items:
            raise InputError(
                f"{settings.features!r} has {len(design.terms) + 1} coefficients for {n_items} items, "
                "too many to tell from the item residual. Use fewer features, or item_residual=False."
            )
        return cls(settings.item_residual) if design else None

    @property
    def variables(self) -> Dims:
        residual: Dims = {"residual_sd": ()} if self.residual else {}
        return {"mean_easiness": (), "effects": ("term",), **residual, "easiness": ("item",)}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        assert spec.feature_design is not None
        return {"term": list(spec.feature_design.terms)}

    def constants(self, spec: Specification) -> Arrays:
        assert spec.feature_design is not None
        matrix, error = spec.feature_design.matrix, 1.5 * spec.settings.unit / np.sqrt(spec.answers)
        pilot = {"pilot_easiness": spec.rough.easiness, "pilot_sd": error} if self.residual else {}
        return {"feature_design": matrix - matrix.mean(axis=0), "feature_range": np.ptp(matrix, axis=0), **pilot}

    def declare(self, pm: Any, data: Values) -> None:
        mean = pm.Normal("mean_easiness", 0, data["easiness_prior"])
        effects = pm.Normal("effects", 0, data["effects_prior"] / data["feature_range"], dims="term")
        easiness = mean + (data["feature_design"] * effects).sum(axis=-1)
        if self.residual:
            residual_sd = pm.HalfNormal("residual_sd", data["residual_sd_prior"])
            # This is easiness ~ Normal(explained, residual_sd), sampled as its distance from where that prior and a
            # pilot estimate together put it: the centred form when the data are strong and the non-centred form when
            # the prior is, so there is no funnel at any residual SD. The pilot's values affect speed only.
            trust = residual_sd**2 / (residual_sd**2 + data["pilot_sd"] ** 2)
            pull, spread = trust * (data["pilot_easiness"] - easiness), trust**0.5 * data["pilot_sd"]
            easiness += pull + spread * pm.Normal("easiness_z", -pull / spread, residual_sd / spread, dims="item")
        pm.Deterministic("easiness", easiness, dims="item")

    contribute = Easiness.contribute

    def start(self, spec: Specification) -> Arrays:
        easiness = spec.rough.easiness
        residual = {"residual_sd": np.array(np.log(max(easiness.std(), 0.1))), "easiness_z": 0 * easiness}
        effects = {"mean_easiness": np.zeros(()), "effects": np.zeros(spec.shape("effects"))}
        return effects | (residual if self.residual else {})

    def rough_sds(self, spec: Specification) -> Values:
        effects = (0.1 if self.residual else (4 * len(spec.data.persons)) ** -0.5) / spec.constants["feature_range"]
        residual = {"easiness_z": 0.7, "residual_sd": 0.1, "mean_easiness": 0.05}
        return {"effects": effects, **(residual if self.residual else {})}

    def settle(self, values: Arrays, free: Arrays, constants: Arrays) -> None:
        if self.residual:
            # Move the pilot so that the same easiness lies at zero.
            reach = constants["pilot_sd"] * np.hypot(1, constants["pilot_sd"] / values["residual_sd"])
            constants["pilot_easiness"] = constants["pilot_easiness"] + reach * free["easiness_z"]
            free["easiness_z"][:] = 0

    def traits(self, spec: Specification) -> list[str]:
        return [f"easiness ~ {spec.settings.features}", *["an item residual"] * self.residual]

    def priors(self, spec: Specification) -> dict[str, str]:
        priors = spec.settings.priors
        laws = {
            "mean_easiness": f"Normal(0, {priors.easiness:g})",
            "effects": f"Normal(0, {priors.effects:g}) per range",
        }
        return laws | ({"residual_sd": f"HalfNormal({priors.residual_sd:g})"} if self.residual else {})
