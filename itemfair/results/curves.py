"""Expected item scores against ability, from the model and from the answers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.likelihood import Parameters
from itemfair.results.anchors import Anchor
from itemfair.results.peers import peer_means
from itemfair.results.posterior import Posterior, pooled
from itemfair.results.verdicts import point_values

BAND_ANSWERS = 20  # the fewest answers behind an observed point, so that none describes a person
_MOST_BANDS = 8
_PEOPLE = 60_000  # more would not move a point on a plot


class Curves:
    """Expected scores, counted from each item's lowest, on the reference group's scale of ability."""

    def __init__(self, posterior: Posterior, anchor: Anchor | None, camp: int | None = None) -> None:
        self.posterior, self.spec, self.points = posterior, posterior.spec, point_values(posterior.spec)
        self.mean, self.sd = map(pooled, posterior.ability_distribution(anchor, camp))
        self._peers = posterior.anchored(anchor, camp).peers
        self._rows = [each.mean(axis=0) for each in posterior.row_distribution(posterior.spaced(200), anchor)]

    def lines(self, draws: NDArray) -> dict[str, NDArray]:
        """Fields of `Parameters` against ability itself, each (draw, group, item, ...).

        An item that a group never saw has the reference group's curve, and one that the reference group never saw has
        the common curve of the groups that did.
        """
        own, seen = self.posterior.parameters(draws, by_group=True), np.insert(self.spec.grouped.testable, 0, True, 0)
        slope = own.slope / self.sd[draws, :, None]
        lines = {"slope": slope, "intercept": own.intercept - (slope * self.mean[draws, :, None])[..., None]}
        lines |= {"floor": np.broadcast_to(own.floor[..., None, :], slope.shape)} if own.floor.size else {}
        lines |= {"testlet_slope": own.testlet_slope} if own.testlet_slope.size else {}
        if self._peers is not None:
            lines = {name: np.concatenate([self._compared(x)[:, :1], x[:, 1:]], axis=1) for name, x in lines.items()}
        if seen.all():
            return lines
        return {name: np.where(seen[(..., *[None] * (x.ndim - 3))], x, x[:, :1]) for name, x in lines.items()}

    @property
    def stretch(self) -> NDArray:
        """How much steeper each item's `lines` are, at a given testlet factor, than the curve that has its DIF."""
        mean = {name: each.mean(axis=(0, 1)) for name, each in self.posterior.sampled.items()}
        stretch = self.spec.predictor(mean, **self.posterior.pool).stretch
        return np.ones(len(self.points)) if stretch is None else stretch[0]

    def baselines(self, lines: Mapping[str, NDArray]) -> dict[str, NDArray]:
        """From `lines`, what each focal group is compared with. The group axis has length 1 if that is one curve."""
        return {name: x[:, :1] if self._peers is None else self._compared(x)[:, 1:] for name, x in lines.items()}

    def baseline_density(self, density: NDArray) -> NDArray:
        """From the groups' density (draw, group, ability), that of the people behind `baselines`, with an item axis."""
        if self._peers is None:
            return density[:, :1, None]
        return self._compared(np.repeat(density[:, :, None], len(self.points), axis=2))[:, 1:]

    def _compared(self, values: NDArray) -> NDArray:
        """For each group, the reference group's values, and its peers' on the items that the reference never saw."""
        assert self._peers is not None
        compared, unseen = np.repeat(values[:, :1], values.shape[1], axis=1), ~self.spec.grouped.reference_saw
        compared[:, :, unseen] = peer_means(self._peers, values[:, 1:, unseen])
        return compared

    def reach(self, lines: Mapping[str, NDArray], abilities: NDArray, draws: Any = ..., items: Any = ...) -> NDArray:
        """The chance of reaching each score above the lowest: (draw, group, item, threshold, ability)."""
        family = self.spec.items
        if items is not ...:
            family = replace(
                family, n_categories=family.n_categories[items], families=tuple(np.take(family.families, items))
            )
            lines = {name: each[:, :, items] for name, each in lines.items()}
            lines["intercept"] = lines["intercept"][..., : family.n_steps]
        chance = family.probabilities(Parameters(**{name: each[draws] for name, each in lines.items()}), abilities)
        for score in range(family.n_steps - 1, 0, -1):
            chance[..., score, :] += chance[..., score + 1, :]
        return chance[..., 1:, :]

    def expected(self, draws: NDArray, abilities: NDArray, items: Sequence[int] | None = None) -> NDArray:
        """(draw, group, item, ability)."""
        chosen = ... if items is None else list(items)
        return self.reach(self.lines(draws), abilities, items=chosen).sum(axis=-2) * self.points[chosen][:, None]

    def offsets(self, group: int) -> NDArray:
        """Equally likely values of what the covariates add to a group's mean ability, in its SDs."""
        spec = self.spec
        if not (spec.covariate_design or spec.dif_by) or not (members := spec.grouped.codes == group).any():
            return np.zeros(1)
        added = (self._rows[0][spec.rows[members]] - self.mean[:, group].mean()) / self.sd[:, group].mean()
        if spec.covariate_design:
            added += self.posterior.mean_parameters.offset[spec.likelihood.cells[members]]
        weights = None if spec.likelihood.weights is None else spec.likelihood.weights[members]
        return np.quantile(added, np.arange(0.5, 20) / 20, method="inverted_cdf", weights=weights)

    def span(self, sds: float) -> tuple[float, float]:
        """The abilities that lie within so many SDs of some group's mean."""
        ends = [
            np.median(self.mean[:, g]) + np.median(self.sd[:, g]) * (self.offsets(g) + side)
            for g in range(self.mean.shape[1])
            for side in (-sds, sds)
        ]
        return float(min(map(np.min, ends))), float(max(map(np.max, ends)))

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
        spec, grid, rows, rng = self.spec, self.posterior.grid, [], np.random.default_rng(0)
        most = max(_PEOPLE // len(spec.grouped.labels), 2000)
        people = np.flatnonzero(rng.random(len(spec.rows)) * spec.grouped.sizes.to_numpy()[spec.grouped.codes] < most)
        weights = spec.likelihood.select(people).posterior(self.posterior.mean_parameters, grid)
        weights *= 1 if spec.likelihood.weights is None else spec.likelihood.weights[people, None]
        scores, nodes = (
            spec.data.scores[people][:, items].T,
            self._rows[0][:, None] + self._rows[1][:, None] * grid.nodes,
        )
        members = [np.flatnonzero(spec.rows[people] == row) for row in range(len(nodes))]
        sums = np.stack([np.array([scores[:, own] >= 0, scores[:, own].clip(0)]) @ weights[own] for own in members], 2)
        for g in range(len(spec.grouped.labels)):
            at = nodes[spec.row_groups == g].ravel()
            order = np.argsort(at)
            answers, codes = sums[:, :, spec.row_groups == g].reshape(2, len(scores), -1)[..., order]
            for item, people_at, points in zip(items, answers, codes * self.points[list(items), None], strict=True):
                rows += [(g, item, *band) for band in _bands(people_at, people_at * at[order], points)]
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
