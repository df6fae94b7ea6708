"""The linear predictor that a model's terms build between them.

Written for NumPy and PyTensor alike: `xp` is either module. In NumPy, arrays may have leading dimensions for draws.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from itemfair.likelihood import Parameters


class Cells(NamedTuple):
    """Parts of groups, with what each adds to its group's intercepts (cell, item) and multiplies its SD by."""

    groups: Any
    shift: Any
    sd: Any


@dataclass
class Predictor:
    """``slope * ability + intercept + step``, where a group's ability is ``mean + sd * z``.

    A group axis has length 1 until some term makes the groups differ.

    Attributes
    ----------
    slope, intercept, testlet_sd : (group, item)
    step : (group, item, threshold)
        Each threshold's distance from the item's mean threshold.
    mean, sd : (group, 1)
    testlet_slope, stretch : (1, item)
        Each item's slope on its testlet's factor, and how much steeper its curve is at a given value of that factor.
        The other fields are then those of curves that are averaged over the factor.
    extras : dict
        The other fields of `Parameters`.
    """

    xp: Any
    slope: Any = None
    intercept: Any = None
    step: Any = 0.0
    mean: Any = 0.0
    sd: Any = 1.0
    testlet_sd: Any = None
    testlet_slope: Any = None
    stretch: Any = None
    cells: Cells | None = None
    extras: dict[str, Any] = field(default_factory=dict)

    def by_group(self, focal: Any, reference: float = 0.0) -> Any:
        """From (focal, ...) on the last two axes, the same with the reference group first."""
        return self.xp.concatenate([self.xp.zeros_like(focal[..., :1, :]) + reference, focal], axis=-2)

    def parameters(self, *, by_group: bool = False) -> Parameters:
        """The same curves against z, for each cell or for each group at the covariates' means.

        They, and so the likelihood, are the same under every anchor.
        """
        centre = self.intercept + self.slope * self.mean
        own = self.slope + self.xp.zeros_like(centre)
        fields = {"slope": own * self.sd, "intercept": centre[..., None] + self.step, **self.extras}
        if self.testlet_sd is not None:
            fields["testlet_slope"] = own * self.testlet_sd
        if self.testlet_slope is not None:
            fields["testlet_slope"] = self.testlet_slope + self.xp.zeros_like(own)
        if self.cells and not by_group:
            for name, after in {"slope": 1, "intercept": 2, "testlet_slope": 1, "random_share": 0}.items():
                if name in fields:
                    fields[name] = fields[name][(..., self.cells.groups, *[slice(None)] * after)]
            fields["slope"] = fields["slope"] * self.cells.sd
            fields["intercept"] = fields["intercept"] + self.cells.shift[..., None]
        if self.stretch is not None:
            fields["slope"] = fields["slope"] * self.stretch
            fields["intercept"] = fields["intercept"] * self.stretch[..., None]
        return Parameters(**fields)
