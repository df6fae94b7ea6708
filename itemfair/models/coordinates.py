"""Coordinates in which the posterior is closer to normal than in the items' own parameters, so NUTS steps further.

A slope is sampled as the Fisher z of the item's correlation with ability, and an easiness as the normal deviate of its
best measured thresholds. Groups with their own curves are sampled likewise. Other variables keep their unconstrained
values, and so do a pool's item parameters, which the data pin only through sums with each group's own.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from itemfair.models.group_coordinates import from_group_coordinates, to_group_coordinates
from itemfair.models.terms import Pool, SlopeDIF, Term, Thresholds
from itemfair.models.terms.thresholds import steps


def to_coordinates(free: Mapping[str, Any], data: Mapping[str, Any], terms: Sequence[Term]) -> dict[str, Any]:
    found, pooled = dict(free), _is_pooled(terms)
    if "easiness" in free:
        found["easiness"] = free["easiness"] + _centre(free, data, terms)
    if SlopeDIF(own_coordinates=True) in terms:
        found |= to_group_coordinates(found, data, pooled)
    if "discrimination" in free and not pooled:
        z = np.arcsinh(free["discrimination"] / data["slope_unit"])
        found["discrimination"] = data["slope_unit"] * z
        if "easiness" in free:
            found["easiness"] = found["easiness"] / np.cosh(z)
    return found


def from_coordinates(
    coordinates: Mapping[str, Any], data: Mapping[str, Any], terms: Sequence[Term], xp: Any
) -> tuple[dict[str, Any], Any]:
    """The inverse at one point, and the logarithm of its Jacobian."""
    free, pooled, log_jacobian = dict(coordinates), _is_pooled(terms), 0.0
    if "discrimination" in free and not pooled:
        z = coordinates["discrimination"] / data["slope_unit"]
        free["discrimination"], log_jacobian = data["slope_unit"] * xp.sinh(z), xp.log(xp.cosh(z)).sum()
        if "easiness" in free:
            free["easiness"], log_jacobian = free["easiness"] * xp.cosh(z), 2 * log_jacobian
    if SlopeDIF(own_coordinates=True) in terms:
        of_groups, more = from_group_coordinates(free, data, pooled, xp)
        free, log_jacobian = free | of_groups, log_jacobian + more
    if "easiness" in free:
        free["easiness"] = free["easiness"] - _centre(free, data, terms)
    return free, log_jacobian


def _is_pooled(terms: Sequence[Term]) -> bool:
    return any(isinstance(term, Pool) for term in terms)


def _centre(free: Mapping[str, Any], data: Mapping[str, Any], terms: Sequence[Term]) -> Any:
    """From an item's mean threshold to its best measured ones. Only a graded item's gaps are sampled as logarithms."""
    if Thresholds(graded=True) not in terms:
        return 0.0
    return (steps(np.exp(free["gap"]), data) * data["threshold_weight"]).sum(axis=-1)
