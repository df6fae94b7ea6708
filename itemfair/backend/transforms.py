"""The constraint that fixes which way ability points."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

_SHARPNESS = 20.0  # the map is the identity, to within 1e-3, for mean slopes above 0.2


class PositiveSum(Transform):
    """Keeps the slopes' sum positive, each times the sign of its prior mean. Ability upside down would fit as well."""

    name = "positivesum"  # PyMC finds the variable's own name by cutting at the last underscore
    ndim_supp = 1

    def backward(self, value: Any, *inputs: Any) -> Any:
        sign, mean = _oriented(value, *inputs)
        return value + sign * pt.softplus(-_SHARPNESS * mean) / _SHARPNESS

    def forward(self, value: Any, *inputs: Any) -> Any:
        sign, mean = _oriented(value, *inputs)
        # PyMC starts samplers at the prior's mean, which lies on the boundary. Start them at one.
        return value + sign * pt.switch(mean > 1e-6, pt.log1mexp(-_SHARPNESS * mean) / _SHARPNESS, 1 - mean)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return -pt.softplus(-_SHARPNESS * _oriented(value, *inputs)[1][..., 0])


def _oriented(value: Any, rng: Any, size: Any, prior_mean: Any, prior_sd: Any) -> tuple[Any, Any]:
    return pt.sign(prior_mean), (value * pt.sign(prior_mean)).mean(axis=-1, keepdims=True)
