"""The gaps between the thresholds of items with more than two scores."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Thresholds(Term):
    graded: bool

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        return cls(spec.settings.ordinal == "graded") if spec.items.n_steps > 1 else None

    @property
    def variables(self) -> Dims:
        return {"gap": ("threshold_pair",), "step": ("item", "threshold")}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        pairs = [
            f"{item}: {scale[k + 1]} to {scale[k + 2]}"
            for item, scale in zip(spec.data.items, spec.data.categories, strict=True)
            for k in range(len(scale) - 2)
        ]
        return {"threshold": list(range(1, spec.items.n_steps + 1)), "threshold_pair": pairs}

    def constants(self, spec: Specification) -> Arrays:
        """Where each item's gaps are, and the weights that turn them into descending steps with mean zero."""
        sizes, n_steps = spec.items.n_categories - 1, spec.items.n_steps
        index, weight = np.zeros((len(sizes), n_steps - 1), np.int32), np.zeros((len(sizes), n_steps, n_steps - 1))
        for item, (size, end) in enumerate(zip(sizes, np.cumsum(sizes - 1), strict=True)):
            index[item, : size - 1] = np.arange(end - size + 1, end)
            passed = np.tri(size, size - 1, -1)
            weight[item, :size, : size - 1] = passed.mean(axis=0) - passed
        # The more evenly a threshold divides people, the better it is measured.
        known = np.nan_to_num(
            np.exp(-((spec.rough.thresholds / np.hypot(spec.settings.unit, spec.rough.slope)[:, None]) ** 2))
        )
        known = np.maximum(known, 1e-12 * (np.arange(n_steps) < sizes[:, None]))
        return {"gap_index": index, "gap_weight": weight, "threshold_weight": known / known.sum(axis=1, keepdims=True)}

    def declare(self, pm: Any, data: Values) -> None:
        if self.graded:
            # The density is zero at zero, so a category that nobody used is narrow but keeps its place.
            gap = pm.Gamma("gap", 2, 2 / data["gap_prior"], dims="threshold_pair")
        else:
            gap = pm.Normal("gap", 0, data["gap_prior"], dims="threshold_pair")
        pm.Deterministic("step", steps(gap, data), dims=("item", "threshold"))

    def contribute(self, values: Values, predictor: Predictor) -> None:
        predictor.step = values["step"][..., None, :, :]

    def start(self, spec: Specification) -> Arrays:
        gaps = -np.diff(spec.rough.thresholds, axis=1)
        gaps = np.maximum(gaps[~np.isnan(gaps)], 0.05)
        return {"gap": np.log(gaps) if self.graded else gaps / 2}

    def traits(self, spec: Specification) -> list[str]:
        return ["graded response" if self.graded else "generalised partial credit"]

    def priors(self, spec: Specification) -> dict[str, str]:
        scale = spec.settings.priors.gap
        return {"gap": f"Gamma(2, mean {scale:g})" if self.graded else f"Normal(0, {scale:g})"}


def steps(gaps: Any, constants: Values) -> Any:
    """From (..., threshold_pair) to (..., item, threshold)."""
    return (constants["gap_weight"] * gaps[..., constants["gap_index"]][..., None, :]).sum(axis=-1)
