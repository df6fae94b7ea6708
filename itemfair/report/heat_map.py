"""Every item in every group at once, for more groups than forest plots can show."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from itemfair.report.style import INK, PALE, ShownFigure, inches, literal, panel

_WIDTH, _SIZE = 9.4, 7


def heat_map(values: pd.DataFrame, marked: pd.DataFrame, label: str, remark: str = "") -> Figure:
    """`values` has a row per group and a column per item, and `marked` says which get a dot. Call it under `styled`."""
    groups, items = ([literal(name, 22) for name in names] for names in values.axes)
    left, top = (max(inches(name, _SIZE) for name in names) + 0.15 for names in (groups, items))
    width = min(_WIDTH - left - 0.1, 0.4 * len(items))
    height = len(groups) * (0.2 if len(groups) < 30 else 0.115)
    figure = ShownFigure(figsize=(_WIDTH, top + height + 1.0))
    ax = panel(figure, left, top, width, height)
    limit = max(float(np.nanquantile(np.append(np.abs(values.to_numpy(float)), 0), 0.995)), 0.15)
    image = ax.imshow(values.to_numpy(float), cmap="PuOr", vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    image.set_cmap(image.get_cmap().with_extremes(bad="#b9c0c7"))
    ax.plot(*np.nonzero(marked.to_numpy(bool))[::-1], "o", color=INK, mec=PALE, mew=0.4, ms=3.2)
    ax.set_axis_off()
    for row, name in enumerate(groups):
        ax.text(-0.6, row, name, ha="right", va="center", size=_SIZE)
    for column, name in enumerate(items):
        ax.text(column, -0.7, name, ha="center", va="bottom", size=_SIZE, rotation=90)
    scale = figure.colorbar(image, panel(figure, 3.2, top + height + 0.15, 3, 0.1), orientation="horizontal")
    scale.set_label(f"{literal(label, 120)}\nA dot marks an item for review. Grey has no result. {remark}", size=8)
    return figure
