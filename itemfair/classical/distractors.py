"""Who chooses each option of a keyed item: by band of total score, and by group at equal total score."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr

from itemfair.classical.item_statistics import Totals
from itemfair.data.responses import MISSING
from itemfair.data.small_groups import FEWEST
from itemfair.multiplicity import p_adjust

BANDS = [f"band_{k}" for k in range(1, 6)]
NO_ANSWER, OTHERS = "(no answer)", "(others)"
LEAST_SHARE, LEAST_GAP = 0.05, 0.05
_FROM_TOTALS = [*BANDS, "rest_score", "p_able", "gap", "se", "p"]
_COLUMNS = ["item", "option", "keyed", "group", "people", "share", *_FROM_TOTALS]
_LEVEL = 0.05  # the false discovery rate of each kind of flag
_LIKE_THE_KEY = 2 / 3
_STRATA = 50
_MOST_OPTIONS = 6  # beyond this, rare answers are pooled: they are free text, or combinations of ticks


def option_table(totals: Totals, items: Collection[str] | None = None) -> pd.DataFrame:
    """A row per keyed item, option and group. `ItemAnalysis` describes the columns."""
    data = totals.data
    keyed = [j for j, item in enumerate(data.items) if item in data.key and (items is None or item in items)]
    if not keyed or data.choices is None:
        return pd.DataFrame(columns=[*_COLUMNS, "draws_able", "preferred"]).drop(columns="p_able")
    # Ties are told apart only by rounding error.
    score = (totals.total / np.maximum(totals.n_answered, 1)).round(9)
    bands, strata = (_quantile_classes(score, totals.weights, n) for n in (len(BANDS), _STRATA))
    with np.errstate(divide="ignore", invalid="ignore"):
        rows = [_option_rows(totals, j, data.choices[:, j], bands, strata) for j in keyed]
    table = pd.DataFrame({name: np.concatenate([row[name] for row in rows]) for name in _COLUMNS})
    if totals.grouped.adaptive:
        table[_FROM_TOTALS] = np.nan
    p_able = table.pop("p_able")
    able = (p_adjust(p_able) <= _LEVEL) & (table["share"] >= LEAST_SHARE)
    preferred = (p_adjust(table["p"]) <= _LEVEL) & (table["gap"].abs() >= LEAST_GAP)
    return table.assign(
        draws_able=able.astype("boolean").mask(p_able.isna()),
        preferred=preferred.astype("boolean").mask(table["p"].isna()),
    )


def _quantile_classes(score: NDArray, weights: NDArray, n_classes: int) -> NDArray:
    """Classes of about equal weight, which keep people with the same score together."""
    position = np.unique(score, return_inverse=True)[1]
    weight = np.bincount(position, weights)
    return ((weight.cumsum() - weight / 2) / weight.sum() * n_classes).astype(int)[position]


def _named_options(totals: Totals, j: int, choices: NDArray) -> tuple[list[str], NDArray]:
    """The options that get a row, and each person's position among them."""
    item = totals.data.items[j]
    names, key = [*totals.data.options[item], NO_ANSWER], totals.data.key[item]
    counts = np.bincount(np.where(choices == MISSING, len(names) - 1, choices), minlength=len(names))
    least = max(FEWEST, len(choices) / 100) if len(names) > _MOST_OPTIONS + 1 else 1
    own = [name for name, n in zip(names, counts, strict=True) if n >= (1 if name == NO_ANSWER else least)]
    shown = sorted({*own, *key} - {NO_ANSWER})
    shown += [OTHERS] * any(n and name not in (*own, *key) for name, n in zip(names, counts, strict=True))
    shown += [NO_ANSWER] * (NO_ANSWER in own)
    position = {name: k for k, name in enumerate(shown)}
    return shown, np.array([position.get(name, position.get(OTHERS, 0)) for name in names])[choices]


