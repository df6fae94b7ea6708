"""Calibrating each group's items by marginal maximum likelihood."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemfair.aidif.calibration import Calibration
from itemfair.checks import check_choice
from itemfair.data.direction import directions
from itemfair.data.groups import MIN_LINK, Grouped
from itemfair.data.names import count, label, listing
from itemfair.data.responses import Responses
from itemfair.data.survey import SurveyDesign
from itemfair.errors import ConvergenceWarning, InputError
from itemfair.fitting.maximum_likelihood import STEEPEST, GroupFit, category_counts, maximise, recode
from itemfair.fitting.threads import available_cores, single_blas
from itemfair.selection.preparing import Prepared, prepare

FAMILIES = ("graded", "gpcm")


def calibrate(
    data: Responses,
    *,
    group: str | Sequence[str] | None = None,
    reference: Any = None,
    ordinal: str = "graded",
    turn: bool = True,
) -> Calibration:
    """Fit each group's items separately by marginal maximum likelihood, with standard normal ability in each.

    Binary items follow the 2PL, and parameters are on mirt's logit scale. Missing answers are ignored. The
    covariance is the inverse of the full observed information. A fit that does not converge, or a slope that runs
    away, gives a `ConvergenceWarning`, a note in ``.fit`` and NaN covariances, which the tests refuse.

    Under a survey design the likelihood is weighted, and the covariance is the design's sandwich, widened so that
    normal 95% intervals are those of t on the design's degrees of freedom.

    Parameters
    ----------
    data : Responses
    group, reference
        The covariate that holds the groups, and the reference group. Without them everyone is one group.
    ordinal : {"graded", "gpcm"}
        The model of items with three or more categories.
    turn : bool
        Turn the items that run against most others, as `reverse` would have. False leaves them as they were scored,
        with negative slopes. Either way ``.notes`` names them. Pass False to compare two scorers' calibrations, or
        an item that one of them scores backwards would be turned for that scorer alone.

    Returns
    -------
    itemfair.aidif.Calibration
        So that the groups can be compared, a category that some group never used is merged into its neighbour in
        all, and an item whose scores do not vary in some group is left out. ``.notes`` lists both.

    Examples
    --------
    >>> import itemfair as fair
    >>> fair.calibrate(fair.datasets.verbal_aggression(), group="gender", reference="F").converged
    True
    """
    check_choice("ordinal", ordinal, FAMILIES)
    prepared = prepare(data, group, reference, turn=turn)
    return calibrate_groups(prepared.grouped, ordinal, {}, _direction_notes(prepared, turn))


def _direction_notes(prepared: Prepared, turn: bool) -> list[str]:
    data, direction = prepared.grouped.data, prepared.direction
    turned = [item for item in data.items if item in data.turned]
    named = {
        "Read turned, so that a high score here is a low one in the file": turned,
        "Left as they were scored, though they run against most items": () if turn else direction.reversed,
        "As many items run one way as the other. The direction was taken from": direction.tie_broken_by,
    }
    return [f"{text}: {listing(items)}." for text, items in named.items() if items]


def calibrate_groups(
    grouped: Grouped, ordinal: str, known: dict[bytes, GroupFit], remarks: Sequence[str] = ()
) -> Calibration:
    """`known` keeps the reference group's fits, for a caller who compares it with one group after another."""
    data, members = grouped.data, [np.flatnonzero(grouped.codes == g) for g in range(len(grouped.labels))]
    used = np.array([category_counts(data.scores[rows], int(data.n_categories.max())) > 0 for rows in members])
    shared, items = used.all(axis=0), np.array(data.items)
    kept = shared.sum(axis=1) > 1
    notes = [str(exclusion) for exclusion in data.exclusions if exclusion.kind != "column"] + list(remarks)
    if not kept.all():
        notes.append(f"Left out, as the groups do not share two different scores: {listing(items[~kept])}.")
    for j in np.flatnonzero(kept & (shared.sum(axis=1) < data.n_categories)):
        scale = np.array(data.categories[j])
        unused = ", ".join(map(str, scale[~shared[j, : len(scale)]]))
        notes.append(f"Item {data.items[j]!r}: score {unused} was not used by every group and joins its neighbour.")
    if (shared[kept].sum(axis=1) - 1).sum() < MIN_LINK or kept.sum() < 2:
        found = f"Only {count(int(kept.sum()), 'item')} can be calibrated, which is too few to find the slopes."
        raise InputError(" ".join([found, *notes, "Add the test's other items."]))

    scores, names = recode(data.scores[:, kept], shared[kept]), pd.Index(items[kept].tolist(), name="item")
    signs = np.ones(len(names)) if grouped.adaptive else directions(scores)
    design = data.design and data.design.in_full

    def fit(rows: np.ndarray) -> GroupFit:
        return maximise(
            scores[rows], ordinal, available_cores(), None if design is None else design.weights[rows], signs
        )

    with single_blas():
        if (key := scores[members[0]].tobytes()) not in known:
            known[key] = fit(members[0])
        fits = {
            f"group.{g + 1}": _Reported(fit(rows) if g else known[key], names, data.persons[rows], design)
            for g, rows in enumerate(members)
        }
        if design is None:
            covariances, between = [each.covariance() for each in fits.values()], None
        else:
            covariances, between = _sandwiches(list(fits.values()), design)
            notes.append(repr(data.design))
    rows = [each.verdict() for each in fits.values()]
    verdicts = pd.DataFrame(rows, pd.Index(grouped.labels, name="group"))
    if failed := [f"{name}: {note}" for name, note in verdicts["note"].items() if note]:
        message = f"The calibration has not converged. {'. '.join(failed)}. Use more people, or leave out those items."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Calibration(
        est={key: each.estimates() for key, each in fits.items()},
        var_cov=dict(zip(fits, covariances, strict=True)),
        between_cov=between,
        groups=dict(zip(fits, grouped.labels, strict=True)),
        gpcm=tuple(names) if ordinal == "gpcm" else (),
        fit=verdicts,
        notes=tuple(notes),
        influence_of={key: each.influence for key, each in fits.items()},
    )


