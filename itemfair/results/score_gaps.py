"""Draws of the gap in expected score at equal ability, from which item and whole-test effects are both read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.likelihood.shapes import log_height
from itemfair.results.anchors import Anchor, check_anchor
from itemfair.results.curves import Curves
from itemfair.results.dif_tables import shift_table, slope_table
from itemfair.results.posterior import Posterior

CROSSING = "depends on ability"  # whom an item favours if its slopes differ

_SPACING = 0.25  # in SDs: sums of normal densities and item curves are then good to about 1e-4
_MOST_NODES = 64
# Thinning can put a flagged item's interval just across zero, so only very large models are thinned.
_MOST_CURVES = 4_000_000
_CURVES_AT_ONCE = 5_000


@dataclass(frozen=True, eq=False)
class ScoreGaps:
    """Gaps are focal minus reference, in score points. Arrays start (draw, focal).

    Attributes
    ----------
    flags : pandas.DataFrame
        The table of `item_flags`.
    signed, unsigned : (draw, focal, item)
        Each item's gap, and its size, averaged over the focal group's abilities.
    abilities : (ability,)
    dropped : (item,)
        Flagged for any focal group.
    along : (draw, focal, 2, ability)
        The total's gap, with all items and without the dropped ones.
    reference_total : (draw, ability)
    """

    posterior: Posterior
    anchor: str | tuple[str, ...]
    ci_prob: float
    flags: pd.DataFrame
    signed: NDArray
    unsigned: NDArray
    abilities: NDArray
    dropped: NDArray
    along: NDArray
    reference_total: NDArray


def item_flags(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> pd.DataFrame:
    """The table of shifts, in which a difference in slope also flags an item. `slope` marks those."""
    table = shift_table(posterior, anchor, ci_prob, fdr).assign(slope=False)
    if posterior.spec.settings.dif == "nonuniform":
        slopes = slope_table(posterior, anchor, ci_prob, fdr)
        firm = (table["flagged"] & ~table["borderline"]) | (slopes["flagged"] & ~slopes["borderline"])
        table["borderline"] = (table["borderline"] | slopes["borderline"]) & ~firm
        table["flagged"] |= slopes["flagged"]
        table["slope"] = slopes["flagged"].fillna(False).astype(bool)
        table["favours"] = table["favours"].mask(table["slope"], CROSSING)
    return table


def score_gaps(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> ScoreGaps:
    chosen = check_anchor(posterior.run["anchor"] if anchor is None else anchor, posterior.spec)
    return posterior.once(("gaps", chosen, ci_prob, fdr), lambda: _score_gaps(posterior, chosen, ci_prob, fdr))


def _score_gaps(posterior: Posterior, anchor: str | tuple[str, ...], ci_prob: float, fdr: float | None) -> ScoreGaps:
    spec, flags = posterior.spec, item_flags(posterior, anchor, ci_prob, fdr)
    dropped = np.isin(spec.data.items, flags.loc[flags["flagged"].fillna(False), "item"])
    curves, n_groups = Curves(posterior, anchor), len(spec.grouped.labels)
    low, high = curves.span(4.0)
    abilities = np.linspace(low, high, min(int((high - low) / _SPACING) + 2, _MOST_NODES))
    per_draw = n_groups * len(dropped) * spec.items.n_steps
    draws = posterior.spaced(max(_MOST_CURVES // per_draw, 500))
    mixtures = [(curves.offsets(g), spec.likelihood.shapes[g]) for g in range(1, n_groups)]
    kept = np.array([np.ones(len(dropped)), ~dropped])

    parts = []
    for batch in np.array_split(draws, min(len(draws), len(draws) * per_draw // _CURVES_AT_ONCE + 1)):
        z = (abilities - curves.mean[batch, 1:, None]) / curves.sd[batch, 1:, None]
        weights = np.stack([_density(z[:, g], *own) for g, own in enumerate(mixtures)], axis=1)[..., None]
        scores = curves.expected(batch, abilities)
        gap = scores[:, 1:] - scores[:, :1]
        parts.append(((gap @ weights)[..., 0], (np.abs(gap) @ weights)[..., 0], kept @ gap, scores[:, 0].sum(axis=1)))
    signed, unsigned, along, total = map(np.concatenate, zip(*parts, strict=True))
    total += sum(scale[0] for scale in spec.data.categories)
    return ScoreGaps(posterior, anchor, ci_prob, flags, signed, unsigned, abilities, dropped, along, total)


def _density(z: NDArray, offsets: NDArray, shape: NDArray) -> NDArray:
    """A mixture over the offsets, at z (draw, ability), summing to 1 for each draw."""
    exponent = log_height(z[..., None] - offsets, shape)
    density = np.exp(exponent - exponent.max(axis=(1, 2), keepdims=True)).sum(axis=-1)
    return density / density.sum(axis=-1, keepdims=True)
