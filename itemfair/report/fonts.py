"""Finding installed fonts for the letters that matplotlib's own lacks. It shapes and orders the letters itself."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib.font_manager import findfont, findSystemFonts, fontManager, get_font
from matplotlib.ft2font import FT2Font

FAMILY = "DejaVu Sans"


def families_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """Font families to try in turn, and the letters that no installed font has."""
    letters = {letter for text in texts if not text.isascii() for letter in text if letter.isprintable()}
    own = get_font(findfont(FAMILY)).get_charmap() if letters else {}
    families, lacking = _search(frozenset(letter for letter in letters if ord(letter) not in own))
    return [FAMILY, *families], set(lacking)


@cache
def _search(lacking: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    # Matplotlib's own list is cached on disk, and misses a font that was installed on our advice.
    offers = []
    for path in sorted(findSystemFonts()) if lacking else ():
        with suppress(OSError, RuntimeError):  # not every font file can be read
            font = FT2Font(path)
            if font.scalable and "last" not in font.family_name.lower():  # Last Resort has a box for everything
                has = {letter for letter in lacking if font.get_char_index(ord(letter))}
                offers.append((has, font.style_name in ("Regular", "Book"), font.family_name, path))
    families = []
    for has, _, family, path in sorted(offers, key=lambda offer: (-len(offer[0]), not offer[1])):
        if has & lacking:
            fontManager.addfont(path)
            families.append(family)
            lacking -= has
    return tuple(families), lacking
