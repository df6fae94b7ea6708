"""The gap in points on a set of items taken together."""

import numpy as np
from numpy.typing import NDArray

from itemfair.data.groups import OTHERS, Grouped
from itemfair.results.item_sets import NamedSet
from itemfair.results.score_gaps import ScoreGaps


def compared_items(grouped: Grouped, level: int, items: NamedSet) -> NDArray[np.intp]:
    """The positions of the set's items that a focal group shares with the reference group, or else with others."""
    seen = np.isin(grouped.data.items, items.items) & grouped.testable[level]
    linked = seen & grouped.reference_saw
    return np.flatnonzero(linked if linked.any() else seen)


def compared_with(grouped: Grouped, level: int, positions: NDArray) -> str:
    """Whom a focal group is compared with on some of its `compared_items`."""
    names = set(grouped.against[level, positions]) or {grouped.reference}
    return names.pop() if len(names) == 1 else OTHERS


def set_gap(gaps: ScoreGaps, level: int, positions: NDArray, unmodelled_sd: float) -> NDArray:
    """Draws of the sum of some items' gaps, with the error of `chance_in_factor`, which the model's draws lack."""
    draws = gaps.signed[:, level, positions].sum(axis=-1)
    if not (unmodelled_sd and len(positions)):
        return draws
    in_ability = chance_in_factor(gaps.posterior.spec.grouped, level, positions, unmodelled_sd)
    noise = np.random.default_rng([gaps.posterior.run["seed"], level]).standard_normal(len(draws))
    return draws + in_ability * gaps.steepness[level, positions].sum() * (noise - noise.mean())


def chance_in_factor(grouped: Grouped, level: int, positions: NDArray, sd: float) -> float:
    """The SD by which the samples that are compared differ by chance in a factor of these items' own."""
    answers = grouped.answers[:, positions].mean(axis=1)
    own, others = answers[level + 1], answers[0] or answers.sum() - answers[level + 1]
    return sd * np.sqrt(1 / own + 1 / others)
