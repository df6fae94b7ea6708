"""Why an item's curve may mislead: its key, time running out, random answers and shared passages."""

from itemfair.findings import Finding
from itemfair.report.wording import Words, interval, names, number

_MOST_SETS = 10
_UNREACHED = "To judge the items themselves, run again with --skip-unreached."


def _speed(f: Finding, w: Words) -> str:
    focal, reference = map(w.called, f.groups)
    return (
        f"Time is the likely cause of the gaps on {names(f.items)}: as many as {f['focal_share']:.0%} of {focal} and "
        f"{f['reference_share']:.0%} of {reference} did not get that far, and were scored as wrong. {_UNREACHED}"
    )


def _bundle_gap(f: Finding, w: Words) -> str:
    ahead, sign = (f.groups[0], 1) if f["points"] > 0 else (f.groups[1], -1)
    low, high = sorted([sign * f["lower"], sign * f["upper"]])
    claim = w.favour(ahead) if low > 0 else f"probably {w.favour(ahead)}"
    text = f"As a whole, {f['testlet']} ({names(map(w.marked, f.items))}) {claim}, by {abs(f['points']):.2f} points"
    if f["rival_points"] is None:
        text += f" ({interval(low, high, f['ci_prob'])})."
    else:
        text += f" under one defensible anchor, and by {number(sign * f['rival_points'], '.2f')} under the other."
    return f"{text} Review what its items share: the groups may really differ in that, or it may be unfair."


def _all_bundle_gap(f: Finding, w: Words) -> str:
    sets = "; ".join(
        f"{name} ({names(map(w.marked, part['items']))}) in {names(map(w.group, part['groups']))}"
        for name, part in f["parts"].items()
    )
    return f"These sets of items lean one way as a whole, so review what their items share: {sets}."


def _all_speed(f: Finding, w: Words) -> str:
    return (
        f"Time is the likely cause of gaps on {names(f.items)} in {names(map(w.group, f['parts']['']['groups']))}. The "
        f"groups differ in how many did not get that far, and were scored as wrong. {_UNREACHED}"
    )


def _all_testlets_added(f: Finding, w: Words) -> str:
    sets = "; ".join(f"{name} ({names(part['items'])})" for name, part in list(f["parts"].items())[:_MOST_SETS])
    more = "; and more" * (len(f["parts"]) > _MOST_SETS)
    return f"Taken together, since they have more in common than {w.noun}, as on one passage: {sets}{more}."


SENTENCES = {
    "reversed_items": "{count} {have} scores that fall as {w.noun} rises, unlike those of most items: {items}. "
    "Check the key. If they are worded the other way round, name them with --reverse.",
    "miskeyed_in_group": "In group {group} alone, scores fall as {w.noun} rises on {items}. Check that group's key "
    "and translation.",
    "weak_slopes": "Hardly related to {w.noun}, so that a gap says little about fairness: {items}.",
    "speed": _speed,
    "random_responders": "About {share:.0%} of group {group} seem to answer at random, and the model allows for that.",
    "testlets_added": "Taken together as {testlet}, since they have more in common than {w.noun}, as on one "
    "passage: {items}.",
    "all_testlets_added": _all_testlets_added,
    "all_speed": _all_speed,
    "all_bundle_gap": _all_bundle_gap,
    "bundle_gap": _bundle_gap,
}
