"""Every estimate for one focal group, and the reason wherever there is none."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from itemfair.audit.items.linked import ScoreDIF, change_in_dif, cross_covariance, score_dif
from itemfair.audit.items.paired import paired_bias
from itemfair.audit.items.score_curves import Curves
from itemfair.audit.pairing import Matched
from itemfair.data.groups import MIN_LINK
from itemfair.data.responses import MISSING
from itemfair.fitting.maximum_likelihood import category_counts, maximise, recode
from itemfair.fitting.threads import available_cores, in_threads, single_blas, useful_cores

# The tests rest on normal approximations, which need about this many answers from each group.
MIN_PEOPLE = 30
# The linked test replaces the paired one only where it is clearly more precise, as it cannot see a shared bias.
_CLEARLY_SMALLER = 0.5


@dataclass(frozen=True, eq=False)
class Scaled:
    """One group under one scorer: its curves, and for each item why it has none ("" if it has)."""

    curves: Curves | None
    faults: np.ndarray

    @property
    def faults_of_slopes(self) -> np.ndarray:
        """The same, counting runaway slopes, which leave an item's DIF without a standard error."""
        faults = self.faults.copy()
        if self.curves is not None:
            faults[self.curves.items[self.curves.fit.runaway]] = "its slope ran away"
        return faults


@dataclass(frozen=True, eq=False)
class Comparison:
    """Tables with columns estimate, variance and note: a row per item, or one row for `overall`."""

    bias: pd.DataFrame
    overall: pd.DataFrame
    dif_human: pd.DataFrame
    dif_ai: pd.DataFrame
    cross_cov: pd.DataFrame


def scale_groups(data: Matched, ordinal: str) -> dict[str, list[Scaled]]:
    """Calibrate each group under each scorer."""
    versions = {"human": (data.human, data.human), "AI": (data.ai_version, data.ai)}

    def scale(task: tuple[str, int]) -> Scaled:
        scorer, g = task
        scores, own = versions[scorer]
        people = np.flatnonzero((data.codes == g) & (own != MISSING).any(axis=1))
        return _scale(scores, people, ordinal, scorer, data.labels[g])

    n_groups, cores = len(data.labels), useful_cores(data.human.size, available_cores())
    with single_blas():
        fits = in_threads(scale, product(versions, range(n_groups)), cores)
    return {"human": fits[:n_groups], "AI": fits[n_groups:]}


def _scale(scores: np.ndarray, people: np.ndarray, ordinal: str, scorer: str, group: str) -> Scaled:
    counts = category_counts(scores[people], max(int(scores.max()) + 1, 2))
    used, faults = counts > 0, np.full(len(counts), "", dtype=object)
    faults[used.sum(axis=1) < 2] = f"everyone in group {group} has the same {scorer} score"
    faults[counts.sum(axis=1) < MIN_PEOPLE] = f"fewer than {MIN_PEOPLE} people in group {group} have {scorer} scores"
    items = np.flatnonzero(faults == "")
    if len(items) < MIN_LINK:
        faults[items] = f"too few items have {scorer} scores in group {group} to measure ability"
        return Scaled(None, faults)
    fit = maximise(recode(scores[people][:, items], used[items]), ordinal)
    if not fit.at_maximum:
        faults[items] = f"the calibration of group {group}'s {scorer} scores did not converge"
        return Scaled(None, faults)
    points = np.argsort(~used[items], axis=1, kind="stable")[:, : fit.surface.present.shape[1]]
    return Scaled(Curves(fit, people, items, points), faults)