def _option_rows(totals: Totals, j: int, choices: NDArray, bands: NDArray, strata: NDArray) -> dict[str, NDArray]:
    answers, item, labels = totals.answers(j), totals.data.items[j], totals.labels
    people = answers.people
    names, option = _named_options(totals, j, choices[people])
    groups, weights = totals.grouped.codes[people], totals.weights[people]

    def tally(classes: NDArray, n_classes: int, values: NDArray | None) -> NDArray:
        """(label, class, option)."""
        shape = len(totals.grouped.labels), n_classes, len(names)
        cells = (groups * n_classes + classes) * len(names) + option
        sums = np.bincount(cells, values, int(np.prod(shape))).reshape(shape)
        return np.concatenate([sums.sum(axis=0, keepdims=True), sums])[: len(labels)]

    counted, weighed = (tally(bands[people], len(BANDS), values) for values in (None, weights))
    by_band = np.where(counted.sum(axis=2, keepdims=True) >= FEWEST, weighed / weighed.sum(axis=2)[..., None], np.nan)
    n, chosen = counted.sum(axis=1), weighed.sum(axis=1)

    rest = totals.rest(answers)
    rest = rest - weights @ rest / weights.sum()
    rest /= np.sqrt(weights @ rest**2 / weights.sum())
    rest_score = tally(np.zeros_like(option), 1, weights * rest)[:, 0] / chosen
    # The error of the choosers' mean, less that of everyone's.
    se = np.sqrt(totals.variances(people, option, (rest - rest_score[0, option]) / chosen[0, option], len(names)))
    se *= np.sqrt(1 - chosen[0] / chosen[0].sum())
    freedom = np.minimum(n[0] - 1, totals.freedom[0] if totals.design else np.inf)
    keyed = np.isin(names, totals.data.key[item])
    wrong = ~keyed & ~np.isin(names, [NO_ANSWER, OTHERS]) & (n[0] >= FEWEST)
    p_able = np.full(n.shape, np.nan)
    # A near miss on a hard item draws people just above average. A right answer draws people like the key's.
    bar = np.nanmax([0, *rest_score[0, keyed] * _LIKE_THE_KEY])
    p_able[0] = np.where(wrong, np.where(rest_score[0] > bar, stdtr(freedom, -rest_score[0] / se), 1), np.nan)

    gap, gap_se, p = np.full((3, *n.shape), np.nan)
    by_stratum = tally(strata[people], _STRATA, weights)[1:]
    for g in range(1, len(by_stratum)):
        gap[g + 1], gap_se[g + 1] = _matched_gap(totals, g, by_stratum, people, strata[people], option)
        freedom = totals.design.group_degrees_of_freedom[g] if totals.design else np.inf
        p[g + 1] = 2 * stdtr(freedom, -np.abs(gap[g + 1] / gap_se[g + 1]))

    figures = {"people": n, "share": chosen / chosen.sum(axis=1, keepdims=True)}
    figures |= dict(zip(BANDS, by_band.swapaxes(0, 1), strict=True))
    figures |= {"rest_score": np.where(n >= FEWEST, rest_score, np.nan), "p_able": p_able}
    figures |= {"gap": gap, "se": gap_se, "p": p}
    keys = {
        "item": np.repeat(item, n.size),
        "option": np.repeat(names, len(labels)),
        "group": np.tile(labels, len(names)),
    }
    return keys | {"keyed": keyed.repeat(len(labels))} | {name: each.T.ravel() for name, each in figures.items()}


def _matched_gap(
    totals: Totals, g: int, counts: NDArray, people: NDArray, strata: NDArray, option: NDArray
) -> tuple[NDArray, NDArray]:
    """How much more often group `g` chooses each option than the reference at the same total, and the standard error.

    Strata are weighted as by Mantel and Haenszel. `counts` is (group, stratum, option).
    """
    sizes = counts[[0, g]].sum(axis=2)
    both = np.maximum(sizes.sum(axis=0), 1e-12)
    weight = sizes.prod(axis=0) / both
    pooled = (counts[0] + counts[g]) / both[:, None]
    gap = (counts[g] - sizes[1][:, None] * pooled).sum(axis=0) / weight.sum()
    if not totals.design:
        return gap, np.sqrt(weight * both / np.maximum(both - 1, 1) @ (pooled * (1 - pooled))) / weight.sum()
    groups = totals.grouped.codes[people]
    side = ((groups == g) - (sizes[1] / both)[strata]) * np.isin(groups, (0, g))
    influence = np.zeros((len(totals.weights), len(gap)))
    influence[people] = side[:, None] * (np.eye(len(gap))[option] - pooled[strata]) / weight.sum()
    return gap, np.sqrt(totals.design.variance(influence))
