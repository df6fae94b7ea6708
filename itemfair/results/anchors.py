"""From shifts that sum to zero to shifts measured against the fair items.

The likelihood is unchanged by ``impact - c, dif - discrimination * c``, and likewise by moving a factor between a focal
group's slopes and its SD. So an anchor is one such move per draw, and needs no refit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from itemfair.data.names import choose, listing
from itemfair.errors import InputError
from itemfair.fair_items import fair_items
from itemfair.findings import Finding
from itemfair.models.specification import Specification
from itemfair.models.terms.shifts import centre

type Anchor = str | Sequence[str]
_SLOPE_UNIT = 0.8  # a log slope ratio of this size is about as unusual as a shift of one probit


@dataclass(frozen=True, eq=False)
class Anchored:
    """Draws under one anchor.

    Attributes
    ----------
    values : dict
        dif, impact and, where they apply, slope_dif and ability_sd: (chain, draw, focal, ...), NaN where not estimable.
    share : dict
        For dif and slope_dif, the share of draws in which each item is in the anchor: (focal, item).
    error : dict
        For dif and slope_dif, the Monte Carlo error that the choice of anchor adds to ArviZ's MCSE: (focal, item).
    doubts : dict
        For each focal group whose data cast doubt on the anchor, the reason.
    """

    values: dict[str, NDArray]
    share: dict[str, NDArray] = field(default_factory=dict)
    error: dict[str, NDArray] = field(default_factory=dict)
    doubts: dict[str, Finding] = field(default_factory=dict)


def check_anchor(anchor: Anchor, spec: Specification) -> str | tuple[str, ...]:
    """ "robust", "mean", or the names of the items that `anchor` picks out."""
    if isinstance(anchor, str) and anchor in ("robust", "mean"):
        return anchor
    try:
        names = tuple(choose(anchor, spec.grouped.all_items, "item"))
    except (InputError, TypeError) as error:
        raise InputError(f"The anchor must be 'robust', 'mean' or a list of items. {error}") from None
    for focal, seen in zip(spec.grouped.focal, spec.grouped.testable, strict=True):
        if not np.isin(np.array(spec.data.items)[seen], names).any():
            raise InputError(
                f"No anchor item ({listing(names)}) can be compared for group {focal!r}. Name one that can."
            )
    return names


def apply_anchor(sampled: Mapping[str, NDArray], spec: Specification, anchor: Anchor, seed: int) -> Anchored:
    """Anchor draws (chain, draw, ...) of the model's variables. The seed fixes the robust anchor's choice of sets."""
    anchor, grouped = check_anchor(anchor, spec), spec.grouped
    if not grouped.focal:
        return Anchored({})
    values = {"impact": sampled["impact_centred"].copy()}
    if spec.settings.dif is None:
        return Anchored(values)
    kinds = ["slope_dif", "dif"] if spec.settings.dif == "nonuniform" else ["dif"]
    values |= {
        kind: np.where(grouped.testable, centre(sampled[f"{kind}_centred"], grouped.testable), np.nan) for kind in kinds
    }
    if "slope_dif" in kinds:
        values["ability_sd"] = sampled["ability_sd_centred"].copy()
    share, error = ({kind: np.zeros(grouped.testable.shape) for kind in kinds} for _ in range(2))
    rng, doubts = np.random.default_rng(seed), {}

    for group, (focal, seen) in enumerate(zip(grouped.focal, grouped.testable, strict=True)):
        items, slopes = np.array(spec.data.items)[seen], sampled["discrimination"][..., seen]
        for kind in kinds:
            shifts = values[kind][:, :, group, seen]
            loading, unit = (slopes, spec.settings.unit) if kind == "dif" else (np.ones_like(shifts), _SLOPE_UNIT)
            pooled = shifts.reshape(-1, len(items)), loading.reshape(-1, len(items))
            origin, share[kind][group, seen], noise, doubt = _origin(*pooled, items, anchor, unit, rng)
            error[kind][group, seen] = noise * np.abs(loading.mean(axis=(0, 1)))
            origin = origin.reshape(shifts.shape[:2])
            values[kind][:, :, group, seen] = shifts - loading * origin[..., None]
            if kind == "dif":
                values["impact"][..., group] -= origin
            else:
                values["impact"][..., group] *= np.exp(origin)
                values["ability_sd"][..., group] *= np.exp(origin)
                slopes = slopes * np.exp(values[kind][:, :, group, seen])
            if doubt:
                doubts[focal] = doubt.but(groups=(focal, grouped.reference), term=kind)
    return Anchored(values, share, error, doubts)


def _origin(
    shifts: NDArray, loading: NDArray, items: NDArray, anchor: Anchor, unit: float, rng: np.random.Generator
) -> tuple[NDArray, NDArray, float, Finding | None]:
    """For draws (draw, item): each draw's origin, each item's share in the anchor, its error and any doubt."""
    if anchor == "mean":
        return np.zeros(len(shifts)), np.ones(len(items)), 0.0, None
    mean, typical = shifts.mean(axis=0), loading.mean(axis=0)
    sd = _own_sd(shifts, loading)
    weight, error, doubt = typical / sd**2, 0.0, None
    if anchor == "robust":
        fair = fair_items(mean, sd, typical, unit, len(shifts), rng)
        sets, error = fair.sets, fair.error
        if fair.rival.any():
            doubt = Finding("rival_anchors", "caution", items=items[fair.agreeing], rival=items[fair.rival].tolist())
        elif fair.agreeing.sum() <= len(items) / 2:
            doubt = Finding("no_fair_majority", "caution", items=items[fair.agreeing], n_items=len(items))
    else:
        sets = np.isin(items, anchor)[None]
    return (sets * weight * shifts).sum(axis=1) / (sets * weight * loading).sum(axis=1), sets.mean(axis=0), error, doubt


def _own_sd(shifts: NDArray, loading: NDArray) -> NDArray:
    """Each shift's SD at a first guess of the origin, without the noise that centring passes from item to item."""
    typical, sd = loading.mean(axis=0), shifts.std(axis=0)
    guess = np.quantile(shifts.mean(axis=0) / typical, 0.5, weights=(typical / sd) ** 2, method="inverted_cdf")
    residual = shifts - guess * loading
    for _ in range(2):
        leverage = (typical / sd) ** 2 / ((typical / sd) ** 2).sum()
        shared = residual @ (leverage / typical)
        sd = (residual - shared[:, None] * typical).std(axis=0) / np.sqrt(1 - np.minimum(leverage, 0.5))
    return np.maximum(sd, 1e-9)
