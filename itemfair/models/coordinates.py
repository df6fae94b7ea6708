"""Coordinates in which the posterior is closer to normal than in the items' own parameters, so NUTS steps further.

A slope is sampled as the Fisher z of the item's correlation with ability, and an easiness as the normal deviate of its
best measured thresholds. Other variables keep their unconstrained values, and so do a pool's item parameters, which the
data pin only through sums with each group's own.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from itemfair.models.terms import Pool, Term, Thresholds
from itemfair.models.terms.thresholds import steps


def to_coordinates(free: Mapping[str, Any], data: Mapping[str, Any], terms: Sequence[Term]) -> dict[str, Any]:
    if not _applies(free, terms):
        return dict(free)
    z = np.arcsinh(free["discrimination"] / data["unit"])
    deviates = {"easiness": (free["easiness"] + _centre(free, data, terms)) / np.cosh(z)} if "easiness" in free else {}
    return {**free, "discrimination": data["unit"] * z, **deviates}


def from_coordinates(
    coordinates: Mapping[str, Any], data: Mapping[str, Any], terms: Sequence[Term]
) -> tuple[dict[str, Any], Any]:
    """The inverse, for tensors, and the logarithm of its Jacobian."""
    if not _applies(coordinates, terms):
        return dict(coordinates), 0.0
    z, easiness = coordinates["discrimination"] / data["unit"], {}
    if "easiness" in coordinates:
        easiness["easiness"] = coordinates["easiness"] * np.cosh(z) - _centre(coordinates, data, terms)
    values = {**coordinates, "discrimination": data["unit"] * np.sinh(z), **easiness}
    return values, (1 + len(easiness)) * np.log(np.cosh(z)).sum()


def _applies(free: Mapping[str, Any], terms: Sequence[Term]) -> bool:
    return "discrimination" in free and not any(isinstance(term, Pool) for term in terms)


def _centre(free: Mapping[str, Any], data: Mapping[str, Any], terms: Sequence[Term]) -> Any:
    """From an item's mean threshold to its best measured ones. Only a graded item's gaps are sampled as logarithms."""
    if Thresholds(graded=True) not in terms:
        return 0.0
    return (steps(np.exp(free["gap"]), data) * data["threshold_weight"]).sum(axis=-1)
