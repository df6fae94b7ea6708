"""What DIF is measured against, and doubts about it."""

from itemfair.findings import Finding
from itemfair.report.wording import Words, names


def anchor_in_words(anchor: str | tuple[str, ...]) -> str:
    if isinstance(anchor, tuple):
        return f"the named items {names(anchor)}"
    return "the fair majority of items (robust anchor)" if anchor == "robust" else "the average item (mean anchor)"


def _opening(f: Finding) -> str:
    return f"For group {f.groups[0]}{', in the slopes' if f['term'] == 'slope_dif' else ''},"


def _flag_rule(f: Finding, w: Words) -> str:
    control = f", at a false discovery rate of {100 * f['fdr']:g}%" if f["fdr"] else ""
    return (
        f"Differential item functioning (DIF) is measured against {anchor_in_words(f['anchor'])}, "
        f"and flagged where the {100 * f['ci_prob']:g}% interval excludes zero{control}."
    )


def _rival_anchors(f: Finding, w: Words) -> str:
    return (
        f"{_opening(f)} the data support two rival anchor sets: {names(f.items)}; and {names(f['rival'])}. "
        "Statistics cannot tell which set is the fair one. Judge by their content, and name it as the anchor."
    )


def _no_fair_majority(f: Finding, w: Words) -> str:
    return (
        f"{_opening(f)} there is no fair majority: only {len(f.items)} of {f['n_items']} items agree on one group "
        "difference, so which items are flagged depends on the anchor. Name items that you trust as the anchor."
    )


SENTENCES = {
    "flag_rule": _flag_rule,
    "rival_anchors": _rival_anchors,
    "no_fair_majority": _no_fair_majority,
    "mean_anchor": "Items are compared with the average item (the mean anchor). If bias leans one way, that makes fair "
    "items look unfair. The whole-test gap is near zero by construction. It is no evidence that the test is fair.",
}
