"""The sections of a report on DIF."""

from itemfair.report.cards import SIZES, card_links, card_section
from itemfair.report.layout import arrange
from itemfair.report.page import Block, Column, Facts, Section, Table, Text
from itemfair.report.view import View
from itemfair.report.vocabulary import Words
from itemfair.report.wording import decimals, estimate, flagged_rows, keys, names
from itemfair.results import verdicts
from itemfair.results.curves import Curves
from itemfair.results.verdicts import LARGE, NEGLIGIBLE

_MOST_ROWS = 400
_TONES = dict.fromkeys(verdicts.VERDICTS, "quiet") | {verdicts.REVIEW: "alert", verdicts.FAIR: "good"}


def review_not_proof(words: Words) -> Text:
    return Text(
        f"A flag is grounds for review, not proof of bias. It means that people of equal {words.trait} seem to score "
        "differently on an item depending on their group. Only a reading of the item can show whether the cause is "
        "unfair, or is part of what is meant to be measured.",
        "aside",
    )


def item_sections(view: View) -> list[Section]:
    from itemfair.report.overview import overview_blocks

    sections = [
        Section("Every item at a glance", overview_blocks(view), "Overview"),
        verdict_section(view, linked=True),
    ]
    sections.append(card_section(view, view.agreement))
    return sections + ([_slopes(view)] if view.settings.dif == "nonuniform" else [])


def verdict_section(view: View, *, linked: bool) -> Section:
    words, ci_prob, table = view.words, view.ci_prob, view.labelled(view.pressing.head(_MOST_ROWS))
    focal = f"group {words.group(view.focal[0])}" if len(view.focal) == 1 else "the group named"
    remarks = table["note"].mask(table["verdict"] == verdicts.DOUBTFUL, "")
    table = table.assign(
        card=table["item"].map(card_links(view).get),
        favours=table["favours"].where(table["flagged"].fillna(False).astype(bool)),
        note=remarks.mask(table["borderline"].fillna(False) & (remarks == ""), "borderline"),
    )
    columns = [
        *keys(view.focal, "card" if linked else None),
        Column("text", "Text"),
        Column("verdict", "Verdict", words={each: each for each in verdicts.VERDICTS}, tones=_TONES),
        Column("favours", words.favours.capitalize()),
        estimate("points", "Gap in points", ci_prob, f"+.{decimals(table['sd'])}f"),
        *[Column("range", "Out of", "g")] * bool(table["range"].max() > 1),
        *(Column(f"p_{size}", f"Chance {size}", "chance") for size in SIZES),
        Column("dif", "Shift", "+.2f"),
        Column("note", "Note"),
    ]
    caption = (
        f"A positive gap means higher scores for {focal}. A gap is negligible under {NEGLIGIBLE:.0%} of the item's "
        f"points and large over {LARGE:.0%}: the customary cut-offs of standardised P-DIF, applied to the size of the "
        "model's gap averaged over the focal group. Shown to be fair means no flag and at least a "
        f"{100 * ci_prob:g}% chance that the gap is negligible. Without a flag, a chance of a large gap reflects "
        "a lack of data and is no finding against the item. The shift is the model's own measure, in "
        f"{view.settings.link}s, and is positive when the item is {words.harder} for {focal}. Borderline means that "
        "another run could change the flag."
    )
    if view.settings.dif == "nonuniform":
        caption += " Where the groups' curves cross, the gap in points cancels, but the chances count both sides."
    cut = f"These are the {_MOST_ROWS} most pressing of {len(view.effects):,} comparisons. dif.csv has them all."
    blocks: list[Block] = [cut] if len(view.effects) > _MOST_ROWS else []
    return Section("The verdict on each item", [*blocks, Table(table, columns, caption)], "Item table")


def _slopes(view: View) -> Section:
    from itemfair.report.forest import forest_plots
    from itemfair.report.overview import pressing_items

    flagged, words = flagged_rows(view.slopes), view.words
    blocks: list[Block] = [
        f"An item's slope is how sharply its score rises with {words.trait}. If slopes differ (non-uniform DIF), one "
        "group can score higher at the low end and the other at the high end. "
        + (f"Flagged for slope: {names(flagged['item'].unique())}." if len(flagged) else "No slope is flagged.")
    ]
    if len(flagged):
        ratio = estimate("slope_dif", "Log ratio of slopes", view.ci_prob)
        columns = [*keys(view.focal), Column("steeper_for", "Steeper for"), ratio]
        blocks += [] if view.many else forest_plots(pressing_items(view, view.slopes)[0], view.grouped.reference, words)
        blocks.append(Table(view.labelled(flagged.head(_MOST_ROWS)), columns))
    return Section("Differences in slope", blocks, "Slopes")


def whole_test_section(view: View) -> Section:
    from itemfair.report.curve_plots import whole_test_plots

    test, ci_prob = view.whole_test, view.ci_prob
    text = (
        "Items that lean opposite ways cancel, and small effects that lean one way add up. This is the gap in total "
        f"score between people of equal {view.words.trait}. A positive gap means higher scores for the group named."
    )
    table = test.overall.assign(test=test.overall["test"].str.capitalize())
    columns = [Column("focal", "Group"), Column("test", "Total of"), Column("n_items", "Items", ",d")]
    columns.append(estimate("gap", "Average gap in points", ci_prob))
    span = Curves(view.posterior, view.anchor).span(3.0)
    if test.at_cut is not None:
        table = table.join(test.at_cut[["gap", "lower", "upper"]].add_prefix("cut_")).assign(note=test.at_cut["note"])
        at_cut = estimate("cut_gap", f"At the cut score of {view.cut:g}", ci_prob, prefix="cut_")
        columns += [at_cut, Column("note", "Note")]
        span = min(span[0], test.at_cut["ability"].min() - 0.3), max(span[1], test.at_cut["ability"].max() + 0.3)
    table = view.small.table(table[table["n_items"] > 0])
    table = table if view.shows_dropped and not view.many else table.drop_duplicates("focal")
    limits = view.small.findings(each for each in test.findings if each.severity == "note")
    plots = [] if view.many else whole_test_plots(view, span)
    blocks = [text, Table(view.labelled(table), columns), *plots, *arrange(limits, view.words)]
    return Section("The effect on the total score", blocks, "Total score")


def glossary(words: Words) -> Section:
    terms = {
        words.axis: "Whatever the items measure together, estimated from all of a person's answers.",
        "Reference, focal": "Each focal group is compared with the one reference group.",
        "Anchor": "The items taken to be fair, against which the others are measured. The robust anchor assumes that "
        "most items are fair, and finds them from the data. No method can see a bias that all items share.",
        "Interval": "The range in which the true value lies with the stated chance, given the model and the data.",
        "Standard deviation": "A unit of spread. About two thirds of a group lie within one of its average.",
    }
    return Section("Terms", [Facts(terms)])
