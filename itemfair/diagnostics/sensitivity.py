"""Whether the flags depend on the priors, by raising the priors to a power and reweighting the draws.

Kallioinen, N., Paananen, T., Bürkner, P.-C. and Vehtari, A. (2024). Detecting and diagnosing prior and likelihood
sensitivity with power-scaling.
"""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from numpy.typing import NDArray
from scipy.special import softmax

from itemfair.errors import InputError
from itemfair.results.anchors import Anchor
from itemfair.results.dif_tables import shift_table, slope_table
from itemfair.results.posterior import Posterior, pooled

# Reweighting cannot reach far from the draws. The first power that keeps enough of them in play is used.
_POWERS = (2.0, 1.5, 1.25, 1.1, 1.05, 1.01)
_LEAST_SHARE = 0.25
_LEAST_DRAWS = 100
_NUDGES = (0.99, 1.01)  # ArviZ's powers for the derivative


def flag_sensitivity(posterior: Posterior, log_prior: NDArray, anchor: Anchor | None, ci_prob: float) -> pd.DataFrame:
    """A row per flag: the call with the priors as they are, raised to 1 / power, and raised to power."""
    if posterior.n_draws < _LEAST_DRAWS:
        raise InputError(f"Power scaling needs {_LEAST_DRAWS} draws, and this fit has {posterior.n_draws}. Draw more.")
    tables = {"dif": shift_table(posterior, anchor, ci_prob, None)}
    if posterior.spec.settings.dif == "nonuniform":
        tables["slope_dif"] = slope_table(posterior, anchor, ci_prob, None)
    for power in _POWERS:
        weights = {"weaker": _weights(log_prior, 1 / power), "stronger": _weights(log_prior, power)}
        if all(1 / (each**2).sum() >= _LEAST_SHARE * each.size for each in weights.values()):
            break
    below, above = (_weights(log_prior, nudge) for nudge in _NUDGES)
    grouped, parts = posterior.spec.grouped, []
    for name, flags in tables.items():
        tested = flags[flags["flagged"].notna()]
        focal = pd.Index(grouped.focal).get_indexer(tested["focal"])
        item = pd.Index(grouped.data.items).get_indexer(tested["item"])
        draws = posterior.anchored(anchor).values[name][:, :, focal, item]
        found = pd.DataFrame(index=tested.index)
        for side, own in weights.items():
            tails = [(1 - ci_prob) / 2, (1 + ci_prob) / 2]
            lower, upper = np.quantile(pooled(draws), tails, axis=0, weights=own.ravel(), method="inverted_cdf")
            found[f"estimate_{side}"] = own.ravel() @ pooled(draws)
            found[f"flagged_{side}"] = pd.array((lower > 0) | (upper < 0), dtype="boolean")
        found["stable"] = (found["flagged_weaker"] == tested["flagged"]) & (
            found["flagged_stronger"] == tested["flagged"]
        )
        found["prior_sensitivity"] = [
            float(array_stats.power_scale_sense(each, below, above, *_NUDGES)) for each in np.moveaxis(draws, -1, 0)
        ]
        flags = flags.assign(parameter=name, estimate=flags[name])
        first = flags[["item", "focal", "parameter", "estimate", "flagged", "borderline"]]
        parts.append(first.join(found).assign(power=power, note=flags["note"]))
    return pd.concat(parts, ignore_index=True)


def _weights(log_prior: NDArray, power: float) -> NDArray:
    """ArviZ's Pareto-smoothed weights, (chain, draw)."""
    return softmax(array_stats.power_scale_lw(log_prior, alpha=power, axis=(0, 1)))
