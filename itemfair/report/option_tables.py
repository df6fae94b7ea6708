"""An item's options as a table, for its card."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from itemfair.classical.distractors import BANDS, option_table
from itemfair.classical.item_statistics import Totals
from itemfair.data.groups import Grouped
from itemfair.report.page import Column, Table
from itemfair.report.wording import Words

_MOST_GROUPS = 6


def flagged_options(grouped: Grouped, focal: Mapping[str, Sequence[str]], words: Words) -> dict[str, Table]:
    """For each item of `focal` that was read with a key: its options, in the groups for which it is flagged."""
    if not focal.keys() & grouped.data.key.keys():
        return {}
    caption = "The share who chose each option. A gap is against the reference group, at equal total scores."
    options = option_table(Totals(grouped), focal)
    return {
        str(item): replace(options_of(rows, [grouped.reference, *focal[item]], words, by_band=False), caption=caption)
        for item, rows in options.groupby("item", sort=False)
    }


def options_of(rows: pd.DataFrame, groups: Sequence[str], words: Words, *, by_band: bool = True) -> Table:
    """`rows` are one item's in the table of options, everyone's first. `groups` to show begin with the reference."""
    by_group = {group: own.set_index("option") for group, own in rows.groupby("group", sort=False)}
    table = next(iter(by_group.values()))
    groups = [group for group in groups if group in by_group][:_MOST_GROUPS]
    notes = table["draws_able"].map({True: "draws high scorers; "}).fillna("")
    titles = dict(zip(BANDS, ("Lowest fifth", "2nd", "3rd", "4th", "Highest fifth"), strict=True))
    columns = [Column("name", "Option")]
    columns += [Column("share", "Chosen by", ".0%"), *(Column(band, titles[band], ".0%") for band in BANDS)] * by_band
    for g, group in enumerate(groups):
        own, name = by_group[group], words.group(group)
        table = table.assign(**{f"share_{g}": own["share"], f"gap_{g}": own["gap"]})
        columns.append(Column(f"share_{g}", f"Group {name}", ".0%"))
        if own["gap"].notna().any():
            columns.append(Column(f"gap_{g}", "Gap", "+.0%", aside=name))
            more = own["gap"].gt(0).map({True: f"more in {name}; ", False: f"less in {name}; "})
            notes += more.where(own["preferred"].fillna(False).astype(bool), "")
    names = table.index + table["keyed"].map({True: " (key)", False: ""})
    return Table(table.assign(name=names, note=notes.str.removesuffix("; ")), [*columns, Column("note", "Note")])
