"""Data simulated from draws of a model, and the summaries in which they are compared with the real data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemfair.models.specification import Specification

MOST_PEOPLE, LEAST_PER_GROUP = 6_000, 500
MOST_PAIRS, LEAST_PER_PAIR = 20_000, 30
_MOST_BINS, _MOST_BANDS, _PEOPLE_PER_BAND = 50, 10, 50


@dataclass(frozen=True, eq=False)
class Summaries:
    """Each has a first dimension over data sets: the real one, then the replicates."""

    totals: NDArray  # (set, group, bin): people with each total score
    means: NDArray  # (set, band, item): mean score, NaN where nobody in the band answered
    answers: NDArray  # (set, band, item): how many did
    correlations: NDArray  # (set, pair): of the departures from those means


class Replicator:
    """Replicates for the same people, groups and covariates, with the same answers missing and fresh abilities.

    In a large sample it takes some people at random from each group, which bounds the time.
    """

    def __init__(self, spec: Specification, rng: np.random.Generator) -> None:
        self.spec, self.rng = spec, rng
        self.people = spec.likelihood.select(_sample(spec.grouped.codes, rng))
        self.seen = (self.people.scores >= 0).astype(np.float32)
        self.lowest = np.array([scale[0] for scale in spec.data.categories])
        self.least, self.possible = self.seen @ self.lowest, self.seen @ (spec.items.n_categories - 1)

        self.steps = np.array([scale[1] - scale[0] for scale in spec.data.categories])
        # Totals lie this far apart: 2 if every item is scored 0 or 2, and 0.5 if some have half points.
        halves = int(np.gcd.reduce(np.rint(2 * self.steps).astype(int)))
        self.unit = halves / 2 if halves % 2 else halves // 2
        first = int(np.floor(self.least.min()))
        last = (self.least + self.seen @ (self.steps * (spec.items.n_categories - 1))).max()
        n_totals = int((last - first) // self.unit) + 1
        per_bin = -(-n_totals // _MOST_BINS)
        self.bin_width = self.unit * per_bin
        self.bin_starts = first + self.unit * np.arange(0, n_totals, per_bin)
        # People who answered different items are banded by their share of the points open to them.
        share = np.maximum(self.people.scores, 0).sum(axis=1) / self.possible
        n_bands = int(np.clip(np.median(self.seen.sum(axis=0)) // _PEOPLE_PER_BAND, 3, _MOST_BANDS))
        edges = np.unique(np.quantile(share, np.arange(1, n_bands) / n_bands, method="lower"))
        self.band_edges = edges[edges < share.max()]

        together = self.seen.T @ self.seen
        one, other = np.nonzero(np.triu(together >= LEAST_PER_PAIR, 1))
        # Dependence mostly comes from a shared passage, so if there are too many pairs, neighbours go first.
        kept = np.sort(np.argsort(other - one, stable=True)[:MOST_PAIRS])
        self.pairs = one[kept], other[kept]
        self.pair_sizes = together[self.pairs].astype(int)

    def summaries(self, draws: Mapping[str, NDArray]) -> Summaries:
        """Summaries of the data, then of one replicate from each draw (draw, ...) of the model's variables."""
        rows = [self._summarise(self.people.scores)]
        for draw in range(len(draws["easiness"])):
            parameters = self.spec.parameters({name: values[draw] for name, values in draws.items()})
            rows.append(self._summarise(self.people.simulate(parameters, self.rng)))
        return Summaries(*map(np.array, zip(*rows, strict=True)))

    def _summarise(self, scores: NDArray) -> tuple[NDArray, ...]:
        scores = scores * self.seen
        points, n_bins = scores.sum(axis=1, dtype=float), len(self.bin_starts)
        bins = ((scores @ self.steps + self.least - self.bin_starts[0]) // self.bin_width).astype(int)
        groups = self.spec.row_groups[self.people.groups]
        totals = np.bincount(groups * n_bins + bins, minlength=len(self.spec.grouped.labels) * n_bins)

        band = np.searchsorted(self.band_edges, points / self.possible)
        members = (band == np.arange(len(self.band_edges) + 1)[:, None]).astype(np.float32)
        answers = members @ self.seen
        means = members @ scores / np.maximum(answers, 1)

        residuals = (scores - means[band]) * self.seen
        spread = np.sqrt((residuals**2).sum(axis=0) / np.maximum(answers.sum(axis=0), 1)) + 1e-6
        one, other = self.pairs
        correlations = (residuals.T @ residuals)[self.pairs] / (self.pair_sizes * spread[one] * spread[other])
        in_points = np.where(answers > 0, means * self.steps + self.lowest, np.nan)
        return totals.reshape(-1, n_bins), in_points, answers, correlations


def _sample(groups: NDArray, rng: np.random.Generator) -> NDArray | slice:
    if len(groups) <= MOST_PEOPLE:
        return slice(None)
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    sizes = [min(len(each), max(MOST_PEOPLE * len(each) // len(groups), LEAST_PER_GROUP)) for each in members]
    return np.sort(np.concatenate([rng.choice(*own, replace=False) for own in zip(members, sizes, strict=True)]))
