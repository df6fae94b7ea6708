"""Every estimate for one focal group, and the reason wherever there is none."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import TYPE_CHECKING

import numpy as np

from itemfair.audit.influence import Estimate, Pair
from itemfair.audit.panel import MIN_PEOPLE, Panel
from itemfair.audit.true_scores import PAIRED, Answers, OtherItems, Shift, Spread
from itemfair.data.groups import MIN_LINK
from itemfair.data.limits import MAX_CATEGORIES

if TYPE_CHECKING:
    from itemfair.audit.items.item_models import DIFByScorer, ItemModels

LINKED = "linked"
# The linked test replaces the paired one only where it is clearly more precise, as it cannot see a shared bias.
_CLEARLY_SMALLER = 0.5
_NO_PAIRS = "without answers scored twice, a bias shared by all items cannot be told from a difference in ability"


@dataclass(eq=False)
class FocalEstimates:
    """Arrays have a row for each item, and a last one for the total of the AI-scored items.

    Attributes
    ----------
    shifts : dict
        By row, where answers scored by both gave an estimate.
    bias : array (row, value and standard error, end)
    moved : array (row, 4)
        The AI's mean less the humans' in the reference group and in the focal group, the difference between the two,
        and its standard error.
    """

    pair: Pair | None
    shifts: dict[int, Shift]
    spreads: dict[int, Spread]
    bias: np.ndarray
    moved: np.ndarray
    methods: np.ndarray
    notes: np.ndarray
    dif: DIFByScorer | None = None

    @property
    def degrees_of_freedom(self) -> float:
        return self.pair.degrees_of_freedom if self.pair else np.inf


def item_models(panel: Panel, ordinal: str) -> ItemModels | None:
    """The item response models, if the scores suit them. They know nothing of controls."""
    if len(panel.items) < MIN_LINK or panel.controls is not None:
        return None
    steps = []
    for human, ai in zip(panel.human.T, panel.ai.T, strict=True):
        values = np.union1d(human, ai)
        values = values[~np.isnan(values)]
        steps.append(0.5 if (values % 1).any() else 1.0)
        if (values % 0.5).any() or (values.size and np.ptp(values) / steps[-1] >= MAX_CATEGORIES):
            return None
    from itemfair.audit.items.item_models import ItemModels  # an audit of essays need not wait for numba

    return ItemModels(panel, np.array(steps, dtype=np.float32), ordinal)


def estimate_bias(panel: Panel, focal: int, models: ItemModels | None, separate: bool) -> FocalEstimates:
    """What the answers that both scored say. `separate` promises that no rater scored two items of one person."""
    total, groups = len(panel.items), panel.variable
    methods, notes = np.full((2, total + 1), "", dtype=object)
    found = FocalEstimates(
        None, {}, {}, np.full((total + 1, 2, 2), np.nan), np.full((total + 1, 4), np.nan), methods, notes
    )
    for g in (0, focal):
        if np.count_nonzero(groups.codes == g) < MIN_PEOPLE:
            notes[:] = f"fewer than {MIN_PEOPLE} people are in group {groups.labels[g]}"
            return found
    found.pair = pair = Pair(groups.codes, focal, groups.labels, panel.survey)
    if panel.design == "independent":
        notes[:] = _NO_PAIRS
        return found

    others, shifts = OtherItems(panel, pair), found.shifts
    nothing = Estimate(0.0, np.zeros(len(pair.people)))
    moved_in_all = [nothing, nothing]
    for j in np.flatnonzero(panel.ai_scored).tolist():
        answers = Answers(panel, pair, j)
        if answers.note:
            notes[j] = answers.note
            continue
        if answers.agree:
            notes[j] = "the scorers agree exactly"
            shifts[j], found.spreads[j] = Shift((nothing, nothing), PAIRED), Spread(np.zeros((2, 2, 2)))
        else:
            shifts[j], found.spreads[j] = answers.estimate(others.without(j), separate)
        moved = [pair.mean(answers.ai - answers.human, answers.present & (pair.is_focal == side)) for side in (0, 1)]
        found.moved[j], moved_in_all = _moved(pair, *moved), list(map(add, moved_in_all, moved, strict=True))

    if models and (wanted := [j for j, shift in shifts.items() if shift.from_other_items]):
        # The models follow curves that a straight line cannot, so they give the first end, and the range hangs on it.
        for j, (first, extra) in models.paired(pair, np.isin(np.arange(total), wanted)).items():
            near, far = shifts[j].ends
            shifts[j] = replace(shifts[j], ends=(first, first + far - near), extra=extra, least_se=0.0)

    n_scored = int(panel.ai_scored.sum())
    if shifts:
        notes[total] = "" if len(shifts) == n_scored else f"covers {len(shifts)} of the {n_scored} AI-scored items"
        shifts[total], found.moved[total] = _total(list(shifts.values())), _moved(pair, *moved_in_all)
    else:
        notes[total] = notes[:total][panel.ai_scored][0]
    for j, shift in shifts.items():
        found.bias[j], methods[j] = shift.figures(pair), shift.method
    return found


def _moved(pair: Pair, reference: Estimate, focal: Estimate) -> list[float]:
    change = focal - reference
    return [reference.value, focal.value, change.value, np.sqrt(pair.variance(change))]


def _total(shifts: list[Shift]) -> Shift:
    methods = {shift.method for shift in shifts}
    return Shift(
        (reduce(add, (shift.ends[0] for shift in shifts)), reduce(add, (shift.ends[1] for shift in shifts))),
        methods.pop() if len(methods) == 1 else PAIRED,
        extra=sum(shift.extra for shift in shifts),
        least_se=sum(shift.least_se for shift in shifts),
        slope_ratio=float(np.mean([shift.slope_ratio for shift in shifts])),
        doubt=sum(np.sqrt(shift.doubt) for shift in shifts) ** 2,
    )


def add_dif(found: FocalEstimates, panel: Panel, models: ItemModels) -> None:
    """Add DIF under each scorer, and take the linked test wherever too few answers were scored by both."""
    if found.pair is None:
        return
    found.dif = models.dif(found.pair)
    linked, variance = found.dif.linked, found.bias[:-1, 1].min(axis=1) ** 2
    ratios = [linked.variance[j] / variance[j] for j in np.flatnonzero((variance > 0) & (linked.variance > 0))]
    better = panel.design == "partial" and bool(ratios) and np.median(ratios) < _CLEARLY_SMALLER
    for j in np.flatnonzero(np.isnan(variance) | (better & (variance > 0))).tolist():
        if np.isfinite(linked.estimate[j]):
            found.bias[j] = [[linked.estimate[j]], [np.sqrt(linked.variance[j])]]
            found.methods[j], found.notes[j] = LINKED, ""
        elif panel.design == "independent":
            found.notes[j] = linked.notes[j]
