"""How the groups differ in the trait, and in the total score."""

from itemfair.data.names import count
from itemfair.findings import Finding
from itemfair.report.page import number
from itemfair.report.wording import Words, interval


def _gap(f: Finding) -> str:
    focal, reference = f.groups
    if f["lower"] <= 0 <= f["upper"]:
        ends = interval(f["lower"], f["upper"], f["ci_prob"], "+.2f")
        return f"there is no clear gap: {number(f['gap'], '+.2f')} points for group {focal} ({ends})"
    low, high = sorted([abs(f["lower"]), abs(f["upper"])])
    return (
        f"group {focal} gets {abs(f['gap']):.2f} points {'more' if f['gap'] > 0 else 'less'} "
        f"than {Words().called(reference)} ({interval(low, high, f['ci_prob'])})"
    )


def _impact(f: Finding, w: Words) -> str:
    sign, side = (1, "above") if f["impact"] >= 0 else (-1, "below")
    low, high = sorted([sign * f["lower"], sign * f["upper"]])
    return (
        f"In {w.trait}, group {f.groups[0]} averages {abs(f['impact']):.2f} standard deviations {side} group "
        f"{f.groups[1]} ({interval(low, high, f['ci_prob'])})"
        + (", which cannot be told from no difference." if low <= 0 else ". Such a difference is not in itself unfair.")
    )


def _gap_at_cut(f: Finding, w: Words) -> str:
    unreached = "the gap cannot be estimated: hardly anybody has that expected total"
    return f"At the cut score of {f['cut']:g}, {_gap(f) if f['reached'] else unreached}."


def _range_of_means(f: Finding, w: Words) -> str:
    low, high = (f"{number(f[end][1], '+.2f')} ({w.group(f[end][0])})" for end in ("lowest", "highest"))
    return (
        f"In {w.trait}, the groups' averages run from {low} to {high} standard deviations, measured from "
        f"{w.called(w.group(f['reference']))}. Such differences are not in themselves unfair."
    )


def _means_moved(f: Finding, w: Words) -> str:
    group, by = f["most"]
    return (
        f"Allowing for DIF moves the average of group {w.group(group)} the most, by {number(by, '+.2f')} standard "
        f"deviations. A group's linking error, from having these items and not others, is typically "
        f"{f['link_error']:.2f}."
    )


SENTENCES = {
    "means_moved": _means_moved,
    "range_of_means": _range_of_means,
    "impact": _impact,
    "totals_in_doubt": "The gap in the total score and the difference in {w.trait} depend on the choice of anchor.",
    "total_gap": lambda f, w: f"On the total score, at equal {w.trait}, {_gap(f)}.",
    "gap_at_cut": _gap_at_cut,
    "gap_without_flagged": lambda f, w: f"Without the {count(len(f.items), 'flagged item')}, {_gap(f)}.",
    "shared_bias_unseen": "The gap is measured against the items taken to be fair. A bias shared by every item cannot "
    "be seen, and the gap among those items alone is near zero by construction.",
    "total_of_analysed": "Totals and the cut score count only the {n_items:,} items analysed.",
    "total_of_seen": "The gap for {group} leaves out {count} that they never saw.",
    "total_of_reference": "The gaps leave out {count} that group {group} never saw. Totals and the cut score count "
    "them as the other groups answered them.",
    "total_of_complete": "Totals are for a person who answers every item, and many people here answered fewer.",
}
