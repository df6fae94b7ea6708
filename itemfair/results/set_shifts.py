"""Whether the items of one set share a shift, and which depart from it. Shifts are draws (draw, item).

Shifts are in probits. A gap in a trait of the set's own shifts each item by its slope, and an unfair passage may as
well shift all alike. So there are two patterns, and an item departs from its set only if it fits neither.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import binom, logsumexp, softmax

from itemfair.results.item_tests import margin
from itemfair.results.origins import own_sd
from itemfair.results.verdicts import LATENT_NEGLIGIBLE, LEAST_LEAN, MOST_TRIVIAL

# A set leans as a whole if this share of its items carry the gap, and three of them if it has so many.
_MOST_ITEMS, _FEWEST_ITEMS = 0.75, 3
_PRIOR_ALL = 0.5  # that every item carries it. The rest is spread evenly over the smaller counts.
_LEANS = np.geomspace(LEAST_LEAN * LATENT_NEGLIGIBLE, 3, 60)  # the sizes of a lean, either way, all equally likely
# No two real items lean exactly alike: their SD about a lean is this much, and this share of the lean.
_OWN_SPREAD, _SPREAD_OF_LEAN = 0.03, 0.2
_BIASED_SHARE, _BIAS_SD = 0.05, 0.7  # of items with a bias of their own


@dataclass(frozen=True)
class Departure:
    """An item's shift beyond its set's, and how far that passes its test, as in `item_tests.margin`."""

    shift: float
    margin: float


def chance_of_whole(shifts: NDArray, slopes: NDArray) -> float:
    """The chance that nearly all the items carry one lean, and not just some of them.

    It weighs every count of items that carry it, and every choice of them. Doubt about the anchor moves all the items
    alike and says nothing about that, so it is left out.
    """
    mean, sd, n_items = shifts.mean(axis=0), own_sd(shifts, slopes[None]), len(slopes)
    leans = np.concatenate([-_LEANS, _LEANS])[:, None] * slopes / np.abs(slopes).mean()
    carrying, idle = _log_density(mean, sd, leans), _log_density(mean, sd, np.zeros(n_items))
    # Item by item, the likelihood (lean, count) summed over the ways in which that count could carry the lean.
    ways = np.full((len(leans), n_items + 1), -np.inf)
    ways[:, 0] = 0
    for item in range(n_items):
        ways[:, 1:] = np.logaddexp(ways[:, 1:] + idle[item], ways[:, :-1] + carrying[:, [item]])
        ways[:, 0] += idle[item]
    counts = np.arange(n_items + 1)
    prior = np.where(counts == n_items, _PRIOR_ALL, (1 - _PRIOR_ALL) / n_items)
    chances = softmax(logsumexp(ways, axis=0) + np.log(prior / binom(n_items, counts)))
    return float(chances[counts >= max(_MOST_ITEMS * n_items, min(_FEWEST_ITEMS, n_items))].sum())


def departures(shifts: NDArray, slopes: NDArray, rates: NDArray) -> dict[int, Departure]:
    """By position, the items that clearly depart from the rest, at each item's error rate.

    They are set aside one at a time, the clearest first, since each would make the others seem to depart too.
    """
    found: dict[int, Departure] = {}
    rest = list(range(shifts.shape[1]))
    while len(rest) > 1:
        patterns = slopes[rest], np.ones(len(rest))
        beyond = np.array([_beyond_the_rest(shifts[:, rest], pattern) for pattern in patterns])
        margins = margin(np.abs(beyond.mean(axis=1)) / beyond.std(axis=1), rates[rest], len(shifts)).min(axis=0)
        trivial = (np.abs(beyond) < LATENT_NEGLIGIBLE / 2).mean(axis=1).max(axis=0) > MOST_TRIVIAL
        margins[trivial] = -np.inf
        clearest = int(margins.argmax())
        if margins[clearest] <= 0:
            break
        found[rest.pop(clearest)] = Departure(float(beyond[..., clearest].mean()), float(margins[clearest]))
    return found


def _beyond_the_rest(shifts: NDArray, pattern: NDArray) -> NDArray:
    """Each item's shift, less its share of the lean of all the other items."""
    weights = pattern / own_sd(shifts, pattern[None]) ** 2
    others = weights[:, None] * (1 - np.eye(len(weights)))
    return shifts - pattern * (shifts @ others) / (pattern @ others)


def _log_density(mean: NDArray, sd: NDArray, lean: NDArray) -> NDArray:
    """Of each item's estimated shift, if it leans by so much and may also have a bias of its own."""
    variance = sd**2 + _OWN_SPREAD**2 + (_SPREAD_OF_LEAN * lean) ** 2
    ordinary, biased = (
        np.log(share) - ((mean - lean) ** 2 / each + np.log(each)) / 2
        for share, each in ((1 - _BIASED_SHARE, variance), (_BIASED_SHARE, variance + _BIAS_SD**2))
    )
    # An item whose own bias works against a lean does not carry it.
    return np.logaddexp(ordinary, np.where((mean - lean) * lean >= 0, biased, -np.inf))
