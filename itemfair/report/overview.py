"""The one picture of all of a fit's items: forest plots or, with many groups, a heat map."""

import pandas as pd
from matplotlib.figure import Figure

from itemfair.errors import InputError
from itemfair.findings import REVIEW
from itemfair.report.forest import forest, forest_plots
from itemfair.report.many_groups import heat_map
from itemfair.report.page import Block, Plot
from itemfair.report.style import styled, svg
from itemfair.report.view import View, by_verdict

_MOST_ROWS, _FEWEST_ITEMS, _MOST_COLUMNS = 150, 50, 72


def overview_figure(view: View) -> Figure:
    """The shifts, as `DIFFit.plot_forest` and forest.png give them."""
    if view.empty:
        raise InputError("There is nothing to plot: a group of so few people could be recognised.")
    by_terms = view.spec.dif_by and not view.settings.dif
    table, remark = _terms(view) if by_terms else _pressing(view.shifts, view.pressing, view.many)
    if by_terms or not view.many:
        return forest(table.assign(converged=view.convergence.ok), view.grouped.reference, view.words, remark=remark)
    with styled():
        return _map(view, remark if view.convergence.ok else f"NOT CONVERGED: do not rely on this plot. {remark}")


def overview_blocks(view: View) -> list[Block]:
    """The gaps, as the page gives them."""
    table, remark = _pressing(view.effects, view.pressing, view.many)
    guide = "On an item worth one point, a gap of 0.10 means that ten more people in a hundred get the point."
    guide = (
        guide
        if (table["range"] == 1).any()
        else "A gap of 0.10 is a tenth of the way from the lowest score to the highest."
    )
    if view.many:
        with styled():
            plot = Plot(svg(_map(view, "")), "A map of each item's gap in each group. dif.csv has the same figures.")
        return [f"Each cell is the gap in score between people of equal {view.words.trait}. {guide} {remark}", plot]
    if ((table["verdict"] == REVIEW) & (table["points"].abs() < table["cutoff"])).any():
        guide += (
            " A small average gap can still go to review, if the curves cross or the item is rarely answered that way."
        )
    shares = (
        table[["points", "lower", "upper", "cutoff"]].div(table["range"], axis=0).rename(columns={"points": "share"})
    )
    return [
        f"Each dot is the gap in score between people of equal {view.words.trait}, and its line is the "
        f"{100 * view.ci_prob:g}% interval, the range in which the true gap probably lies. {guide} {remark}",
        *forest_plots(
            shares.join(table[["item", "focal", "against", "flagged", "verdict"]]), view.grouped.reference, view.words
        ),
    ]


def term_plots(view: View) -> list[Block]:
    table, remark = _terms(view)
    return [*[remark] * bool(remark), *forest_plots(table, "", view.words)] if len(table) else []


def _terms(view: View) -> tuple[pd.DataFrame, str]:
    rows = view.by_terms.rename(columns={"term": "focal"})
    table = rows[["dif", "lower", "upper"]].mul(rows["span"], axis=0).rename(columns={"dif": "dif_by"})
    table = table.join(rows[["item", "focal", "flagged", "verdict"]])
    return _pressing(table, by_verdict(table, table["dif_by"].abs()), False)


def _pressing(table: pd.DataFrame, ranked: pd.DataFrame, many: bool) -> tuple[pd.DataFrame, str]:
    """The rows of as many items as a reader can take in, and a remark if that is not all."""
    most = _MOST_COLUMNS if many else max(_MOST_ROWS // max(table["focal"].nunique(), 1), _FEWEST_ITEMS)
    items = ranked["item"].unique()
    remark = f"These are the {most} most pressing of {len(items):,} items." if len(items) > most else ""
    return table[table["item"].isin(items[:most])], remark


def _map(view: View, remark: str) -> Figure:
    table = view.labelled(_pressing(view.effects, view.pressing, True)[0])
    table = table.assign(share=table["points"] / table["range"])
    values, verdicts = (
        table.pivot(index="focal", columns="item", values=name).loc[table["focal"].unique(), table["item"].unique()]
        for name in ("share", "verdict")
    )
    label = f"The group's gap at equal {view.words.trait}, as a share of the item's points"
    return heat_map(values, verdicts, label, remark)
