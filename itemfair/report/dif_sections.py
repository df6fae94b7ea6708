"""The sections of a report on DIF and impact."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from itemfair.report import findings
from itemfair.report.model_sections import impact_rows
from itemfair.report.other_methods import agreement_section
from itemfair.report.page import Block, Bullets, Card, Column, Facts, Section, Table, Text
from itemfair.report.privacy import shown_groups, small_cells, withhold
from itemfair.report.wording import decimals, estimate, flagged_rows, keys, names, sentence, true_minus
from itemfair.results import effect_sizes as verdicts
from itemfair.results.curves import BAND_ANSWERS, Curves
from itemfair.results.dif_tables import slope_table
from itemfair.results.effect_sizes import LARGE, NEGLIGIBLE, effect_table
from itemfair.results.score_gaps import ScoreGaps
from itemfair.results.whole_test import WholeTest, total_effect

REVIEW_NOT_PROOF = (
    "A flag is grounds for review, not proof of bias. It means that people of equal ability seem to score "
    "differently on an item depending on their group, which is called differential item functioning (DIF). Only a "
    "reading of the item can show whether the cause is unfair, or is part of what the test is meant to measure."
)
_MOST_PLOTS = 150
_TONES = dict.fromkeys(verdicts.VERDICTS, "quiet") | {verdicts.REVIEW: "alert", verdicts.FAIR: "good"}


@dataclass(frozen=True, eq=False)
class DIFSections:
    """`agreement` is the table of other methods, which a notebook does without."""

    gaps: ScoreGaps
    fdr: float | None
    cut: float | None
    agreement: pd.DataFrame | None

    @cached_property
    def withheld(self) -> pd.MultiIndex:
        return small_cells(self.gaps.posterior.spec.grouped)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The effect table with each row's shift, and a link to its card."""
        table = effect_table(self.gaps).join(self.gaps.flags[["dif", "borderline"]])
        table = withhold(table, self.withheld).fillna({"verdict": verdicts.UNTESTED})
        cards = {item: f"#item-{number}" for number, item in enumerate(flagged_rows(table)["item"].unique(), 1)}
        return table.assign(card=table["item"].map(cards))

    @cached_property
    def _whole_test(self) -> WholeTest:
        return total_effect(self.gaps, self.cut, True)

    @cached_property
    def _agreement(self) -> pd.DataFrame:
        assert self.agreement is not None
        return withhold(self.agreement, self.withheld)

    def findings(self) -> list[Block]:
        posterior, ci_prob, effects = self.gaps.posterior, self.gaps.ci_prob, self.effects
        grouped, impact = posterior.spec.grouped, impact_rows(posterior, self.gaps.anchor, ci_prob)
        blocks: list[Block] = [Text(findings.headline(effects), "lead")]
        doubts = posterior.anchored(self.gaps.anchor).doubts
        blocks += [Text(doubt, "caution") for doubt in doubts.values()]
        checks, settled = [], len(doubts) < len(grouped.focal)
        if settled and len(flagged_rows(effects)):
            tests_each = 2 if posterior.spec.settings.dif == "nonuniform" else 1
            checks.append(findings.chance_finding(effects, ci_prob, self.fdr, tests_each))
        if settled and self.agreement is not None and effects["flagged"].count():
            checks.append(findings.support_finding(self._agreement))
        general = [" ".join(checks)] if checks else []
        for focal, own in effects.groupby("focal", sort=False):
            lines = list(findings.item_findings(own, grouped.reference))
            if len(grouped.focal) > 1:
                blocks.append(Text(f"{focal} against {grouped.reference}", "heading"))
            else:
                lines, general = lines + general, []
            if focal in doubts:
                lines.append("The gap in the total score and the difference in ability depend on that choice too.")
            for _, row in impact[(impact["focal"] == focal) & (focal not in doubts)].iterrows():
                if self.gaps.anchor != "mean":
                    total = self._whole_test.sentences(str(focal))
                    # What dropping the flagged items does is news only if there is a gap to mend.
                    total = total if self._clear_gap(str(focal)) else total[: 1 + (self.cut is not None)]
                    lines.append(true_minus(" ".join(total)))
                lines.append(findings.impact_finding(row, grouped.reference, ci_prob))
            blocks.append(Bullets(lines))
        if self.gaps.anchor == "mean":
            general.append(
                "Items are compared with the average item (the mean anchor). If bias leans one way, that makes fair "
                "items look unfair, and it puts the whole-test gap near zero by construction."
            )
        return [*blocks, *general, Text(REVIEW_NOT_PROOF, "aside")]

    def _clear_gap(self, focal: str) -> bool:
        rows = pd.concat([self._whole_test.overall, self._whole_test.at_cut])
        return bool(((rows["focal"] == focal) & (rows["lower"] * rows["upper"] > 0)).any())

    def forest(self) -> Section:
        from itemfair.report.forest import forest_plots

        table = self.effects.assign(
            **{name: self.effects[name] / self.effects["range"] for name in ("points", "lower", "upper")}
        ).rename(columns={"points": "share"})
        guide = (
            "Each dot is the gap in score between people of equal ability, and its line is the "
            f"{100 * self.gaps.ci_prob:g}% interval, the range in which the true gap probably lies. On an item worth "
            "one point, a gap of 0.10 means ten more people in a hundred get the point. A line that crosses zero "
            "raises no flag, and a line within the shaded band is too small to matter."
        )
        if self.gaps.posterior.spec.settings.dif == "nonuniform":
            guide += " An item is also flagged if its slope differs, even when its average gap is near zero."
        plots = forest_plots(table, self.gaps.posterior.spec.grouped.reference, negligible=NEGLIGIBLE)
        return Section("Every item at a glance", [guide, *plots], "Forest plot")

    def items(self) -> Section:
        spec, ci_prob, table = self.gaps.posterior.spec, self.gaps.ci_prob, self.effects
        focal = spec.grouped.focal[0] if len(spec.grouped.focal) == 1 else "the focal group"
        remarks = table["note"].mask(table["verdict"] == verdicts.DOUBTFUL, "")
        table = table.assign(
            order=table["verdict"].map(verdicts.VERDICTS.index),
            favours=table["favours"].mask(
                table["favours"].isin(["neither", "not tested"]) & ~table["flagged"].fillna(False)
            ),
            note=remarks.mask(table["borderline"].fillna(False) & (remarks == ""), "borderline"),
        )
        places = f"+.{decimals(table['sd'])}f"
        columns = [
            *keys(spec.grouped.focal, "card" if self.agreement is not None else None),
            Column("verdict", "Verdict", words={each: each for each in verdicts.VERDICTS}, tones=_TONES),
            Column("favours", "Favours"),
            estimate("points", "Gap in points", ci_prob, places),
            *[Column("range", "Out of", ".0f")] * bool(table["range"].max() > 1),
            *(Column(f"p_{size}", f"Chance {size}", "chance") for size in ("negligible", "moderate", "large")),
            Column("dif", "Shift", "+.2f"),
            Column("note", "Note"),
        ]
        caption = (
            f"A positive gap favours {focal}. A gap is negligible under {NEGLIGIBLE:.0%} of the item's points and "
            f"large over {LARGE:.0%}: the customary cut-offs of standardised P-DIF, applied to the size of the "
            "model's gap averaged over the focal group. Shown to be fair means no flag and at least a "
            f"{100 * ci_prob:g}% chance that the gap is negligible. Without a flag, a chance of a large gap reflects "
            "a lack of data and is no finding against the item. The shift is the model's own measure, in "
            f"{spec.settings.link}s, and is positive when the item is harder for {focal}. Borderline means that "
            "another run could change the flag."
        )
        if spec.settings.dif == "nonuniform":
            caption += " Where the groups' curves cross, the gap in points cancels, but the chances count both sides."
        ordered = table.sort_values(["order", "size"], ascending=[True, False], kind="stable")
        return Section("The verdict on each item", [Table(ordered, columns, caption)], "Item table")

    def cards(self) -> Section:
        from itemfair.report.curve_plots import ItemPlots

        posterior, ci_prob = self.gaps.posterior, self.gaps.ci_prob
        grouped, items = posterior.spec.grouped, posterior.spec.data.items
        flagged = flagged_rows(self.effects.join(self._agreement[["n_agreeing", "n_run"]]))
        by_item = {
            items.index(str(item)): rows
            for item, rows in flagged.sort_values("size", ascending=False).groupby("item", sort=False)
        }
        if not by_item:
            return Section("Flagged items", ["No item is flagged."])
        groups = {j: [0, *sorted(map(grouped.labels.index, by_item[j]["focal"]))] for j in list(by_item)[:_MOST_PLOTS]}
        plots = ItemPlots(Curves(posterior, self.gaps.anchor), groups, ci_prob).plots()
        guide = (
            "Largest effect first. Lines are the scores that the model expects at each ability, shaded by their "
            "intervals. On a fair item they would coincide. Dots are the groups' observed averages in bands of "
            f"ability, each from at least {BAND_ANSWERS} answers."
        )
        blocks: list[Block] = [guide + f" The first {_MOST_PLOTS} items have a plot." * (len(by_item) > _MOST_PLOTS)]
        for j, rows in by_item.items():
            lines = [
                line for _, row in rows.iterrows() for line in findings.card_lines(row, grouped.reference, ci_prob)
            ]
            blocks.append(Card(items[j], rows["card"].iloc[0].lstrip("#"), plots.get(j), lines))
        return Section("Flagged items", blocks)

    def slopes(self) -> Section:
        from itemfair.report.forest import forest_plots

        posterior, ci_prob = self.gaps.posterior, self.gaps.ci_prob
        grouped = posterior.spec.grouped
        table = withhold(slope_table(posterior, self.gaps.anchor, ci_prob, self.fdr), self.withheld)
        flagged = flagged_rows(table)
        blocks: list[Block] = [
            "An item's slope is how sharply it separates stronger people from weaker ones. If slopes differ "
            "(non-uniform DIF), the item can favour one group at low ability and the other at high ability. "
            + (f"Flagged for slope: {names(flagged['item'].unique())}." if len(flagged) else "No slope is flagged."),
            *forest_plots(table, grouped.reference),
        ]
        if len(flagged):
            columns = [
                *keys(grouped.focal),
                Column("steeper_for", "Steeper for"),
                estimate("slope_dif", "Log ratio of slopes", ci_prob),
            ]
            blocks.append(Table(flagged, columns))
        return Section("Differences in slope", blocks, "Slopes")

    def whole_test(self) -> Section:
        from itemfair.report.curve_plots import whole_test_plots

        test, ci_prob = self._whole_test, self.gaps.ci_prob
        shown = shown_groups(self.gaps.posterior.spec.grouped)
        blocks: list[Block] = [
            "Items that lean opposite ways cancel, and small effects that lean one way add up. This is the gap in "
            "total score between people of equal ability. A positive gap favours the focal group.",
            *(Text(note, "caution") for note in test.notes[:1] if self.gaps.anchor == "mean"),
        ]
        table = test.overall.assign(test=test.overall["test"].str.capitalize())
        columns = [Column("focal", "Focal group"), Column("test", "Test"), Column("n_items", "Items", ",d")]
        columns.append(estimate("gap", "Average gap in points", ci_prob))
        if test.at_cut is not None:
            table = table.join(test.at_cut[["gap", "lower", "upper"]].add_prefix("cut_")).assign(
                note=test.at_cut["note"]
            )
            columns += [
                estimate("cut_gap", f"At the cut score of {self.cut:g}", ci_prob, prefix="cut_"),
                Column("note", "Note"),
            ]
        table = table[table["focal"].isin(shown) & (table["n_items"] > 0)]
        span = Curves(self.gaps.posterior, self.gaps.anchor).span(3.0)
        if test.at_cut is not None:
            span = min(span[0], test.at_cut["ability"].min() - 0.3), max(span[1], test.at_cut["ability"].max() + 0.3)
        blocks.append(Table(table if test.dropped else table.drop_duplicates("focal"), columns))
        blocks += whole_test_plots(test, shown, span)
        blocks.append(Text(" ".join(test.notes[self.gaps.anchor == "mean" :]), "small"))
        return Section("The effect on the whole test", blocks, "Whole test")

    def other_methods(self) -> Section:
        return agreement_section(self._agreement, self.gaps.posterior.spec.grouped, self.gaps.ci_prob)

    def untested(self) -> list[str]:
        rows = self.effects[self.effects["flagged"].isna()]
        return [
            sentence(f"For group {focal}, {names(own['item'])} ({note})")
            for (focal, note), own in rows.groupby(["focal", "note"], sort=False)
        ]


def glossary() -> Section:
    terms = {
        "Ability": "Whatever the test measures, estimated from all of a person's answers. On a questionnaire it is the "
        "trait, and an item favours a group if that group gets higher scores on it.",
        "Reference, focal": "Each focal group is compared with the one reference group.",
        "Anchor": "The items taken to be fair, against which the others are measured. The robust anchor assumes that "
        "most items are fair, and finds them from the data. No method can see a bias that all items share.",
        "Interval": "The range in which the true value lies with the stated probability, given the model and the data.",
        "Standard deviation": "A unit of spread. About two thirds of the reference group lie within one standard "
        "deviation of its average.",
    }
    return Section("Terms", [Facts(terms)])
