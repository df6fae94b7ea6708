"""Sets of items that share a factor beyond the general trait.

Two items correlate by ``loading_j * loading_k``, times ``1 + sd²`` if they are in a set whose factor has that SD. The
loadings come from pairs in different sets, and the sets from what the loadings leave over, in turn until they settle.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.special import gammaln

from itemfair.selection.pairs import Pairs

_LEAST_SD, _SHORT = 0.35, 12
_LEAST_SD_AT_FIRST = 0.25  # until a set is known, the loadings absorb part of it
_LEAST_SD_OF_BOTH = 0.45
_MOST_PRODUCT = 100  # of two parts' variances: they then correlate at 0.1
_FEW = 3  # so few items say too little about their steepness, and are taken to be the dependent ones
_DOUBT = 2.5  # log-likelihood that a set must gain, beyond paying for the choice of its members
_NUISANCE_LIMITS = (
    (-1.0, 0.5),
    (0.0, 0.12),
    (0.0, 0.12),
)  # the last two are p (1 - p), when a share p answer at random
_ROUNDS = 6

type Sets = list[list[int]]


def dependent_sets(pairs: Pairs) -> list[tuple[list[int], float]]:
    """The positions of the items in each clear set, and the SD of its factor."""
    # The total of a short test is a poor stand-in for the trait, and leaves more curvature behind.
    least = _LEAST_SD * np.sqrt(max(_SHORT / len(pairs.correlation), 1))
    return [(members, sd) for members, sd in _candidates(pairs) if sd >= least]


def _candidates(pairs: Pairs) -> list[tuple[list[int], float]]:
    sets = _settled(pairs, [])
    n_items = len(pairs.correlation)
    largest = max(sets, key=len, default=[])
    if len(largest) >= n_items / 4:
        # A long, strong passage can stand in for the general trait, and then all the other items look like one set.
        others = sorted(set(range(n_items)) - set(largest))
        sets = min(sets, _settled(pairs, [others]), key=lambda each: _Excess.of(pairs, each).misfit(each))
        largest = max(sets, key=len, default=[])
        if len(largest) >= n_items / 4 and len(sets) == 1:
            return _two_parts(pairs, largest, sorted(set(range(n_items)) - set(largest)))
        if len(sets) == 2 and sum(map(len, sets)) > 0.8 * n_items:
            return _two_parts(pairs, *sets)
    excess = _Excess.of(pairs, sets)
    return [(members, excess.sd(members)) for members in sets]


def _two_parts(pairs: Pairs, first: list[int], second: list[int]) -> list[tuple[list[int], float]]:
    """Only the parts' correlation is known. It is split so that both have equally steep items on the general trait."""
    parts = first, second

    def mean(rows: list[int], columns: list[int]) -> float:
        seen = pairs.precision[np.ix_(rows, columns)] > 0
        return max((pairs.correlation[np.ix_(rows, columns)] * seen).sum() / max(seen.sum(), 1), 0.01)

    within = np.array([mean(part, part) for part in parts])
    shared = np.minimum(within / [pairs.ceiling[part].mean() for part in parts], 0.9)
    product = np.clip(within.prod() / mean(first, second) ** 2, 1, _MOST_PRODUCT)
    ratio = shared[0] / (1 - shared[0]) / (shared[1] / (1 - shared[1]))
    sds = np.sqrt(np.maximum(np.sqrt(product * np.array([ratio, 1 / ratio])) - 1, 0))
    sizes = np.array([len(first), len(second)])
    if sds.min() >= _LEAST_SD_OF_BOTH and sizes.min() > _FEW:
        return [(first, float(sds[0])), (second, float(sds[1]))]
    alone = int(np.argmax(sds / np.sqrt(sizes)) if sizes.min() > _FEW else sizes.argmin())
    return [(parts[alone], float(np.sqrt(product - 1)))]


def _settled(pairs: Pairs, sets: Sets) -> Sets:
    for _ in range(_ROUNDS):
        excess = _Excess.of(pairs, sets)
        before, sets = sets, excess.joined(excess.branches())
        if sets == before:
            break
    return sets


def _cost(size: ArrayLike, n_items: int) -> NDArray:
    """The log of the number of ways to choose a set of that size, and a margin."""
    return gammaln(n_items + 1) - gammaln(np.add(size, 1)) - gammaln(np.subtract(n_items + 1, size)) + _DOUBT


