"""From a model's named variables to the kernel's linear predictors.

Written for NumPy and PyTensor alike: `xp` is either module. In NumPy, variables may have leading dimensions for draws.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from itemfair.likelihood import Parameters


def centre(shifts: Any, testable: Any) -> Any:
    """Shifts that sum to zero over the items that each focal group saw, and are zero elsewhere."""
    mean = (shifts * testable).sum(axis=-1, keepdims=True) / testable.sum(axis=-1, keepdims=True)
    return (shifts - mean) * testable


def predictors(values: Mapping[str, Any], xp: Any = np) -> Parameters:
    """The kernel's parameters, where group g has ability ``impact[g] + ability_sd[g] * z``.

    `values` holds discrimination and easiness, and whichever it has of impact, ability_sd, dif, slope_dif, step,
    guessing and regression, along with the model's constants. The likelihood is the same under every anchor.
    """

    def by_group(name: str, reference: float, axis: int) -> Any:
        focal = values[name]
        first = xp.zeros_like(focal[..., :1] if axis == -1 else focal[..., :1, :]) + reference
        return xp.concatenate([first, focal], axis=axis)

    slope, intercept = values["discrimination"][..., None, :], values["easiness"][..., None, :]
    if "slope_dif" in values:
        slope = slope * xp.exp(by_group("slope_dif", 0.0, -2))
    if "impact" in values:
        intercept = intercept + slope * by_group("impact", 0.0, -1)[..., None]
    if "dif" in values:
        intercept = intercept - by_group("dif", 0.0, -2)
    if "ability_sd" in values:
        slope = slope * by_group("ability_sd", 1.0, -1)[..., None]
    slope = slope + xp.zeros_like(intercept)
    intercept = intercept[..., None] + (values["step"][..., None, :, :] if "step" in values else 0.0)

    offset = xp.zeros((0,))
    if "regression" in values:
        offset = (values["cell_design"] * values["regression"][..., None, :]).sum(axis=-1)
        # Slope DIF leaves a focal group's unit of ability to the anchor, so there effects stay in each group's own SDs.
        if "ability_sd" in values and "slope_dif" not in values:
            offset = offset / by_group("ability_sd", 1.0, -1)[..., values["cell_group"]]
    floor = values["guessing"] if "guessing" in values else xp.zeros_like(values["easiness"])
    return Parameters(slope, intercept, floor, offset)
