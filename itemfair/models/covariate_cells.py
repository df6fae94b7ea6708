"""The covariates of `dif_by`, gathered into cells of people who share their item parameters.

A continuous covariate is cut into bands, and a cell takes its members' mean. What is left of the covariate within a
cell is then uncorrelated with the cell's value, so it adds a little noise and does not shrink the estimates.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from itemfair.data.groups import MIN_LINK, Grouped
from itemfair.errors import InputError

if TYPE_CHECKING:
    from itemfair.data.formula import Design

MAX_CELLS = 1_000
_USUAL_CELLS = 64
_FEWEST_BANDS, _MOST_BANDS = 3, 10


@dataclass(frozen=True, eq=False)
class CovariateCells:
    """
    Attributes
    ----------
    span : (term,)
        The change in a term by which its DIF is judged: from one value to the other if it has two, and else 2 SDs.
    continuous : bool (term,)
    members : (person,)
        Each person's cell.
    groups : (cell,)
    values : (cell, term)
        In spans from everyone's mean.
    testable : bool (term, item)
        False where the term does not vary among the people who answered the item.
    """

    design: Design
    span: NDArray
    continuous: NDArray[np.bool_]
    members: NDArray[np.intp]
    groups: NDArray[np.intp]
    values: NDArray
    testable: NDArray[np.bool_]

    @property
    def terms(self) -> tuple[str, ...]:
        return self.design.terms

    @classmethod
    def of(cls, design: Design, grouped: Grouped) -> CovariateCells:
        matrix = design.matrix
        distinct = np.array([len(np.unique(column)) for column in matrix.T])
        span = np.where(distinct > 2, 2 * matrix.std(axis=0), np.ptp(matrix, axis=0))
        for n_bands in range(_MOST_BANDS, _FEWEST_BANDS - 1, -1):
            members = grouped.codes
            for column, n_values in zip(matrix.T, distinct, strict=True):
                edges = (
                    np.quantile(column, np.arange(1, n_bands) / n_bands) if n_values > n_bands else np.unique(column)
                )
                members = np.unique(members * (n_bands + 1) + np.searchsorted(edges, column), return_inverse=True)[1]
            if members.max() < _USUAL_CELLS:
                break
        if members.max() >= MAX_CELLS:
            raise InputError(
                f"dif_by= and the groups divide people into {members.max() + 1:,} combinations, and the limit is "
                f"{MAX_CELLS:,}. Test fewer covariates at a time, or merge rare categories."
            )
        sizes, centred = np.bincount(members), (matrix - matrix.mean(axis=0)) / span
        values = np.column_stack([np.bincount(members, column) / sizes for column in centred.T])
        groups = np.zeros(len(sizes), np.intp)
        groups[members] = grouped.codes

        seen = np.array([np.bincount(members, answered, len(sizes)) > 0 for answered in grouped.data.scores.T >= 0])
        testable = np.array([np.ptp(values[cells], axis=0) > 1e-9 for cells in seen]).T
        for term, n_items in zip(design.terms, testable.sum(axis=1), strict=True):
            if n_items < MIN_LINK:
                raise InputError(
                    f"People who differ in {term} have fewer than {MIN_LINK} items in common, so its DIF cannot be "
                    "told from a difference in ability. Leave it out of dif_by=."
                )
        return cls(design, span, distinct > 2, members, groups, values, testable)
