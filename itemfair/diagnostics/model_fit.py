"""The checks of fit that every analysis gets. Misfit is a finding only if it is clear and could change a verdict."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import kolmogi, ndtri

from itemfair.diagnostics.banded_fit import Tally, distribution_gap, gap_errors, tallies
from itemfair.findings import REVIEW, Finding
from itemfair.models.specification import Specification
from itemfair.results.posterior import Posterior
from itemfair.results.verdicts import DOUBTFUL
from itemfair.selection.proposals import trait_findings

_LEVEL = 0.05  # for each check, over all its items and groups
_LEAST_ERROR = 0.01  # of an item's range
_CLEAR_OF_A_SET = 2.0**2  # a lower bar than for an item, as the set itself is already beyond doubt
_LEAST_DISTRIBUTION_GAP = 0.05
_LEAST_MEAN_ERROR = 0.03  # of an item's range, as a root mean square over the items


def fit_findings(posterior: Posterior, effects: pd.DataFrame | None, ci_prob: float) -> Iterator[Finding]:
    """Several traits, the distribution of scores, and items and sets of items. `effects` is the table of verdicts."""
    spec = posterior.spec
    if spec.grouped.adaptive:
        # Each check compares totals with those of people who were given the same items whatever their ability.
        yield Finding("adaptive_fit", "note")
        return
    if spec.selection.structure.scales:
        # Every other kind of misfit would follow from this one.
        yield from trait_findings(spec.selection.structure, spec.grouped.all_items)
        return
    sets = _unmodelled(spec)
    data, model = posterior.once("tallies", lambda: tallies(spec, posterior.mean_parameters, sets))
    for g, group in enumerate(spec.grouped.labels):
        gap, scaled = distribution_gap(data, model, g)
        if gap >= _LEAST_DISTRIBUTION_GAP and scaled > kolmogi(_LEVEL / len(spec.grouped.labels)):
            yield Finding("score_misfit", "caution", groups=[group], gap=gap, alone=not spec.grouped.focal)
    if effects is not None:
        yield from _moved_verdicts(posterior, effects, ci_prob, sets, gap_errors(data, model))
    elif spec.settings.features and not spec.settings.item_residual:
        yield from _unexplained(data, model)


def _unmodelled(spec: Specification) -> list[list[int]]:
    """The dependent sets, but for those that lie within one of the model's testlets."""
    sets = [[spec.data.items.index(item) for item in each.items] for each in spec.selection.structure.sets]
    return [each for each in sets if spec.testlet_codes[each].min() < 0 or np.ptp(spec.testlet_codes[each])]


def _moved_verdicts(
    posterior: Posterior, effects: pd.DataFrame, ci_prob: float, sets: list[list[int]], errors: tuple[NDArray, NDArray]
) -> Iterator[Finding]:
    grouped, ((level, tilt), (variance, tilt_variance)) = posterior.spec.grouped, errors
    items, signs = np.array(grouped.data.items), np.sign(np.sum(posterior.mean_parameters.slope, axis=0))
    table = effects.set_index(["focal", "item"]).reindex(pd.MultiIndex.from_product([grouped.focal, items]))
    points, sd, size, flagged, span, cutoff = (
        table[name].to_numpy(float, na_value=np.nan).reshape(level.shape)
        for name in ("points", "sd", "size", "flagged", "range", "cutoff")
    )
    gap, level, sd, negligible = signs * points / span, signs * level, sd / span, cutoff / span
    verdict = table["verdict"].to_numpy().reshape(gap.shape)
    clear = ndtri(_LEVEL / 2 / errors[0].size) ** 2

    def calls(gap: NDArray) -> NDArray:
        """Shown to be small, flagged and perhaps not small, or neither."""
        margin = ndtri((1 + ci_prob) / 2) * sd
        return np.select([np.abs(gap) + margin < negligible, np.abs(gap) > margin], [0, 1], 2)

    def moves(error: NDArray) -> NDArray:
        # A total measures the trait with error, so only part of a misfit shows. The call is tried at a half more.
        changed = (calls(gap) != calls(gap + error)) | (calls(gap) != calls(gap + 1.5 * error))
        return changed & (np.abs(error) >= np.maximum(sd / 2, _LEAST_ERROR))

    # Dependence gives one error to a whole set, and another to the items in none.
    set_of = np.zeros(len(items), dtype=int)
    for k, members in enumerate(sets, start=1):
        set_of[members] = k
    together, seen = set_of[:, None] == np.arange(len(sets) + 1), np.isfinite(gap)
    sizes = np.maximum(seen.astype(int) @ together, 1)
    shared, shared_variance = ((level * seen) @ together / sizes, (variance * seen) @ together / sizes**2)
    shared, shared_variance = shared[:, set_of], shared_variance[:, set_of]
    own = level - shared
    # What the anchor's items share goes into the impact.
    shared = shared - np.ma.median(np.ma.masked_where(flagged != 0, shared), axis=1).filled(0)[:, None]
    makes_slope = (
        (tilt**2 > clear * tilt_variance) & (verdict == REVIEW) & (np.abs(tilt) >= np.maximum(size, negligible) / 2)
    )
    splits_anchor = (verdict == DOUBTFUL) & (np.abs(shared) >= _LEAST_ERROR)
    found = {
        "dependence_misfit": (shared**2 > _CLEAR_OF_A_SET * shared_variance) & (moves(shared) | splits_anchor),
        "item_misfit": ((own**2 > clear * variance) & moves(own)) | (makes_slope & (set_of == 0)),
    }
    named = [tuple(items[members].tolist()) for members in sets]
    for kind, moved in found.items():
        for g in np.flatnonzero(moved.any(axis=1)):
            yield Finding(
                kind, "caution", items=items[moved[g]], groups=(grouped.focal[g], grouped.reference), sets=named
            )


def _unexplained(data: Tally, model: Tally) -> Iterator[Finding]:
    """Without an item residual, features that miss the items' means get intervals that are too narrow."""
    people = data.count.sum(axis=(1, 2))
    observed, expected = (
        (each.count * each.mean).sum(axis=(1, 2)) / each.count.sum(axis=(1, 2)) for each in (data, model)
    )
    excess = np.mean((observed - expected) ** 2 - 0.5 / people)  # twice the most that sampling gives
    if excess > _LEAST_MEAN_ERROR**2:
        yield Finding("means_misfit", "caution", error=float(np.sqrt(np.mean((observed - expected) ** 2))))
