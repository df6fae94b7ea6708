"""Samejima's graded response model, P(X >= k) = F(a z + d_k). With two categories it is the two-parameter model."""

from itemfair.backend.lanes import Lanes, Pointer, Rows, at_least, if_positive, inner, spread
from itemfair.likelihood.links import TINY, link_curve


@inner
def tabulate(link: int, size: int, trend: Lanes, intercept: Pointer, floor: float, chance: Rows, memo: Rows) -> None:
    reach, fall_short = spread(1.0), spread(0.0)
    for k in range(size - 1):
        predictor = trend + intercept[k]
        reach_next, fall_short_next, density = link_curve(link, predictor)
        # Of the two equal differences, take the one between small numbers.
        chance[k] = at_least(if_positive(predictor, fall_short_next - fall_short, reach - reach_next), TINY)
        memo[k] = density
        reach, fall_short = reach_next, fall_short_next
    chance[size - 1] = reach


@inner
def pull_back(size: int, floor: float, chance: Rows, count: Rows, memo: Rows) -> None:
    below = count[0] / chance[0]
    for k in range(size - 1):
        above = count[k + 1] / chance[k + 1]
        memo[k] = memo[k] * (above - below)
        below = above
    memo[size - 1] = spread(0.0)
