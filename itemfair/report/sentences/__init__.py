"""Every finding in words. Each file here has a topic, and a dict `SENTENCES` from a kind of finding to its wording.

A wording is a function of the finding and the reader's `Words`, or a template. A template may use the finding's
figures, ``{items}`` (their names), ``{count}`` ("3 items"), ``{are}``, ``{have}`` and ``{were}`` (which agree with it),
``{group}``, ``{reference}``, and the reader's words, as in ``{w.trait}``.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from itemfair.data.names import count
from itemfair.findings import Finding
from itemfair.report.vocabulary import isolated
from itemfair.report.wording import Words, names, verb


def say(finding: Finding, words: Words) -> str:
    """The finding as a sentence or two, with its groups under their labels."""
    wording, groups, n = (
        wordings()[finding.kind],
        [isolated(words.group(each)) for each in finding.groups],
        len(finding.items),
    )
    if callable(wording):
        return wording(finding.but(groups=groups), words)
    fields = {"are": verb(n, "is", "are"), "have": verb(n, "has", "have"), "were": verb(n, "was", "were")}
    fields |= dict(zip(("group", "reference"), groups, strict=False))
    fields |= {"items": names(map(words.marked, finding.items)), "count": count(n, "item")}
    figures = {name: names(each) if isinstance(each, list | tuple) else each for name, each in finding.figures.items()}
    return wording.format_map(fields | figures | {"w": words})


@cache
def wordings() -> dict[str, str | Callable[[Finding, Words], str]]:
    topics = (import_module(f"{__name__}.{topic.name}") for topic in iter_modules(__path__))
    return {kind: wording for topic in topics for kind, wording in topic.SENTENCES.items()}
