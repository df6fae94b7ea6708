"""The answers that were given, as a list, so that work on a sparse bank grows with them and not with its cells."""

import numpy as np
from numpy.typing import NDArray

from itemfair.data.responses import MISSING

_MOST_ANSWERS = 2_000_000
_DENSE = 0.1  # above this share of cells answered, a dense product is the faster


def people_needed(scores: NDArray, per_item: int) -> int:
    """How many people give the average item that many answers, within a cap on the work."""
    each = max(np.count_nonzero(scores != MISSING) / len(scores), 1)
    return int(min(per_item * scores.shape[1], _MOST_ANSWERS) / each)


class Answers:
    """The `person`, `item` and `score` of each answer. Methods take one value per answer."""

    def __init__(self, scores: NDArray) -> None:
        given = scores != MISSING
        self.n_people, self.n_items = scores.shape
        self.cell = np.flatnonzero(given)
        self.person = np.repeat(np.arange(self.n_people), given.sum(axis=1))
        self.item = self.cell - self.person * self.n_items
        self.score = scores[given].astype(float)
        self.per_item = np.maximum(given.sum(axis=0), 1)
        complete = len(self.cell) == scores.size
        self.per_pair = np.full((self.n_items,) * 2, float(self.n_people)) if complete else self.products(given[given])

    def item_means(self, values: NDArray) -> NDArray:
        return np.bincount(self.item, values, self.n_items) / self.per_item

    def products(self, values: NDArray) -> NDArray:
        """For each pair of items, the sum of products over the people who answered both."""
        shape = self.n_people, self.n_items
        if len(values) < _DENSE * self.n_people * self.n_items:
            from scipy.sparse import csr_array

            sparse = csr_array((values.astype(np.float32), (self.person, self.item)), shape)
            return (sparse.T @ sparse).toarray().astype(float)
        table = np.zeros(shape, np.float32)
        table.ravel()[self.cell] = values
        return (table.T @ table).astype(float)
