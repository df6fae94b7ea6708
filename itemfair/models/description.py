"""A model in words."""

from itemfair.models.specification import Specification


def describe(spec: Specification) -> str:
    """One line on the model, then one on its priors."""
    settings, priors = spec.settings, spec.settings.priors
    floor = "estimated guessing floors" if settings.guessing is True else f"guessing {floors_in_words(spec)}"
    traits = {
        f"{settings.link} link": True,
        f"{settings.slopes} slopes": True,
        {"graded": "graded response", "gpcm": "generalised partial credit"}[settings.ordinal]: "gap" in spec.variables,
        floor: settings.guessing,
        f"skewed ability ({skews_in_words(spec)})": spec.skews.any(),
        {"uniform": "uniform DIF", "nonuniform": "DIF in shifts and slopes", None: "no DIF"}[
            settings.dif
        ]: spec.grouped.focal,
        "equal variances" if settings.equal_variance else "a variance for each group": spec.grouped.focal,
        f"easiness ~ {settings.features}": settings.features,
        "an item residual": settings.item_residual,
        f"ability ~ {settings.covariates}": settings.covariates,
    }
    hit, miss = priors.guessing_mean * priors.guessing_weight, (1 - priors.guessing_mean) * priors.guessing_weight
    laws = {
        "common_discrimination": f"HalfNormal({priors.discrimination:g})",
        "discrimination": settings.slopes == "free" and f"Normal(0, {priors.discrimination:g}) with a positive sum",
        "mean_easiness": f"Normal(0, {priors.easiness:g})",
        "effects": f"Normal(0, {priors.effects:g}) per range",
        "residual_sd": f"HalfNormal({priors.residual_sd:g})",
        "easiness": not settings.features and f"Normal(0, {priors.easiness:g})",
        "gap": f"Gamma(2, mean {priors.gap:g})" if settings.ordinal == "graded" else f"Normal(0, {priors.gap:g})",
        "guessing": f"Beta({hit:g}, {miss:g})",
        "dif_centred": f"ZeroSumNormal({priors.dif:g})",
        "slope_dif_centred": f"ZeroSumNormal({priors.slope_dif:g})",
        "impact_centred": f"Normal(0, {priors.impact:g})",
        spec.sd_name: f"LogNormal(0, {priors.ability_sd:g})",
        "regression": f"Normal(0, {priors.regression:g}) per SD",
    }
    stated = [f"{name} ~ {laws[name]}" for name in spec.variables if laws.get(name)]
    return f"{', '.join(trait for trait, applies in traits.items() if applies)}.\nPriors: {'; '.join(stated)}."


def detections(spec: Specification) -> list[str]:
    """A sentence on each thing that the data added to the model."""
    sentences = {
        "guessing": "Even the weakest people get some answers right, as if by guessing, so the model has "
        f"{floors_in_words(spec)}.",
        "skew": f"Ability is clearly skewed ({skews_in_words(spec)}), so the model allows for that.",
    }
    return [sentences[name] for name in spec.settings.detected]


def floors_in_words(spec: Specification) -> str:
    floors = spec.floors[spec.items.n_categories == 2]
    ends = dict.fromkeys(f"{end:.2f}" for end in (floors.min(initial=1), floors.max(initial=0)))
    return f"floors fixed at {' to '.join(ends)}"


def skews_in_words(spec: Specification) -> str:
    return ", ".join(f"{name} {skew:+.2f}" for name, skew in zip(spec.grouped.labels, spec.skews, strict=True))
