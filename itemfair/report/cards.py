"""A card for each flagged item: what differs, how sure that is, its curves and its answers."""

from collections.abc import Iterator

import pandas as pd

from itemfair.data.names import count
from itemfair.report.page import Block, Card, Column, Section, Table, Text, number
from itemfair.report.view import View
from itemfair.report.wording import decimals, flagged_rows, interval, names, verb
from itemfair.results.curves import BAND_ANSWERS
from itemfair.results.item_tests import CROSSING
from itemfair.results.verdicts import DOUBTFUL

SIZES = ("negligible", "moderate", "large")
_MOST_CARDS, _MOST_GROUPS = 30, 3


def card_links(view: View) -> dict[str, str]:
    """Where on the page each item's card is, the most pressing first."""
    items = flagged_rows(view.pressing)["item"].unique()[:_MOST_CARDS]
    return {item: f"#item-{place}" for place, item in enumerate(items, 1)}


def card_section(view: View, agreement: pd.DataFrame | None) -> Section:
    from itemfair.report.curve_plots import ItemPlots
    from itemfair.report.option_tables import flagged_options

    flagged, links = flagged_rows(view.pressing), card_links(view)
    if not links:
        return Section("Flagged items", ["No item is flagged."])
    flagged = flagged if agreement is None else flagged.join(agreement[["n_agreeing", "n_run"]])
    rows = {item: flagged[flagged["item"] == item] for item in links}
    groups = {item: [view.grouped.reference, *own["focal"][:_MOST_GROUPS]] for item, own in rows.items()}
    plots, more = ItemPlots(view, groups).plots(), flagged["item"].nunique() - len(links)
    options = flagged_options(view.grouped, {item: own[1:] for item, own in groups.items()}, view.words)
    blocks: list[Block] = [
        f"Largest effect first. Lines are the scores that the model expects at each level of {view.words.noun}, shaded "
        "by their intervals. On a fair item they would coincide. Dots are the groups' observed averages in bands, "
        f"each from at least {BAND_ANSWERS} answers."
        + (f" The item table has the other {count(more, 'flagged item')}." if more else "")
    ]
    for item, own in rows.items():
        parts: list[Block] = [Text(text, "quote")] if (text := view.words.texts.get(item)) else []
        parts += [line for _, row in own.head(_MOST_GROUPS).iterrows() for line in _lines(view, row)]
        if len(rest := own["focal"][_MOST_GROUPS:]):
            parts.append(
                f"It is also flagged in {verb(len(rest), 'group', 'groups')} {names(map(view.words.group, rest))}."
            )
        counts = view.counts[(view.counts["item"] == item) & view.counts["group"].isin(groups[item])]
        parts.append(options.get(item) or count_table(view, counts, [Column("group", "People by score")]))
        blocks.append(Card(item, links[item].lstrip("#"), plots[item], parts))
    return Section("Flagged items", blocks)


def count_table(view: View, counts: pd.DataFrame, keys: list[Column]) -> Table:
    """Rows of `View.counts`, with a column for each score."""
    counts = view.labelled(counts.dropna(subset="people"))
    titles = {f"{score:g}": f"{score:g}" for score in sorted(counts["score"].dropna().unique())}
    titles |= {"nan": "No answer"} if counts.loc[counts["score"].isna(), "people"].any() else {}
    cells: dict[tuple[str, str], dict] = {}
    for item, group, score, people in zip(
        *(counts[name] for name in ("item", "group", "score", "people")), strict=True
    ):
        cells.setdefault((item, group), {"item": item, "group": group})[f"{score:g}"] = people
    frame = pd.DataFrame(list(cells.values()), columns=["item", "group", *titles])
    return Table(frame, [*keys, *(Column(name, title, ",.0f") for name, title in titles.items())])


def _lines(view: View, row: pd.Series) -> Iterator[str]:
    words, places = view.words, f".{decimals([row['sd']])}f"
    focal, reference = words.group(row["focal"]), words.group(view.grouped.reference)
    sign, side = (1, "more") if row["points"] >= 0 else (-1, "less")
    low, high = sorted([sign * row["lower"], sign * row["upper"]])
    opening = f"It {words.favour(words.group(row['favours']))}."
    if row["favours"] == CROSSING:
        opening = (
            f"The gap between groups {focal} and {reference} changes with {words.trait}. Whichever way it points, it "
            f"averages {row['size'] * row['range']:{places}} points."
        )
    yield (
        f"{opening} At equal {words.trait}, group {focal} scores {abs(row['points']):{places}} points {side} overall "
        f"than group {reference} ({interval(low, high, view.ci_prob, places)}), on an item worth {row['range']:g} "
        f"{verb(row['range'], 'point', 'points')}."
    )
    chances = ", ".join(f"{size} {number(row[f'p_{size}'], 'chance')}" for size in SIZES)
    parts = [f"Verdict: {row['verdict']}. Chance of each size of effect: {chances}."]
    if row.get("n_agreeing"):
        parts.append(f"Also flagged by {int(row['n_agreeing'])} of {count(int(row['n_run']), 'other method')}.")
    elif "n_run" in row:
        parts.append("No other method flags it." if row["n_run"] else "No other method could test it.")
    parts += ["The flag is borderline: another run could change it."] * bool(row["borderline"])
    parts += ["The anchor is in doubt, so this item may be a fair one."] * (row["verdict"] == DOUBTFUL)
    yield " ".join(parts)
