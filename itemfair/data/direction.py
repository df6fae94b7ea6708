"""How each item goes with the total of the others. The total points the way that most items do."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_ENOUGH_ANSWERS = 1_000_000
_FULL_VOTE = 0.15  # the correlation from which an item counts in full, so that steep items cannot outvote the rest
_CLEAR = 2.0  # standard errors below zero at which an item is taken to run against the rest
_MOST_ROUNDS = 30
_TOGETHER = 2.3  # standard errors: turning items round gives pure noise up to about 2


class ItemRest:
    """Each item's correlation with the other items' total, in which those that run against it are turned round.

    `scores` is (person, item), negative where there is no answer. `votes` is a first guess of each item's sign.
    """

    def __init__(self, scores: NDArray[np.integer], votes: NDArray | None = None) -> None:
        standard, seen, self.answers = _standardised(scores)
        if votes is None:
            votes = _first_component(standard)
        self.correlation = _settled(standard, seen, self.answers, votes)

    @property
    def z(self) -> NDArray[np.float64]:
        """The correlations in standard errors."""
        return self.correlation * np.sqrt(self.answers)

    @property
    def directions(self) -> NDArray[np.float64]:
        """-1 for an item that clearly runs against most others, and +1 for the rest."""
        return np.where(self.z < -_CLEAR, -1.0, 1.0)

    def share_a_trait(self, effective_share: float = 1.0) -> bool:
        """Whether the items go together more than chance would make them, if only that share of the people count."""
        return bool(np.mean(self.z**2) * effective_share > _TOGETHER**2)


def directions(scores: NDArray[np.integer]) -> NDArray[np.float64]:
    return ItemRest(scores).directions


def _standardised(scores: NDArray[np.integer]) -> tuple[csr_array, csr_array, NDArray]:
    """Enough people's standard scores, which cells of those hold an answer, and the number of answers to each item."""
    per_person = np.count_nonzero(scores[:: len(scores) // 500 + 1] >= 0, axis=1).mean()
    scores = scores[:: int(per_person * len(scores) / _ENOUGH_ANSWERS) + 1]
    (n_people, n_items), (person, item) = scores.shape, np.nonzero(scores >= 0)
    answers, values = np.bincount(item, minlength=n_items), scores[person, item].astype(float)
    values -= (np.bincount(item, values, n_items) / np.maximum(answers, 1))[item]
    values /= np.sqrt(np.bincount(item, values**2, n_items) / np.maximum(answers, 1) + 1e-12)[item]
    starts = np.r_[0, np.bincount(person, minlength=n_people).cumsum()]
    standard, seen = (csr_array((each, item, starts), scores.shape) for each in (values, np.ones(len(item))))
    return standard, seen, answers


def _first_component(standard: csr_array) -> NDArray:
    """The signs of the first principal component. A plain total is no start: with half reversed, it is all noise."""
    weights = np.ones(standard.shape[1])
    for _ in range(_MOST_ROUNDS):
        before, weights = weights, standard @ weights @ standard
        weights /= np.sqrt(np.mean(weights**2)) + 1e-300
        if np.abs(weights - before).max() < 0.05:
            break
    return np.where(weights < 0, -1.0, 1.0)


def _settled(standard: csr_array, seen: csr_array, answers: NDArray, votes: NDArray) -> NDArray:
    for _ in range(_MOST_ROUNDS):
        total = standard @ votes
        with_rest = total @ standard - votes * answers
        rest_squares = total**2 @ seen - 2 * votes * with_rest - votes**2 * answers
        correlation = with_rest / np.sqrt(np.maximum(rest_squares * answers, 1e-12))
        # Moving only part of the way keeps two camps of items from swapping sides at every round.
        step = np.clip(correlation / _FULL_VOTE, -1, 1) - votes
        votes = votes + 0.7 * step
        if np.abs(step).max() < 0.05:
            break
    majority = np.clip(correlation / _FULL_VOTE, -1, 1).sum() + 1e-3 * correlation.sum()
    return correlation if majority >= 0 else -correlation
