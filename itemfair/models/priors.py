"""Prior scales."""

import math
from dataclasses import asdict, dataclass
from numbers import Real

from itemfair.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Priors:
    """Scales of the priors, on the scale of the link.

    Attributes
    ----------
    discrimination : float
        Slopes have a normal prior, and most are kept positive. Its SD is learnt, and this is the scale of the
        half-normal prior on that SD, or on the slope if all are equal.
    easiness : float
        SD of the normal prior on each item's easiness, or on their mean in the LLTM.
    dif : float
        Scale of the zero-sum normal prior on each focal group's shifts.
    slope_dif : float
        The same for the differences between focal and reference slopes, as shares of the mean slope.
    threshold_dif : float
        SD of the normal prior on how much wider the gap between two thresholds is for a focal group: a log ratio
        (graded), or in probits (partial credit).
    impact : float
        SD of the normal prior on each focal group's mean ability.
    ability_sd : float
        SD of the normal prior on the logarithm of each focal group's ability SD.
    gap : float
        For the gaps between an ordinal item's thresholds: the mean of a gamma prior of shape 2 (graded), or the SD of
        a normal prior (partial credit).
    guessing_mean, guessing_weight : float
        Mean, and sum of the two parameters, of the beta prior on each guessing floor.
    regression : float
        SD of the normal prior on the effect of one SD of a person covariate.
    effects : float
        SD of the normal prior on the effect of an item feature, from its lowest value to its highest.
    residual_sd : float
        Scale of the half-normal prior on the SD of the LLTM's item residuals.
    testlet_sd : float
        Mean of the gamma prior, of shape 2, on each testlet's loading in probits: its SD, for items of slope 1.
    random_share : float
        Mean of the beta prior on the share of each group who answer at random.

    Examples
    --------
    >>> fair.Priors(dif=0.3, impact=2.0).dif
    0.3
    """

    discrimination: float = 3.0
    easiness: float = 5.0
    dif: float = 1.0
    slope_dif: float = 0.5
    threshold_dif: float = 0.2
    impact: float = 3.0
    ability_sd: float = 0.5
    gap: float = 2.0
    guessing_mean: float = 0.2
    guessing_weight: float = 25.0
    regression: float = 1.0
    effects: float = 5.0
    residual_sd: float = 1.0
    testlet_sd: float = 0.8
    random_share: float = 0.08

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            share = name in ("guessing_mean", "random_share")
            if not isinstance(value, Real) or not 0 < float(value) < (1 if share else math.inf):
                wanted = "between 0 and 1" if share else "a positive number"
                raise InputError(f"The prior's {name} is {value!r}, but must be {wanted}.")
            object.__setattr__(self, name, float(value))
