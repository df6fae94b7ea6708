"""Why an item's curve may mislead: its key, time running out, random answers and shared passages."""

from itemfair.data.names import count
from itemfair.findings import Finding
from itemfair.report.wording import Words, interval, names


def _speed(f: Finding, w: Words) -> str:
    focal, reference = map(w.called, f.groups)
    return (
        f"Time is the likely cause of the gaps on {names(f.items)}: as many as {f['focal_share']:.0%} of {focal} and "
        f"{f['reference_share']:.0%} of {reference} did not get that far, and were scored as wrong. To judge the items "
        "themselves, run again with --skip-unreached."
    )


def _bundle_gap(f: Finding, w: Words) -> str:
    low, high = sorted([abs(f["lower"]), abs(f["upper"])])
    return (
        f"As a whole, the set {f['testlet']} ({count(len(f.items), 'item')}) {w.favour(f.groups[f['points'] < 0])}, "
        f"by {abs(f['points']):.2f} points ({interval(low, high, f['ci_prob'])}). Review what its items share."
    )


SENTENCES = {
    "reversed_items": "{count} {have} scores that fall as {w.noun} rises, unlike those of most items: {items}. "
    "Check the key. If they are worded the other way round, name them with --reverse.",
    "miskeyed_in_group": "In group {group} alone, scores fall as {w.noun} rises on {items}. Check that group's key "
    "and translation.",
    "weak_slopes": "Hardly related to {w.noun}, so that a gap says little about fairness: {items}.",
    "speed": _speed,
    "random_responders": "About {share:.0%} of group {group} seem to answer at random, and the model allows for that.",
    "testlets_added": "Taken together as the set {testlet}, since they have more in common than {w.noun}, as on one "
    "passage: {items}.",
    "bundle_gap": _bundle_gap,
}
