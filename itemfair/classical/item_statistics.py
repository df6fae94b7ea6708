"""Means, item-rest correlations, omissions and reliability, in each group.

Sums run over the answers that were given. With none missing they are the textbook's figures. Otherwise a person's rest
score is their mean on the other items, each taken from its own mean, so that people with different booklets compare.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from itemfair.data.blanks import booklets
from itemfair.data.groups import Grouped
from itemfair.data.responses import MISSING

EVERYONE = "all"
_FEW_GROUPS = 4  # up to this many, a matrix product sums by group faster than counting does


@dataclass(frozen=True, eq=False)
class ItemAnswers:
    """The people who have a score on one item. `deviation` is in points from the item's mean."""

    people: NDArray
    codes: NDArray
    deviation: NDArray


class Totals:
    """Each person's total on one scale, with the weights and groups that every statistic shares."""

    def __init__(self, grouped: Grouped) -> None:
        self.grouped, self.data, self.design = grouped, grouped.data, grouped.data.design and grouped.data.design.capped
        data, n = self.data, len(grouped.codes)
        self.weights = self.design.weights if self.design else np.ones(n)
        self.columns = np.ascontiguousarray(data.scores.T)
        self.steps = np.array([scale[1] - scale[0] if len(scale) > 1 else 1 for scale in data.categories])
        self.total, self.n_answered = np.zeros(n), np.zeros(n)
        for j in range(len(data.items)):
            answers = self.answers(j)
            self.total[self.index(answers.people)] += answers.deviation
            self.n_answered[self.index(answers.people)] += 1

    @cached_property
    def labels(self) -> list[str]:
        """The rows of each sum: everyone, then the groups if there are several."""
        groups = list(self.grouped.labels) if self.grouped.focal else []
        return ["all groups" if EVERYONE in groups else EVERYONE, *groups]

    @cached_property
    def freedom(self) -> NDArray:
        """Under a design, the degrees of freedom of each label's figures. A few heavy weights leave few."""
        assert self.design is not None
        everyone = replace(self.design, groups=None).own_degrees_of_freedom
        return np.append(everyone, self.design.own_degrees_of_freedom)[: len(self.labels)]

    def answers(self, j: int) -> ItemAnswers:
        people = np.flatnonzero(self.columns[j] != MISSING)
        codes, weights = (each[self.index(people)] for each in (self.columns[j], self.weights))
        mean = weights @ codes / weights.sum() if len(people) else 0.0
        return ItemAnswers(people, codes, (codes - mean) * self.steps[j])

    def rest(self, answers: ItemAnswers) -> NDArray:
        people = self.index(answers.people)
        return (self.total[people] - answers.deviation) / np.maximum(self.n_answered[people] - 1, 1)

    def sums(self, people: NDArray | slice, *values: NDArray | float, weighted: bool = True) -> NDArray:
        """The total (value, label) of each of `values`, which have an entry for each of `people`."""
        people = self.index(people)
        groups, n = self.grouped.codes[people], len(self.grouped.labels)
        weights = self.weights[people] if weighted and self.design else 1.0
        columns = [np.broadcast_to(each, groups.shape) for each in values]
        if n <= _FEW_GROUPS:
            members = (groups == np.arange(n)[:, None]) * weights
            sums = np.array([members @ np.ascontiguousarray(each, float) for each in columns])
        else:
            sums = np.array([np.bincount(groups, weights * each, n) for each in columns], dtype=float)
        return np.column_stack([sums.sum(axis=1), sums])[:, : len(self.labels)]

    def index(self, people: NDArray | slice) -> NDArray | slice:
        """Everyone is a slice, which copies nothing."""
        return slice(None) if isinstance(people, slice) or len(people) == len(self.weights) else people

    def variances(self, people: NDArray, classes: NDArray, influence: NDArray, n_classes: int) -> NDArray:
        """The sampling variance of the weighted total of `influence` within each class of `people`."""
        if not self.design:
            return np.bincount(classes, influence**2, n_classes)
        table = np.zeros((len(self.weights), n_classes))
        table[people, classes] = influence
        if not self.design.uneven:
            return self.design.variance(table)
        # A few heavy people who happen to agree show no spread, so the class's own spread at its effective size counts.
        weights = self.weights[people]
        total, squares, spread = (
            np.bincount(classes, weights * each, n_classes) for each in (1, weights, influence**2)
        )
        return np.maximum(self.design.variance(table), spread * squares / np.where(total > 0, total, 1))

    def by_label(self, people: NDArray) -> list[tuple[NDArray, slice]]:
        """For everyone and then for the groups: each person's row, and the rows that are meant."""
        parts = [(np.zeros(len(people), dtype=int), slice(0, 1))]
        return parts + [(self.grouped.codes[people] + 1, slice(1, None))] * (len(self.labels) > 1)


