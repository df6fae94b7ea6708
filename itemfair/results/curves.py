"""Expected item scores against ability, from the model and from the answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.likelihood import Parameters
from itemfair.results.anchors import Anchor
from itemfair.results.posterior import Posterior, pooled

BAND_ANSWERS = 20  # the fewest answers behind an observed point, so that none describes a person
_MOST_BANDS = 8
_PEOPLE = 60_000  # more would not move a point on a plot


class Curves:
    """Expected scores, counted from each item's lowest, on the reference group's scale of ability."""

    def __init__(self, posterior: Posterior, anchor: Anchor | None) -> None:
        self.posterior, self.spec = posterior, posterior.spec
        self.mean, self.sd = map(pooled, posterior.ability_distribution(anchor))
        self._typical = self.spec.parameters({name: each.mean(axis=(0, 1)) for name, each in posterior.sampled.items()})

    def expected(self, draws: NDArray, abilities: NDArray, items: Sequence[int] | None = None) -> NDArray:
        """(draw, group, item, ability). An item that a group never saw has the reference group's curve."""
        own, seen = self.posterior.parameters(draws), np.insert(self.spec.grouped.testable, 0, True, axis=0)
        slope = own.slope / self.sd[draws, :, None]
        intercept = own.intercept - (slope * self.mean[draws, :, None])[..., None]
        slope, intercept = np.where(seen, slope, slope[:, :1]), np.where(seen[..., None], intercept, intercept[:, :1])
        chance = self.spec.items.probabilities(Parameters(slope, intercept, own.floor[..., None, :]), abilities)
        scores = np.einsum("...ka,k->...a", chance, np.arange(chance.shape[-2], dtype=float))
        return np.broadcast_to(scores, (len(draws), len(self.spec.grouped.labels), *scores.shape[2:]))

    def offsets(self, group: int) -> NDArray:
        """Equally likely values of what the covariates add to a group's mean ability, in its SDs."""
        if not self.spec.covariate_design:
            return np.zeros(1)
        cells = self.spec.likelihood.cells[self.spec.grouped.codes == group]
        return np.quantile(self._typical.offset[cells], np.arange(0.5, 40) / 40, method="inverted_cdf")

    def span(self, sds: float) -> tuple[float, float]:
        """The abilities that lie within so many SDs of some group's mean."""
        ends = [
            np.median(self.mean[:, g]) + np.median(self.sd[:, g]) * (self.offsets(g) + side)
            for g in range(self.mean.shape[1])
            for side in (-sds, sds)
        ]
        return float(np.min(ends)), float(np.max(ends))

    def modelled(self, items: Sequence[int], ci_prob: float) -> tuple[NDArray, NDArray]:
        """Abilities, and the lower end, mean and upper end of the expected score: (3, group, item, ability)."""
        abilities = np.linspace(*self.span(2.6), 32)
        cells = len(self.spec.grouped.labels) * len(items)
        draws = self.posterior.spaced(int(np.clip(20_000 // cells, 100, 400)))
        batches = np.array_split(draws, min(len(draws), cells * self.spec.items.n_steps // 200 + 1))
        scores = np.concatenate([self.expected(batch, abilities, items).astype(np.float32) for batch in batches])
        lower, upper = np.quantile(scores, [(1 - ci_prob) / 2, (1 + ci_prob) / 2], axis=0)
        return abilities, np.array([lower, scores.mean(axis=0), upper])

    def observed(self, items: Sequence[int]) -> pd.DataFrame:
        """Mean scores in equally filled bands of ability. Columns: group, item (positions), ability, score, answers.

        Each person is spread over the bands by their posterior. Placing them at a point estimate, which the item
        itself helps to set, would make every item look steeper than its curve.
        """
        spec, grid, rows = self.spec, self.posterior.grid, []
        rng, most = np.random.default_rng(0), max(_PEOPLE // len(spec.grouped.labels), 2000)
        for g in range(len(spec.grouped.labels)):
            people = np.flatnonzero(spec.grouped.codes == g)
            people = rng.choice(people, most, replace=False) if len(people) > most else people
            weights = spec.likelihood.select(people).posterior(self._typical, grid)
            scores = spec.data.scores[people][:, items].T
            nodes = self.mean[:, g].mean() + self.sd[:, g].mean() * grid.nodes
            for item, answers, points in zip(items, (scores >= 0) @ weights, scores.clip(0) @ weights, strict=True):
                rows += [(g, item, *band) for band in _bands(answers, answers * nodes, points)]
        return pd.DataFrame(rows, columns=["group", "item", "ability", "score", "answers"])


def _bands(answers: NDArray, abilities: NDArray, points: NDArray) -> list[tuple[float, float, float]]:
    """From sums at each node, the mean ability, mean score and size of each band."""
    total = round(answers.sum())
    n_bands = min(total // BAND_ANSWERS, _MOST_BANDS)
    if not n_bands:
        return []
    edges, size = np.linspace(0, total, n_bands + 1), total / n_bands
    ability, score = (
        np.diff(np.interp(edges, np.r_[0, answers.cumsum()], np.r_[0, sums.cumsum()])) / size
        for sums in (abilities, points)
    )
    return [(x, y, size) for x, y in zip(ability, score, strict=True)]
