"""A factor for each set of dependent items, beyond the general ability. The kernel integrates each factor out."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from itemfair.data.names import count
from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification

LOADING_SPREAD = 0.3  # the SD of an item's log loading about its set's
_FEWEST_WITH_OWN_LOADINGS = 3  # a pair has one correlation, which fixes only the product of its loadings


@dataclass(frozen=True)
class Testlets(Term):
    """An item's predictor gains ``loading * factor``, and its other parameters are those of its averaged curve.

    Those are what the answers fix. Slopes at a given factor grow without bound as a set gets tighter, and sampling
    them takes many short steps.
    """

    own_loadings: bool

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        if not spec.testlets or ProportionalTestlets.of(spec):
            return None
        return cls(bool(_with_own_loading(spec).any()))

    @property
    def variables(self) -> Dims:
        own: Dims = {"loading_departure": ("testlet_item",)} if self.own_loadings else {}
        return {"testlet_loading": ("testlet",), **own}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        items = np.array(spec.data.items)[_with_own_loading(spec)]
        return {"testlet": list(spec.testlets), "testlet_item": items.tolist()}

    def constants(self, spec: Specification) -> Arrays:
        own = _with_own_loading(spec)
        departures = {"departure_index": np.maximum(own.cumsum() - 1, 0), "has_departure": own.astype(float)}
        return _membership(spec) | (departures if self.own_loadings else {})

    def declare(self, pm: Any, data: Values) -> None:
        pm.Gamma("testlet_loading", 2, 2 / data["testlet_sd_prior"], dims="testlet")
        if self.own_loadings:
            pm.Normal("loading_departure", 0, LOADING_SPREAD, dims="testlet_item")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        loading = values["testlet_loading"][..., values["testlet_index"]] * values["in_testlet"]
        if self.own_loadings:
            departure = values["loading_departure"][..., values["departure_index"]] * values["has_departure"]
            loading = loading * predictor.xp.exp(departure)
        predictor.testlet_slope = (loading * values["unit"] * values["direction"])[..., None, :]
        predictor.stretch = predictor.xp.sqrt(1 + loading**2)[..., None, :]

    def start(self, spec: Specification) -> Arrays:
        return {name: np.zeros(spec.shape(name)) for name in self.variables}

    def rough_sds(self, spec: Specification) -> Values:
        sd = _rough_sd(spec)
        return {"testlet_loading": sd} | ({"loading_departure": min(sd, LOADING_SPREAD)} if self.own_loadings else {})

    def traits(self, spec: Specification) -> list[str]:
        return [count(len(spec.testlets), "testlet")]

    def priors(self, spec: Specification) -> dict[str, str]:
        own = {"loading_departure": f"Normal(0, {LOADING_SPREAD:g})"} if self.own_loadings else {}
        return {"testlet_loading": f"Gamma(2, mean {spec.settings.priors.testlet_sd:g})", **own}


@dataclass(frozen=True)
class ProportionalTestlets(Term):
    """The Rasch testlet model: an item measures ``ability + testlet_sd * factor``, with its curve at a given factor."""

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        proportional = spec.settings.slopes == "equal" or spec.settings.before_format_3
        return cls() if spec.testlets and proportional else None

    @property
    def variables(self) -> Dims:
        return {"testlet_sd": ("testlet",)}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        return {"testlet": list(spec.testlets)}

    def constants(self, spec: Specification) -> Arrays:
        return _membership(spec)

    def declare(self, pm: Any, data: Values) -> None:
        pm.Gamma("testlet_sd", 2, 2 / data["testlet_sd_prior"], dims="testlet")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.testlet_sd = (values["testlet_sd"][..., values["testlet_index"]] * values["in_testlet"])[..., None, :]

    def start(self, spec: Specification) -> Arrays:
        return {"testlet_sd": np.full(len(spec.testlets), np.log(0.7))}

    def rough_sds(self, spec: Specification) -> Values:
        return {"testlet_sd": _rough_sd(spec)}

    def traits(self, spec: Specification) -> list[str]:
        return [count(len(spec.testlets), "testlet")]

    def priors(self, spec: Specification) -> dict[str, str]:
        return {"testlet_sd": f"Gamma(2, mean {spec.settings.priors.testlet_sd:g})"}


def _membership(spec: Specification) -> Arrays:
    return {"testlet_index": np.maximum(spec.testlet_codes, 0), "in_testlet": (spec.testlet_codes >= 0).astype(float)}


def _with_own_loading(spec: Specification) -> NDArray[np.bool_]:
    large = [items for items in spec.testlets.values() if len(items) >= _FEWEST_WITH_OWN_LOADINGS]
    return np.isin(spec.data.items, [item for items in large for item in items])


def _rough_sd(spec: Specification) -> float:
    return min(3 / np.sqrt(spec.answers.mean()), 0.5)