def item_table(totals: Totals) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per item and group, and the reliability in each group."""
    data, n, everyone = totals.data, len(totals.weights), slice(None)
    with np.errstate(divide="ignore", invalid="ignore"):
        rows = [_item_rows(totals, j) for j in range(len(data.items))]
        items = pd.DataFrame({name: np.concatenate([row[name] for row in rows]) for name in rows[0]})
        # Alpha needs deviations from each group's own means, for everyone and then for the groups.
        alphas = [_Alpha(totals, row_of) for row_of, _ in totals.by_label(np.arange(n))]
        parts = [(alpha, meant) for alpha, (_, meant) in zip(alphas, totals.by_label(np.arange(0)), strict=True)]
        dropped = np.hstack([alpha.if_dropped()[:, meant] for alpha, meant in parts])
        reliability = pd.concat([alpha.table()[meant] for alpha, meant in parts], ignore_index=True)
        items = items.assign(alpha_if_dropped=dropped.ravel(), **_omissions(totals))
    if totals.grouped.adaptive:
        # A blank is then an item that was not chosen, so omissions cannot be counted either.
        items[["item_rest", "alpha_if_dropped", "omitted", "unreached"]] = np.nan
        reliability[reliability.columns.drop("items")] = np.nan
    reliability.insert(0, "people", totals.sums(everyone, totals.n_answered > 0, weighted=False)[0].astype(int))
    reliability.insert(0, "group", totals.labels)
    return items, reliability


def _item_rows(totals: Totals, j: int) -> dict[str, NDArray]:
    answers, scale, n_labels = totals.answers(j), totals.data.categories[j], len(totals.labels)
    people, x = answers.people, answers.codes * totals.steps[j]
    n = totals.sums(people, 1.0, weighted=False)[0]
    weight, mean, square = totals.sums(people, 1.0, x, x**2)
    mean = mean / weight
    sd = np.sqrt(np.maximum(square / weight - mean**2, 0) * n / (n - 1))
    variance = np.zeros(n_labels)
    for row, _ in totals.by_label(people):
        variance += totals.variances(people, row, (x - mean[row]) / weight[row], n_labels)
    others, rest = totals.n_answered[people] > 1, totals.rest(answers)
    sums = totals.sums(people, *(others * each for each in (1.0, x, rest, x**2, rest**2, x * rest)))
    mx, mr, xx, rr, xr = sums[1:] / sums[0]
    spread = (xx - mx**2) * (rr - mr**2)
    return {
        "item": np.repeat(totals.data.items[j], n_labels),
        "group": np.array(totals.labels),
        "people": n.astype(int),
        "mean": scale[0] + mean,
        "se": np.where(n > 1, np.sqrt(variance * (1 if totals.design else n / (n - 1))), np.nan),
        "sd": sd,
        "share_of_range": mean / (scale[-1] - scale[0] or np.nan),
        "item_rest": np.where(spread > 1e-14, (xr - mx * mr) / np.sqrt(spread), np.nan),
    }


def _omissions(totals: Totals) -> dict[str, NDArray]:
    """Shares of those who were given the item, as far as a column such as the booklet tells who they were."""
    omitted, unreached = (np.ascontiguousarray(each.T) for each in (totals.data.omitted, totals.data.unreached))
    given = np.ones(omitted.shape, dtype=bool)
    if omitted.mean(axis=1).max() > 0.05:
        for _, j, unseen in booklets(~omitted, totals.data.covariates):
            given[j] &= ~unseen
    shares = []
    for seen, blank, late in zip(given, omitted, unreached, strict=True):
        people = np.flatnonzero(seen & blank)
        shares.append(totals.sums(people, ~late[people], late[people]) / totals.sums(np.flatnonzero(seen), 1.0))
    return dict(zip(("omitted", "unreached"), np.hstack(shares), strict=True))


class _Alpha:
    """Coefficient alpha, from the mean variance and the mean covariance of the answers that each person gave."""

    def __init__(self, totals: Totals, row: NDArray) -> None:
        self.totals, self.row, self.k = totals, row, totals.n_answered
        self.sum, self.squares = np.zeros(len(row)), np.zeros(len(row))
        for j in range(len(totals.columns)):
            people, deviation = self._deviations(j)
            self.sum[people] += deviation
            self.squares[people] += deviation**2
        self.parts = np.array([self.sum**2 - self.squares, self.k * (self.k - 1), self.squares, self.k, self.k > 0])
        self.sums = totals.sums(slice(None), *self.parts)

    def _deviations(self, j: int) -> tuple[NDArray | slice, NDArray]:
        answers = self.totals.answers(j)
        weight, total = self.totals.sums(answers.people, 1.0, answers.deviation)
        people = self.totals.index(answers.people)
        return people, answers.deviation - (total / weight)[self.row[people]]

    @staticmethod
    def _of(products: NDArray, pairs: NDArray, squares: NDArray, answers: NDArray, people: NDArray) -> NDArray:
        covariance, length = products / pairs, answers / people
        return length * covariance / (squares / answers + (length - 1) * covariance)

    def if_dropped(self) -> NDArray:
        """(item, label)."""
        alphas = []
        for j in range(len(self.totals.columns)):
            people, x = self._deviations(j)
            k = self.k[people]
            lost = self.totals.sums(people, 2 * x * (self.sum[people] - x), 2 * (k - 1), x**2, 1.0, k == 1)
            alphas.append(np.where(self.sums[1] - lost[1] > 1e-6, self._of(*(self.sums - lost)), np.nan))
        return np.array(alphas)

    def table(self) -> pd.DataFrame:
        totals, row, sums = self.totals, self.row, self.sums
        alpha, length = self._of(*sums), sums[3] / sums[4]
        # Alpha is a function of five totals, so its slope in each gives every person's influence.
        slopes = np.array([self._of(*(sums + 1e-20j * unit[:, None])).imag / 1e-20 for unit in np.eye(5)])
        influence = np.nan_to_num((slopes[:, row] * self.parts).sum(axis=0))
        se = np.sqrt(totals.variances(np.arange(len(row)), row, influence, len(alpha)))
        n = totals.sums(slice(None), self.k > 0, weighted=False)[0]
        freedom = totals.freedom if totals.design else n - 1
        # The interval is symmetric in log(1 - alpha), which is much nearer to normal.
        stretch = np.exp(np.minimum(stdtrit(freedom, 0.975) * se / (1 - alpha), 20))
        sd = np.sqrt(length * (sums[2] / sums[3] + (length - 1) * sums[0] / sums[1]) * n / (n - 1))
        columns = {"items": length, "sd": sd, "alpha": alpha, "lower": 1 - (1 - alpha) * stretch}
        return pd.DataFrame(columns | {"upper": 1 - (1 - alpha) / stretch, "sem": sd * np.sqrt(1 - alpha)})
