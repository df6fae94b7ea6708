"""A scorer's bias when the human score is a noisy measure of the work.

With T the true score, a scorer that is blind to group gives ``a + b T + noise``. Its bias is the groups' gap in AI
scores less b times their gap in human scores. Regression on the human score understates b, so b comes from an
instrument Z that does not share the human's error: ``b = cov(ai, Z) / cov(human, Z)``, within groups and controls.

A second human score is such an instrument. Without one, b is only known to lie between two ends: Z made of human
scores, which is right if their errors are not shared, and Z made of AI scores, which is right if the AI's are not.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from itemfair.audit.influence import Cells, Estimate, Pair
from itemfair.audit.panel import MIN_PEOPLE, Panel

FEWEST_SECOND_SCORES = 50
SECOND_RATER, PAIRED = "second rater", "paired"
_STRONG = 3.0  # standard errors by which an instrument must covary with the human score
# The ends of a scale bend a blind scorer's line, which fakes a bias of up to 2.5% of the gap that the line is carried
# over. However large the sample, no standard error is less than this share of that gap.
_BEND = 0.04
_MEAN_DISTANCE = np.sqrt(2 / np.pi)  # of a normal variable from its mean, in SDs

type Ends = tuple[Estimate, Estimate]


@dataclass(frozen=True, eq=False)
class Shift:
    """A bias in points at the two ends of its range, which coincide where the slope is known.

    Attributes
    ----------
    extra : float
        Variance that the influence values miss.
    least_se : float
    slope_ratio : float
        The second end's slope over the first's.
    doubt : float
        The variance that estimating the slope would add to the bias, times the number of second scores.
    from_other_items : bool
        Whether the first end rests on the person's other items.
    """

    ends: Ends
    method: str
    extra: float = 0.0
    least_se: float = 0.0
    slope_ratio: float = 1.0
    doubt: float = 0.0
    from_other_items: bool = False

    def figures(self, pair: Pair) -> np.ndarray:
        """The value and the standard error (2, end)."""
        variance = np.array([pair.variance(end) for end in self.ends]) + self.extra
        return np.array([[end.value for end in self.ends], np.maximum(np.sqrt(variance), self.least_se)])


@dataclass(frozen=True, eq=False)
class Spread:
    """How much more noise and shrinkage the focal group gets, as mean errors in points.

    Each array is (kind, value and standard error, end), the kinds being noise and shrinkage. `size` takes the humans
    to be equally reliable in both groups. Each of `checks` has the same sign if the AI, and not they, is the cause.
    """

    size: np.ndarray
    checks: list[np.ndarray] = field(default_factory=list)


class Answers:
    """One item's scores for a pair of groups. `note` says why they cannot be compared, if they cannot."""

    def __init__(self, panel: Panel, pair: Pair, j: int) -> None:
        self.pair = pair
        human, ai = (scores[:, j][pair.people].astype(float) for scores in (panel.human, panel.ai))
        self.present = ~np.isnan(human + ai)
        self.human, self.ai = (np.where(self.present, scores, 0.0) for scores in (human, ai))
        self.second = None if panel.second is None else panel.second[:, j][pair.people].astype(float)
        controls = _controls(panel, pair, j)
        self.across = Cells(controls, self.present, pair.weights)
        self.within = Cells(2 * controls + pair.is_focal, self.present, pair.weights)
        self.contrast = self.across.deviations(pair.is_focal)
        self.h, self.m = self.within.centred(self.human), self.within.centred(self.ai)
        self.note = self._fault()

    def _fault(self) -> str:
        for name, members in zip(self.pair.labels, (~self.pair.is_focal, self.pair.is_focal), strict=True):
            if np.count_nonzero(self.present & members) < MIN_PEOPLE:
                return f"fewer than {MIN_PEOPLE} answers of group {name} were scored by both"
        if self.contrast @ self.contrast < MIN_PEOPLE / 3 or self.within.used.sum() < MIN_PEOPLE:
            return "the group cannot be told from the controls"
        if not (self.agree or self._is_strong(self.m)):
            return "the AI's scores hardly rise with the human scores"
        return ""

    @property
    def agree(self) -> bool:
        return np.array_equal(self.human, self.ai)

    def _covariance(self, first: np.ndarray, second: np.ndarray) -> Estimate:
        return self.pair.mean(first * second, self.within.used)

    def _is_strong(self, instrument: np.ndarray) -> bool:
        products = self.pair.weights * self.h * instrument
        return bool(products.sum() > _STRONG * np.linalg.norm(products) + 1e-9)

    def _slope(self, instrument: np.ndarray) -> Estimate:
        return self._covariance(self.m, instrument) / self._covariance(self.h, instrument)

    def estimate(self, others: np.ndarray, separate: bool) -> tuple[Shift, Spread]:
        """`others` holds each person's centred totals on the other items, from the humans and from the AI."""
        other_human, other_ai = others
        has_others = self._is_strong(other_human)
        if (known := self._slope_by_second_rater()) is not None:
            slopes = [known]
        elif has_others and separate:
            slopes = [self._slope(other_human)]
        else:
            upper = other_ai if has_others and self._is_strong(other_ai) else self.m
            slopes = [self._slope(other_human if has_others else self.h), self._slope(upper)]
        low, high = slopes[0].value, slopes[-1].value
        middle = np.sqrt(max(low * high, 1e-12))
        human_gap = self._gap(self.human)[0]
        ai_gap = self._gap(self.ai)[0]
        ends = [ai_gap - slope * human_gap for slope in slopes]

        # A small group with few disagreements has a sandwich variance near zero by luck, so the pooled one is a floor.
        _, weight, residual = self._gap(self.ai - middle * self.human)
        pooled = self.pair.mean(residual**2, self.across.used).value
        extra = max((self.pair.weights * weight) ** 2 @ (pooled - residual**2), 0.0)
        hh, hm = self._covariance(self.h, self.h).value, self._covariance(self.h, self.m).value
        true = min(hm / middle, hh)
        doubt = human_gap.value**2 * pooled * 1.5 * (hh - true) / true**2
        method = PAIRED if known is None else SECOND_RATER
        least_se = _BEND * abs(middle * human_gap.value)
        ratio = high / low if low > 0 else np.inf
        shift = Shift((ends[0], ends[-1]), method, extra, least_se, ratio, doubt, has_others and known is None)
        level = self.human + self.ai / middle
        return shift, self._spread(slopes, level, true, known is not None)

    def _gap(self, scores: np.ndarray) -> tuple[Estimate, np.ndarray, np.ndarray]:
        """The groups' gap at equal controls, with each person's weight in it and residual."""
        weight = self.contrast / (self.pair.weights @ self.contrast**2)
        gap = float((self.pair.weights * weight) @ scores)
        residual = (self.across.deviations(scores) - gap * self.contrast) * self.across.inflation
        return Estimate(gap, weight * residual), weight, residual

    def _slope_by_second_rater(self) -> Estimate | None:
        """The instrument is the second score as predicted from the other two.

        So every answer counts, the raters need not be equally reliable, and those scored twice may have been chosen
        by their human and AI scores.
        """
        if self.second is None:
            return None
        twice = Cells(self.within.codes, self.present & ~np.isnan(self.second), self.pair.weights)
        if twice.used.sum() - np.count_nonzero(np.bincount(twice.codes[twice.used])) < FEWEST_SECOND_SCORES - 2:
            return None
        rows = np.flatnonzero(twice.used)
        second, *both = (twice.centred(each)[rows] for each in (np.nan_to_num(self.second), self.human, self.ai))
        design, weights = np.column_stack(both), self.pair.weights[rows]
        effect = design @ np.linalg.pinv(design.T * weights @ design, hermitian=True)
        coefficients = (weights * second) @ effect
        leverage = weights * np.vecdot(effect, design)
        influence = np.zeros((2, len(self.human)))
        influence[:, rows] = effect.T * (second - design @ coefficients) / np.maximum(1 - leverage, 0.1)
        by_human, by_ai = map(Estimate, coefficients, influence, strict=True)
        hh, hm, mm = (self._covariance(*each) for each in ((self.h, self.h), (self.h, self.m), (self.m, self.m)))
        with_human, with_ai = by_human * hh + by_ai * hm, by_human * hm + by_ai * mm
        if min(with_human.value, with_ai.value) <= _STRONG * np.sqrt(self.pair.variance(with_human)):
            return None
        return with_ai / with_human

    def _spread(self, slopes: list[Estimate], level: np.ndarray, true: float, has_second: bool) -> Spread:
        pair, focal = self.pair, self.pair.is_focal
        # Any scorer's errors change along the scale, so each group is weighted towards where the two overlap.
        centred = self.within.centred(level)
        steepness = self._gap(level)[0].value / self._covariance(centred, centred).value
        middle = (level[self.present & focal].mean() + level[self.present & ~focal].mean()) / 2
        overlap = self.present * expit(np.where(focal, -steepness, steepness) * (level - middle))

        def difference(cells: Cells, first: np.ndarray, second: np.ndarray) -> Estimate:
            share, products = overlap * cells.used, first * second
            return pair.mean(products, share * focal) - pair.mean(products, share * ~focal)

        def figures(noise: list[Estimate], shrinkage: list[Estimate]) -> np.ndarray:
            found = [[(end.value, np.sqrt(pair.variance(end))) for end in kind] for kind in (noise, shrinkage)]
            return np.array(found).swapaxes(1, 2)[..., [0, -1]]

        def enough(cells: Cells) -> bool:
            return min((cells.used & focal).sum(), (cells.used & ~focal).sum()) >= MIN_PEOPLE

        cells = Cells(self.within.codes, overlap, pair.weights)
        if not enough(cells):
            return Spread(np.full((2, 2, 2), np.nan))
        h, m = cells.centred(self.human), cells.centred(self.ai)
        hh, hm, mm = difference(cells, h, h), difference(cells, h, m), difference(cells, m, m)
        shrinkage = [slope * hh - hm for slope in slopes]
        # Whatever the humans' reliability in each group, a blind scorer leaves this at zero.
        unexplained = [mm - slope * hm for slope in slopes]
        noise = [rest + slope * lost for rest, slope, lost in zip(unexplained, slopes, shrinkage, strict=True)]
        checks = [figures(unexplained, [each * -1.0 for each in unexplained])]
        if has_second and self.second is not None:
            twice = Cells(self.within.codes, overlap * ~np.isnan(self.second), pair.weights)
            if enough(twice):
                apart = twice.centred(self.human - np.nan_to_num(self.second))
                by_humans = slopes[0] * difference(twice, apart, apart) * 0.5
                checks.append(figures([noise[0] - slopes[0] * by_humans], [shrinkage[0] - by_humans]))

        variance, covariance = self._covariance(self.m, self.m).value, self._covariance(self.h, self.m).value
        usual_noise = max(variance - covariance**2 / true, 0.2 * variance)
        to_points = _MEAN_DISTANCE / np.array([2 * np.sqrt(usual_noise), np.sqrt(true)])
        return Spread(figures(noise, shrinkage) * to_points[:, None, None], checks)


def _controls(panel: Panel, pair: Pair, j: int) -> np.ndarray:
    if panel.controls is None:
        return np.zeros(len(pair.people), dtype=np.intp)
    return np.maximum(panel.controls[:, j][pair.people], 0).astype(np.intp)


class OtherItems:
    """Each person's centred total over all items but one, under each scorer."""

    def __init__(self, panel: Panel, pair: Pair) -> None:
        self._panel, self._pair = panel, pair
        self._totals = np.zeros((2, len(pair.people)))
        if len(panel.items) > 1:
            for j in range(len(panel.items)):
                self._totals += self._centred(j)

    def _centred(self, j: int) -> np.ndarray:
        pair, found = self._pair, []
        codes = 2 * _controls(self._panel, pair, j) + pair.is_focal
        for scores in (self._panel.human, self._panel.ai):
            own = scores[:, j][pair.people]
            found.append(Cells(codes, ~np.isnan(own), pair.weights).deviations(np.nan_to_num(own)))
        return np.array(found)

    def without(self, j: int) -> np.ndarray:
        if len(self._panel.items) == 1:
            return self._totals
        rest = self._totals - self._centred(j)
        return np.where(np.abs(rest) < 1e-9, 0.0, rest)
