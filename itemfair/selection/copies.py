"""Items that only repeat others: a copy, a recode, or a score made from its parts.

Such an item adds no information, but counts its sources twice, in the ability and in the vote on which items are fair.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itemfair.data.answers import Answers, people_needed
from itemfair.data.names import natural
from itemfair.data.responses import MISSING

_SCREENED_PER_ITEM, _SCREENED_PEOPLE = 2_000, 600
_LEAST_CORRELATION = 0.45  # with the closest source
_NEIGHBOURS = 12
_LEAST_EXPLAINED = 0.4  # of the variance, by a linear function of the neighbours
_SLIPS = 0.02  # of the answers to be predicted, so that a copy with a few corrections is still a copy
_LUCK = 4  # further slips that a first look allows
# Chance makes a few answers predictable: ask for this many, and for more with each further source.
_LEAST_PREDICTED, _PER_SOURCE = 20, 10


def repeats(scores: NDArray, items: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Each item whose scores follow from other items', with those items. Leaving them all out loses nothing.

    Of several copies, the first by name is kept. Of a total and its parts, the parts are.
    """
    glance = scores[:: len(scores) // 10_000 + 1]
    sample = scores[:: max(len(scores) // people_needed(glance, _SCREENED_PER_ITEM), 1)]
    correlation = _correlations(sample)
    suspects = np.flatnonzero(np.abs(correlation).max(axis=1) >= _LEAST_CORRELATION).tolist()
    # A part follows from the total and the other parts too, so items with the most categories go first.
    highest = sample.max(axis=0)
    suspects.sort(key=lambda j: (highest[j], natural(items[j])), reverse=True)
    answered = np.ascontiguousarray(sample.T != MISSING)
    found: dict[int, NDArray] = {}
    for j in suspects:
        sources = _likely_sources(correlation, j)
        columns = [j, *sources]
        seen = sample[np.ix_(np.flatnonzero(answered[j])[:_SCREENED_PEOPLE], columns)]
        for size in range(1, len(sources) + 1):
            # A few hundred people rule out nearly every suspect.
            if _follows(seen[:, : size + 1], 0) and _follows(scores[:, columns[: size + 1]], _evidence(size)):
                found[j] = sources[:size]
                correlation[:, j] = 0
                break
    return {items[j]: tuple(items[k] for k in sorted(_kept_sources(found, j))) for j in sorted(found)}


def _evidence(n_sources: int) -> int:
    return _LEAST_PREDICTED + _PER_SOURCE * (n_sources - 1)


def _kept_sources(found: dict[int, NDArray], j: int) -> set[int]:
    return set().union(*(_kept_sources(found, k) for k in found[j].tolist())) if j in found else {j}


def _correlations(scores: NDArray) -> NDArray:
    """Pairwise correlations, with zeros on the diagonal and for pairs that few people answered."""
    answers = Answers(scores)
    centred = answers.score - answers.item_means(answers.score)[answers.item]
    sd = np.sqrt(answers.item_means(centred**2)) + 1e-9
    correlation = answers.products(centred) / np.maximum(answers.per_pair, 1) / np.outer(sd, sd)
    correlation[answers.per_pair < np.minimum.outer(answers.per_item, answers.per_item) / 4] = 0
    np.fill_diagonal(correlation, 0)
    return correlation


def _likely_sources(correlation: NDArray, j: int) -> NDArray:
    """The items that predict item `j`, best first, by forward selection among its closest neighbours."""
    near = np.argsort(-np.abs(correlation[j]), kind="stable")[:_NEIGHBOURS]
    near = np.append(near[correlation[j, near] != 0], j)
    left = correlation[np.ix_(near, near)]
    left[:, -1] = left[-1]
    np.fill_diagonal(left, 1)
    chosen = []
    for _ in near[:-1]:
        # Correlations from different people need not agree, and can leave a variance below zero.
        variances = left.diagonal()[:-1]
        gains = left[-1, :-1] ** 2 / np.where(variances > 0.01, variances, np.inf)
        best = gains.argmax()
        if left[-1, -1] < 0 or gains[best] < 0.015 * max(left[-1, -1], 0.1):
            break
        chosen.append(best)
        left -= np.outer(left[best], left[best]) / left[best, best]
    return near[chosen] if 1 - left[-1, -1] >= _LEAST_EXPLAINED else near[:0]


def _follows(table: NDArray, least: int) -> bool:
    """Whether people who agree on the later columns agree on the first, with at least that much evidence."""
    table = table[table.min(axis=1) != MISSING]
    if not len(table):
        return False
    sizes = table.max(axis=0).astype(int) + 1
    pattern = np.unique(np.ravel_multi_index(tuple(table[:, 1:].T), tuple(sizes[1:])), return_inverse=True)[1]
    cells = np.bincount(pattern * sizes[0] + table[:, 0], minlength=(pattern.max() + 1) * sizes[0])
    counts = cells.reshape(-1, sizes[0])
    # The first person with a pattern proves nothing, and neither does giving the item's commonest score.
    confirmed = np.bincount(counts.argmax(axis=1), counts.max(axis=1) - 1)
    predicted, slips = confirmed.sum() - confirmed.max(), len(table) - counts.max(axis=1).sum()
    return bool(predicted >= least and slips <= _SLIPS * predicted + (0 if least else _LUCK))
