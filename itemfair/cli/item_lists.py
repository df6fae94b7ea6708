"""Named lists of items on the command line."""

from itemfair.cli.inputs import split_commas
from itemfair.errors import InputError


def item_lists(values: list[str] | None, flag: str) -> str | dict[str, list[str]] | None:
    """NAME=ITEMS for each list, or one word, which is the name of an item feature."""
    if not values:
        return None
    if len(values) == 1 and "=" not in values[0]:
        return values[0]
    lists: dict[str, list[str]] = {}
    for value in values:
        name, _, items = value.partition("=")
        if not (name and items):
            raise InputError(
                f"{flag} takes NAME=ITEMS for each, such as 'A=A*' B=Q1,Q2,Q7:Q9, or the name of a column of "
                f"--features, not {value!r}."
            )
        lists.setdefault(name, []).extend(split_commas([items]))
    return lists
