"""Tests, sizes and verdicts on a scorer's bias. An effect known only as a range is flagged if all of it is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from itemfair.audit.focal_estimates import FocalEstimates
from itemfair.audit.panel import Panel
from itemfair.audit.true_scores import PAIRED, Spread
from itemfair.data.groups import favours
from itemfair.findings import FAIR, REVIEW, SLIGHT, UNKNOWN, UNTESTED
from itemfair.multiplicity import p_adjust

# In SDs of the human scores: the customary limit on a group's standardised mean difference.
NEGLIGIBLE = 0.10
UNDETERMINED = "these data cannot tell"
KINDS = ("noise", "shrinkage")
ALL_ITEMS = "all items"
# The total and the spreads are further looks at the same scores. They get this share of alpha, so that a blind
# scorer is flagged anywhere about as often as in the item table alone.
_SHARE = 0.2
_FEWEST_TO_ADVISE = 200

type Columns = dict[str, np.ndarray]


def p_values(figures: np.ndarray, df: np.ndarray | float, margin: np.ndarray | float = 0.0) -> np.ndarray:
    """Test that an effect (row, value and standard error, end) is within `margin` of zero somewhere in its range."""
    value, se = figures[:, 0], np.maximum(figures[:, 1], 1e-12)
    df, margin = np.reshape(df, (-1, 1)), np.reshape(margin, (-1, 1))
    size = np.where(np.abs(value) < 1e-9, 0.0, np.abs(value))
    p = (stdtr(df, (margin - size) / se) + stdtr(df, (-margin - size) / se)).max(axis=1)
    return np.where(value.prod(axis=1) < 0, 1.0, np.minimum(p, 1.0))


def interval(figures: np.ndarray, df: np.ndarray | float, alpha: float) -> Columns:
    margin = -stdtrit(np.reshape(df, (-1, 1)), alpha / 2) * figures[:, 1]
    return {"lower": (figures[:, 0] - margin).min(axis=1), "upper": (figures[:, 0] + margin).max(axis=1)}


@dataclass(frozen=True, eq=False)
class BiasTables:
    """The tables of one panel. Each table's tests, of all items and groups, are one family."""

    panel: Panel
    found: Mapping[str, FocalEstimates]
    adjust: str
    alpha: float

    def _keys(self, rows: np.ndarray) -> tuple[Columns, np.ndarray, np.ndarray]:
        """The names of these rows for every focal group, with their degrees of freedom and their SDs."""
        names = np.array([*self.panel.items, ALL_ITEMS], dtype=object)[rows]
        focal = np.repeat(np.array(list(self.found), dtype=object), len(rows))
        df = np.repeat([each.degrees_of_freedom for each in self.found.values()], len(rows))
        n = len(self.found)
        return {"item": np.tile(names, n), "focal": focal}, df, np.tile(self.panel.sd[rows], n)

    def _stack(self, name: str, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([getattr(each, name)[rows] for each in self.found.values()])

    def _flags(self, p: np.ndarray, figures: np.ndarray, adjust: str, share: float = 1.0) -> dict:
        # Where the scorers cannot differ no error can be made, so those rows do not count against the others.
        certain = (figures[:, 1].max(axis=1) < 1e-6) & (p == 1)
        p_adj = np.where(certain, 1.0, p_adjust(np.where(certain, np.nan, p), adjust))
        p_adj = p_adj if adjust == "none" else np.minimum(p_adj / share, 1)
        return {"p": p, "p_adj": p_adj, "flagged": pd.arrays.BooleanArray(p_adj < self.alpha, np.isnan(p_adj))}

    def _tested(self, effect: str, rows: np.ndarray, figures: np.ndarray, adjust: str, share: float = 1.0) -> dict:
        keys, df, _ = self._keys(rows)
        middle = figures[:, 0].mean(axis=1)
        flags = self._flags(p_values(figures, df), figures, adjust, share)
        ahead = np.where(middle > 0, keys["focal"], self.panel.variable.labels[0])
        estimates = {effect: middle, "se": figures[:, 1].mean(axis=1), **interval(figures, df, self.alpha)}
        return keys | estimates | flags | {"favours": favours(pd.Series(flags["flagged"]), ahead)}

    def _bias(self, rows: np.ndarray, adjust: str, share: float) -> dict:
        figures, sd, method = self._stack("bias", rows), self._keys(rows)[2], self._stack("methods", rows)
        table = self._tested("bias", rows, figures, adjust, share)
        low, high = np.sort(figures[:, 0]).T
        verdict = _verdicts(table["flagged"], table["lower"] / sd, table["upper"] / sd)
        wide = (method == PAIRED) & (high - low > np.maximum(table["se"], NEGLIGIBLE / 2 * sd))
        verdict[wide & (verdict == UNKNOWN)] = UNDETERMINED
        # Enough that doubt about the humans' reliability adds half the negligible size to each side of the interval.
        doubt = [each.shifts[j].doubt if j in each.shifts else np.nan for each in self.found.values() for j in rows]
        needed = np.maximum(np.ceil(np.array(doubt) * (4 / NEGLIGIBLE / sd) ** 2 / 50) * 50, _FEWEST_TO_ADVISE)
        people = np.repeat([len(each.pair.people) if each.pair else 0 for each in self.found.values()], len(rows))
        twice = pd.array(np.where(verdict == UNDETERMINED, np.minimum(needed, people), np.nan), "Int64")
        sizes = {"range_low": low, "range_high": high, "size": table["bias"] / sd, "verdict": verdict}
        return table | sizes | {"score_twice": twice, "method": method, "note": self._stack("notes", rows)}

    def bias(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The tables of items, of totals, and of noise and shrinkage."""
        rows = np.flatnonzero(self.panel.ai_scored)
        items, spread = self._bias(rows, self.adjust, 1.0), self._spread(rows)
        # An item is cleared only on all three kinds of bias.
        order = [REVIEW, UNTESTED, UNDETERMINED, UNKNOWN, SLIGHT, FAIR]
        kinds = np.where(spread["verdict"] == UNTESTED, UNKNOWN, spread["verdict"]).reshape(-1, len(KINDS))
        items["verdict"] = np.array([min(each, key=order.index) for each in np.c_[items["verdict"], kinds]], object)

        adjust, share = "none" if self.adjust == "none" else "holm", _SHARE if len(rows) > 1 else 1.0
        overall = self._bias(np.array([len(self.panel.items)]), adjust if len(rows) > 1 else self.adjust, share)
        if len(rows) == 1:
            overall["verdict"] = np.where(overall["verdict"] == UNTESTED, UNTESTED, items["verdict"])
        n_items = [max(len(each.shifts) - 1, 0) for each in self.found.values()]
        overall |= {"n_items": n_items, "note": overall.pop("note")}
        return pd.DataFrame(items), pd.DataFrame(overall).drop(columns="item"), pd.DataFrame(spread)

    def _spread(self, rows: np.ndarray) -> dict:
        keys, df, sd = self._keys(np.repeat(rows, len(KINDS)))
        absent = Spread(np.full((2, 2, 2), np.nan))
        spreads = [each.spreads.get(j, absent) for each in self.found.values() for j in rows]
        figures = np.concatenate([each.size for each in spreads]) / sd[:, None, None]
        # A blind scorer's errors differ a little between groups that lie on different parts of the scale.
        p = p_values(figures, df, NEGLIGIBLE / 2)
        for own, size, freedom, each in zip(
            p.reshape(-1, 2), figures.reshape(-1, 2, 2, 2), df[::2], spreads, strict=True
        ):
            if each.checks:
                alike = [np.where(c[:, 0, 0] * size[:, 0, 0] > 0, p_values(c, freedom), 1.0) for c in each.checks]
                own[:] = np.maximum(own, np.minimum(len(alike) * np.min(alike, axis=0), 1))
        flags, ends = self._flags(p, figures, self.adjust, _SHARE), interval(figures, df, self.alpha)
        size, notes = figures[:, 0].mean(axis=1), np.repeat(self._stack("notes", rows), len(KINDS))
        worse = np.where(size > 0, keys["focal"], self.panel.variable.labels[0])
        return {
            **keys,
            "kind": np.tile(KINDS, len(spreads)),
            "size": size,
            **ends,
            **flags,
            "worse_for": favours(pd.Series(flags["flagged"]), worse),
            "verdict": _verdicts(flags["flagged"], **ends),
            "note": np.where(np.isnan(size) & (notes == ""), "too few comparable answers were scored by both", notes),
        }

    def means(self) -> pd.DataFrame:
        """How far the scorer moves each group's mean, and the gap between them."""
        rows = np.flatnonzero(np.append(self.panel.ai_scored, self.panel.ai_scored.sum() > 1))
        (keys, df, sd), moved = self._keys(rows), self._stack("moved", rows)
        changes = dict(zip(("reference_moved", "focal_moved", "gap_moved"), moved.T, strict=False))
        return pd.DataFrame(keys | changes | interval(moved[:, 2:, None], df, self.alpha) | {"size": moved[:, 2] / sd})

    def dif(self, scorer: str, applies: bool) -> pd.DataFrame:
        """DIF under the "human" or the "ai" scorer. It has no rows where no item response model `applies`."""
        rows = np.arange(len(self.panel.items) if applies else 0)
        figures = np.full((len(self.found), len(rows), 2, 1), np.nan)
        notes: list[str] = []
        for own, each in zip(figures, self.found.values(), strict=True):
            if part := each.dif and getattr(each.dif, scorer):
                own[..., 0] = np.c_[part.estimate, np.sqrt(part.variance)]
            notes.extend(part.notes if part else each.notes[rows])
        table = self._tested("points", rows, figures.reshape(-1, 2, 1).repeat(2, axis=2), self.adjust)
        return pd.DataFrame(table | {"note": pd.array(notes, "str")})


def _verdicts(flagged: pd.arrays.BooleanArray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    negligible, raised = np.maximum(-lower, upper) < NEGLIGIBLE, flagged.to_numpy(bool, na_value=False)
    rules = {UNTESTED: flagged.isna(), SLIGHT: raised & negligible, REVIEW: raised, FAIR: negligible}
    return np.select(list(rules.values()), list(rules), UNKNOWN).astype(object)


def ai_effect(items: pd.DataFrame, dif_human: pd.DataFrame, dif_ai: pd.DataFrame) -> pd.DataFrame:
    """What the AI does to each item's DIF. It is said to change only where the bias is flagged, and the same way."""
    keys = ["item", "focal"]
    human, ai = (items[keys].merge(each, on=keys) for each in (dif_human, dif_ai))
    bias = human[keys].merge(items, on=keys)
    before, after, biased = (each["flagged"].to_numpy(bool, na_value=False) for each in (human, ai, bias))
    changed = biased & (bias["bias"] * (ai["points"] - human["points"]) > 0)
    grew, turned = ai["points"].abs() > human["points"].abs(), ai["points"] * human["points"] < 0
    rules = {
        "new_direction": changed & before & after & turned,
        "introduced": changed & after & grew,
        "masked": changed & before & ~grew,
        "stable_dif": before | after,
    }
    status = pd.Series(np.select(list(rules.values()), list(rules), "stable_clean"), dtype="str")
    return human[keys].assign(
        human_delta=human["points"],
        ai_delta=ai["points"],
        human_flag=human["flagged"],
        ai_flag=ai["flagged"],
        status=status.mask(human["flagged"].isna() | ai["flagged"].isna()),
    )
