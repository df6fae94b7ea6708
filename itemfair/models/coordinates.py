"""Coordinates in which the posterior is closer to normal than in the items' own parameters, so NUTS steps further.

A slope is sampled as the Fisher z of the item's correlation with ability, and an easiness as the normal deviate of its
pass rate. Other variables keep their unconstrained values. `unit` is one probit on the scale of the link.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np


def to_coordinates(values: Mapping[str, Any], unit: float) -> dict[str, Any]:
    if "discrimination" not in values:
        return dict(values)
    z = np.arcsinh(values["discrimination"] / unit)
    deviates = {"easiness": values["easiness"] / np.cosh(z)} if "easiness" in values else {}
    return {**values, "discrimination": unit * z, **deviates}


def from_coordinates(coordinates: Mapping[str, Any], unit: Any) -> tuple[dict[str, Any], Any]:
    """The inverse, for tensors, and the logarithm of its Jacobian."""
    if "discrimination" not in coordinates:
        return dict(coordinates), 0.0
    z = coordinates["discrimination"] / unit
    easiness = {"easiness": coordinates["easiness"] * np.cosh(z)} if "easiness" in coordinates else {}
    values = {**coordinates, "discrimination": unit * np.sinh(z), **easiness}
    return values, (1 + len(easiness)) * np.log(np.cosh(z)).sum()
