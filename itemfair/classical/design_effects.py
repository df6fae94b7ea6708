"""What a survey design does to a test made on weighted counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, fdtrc, ndtri, stdtrit

from itemfair.data.survey import SurveyDesign


@dataclass(frozen=True)
class Sample:
    """The people behind a batch of count tables, under a design.

    A test is computed as if the weighted counts were of independent people, and is then divided by the design effect
    of its own influence values, in the manner of Rao and Scott.

    Attributes
    ----------
    design : SurveyDesign
    counts : array (item, form, group, matching score, category)
    cells : int array (item, person)
        Each person's position in the item's flattened table, or -1 for no answer.
    """

    design: SurveyDesign
    counts: NDArray
    cells: NDArray

    @property
    def df(self) -> float:
        return float(self.design.group_degrees_of_freedom[-1])

    def design_effect(self, influence: NDArray, estimate: NDArray | None = None) -> NDArray:
        """By how much the design multiplies the variance of each item's estimate.

        Parameters
        ----------
        influence : array (item, form, group, matching score, category, term)
            What a person in each cell adds to the estimate, on any scale.
        estimate : array (item, term)
            With two terms, the design effect is that of the Wald statistic.
        """
        n_items, n_terms = len(influence), influence.shape[-1]
        values = np.nan_to_num(influence).reshape(n_items, -1, n_terms)
        plain = (values * self.counts.reshape(n_items, -1, 1)).mT @ values
        values = np.pad(values, ((0, 0), (0, 1), (0, 0)))
        rows = self.design.rows(values[np.arange(n_items), self.cells.T]).swapaxes(0, 1)
        estimate = np.ones((n_items, n_terms)) if estimate is None else estimate
        plain_test, test = (
            np.vecdot(estimate, np.matvec(np.linalg.pinv(v), estimate)) for v in (plain, rows.mT @ rows)
        )
        effect = plain_test / np.where(test > 0, test, np.nan)
        # A few heavy people who happen to agree show no spread, and the sample is no larger for that.
        return np.maximum(effect, self.design.discount_of_comparisons[-1]) if self.design.uneven else effect


def p_value(statistic: NDArray, n_terms: int, sample: Sample | None) -> NDArray:
    """From chi-square or, as a design's covariance is itself estimated, from Hotelling's distribution."""
    if sample is None:
        return chdtrc(n_terms, statistic)
    left = max(sample.df - n_terms + 1, 0.5)
    return fdtrc(n_terms, left, statistic * left / (sample.df * n_terms))


def quantile(probability: float, sample: Sample | None) -> float:
    """Of the normal distribution, or of t under a design."""
    return float(ndtri(probability) if sample is None else stdtrit(sample.df, probability))
