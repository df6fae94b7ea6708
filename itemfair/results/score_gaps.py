"""Draws of the gap between groups at equal ability, from which item and whole-test effects are both read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import erf

from itemfair.data.groups import Grouped
from itemfair.likelihood.shapes import log_height, skew_normal
from itemfair.results.anchors import Anchor
from itemfair.results.curves import Curves
from itemfair.results.item_tests import item_flags
from itemfair.results.posterior import Posterior

_SPACING = 0.3  # in SDs: sums of normal densities and item curves are then good to about 1e-3
_MOST_NODES = 48
_MOST_CURVES, _MOST_DRAWS, _FEWEST_DRAWS = 400_000, 2_000, 300
_CURVES_AT_ONCE = 2_000


@dataclass(frozen=True, eq=False)
class ScoreGaps:
    """Gaps are focal minus reference, in score points. Arrays start (draw, focal).

    On an item that the reference group never saw, the other groups take its place. No total's gap counts such an item.

    Attributes
    ----------
    flags : pandas.DataFrame
        The table of `item_flags`.
    signed : (draw, focal, item)
        Each item's gap, averaged over the focal group's abilities.
    unsigned : (draw, focal, item)
        The distance between the groups' score distributions at equal ability, so that neither crossing curves nor
        thresholds that move opposite ways cancel. It is averaged over the abilities of whichever group it costs more.
    latent : (draw, focal, item)
        The distance between their linear predictors, in probits, over the abilities at which the item discriminates.
    slopes, steepness : (focal, item)
        At the posterior mean, how fast the group's linear predictor and its expected score rise with ability.
    abilities : (ability,)
    dropped : (item,)
        Flagged for any focal group against the reference group.
    along : (draw, focal, 2, ability)
        The total's gap, with all items and without the dropped ones.
    reference_total : (draw, ability)
    """

    posterior: Posterior
    anchor: str | tuple[str, ...]
    ci_prob: float
    fdr: float | None
    camp: int | None
    flags: pd.DataFrame
    signed: NDArray
    unsigned: NDArray
    latent: NDArray
    slopes: NDArray
    steepness: NDArray
    abilities: NDArray
    dropped: NDArray
    along: NDArray
    reference_total: NDArray

    @property
    def totals(self) -> NDArray:
        """(draw, focal, 2): the total's gap over the focal group, with all items and without the dropped ones."""
        return self.signed @ counted_items(self.posterior.spec.grouped, self.dropped).T


def counted_items(grouped: Grouped, dropped: NDArray) -> NDArray:
    """(2, item): ones for the items in the total's gap, with and without the dropped ones."""
    return np.array([grouped.reference_saw, grouped.reference_saw & ~dropped], dtype=float)


def score_gaps(
    posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None, camp: int | None = None
) -> ScoreGaps:
    key = posterior.anchor(anchor), ci_prob, fdr, camp
    return posterior.once(("gaps", *key), lambda: _score_gaps(posterior, *key))


