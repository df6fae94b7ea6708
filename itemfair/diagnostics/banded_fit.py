"""Items' mean scores in bands of the other items' total, in the data and in one large sample from the fitted model.

The sample stands in for expected counts, and so covers whatever the model holds: guessing, skew, passages, covariates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemfair.data.answers import Answers, people_needed
from itemfair.likelihood import Parameters
from itemfair.models.specification import Specification

_ANSWERS_PER_ITEM, _MOST_CELLS, _MOST_COPIES = 15_000, 30_000_000, 8
_BANDS, _BAND_WIDTH = 14, 0.35  # in SDs of the total


@dataclass(frozen=True, eq=False)
class Tally:
    """The first three are (item, group, band), in scores from 0 to 1. The rest have a value per person."""

    count: NDArray  # effective, if there are weights
    mean: NDArray
    square: NDArray
    total: NDArray
    groups: NDArray
    weights: NDArray


def tallies(spec: Specification, parameters: Parameters, sets: Sequence[Sequence[int]]) -> tuple[Tally, Tally]:
    """The data's and the model's. An item in one of `sets` is banded on the items outside it."""
    likelihood, n_groups = spec.likelihood, len(spec.grouped.labels)
    n_people, n_items = likelihood.scores.shape
    wanted = min(people_needed(likelihood.scores[:: n_people // 2000 + 1], _ANSWERS_PER_ITEM), _MOST_CELLS // n_items)
    rng = np.random.default_rng(0)
    if wanted < n_people:
        likelihood = likelihood.select(np.sort(rng.choice(n_people, wanted, replace=False)))
    answers, top = Answers(likelihood.scores), likelihood.items.n_categories - 1
    item, person, groups = answers.item, answers.person, spec.row_groups[likelihood.groups]
    weights = np.ones(answers.n_people) if likelihood.weights is None else likelihood.weights
    centre = answers.item_means(answers.score)[item]
    signs = np.sign(np.sum(parameters.slope, axis=0))[item]
    set_of = np.full(n_items, -1)
    for k, members in enumerate(sets):
        set_of[list(members)] = k
    in_set = np.flatnonzero(set_of[item] >= 0)
    passage = np.unique(person[in_set] * len(sets) + set_of[item[in_set]], return_inverse=True)[1]

    def with_its_set(values: NDArray) -> NDArray:
        values = values.copy()
        values[in_set] = np.bincount(passage, values[in_set])[passage]
        return values

    answered = np.bincount(person, minlength=answers.n_people)
    others = np.maximum(answered[person] - with_its_set(np.ones(len(item))), 1)
    spread = (np.bincount(person, (answers.score - centre) * signs, len(answered)) / np.maximum(answered, 1)).std()
    row, weight = (item * n_groups + groups[person]) * _BANDS, weights[person]
    per_band, per_point = 1 / (others * (spread + 1e-9) * _BAND_WIDTH), 1 / top[item]

    def tally(data_sets: Sequence[NDArray]) -> Tally:
        sums, totals = np.zeros((4, n_items * n_groups * _BANDS)), []
        for scores in data_sets:
            deviation = (scores - centre) * signs
            total = np.bincount(person, deviation, len(answered))
            band = ((total[person] - with_its_set(deviation)) * per_band + _BANDS / 2).clip(0, _BANDS - 1)
            cell, share = row + band.astype(int), scores * per_point
            for each, values in zip(sums, (weight, weight**2, weight * share, weight * share**2), strict=True):
                each += np.bincount(cell, values, len(each))
            totals.append(total / np.maximum(answered, 1))
        table = sums.reshape(4, n_items, n_groups, _BANDS)
        if spec.grouped.pooled:
            table[:, :, 0] = table.sum(axis=2)
        size, squared_size, first, second = table
        size = size + 1e-12
        people = np.concatenate(totals), np.tile(groups, len(totals)), np.tile(weights, len(totals))
        return Tally(size**2 / (squared_size + 1e-12), first / size, second / size, *people)

    copies = range(min(max(wanted // n_people, 1), _MOST_COPIES))
    return tally([answers.score]), tally([likelihood.simulate(parameters, rng).ravel()[answers.cell] for _ in copies])


def gap_errors(data: Tally, model: Tally) -> tuple[NDArray, NDArray]:
    """What misfit hides from each comparison with the reference group, and its variance: (2, focal, item).

    The first is the gap at equal total in the data less that in the model, as a share of the item's range. The second
    is the same for the gap's change over one SD of the total. What the model sets freely in each group is taken out
    first, so only the shape of a curve counts, and only where the groups differ.
    """
    count = 1 / (1 / (data.count + 1e-9) + 1 / (model.count + 1e-9))
    both = data.count + model.count
    mean, square = (
        (data.count * first + model.count * second).sum(axis=1, keepdims=True)
        / (both.sum(axis=1, keepdims=True) + 1e-9)
        for first, second in ((data.mean, model.mean), (data.square, model.square))
    )
    variance = (square - mean**2 + 0.01) / count
    residual, place = data.mean - model.mean, (np.arange(_BANDS) + 0.5 - _BANDS / 2) * _BAND_WIDTH

    def contrasts(weight: NDArray) -> tuple[NDArray, NDArray]:
        level = weight / weight.sum(axis=-1, keepdims=True)
        centred = place - (level @ place)[..., None]
        return level, level * centred / ((level * centred**2).sum(axis=-1, keepdims=True) + 1e-3)

    own_level, own_tilt = contrasts(count)
    level, tilt = contrasts(1 / (1 / count[:, 1:] + 1 / count[:, :1]))
    errors, variances = [], []
    for shared, own in ((level, own_level), (tilt, own_tilt)):
        focal, reference = shared - own[:, 1:], shared - own[:, :1]
        errors.append((focal * residual[:, 1:] - reference * residual[:, :1]).sum(axis=-1).T)
        variances.append((focal**2 * variance[:, 1:] + reference**2 * variance[:, :1]).sum(axis=-1).T + 1e-12)
    return np.array(errors), np.array(variances)


def distribution_gap(data: Tally, model: Tally, group: int) -> tuple[float, float]:
    """The greatest difference between two cumulative shares of a group's totals, and Kolmogorov's scaling of it."""
    totals = [each.total[each.groups == group] for each in (data, model)]
    weights = [each.weights[each.groups == group] for each in (data, model)]
    if not len(totals[0]):
        return 0.0, 0.0
    position = np.unique(np.concatenate(totals).round(9), return_inverse=True)[1]
    shares = np.concatenate([weights[0] / weights[0].sum(), -weights[1] / weights[1].sum()])
    gap = np.abs(np.bincount(position, shares).cumsum()).max()
    return float(gap), float(gap / np.sqrt(shares @ shares))
