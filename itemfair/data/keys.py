"""Answer keys, and telling the options that people chose from codes for no answer."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from itemfair.data.cells import ItemCells, Token, tokens
from itemfair.data.names import count, find, fold, listing
from itemfair.errors import InputError

Keys = dict[str, set[Token]]

# An item with more different answers is a written one, in which anything may stand.
_MAX_OPTIONS = 12
_SELECTION = re.compile(r"a?,?b?,?c?,?d?,?e?,?f?,?g?,?h?")  # several letters marked at once, such as AC
_REMEDY = "Otherwise check that the key spells options as the file does."


def read_keys(key: Any, items: list[str]) -> Keys:
    """The right answers to each item that has a key."""
    if key is None:
        return {}
    if not isinstance(key, Mapping | pd.Series):
        if len(key) != len(items):
            raise InputError(f"The key has {count(len(key), 'answer')} for {count(len(items), 'item')}.")
        key = dict(zip(items, key, strict=True))
    # A key may cover a whole item bank. But while some item has no key, an unknown name may be a slip for it.
    known = {fold(item) for item in items}
    used = {name: answer for name, answer in key.items() if fold(name) in known}
    keys = {}
    for name, answer in (used if len(used) == len(items) else dict(key.items())).items():
        keys[find(name, items, "item")] = right = tokens(answer.split("|") if isinstance(answer, str) else answer)
        if not right or "" in right:
            raise InputError(f"The key gives no answer for {name!r}. If it is already scored, leave it out of the key.")
    return keys


def check_options(items: list[ItemCells], keys: Keys, codes: set[Token]) -> None:
    """Refuse an answer that is unlike the options, since a key would score it as wrong."""
    if both := set().union(*keys.values()) & codes:
        raise InputError(f"{listing(both)} is both a right answer in the key and a missing or wrong code.")
    lettered = [item for item in items if all(_is_marks(str(each)) for each in keys[item.name])]
    if lettered and 2 * len(lettered) >= len(items):
        _check_marks(lettered, {str(each) for item in lettered for each in keys[item.name]})
    for item in items:
        kinds = {_kind(each) for each in keys[item.name]}
        if len(item.answers) > _MAX_OPTIONS:
            kinds |= {"words", "numbers"}
        kinds |= {kind for kind in ("words", "numbers") if sum(_kind(each) == kind for each in item.answers) > 2}
        if strays := [each for each in item.answers if _kind(each) not in kinds]:
            raise item.refuse(strays, f"but the options are {' and '.join(sorted(kinds))}", _REMEDY)


def _check_marks(items: list[ItemCells], right: set[str]) -> None:
    """Options that are letters or digits run on from the keys: 9 or X beside them is a code, not a choice."""
    several = any(len(each) > 1 for each in right)

    def marks(answer: Token) -> set[str]:
        return set(str(answer)) - {","} if several and isinstance(answer, str) else {str(answer)}

    seen = {mark for item in items for each in item.answers for mark in marks(each)} - {"0"}
    options = set("".join(right)) - {","}
    while beside := {chr(ord(each) + step) for each in options for step in (-1, 1)} & seen - options:
        options |= beside
    for item in items:
        if strays := [each for each in item.answers if not marks(each) <= options]:
            raise item.refuse(strays, f"which is not among the options {listing(sorted(options)).upper()}", _REMEDY)


def _is_marks(answer: str) -> bool:
    return len(answer) == 1 or bool(_SELECTION.fullmatch(answer))


def _kind(answer: Token) -> str:
    if not isinstance(answer, str) or re.fullmatch(r"\W*\d[\d\W]*", answer):
        return "numbers"
    return "words" if re.search(r"\w", answer) else "signs"
