"""The constraint that fixes which way ability points."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

_SHARPNESS = 20.0  # the map is the identity, to within 1e-3, for mean slopes above 0.2


class PositiveSum(Transform):
    """Keeps the sum of the slopes positive. Turning ability upside down would otherwise fit just as well."""

    name = "positivesum"  # PyMC finds the variable's own name by cutting at the last underscore
    ndim_supp = 1

    def backward(self, value: Any, *inputs: Any) -> Any:
        return value + pt.softplus(-_SHARPNESS * value.mean(axis=-1, keepdims=True)) / _SHARPNESS

    def forward(self, value: Any, *inputs: Any) -> Any:
        mean = value.mean(axis=-1, keepdims=True)
        # PyMC starts samplers at the prior's mean, zero, which lies on the boundary. Start them at one.
        return value + pt.switch(mean > 0, pt.log1mexp(-_SHARPNESS * mean) / _SHARPNESS, 1 - mean)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return -pt.softplus(-_SHARPNESS * value.mean(axis=-1))
