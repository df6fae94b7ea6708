"""The result of an audit: its tables, and its findings in sentences."""

import os
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemfair.data.names import count, listing

_MOST_LISTED = 10


@dataclass(frozen=True, eq=False, repr=False)
class ScoringAudit:
    """The result of `audit_scoring`. It holds no ids and no scores of individuals.

    Effects are in score points, and positive ones favour the focal group. Where there is no test, `flagged` is <NA>
    and `note` gives the reason. `favours` is a group, "neither" or "not tested".

    Attributes
    ----------
    items : DataFrame
        A row per AI-scored item and focal group: item, focal, bias, se, lower, upper, p, p_adj, flagged, favours,
        method ("paired", or "linked" where it is the change in DIF against the other items), note.
    overall : DataFrame
        A row per focal group, for the bias in the total score: focal, bias, se, lower, upper, p, p_adj (Holm),
        flagged, favours, n_items, note.
    dif_human, dif_ai : DataFrame
        DIF of every item under each scorer: item, focal, dif, se, lower, upper, p, p_adj, flagged, favours, note.
    ai_effect : DataFrame
        item, focal, human_delta, ai_delta, human_flag, ai_flag, status: the five descriptive labels of
        `aidif.ai_effect_summary`, from the flags in `dif_human` and `dif_ai`.
    agreement : DataFrame
        A row per AI-scored item for everyone (group "all") and for each group: item, group, n, human_mean, ai_mean,
        exact, adjacent (within one point), kappa (quadratic weighted), r, smd (AI minus human, over their pooled SD),
        kappa_ok, r_ok, smd_ok, ok, note.
    cross_cov : dict of DataFrame
        For each focal group, the covariance of the items' DIF under human scoring (rows) and AI scoring (columns).
    design : {"paired", "partial", "independent"}
    reference : str
    sizes : DataFrame
        group, and the people scored by human, ai and both.
    read : tuple of str
        What was read, in sentences.
    settings : dict
    """

    items: pd.DataFrame
    overall: pd.DataFrame
    dif_human: pd.DataFrame
    dif_ai: pd.DataFrame
    ai_effect: pd.DataFrame
    agreement: pd.DataFrame
    cross_cov: dict[str, pd.DataFrame]
    design: str
    reference: str
    sizes: pd.DataFrame
    read: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def untested(self) -> pd.DataFrame:
        """Every test that could not be made: columns test, item, focal, note."""
        tables = {
            "scoring bias": self.items,
            "overall bias": self.overall.assign(item="all items"),
            "DIF under human scoring": self.dif_human,
            "DIF under AI scoring": self.dif_ai,
        }
        parts = {test: table.loc[table["flagged"].isna(), ["item", "focal", "note"]] for test, table in tables.items()}
        return pd.concat(parts, names=["test", None]).droplevel(1).reset_index()

    def findings(self) -> list[str]:
        """What the audit found, in plain sentences."""
        lines = []
        for focal, items in self.items.groupby("focal", sort=False):
            lines += self._item_findings(str(focal), items)
            lines.append(self._overall_finding(self.overall.set_index("focal", drop=False).loc[focal]))
        if (measured := self.agreement[self.agreement["ok"].notna()]).size:
            short, n_items = measured.loc[~measured["ok"], "item"].unique(), measured["item"].nunique()
            lines.append(
                f"Agreement misses a customary threshold, overall or in a group, on {len(short)} of "
                f"{count(n_items, 'item')}: {listing(short)}."
                if len(short)
                else f"Agreement meets the customary thresholds on {count(n_items, 'item')}."
            )
        untested = self.untested[self.untested["test"] != "overall bias"]
        for (test, focal, note), rows in untested.groupby(["test", "focal", "note"], sort=False):
            lines.append(f"No test of {test} for {focal} ({note}): {listing(rows['item'])}.")
        return lines

    def _item_findings(self, focal: str, items: pd.DataFrame) -> list[str]:
        n_tested, flagged = items["flagged"].count(), items[items["flagged"].fillna(False)]
        opening = f"{focal} against {self.reference}:"
        if not n_tested:
            return [f"{opening} no item could be tested for scoring bias."]
        lines = [f"{opening} scoring bias is flagged on {len(flagged) or 'none'} of {count(n_tested, 'item')} tested."]
        for _, row in flagged.sort_values("bias", key=abs, ascending=False).head(_MOST_LISTED).iterrows():
            lines.append(f"On {row['item']} the AI favours {row['favours']} {self._size(row)}.")
        if len(flagged) > _MOST_LISTED:
            lines.append(f"The item table has the other {len(flagged) - _MOST_LISTED}.")
        return lines

    def _overall_finding(self, row: pd.Series) -> str:
        if pd.isna(row["flagged"]):
            return f"The total score could not be tested for {row['focal']}: {row['note']}."
        opening = f"On the total of {count(row['n_items'], 'item')}"
        if row["flagged"]:
            return f"{opening} the AI favours {row['favours']} {self._size(row)}."
        interval = self._interval(row["lower"], row["upper"])
        return f"{opening} no bias is flagged: {row['bias']:+.3f} points for {row['focal']} {interval}."

    def _size(self, row: pd.Series) -> str:
        low, high = sorted([abs(row["lower"]), abs(row["upper"])])
        return f"by {abs(row['bias']):.3f} points {self._interval(low, high)}"

    def _interval(self, low: float, high: float) -> str:
        return f"({100 * (1 - self.settings['alpha']):g}% interval {low:.3f} to {high:.3f})"

    def report(self, path: str | os.PathLike[str], *, title: str | None = None, command: str | None = None) -> None:
        """Write the audit as one self-contained HTML page. `command` is the command line that reproduces it."""
        from itemfair.report.audit_page import write_audit_report

        write_audit_report(self, path, title=title, command=command)

    def _repr_html_(self) -> str:
        from itemfair.report.audit_page import audit_html

        return audit_html(self)

    def __repr__(self) -> str:
        return "\n".join([*self.read, "", *self.findings()])
