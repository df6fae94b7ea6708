"""An item analysis as a page."""

from collections.abc import Sequence

import pandas as pd

from itemfair.classical.distractors import LEAST_GAP
from itemfair.data.groups import Grouped
from itemfair.findings import Finding
from itemfair.report.layout import arrange
from itemfair.report.option_tables import options_of
from itemfair.report.page import Block, Bullets, Card, Column, Section, Table
from itemfair.report.privacy import data_summary
from itemfair.report.wording import Words, estimate

_MOST_CARDS = 300
_MOST_SIDE_BY_SIDE = 4


def overview(findings: Sequence[Finding], items: pd.DataFrame, words: Words, *, linked: bool) -> list[Section]:
    """The findings, and each item's figures for everyone."""
    table = items.drop_duplicates("item").reset_index(drop=True)
    table["text"] = table["item"].map(words.texts.get).fillna("")
    table["card"] = [f"#item-{n}" for n in range(1, len(table) + 1)]
    columns = [
        *_scale(table),
        Column("item", "Item", link="card" if linked and len(table) <= _MOST_CARDS else None),
        Column("text", "Text"),
        Column("people", "People", ",.0f"),
        Column("mean", "Mean", ".2f"),
        Column("sd", "SD", ".2f"),
        Column("item_rest", "Item-rest correlation", ".2f"),
        Column("alpha_if_dropped", "Alpha without it", ".3f"),
        *[Column("omitted", "Omitted", ".1%"), Column("unreached", "Not reached", ".1%")] * _has_blanks(table),
        *[Column("note", "Note")] * ("note" in table),
    ]
    caption = (
        "On a right-or-wrong item the mean is the share who got it right. The item-rest correlation is with the total "
        "of the other items: the higher, the better the item tells people apart."
    )
    return [Section("Findings", arrange(findings, words)), Section("Items", [Table(table, columns, caption)])]


def details(
    items: pd.DataFrame, options: pd.DataFrame, reliability: pd.DataFrame, grouped: Grouped, words: Words
) -> list[Section]:
    sections = [_reliability(reliability, words)]
    sections += [_groups(items, grouped.labels, words)] if grouped.focal else []
    sections += [_options(options, items["item"].unique().tolist(), grouped, words)] if len(options) else []
    return [*sections, Section("Data", [Bullets(data_summary(grouped, words).splitlines())])]


def _scale(table: pd.DataFrame) -> list[Column]:
    return [Column("scale", "Scale")] * ("scale" in table)


def _has_blanks(table: pd.DataFrame) -> bool:
    return bool((table["omitted"] + table["unreached"]).max() > 0)


def _reliability(table: pd.DataFrame, words: Words) -> Section:
    columns = [
        *_scale(table),
        Column("group", "Group"),
        Column("people", "People", ",.0f"),
        Column("items", "Items answered", ".1f"),
        Column("sd", "SD of total", ".2f"),
        estimate("alpha", "Alpha", 0.95, ".2f"),
        Column("sem", "Standard error of measurement", ".2f"),
    ]
    caption = (
        "Alpha estimates the share of the variation in total scores that is not chance. It is lower in a group whose "
        "people are more alike, so compare groups by the standard error, which is in points."
    )
    return Section("Reliability", [Table(table.assign(group=table["group"].map(words.group)), columns, caption)])


def _groups(items: pd.DataFrame, labels: Sequence[str], words: Words) -> Section:
    table = items[items["group"].isin(labels)].assign(blank=items["omitted"] + items["unreached"])
    table["item"] = table["item"].map(words.marked)
    figures = [("mean", "Mean", ".2f"), ("item_rest", "Item-rest", ".2f")]
    figures += [("blank", "No answer", ".1%")] * _has_blanks(table)
    if len(labels) <= _MOST_SIDE_BY_SIDE:
        own = {group: table[table["group"] == group].set_index("item") for group in labels}
        cells = {f"{name} {g}": own[group][name] for name, *_ in figures for g, group in enumerate(labels)}
        table = pd.DataFrame(cells).reset_index()
        columns = [
            Column(f"{name} {g}", title, format, aside=words.group(group))
            for name, title, format in figures
            for g, group in enumerate(labels)
        ]
    else:
        table = table.assign(group=table["group"].map(words.group))
        columns = [Column("group", "Group"), *(Column(*figure) for figure in figures)]
    caption = (
        f"A difference in means is not unfairness, since the groups may really differ in {words.trait}. To compare "
        f"people of equal {words.trait}, test for differential item functioning with itemfair dif."
    )
    return Section("Items by group", [Table(table, [Column("item", "Item"), *columns], caption)], "By group")


def _options(options: pd.DataFrame, items: list[str], grouped: Grouped, words: Words) -> Section:
    guide = (
        "The share who chose each option, overall and in each fifth of the total score. On a sound item the key's "
        "share rises from left to right, and every other falls."
    )
    if grouped.focal:
        guide += (
            f" A gap compares a group with group {words.group(grouped.reference)} at equal total scores. It gets a "
            f"note if it is significant and at least {LEAST_GAP:.0%}."
        )
    by_item = list(options.groupby("item", sort=False))
    blocks: list[Block] = [guide + f" The first {_MOST_CARDS} items are shown." * (len(by_item) > _MOST_CARDS)]
    for item, rows in by_item[:_MOST_CARDS]:
        noted = set(rows.loc[rows["preferred"].fillna(False).astype(bool), "group"])
        groups = [grouped.reference, *sorted(grouped.focal, key=lambda group: group not in noted)]
        table = options_of(rows, groups if grouped.focal else [], words)
        blocks.append(Card(str(item), f"item-{items.index(str(item)) + 1}", None, [table]))
    return Section("Options", blocks)
