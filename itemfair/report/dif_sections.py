"""The sections of a report on DIF and impact."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from itemfair.data.names import count
from itemfair.report.layout import arrange
from itemfair.report.page import Block, Card, Column, Facts, Section, Table, Text, number
from itemfair.report.view import View
from itemfair.report.wording import Words, decimals, estimate, flagged_rows, interval, keys, names
from itemfair.results import effect_sizes as verdicts
from itemfair.results.curves import BAND_ANSWERS, Curves
from itemfair.results.dif_tables import slope_table
from itemfair.results.effect_sizes import LARGE, NEGLIGIBLE
from itemfair.results.score_gaps import CROSSING

_MOST_PLOTS = 150
_SIZES = ("negligible", "moderate", "large")
_TONES = dict.fromkeys(verdicts.VERDICTS, "quiet") | {verdicts.REVIEW: "alert", verdicts.FAIR: "good"}


def review_not_proof(words: Words) -> Text:
    return Text(
        f"A flag is grounds for review, not proof of bias. It means that people of equal {words.trait} seem to score "
        "differently on an item depending on their group. Only a reading of the item can show whether the cause is "
        "unfair, or is part of what is meant to be measured.",
        "aside",
    )


class DIFSections:
    def __init__(self, view: View) -> None:
        self.view, self.gaps = view, view.gaps
        cards = {item: f"#item-{n}" for n, item in enumerate(flagged_rows(view.effects)["item"].unique(), 1)}
        self.effects = view.effects.assign(card=view.effects["item"].map(cards))

    @cached_property
    def _agreement(self) -> pd.DataFrame:
        from itemfair.diagnostics.second_opinion import agreement

        view = self.view
        return view.small.table(agreement(view.posterior, anchor=view.anchor, ci_prob=view.ci_prob, fdr=view.fdr))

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

    def items(self, *, linked: bool) -> Section:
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
            *keys(spec.grouped.focal, "card" if linked else None),
            Column("verdict", "Verdict", words={each: each for each in verdicts.VERDICTS}, tones=_TONES),
            Column("favours", "Favours"),
            estimate("points", "Gap in points", ci_prob, places),
            *[Column("range", "Out of", ".0f")] * bool(table["range"].max() > 1),
            *(Column(f"p_{size}", f"Chance {size}", "chance") for size in _SIZES),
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
            lines = [line for _, row in rows.iterrows() for line in _card_lines(row, grouped.reference, ci_prob)]
            blocks.append(Card(items[j], rows["card"].iloc[0].lstrip("#"), plots.get(j), lines))
        return Section("Flagged items", blocks)

    def slopes(self) -> Section:
        from itemfair.report.forest import forest_plots

        posterior, ci_prob = self.gaps.posterior, self.gaps.ci_prob
        grouped = posterior.spec.grouped
        table = self.view.small.table(slope_table(posterior, self.gaps.anchor, ci_prob, self.view.fdr))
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

        test, ci_prob = self.view.whole_test, self.gaps.ci_prob
        shown = self.view.focal
        blocks: list[Block] = [
            "Items that lean opposite ways cancel, and small effects that lean one way add up. This is the gap in "
            "total score between people of equal ability. A positive gap favours the focal group.",
        ]
        table = test.overall.assign(test=test.overall["test"].str.capitalize())
        columns = [Column("focal", "Focal group"), Column("test", "Test"), Column("n_items", "Items", ",d")]
        columns.append(estimate("gap", "Average gap in points", ci_prob))
        if test.at_cut is not None:
            table = table.join(test.at_cut[["gap", "lower", "upper"]].add_prefix("cut_")).assign(
                note=test.at_cut["note"]
            )
            columns += [
                estimate("cut_gap", f"At the cut score of {self.view.cut:g}", ci_prob, prefix="cut_"),
                Column("note", "Note"),
            ]
        table = table[table["focal"].isin(shown) & (table["n_items"] > 0)]
        span = Curves(self.gaps.posterior, self.gaps.anchor).span(3.0)
        if test.at_cut is not None:
            span = min(span[0], test.at_cut["ability"].min() - 0.3), max(span[1], test.at_cut["ability"].max() + 0.3)
        blocks.append(Table(table if test.dropped else table.drop_duplicates("focal"), columns))
        blocks += whole_test_plots(test, shown, span)
        blocks += arrange(
            self.view.small.findings(each for each in test.findings if each.severity != "result"), self.view.words
        )
        return Section("The effect on the whole test", blocks, "Whole test")

    def other_methods(self) -> Section:
        from itemfair.report.other_methods import agreement_section

        return agreement_section(self._agreement, self.gaps.posterior.spec.grouped, self.gaps.ci_prob)


def _card_lines(row: pd.Series, reference: str, ci_prob: float) -> Iterator[str]:
    """One flagged row of the effect table, joined to its shift and its agreement."""
    focal, places = row["focal"], f".{decimals([row['sd']])}f"
    sign, side = (1, "more") if row["points"] >= 0 else (-1, "less")
    low, high = sorted([sign * row["lower"], sign * row["upper"]])
    opening = f"Favours group {row['favours']}."
    if row["favours"] == CROSSING:
        opening = (
            f"The gap between groups {focal} and {reference} changes with ability. Whichever way it points, it "
            f"averages {row['size'] * row['range']:{places}} points."
        )
    yield (
        f"{opening} Overall, group {focal} scores {abs(row['points']):{places}} points {side} than equally "
        f"able people in group {reference} ({interval(low, high, ci_prob, places)}), on an item worth "
        f"{count(int(row['range']), 'point')}."
    )
    chances = ", ".join(f"{size} {number(row[f'p_{size}'], 'chance')}" for size in _SIZES)
    support = f"Also flagged by {int(row['n_agreeing'])} of {count(int(row['n_run']), 'other method')}."
    if not row["n_agreeing"]:
        support = "No other method flags it." if row["n_run"] else "No other method could test it."
    cautions = {
        " The flag is borderline: another run could change it.": row["borderline"],
        " The anchor is in doubt, so this item may be a fair one.": row["verdict"] == verdicts.DOUBTFUL,
    }
    yield f"Chance of each size of effect: {chances}. {support}{''.join(text for text, due in cautions.items() if due)}"


def glossary(words: Words) -> Section:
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
