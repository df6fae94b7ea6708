"""The computation, what the data added to the model, and odd items."""

from itemfair.findings import Finding
from itemfair.report.wording import Words, names


def _guessing_added(f: Finding, w: Words) -> str:
    floors = " to ".join(dict.fromkeys(f"{f[end]:.2f}" for end in ("lowest", "highest")))
    return f"Even people lowest in {w.trait} get some points, as if by guessing, so the model has floors of {floors}."


def _unused_scores(f: Finding, w: Words) -> str:
    scores = names(f"{item} = {score}" for item in f.items for score in f["scores"][item])
    who = f" in group {f.groups[0]}" if f.groups else ""
    return f"Scores that nobody{who} has, which keep their place on the scale: {scores}."


SENTENCES = {
    "not_converged": lambda f, w: " ".join(["NOT CONVERGED: do not rely on these results.", *f["problems"]]),
    "direction_tie": "As many items run one way as the other, so the data cannot say which end is high. It was taken "
    "from {items}, the first by name. For the other way, name the reversed items with reverse.",
    "guessing_added": _guessing_added,
    "custom_model": "The analyst changed the standard model by hand, adding or altering {additions}.",
    "skew_added": "The distribution of {w.noun} is clearly skewed, so the model allows for that.",
    "unused_scores": _unused_scores,
}