@dataclass(frozen=True, eq=False)
class _Reported:
    """One group's fit under its names and in mirt's parameters."""

    fit: GroupFit
    items: pd.Index
    persons: pd.Index
    design: SurveyDesign | None

    def restatement(self) -> np.ndarray:
        """The matrix that turns the fit's parameters into mirt's, whose partial credit intercepts are running sums."""
        item, column = np.nonzero(self.fit.surface.present)
        if self.fit.surface.likelihood.items.families[0] == "graded":
            return np.eye(len(item))
        return np.tril((item[:, None] == item) & ((column[:, None] > 0) == (column > 0))).astype(float)

    def estimates(self) -> pd.DataFrame:
        table = self.fit.surface.table(self.restatement() @ self.fit.point, np.nan)
        return pd.DataFrame(table, self.items, ["a1", *(f"d{k}" for k in range(1, table.shape[1]))])

    def covariance(self) -> np.ndarray:
        matrix = self.restatement()
        covariance = matrix @ self.fit.covariance @ matrix.T
        unknown = self.fit.runaway[np.nonzero(self.fit.surface.present)[0]]
        return np.where(unknown | unknown[:, None], np.nan, covariance)

    def influence(self) -> pd.DataFrame:
        if self.design:
            raise InputError(
                "These calibrations have a survey design, and pairing them by person would treat people as "
                "independent. Use audit_scoring on the scores."
            )
        names = [f"{self.items[j]}_{f'd{k}' if k else 'a1'}" for j, k in np.argwhere(self.fit.surface.present)]
        persons = pd.Index([label(person) for person in self.persons], name="person")
        return pd.DataFrame(self.fit.influence(self.restatement()), persons, names, copy=False)

    def verdict(self) -> dict[str, Any]:
        notes = [] if self.fit.at_maximum else ["no single maximum of the likelihood was found"]
        if self.fit.runaway.any():
            notes.append(
                f"the slope of {listing(self.items[self.fit.runaway])} ran away, and was stopped at {STEEPEST:g}"
            )
        note = "; ".join(notes)
        return {"n": len(self.persons), "log_likelihood": self.fit.log_likelihood, "converged": not note, "note": note}


def _sandwiches(fits: list[_Reported], design: SurveyDesign) -> tuple[list[np.ndarray], np.ndarray | None]:
    """Each group's covariance under the design and, if there are two, that between them, which shared clusters give."""

    def joint(*groups: int) -> np.ndarray:
        own = design.of_groups(*groups)
        influence = np.zeros((len(own.weights), len(groups), size))
        for position, g in enumerate(groups):
            influence[own.groups == position, position] = np.nan_to_num(fits[g].fit.influence(fits[g].restatement()))
        return own.covariance(influence.reshape(len(influence), -1)) * own.widening[-1] ** 2

    size = len(fits[0].fit.point)
    if len(fits) == 2:
        both = joint(0, 1)
        blocks, between = [both[:size, :size], both[size:, size:]], both[:size, size:]
    else:
        blocks, between = [joint(g) for g in range(len(fits))], None
    return [
        np.where(np.isnan(each.covariance()), np.nan, block) for each, block in zip(fits, blocks, strict=True)
    ], between
