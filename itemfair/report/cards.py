"""A card for each item to review: what differs, how sure that is, its curves and its answers."""

from collections.abc import Iterator

import pandas as pd

from itemfair.data.names import count
from itemfair.report.page import Block, Card, Column, Section, Table, Text, number
from itemfair.report.view import View
from itemfair.report.wording import decimals, interval, names, verb
from itemfair.results.curves import BAND_ANSWERS
from itemfair.results.item_tests import CROSSING
from itemfair.results.verdicts import DOUBTFUL, MISKEYED, REVIEW, WHOLE_SET

SIZES = ("negligible", "moderate", "large")
MOST_CARDS, _MOST_GROUPS = 24, 3
_CAUTIONS = {
    DOUBTFUL: "It goes to review under one defensible anchor and not under the other.",
    MISKEYED: "Its scores fall as the other items' rise, so check its key first.",
}


def card_rows(view: View) -> dict[str, pd.DataFrame]:
    """For each item with a card, the most pressing first, the comparisons that earned it."""
    rows = view.pressing[view.pressing["verdict"].isin([REVIEW, *_CAUTIONS])]
    items = rows["item"].unique()
    if view.many:
        items = (
            (rows["verdict"] == REVIEW)
            .groupby(rows["item"], sort=False)
            .sum()
            .sort_values(ascending=False, kind="stable")
            .index.array
        )
    return {item: rows[rows["item"] == item] for item in items[:MOST_CARDS]}


def card_links(view: View) -> dict[str, str]:
    return {item: f"#item-{place}" for place, item in enumerate(card_rows(view), 1)}


def card_section(view: View) -> Section:
    from itemfair.report.curve_plots import ItemPlots
    from itemfair.report.option_tables import flagged_options

    rows, links = card_rows(view), card_links(view)
    leaning = view.effects.loc[view.effects["verdict"] == WHOLE_SET, "set"].unique()
    sets = [f"To review as a whole, under “Items taken together”: {names(leaning)}."] if len(leaning) else []
    if not rows:
        return Section(
            "Items to review", [*sets, f"No {'single ' if sets else ''}item goes to review for a gap between groups."]
        )
    groups = {item: [*view.baseline_groups(item), *own["focal"][:_MOST_GROUPS]] for item, own in rows.items()}
    plots = ItemPlots(view, groups).plots()
    # An option's gap is against the reference group.
    shown = {item: own[1:] for item, own in groups.items() if own[0] == view.grouped.reference}
    options = {} if view.grouped.pooled else flagged_options(view.grouped, shown, view.words)
    blocks: list[Block] = [
        *sets,
        f"Most pressing first. Lines are the scores that the model expects at each level of {view.words.noun}, "
        "shaded by their intervals. On a fair item they would coincide. Dots are the groups' observed averages in "
        f"bands, each from at least {BAND_ANSWERS} answers."
        + f" Only {MOST_CARDS} items have a card."
        * (len(rows) == MOST_CARDS),
    ]
    for item, own in rows.items():
        first = own.head(_MOST_GROUPS)
        first = first if view.agreement is None else first.join(view.agreement[["n_agreeing", "n_run"]])
        parts: list[Block] = [Text(text, "quote")] if (text := view.words.texts.get(item)) else []
        parts += [" ".join(_sentences(view, row)) for _, row in first.iterrows()]
        if len(rest := own["focal"][_MOST_GROUPS:]):
            parts.append(f"It also needs a look in {names(map(view.words.group, rest))}.")
        counts = view.counts[(view.counts["item"] == item) & view.counts["group"].isin(groups[item])]
        parts.append(options.get(item) or count_table(view, counts, [Column("group", "People by score")]))
        blocks.append(Card(item, links[item].lstrip("#"), plots[item], parts))
    return Section("Items to review", blocks)


def count_table(view: View, counts: pd.DataFrame, keys: list[Column]) -> Table:
    """Rows of `View.counts`, with a column for each score."""
    counts = view.labelled(counts.dropna(subset="people"))
    titles = {f"{score:g}": f"{score:g}" for score in sorted(counts["score"].dropna().unique())}
    titles |= {"nan": "No answer"} if counts.loc[counts["score"].isna(), "people"].any() else {}
    cells: dict[tuple[str, str], dict] = {}
    for item, group, score, people in counts[["item", "group", "score", "people"]].itertuples(index=False):
        cells.setdefault((item, group), {"item": view.words.marked(item), "group": group})[f"{score:g}"] = people
    frame = pd.DataFrame(list(cells.values()), columns=["item", "group", *titles])
    return Table(frame, [*keys, *(Column(name, title, ",.0f") for name, title in titles.items())])


def _sentences(view: View, row: pd.Series) -> Iterator[str]:
    words, places = view.words, f".{decimals([row['sd']])}f"
    focal, reference = (words.called(words.group(name)) for name in (row["focal"], row["against"]))
    if row["against"] != view.grouped.reference:
        yield f"The reference group never saw this item, so {focal} is compared with {reference}."
    if row["verdict"] in _CAUTIONS:
        yield _CAUTIONS[row["verdict"]]
    elif pd.notna(row["departure"]):
        yield (
            f"It departs from the rest of {row['set']}: next to them it "
            f"{words.favour(words.group(row['favours']))}, by {abs(row['departure']):.2f} probits. The figures that "
            "follow include any gap that the set shares."
        )
    elif row["favours"] != CROSSING:
        yield f"It {words.favour(words.group(row['favours']))}."
    if row["slope"]:
        yield f"The gap between {focal} and {reference} changes with {words.trait}."
    if row["thresholds"]:
        yield f"The steps from one score to the next lie differently for {focal}."
    if row["favours"] == CROSSING:
        yield f"Whichever way they point, the differences come to {row['size'] * row['range']:{places}} points."
    sign, side = (1, "more") if row["points"] >= 0 else (-1, "less")
    low, high = sorted([sign * row["lower"], sign * row["upper"]])
    yield (
        f"At equal {words.trait}, {focal} averages {abs(row['points']):{places}} points {side} than {reference} "
        f"({interval(low, high, view.ci_prob, places)}), on an item that spans {row['range']:g} "
        f"{verb(row['range'], 'point', 'points')}."
    )
    chances = names(f"{size} {number(row[f'p_{size}'], 'chance')}" for size in SIZES)
    yield f"The chance of each size of effect is: {chances}."
    if row.get("n_agreeing"):
        yield f"Also flagged by {int(row['n_agreeing'])} of {count(int(row['n_run']), 'other method')}."
    elif "n_run" in row and row["verdict"] == REVIEW:
        yield "No other method flags it." if row["n_run"] else "No other method could test it."
    if row["borderline"]:
        yield "The verdict is borderline: another run could change it."