def compare(data: Matched, scaled: dict[str, list[Scaled]], focal: int) -> Comparison:
    (human, dif_human), (ai, dif_ai) = (_dif(groups[0], groups[focal]) for groups in scaled.values())
    names = pd.Index(data.items, name="item")
    linked, cross_cov = _table(_first(dif_human["note"], dif_ai["note"])), pd.DataFrame(np.nan, names, names)
    if human is not None and ai is not None:
        cross = cross_covariance(human, ai)
        cross_cov.iloc[human.items, ai.items] = cross
        if len(np.intersect1d(human.items, ai.items)) >= MIN_LINK:
            linked = _table(linked["note"], *change_in_dif(human, ai, cross))
        else:
            linked["note"] = linked["note"].replace("", "too few items to find an anchor")
    linked["method"] = "linked"

    paired, overall = _paired(data, scaled["human"][0], scaled["human"][focal], focal)
    ratio = (linked["variance"] / paired["variance"].where(paired["variance"] > 0))[data.ai_scored].dropna()
    better = data.design == "partial" and len(ratio) > 0 and ratio.median() < _CLEARLY_SMALLER
    use_linked = linked["estimate"].notna() & (paired["estimate"].isna() | (better & (paired["variance"] > 0)))
    bias = linked if data.design == "independent" else paired.mask(use_linked, linked, axis=0)
    return Comparison(bias, overall, dif_human, dif_ai, cross_cov)


def _first(*faults: np.ndarray | pd.Series) -> np.ndarray:
    reasons = np.array(faults, dtype=object)
    return reasons[(reasons != "").argmax(axis=0), np.arange(reasons.shape[1])]


def _table(notes: np.ndarray | pd.Series, items: np.ndarray | None = None, *figures: np.ndarray) -> pd.DataFrame:
    values = np.full((2, len(notes)), np.nan)
    if items is not None:
        values[:, items] = figures
    return pd.DataFrame({"estimate": values[0], "variance": values[1], "note": np.asarray(notes)})


def _dif(reference: Scaled, focal: Scaled) -> tuple[ScoreDIF | None, pd.DataFrame]:
    notes = _first(reference.faults_of_slopes, focal.faults_of_slopes)
    items = np.flatnonzero(notes == "")
    if len(items) < MIN_LINK or reference.curves is None or focal.curves is None:
        notes[items] = "too few items to find an anchor"
        return None, _table(notes)
    found = score_dif(reference.curves, focal.curves, items)
    return found, _table(notes, items, found.dif, np.diag(found.covariance))


def _paired(data: Matched, reference: Scaled, focal: Scaled, g: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    notes = _first(reference.faults, focal.faults)
    identical, seen = data.ai_scored.copy(), data.ai_scored.copy()
    for code in (g, 0):
        human, ai = data.human[data.codes == code], data.ai[data.codes == code]
        both = (human != MISSING) & (ai != MISSING)
        identical &= ~(both & (human != ai)).any(axis=0)
        seen &= (enough := both.sum(axis=0) >= MIN_PEOPLE)
        notes[~enough] = f"fewer than {MIN_PEOPLE} answers of group {data.labels[code]} were scored twice"
    identical &= seen
    items = np.flatnonzero((notes == "") & ~identical)
    notes[identical] = "the scorers agree exactly"
    table, total, variance = _table(notes), 0.0, 0.0
    if len(items) and reference.curves is not None and focal.curves is not None:
        found = paired_bias(reference.curves, focal.curves, data.human, data.ai, items)
        notes[items[np.isnan(found.bias)]] = "the groups' human scores hardly overlap"
        table, total, variance = _table(notes, items, found.bias, found.variance), found.total, found.total_variance
    table.loc[identical, ["estimate", "variance"]] = 0.0

    n_items, n_scored = int(table["estimate"].count()), int(data.ai_scored.sum())
    note = "" if n_items == n_scored else f"covers {n_items} of the {n_scored} AI-scored items"
    if n_items == 0:
        total = variance = np.nan
        note = notes[data.ai_scored][0]
    if data.design == "independent":
        note = "without answers scored twice, a bias shared by all items cannot be told from a difference in ability"
    overall = pd.DataFrame({"estimate": [total], "variance": variance, "note": note, "n_items": n_items})
    return table.assign(method="paired"), overall
