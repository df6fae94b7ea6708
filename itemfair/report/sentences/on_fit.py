"""Where the model does not fit, and how scales go together."""

from itemfair.findings import Finding
from itemfair.report.sentences.on_items import sets_in_words
from itemfair.report.wording import Words, interval, names, number


def _score_misfit(f: Finding, w: Words) -> str:
    who, what = ("", "its results") if f["alone"] else (f" of group {f.groups[0]}", "the difference between groups")
    return (
        f"The total scores{who} are not spread as the model expects: the share below some score is off by "
        f"{f['gap']:.0%} of people. Many at the lowest or highest score, or a mix of populations, can do this. Take "
        f"{what} as rough."
    )


SENTENCES = {
    "score_misfit": _score_misfit,
    "item_misfit": "The model's curve misses the answers by enough to change the verdict for group {group} on: "
    "{items}. Look at the observed averages in the item's plot, and at the other methods, before relying on it.",
    "dependence_misfit": lambda f, w: (
        f"Some items have more in common than {w.noun}: {sets_in_words(f['sets'])}. The model leaves that out, which "
        f"could change the verdict for group {f.groups[0]} on {names(f.items)}. Declare each set with testlets."
    ),
    "other_trait": "{count} cannot be judged until the scales are declared, as the groups' gap in a trait of their own "
    "would pass for unfairness: {items}.",
    "means_misfit": "The features miss the items' mean scores by {error:.0%} of their range, typically. With no item "
    "residual the effects' intervals are then too narrow, so fit one.",
    "scale_correlation": lambda f, w: (
        f"Scales {f['scale']} and {f['other']} correlate at {number(f['correlation'], '.2f')} "
        f"({interval(f['lower'], f['upper'], f['ci_prob'])})."
    ),
}
