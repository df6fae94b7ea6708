"""Posterior summaries: means and credible intervals."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from numpy.typing import NDArray

from itemfair.checks import check_probability


def summarise(draws: NDArray, name: str, ci_prob: float) -> pd.DataFrame:
    """Mean (as `name`), sd, lower and upper of draws (chain, draw, ...), a row for each of the rest in C order."""
    check_probability("ci_prob", ci_prob, 0.95)
    draws = draws.reshape(*draws.shape[:2], -1)
    lower, upper = np.asarray(array_stats.eti(draws, ci_prob, axis=(0, 1))).T
    return pd.DataFrame(
        {name: draws.mean(axis=(0, 1)), "sd": draws.std(axis=(0, 1), ddof=1), "lower": lower, "upper": upper}
    )
