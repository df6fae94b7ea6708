"""Estimates that carry each person's influence through arithmetic, and the two groups on which they are made."""

from dataclasses import dataclass

import numpy as np

from itemfair.data.survey import SurveyDesign


@dataclass(frozen=True, eq=False, slots=True)
class Estimate:
    """A number whose error is about ``weights @ influence``. Arithmetic applies the delta method."""

    value: float
    influence: np.ndarray

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(self.value + other.value, self.influence + other.influence)

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.influence - other.influence)

    def __mul__(self, other: Estimate | float) -> Estimate:
        if isinstance(other, Estimate):
            return Estimate(self.value * other.value, other.value * self.influence + self.value * other.influence)
        return Estimate(self.value * other, self.influence * other)

    def __truediv__(self, other: Estimate) -> Estimate:
        ratio = self.value / other.value
        return Estimate(ratio, (self.influence - ratio * other.influence) / other.value)


class Pair:
    """The people of the reference group followed by those of one focal group, and how they were sampled.

    Attributes
    ----------
    people : int array
        Their rows among everyone.
    is_focal : bool array
    weights : float array
    degrees_of_freedom : float
        Infinite without a survey design.
    """

    def __init__(self, codes: np.ndarray, focal: int, labels: tuple[str, ...], survey: SurveyDesign | None) -> None:
        self.people = np.concatenate([np.flatnonzero(codes == 0), np.flatnonzero(codes == focal)])
        self.is_focal = codes[self.people] == focal
        self.focal, self.labels, self._n_everyone = focal, (labels[0], labels[focal]), len(codes)
        self.weights = np.ones(len(self.people)) if survey is None else survey.weights[self.people]
        self._survey = survey and survey.select(self.people).comparing(self.is_focal.astype(np.int64), self.labels)
        self.degrees_of_freedom = float(self._survey.group_degrees_of_freedom[1]) if self._survey else np.inf

    def placed(self, people: np.ndarray, influence: np.ndarray) -> np.ndarray:
        """The influence (person, ...) of some rows among everyone, with zeros for the rest of the pair."""
        if np.array_equal(people, self.people):
            return influence
        position = np.empty(self._n_everyone, dtype=np.intp)
        position[self.people] = np.arange(len(self.people))
        spread = np.zeros((len(self.people), *influence.shape[1:]))
        spread[position[people]] = influence
        return spread

    def rows(self, influence: np.ndarray) -> np.ndarray:
        """Rows R such that R'R is the covariance of the estimates with this influence (person, ...)."""
        # A selection from a design rescales its weights to a mean of one.
        return influence if self._survey is None else self._survey.rows(influence) * self.weights.mean()

    def variance(self, estimate: Estimate) -> float:
        rows = self.rows(estimate.influence)
        return float(rows @ rows)

    def mean(self, values: np.ndarray, share: np.ndarray) -> Estimate:
        """The weighted mean, in which each person takes part by `share`, such as 0 or 1."""
        share = share / (self.weights @ share)
        value = float((self.weights * share) @ values)
        return Estimate(value, share * (values - value))


class Cells:
    """Some people of a pair, sorted into cells within which their scores are compared.

    `used` marks those who share their cell with someone.
    """

    def __init__(self, codes: np.ndarray, present: np.ndarray, weights: np.ndarray) -> None:
        self.codes, self._weights = codes, weights * present
        self._totals = np.maximum(np.bincount(codes, self._weights), 1e-300)
        # A cell's mean absorbs this much of the variance within it, which matters when cells are small.
        kept = 1 - np.bincount(codes, self._weights**2) / self._totals / self._totals
        self.used = (present > 0) & (kept > 1e-9)[codes]
        self.inflation = self.used * (1 / np.sqrt(np.maximum(kept, 1e-9)))[codes]

    def deviations(self, values: np.ndarray) -> np.ndarray:
        """Each value less its cell's mean, and zero for people who are not used."""
        return (values - (np.bincount(self.codes, self._weights * values) / self._totals)[self.codes]) * self.used

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Deviations, scaled so that their mean products are unbiased covariances."""
        return self.deviations(values) * self.inflation
