"""The sections of an audit's page that each show one of its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemfair.findings import REVIEW
from itemfair.report.page import Column, Section, Table
from itemfair.report.wording import estimate, flag_column, names

_KEYS = {"variable": "By", "scorer": "Scorer", "item": "Item", "focal": "Group", "group": "Group"}
_STATUS = {
    "introduced": "added by the AI",
    "new_direction": "reversed by the AI",
    "masked": "reduced by the AI",
    "stable_dif": "flagged, and not shown to change",
    "stable_clean": "flagged under neither",
}
_CHECKS = {"kappa_ok": "kappa", "r_ok": "correlation", "smd_ok": "SMD", "drop_ok": "drop"}
_NOTE = Column("note", "Note")


@dataclass(frozen=True, eq=False)
class AuditTables:
    """`result` is a ScoringAudit or ScoringAudits, and `tones` marks the verdicts."""

    result: Any
    ci_prob: float
    tones: Mapping[str, str]

    def table(self, frame: pd.DataFrame, columns: Sequence[Column], caption: str = "") -> Table:
        """Led by those of the scorer, the variable, the item and the group that differ between rows."""
        keys = [name for name in _KEYS if name in frame and (frame[name].nunique() > 1 or name in ("focal", "group"))]
        return Table(frame, [*(Column(name, _KEYS[name]) for name in keys), *columns], caption)

    def sections(self) -> list[Section]:
        several = self.result.items["item"].nunique() > 1
        parts = [self._spread(), self._means(), self._dif(), self._agreement(), self._humans(), self._fairness()]
        return [self.items(), *[self._overall()] * several, *filter(None, parts)]

    def _bias_columns(self, frame: pd.DataFrame) -> list[Column]:
        ranged = (frame["range_high"] - frame["range_low"] > frame["se"]).any()
        return [
            Column("verdict", "Verdict", tones=self.tones),
            Column("favours", "AI favours"),
            estimate("bias", "Bias in points", self.ci_prob, "+.3f"),
            *[Column("range_low", "Range from", "+.3f"), Column("range_high", "to", "+.3f")] * int(ranged),
            Column("size", "In SDs", "+.2f"),
            Column("p_adj", "Adjusted p", "p"),
        ]

    def items(self) -> Section:
        frame = self.result.items
        frame = frame.assign(first=frame["verdict"] == REVIEW).sort_values("first", ascending=False, kind="stable")
        text = (
            "Bias is how many more points the AI gives a group than the reference group, for equally good work. Human "
            "scores are noisy too. Without a second human score, the bias is known only as a range, from the most to "
            "the least reliable that the humans could be, and it is flagged only if all of that range is."
        )
        caption = (
            "The verdict also takes in noise and shrinkage, below. Shown to be fair means that all three are within "
            "0.10 standard deviations (SDs) of the human scores. The adjusted p is how often an even-handed scorer "
            "would show so large a bias by chance, allowing for the number of tests. The linked method measures the "
            "change in an item's differential item functioning (DIF) against the other items."
        )
        columns = [*self._bias_columns(frame), Column("method", "Method"), _NOTE]
        return Section("Scoring bias", [text, self.table(frame, columns, caption)], "Bias")

    def _overall(self) -> Section:
        frame = self.result.overall
        text = "A small bias on every item can pass each item's test and still add up. This is the bias in the total."
        columns = [Column("n_items", "Items", ",d"), *self._bias_columns(frame), _NOTE]
        return Section("The total score", [text, self.table(frame, columns)], "Total score")

    def _spread(self) -> Section | None:
        frame = self.result.spread.dropna(subset="flagged")
        if frame.empty:
            return None
        text = (
            "A scorer can be right on average and still treat a group worse. Its scores may be noisier for that "
            "group, or shrunk towards the group's mean, which costs its best writers. The size is the extra error on "
            "an average answer, and is positive if this group gets more of it than the reference group."
        )
        columns = [
            Column("kind", "Kind"),
            Column("verdict", "Verdict", tones=self.tones),
            flag_column("flagged", "Test"),
        ]
        columns += [Column("worse_for", "Worse for"), estimate("size", "Size in SDs", self.ci_prob)]
        return Section("Noise and shrinkage", [text, self.table(frame, columns)], "Noise")

    def _means(self) -> Section | None:
        frame = self.result.means.dropna(subset="gap_moved")
        if frame.empty:
            return None
        text = (
            "This is what changing from human to AI scores would do, in points. It is not bias: a scorer that pulls "
            "all scores towards the middle narrows any real gap, though it is blind to group."
        )
        columns = [
            Column("focal_moved", "Its mean moves", "+.3f"),
            Column("reference_moved", "The reference's", "+.3f"),
        ]
        columns += [estimate("gap_moved", "The gap moves", self.ci_prob, "+.3f"), Column("size", "In SDs", "+.2f")]
        return Section("How far the scorer moves each group's mean", [text, self.table(frame, columns)], "Means")

    def _dif(self) -> Section | None:
        frame, columns = self.result.ai_effect, []
        if frame.empty:
            return None
        keys = [name for name in _KEYS if name in frame]
        frame = frame[[*keys, "status"]]
        for prefix, scorer, own in (("human_", "Human", self.result.dif_human), ("ai_", "AI", self.result.dif_ai)):
            frame = frame.join(own.set_index(keys).add_prefix(prefix), on=keys)
            columns.append(estimate(f"{prefix}points", f"{scorer} scoring", self.ci_prob, "+.3f", prefix))
        tones = dict.fromkeys(_STATUS, "alert") | {"stable_clean": "quiet"}
        columns.append(Column("status", "DIF is", words=_STATUS, tones=tones, absent="not tested"))
        text = (
            "Differential item functioning (DIF) is a gap in points on one item between people who do equally well "
            "on the others, whoever scores them. Positive favours the group named. A bias on every item does not "
            "show here."
        )
        return Section("DIF under each scorer", [text, self.table(frame, columns)], "DIF")

    def _agreement(self) -> Section | None:
        frame = self.result.agreement.query("n > 0")
        if frame.empty:
            return None
        checks = [name for name in _CHECKS if name in frame]
        missed, titles = ~frame[checks].fillna(True).to_numpy(bool), np.array([_CHECKS[name] for name in checks])
        verdicts = [f"misses {names(titles[row])}" if row.any() else "meets all" for row in missed]
        frame = frame.assign(verdict=pd.Series(verdicts, frame.index).where(frame["ok"].notna()))
        columns = [
            Column("n", "Answers", ",d"),
            Column("human_mean", "Human mean", ".2f"),
            Column("ai_mean", "AI mean", ".2f"),
            Column("exact", "Same score", ".0%"),
            Column("adjacent", "Within a point", ".0%"),
            Column("kappa", "Kappa", ".2f"),
            Column("r", "Correlation", ".2f"),
            Column("smd", "SMD", "+.2f"),
            Column("dsm", "DSM", "+.2f"),
            Column("verdict", "Thresholds", tones=dict.fromkeys(verdicts, "alert") | {"meets all": "quiet"}),
            _NOTE,
        ]
        caption = (
            "Kappa (quadratic weighted) is agreement beyond chance, from 0 to 1. SMD is the AI's mean less the "
            "humans', in everyone's SDs. DSM is the same after putting both scorers on one mean and SD. The "
            "customary thresholds are 0.70 for kappa and the correlation, an SMD within 0.15 overall and 0.10 in a "
            "group, and a drop of at most 0.10 from the humans' own agreement."
        )
        text = (
            "Poor agreement is a fault of its own, but it is not bias. A scorer that is blind to group can miss in one."
        )
        return Section("How well the scorers agree", [text, self.table(frame, columns, caption)], "Agreement")

    def _humans(self) -> Section | None:
        if "n_second" not in self.result.agreement or (frame := self.result.agreement.query("n_second > 0")).empty:
            return None
        columns = [
            Column("n_second", "Scored twice", ",d"),
            Column("human_exact", "Same score", ".0%"),
            Column("human_kappa", "Kappa", ".2f"),
            Column("kappa_drop", "Drop to the AI's", "+.2f"),
            Column("human_r", "Correlation", ".2f"),
            Column("r_drop", "Drop to the AI's", "+.2f"),
            Column("prmse", "AI's PRMSE", ".2f"),
        ]
        caption = (
            "A negative drop means that the AI agrees with a human better than a second human does. PRMSE is the share "
            "of the variance in true scores that the AI accounts for, once the humans' own errors are set aside."
        )
        return Section("How well two humans agree", [self.table(frame, columns, caption)], "Two humans")

    def _fairness(self) -> Section | None:
        frame = self.result.fairness.dropna(subset="r2")
        if frame.empty:
            return None
        text = (
            "Loukina, Madnani and Zechner's measures give the share of the variance in the AI's errors that goes with "
            "the group. They are here for comparison with other reports. They take the human score as exact, so "
            "where groups really differ, a scorer that is blind to group has small p-values too."
        )
        columns = [Column("measure", "Measure"), Column("r2", "Adjusted R²", ".4f"), Column("p", "p", "p"), _NOTE]
        return Section("Three customary measures of fairness", [text, self.table(frame, columns)], "Customary measures")
