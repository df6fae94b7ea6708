"""The verdicts on items."""

from itemfair.data.names import count
from itemfair.findings import Finding
from itemfair.report.wording import Words, names, verb


def _verdicts(f: Finding, w: Words) -> str:
    n_items, n_review, n_fair = f["n_items"], len(f.items), f["n_fair"]
    if not f["n_tested"]:
        return "No item has a result, so this report says nothing about fairness."
    if not f["n_settled"]:
        return "The data cannot settle which items are fair."
    more = f" {count(f['n_keys'], 'item')} may be keyed wrongly." if f["n_keys"] else ""
    more += f" For {count(f['n_doubtful'], 'item')} the data cannot settle it." if f["n_doubtful"] else ""
    single = f"{n_review:,} of {count(n_items, 'item')} {verb(n_review, 'goes', 'go')} to review"
    if n_sets := f["n_sets"]:
        sets = (
            f"{count(n_sets, 'set')} of items {verb(n_sets, 'leans', 'lean')} one way and "
            f"{verb(n_sets, 'needs', 'need')} review as a whole ({f['n_in_sets']:,} of {count(n_items, 'item')})."
        )
        alone = f"{single} on {verb(n_review, 'its', 'their')} own" if n_review else "No item goes to review on its own"
        return f"{sets} {alone}.{more}"
    if n_review:
        return f"{single}.{more}"
    if n_fair == n_items:
        return f"No item goes to review, and all {n_items:,} are shown to be fair."
    shown = f"{n_fair:,} of {n_items:,} {verb(n_fair, 'is', 'are')}" if n_fair else "none is"
    return f"No item goes to review, {'and' if 2 * n_fair > n_items else 'but'} {shown} shown to be fair.{more}"


def _review(f: Finding, w: Words) -> str:
    n = len(f.items)
    claim = {
        "slope": f"{verb(n, 'has', 'have')} a gap between the groups that changes with {w.trait}",
        "thresholds": f"{verb(n, 'has', 'have')} scores that the groups use differently at equal {w.trait}",
        "either": f"{verb(n, 'has', 'have')} a gap under both defensible anchors, which point it opposite ways",
        "focal": f"{w.favour(f.groups[0], n)} among people of equal {w.trait}",
        "reference": f"{w.favour(f.groups[1], n)} among people of equal {w.trait}",
    }[f["favours"]]
    if f["departs_from"]:
        claim = f"{verb(n, 'departs', 'depart')} from the rest of {f['departs_from']}, and next to them {claim}"
    return f"{count(n, 'item')} {claim}: {names(map(w.item, f.items))}."


def _too_little_data(f: Finding, w: Words) -> str:
    text = f"For {count(len(f.items), 'item')} there is too little data to say: no case for review, "
    text += "but not shown to be fair."
    return text + (
        f" Of these, {names(f['flagged'])} {verb(len(f['flagged']), 'shows', 'show')} some sign of a gap."
        if f["flagged"]
        else ""
    )


def _review_by_term(f: Finding, w: Words) -> str:
    where = f"for {f['term']}" if f["category"] else f"as {f['term']} rises"
    return (
        f"{count(len(f.items), 'item')} {verb(len(f.items), 'is', 'are')} {w.easier if f['rises'] else w.harder} "
        f"{where}, among people alike in {w.trait} and in all else that was tested: {names(map(w.item, f.items))}."
    )


def _chance_reviews(f: Finding, w: Words) -> str:
    text = f"Chance alone sends at most 1 fair item in {1 / f['rate']:.0f} to review, however many ways it is tested"
    text += f": about {f['rate'] * f['n_items']:.0f} here." if f["rate"] * f["n_items"] >= 0.75 else "."
    return text + (f" Flags must also hold at a false discovery rate of {100 * f['fdr']:g}%." if f["fdr"] else "")


def _tally(f: Finding) -> str:
    return names(f"{n:,} “{verdict}”" for verdict, n in f["verdicts"].items())


def _comparisons(f: Finding, w: Words) -> str:
    against = ", against the pool of them all" * f["pooled"]
    return f"Each item has a verdict in each of {f['n_groups']} groups{against}: {_tally(f)}."


def _travels_badly(f: Finding, w: Words) -> str:
    items = names(f"{w.item(item)} in {f['n_groups'][item]}" for item in f.items)
    return f"The items that travel worst, with the number of groups in which each goes to review: {items}."


def _groups_most_affected(f: Finding, w: Words) -> str:
    groups = names(f"{w.group(group)} ({n})" for group, n in f["n_items"].items())
    return f"The groups with the most items for review: {groups}."


SENTENCES = {
    "verdicts": _verdicts,
    "review": _review,
    "key_to_check": "{count} {have} no verdict until the key is checked: {items}.",
    "negligible": "{count} {are} flagged, but the effect is too small to matter: {items}.",
    "unsettled": "{count} {have} no verdict, as it depends on which items are taken to be the fair ones: {items}.",
    "shown_fair": "{count} {are} shown to be fair: any effect is very probably negligible.",
    "no_shift": "{count} {have} no shift that matters. This model does not compare whole curves, so it clears no item.",
    "too_little_data": _too_little_data,
    "assumed_fair": "{count} {were} named as the anchor, and so assumed to be fair: {items}.",
    "untested": "{count} {have} no result, which is no evidence of fairness: {items} ({why}).",
    "among_focal": "{count} that group {group} never saw {are} compared among the groups that did: {items}. A bias "
    "that those groups share cannot be seen, and the gap in the total score leaves such items out.",
    "borderline": "Borderline, so that another run could change the verdict: {items}.",
    "review_by_term": _review_by_term,
    "rest_by_term": lambda f, w: f"By {f['term']}, the {'other ' * f['others']}verdicts are {_tally(f)}.",
    "chance_reviews": _chance_reviews,
    "comparisons": _comparisons,
    "travels_badly": _travels_badly,
    "groups_most_affected": _groups_most_affected,
    "no_dif_model": "No item was tested for fairness: this model assumes that there is no DIF.",
    "too_few_people": "A group has fewer than {fewest} people, who could be recognised, so this report shows no "
    "figures and says nothing about fairness.",
    "small_groups": lambda f, w: (
        f"Nothing is shown about {count(f['n_groups'], 'group')} of fewer than {f['fewest']} people, who could be "
        "recognised. That is no evidence of fairness to them."
    ),
}
