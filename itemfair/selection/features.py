"""Whether the model needs guessing, skewed ability or random responders.

Where groups differ in ability, a model that lacks one of these bends each item's curve to suit a different stretch of
the scale in each group, and reports the difference as DIF. One can stand in for another, so they are weighed together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from itemfair.selection.quick_fits import QuickFit, QuickFits
from itemfair.selection.record import HARMLESS, MATTERS, Choice

FEATURES = ("guessing", "skew", "random_responders")

_LEVEL = 1e-5  # of the likelihood-ratio test
# Misfit hardly moves a flag until it costs this much log-likelihood, per item and in all.
_LEAST_GAIN_PER_ITEM, _LEAST_GAIN = 1.0, 20.0
_ALIKE = 3.0  # groups within this many standard errors share the misfit, so it takes twice the gain
# A guess among five options is right one time in five. Good wrong options can halve that, but then on most items.
# A floor on one item alone is as likely to be an odd curve.
_CHANCE_FLOOR, _LOW_FLOOR = 0.2, 0.1
_LEAST_SKEW, _LEAST_RANDOM_SHARE = 0.2, 0.02
_LEAST_RANDOM_BIAS = 1.5  # in standard errors; chance differences in the shares reach 1
_NEARLY_AS_GOOD = 0.15  # of the larger gain: about what a tenth of the people add or take away


@dataclass(frozen=True)
class Features:
    """The decisions, the values of the options that are used, and a rival as in `Selection.doubt`."""

    choices: list[Choice]
    values: dict[str, Any] = field(default_factory=dict)
    doubt: dict[str, Any] | None = None


def choose_features(names: Sequence[str], fits: QuickFits, base: QuickFit) -> Features:
    """Each of `names` is used if it is clear in the answers, and leaving it out could change a conclusion."""
    rivals, net_gain = _rivals(tuple(names), fits, base)
    clear = chosen = rivals[max(net_gain, key=net_gain.__getitem__)]
    choices = {name: Choice(name, "none", False, "") for name in names}
    for name in clear.features:
        others = tuple(each for each in chosen.features if each != name)
        without = rivals.get(others) or base.freeing(others)
        change = fits.change(without, clear)
        evidence = {"gain": round(chosen.height - without.height, 1), **(change.evidence if change else {})}
        used = change is None or change.matters
        choices[name] = Choice(name, _in_words(name, clear), used, MATTERS if used else HARMLESS, evidence)
        chosen = chosen if used else without
    doubt = _doubt(chosen, [rivals[each] for each in _nearly_best(rivals, net_gain)], fits)
    return Features(list(choices.values()), _values(chosen.on_everyone()) if chosen.features else {}, doubt)


def _rivals(
    names: tuple[str, ...], fits: QuickFits, base: QuickFit
) -> tuple[dict[tuple[str, ...], QuickFit], dict[tuple[str, ...], float]]:
    """The combinations that could be the best, and each one's gain in log-likelihood less its features' costs."""
    rivals: dict[tuple[str, ...], QuickFit] = {(): base}
    net_gain: dict[tuple[str, ...], float] = {(): 0.0}
    everything = base.freeing(names)
    most, cost = everything.height - base.height, _costs(fits, base, everything)
    # One feature can stand in for part of another, so half its size keeps it in the running.
    live = [name for name in names if _size(name, everything, fits.contrast) >= 0.5]
    for own in (each for size in range(len(live)) for each in combinations(live, size + 1)):
        price = sum(cost[name] for name in own)
        if (1 + _NEARLY_AS_GOOD) * most - price > max(net_gain.values()):
            fit = everything if own == names else base.freeing(own)
            if all(_size(name, fit, fits.contrast) >= 1 for name in own):
                rivals[own], net_gain[own] = fit, fit.height - base.height - price
    return rivals, net_gain


def _costs(fits: QuickFits, base: QuickFit, everything: QuickFit) -> dict[str, float]:
    """The log-likelihood that each feature must gain to be clear."""
    spec, surface = fits.spec, base.surface
    n_groups, n_binary = len(spec.grouped.labels), np.count_nonzero(spec.items.n_categories == 2)
    in_all = _LEAST_GAIN * (2 if fits.contrast < _ALIKE else 1)
    least = max(_LEAST_GAIN_PER_ITEM * len(spec.data.items), in_all) * len(surface.people) / len(spec.rows)
    inflation = 1.0
    if spec.data.design:
        gained = surface.per_person(everything.point, everything.features) - surface.per_person(base.point, ())
        inflation = spec.data.design.balanced.select(surface.people).inflation(gained)
    # Without guessing, half of the floors stay at zero.
    freedom = {"guessing": n_binary / 2, "skew": n_groups, "random_responders": n_groups + 1}
    return {name: max(inflation * chdtri(freedom[name], _LEVEL) / 2, least) for name in everything.features}


def _size(name: str, fit: QuickFit, contrast: float) -> float:
    """As a multiple of the least that counts as that feature."""
    if name == "guessing":
        second_highest = np.sort(_floors(fit))[-2:][0]
        return max(second_highest / _CHANCE_FLOOR, np.median(_floors(fit)) / _LOW_FLOOR)
    if name == "skew":
        return np.abs(fit.point["skew"]).max() / _LEAST_SKEW
    return min(fit.point["random_share"].max() / _LEAST_RANDOM_SHARE, _random_bias(fit, contrast) / _LEAST_RANDOM_BIAS)


def _random_bias(fit: QuickFit, contrast: float) -> float:
    """About how far random responders move the groups apart, in standard errors.

    Any misfit makes a few people look random. That matters only if their shares differ, or the others' abilities do.
    """
    shares, sizes = fit.point["random_share"], fit.surface.spec.grouped.sizes.to_numpy()
    usual = shares @ sizes / sizes.sum()
    errors = np.sqrt(np.maximum(1 / np.maximum(sizes, 1) - 1 / sizes.sum(), 1e-12))
    return float(np.max(np.abs(shares - usual) / errors) + usual * contrast)


def _nearly_best(
    rivals: dict[tuple[str, ...], QuickFit], net_gain: dict[tuple[str, ...], float]
) -> list[tuple[str, ...]]:
    margin = _NEARLY_AS_GOOD * (max(each.height for each in rivals.values()) - rivals[()].height)
    return [own for own, gain in net_gain.items() if gain >= max(net_gain.values()) - margin]


def _doubt(chosen: QuickFit, rivals: list[QuickFit], fits: QuickFits) -> dict[str, Any] | None:
    """The rival that moves the impact the most, if that matters."""
    changes = [(change, each) for each in rivals if each is not chosen and (change := fits.change(chosen, each))]
    if not (changes := [pair for pair in changes if pair[0].impact > 1]):
        return None
    change, rival = max(changes, key=lambda pair: pair[0].impact)
    moves = dict(zip(fits.spec.grouped.labels, change.impact_sds.round(3).tolist(), strict=True))
    return {"features": list(rival.features), "moves": moves}


def _floors(fit: QuickFit) -> NDArray:
    return fit.point["floor"][fit.surface.spec.items.n_categories == 2]


def _in_words(name: str, fit: QuickFit) -> str:
    if name == "guessing":
        return f"floors of {_floors(fit).min():.2f} to {_floors(fit).max():.2f}"
    values = fit.point["skew" if name == "skew" else "random_share"][fit.surface.spec.grouped.sizes.to_numpy() > 0]
    if name == "skew":
        return f"a skewness of {values.min():+.2f} to {values.max():+.2f}"
    return f"{values.min():.0%} to {values.max():.0%} of a group"


def _values(fit: QuickFit) -> dict[str, Any]:
    spec = fit.surface.spec
    binary = np.array(spec.data.items)[spec.items.n_categories == 2]
    values = {
        "guessing": dict(zip(binary.tolist(), _floors(fit).round(3).tolist(), strict=True)),
        "skew": dict(zip(spec.grouped.labels, fit.point["skew"].round(2).tolist(), strict=True)),
        "random_responders": round(float(fit.point["chance"]), 3),
    }
    return {name: values[name] for name in fit.features}
