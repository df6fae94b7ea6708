"""The sections of a report on DIF between groups."""

import pandas as pd

from itemfair.report.cards import SIZES, card_links, card_section
from itemfair.report.group_sections import travel_section
from itemfair.report.layout import arrange
from itemfair.report.page import Block, Column, Facts, Folded, Section, Table, Text
from itemfair.report.view import View
from itemfair.report.vocabulary import Words
from itemfair.report.wording import decimals, estimate, keys, names, verdict_column
from itemfair.results import verdicts
from itemfair.results.bundles import testlet_table
from itemfair.results.curves import Curves
from itemfair.results.item_sets import item_sets

MOST_ROWS = 400
_MOST_THRESHOLDS = 50


def review_not_proof(words: Words) -> Text:
    return Text(
        f"A gap is grounds for review, not proof of bias. It means that people of equal {words.trait} seem to score "
        "differently on an item depending on who they are. Only a reading of the item can show whether the cause is "
        "unfair, or is part of what is meant to be measured.",
        "aside",
    )


def item_sections(view: View) -> list[Section]:
    from itemfair.report.overview import overview_blocks

    sections = [Section("Every item at a glance", overview_blocks(view), "Overview")]
    sections += [travel_section(view, card_links(view))] if view.many else []
    sections += [verdict_section(view, linked=True), card_section(view)]
    sections += [_shapes(view)] if view.settings.dif == "nonuniform" else []
    return sections + ([_passages(view)] if item_sets(view.spec) else [])


def verdict_section(view: View, *, linked: bool) -> Section:
    words, ci_prob, table = view.words, view.ci_prob, view.labelled(view.pressing.head(MOST_ROWS))
    focal = f"group {words.group(view.focal[0])}" if len(view.focal) == 1 else "the group named"
    marks = table[["slope", "thresholds", "flagged", "borderline"]].fillna(False).astype(bool)
    remarks = {
        "slope differs": marks["slope"],
        "steps differ": marks["thresholds"],
        "some sign of a gap": marks["flagged"] & (table["verdict"] == verdicts.UNKNOWN),
        "borderline": marks["borderline"],
    }
    notes = [
        "; ".join(text for text, due in zip(remarks, row, strict=True) if due)
        for row in zip(*remarks.values(), strict=True)
    ]
    in_set = table["set"].mask(table["departure"].notna(), "departs from " + table["set"]).fillna("")
    notes = ["; ".join(filter(None, parts)) for parts in zip(in_set, notes, strict=True)]
    table = table.assign(
        card=table["item"].map(card_links(view).get),
        favours=table["favours"].where(table["verdict"].isin([verdicts.REVIEW, verdicts.SLIGHT])),
        note=table["note"].where(table["verdict"] == verdicts.UNTESTED, notes),
    )
    columns = [
        *keys(view.focal, "card" if linked else None),
        *_against(view),
        Column("text", "Text"),
        verdict_column(verdicts.VERDICTS),
        Column("favours", words.favours.capitalize()),
        estimate("points", "Gap in points", ci_prob, f"+.{decimals(table['sd'])}f"),
        *[Column("range", "Out of", "g")] * (table["range"].nunique() > 1),
        Column("latent", "Latent size", ".2f"),
        *(Column(f"p_{size}", f"Chance {size}", "chance") for size in SIZES[::2]),
        Column("note", "Note"),
    ]
    in_points = {
        True: f"{verdicts.NEGLIGIBLE:.2f} of the range of an item with two scores",
        False: "0.17 of the standard deviation of an item with more than two scores",
    }
    limits = " or ".join(in_points[kind] for kind in sorted(set(view.spec.items.n_categories == 2), reverse=True))
    caption = (
        f"A positive gap means higher scores for {focal}. The latent size is how far apart the groups' curves lie, in "
        "probits. It stays large on an item that nearly everyone answers alike, where points say little. Negligible "
        f"means small on both: under {limits}, and under {verdicts.LATENT_NEGLIGIBLE} probits. Shown to be fair "
        f"means at least a {100 * ci_prob:g}% chance of that. Where there is too little data, a chance of a large gap "
        "is no finding against the item. Borderline means that another run could change the verdict."
    )
    blocks: list[Block] = [Table(table, columns, caption)]
    if len(view.effects) > MOST_ROWS:
        blocks.insert(0, f"These are the {MOST_ROWS} most pressing of {len(view.effects):,}. dif.csv has them all.")
    blocks = [Folded("Open the table", blocks)] if view.many and linked else blocks
    return Section("The verdict on each item", blocks, "Item table")


def _against(view: View) -> list[Column]:
    """A column that is needed only if it is not always the reference group."""
    return [] if view.grouped.reference_saw.all() else [Column("against", "Compared with")]


