"""Where the scale of one comparison starts: the multiple of the items' loadings that the fair items' shifts share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemfair.fair_items import fair_items
from itemfair.findings import Finding

# The items set aside as biased take the tails of the ordinary ones with them, so the spread is found this much too low.
_SPREAD_UNDERSTATED = 1.25


@dataclass(frozen=True, eq=False)
class Origin:
    """
    Attributes
    ----------
    draws : (draw,)
    share : (item,)
        How often each item is in the anchor.
    mc_error : float
        The Monte Carlo error that the choice of anchor adds to ArviZ's MCSE.
    link_error : float
        The SD that comes from having these items and not others.
    doubt : Finding, optional
        Why more than one anchor is defensible.
    """

    draws: NDArray
    share: NDArray
    mc_error: float = 0.0
    link_error: float = 0.0
    doubt: Finding | None = None


def find_origin(
    shifts: NDArray,
    loading: NDArray,
    items: NDArray,
    anchor: str | tuple[str, ...],
    unit: float,
    rng: np.random.Generator,
    camp: int | None = None,
) -> Origin:
    """From draws (draw, item). Where two sets of items are defensible, `camp` 0 or 1 takes one of them."""
    typical = loading.mean(axis=0)
    if anchor == "mean":
        return Origin(shifts @ np.sign(typical) / (loading @ np.sign(typical)), np.ones(len(items)))
    sd, spread, error, doubt = own_sd(shifts, loading), np.zeros(1), 0.0, None
    if anchor == "robust":
        fair = fair_items(shifts.mean(axis=0), sd, typical, unit, len(shifts), rng)
        sets, spread, error, other = fair.sets, fair.spread, fair.error, fair.rival
        if fair.rival.any():
            doubt = Finding("rival_anchors", "caution", items=items[fair.agreeing], rival=items[fair.rival].tolist())
        elif fair.agreeing.sum() <= len(items) / 2:
            doubt, other = (
                Finding("no_fair_majority", "caution", items=items[fair.agreeing], n_items=len(items)),
                ~other,
            )
        if doubt and camp is not None:
            sets = (other if camp or not fair.agreeing.any() else fair.agreeing)[None]
    else:
        sets = np.isin(items, anchor)[None]
    weights = sets * typical / (sd**2 + spread[:, None] ** 2)
    # A weighted loading near zero, as in a tiny group, must not throw a draw off the scale.
    total = np.maximum(np.vecdot(weights, loading), 0.25 * weights @ typical)
    link = _SPREAD_UNDERSTATED * spread * np.linalg.norm(weights, axis=1) / (weights @ typical)
    draws = np.vecdot(weights, shifts) / total + link * rng.standard_normal(len(shifts))
    return Origin(draws, sets.mean(axis=0), error, float(np.sqrt(np.mean(link**2))), doubt)


def rough_origin(shifts: NDArray, loading: NDArray) -> float:
    """The items' weighted median."""
    typical, sd = loading.mean(axis=0), np.maximum(shifts.std(axis=0), 1e-9)
    return np.quantile(shifts.mean(axis=0) / typical, 0.5, weights=(typical / sd) ** 2, method="inverted_cdf")


def own_sd(shifts: NDArray, loading: NDArray) -> NDArray:
    """Each shift's SD at a first guess of the origin, without the noise that centring passes from item to item."""
    typical, residual = loading.mean(axis=0), shifts - rough_origin(shifts, loading) * loading
    sd = np.maximum(shifts.std(axis=0), 1e-9)
    for _ in range(2):
        leverage = (typical / sd) ** 2 / ((typical / sd) ** 2).sum()
        shared = residual @ (leverage / typical)
        sd = np.maximum(
            (residual - shared[:, None] * typical).std(axis=0) / np.sqrt(1 - np.minimum(leverage, 0.5)), 1e-9
        )
    return sd
