"""Muraki's generalised partial credit model, log P(X = k) / P(X = k - 1) = a z + d_k. It is a logit model."""

from itemfair.backend.lanes import Lanes, Pointer, Rows, at_least, inner, spread
from itemfair.likelihood.links import exp


@inner
def tabulate(link: int, size: int, trend: Lanes, intercept: Pointer, floor: float, chance: Rows, memo: Rows) -> None:
    largest = chance[0] = spread(0.0)
    for k in range(1, size):
        chance[k] = chance[k - 1] + trend + intercept[k - 1]
        largest = at_least(chance[k], largest)
    total = spread(0.0)
    for k in range(size):
        chance[k] = exp(chance[k] - largest)
        total += chance[k]
    share = 1.0 / total
    for k in range(size):
        chance[k] *= share


@inner
def pull_back(size: int, floor: float, chance: Rows, count: Rows, memo: Rows) -> None:
    people = spread(0.0)
    for k in range(size):
        people += count[k]
    surplus = memo[size - 1] = spread(0.0)
    for k in range(size - 1, 0, -1):
        surplus += count[k] - people * chance[k]
        memo[k - 1] = surplus
