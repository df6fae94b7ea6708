"""Plots for more groups than forest plots can show: every item in every group, and the groups' means."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itemfair.report.page import Plot
from itemfair.report.style import COLOURS, INK, PALE, ShownFigure, inches, literal, panel, styled, svg
from itemfair.report.vocabulary import Words
from itemfair.results.verdicts import REVIEW, WHOLE_SET

_WIDTH, _SIZE = 9.4, 7


def heat_map(values: pd.DataFrame, verdicts: pd.DataFrame, label: str, remark: str = "") -> Figure:
    """`values` and `verdicts` have a row per group and a column per item. Call it under `styled`."""
    groups, items = ([literal(name, 22) for name in names] for names in values.axes)
    left, top = (max(inches(name, _SIZE) for name in names) + 0.15 for names in (groups, items))
    width = min(_WIDTH - left - 0.1, 0.4 * len(items))
    height = len(groups) * (0.2 if len(groups) < 30 else 0.115)
    figure = ShownFigure(figsize=(_WIDTH, top + height + 1.0))
    ax = panel(figure, left, top, width, height)
    limit = max(float(np.nanquantile(np.append(np.abs(values.to_numpy(float)), 0), 0.995)), 0.15)
    image = ax.imshow(values.to_numpy(float), cmap="PuOr", vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    image.set_cmap(image.get_cmap().with_extremes(bad="#b9c0c7"))
    review, in_set = (verdicts.eq(verdict).to_numpy() for verdict in (REVIEW, WHOLE_SET))
    ax.plot(*np.nonzero(review)[::-1], "o", color=INK, mec=PALE, mew=0.4, ms=3.2)
    ax.plot(*np.nonzero(in_set)[::-1], "s", color=PALE, mec=INK, mew=0.6, ms=3.2)
    marks = "A dot marks an item for review" + (", and a square one whose whole set leans" if in_set.any() else "")
    ax.set_axis_off()
    for row, name in enumerate(groups):
        ax.text(-0.6, row, name, ha="right", va="center", size=_SIZE)
    for column, name in enumerate(items):
        ax.text(column, -0.7, name, ha="center", va="bottom", size=_SIZE, rotation=90)
    scale = figure.colorbar(image, panel(figure, 3.2, top + height + 0.15, 3, 0.1), orientation="horizontal")
    scale.set_label(f"{literal(label, 120)}\n{marks}. Grey has no result. {remark}", size=8)
    return figure


def means_plot(impact: pd.DataFrame, words: Words, ci_prob: float) -> Plot:
    """The groups in order of their means, beside what those would be if DIF were ignored."""
    table, x = impact.sort_values("impact", ascending=False), np.arange(len(impact))
    groups = [literal(name, 22) for name in table["focal"]]
    with styled():
        figure = ShownFigure(figsize=(_WIDTH, 3.3 + max(inches(name, _SIZE) for name in groups)))
        ax = panel(figure, 0.7, 0.4, min(_WIDTH - 0.8, 4 + 0.3 * len(x)), 2.8)
        ax.axhline(0, color=INK, lw=0.7)
        ax.vlines(x, table["lower"], table["upper"], color=COLOURS[0])
        ax.plot(x, table["impact"], "o", color=COLOURS[0], ms=4, label=f"Average, with its {100 * ci_prob:g}% interval")
        if "unadjusted" in table:
            ax.plot(x, table["unadjusted"], "x", color=COLOURS[1], ms=4, label="If DIF were ignored")
        ax.set(xticks=[], xlim=(-0.7, len(x) - 0.3), ylabel=f"{literal(words.axis)} (standard deviations)")
        for place, name in enumerate(groups):
            ax.text(
                place, -0.02, name, ha="center", va="top", size=_SIZE, rotation=90, transform=ax.get_xaxis_transform()
            )
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
        return Plot(svg(figure), f"Each group's average {words.trait}. The table has the same figures.")
