"""The rule that turns an item's tests and the size of its DIF into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemfair.findings import FAIR, REVIEW, SLIGHT, UNKNOWN, UNTESTED, WHOLE_SET
from itemfair.models.specification import Specification
from itemfair.results.flags import MCSES

DOUBTFUL = "anchor in doubt"
SEVERAL_TRAITS = "needs its own scale"
MISKEYED = "check the key"
NO_SHIFT = "no shift, curve not examined"
ASSUMED = "assumed fair"
VERDICTS = (REVIEW, MISKEYED, WHOLE_SET, DOUBTFUL, SEVERAL_TRAITS, SLIGHT, UNKNOWN, NO_SHIFT, FAIR, ASSUMED, UNTESTED)

# Where a negligible gap ends and a large one starts. For a binary item these are standardised P-DIF's customary
# cut-offs, and for a rating scale those of ETS's classes AA and CC, in SDs of the item's score.
NEGLIGIBLE, LARGE = 0.05, 0.10
_ORDINAL_NEGLIGIBLE, _ORDINAL_LARGE = 0.17, 0.25
# ETS's classes A and C: a Mantel-Haenszel delta of 1 and of 1.5, over 2.35 deltas a logit and 1.7 logits a probit.
LATENT_NEGLIGIBLE, LATENT_LARGE = 0.25, 0.375
MOST_TRIVIAL = 0.2  # the chance of being under half the negligible size, above which no item goes to review
LEAST_LEAN = 0.25  # of the negligible gap: the typical item of a set or a scale that leans has more


@dataclass(frozen=True, eq=False)
class Evidence:
    """A value for each row of a table.

    Attributes
    ----------
    margins : list of (margin, chance)
        For each test, its margin as in `item_flags`, and the chance that what it found is under half the negligible
        size. No real item is exactly fair, and so small a difference is no ground for review however clear it is.
    examined
        The whole curve was compared.
    assumed
        A named anchor item, whose shift is small by construction.
    """

    tested: NDArray
    flagged: NDArray
    margins: Sequence[tuple[NDArray, NDArray]]
    p_negligible: NDArray
    examined: NDArray | bool
    assumed: NDArray
    miskeyed: NDArray


def cutoffs(spec: Specification) -> tuple[NDArray, NDArray]:
    """For each item, the gap in points below which it is negligible, and above which it is large."""
    scores, binary = spec.data.scores[:: len(spec.data.scores) // 100_000 + 1], spec.items.n_categories == 2
    sd = np.zeros(len(binary))
    sd[~binary] = np.ma.masked_less(scores[:, ~binary], 0).std(axis=0).filled(0)
    negligible, large = np.where(binary, [[NEGLIGIBLE], [LARGE]], np.outer([_ORDINAL_NEGLIGIBLE, _ORDINAL_LARGE], sd))
    return point_values(spec) * negligible, point_values(spec) * large


def point_values(spec: Specification) -> NDArray:
    """What one step of each item's score is worth."""
    return np.array([scale[1] - scale[0] for scale in spec.data.categories], float)


def judge(evidence: Evidence, ci_prob: float, n_draws: int) -> tuple[NDArray, NDArray]:
    """Each row's verdict, and whether Monte Carlo error could change it. Chances come from `n_draws` draws."""
    allowance = MCSES * np.sqrt(ci_prob * (1 - ci_prob) / n_draws)

    def verdicts(nudge: float) -> NDArray:
        clear = [
            (margin + nudge > 0) & (small <= MOST_TRIVIAL + 2 * nudge * allowance) for margin, small in evidence.margins
        ]
        negligible = evidence.p_negligible >= ci_prob + nudge * allowance
        rules = [
            (UNTESTED, ~evidence.tested),
            (REVIEW, np.any(clear, axis=0) & ~negligible),
            (MISKEYED, evidence.miskeyed),
            (SLIGHT, negligible & evidence.flagged),
            (ASSUMED, evidence.assumed & ~evidence.flagged),
            (FAIR, negligible & evidence.examined),
            (NO_SHIFT, negligible),
        ]
        return np.select([applies for _, applies in rules], [verdict for verdict, _ in rules], UNKNOWN)

    return verdicts(0), verdicts(-1) != verdicts(1)


def under_both(one: NDArray, other: NDArray) -> NDArray:
    """The verdict that holds under two anchors: in doubt if only one sends the item to review, else the less firm."""
    order = [min(map(VERDICTS.index, pair)) for pair in zip(one, other, strict=True)]
    weaker = np.where((one == UNKNOWN) | (other == UNKNOWN), UNKNOWN, np.array(VERDICTS)[order])
    return np.where((one == REVIEW) != (other == REVIEW), DOUBTFUL, weaker)
