"""How much each item's DIF matters, in score points, and a verdict on it."""

import numpy as np
import pandas as pd

from itemfair.results.anchors import Anchor
from itemfair.results.intervals import summarise
from itemfair.results.posterior import Posterior
from itemfair.results.score_gaps import CROSSING, ScoreGaps, score_gaps

# The customary cut-offs of standardised P-DIF, as shares of an item's range.
NEGLIGIBLE, LARGE = 0.05, 0.10
_ONE_WAY = 0.9  # curves that cross still favour one group if this much of the gap is left after cancelling

REVIEW = "review"
SLIGHT = "flagged but negligible"
DOUBTFUL = "anchor in doubt"
UNKNOWN = "too little data to say"
FAIR = "shown to be fair"
ASSUMED = "assumed fair"
UNTESTED = "not tested"
VERDICTS = (REVIEW, SLIGHT, DOUBTFUL, UNKNOWN, FAIR, ASSUMED, UNTESTED)


def item_effects(
    posterior: Posterior, *, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None
) -> pd.DataFrame:
    """Each item's effect on expected scores, for each focal group.

    Returns
    -------
    pandas.DataFrame
        `points` (with sd, lower, upper) is the focal group's expected item score less that of equally able reference
        members, averaged over the focal group: positive favours the focal group, unlike `dif`. Divided by `range` it
        is the model's standardised P-DIF. `size` is the average gap without its sign, as a share of the range, so that
        crossing curves do not cancel. `p_negligible`, `p_moderate` and `p_large` are the probabilities that it is
        under 0.05, between, and over 0.10. `flagged` covers shifts and slopes. An unflagged item's `verdict` is
        "shown to be fair" if `p_negligible` reaches `ci_prob`, and otherwise "too little data to say".

    References
    ----------
    Dorans, N. J. and Kulick, E. (1986). Demonstrating the utility of the standardization approach.
    """
    return effect_table(score_gaps(posterior, anchor, ci_prob, fdr))


def effect_table(gaps: ScoreGaps) -> pd.DataFrame:
    spec, flags = gaps.posterior.spec, gaps.flags
    ranges = spec.items.n_categories - 1
    size = (gaps.unsigned / ranges).reshape(len(gaps.unsigned), -1)
    table = summarise(gaps.signed[None], "points", gaps.ci_prob).assign(
        range=np.tile(ranges, len(spec.grouped.focal)),
        size=size.mean(axis=0),
        p_negligible=(size < NEGLIGIBLE).mean(axis=0),
        p_moderate=((size >= NEGLIGIBLE) & (size <= LARGE)).mean(axis=0),
        p_large=(size > LARGE).mean(axis=0),
    )
    table.index = pd.MultiIndex.from_product([spec.grouped.focal, spec.data.items])
    table = table.reindex(pd.MultiIndex.from_frame(flags[["focal", "item"]])).reset_index(drop=True)
    untested, flagged = flags["flagged"].isna(), flags["flagged"].fillna(False).astype(bool)
    negligible = table["p_negligible"] >= gaps.ci_prob
    rules = {
        UNTESTED: untested,
        DOUBTFUL: flags["focal"].isin(list(gaps.posterior.anchored(gaps.anchor).doubts)),
        SLIGHT: flagged & negligible,
        REVIEW: flagged,
        # A named anchor's shift is small by construction, which shows nothing.
        ASSUMED: flags["item"].isin(gaps.anchor if isinstance(gaps.anchor, tuple) else ()),
        FAIR: negligible,
    }
    verdict = np.select(list(rules.values()), list(rules), UNKNOWN)
    table = pd.concat([flags[["item", "focal"]], table.mask(untested, axis=0), flags["flagged"]], axis=1)
    return table.assign(favours=_favours(table, flags, spec.grouped.reference), verdict=verdict, note=flags["note"])


def _favours(table: pd.DataFrame, flags: pd.DataFrame, reference: str) -> pd.Series:
    """Where slopes differ, a shift holds at one ability only, so the gap over the whole focal group decides."""
    ahead = table["focal"].where(table["points"] > 0, reference)
    one_way = (table["lower"] * table["upper"] > 0) & (
        table["points"].abs() > _ONE_WAY * table["size"] * table["range"]
    )
    agreed = one_way | (flags["favours"] == ahead)
    return flags["favours"].mask(flags["flagged"].fillna(False), ahead.where(agreed, CROSSING))
