"""Climbing to a maximum."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize


def climb(
    function: Callable[[NDArray], tuple[float, NDArray]],
    start: NDArray,
    scale: Any,
    slope: float,
    *,
    bounds: tuple[Any, Any] | None = None,
    most_steps: int = 1000,
) -> NDArray:
    """Go uphill by L-BFGS until no gradient is above `slope`, in units of `scale`.

    `function` gives a height and its gradient. `scale` is a vector of rough SDs or, without bounds, a `Whitening`.
    """
    stretch, pull = (scale.__mul__,) * 2 if isinstance(scale, np.ndarray) else (scale.stretch, scale.pull)
    height = function(start)[0]

    def descent(z: NDArray) -> tuple[float, NDArray]:
        value, gradient = function(start + stretch(z))
        return min(height - value, 1e300), -pull(gradient)

    limits = bounds and Bounds(*((end - start) / scale for end in bounds))
    options = {"gtol": slope, "ftol": 0, "maxiter": most_steps, "maxcor": 20, "maxls": 10}
    found = minimize(descent, np.zeros(len(start)), jac=True, method="L-BFGS-B", bounds=limits, options=options)
    return start + stretch(found.x)
