"""Telling an adaptive test from one whose missing answers have other causes.

Where items are chosen by ability, everyone gets about half right, so totals and correlations between items mean
nothing. The likelihood still holds, as the choice rests only on answers that were seen.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itemfair.data.answers import people_needed
from itemfair.data.responses import MISSING

_LEAST_MISSING = 0.15  # of the cells. Two short modules after a long routing test leave about a fifth.
_ANSWERS_PER_ITEM, _MOST_ANSWERS = 1_000, 300_000
_NODES = np.linspace(-4, 4, 25)
_MOST_ROUNDS, _SETTLED = 100, 0.005  # the largest step, in logits
_EASINESS_SD = 3.0  # of a prior that keeps a rarely used item finite
_LEAST_ABILITY_SD = 0.3  # logits
_LEAST_CORRELATION = 0.3  # with ability. Routing by a score gives 0.6 or more, and booklets at random none.
_CLEAR = 4.0  # standard errors


@dataclass(frozen=True, eq=False)
class RaschFit:
    """A quick marginal fit of a Rasch model, in logits, to a sample of people. Ability has mean 0.

    An item's score counts as that many successes in as many trials as its highest score.

    Attributes
    ----------
    people : int array
        The rows that were sampled.
    ability : array (sampled person,)
        Posterior means.
    ability_sd : float
    easiness : array (item,)
    takers_mean, takers_sd : array (item,)
        Ability among those who answered each item.
    """

    people: NDArray
    ability: NDArray
    ability_sd: float
    easiness: NDArray
    takers_mean: NDArray
    takers_sd: NDArray


def is_adaptive(scores: NDArray, n_categories: NDArray, groups: NDArray) -> bool:
    """Whether, within groups, abler people got more of the hard items and fewer of the easy ones.

    That is so in item-level adaptive and in multistage tests. Where weak people omit hard items, or do not reach them,
    abler people answer more hard items too, but no fewer easy ones.
    """
    if np.mean(_glance(scores) == MISSING) < _LEAST_MISSING:
        return False
    fit = fit_rasch(scores, n_categories)
    groups, seen = groups[fit.people], scores[fit.people] != MISSING
    sizes, exposure = np.bincount(groups), seen.mean(axis=0)
    # Hard and easy are judged among the items that some people got and others did not.
    difficulty = np.average(fit.easiness, weights=exposure * (1 - exposure) + 1e-9) - fit.easiness
    hard, easy = (np.einsum("pi,i", seen, np.maximum(each, 0)) for each in (difficulty, -difficulty))
    ability, hard, easy = (
        each - np.bincount(groups, each)[groups] / sizes[groups] for each in (fit.ability, hard, easy)
    )
    least = max(_LEAST_CORRELATION, _CLEAR / np.sqrt(max(len(groups) - int(np.count_nonzero(sizes)), 1)))
    return _correlation(ability, hard) > least and _correlation(ability, easy) < -least


def fit_rasch(scores: NDArray, n_categories: NDArray) -> RaschFit:
    """By the EM algorithm. `scores` is (person, item)."""
    from scipy.sparse import csr_array  # slow to import, and most data never get here

    people = _sample(scores)
    scores, trials = scores[people], (n_categories - 1)[:, None]
    seen, points = csr_array(scores != MISSING, dtype=float), np.maximum(scores, 0)
    person_totals, item_totals = points.sum(axis=1), points.sum(axis=0)
    easiness = np.log((item_totals + 1) / (trials[:, 0] * seen.sum(axis=0) - item_totals + 1))
    sd = 1.0
    for _ in range(_MOST_ROUNDS):
        nodes = sd * _NODES
        logits = nodes + easiness[:, None]
        posterior = np.outer(person_totals, nodes) - seen @ (trials * np.logaddexp(0, logits)) - _NODES**2 / 2
        posterior = np.exp(posterior - posterior.max(axis=1, keepdims=True))
        posterior /= posterior.sum(axis=1, keepdims=True)
        takers, chance = seen.T @ posterior, 1 / (1 + np.exp(-logits))
        expected = takers * trials * chance
        gradient = item_totals - expected.sum(axis=1) - easiness / _EASINESS_SD**2
        step = np.clip(gradient / ((expected * (1 - chance)).sum(axis=1) + 1 / _EASINESS_SD**2), -1, 1)
        # Moving the mean of ability into the items at once saves most of the rounds.
        everyone = posterior.mean(axis=0)
        mean = everyone @ nodes
        before, sd = sd, max(float(np.sqrt(everyone @ (nodes - mean) ** 2)), _LEAST_ABILITY_SD)
        easiness += step + mean
        if max(np.abs(step + mean).max(), abs(sd - before)) < _SETTLED:
            break
    takers += everyone  # one typical person, for an item that nobody in the sample answered
    takers /= takers.sum(axis=1, keepdims=True)
    takers_mean = takers @ nodes
    takers_sd = np.sqrt((takers * (nodes - takers_mean[:, None]) ** 2).sum(axis=1))
    return RaschFit(people, posterior @ nodes, sd, easiness, takers_mean, takers_sd)


def _correlation(one: NDArray, other: NDArray) -> float:
    """Of centred values, and 0 if either does not vary."""
    return float(one @ other / np.sqrt((one @ one) * (other @ other) + 1e-9))


def _glance(scores: NDArray) -> NDArray:
    return scores[:: len(scores) // 2_000 + 1]


def _sample(scores: NDArray) -> NDArray:
    per_item = min(_ANSWERS_PER_ITEM, _MOST_ANSWERS // scores.shape[1])
    wanted = people_needed(_glance(scores), per_item)
    if wanted >= len(scores):
        return np.arange(len(scores))
    # At random, since booklets often rotate from row to row.
    return np.sort(np.random.default_rng(0).choice(len(scores), wanted, replace=False))
