"""Whether one AI scorer is less biased than another, from their scores of the same answers."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from itemfair.audit.bias_tables import ALL_ITEMS, interval, p_values
from itemfair.audit.focal_estimates import FocalEstimates
from itemfair.audit.influence import Estimate
from itemfair.audit.true_scores import Ends, Shift
from itemfair.multiplicity import p_adjust

_COLUMNS = ["first", "second", "item", "focal", "difference", "lower", "upper", "p_differ", "p", "ahead"]


def compare_scorers(
    found: Mapping[str, Mapping[str, FocalEstimates]], items: tuple[str, ...], adjust: str, alpha: float
) -> pd.DataFrame:
    """A row for each two scorers, focal group and item, and for the total of several items.

    Bias a is larger than bias b, whatever their signs, if a - b and a + b have the same sign. Both must be significant.
    """
    rows, names = [], [*items, ALL_ITEMS]
    for first, second in combinations(found, 2):
        for focal, one in found[first].items():
            other, pair = found[second][focal], one.pair
            shared = [j for j in one.shifts if j in other.shifts]
            if one.shifts.keys() != other.shifts.keys() or len(shared) == 2:
                shared = [j for j in shared if j < len(items)]
            for j in shared:
                assert pair is not None
                shifts = one.shifts[j], other.shifts[j]
                (a, b), (c, d) = (_within(each, min(each.slope_ratio for each in shifts)) for each in shifts)
                floors = [abs(shifts[0].least_se - shifts[1].least_se), shifts[0].least_se + shifts[1].least_se]
                contrasts = zip([(a - c, b - d), (a + c, b + d)], floors, strict=True)
                figures = np.array([Shift(ends, "", least_se=floor).figures(pair) for ends, floor in contrasts])
                p, ends = p_values(figures, pair.degrees_of_freedom), interval(figures, pair.degrees_of_freedom, alpha)
                difference, both = figures[:, 0].mean(axis=1)
                ahead = second if difference * both > 0 else first
                rows.append(
                    (
                        first,
                        second,
                        names[j],
                        focal,
                        difference,
                        ends["lower"][0],
                        ends["upper"][0],
                        p[0],
                        p.max(),
                        ahead,
                    )
                )
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["p_adj"] = p_adjust(table["p"], adjust)
    return table.assign(less_biased=table["ahead"].where(table["p_adj"] < alpha, "neither")).drop(columns="ahead")


def _within(shift: Shift, ratio: float) -> Ends:
    """The part of a range that both scorers allow. They face the same humans, so one reliability holds for both."""
    near, far = shift.ends
    if not 1 < ratio < shift.slope_ratio:
        return near, far
    end: Estimate = near + (far - near) * ((ratio - 1) / (shift.slope_ratio - 1))
    return near, end
