"""The probit and logit links, exp and log on eight values at a time, accurate to about 1e-13 in both tails."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from itemfair.backend.lanes import (
    Lanes,
    at_least,
    binary_exponent,
    if_positive,
    inner,
    polynomial,
    power_of_two,
    rounded,
)

LINKS = ("probit", "logit")
TINY = 1e-300  # probabilities stop here, so that dividing by one is always safe
NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)

_LOG_TINY, _LOG_2 = math.log(TINY), math.log(2)
_ROOT_2 = math.sqrt(2)
_BEND = 5.0


def _scaled_tail(u: np.ndarray) -> np.ndarray:
    """(x + BEND) Phi(-x) exp(x^2 / 2), which is smooth in u = (x - BEND) / (x + BEND) over the whole tail."""
    x = _BEND * (1 + u) / (1 - u)
    return (x + _BEND) * erfcx(x / math.sqrt(2)) / 2


def _close_to(function: Callable, degree: int, low: float, high: float) -> Callable[[Lanes], Lanes]:
    return polynomial(Chebyshev.interpolate(function, degree, domain=[low, high]).convert(kind=Polynomial).coef)


_exp_series = _close_to(np.exp, 9, -_LOG_2 / 2, _LOG_2 / 2)
_tail_series = _close_to(_scaled_tail, 17, -1, 0.8)
_log_series = polynomial(2 / np.arange(1.0, 21, 2))


@inner
def exp(x: Lanes) -> Lanes:
    """The exponential of values up to 700, and never less than TINY."""
    x = at_least(x, _LOG_TINY)
    doublings = rounded(x * (1 / _LOG_2))
    rest = x - doublings * _LOG_2
    return _exp_series(rest) * power_of_two(doublings)


@inner
def log(x: Lanes) -> Lanes:
    """The logarithm of values from TINY to 1e300."""
    doublings = binary_exponent(x * _ROOT_2)
    rest = x * power_of_two(0.0 - doublings)
    ratio = (rest - 1.0) / (rest + 1.0)
    return _log_series(ratio * ratio) * ratio + doublings * _LOG_2


@inner
def link_curve(link: int, predictor: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """F, 1 - F and the density F' of the link numbered as in LINKS."""
    size = at_least(predictor, 0.0 - predictor)
    if link == 0:
        bell = exp(-0.5 * size * size)
        inverse = 1.0 / (size + _BEND)
        tail = bell * inverse * _tail_series(1.0 - 2 * _BEND * inverse)
        density = bell * NORMAL_PEAK
    else:
        odds = exp(0.0 - size)
        tail = odds / (1.0 + odds)
        density = tail * (1.0 - tail)
    return if_positive(predictor, 1.0 - tail, tail), if_positive(predictor, tail, 1.0 - tail), density
