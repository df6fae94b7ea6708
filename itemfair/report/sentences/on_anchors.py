"""What DIF is measured against, and doubts about it."""

from itemfair.findings import Finding
from itemfair.report.page import number
from itemfair.report.wording import Words, names


def anchor_in_words(anchor: str | tuple[str, ...]) -> str:
    if isinstance(anchor, tuple):
        return f"the named items {names(anchor)}"
    return "the fair majority of items (robust anchor)" if anchor == "robust" else "the average item (mean anchor)"


def _opening(f: Finding) -> str:
    if f["term"] == "dif_by":
        return f"For {f['by']},"
    return f"For group {f.groups[0]}{', in the slopes' if f['term'] == 'slope_dif' else ''},"


def _flag_rule(f: Finding, w: Words) -> str:
    parts = names({"shift": "overall level", "gap": "thresholds"}.get(part, part) for part in f["parts"])
    anchor = anchor_in_words(f["anchor"])
    return f"Differential item functioning (DIF) in each item's {parts} is measured against {anchor}."


def _anchors_disagree(f: Finding, w: Words) -> str:
    gaps, impacts = (" or ".join(number(each, "+.2f") for each in f[name]) for name in ("gaps", "impacts"))
    return (
        f"The two defensible anchors disagree about group {f.groups[0]}: the gap in the total score is {gaps} points, "
        f"and the difference in {w.trait} {impacts} standard deviations."
    )


def _rival_anchors(f: Finding, w: Words) -> str:
    return (
        f"{_opening(f)} the data support two rival anchor sets: {names(f.items)}; and {names(f['rival'])}. "
        "Statistics cannot tell which set is the fair one. Judge by their content, and name it as the anchor."
    )


def _no_fair_majority(f: Finding, w: Words) -> str:
    return (
        f"{_opening(f)} there is no fair majority: only {len(f.items)} of {f['n_items']} items agree on one group "
        "difference, so some verdicts depend on the anchor. Name items that you trust as the anchor."
    )


SENTENCES = {
    "anchors_disagree": _anchors_disagree,
    "thin_link": "The figures for group {group} rest on a link of only {count}, so one unfair item could move them.",
    "link_doubt": "Much of that interval is doubt about the link: with other items like these, the difference would "
    "typically move by {link_error:.2f} standard deviations. More people would not narrow that part.",
    "flag_rule": _flag_rule,
    "rival_anchors": _rival_anchors,
    "no_fair_majority": _no_fair_majority,
    "mean_anchor": "Items are compared with the average item (the mean anchor). If bias leans one way, that makes fair "
    "items look unfair. The whole-test gap is near zero by construction. It is no evidence that the test is fair.",
}
