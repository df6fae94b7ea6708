"""Coordinates for a model in which each group has its own curves.

The likelihood then knows only each group's slopes and intercepts against its own standardised ability. Those are
sampled, in the form that `coordinates` gives one group's, and DIF, impact and the SDs are worked out from them. A
group's values fill the places of its DIF, which is one short, and of its mean or SD. An item that a group never saw
keeps its DIF there. Pooled groups have one mean and one SD too few, so the last takes a place from the pool's items.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from itemfair.models.terms.shifts import centre

type Values = Mapping[str, Any]


def to_group_coordinates(free: Values, data: Values, pooled: bool) -> dict[str, Any]:
    """For arrays. `free` holds easiness at each item's best measured thresholds."""
    sign, unit, seen = data["direction"], data["slope_unit"], data.get("testable", 1.0)
    slope, easiness = free["discrimination"], free["easiness"]
    steeper, harder = (_extended(free[name], np) for name in ("slope_dif_centred", "dif_centred"))
    log_sd, mean = (_extended(free[name], np) if pooled else free[name] for name in _group_names(pooled))
    usual = (slope * sign).mean(axis=-1, keepdims=True)
    own = slope[..., None, :] + usual[..., None] * sign * centre(steeper, data.get("testable"))
    intercept = easiness[..., None, :] - sign * centre(harder, data.get("testable")) + own * mean[..., None]
    z = np.arcsinh(own * np.exp(log_sd)[..., None] / unit)
    rows = np.where(seen, unit * z, steeper), np.where(seen, intercept / np.cosh(z), harder)

    found = {"slope_dif_centred": rows[0][..., :-1], "dif_centred": rows[1][..., :-1]}
    shapes = {"discrimination": slope * sign / usual, "easiness": easiness * sign}
    for name, item_name, row in zip(_group_names(pooled), shapes, rows, strict=True):
        found[name] = row[..., :-1, -1] if pooled else row[..., -1]
        if pooled:
            shape = shapes[item_name] - shapes[item_name].mean(axis=-1, keepdims=True)
            found[item_name] = np.concatenate([_shortened(shape), row[..., -1:, -1]], axis=-1)
    return found


def from_group_coordinates(given: Values, data: Values, pooled: bool, xp: Any) -> tuple[dict[str, Any], Any]:
    """The inverse at one point, and the logarithm of its Jacobian. Unless pooled, `given` has the items' own values."""
    sign, unit, names = data["direction"], data["slope_unit"], _group_names(pooled)
    last = [given[name] for name in names]
    if pooled:
        last = [
            xp.concatenate([x, given[name][-1:]]) for x, name in zip(last, ("discrimination", "easiness"), strict=True)
        ]
    u, v = (
        xp.concatenate([given[name], end[:, None]], axis=-1)
        for name, end in zip(("slope_dif_centred", "dif_centred"), last, strict=True)
    )
    seen = data["testable"] if "testable" in data else xp.ones_like(u)
    count, stretch = seen.sum(axis=-1), xp.cosh(u / unit)
    own, intercept = unit * xp.sinh(u / unit), v * stretch

    def average(values: Any) -> Any:
        return (values * seen).sum(axis=-1) / count

    slope, easiness, found = given["discrimination"], given["easiness"], {}
    log_jacobian = 2 * (seen * xp.log(stretch)).sum()
    if pooled:
        # The pool's level and scale are those at which the groups' means, and their log SDs, sum to zero.
        shape, level = 1 + _extended(slope[:-1], xp), _extended(easiness[:-1], xp)
        scale = xp.exp(xp.log(average(sign * own) / average(shape)).mean())
        weights = 1 / (scale * average(shape))
        level = level + (average(sign * intercept - level) * weights).sum() / weights.sum()
        found = {"discrimination": (slope := scale * sign * shape), "easiness": (easiness := sign * level)}
        log_jacobian += sign.shape[0] * xp.log(scale) - xp.log(weights.sum())

    usual, common = (sign * slope).mean(), average(sign * slope)
    sd, mean = average(sign * own) / common, average(sign * (intercept - easiness)) / common
    own = own / sd[:, None]
    for name, centred, kept in (
        ("slope_dif_centred", sign * (own - slope) / usual, u * (1 - seen)),
        ("dif_centred", sign * (easiness + own * mean[:, None] - intercept), v * (1 - seen)),
    ):
        found[name] = _shortened(seen * (centred - (kept.sum(axis=-1) / count)[:, None]) + kept)
    found |= {name: _shortened(x) if pooled else x for name, x in zip(names, (xp.log(sd), mean), strict=True)}
    return found, log_jacobian - (count * xp.log(sd * usual) + 2 * xp.log(common) - xp.log(usual)).sum()


def _group_names(pooled: bool) -> tuple[str, str]:
    return "log_sd" if pooled else "ability_sd_centred", "impact_centred"


def _extended(free: Any, xp: Any) -> Any:
    """Values that sum to zero on the last axis, from the one fewer that PyMC's ZeroSumTransform samples."""
    total, root = free.sum(axis=-1, keepdims=True), (free.shape[-1] + 1.0) ** 0.5
    return xp.concatenate([free - total / (root + root**2), -total / root], axis=-1)


def _shortened(values: Any) -> Any:
    return values[..., :-1] - values[..., -1:] / (values.shape[-1] ** 0.5 + 1)