def _shapes(view: View) -> Section:
    from itemfair.report.forest import forest_plots

    def differing(part: str, table: pd.DataFrame) -> pd.DataFrame:
        pairs = view.pressing.loc[view.pressing[part].fillna(False).astype(bool), ["item", "focal", "verdict"]]
        return pairs.merge(table, on=["item", "focal"]).head(MOST_ROWS)

    def listed(blocks: list[Block]) -> list[Block]:
        return [Folded("Open the table", blocks)] if view.many else blocks

    words, slopes = view.words, differing("slope", view.slopes)
    blocks: list[Block] = [
        f"An item's slope is how sharply its score rises with {words.trait}. If slopes differ (non-uniform DIF), one "
        "group can score higher at the low end and the other at the high end. "
        + (f"The slope differs on {names(slopes['item'].unique())}." if len(slopes) else "No slope clearly differs.")
    ]
    if len(slopes):
        ratio = estimate("slope_dif", "Log ratio of slopes", view.ci_prob)
        columns = [
            *keys(view.focal),
            *_against(view),
            verdict_column(verdicts.VERDICTS),
            Column("steeper_for", "Steeper for"),
            ratio,
        ]
        blocks += listed([Table(view.labelled(slopes), columns)])
    if "gap_dif" not in view.spec.variables:
        return Section("Differences in slope", blocks, "Slopes")
    steps = differing("thresholds", view.thresholds)
    blocks.append(
        "A threshold is the step from one score to the next. Thresholds differ if one group uses the scale in its own "
        "way, such as choosing the extremes more often, which the average score can hide. "
        + (f"They differ on {names(steps['item'].unique())}." if len(steps) else "No item's thresholds clearly differ.")
    )
    if len(steps):
        names_ = [f"{item}: {score:g} or more" for item, score in zip(steps["item"], steps["score"], strict=True)]
        drawn = steps.drop(columns="verdict").assign(item=names_).head(_MOST_THRESHOLDS)
        for _, own in drawn.groupby("focal", sort=False) if not view.many else ():
            blocks += forest_plots(own, view.grouped.reference, words)
        columns = [
            *keys(view.focal),
            *_against(view),
            Column("score", "Reaching score", "g"),
            Column("shift", "Whole shift", "+.2f"),
        ]
        columns.append(estimate("threshold_dif", "Beyond the item's own", view.ci_prob))
        caption = f"Shifts are in {view.settings.link}s. Positive means that fewer of the focal group reach that score."
        blocks += listed([Table(view.labelled(steps), columns, caption)])
    return Section("Differences in slopes and thresholds", blocks, "Slopes and thresholds")


def _passages(view: View) -> Section:
    sets, bundles = _set_members(view), view.labelled(view.bundles)
    text = (
        f"The items of each set, such as a passage, have more in common than {view.words.noun}. A set can be unfair "
        "as a whole when no single item stands out, so each has its own gap: the sum of its items' gaps. A positive "
        "gap means higher scores for the group named. A set leans if nearly all its items carry a gap that matters. "
        "It then needs one review, of what its items share. None of them is cleared, and only one that departs from "
        "the rest goes to review on its own."
    )
    spread = estimate("testlet_sd", "Dependence (SD)", view.ci_prob, ".2f")
    columns = [Column("testlet", "Set"), Column("focal", "Group"), *_against(view), Column("n_items", "Items", ",d")]
    columns += [estimate("points", "Gap in points", view.ci_prob), Column("favours", view.words.favours.capitalize())]
    columns.append(
        Column("leans", "Leans as a whole", words={True: "yes", False: "no"}, tones={True: "alert", False: "quiet"})
    )
    gaps = Table(bundles.sort_values(["leans", "points"], key=abs, ascending=False).head(MOST_ROWS), columns)
    about = [Column("testlet", "Set"), Column("text", "Items"), *([spread] if view.spec.testlets else [])]
    members = Table(sets, [*about, Column("note", "Note")])
    return Section(
        "Items taken together", [text, members, Folded("Open the gaps", [gaps]) if view.many else gaps], "Sets"
    )


def _set_members(view: View) -> pd.DataFrame:
    """Each set's items and, if the model has the set, its SD."""
    rows = [
        (
            each.name,
            ", ".join(each.items),
            "" if each.name in view.spec.testlets else "found in the answers, and not in the model",
        )
        for each in item_sets(view.spec)
    ]
    table = pd.DataFrame(rows, columns=["testlet", "text", "note"])
    return table.merge(testlet_table(view.posterior, view.ci_prob), how="left") if view.spec.testlets else table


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
    shown = Table(
        view.labelled(table if view.shows_dropped and not view.many else table.drop_duplicates("focal")), columns
    )
    blocks = [Folded("Open the table", [shown])] if view.many else [shown, *whole_test_plots(view, span)]
    limits = arrange(view.small.findings(each for each in test.findings if each.severity == "note"), view.words)
    return Section("The effect on the total score", [text, *blocks, *limits], "Total score")


def glossary(words: Words) -> Section:
    terms = {
        words.axis: "Whatever the items measure together, estimated from all of a person's answers.",
        "Reference, focal": "Each focal group is compared with the one reference group, or with the pool of all. On an "
        "item that the reference group never saw, it is compared with the other groups that saw it.",
        "Flagged": "The item's curves seem to differ between groups. It goes to review if that still holds after "
        "allowing for all the ways in which it was tested, and the gap may be large enough to matter.",
        "Anchor": "The items taken to be fair, against which the others are measured. The robust anchor assumes that "
        "most items are nearly fair, and finds them from the data. No method can see a bias that all items share.",
        "Interval": "The range in which the true value lies with the stated chance, given the model and the data.",
        "Standard deviation": "A unit of spread. About two thirds of a group lie within one of its average.",
    }
    return Section("Terms", [Facts(terms)])
