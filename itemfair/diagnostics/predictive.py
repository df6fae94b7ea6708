"""Predictive checks: where the real data stand among data simulated from the model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.names import count, listing
from itemfair.diagnostics.replicates import LEAST_PER_PAIR, Replicator, Summaries
from itemfair.models.specification import Specification

LEVEL = 0.05  # for each of the three checks as a whole
# Replicates keep each person's items and draw a new ability, which parts the two.
ADAPTIVE = (
    "items were chosen by ability, so the totals and correlations of replicates cannot be compared with the data's"
)


@dataclass(frozen=True, eq=False, repr=False)
class Checks:
    """Tables that compare the data with replicates.

    `expected`, `lower` and `upper` are the replicates' mean and central 95%. `p` is the share of replicates that are as
    extreme as the data, and `p_adj` the share in which any row of the table is. A row is `flagged` if `p_adj` is at
    most 0.05, so a model that is right seldom has any flag in a table. An `adaptive` test cannot be checked in this
    way, and its figures are blank.

    Attributes
    ----------
    kind : {"prior", "posterior"}
    scores : pandas.DataFrame
        People by total score: group, lowest, highest (the totals in the row), observed, expected, lower, upper.
    groups : pandas.DataFrame
        The fit of each of those distributions: group, people, z, p, p_adj, flagged, note.
    bands : pandas.DataFrame
        Each item's mean score by band of total score: item, band, people, observed, expected, lower, upper.
    items : pandas.DataFrame
        Each item's fit over the bands: item, people, z, p, p_adj, flagged, note.
    pairs : pandas.DataFrame
        The correlation of two items within bands, the most surprising first: item, other, people, observed, expected,
        lower, upper, z, p, p_adj, flagged, note.
    """

    kind: str
    draws: int
    people: int  # in the fit; `groups` has the number that were checked
    converged: bool
    adaptive: bool
    scores: pd.DataFrame
    groups: pd.DataFrame
    bands: pd.DataFrame
    items: pd.DataFrame
    pairs: pd.DataFrame

    def __repr__(self) -> str:
        if self.adaptive:
            return f"{self.kind.capitalize()} predictive check: could not be run, as {ADAPTIVE}."
        checked, n_items = int(self.groups["people"].sum()), len(self.items)
        who = count(checked, "person") + (f", drawn at random from {self.people:,}" if checked < self.people else "")
        pairs = self.pairs["item"] + " with " + self.pairs["other"]
        lines = [
            *([] if self.converged else ["NOT CONVERGED: do not rely on these results."]),
            f"{self.kind.capitalize()} predictive check: {count(self.draws, 'replicate')} of {who}.",
            _verdict("Score distribution", self.groups, self.groups["group"], "group"),
            _verdict("Item fit by score band", self.items, self.items["item"], "item"),
            _verdict("Item-pair dependence", self.pairs, pairs, "pair"),
        ]
        if left_out := n_items * (n_items - 1) // 2 - len(pairs):
            lines.append(
                f"  Not checked: {count(left_out, 'pair')}, answered by under {LEAST_PER_PAIR} people or far apart."
            )
        return "\n".join(lines)


def check[C: Checks](
    result: type[C],
    kind: str,
    spec: Specification,
    draws: Mapping[str, NDArray],
    rng: np.random.Generator,
    *,
    converged: bool = True,
) -> C:
    """Simulate a replicate from each draw (draw, ...) of the model's variables, and compare."""
    replicator = Replicator(spec, rng)
    adaptive = spec.grouped.adaptive
    summaries = replicator.summaries({name: values[:0] for name, values in draws.items()} if adaptive else draws)
    tables = [*_scores(replicator, summaries), *_items(replicator, summaries), _pairs(replicator, summaries)]
    if adaptive:
        tables = [_blanked(table) for table in tables]
    if kind == "posterior":
        tables = [table.assign(converged=converged) for table in tables]
    return result(kind, len(summaries.totals) - 1, len(spec.data.persons), converged, adaptive, *tables)


def _blanked(table: pd.DataFrame) -> pd.DataFrame:
    """A table that was made with no replicates, less the data's own figures, and with the reason."""
    blanks = {"observed": np.nan, "note": f"not checked: {ADAPTIVE}"}
    return table.assign(**{name: value for name, value in blanks.items() if name in table})


