"""An item's options as a table, for its card."""

from collections.abc import Collection, Sequence

import pandas as pd

from itemfair.classical.distractors import BANDS
from itemfair.report.page import Column, Table
from itemfair.report.wording import Words

_MOST_GROUPS = 6


def options_of(rows: pd.DataFrame, groups: Sequence[str], words: Words, bands: Collection[str] = BANDS) -> Table:
    """`rows` are one item's in the table of options, everyone's first. `groups` to show begin with the reference."""
    by_group = {group: own.set_index("option") for group, own in rows.groupby("group", sort=False)}
    table = next(iter(by_group.values()))
    groups = [group for group in groups if group in by_group][:_MOST_GROUPS]
    notes = table["draws_able"].map({True: "draws high scorers; "}).fillna("")
    titles = dict(zip(BANDS, ("Lowest fifth", "2nd", "3rd", "4th", "Highest fifth"), strict=True))
    columns = [Column("name", "Option"), *[Column("share", "Chosen by", ".0%")] * (len(bands) > 2 or not groups)]
    columns += [Column(band, titles[band], ".0%") for band in bands]
    for g, group in enumerate(groups):
        own, name = by_group[group], words.group(group)
        table = table.assign(**{f"share_{g}": own["share"], f"gap_{g}": own["gap"]})
        columns.append(Column(f"share_{g}", name, ".0%"))
        if own["gap"].notna().any():
            columns.append(Column(f"gap_{g}", f"Gap for {name}", "+.0%"))
            more = own["gap"].gt(0).map({True: f"more in {name}; ", False: f"less in {name}; "})
            notes += more.where(own["preferred"].fillna(False).astype(bool), "")
    names = table.index + table["keyed"].map({True: " (key)", False: ""})
    return Table(table.assign(name=names, note=notes.str.removesuffix("; ")), [*columns, Column("note", "Note")])
