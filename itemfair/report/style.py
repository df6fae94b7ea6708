"""What all plots share: colours, labels that stay text, and figures laid out in inches without pyplot."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from unicodedata import east_asian_width

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from itemfair.errors import FontWarning
from itemfair.report.fonts import FAMILY, families_for

# Okabe and Ito's palette, without its yellow. Shapes and dashes repeat what colour says.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
INK, GREY, PALE = "#1d2329", "#6b747e", "#e9edf0"

_NO_GLYPH = r"Glyph \d+ .* missing from font"
_NO_FONT = "Some names are drawn as boxes, as no installed font has their letters. Install Noto Sans for their script."
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"  # part of the spelling in Persian and Hindi
_LONGEST = 30
_FONTS = b"'Helvetica Neue', 'Liberation Sans', Arial, sans-serif"  # all narrower than the one measured
_SETTINGS = {
    "font.size": 9,
    "font.family": FAMILY,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "itemfair",
}


class ShownFigure(Figure):
    """A figure that a notebook displays even if pyplot was never imported, and that draws any script."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", _NO_GLYPH)
            lacking = self._choose_fonts()
            super().savefig(*arguments, **options)
        if lacking:
            warnings.warn(f"{_NO_FONT} Lacking: {' '.join(sorted(lacking)[:10])}", FontWarning, stacklevel=2)

    def _choose_fonts(self) -> set[str]:
        labels = [each for each in self.findobj(Text) if not each.get_text().isascii()]
        families, lacking = families_for(each.get_text() for each in labels)
        for each in labels if len(families) > 1 else ():
            each.set(fontfamily=families, fontweight="normal")  # many fonts have no bold
        if lacking and not any(each.get_text() == _NO_FONT for each in self.texts):
            self.text(0.005, 0.998, _NO_FONT, size=5.5, va="top", color=COLOURS[1])
        return lacking

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


@contextmanager
def styled() -> Iterator[None]:
    """Our settings over matplotlib's defaults. The caller's own come back afterwards."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)  # type: ignore[arg-type]
        yield


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Axes placed in inches from the top left. A layout engine would measure every label, twice."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))


def literal(name: object, longest: int = _LONGEST) -> str:
    """A name as a label: never mathematics, and cut in the middle, since names often differ only at an end."""
    text = "".join(letter if letter.isprintable() or letter in _JOINERS else " " for letter in str(name))
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"
    return text.replace("$", r"\$")


def inches(label: str, size: float) -> float:
    """About how wide a label is, erring on the wide side."""
    ems = (1.0 if east_asian_width(c) in "WF" or c in "MWmw" else 0.72 if c.isupper() else 0.62 for c in label)
    return sum(ems) * size / 72


def svg(figure: Figure) -> bytes:
    """The figure with its labels as text, which the browser draws in any script. Call it under `styled`."""
    image = BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _NO_GLYPH)
        Figure.savefig(figure, image, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = image.getvalue()
    text = re.sub(rb"(style=\"[^\"]*)'DejaVu Sans'", rb"\1" + _FONTS, text[text.index(b"<svg") :])
    return re.sub(rb"(\d\.\d\d)\d+(?=[^<>]*>)", rb"\1", text)  # a hundredth of a point is fine enough
