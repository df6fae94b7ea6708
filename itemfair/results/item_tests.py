"""The tests of each item, in every group and of every kind, under one error rate."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtri

from itemfair.multiplicity import p_adjust
from itemfair.results.anchors import Anchor
from itemfair.results.dif_tables import shift_table
from itemfair.results.flags import MCSES
from itemfair.results.posterior import Posterior, pooled

CROSSING = "depends on ability"  # whom an item favours if its curves are not parallel

# Of the error rate. Shifts are by far the commonest kind of DIF, so their test keeps the rest.
_SHARE_FOR_SHAPE = 0.2
_EFFECTIVE_SHARE = 0.4  # of NUTS's draws, for estimating a variance


def item_flags(
    posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None, camp: int | None = None
) -> pd.DataFrame:
    """The table of shifts, with the evidence of the whole curve.

    `slope` and `thresholds` say that those differ, `curve` that either does, and `flagged` covers them too. `margin`
    and `curve_margin` are how far the shift's and the curve's tests pass their share of the item's one error rate, in
    Monte Carlo allowances: above 0 is significant, and between -1 and 1 another run could differ.
    """
    spec, anchored = posterior.spec, posterior.anchored(anchor, camp)
    table = shift_table(posterior, anchor, ci_prob, fdr, camp).copy()
    tested, alpha = table["flagged"].notna().to_numpy(), 1 - ci_prob
    rows = spec.grouped.all_items
    shapes = {
        part: spread_over(_joint_p(anchored.values[name]), spec.data.items, rows)
        for part, name in (("slope", "slope_dif"), ("thresholds", "threshold_dif"))
        if name in anchored.values
    }
    n_parts = sum((~np.isnan(p) for p in shapes.values()), np.zeros(len(table)))
    rate = alpha / np.tile(n_comparisons(posterior), len(spec.grouped.focal))
    table = table.assign(slope=False, thresholds=False, curve_margin=-np.inf)
    for part, p in shapes.items():
        share = _SHARE_FOR_SHAPE / np.maximum(n_parts, 1)
        passes = np.asarray(p_adjust(p, "BH")) <= fdr if fdr else True
        table[part] = tested & (p <= alpha * share) & passes
        own = np.where(tested & passes, margin(-ndtri(p / 2), rate * share, posterior.n_draws), np.nan)
        table["curve_margin"] = np.fmax(table["curve_margin"], own)
    error = spread_over(anchored.error["dif"], spec.data.items, rows)
    table["margin"] = shift_margin(
        table, "dif", error, rate * (1 - _SHARE_FOR_SHAPE * (n_parts > 0)), ci_prob, posterior
    )
    table["curve"] = table["slope"] | table["thresholds"]
    table["flagged"] |= table["curve"]
    table["borderline"] &= ~table["curve"]
    return table.assign(favours=table["favours"].mask(table["curve"], CROSSING))


def n_comparisons(posterior: Posterior) -> NDArray:
    """For each of all the items, the groups and covariate terms that it is tested for, and at least 1."""
    spec = posterior.spec
    counts = spec.grouped.testable.sum(axis=0) * bool(spec.settings.dif)
    counts = counts + (spec.dif_by.testable.sum(axis=0) if spec.dif_by else 0)
    return np.fmax(spread_over(counts[None], spec.data.items, spec.grouped.all_items), 1)


def shift_margin(
    table: pd.DataFrame, name: str, error: NDArray, rate: NDArray, ci_prob: float, posterior: Posterior
) -> NDArray:
    """For a table of flags. A shift is significant only if it is also flagged, and with the whole rate that is all."""
    flagged, borderline = (table[column].fillna(False).to_numpy(bool) for column in ("flagged", "borderline"))
    by_flag = np.where(flagged, 1.0, -1.0) * np.where(borderline, 0.5, np.inf)
    with np.errstate(invalid="ignore", divide="ignore"):
        by_rate = margin((table[name].abs() / table["sd"]).to_numpy(), rate, posterior.n_draws, error / table["sd"])
    return np.where(np.isclose(rate, 1 - ci_prob), by_flag, np.fmin(by_flag, by_rate))


def margin(z: NDArray, rate: NDArray, n_draws: int, error: object = 0.0) -> NDArray:
    needed = -ndtri(rate / 2)
    noise = np.hypot(np.sqrt((1 + needed**2 / 2) / (_EFFECTIVE_SHARE * n_draws)), np.asarray(error))
    return (z - needed) / (MCSES * noise)


def spread_over(values: NDArray, items: tuple[str, ...], all_items: tuple[str, ...]) -> NDArray:
    """From (level, item), a value for each row of a table, with NaN for the items that were left out."""
    positions = pd.Index(items).get_indexer(pd.Index(all_items))
    return np.where(positions >= 0, values[:, positions], np.nan).ravel()


def _joint_p(draws: NDArray) -> NDArray:
    """From draws (chain, draw, focal, item, ...), the p-value of all of an item's differences being zero."""
    p = np.full(draws.shape[2:4], np.nan)
    for level in range(len(p)):
        own = np.nan_to_num(pooled(draws[:, :, level]).reshape(draws.shape[0] * draws.shape[1], p.shape[1], -1))
        mean = own.mean(axis=0)
        centred = (own - mean).transpose(1, 2, 0)
        variances, axes = np.linalg.eigh(centred @ centred.mT / len(own))
        varies = variances > 1e-12
        distance = (np.vecmat(mean, axes) ** 2 / np.where(varies, variances, np.inf)).sum(axis=-1)
        p[level] = np.where(varies.any(axis=-1), chdtrc(np.maximum(varies.sum(axis=-1), 1), distance), np.nan)
    return p
