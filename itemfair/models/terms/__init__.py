"""The terms that models are built from. `term.py` says what each provides."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from itemfair.models.predictor import Predictor
from itemfair.models.terms.covariate_dif import CovariateDIF
from itemfair.models.terms.easiness import Easiness
from itemfair.models.terms.features import Features
from itemfair.models.terms.floors import Floors
from itemfair.models.terms.impact import Impact
from itemfair.models.terms.pool import Pool
from itemfair.models.terms.random_responders import RandomResponders
from itemfair.models.terms.regression import Regression
from itemfair.models.terms.shifts import Shifts
from itemfair.models.terms.slope_dif import SlopeDIF
from itemfair.models.terms.slopes import Slopes
from itemfair.models.terms.term import Term, Values
from itemfair.models.terms.testlets import ProportionalTestlets, Testlets
from itemfair.models.terms.threshold_dif import ThresholdDIF
from itemfair.models.terms.thresholds import Thresholds

# In the order in which they build the predictor.
TERMS: tuple[type[Term], ...] = (
    Slopes,
    Easiness,
    Features,
    Thresholds,
    Floors,
    Shifts,
    SlopeDIF,
    ThresholdDIF,
    Impact,
    Pool,
    Regression,
    CovariateDIF,
    Testlets,
    ProportionalTestlets,
    RandomResponders,
)


def predictor(terms: Iterable[Term], values: Values, xp: Any = np) -> Predictor:
    """What the terms add up to, at given values of their variables and constants."""
    built = Predictor(xp)
    for term in terms:
        term.contribute(values, built)
    return built
