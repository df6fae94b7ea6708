"""Which way each item points, from the answers alone. The scale points the way that most items do."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_ENOUGH_ANSWERS = 1_000_000
_FULL_VOTE = 0.15  # the correlation from which an item counts in full, so that steep items cannot outvote the rest
_CLEAR = 2.0  # standard errors below zero at which an item is taken to be reversed
_MOST_ROUNDS = 30
_TOGETHER = 2.3  # standard errors: turning items round gives pure noise up to about 2


def item_rest(scores: NDArray[np.integer]) -> NDArray[np.float64]:
    """Each item's correlation with the other items' total, in which reversed ones are turned round.

    `scores` is (person, item), negative where there is no answer.
    """
    return _correlations(scores)[0]


def directions(scores: NDArray[np.integer]) -> NDArray[np.float64]:
    """-1 for an item that clearly runs against most others, and +1 for the rest."""
    correlation, answers = _correlations(scores)
    return np.where(correlation * np.sqrt(answers) < -_CLEAR, -1.0, 1.0)


def share_a_trait(scores: NDArray[np.integer]) -> bool:
    """Whether the items go together more than chance would make them."""
    correlation, answers = _correlations(scores)
    return bool(np.mean(correlation**2 * answers) > _TOGETHER**2)


def _correlations(scores: NDArray[np.integer]) -> tuple[NDArray, NDArray]:
    per_person = np.count_nonzero(scores[:: len(scores) // 500 + 1] >= 0, axis=1).mean()
    scores = scores[:: int(per_person * len(scores) / _ENOUGH_ANSWERS) + 1]
    (n_people, n_items), (person, item) = scores.shape, np.nonzero(scores >= 0)
    answers, values = np.bincount(item, minlength=n_items), scores[person, item].astype(float)
    values -= (np.bincount(item, values, n_items) / np.maximum(answers, 1))[item]
    values /= np.sqrt(np.bincount(item, values**2, n_items) / np.maximum(answers, 1) + 1e-12)[item]
    starts = np.r_[0, np.bincount(person, minlength=n_people).cumsum()]
    standard, seen = (csr_array((each, item, starts), scores.shape) for each in (values, np.ones(len(item))))

    votes = np.ones(n_items)
    for _ in range(_MOST_ROUNDS):
        total = standard @ votes
        with_rest = total @ standard - votes * answers
        rest_squares = total**2 @ seen - 2 * votes * with_rest - votes**2 * answers
        correlation = with_rest / np.sqrt(np.maximum(rest_squares * answers, 1e-12))
        # Moving only part of the way keeps two camps of items from swapping sides at every round.
        step = np.clip(correlation / _FULL_VOTE, -1, 1) - votes
        votes += 0.7 * step
        if np.abs(step).max() < 0.05:
            break
    majority = np.clip(correlation / _FULL_VOTE, -1, 1).sum() + 1e-3 * correlation.sum()
    return correlation * (1 if majority >= 0 else -1), answers
