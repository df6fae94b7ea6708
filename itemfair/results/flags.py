"""Which shifts are flagged, and which of those calls a rerun could change."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from itemfair.checks import check_probability
from itemfair.data.groups import Grouped
from itemfair.models.covariate_cells import CovariateCells
from itemfair.multiplicity import p_adjust
from itemfair.results.intervals import summarise

MCSES = 3  # a call is borderline if this many Monte Carlo standard errors would flip it
POWER = 0.8
_NO_DOUBT = 1e-9  # a lone anchor item's shift is zero by definition, give or take rounding


@dataclass(frozen=True, eq=False)
class Levels:
    """The rows of a table of DIF: the focal groups, or the terms of dif_by, by the items."""

    column: str
    names: tuple[str, ...]
    testable: NDArray[np.bool_]  # (level, item)
    items: tuple[str, ...]
    all_items: tuple[str, ...]  # with those that were left out
    reasons: Mapping[str, str]  # why each of those was

    @classmethod
    def of(cls, grouped: Grouped, dif_by: CovariateCells | None = None) -> Levels:
        reasons = {name: each.reason for each in grouped.data.exclusions if each.kind == "item" for name in each.names}
        levels = ("term", dif_by.terms, dif_by.testable) if dif_by else ("focal", grouped.focal, grouped.testable)
        return cls(*levels, grouped.data.items, grouped.all_items, reasons)

    def reason(self, name: str, item: str) -> str:
        unseen = (
            f"nobody in group {name} answered it"
            if self.column == "focal"
            else f"all who answered it are alike in {name}"
        )
        return f"not estimable: {self.reasons.get(item, unseen)}"


def flag_table(
    draws: NDArray, name: str, levels: Levels, ci_prob: float, fdr: float | None, anchor_error: NDArray | float = 0.0
) -> pd.DataFrame:
    """A row for every level and item, untested ones too, from draws (chain, draw, level, item)."""
    if fdr is not None:
        check_probability("fdr", fdr, 0.05)
    focal, item = np.nonzero(levels.testable)
    draws = draws[:, :, focal, item]
    table = summarise(draws, name, ci_prob)
    tested = (table["sd"] > _NO_DOUBT).to_numpy()
    table["detectable"] = table["sd"].where(tested) * (ndtri((1 + ci_prob) / 2) + ndtri(POWER))
    table["anchor_error"] = np.broadcast_to(anchor_error, levels.testable.shape)[focal, item]
    calls = _by_interval if fdr is None else _by_fdr
    flagged, borderline = calls(draws[..., tested], table[tested], ci_prob, fdr) if tested.any() else ([], [])
    for column, values in (("flagged", flagged), ("borderline", borderline)):
        table[column] = pd.Series(values, index=np.flatnonzero(tested), dtype="boolean")
    table["note"] = np.where(tested, "", "not tested: it is the only anchor item")
    table.index = pd.MultiIndex.from_arrays([np.array(levels.names)[focal], np.array(levels.items)[item]])

    table = table.reindex(pd.MultiIndex.from_product([levels.names, levels.all_items], names=[levels.column, "item"]))
    absent = table["note"].isna()
    table.loc[absent, "note"] = [levels.reason(*row) for row in table.index[absent]]
    columns = ["item", levels.column, name, "sd", "lower", "upper", "flagged", "borderline", "detectable", "note"]
    return table.reset_index()[columns]


def _by_interval(draws: NDArray, table: pd.DataFrame, ci_prob: float, _: float | None) -> tuple[NDArray, NDArray]:
    lower, upper, tail = table["lower"].to_numpy(), table["upper"].to_numpy(), (1 - ci_prob) / 2
    nearer = np.where(np.abs(lower) < np.abs(upper), lower, upper)
    borderline = np.zeros(len(table), bool)
    for row in np.flatnonzero(np.abs(nearer) < 0.5 * table["sd"] + MCSES * table["anchor_error"]):
        prob = tail if nearer[row] == lower[row] else 1 - tail
        mcse = array_stats.mcse(draws[..., row], 0, 1, method="quantile", prob=prob)
        borderline[row] = abs(nearer[row]) < MCSES * np.hypot(mcse, table["anchor_error"].iloc[row])
    return (lower > 0) | (upper < 0), borderline


def _by_fdr(draws: NDArray, table: pd.DataFrame, _: float, fdr: float | None) -> tuple[NDArray, NDArray]:
    """Benjamini-Hochberg on two-sided posterior tail areas, among the items whose interval also excludes zero."""
    # Draws cannot resolve a tiny tail, and a normal curve can miss a long one, so take the larger of the two.
    beyond = np.minimum((draws > 0).mean(axis=(0, 1)), (draws < 0).mean(axis=(0, 1)))
    z = np.minimum(np.abs(draws.mean(axis=(0, 1))) / table["sd"].to_numpy(), -ndtri(beyond))
    mcse = np.sqrt((1 + z**2 / 2) / array_stats.ess(draws, 0, 1, method="tail", prob=(0.05, 0.95)))
    error = MCSES * np.hypot(mcse, (table["anchor_error"] / table["sd"]).to_numpy())
    fewest, flagged, most = (
        np.asarray(p_adjust(2 * ndtr(-np.maximum(z + nudge, 0)), "BH")) <= fdr for nudge in (-error, 0, error)
    )
    outside, on_the_line = _by_interval(draws, table, _, fdr)
    return flagged & outside, ((most & ~fewest) & outside) | (most & on_the_line)


def noting(table: pd.DataFrame, rows: pd.Series, note: str) -> pd.DataFrame:
    """The table with a further note on some rows."""
    return table.assign(note=table["note"].mask(rows, (table["note"] + f"; {note}").str.removeprefix("; ")))