@dataclass(frozen=True, eq=False)
class _Excess:
    """What each pair says of the variance of a factor of its own: `total / weight`, with precision `weight`."""

    loading: NDArray
    total: NDArray
    weight: NDArray

    @classmethod
    def of(cls, pairs: Pairs, sets: Sets) -> _Excess:
        apart = pairs.precision.copy()
        for members in sets:
            apart[np.ix_(members, members)] = 0
        loading, left = np.full(len(apart), 0.5), pairs.correlation
        sizes = np.zeros(len(pairs.nuisance))
        for _ in range(3):
            weighted = apart * left
            for _ in range(15):
                loading = (loading + weighted @ loading / (apart @ loading**2 + 1)) / 2
            for k, (factor, limits) in enumerate(zip(pairs.nuisance, _NUISANCE_LIMITS, strict=True)):
                unexplained = factor @ (apart * left) @ factor - (factor * loading) @ apart @ (factor * loading)
                size = np.clip(sizes[k] + unexplained / (factor**2 @ apart @ factor**2 + 1), *limits)
                left = left - (size - sizes[k]) * np.outer(factor, factor)
                sizes[k] = size
        # An item that hardly loads on the general trait may still belong to a set.
        reach = np.maximum(loading, max(0.6 * np.median(loading), 0.2))
        pattern = np.outer(reach, reach)
        weight = pairs.precision * pattern
        return cls(loading, weight * (left - np.outer(loading, loading)), weight * pattern)

    def variance(self, members: list[int]) -> float:
        within = np.ix_(members, members)
        return float(self.total[within].sum() / (self.weight[within].sum() + 1e-9))

    def sd(self, members: list[int]) -> float:
        return float(np.sqrt(max(self.variance(members), 0)))

    def misfit(self, sets: Sets) -> float:
        """Minus the log-likelihood of the correlations, plus the cost of the sets."""
        left = self.total.copy()
        for members in sets:
            within = np.ix_(members, members)
            left[within] -= self.variance(members) * self.weight[within]
        return (left**2 / (self.weight + 1e-9)).sum() / 4 + sum(_cost(len(members), len(left)) for members in sets)

    def branches(self) -> Sets:
        """The disjoint branches of an average-linkage tree that gain the most log-likelihood, less their cost."""
        n = len(self.loading)
        alike = (self.total / (self.weight + 10))[np.triu_indices(n, 1)]  # a pair seldom seen is drawn towards zero
        tree = linkage(alike.max() - alike, "average")
        sizes = tree[:, 3]
        # In the order of the leaves a branch is a square block, whose sum is four entries of a running total.
        order, children = leaves_list(tree), tree[:, :2].astype(int).tolist()
        starts = np.argsort(order).tolist()
        for a, b in children:
            starts.append(min(starts[a], starts[b]))
        low = np.array(starts[n:])
        high = low + sizes.astype(int)
        total, weight = (
            (sums[high, high] - 2 * sums[low, high] + sums[low, low]) / 2
            for each in (self.total, self.weight)
            for sums in [np.pad(each[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1), (1, 0))]
        )
        clear = (total > _LEAST_SD_AT_FIRST**2 * weight) & (sizes < n - 1)
        gains = np.where(clear, total**2 / (2 * weight + 1) - _cost(sizes, n), 0)
        best: list[tuple[float, list[int]]] = [(0, [])] * n
        for node, (a, b) in enumerate(children):
            split = best[a][0] + best[b][0]
            best.append((gains[node], [node]) if gains[node] > split else (split, best[a][1] + best[b][1]))
        return [order[low[node] : high[node]].tolist() for node in best[-1][1]]

    def joined(self, sets: Sets) -> Sets:
        """The sets, with the items that the tree left out although they are more like a member than not."""
        if not sets:
            return sets
        member = np.zeros((len(self.loading), len(sets)))
        for k, members in enumerate(sets):
            member[members, k] = 1
        variance = np.array([self.variance(members) for members in sets])
        gain = variance * (self.total @ member) - variance**2 * (self.weight @ member) / 2
        joins = (member.sum(axis=1) == 0) & (gain.max(axis=1) > _DOUBT)
        member[joins, gain.argmax(axis=1)[joins]] = 1
        return sorted(np.flatnonzero(column).tolist() for column in member.T)
