"""Each item's own easiness."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Easiness(Term):
    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        return None if spec.settings.features else cls()

    @property
    def variables(self) -> Dims:
        return {"easiness": ("item",)}

    def declare(self, pm: Any, data: Values) -> None:
        pm.Normal("easiness", 0, data["easiness_prior"], dims="item")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.intercept = values["easiness"][..., None, :]

    def start(self, spec: Specification) -> Arrays:
        return {"easiness": spec.rough.easiness}

    def priors(self, spec: Specification) -> dict[str, str]:
        return {"easiness": f"Normal(0, {spec.settings.priors.easiness:g})"}
