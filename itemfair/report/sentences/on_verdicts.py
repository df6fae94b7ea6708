"""The verdicts on items."""

from itemfair.data.names import count
from itemfair.findings import Finding
from itemfair.report.wording import Words, names, verb


def _verdicts(f: Finding, w: Words) -> str:
    n_items, n_flagged, n_review, n_fair = f["n_items"], len(f.items), f["n_review"], f["n_fair"]
    if not f["n_tested"]:
        return "No item has a result, so this report says nothing about fairness."
    if not f["n_settled"]:
        return "The data cannot settle which items are fair."
    if n_flagged:
        opening = f"{n_flagged:,} of {count(n_items, 'item')} {verb(n_flagged, 'is', 'are')} flagged"
        if n_review == n_flagged:
            return f"{opening} for review."
        if n_review:
            return f"{opening}: {n_review:,} for review, and {n_flagged - n_review:,} with a negligible effect."
        return f"{opening}, but with a negligible effect."
    if n_fair == n_items:
        return f"No item is flagged, and all {n_items:,} are shown to be fair."
    shown = f"{n_fair:,} of {n_items:,} {verb(n_fair, 'is', 'are')}" if n_fair else "none is"
    return f"No item is flagged, {'and' if 2 * n_fair > n_items else 'but'} {shown} shown to be fair."


def _review(f: Finding, w: Words) -> str:
    if f["favours"] not in ("focal", "reference"):
        claim = f"{verb(len(f.items), 'has', 'have')} a gap between the groups that changes with {w.trait}"
    else:
        claim = f"{w.favour(f.groups[f['favours'] == 'reference'], len(f.items))} among people of equal {w.trait}"
    return f"{count(len(f.items), 'item')} {claim}: {names(map(w.item, f.items))}."


def _chance_flags(f: Finding, w: Words) -> str:
    if f["fdr"]:
        return f"The flags are limited so that about {100 * f['fdr']:g}% of them, at most, are expected to be false."
    if f["expected"] < 0.75:
        return f"Chance alone flags about 1 fair item in {1 / f['rate']:.0f}."
    return f"Chance alone would raise about {count(round(f['expected']), 'flag')} here even if every item were fair."


def _comparisons(f: Finding, w: Words) -> str:
    tally = "; ".join(f"{verdict}, {n:,}" for verdict, n in f["verdicts"].items())
    return f"Each item has a verdict in each of {f['n_groups']} groups: {tally}."


def _travels_badly(f: Finding, w: Words) -> str:
    items = names(f"{w.item(item)} in {f['n_groups'][item]}" for item in f.items)
    return f"The items that travel worst, with the number of groups in which each is for review: {items}."


def _groups_most_affected(f: Finding, w: Words) -> str:
    groups = names(f"{w.group(group)} ({n})" for group, n in f["n_items"].items())
    return f"The groups with the most items for review: {groups}."


SENTENCES = {
    "comparisons": _comparisons,
    "travels_badly": _travels_badly,
    "groups_most_affected": _groups_most_affected,
    "too_few_people": "A group has fewer than {fewest} people, who could be recognised, so this report shows no "
    "figures and says nothing about fairness.",
    "small_groups": lambda f, w: (
        f"Nothing is shown about {count(f['n_groups'], 'group')} of fewer than {f['fewest']} "
        "people, who could be recognised. That is no evidence of fairness to them."
    ),
    "verdicts": _verdicts,
    "review": _review,
    "negligible": "{count} {are} flagged, but the effect is too small to matter: {items}.",
    "unsettled": "{count} {have} no verdict, because it is in doubt which items are the fair ones.",
    "shown_fair": "{count} {are} shown to be fair: any effect is very probably negligible.",
    "too_little_data": "For {count} there is too little data to say: not flagged, but not shown to be fair either.",
    "assumed_fair": "{count} {were} named as the anchor, and so assumed to be fair: {items}.",
    "untested": "{count} {have} no result, which is no evidence of fairness: {items} ({why}).",
    "borderline": "Borderline, so that another run could change the flag: {items}.",
    "chance_flags": _chance_flags,
    "no_dif_model": "No item was tested for fairness: this model assumes that there is no DIF.",
}