def _score_gaps(
    posterior: Posterior, anchor: str | tuple[str, ...], ci_prob: float, fdr: float | None, camp: int | None
) -> ScoreGaps:
    spec, flags = posterior.spec, item_flags(posterior, anchor, ci_prob, fdr, camp)
    dropped = np.isin(spec.data.items, flags.loc[flags["flagged"].fillna(False), "item"]) & spec.grouped.reference_saw
    curves, n_groups = Curves(posterior, anchor, camp), len(spec.grouped.labels)
    low, high = curves.span(4.0)
    abilities = np.linspace(low, high, min(8 * int((high - low) / _SPACING / 8 + 1), _MOST_NODES))
    per_draw = n_groups * len(dropped) * spec.items.n_steps
    draws = posterior.spaced(int(np.clip(_MOST_CURVES // per_draw, _FEWEST_DRAWS, _MOST_DRAWS)))
    z = (abilities - curves.mean[draws, :, None]) / curves.sd[draws, :, None]
    shapes = skew_normal(spec.skews)
    density = np.stack([_density(z[:, g], curves.offsets(g), shapes[g]) for g in range(n_groups)], axis=1)
    kept, lines = counted_items(spec.grouped, dropped), curves.lines(draws)
    baselines = curves.baselines(lines)

    parts = []
    for batch in np.array_split(np.arange(len(draws)), min(len(draws), len(draws) * per_draw // _CURVES_AT_ONCE + 1)):
        reach = curves.reach(lines, abilities, batch)
        theirs = reach[:, :1] if spec.grouped.reference_saw.all() else curves.reach(baselines, abilities, batch)
        apart, focal = reach[:, 1:] - theirs, density[batch, 1:]
        others = focal[:, :, None] if spec.grouped.pooled else curves.baseline_density(density[batch])
        gap, distance = (each.sum(axis=-2) * curves.points[:, None] for each in (apart, np.abs(apart)))
        sizes = np.matvec(distance, focal), np.vecdot(distance, others)
        parts.append((np.matvec(gap, focal), np.maximum(*sizes), kept @ gap, curves.points @ reach[:, 0].sum(axis=-2)))
    signed, unsigned, along, total = map(np.concatenate, zip(*parts, strict=True))
    total += sum(scale[0] for scale in spec.data.categories)
    latent = _latent(curves, lines, baselines, abilities, density.mean(axis=0)) / curves.stretch
    expected = _mean_reach(curves, lines, abilities)[1:].sum(axis=-2) * curves.points[:, None]
    rises = (
        lines["slope"][:, 1:].mean(axis=0) / curves.stretch,
        np.matvec(np.gradient(expected, abilities, axis=-1), density.mean(axis=0)[1:]),
    )
    reading = posterior, anchor, ci_prob, fdr, camp
    return ScoreGaps(*reading, flags, signed, unsigned, latent, *rises, abilities, dropped, along, total)


def _latent(
    curves: Curves, lines: dict[str, NDArray], baselines: dict[str, NDArray], abilities: NDArray, density: NDArray
) -> NDArray:
    """Each threshold of each item counts by how many people, of either group, could fall on either side of it."""
    own, theirs = _mean_reach(curves, lines, abilities)[1:], _mean_reach(curves, baselines, abilities)
    doubt = own * (1 - own) + theirs * (1 - theirs)
    people = density[1:, None] + curves.baseline_density(density[None])[0]
    weights = doubt.clip(1e-300) * people[:, :, None]
    total = weights.sum(axis=-1).clip(1e-300)
    centre = weights @ abilities / total
    width = np.sqrt(np.maximum(weights @ abilities**2 / total - centre**2, 0))
    steeper, higher = (lines[name][:, 1:] - baselines[name] for name in ("slope", "intercept"))
    # The mean size of a straight line over a normal distribution of abilities.
    mean, sd = higher + steeper[..., None] * centre, np.abs(steeper[..., None]) * width + 1e-9
    size = sd * np.sqrt(2 / np.pi) * np.exp(-((mean / sd) ** 2) / 2) + mean * erf(mean / sd / np.sqrt(2))
    return np.vecdot(size, total / total.sum(axis=-1, keepdims=True)) / curves.spec.settings.unit


def _mean_reach(curves: Curves, lines: dict[str, NDArray], abilities: NDArray) -> NDArray:
    """`Curves.reach` at the posterior mean: (group, item, threshold, ability)."""
    return curves.reach({name: each.mean(axis=0, keepdims=True) for name, each in lines.items()}, abilities)[0]


def _density(z: NDArray, offsets: NDArray, shape: NDArray) -> NDArray:
    """A mixture over the offsets, at z (draw, ability), summing to 1 for each draw."""
    exponent = log_height(z[..., None] - offsets, shape)
    density = np.exp(exponent - exponent.max(axis=(1, 2), keepdims=True)).sum(axis=-1)
    return density / density.sum(axis=-1, keepdims=True)
