"""Item analysis, and how the items hang together."""

import shlex
from collections.abc import Sequence

from itemfair.data.names import count
from itemfair.findings import Finding
from itemfair.report.wording import Words, interval, names, number, verb


def _look(f: Finding, w: Words) -> str:
    n = len(f.items)
    return f"{n or 'None'} of {count(f['n_items'], 'item')} {verb(n or 1, 'deserves', 'deserve')} a closer look."


def _reliability(f: Finding, w: Words) -> str:
    of = f" of scale {f['scale']}" if f["scale"] else ""
    return (
        f"The reliability (alpha){of} is {number(f['alpha'], '.2f')} ({interval(f['lower'], f['upper'], 0.95)}), "
        f"so the total score has a standard error of {f['sem']:.1f} points."
    )


def _options(f: Finding) -> str:
    return names(f"{item} ({', '.join(f['options'][item])})" for item in f.items)


def _several_traits(f: Finding, w: Words) -> str:
    patterns = f["patterns"]
    flag = shlex.join(f"{name}={','.join(items)}" for name, items in patterns.items())
    argument = {name: items[0] if len(items) == 1 else items for name, items in patterns.items()}
    return (
        f"These items measure {len(patterns)} different traits, not one, so a real difference between groups in one "
        f"trait can look like unfair items. Check that the proposed scales make sense, and run again with --scales "
        f"{flag} or, in Python, scales={argument!r}." + w.pick(" If they are passages, use testlets instead.", "")
    )


def sets_in_words(sets: Sequence[Sequence[str]]) -> str:
    return "; ".join(map(names, sets[:10])) + "; and more" * (len(sets) > 10)


def _dependent_items(f: Finding, w: Words) -> str:
    sets = sets_in_words([list(map(w.marked, items)) for items in f["sets"]])
    return f"Some items have more in common than {w.noun}, as on one passage, so alpha overstates reliability: {sets}."


SENTENCES = {
    "items_to_look_at": _look,
    "reliability": _reliability,
    "adaptive_items": "People were given items to match their {w.noun}, as in an adaptive test, so the items cannot be "
    "judged by total scores. Correlations, alpha, omissions and the checks of keys and options are left blank, and an "
    "item's mean describes only those who got it. A model allows for the choice of items: fit one with itemfair dif.",
    "turned_items": lambda f, w: (
        f"Scored in the opposite direction to most items, and so turned round: {names(f.items)}. In every figure, a "
        "high score on such an item is a low one in the file. If it is not worded the other way round, check its key."
    ),
    "backward_items": "Scored in the opposite direction to most items, and left so in the total and in alpha, which "
    "they lower: {items}.",
    "wrong_key": "The keyed answer is chosen more by people with low totals, so check the key: {items}.",
    "draws_able": lambda f, w: (
        f"A wrong option draws people who do well on other items, so it may be a second right answer: {_options(f)}."
    ),
    "weak_items": "Weakly related to the other items (item-rest correlation under {limit}): {items}.",
    "extreme_items": "Nearly everyone has the same score (mean within {limit:.0%} of an end of the scale): {items}.",
    "unanswered_items": "Nobody answered: {items}.",
    "often_omitted": "Left without an answer by over {limit:.0%} of people: {items}.",
    "omissions_differ": "The share with no answer differs between groups {group} and {reference} by over {limit:.0%} "
    "of people: {items}.",
    "preferred": lambda f, w: (
        f"At equal total scores, group {f.groups[f['side']]} gives these wrong answers more often than group "
        f"{f.groups[1 - f['side']]}: {_options(f)}."
    ),
    "adaptive_fit": "People were given items to match their {w.noun}, as in an adaptive test. The model allows for "
    "that. The checks that rest on total scores do not, and were not run: those for misfit, for reversed, copied or "
    "dependent items, and for several traits.",
    "several_traits": _several_traits,
    "dependent_items": _dependent_items,
}
