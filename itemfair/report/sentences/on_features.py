"""What item features explain."""

from itemfair.data.names import count
from itemfair.findings import Finding
from itemfair.report.wording import Words, decimals, interval

_ONE_UNIT = {"probit": "84%", "logit": "73%"}


def _features_explain(f: Finding, w: Words) -> str:
    return (
        f"The features explain {f['r2']:.0%} of the variance of {w.easiness} between items "
        f"({interval(f['lower'], f['upper'], f['ci_prob'], '.0%')}). "
        f"Items depart from their prediction with an SD of {f['residual_sd']:.2f}."
    )


def _regression_explains(f: Finding, w: Words) -> str:
    subject = f"DIF for group {f.groups[0]}" if f.groups else w.easiness
    return f"Over {count(f['n_items'], 'item')}, {subject} ~ {f['formula']} has R² = {f['r2']:.2f}."


def _feature_effect(f: Finding, w: Words) -> str:
    # A positive shift is harder, and a positive easiness easier.
    side = w.easier if (f["estimate"] > 0) != bool(f.groups) else w.harder
    whom = f" for group {f.groups[0]} at equal {w.trait}" if f.groups else ""
    places = f".{decimals([f['sd']])}f"
    ends = interval(min(abs(f["lower"]), abs(f["upper"])), max(abs(f["lower"]), abs(f["upper"])), f["ci_prob"], places)
    return f"{f['term']} goes with items that are {side}{whom}, by {abs(f['estimate']):{places}} ({ends})."


def _effect_units(f: Finding, w: Words) -> str:
    return (
        f"Effects are in {f['link']}s: adding one turns an even chance of the higher score into "
        f"{_ONE_UNIT[f['link']]}. A term such as format[essay] compares that category of a feature with its first "
        "category, and a number's effect is for one unit of it. They describe these items, and do not prove a cause."
    )


SENTENCES = {
    "features_explain": _features_explain,
    "no_item_residual": "With no item residual there is no R². Intervals assume that the features explain everything.",
    "regression_explains": _regression_explains,
    "feature_effect": _feature_effect,
    "more_effects": "The table has more clear effects: {terms}.",
    "unclear_effects": "No clear effect: {terms}.",
    "effect_units": _effect_units,
    "inflated_r2": "This fit already pulls {w.easiness} towards {formula}, which inflates R².",
}
