"""Keys, passages, speed, random responders, and doubt about the link."""

from itemfair.findings import Finding
from itemfair.report.wording import Words


def _anchors_disagree(f: Finding, w: Words) -> str:
    (one, other), (first, second) = f["gaps"], f["impacts"]
    return (
        f"For group {f.groups[0]}, the gap in the total score is {one:+.2f} points under one defensible anchor and "
        f"{other:+.2f} under the other, and the difference in {w.trait} is {first:+.2f} or {second:+.2f}."
    )


SENTENCES = {
    "reversed_items": "{count} {are} scored against the rest, so that people higher in {w.trait} score lower: {items}. "
    "Check the key, or name them as reversed.",
    "miskeyed_in_group": "In group {group} alone, {count} {are} scored against the rest: {items}. Check its key.",
    "weak_items": "{count} {are} weak, and hardly related to {w.trait}: {items}.",
    "check_key": "{count} cannot be cleared until the key is checked: {items}.",
    "no_shift": "{count} {have} no shift that matters, but this model did not compare whole curves.",
    "thin_link": "Groups {group} and {reference} are linked by only {count}, so one unfair item among them would move "
    "the difference in {w.trait}, the gap in the total score and every verdict.",
    "link_doubt": "For group {group}, even the ordinary items differ a little. The intervals include the error of "
    "having these items and not others: {link_error:.2f} standard deviations.",
    "anchors_disagree": _anchors_disagree,
    "speed": "Speed is the likely cause for {items}: {focal_share:.0%} of group {group} did not get that far, against "
    "{reference_share:.0%} of group {reference}. If speed is not meant to count, leave unreached items unscored "
    "(--skip-unreached).",
    "random_responders": "About {share:.0%} of group {group} seem to answer at random. The model allows for that, and "
    "its figures describe the others.",
    "testlets_added": "{items} depend on each other, as on one passage, and were taken together as {testlet}.",
    "bundle_gap": "Taken together, the items of {testlet} ({items}) give group {group} {points:+.2f} points against "
    "group {reference} at equal {w.trait} (interval {lower:+.2f} to {upper:+.2f}).",
}
