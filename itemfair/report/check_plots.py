"""Plots of predictive checks: the data over the range of their replicates."""

from collections.abc import Mapping, Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from itemfair.data.names import choose
from itemfair.diagnostics.predictive import Checks
from itemfair.errors import InputError
from itemfair.report.style import COLOURS, GREY, INK, PALE, ShownFigure, inches, literal, panel, styled

_WORST_ITEMS, _MOST_PANELS, _MOST_MAPPED = 12, 150, 40


def score_distributions(checks: Checks) -> Figure:
    """A panel per group."""
    scores = checks.scores.assign(x=(checks.scores["lowest"] + checks.scores["highest"]) / 2)
    panels = dict(list(scores.groupby("group", sort=False)))
    return _panels(checks, panels, checks.groups.set_index("group"), "Total score", "People", most_across=3)


def item_fit(checks: Checks, items: str | Sequence[str] | None = None) -> Figure:
    """A panel per item, by default for those that fit worst."""
    verdicts = checks.items.set_index("item")
    worst = verdicts["z"].sort_values(ascending=False).index[:_WORST_ITEMS]
    names = list(worst) if items is None else choose(items, verdicts.index, "item")
    if not 0 < len(names) <= _MOST_PANELS:
        raise InputError(f"A figure holds 1 to {_MOST_PANELS} items, not {len(names):,}. Name the ones you want.")
    bands = checks.bands.assign(x=checks.bands["band"]).groupby("item")
    panels = {name: bands.get_group(name) for name in names}
    return _panels(checks, panels, verdicts, "Band of total score", "Mean score", most_across=4)


def pair_dependence(checks: Checks) -> Figure:
    """A triangle of item pairs in test order. A long test shows the items in its most surprising pairs."""
    pairs = checks.pairs.dropna(subset="z")
    if pairs.empty:
        raise InputError("No two items were answered by enough of the same people, so there are no pairs to plot.")
    shown = pd.unique(pairs[["item", "other"]].to_numpy().ravel())[:_MOST_MAPPED]
    names = pd.Index(checks.items.loc[checks.items["item"].isin(shown), "item"])
    pairs = pairs[pairs["item"].isin(names) & pairs["other"].isin(names)]
    row, column = names.get_indexer(pairs["other"]) - 1, names.get_indexer(pairs["item"])
    excess = np.full((len(names) - 1, len(names) - 1), np.nan)
    excess[row, column] = pairs["observed"] - pairs["expected"]
    flagged, labels = pairs["flagged"].to_numpy(bool), [literal(name, 24) for name in names]
    limit, side = max(np.nanmax(np.abs(excess)), 0.2), max(0.17 * len(names), 3.2)
    margin = max(inches(label, 8) for label in labels) + 0.25
    title = "Dots mark pairs that the model does not explain"
    if len(names) < len(checks.items):
        title += f"\n{len(names)} of {len(checks.items):,} items: those in the most surprising pairs"
    with styled():
        figure = ShownFigure(figsize=(margin + side + 1.15, margin + side + 0.65))
        ax = panel(figure, margin, 0.65, side, side)
        image = ax.imshow(excess, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
        ax.plot(column[flagged], row[flagged], "o", color=INK, mec="white", mew=0.6, ms=4.5)
        ax.set_xticks(range(len(excess)), labels[:-1], rotation=90, size=8, color=INK)
        ax.set_yticks(range(len(excess)), labels[1:], size=8, color=INK)
        ax.set_title(title if checks.converged else f"NOT CONVERGED\n{title}", size=9, loc="left")
        scale = panel(figure, margin + side + 0.15, 0.65, 0.13, side)
        figure.colorbar(image, scale, label="Correlation beyond the model's")
    return figure


def _panels(
    checks: Checks, panels: Mapping, verdicts: pd.DataFrame, x_label: str, y_label: str, *, most_across: int
) -> Figure:
    """For each name, rows with the columns x, observed, expected, lower and upper."""
    across = min(len(panels), most_across)
    width, top, height = max(9.6 / most_across, 5.6 / across), 0.35 if checks.converged else 0.55, 2.3
    with styled():
        figure = ShownFigure(figsize=(width * across, top + height * ceil(len(panels) / across)))
        for place, (name, rows) in enumerate(panels.items()):
            down, along = divmod(place, across)
            ax = panel(figure, along * width + 0.65, top + down * height + 0.3, width - 0.8, height - 0.8)
            band = f"95% of {checks.kind} replicates"
            ax.fill_between(rows["x"], rows["lower"], rows["upper"], facecolor=PALE, edgecolor=GREY, lw=0.3, label=band)
            ax.plot(rows["x"], rows["expected"], color=GREY, lw=1, label="Their mean")
            ax.plot(rows["x"], rows["observed"], "o", color=COLOURS[0], ms=3.5, label="Observed")
            flagged = verdicts["flagged"].fillna(False)[name]
            ax.set_title(literal(name, 18) + (": misfit" if flagged else ""), size=9, loc="left", y=1)
            ax.set(xlabel=x_label, ylabel=y_label if along == 0 else "")
            ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        warning = None if checks.converged else "NOT CONVERGED"
        figure.legend(*ax.get_legend_handles_labels(), loc="upper center", ncols=3, borderaxespad=0.1, title=warning)
    return figure
