"""The one picture of all of a fit's items: forest plots or, with many groups, a heat map."""

import pandas as pd
from matplotlib.figure import Figure

from itemfair.errors import InputError
from itemfair.report.forest import forest, forest_plots
from itemfair.report.heat_map import heat_map
from itemfair.report.page import Block, Plot
from itemfair.report.style import styled, svg
from itemfair.report.view import View
from itemfair.results.verdicts import NEGLIGIBLE, REVIEW

_MOST_ROWS, _FEWEST_ITEMS, _MOST_COLUMNS = 150, 50, 72


def overview_figure(view: View) -> Figure:
    """The shifts, as `DIFFit.plot_forest` and forest.png give them."""
    if view.empty:
        raise InputError("There is nothing to plot: a group of so few people could be recognised.")
    table, remark = pressing_items(view, view.shifts)
    if not view.many:
        return forest(table.assign(converged=view.convergence.ok), view.grouped.reference, view.words, remark=remark)
    with styled():
        return _map(view, remark if view.convergence.ok else f"NOT CONVERGED: do not rely on this plot. {remark}")


def overview_blocks(view: View) -> list[Block]:
    """The gaps, as the page gives them."""
    table, remark = pressing_items(view, view.effects)
    guide = f"On an item worth one point, a gap of 0.10 means that ten more people in a hundred get the point. {remark}"
    if view.many:
        with styled():
            plot = Plot(svg(_map(view, "")), "A map of each item's gap in each group. dif.csv has the same figures.")
        return [f"Each cell is the gap in score between people of equal {view.words.trait}. {guide}", plot]
    shares = table[["points", "lower", "upper"]].div(table["range"], axis=0).rename(columns={"points": "share"})
    shares = shares.join(table[["item", "focal", "flagged", "verdict"]])
    return [
        f"Each dot is the gap in score between people of equal {view.words.trait}, and its line is the "
        f"{100 * view.ci_prob:g}% interval, the range in which the true gap probably lies. {guide}",
        *forest_plots(shares, view.grouped.reference, view.words, negligible=NEGLIGIBLE),
    ]


def pressing_items(view: View, table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The rows of as many items as a reader can take in, and a remark if that is not all."""
    most = _MOST_COLUMNS if view.many else max(_MOST_ROWS // len(view.focal), _FEWEST_ITEMS)
    items = view.pressing["item"].unique()
    remark = f"These are the {most} most pressing of {len(items):,} items." if len(items) > most else ""
    return table[table["item"].isin(items[:most])], remark


def _map(view: View, remark: str) -> Figure:
    table = view.labelled(pressing_items(view, view.effects)[0])
    table = table.assign(share=table["points"] / table["range"], marked=table["verdict"] == REVIEW)
    values, marked = (
        table.pivot(index="focal", columns="item", values=name).loc[table["focal"].unique(), table["item"].unique()]
        for name in ("share", "marked")
    )
    label = f"The group's gap at equal {view.words.trait}, as a share of the item's points"
    return heat_map(values, marked, label, remark)
