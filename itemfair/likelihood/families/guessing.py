"""A binary item with a guessing floor, P(X = 1) = c + (1 - c) F(a z + d)."""

from itemfair.backend.lanes import Lanes, Pointer, Rows, at_least, inner
from itemfair.likelihood.links import TINY, link_curve


@inner
def tabulate(link: int, size: int, trend: Lanes, intercept: Pointer, floor: float, chance: Rows, memo: Rows) -> None:
    know, miss, density = link_curve(link, trend + intercept[0])
    chance[0] = at_least((1.0 - floor) * miss, TINY)
    chance[1] = floor + (1.0 - floor) * know
    memo[0] = (1.0 - floor) * density
    memo[1] = miss


@inner
def pull_back(size: int, floor: float, chance: Rows, count: Rows, memo: Rows) -> None:
    gain = count[1] / chance[1] - count[0] / chance[0]
    memo[0] *= gain
    memo[1] *= gain
