"""Item families: from linear predictors to category probabilities, and back.

An item with ``size`` categories has the predictors ``trend + intercept[k]`` for k below ``size - 1``, where ``trend``
is its slope times ability. A family is a module with two functions, each working on eight abilities at once:

``tabulate``
    writes the probability of category k to ``chance[k]``, and may leave notes for the way back in ``memo``.
``pull_back``
    is given the expected number of people in each category. It writes the derivative of ``sum(count * log(chance))``
    by predictor k to ``memo[k]``, and the derivative by the guessing floor to ``memo[size - 1]``.
"""

from itemfair.backend.lanes import Lanes, Pointer, Rows, inner
from itemfair.likelihood.families import graded, guessing, partial_credit

FAMILIES = ("graded", "gpcm", "guessing")


@inner
def tabulate(
    family: int, link: int, size: int, trend: Lanes, intercept: Pointer, floor: float, chance: Rows, memo: Rows
) -> None:
    if family == 0:
        graded.tabulate(link, size, trend, intercept, floor, chance, memo)
    elif family == 1:
        partial_credit.tabulate(link, size, trend, intercept, floor, chance, memo)
    else:
        guessing.tabulate(link, size, trend, intercept, floor, chance, memo)


@inner
def pull_back(family: int, size: int, floor: float, chance: Rows, count: Rows, memo: Rows) -> None:
    if family == 0:
        graded.pull_back(size, floor, chance, count, memo)
    elif family == 1:
        partial_credit.pull_back(size, floor, chance, count, memo)
    else:
        guessing.pull_back(size, floor, chance, count, memo)
