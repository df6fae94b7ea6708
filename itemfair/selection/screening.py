"""Settling "auto": looking for dependent items, guessing, skewed ability and random responders before a fit.

Where groups differ in ability, a model that lacks one of these bends each item's curve to suit a different stretch of
the scale in each group, and reports the difference as DIF.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from itemfair.models.settings import AUTO
from itemfair.models.specification import Specification
from itemfair.selection.free_groups import FreeGroups, Point
from itemfair.selection.structure import ItemSet

_LEVEL = 1e-5  # of the likelihood-ratio test
# Misfit hardly moves a flag until it costs this much log-likelihood, per item and in all.
_LEAST_GAIN_PER_ITEM, _LEAST_GAIN = 1.0, 20.0
_ALIKE = 3.0  # groups within this many standard errors share the misfit, so it takes twice the gain
# Each feature's parameter, and the size from which it matters.
_SIZES = {"guessing": ("floor", 0.1), "skew": ("skew", 0.2), "random_responders": ("random_share", 0.02)}
_PEOPLE_TO_DECIDE, _PEOPLE_TO_ESTIMATE = 10_000, 250_000
_LEAST_BIAS = 0.5  # in standard errors of the groups' difference: about 0.3 of those of an item's DIF
_LEAST_RANDOM_BIAS = 1.5  # chance differences in the shares reach 1
_LONGEST_PASSAGE = 20  # a larger set of items is a trait of its own


def screened(spec: Specification) -> Specification:
    """The model with every "auto" settled."""
    settings, binary = spec.settings, spec.items.n_categories == 2
    asked = [name for name in (*_SIZES, "testlets") if getattr(settings, name) == AUTO]
    if not asked:
        return spec
    values: dict = dict.fromkeys(asked, False)
    # Whoever asks for equal slopes wants the Rasch model as it is.
    if settings.slopes == "free":
        contrast = _contrast(spec)
        sets = _passages(spec, contrast) if "testlets" in asked else []
        if sets:
            values["testlets"] = {f"set {number}": each.items for number, each in enumerate(sets, 1)}
        # Covariates explain some of ability's shape, whichever option names them.
        covariates = " + ".join(filter(None, [settings.covariates, settings.dif_by])) or None
        plain = replace(
            settings, testlets=values.get("testlets", settings.testlets), dif_by=None, covariates=covariates
        )
        possible = [name for name in _SIZES if name in asked and (name != "guessing" or binary.any())]
        if possible and settings.guessing is True:
            # Floors that will be sampled must be free here too, or other features would make up for them.
            plain, possible = replace(plain, guessing=False), ["guessing", *possible]
        found, point = (
            _search(spec.changed(plain), possible, [each.sd for each in sets], contrast) if possible else ((), {})
        )
        if "guessing" in found and "guessing" in asked:
            floors = point["floor"].round(3).tolist()
            values["guessing"] = {item: floors[j] for j, item in enumerate(spec.data.items) if binary[j]}
        if "skew" in found:
            values["skew"] = dict(zip(spec.grouped.labels, point["skew"].round(2).tolist(), strict=True))
        if "random_responders" in found:
            values["random_responders"] = round(float(point["chance"]), 3)
    return spec.changed(replace(settings, **values, detected=tuple(name for name in asked if values[name])))


def _passages(spec: Specification, contrast: float) -> list[ItemSet]:
    """The sets of dependent items, if ignoring them could move a verdict.

    A one-trait model makes a set's items too steep, by about the set's share of the test times its variance. That
    turns into DIF in proportion to how far the groups differ.
    """
    n_items = len(spec.data.items)
    # Traits need scales, and are very slow to fit as passages. Only two halves of a test may well be either.
    scales = spec.structure.scales if contrast >= _LEAST_BIAS else ()
    if contrast < _LEAST_BIAS or len(scales) > 2 or (scales and np.median(spec.items.n_categories) > 3):
        return []
    sets = [each for each in spec.structure.sets if len(each.items) <= _LONGEST_PASSAGE]
    if len(sets) == 2 and sum(len(each.items) for each in sets) == n_items:
        # Two sets that make up the test have one correlation between them, and so one SD.
        sets = [ItemSet(min(sets, key=lambda each: len(each.items)).items, max(each.sd for each in sets))]
    steepening = max((len(each.items) / n_items * each.sd**2 for each in sets), default=0)
    return sets if contrast * steepening > _LEAST_BIAS else []


def _contrast(spec: Specification) -> float:
    """The clearest difference, in level or spread, between the people that are compared, in standard errors."""
    step = len(spec.rows) // _PEOPLE_TO_ESTIMATE + 1
    scores, rows = spec.data.scores[::step], spec.rows[::step]
    seen = (scores >= 0).view(np.int8)
    means = np.maximum(scores, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    level = np.einsum("pi,i", scores * seen, spec.directions) - np.einsum("pi,i", seen, means * spec.directions)
    level /= seen.sum(axis=1)
    columns = np.eye(len(spec.grouped.labels))[spec.row_groups]
    columns = np.hstack([columns, spec.dif_by.values]) if spec.dif_by else columns
    weights = np.ones(len(rows)) if spec.likelihood.weights is None else spec.likelihood.weights[::step]
    sizes = np.bincount(rows, weights, len(columns))
    columns = columns - sizes @ columns / sizes.sum()
    z = [
        np.bincount(rows, weights * each, len(columns)) @ columns / np.sqrt(each.var() * sizes @ columns**2 + 1e-12)
        for each in (level, (level - level.mean()) ** 2)
    ]
    return float(np.hypot(*z).max() * step**0.5)


def _search(
    spec: Specification, possible: list[str], testlet_sds: list[float], contrast: float
) -> tuple[tuple[str, ...], Point]:
    """The features that the data show clearly, with their estimates."""
    n_people, n_groups = len(spec.grouped.codes), len(spec.grouped.labels)
    surface = FreeGroups.of(spec, max(_PEOPLE_TO_DECIDE, n_people // 20), testlet_sds)
    seen = len(surface.likelihood.scores)
    in_all = _LEAST_GAIN * (2 if contrast < _ALIKE else 1)
    least = max(_LEAST_GAIN_PER_ITEM * len(spec.data.items), in_all) * seen / n_people
    # Without guessing, half of the floors stay at zero.
    freedom = {
        "guessing": (spec.items.n_categories == 2).sum() / 2,
        "skew": n_groups,
        "random_responders": n_groups + 1,
    }
    cost = {name: max(chdtri(freedom[name], _LEVEL) / 2, least) for name in possible}

    def sizable(point: Point, name: str, share: float = 1.0) -> bool:
        if name == "random_responders" and _random_bias(spec, point, contrast) < share * _LEAST_RANDOM_BIAS:
            return False
        return np.abs(point[_SIZES[name][0]]).max() >= share * _SIZES[name][1]

    plain, point = surface.climb(surface.start(), ())
    everything = surface.climb(point, tuple(possible))
    if everything[0] - plain < min(cost.values()):
        return (), {}
    if spec.data.design:
        gained = surface.per_person(everything[1], tuple(possible)) - surface.per_person(point, ())
        inflation = spec.data.design.balanced.select(surface.people).inflation(gained)
        cost = {name: max(inflation * chdtri(freedom[name], _LEVEL) / 2, least) for name in possible}
    # One feature can stand in for part of another, so half its size keeps it in the running.
    live = [name for name in possible if sizable(everything[1], name, 0.5)]
    gains: dict[tuple[str, ...], float] = {(): 0.0}
    fits = dict.fromkeys(gains, point)
    for names in (each for size in range(len(live)) for each in combinations(live, size + 1)):
        price = sum(cost[name] for name in names)
        if everything[0] - plain - price > max(gains.values()):
            height, own = everything if len(names) == len(possible) else surface.climb(point, names)
            if all(sizable(own, name) for name in names):
                gains[names], fits[names] = height - plain - price, own
    found = max(gains, key=gains.__getitem__)
    if found and seen < n_people:
        return found, FreeGroups.of(spec, _PEOPLE_TO_ESTIMATE, testlet_sds).climb(fits[found], found)[1]
    return found, fits[found]


def _random_bias(spec: Specification, point: Point, contrast: float) -> float:
    """About how far random responders move the groups apart, in standard errors.

    Any misfit makes a few people look random. That matters only if their shares differ, or the others' abilities do.
    """
    shares, sizes = point["random_share"], spec.grouped.sizes.to_numpy()
    usual = shares @ sizes / sizes.sum()
    errors = np.sqrt(np.maximum(1 / np.maximum(sizes, 1) - 1 / sizes.sum(), 1e-12))
    return float(np.max(np.abs(shares - usual) / errors) + usual * contrast)
