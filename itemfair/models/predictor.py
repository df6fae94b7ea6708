"""The linear predictor that a model's terms build between them.

Written for NumPy and PyTensor alike: `xp` is either module. In NumPy, arrays may have leading dimensions for draws.
"""

from dataclasses import dataclass, field
from typing import Any

from itemfair.likelihood import Parameters


@dataclass
class Predictor:
    """``slope * ability + intercept + step``, where a group's ability is ``mean + sd * z``.

    A group axis has length 1 until some term makes the groups differ.

    Attributes
    ----------
    slope, intercept : (group, item)
    step : (group, item, threshold)
        Each threshold's distance from the item's mean threshold.
    mean, sd : (group, 1)
    extras : dict
        The other fields of `Parameters`.
    """

    xp: Any
    slope: Any = None
    intercept: Any = None
    step: Any = 0.0
    mean: Any = 0.0
    sd: Any = 1.0
    extras: dict[str, Any] = field(default_factory=dict)

    def by_group(self, focal: Any, reference: float = 0.0) -> Any:
        """From (focal, ...) on the last two axes, the same with the reference group first."""
        return self.xp.concatenate([self.xp.zeros_like(focal[..., :1, :]) + reference, focal], axis=-2)

    def parameters(self) -> Parameters:
        """The same curves against z. They, and so the likelihood, are the same under every anchor."""
        intercept = self.intercept + self.slope * self.mean
        slope = self.slope * self.sd + self.xp.zeros_like(intercept)
        return Parameters(slope, intercept[..., None] + self.step, **self.extras)
