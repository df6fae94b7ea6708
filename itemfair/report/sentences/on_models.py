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


def _model_in_doubt(f: Finding, w: Words) -> str:
    features = {"guessing": "guessing", "skew": "a skewed distribution", "random_responders": "random answers"}
    rival = f"with {names(features[name] for name in f['rival'])}" if f["rival"] else "with nothing added"
    return (
        f"The model is in doubt: one {rival} suits the answers about as well, and moves the average {w.trait} of "
        f"group {f.groups[0]} by {f['moves']:.2f} standard deviations. Widen that group's interval by as much."
    )


SENTENCES = {
    "model_in_doubt": _model_in_doubt,
    "not_converged": lambda f, w: " ".join(["NOT CONVERGED: do not rely on these results.", *f["problems"]]),
    "direction_tie": "As many items run one way as the other, so the data cannot say which end is high. It was taken "
    "from {items}, the first by name. For the other way, name the reversed items with reverse.",
    "guessing_added": _guessing_added,
    "custom_model": "The analyst changed the standard model by hand, adding or altering {additions}.",
    "skew_added": "The distribution of {w.noun} is clearly skewed, so the model allows for that.",
    "unused_scores": _unused_scores,
}