def _scores(replicator: Replicator, summaries: Summaries) -> tuple[pd.DataFrame, pd.DataFrame]:
    labels, totals = replicator.spec.grouped.labels, summaries.totals
    rows = _rows(group=labels, lowest=replicator.bin_starts)
    rows["highest"] = rows["lowest"] + replicator.bin_width - replicator.unit
    # The root of a count has a variance near 0.25. The floor keeps one person with a rare score from dominating.
    roots = np.sqrt(totals)
    misfit = ((roots - roots.mean(axis=0)) ** 2 / np.maximum(roots.var(axis=0), 0.25)).sum(axis=-1)
    groups = pd.DataFrame({"group": labels, "people": totals[0].sum(axis=1)})
    return rows.join(_envelope(totals)), groups.join(_judge(np.cbrt(misfit), two_sided=False))


def _items(replicator: Replicator, summaries: Summaries) -> tuple[pd.DataFrame, pd.DataFrame]:
    means, answers = summaries.means.swapaxes(1, 2), summaries.answers.swapaxes(1, 2).astype(int)
    names = replicator.spec.data.items
    rows = _rows(item=names, band=np.arange(means.shape[-1]) + 1).assign(people=answers[0].ravel())
    filled = np.nan_to_num(means)
    centre = (answers * filled).sum(axis=0) / np.maximum(answers.sum(axis=0), 1)
    squares = answers * (filled - centre) ** 2
    # One slip in a band where an item is nearly always right must not count as a misfit of many SDs.
    typical = squares.mean(axis=0)
    misfit = (squares / (typical + 0.25 * typical.mean(axis=-1, keepdims=True) + 1e-12)).sum(axis=-1)
    items = pd.DataFrame({"item": names, "people": answers[0].sum(axis=1)})
    return rows.join(_envelope(means)), items.join(_judge(np.cbrt(misfit), two_sided=False))


def _pairs(replicator: Replicator, summaries: Summaries) -> pd.DataFrame:
    names, (one, other) = np.array(replicator.spec.data.items), replicator.pairs
    table = pd.DataFrame({"item": names[one], "other": names[other], "people": replicator.pair_sizes})
    table = table.join(_envelope(summaries.correlations)).join(_judge(summaries.correlations, two_sided=True))
    return table.sort_values("z", key=np.abs, ascending=False, kind="stable", ignore_index=True)


def _rows(**levels: object) -> pd.DataFrame:
    return pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(index=False)


def _envelope(values: NDArray) -> pd.DataFrame:
    """From (set, ...), a row for each of the rest. Replicates in which it does not exist are skipped."""
    flat = values.reshape(len(values), values[0].size).astype(float)
    replicates = pd.DataFrame(flat[1:])
    lower, upper = replicates.quantile([0.025, 0.975]).to_numpy().reshape(2, -1)
    return pd.DataFrame({"observed": flat[0], "expected": replicates.mean(), "lower": lower, "upper": upper})


def _judge(statistic: NDArray, *, two_sided: bool) -> pd.DataFrame:
    """Rank the data among all sets (set, row), row by row and against each set's most extreme row.

    The data take part in the mean and SD, so that they are on the same footing as a replicate.
    """
    sd = statistic.std(axis=0)
    varies = sd > 1e-9
    z = (statistic - statistic.mean(axis=0)) / np.where(varies, sd, np.inf)
    extreme = np.abs(z) if two_sided else z
    worst = extreme.max(axis=1, initial=-np.inf, keepdims=True)
    table = pd.DataFrame(
        {"z": z[0], "p": (extreme >= extreme[0]).mean(axis=0), "p_adj": (worst >= extreme[0]).mean(axis=0)}
    )
    table["flagged"] = pd.array(table["p_adj"] <= LEVEL, dtype="boolean")
    table.loc[~varies] = np.nan
    return table.assign(note=np.where(varies, "", "not checked: the same in every replicate"))


def _verdict(title: str, table: pd.DataFrame, names: pd.Series, noun: str) -> str:
    checked, flagged = int(table["flagged"].notna().sum()), names[table["flagged"].fillna(False)]
    if not checked:
        return f"{title}: could not be checked."
    if flagged.empty:
        return f"{title}: no misfit found in {count(checked, noun)}."
    return f"{title}: misfit in {len(flagged):,} of {count(checked, noun)}: {listing(flagged)}."
