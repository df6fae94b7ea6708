"""How people were sampled, and the covariance that this gives to any total over them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itemfair.data.uneven_weights import Unevenness, are_uneven, cap, describe, effective_size
from itemfair.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class SurveyDesign:
    """Sampling weights, with clusters and strata or with replicate weights.

    Clusters count as drawn with replacement within strata, as in R's survey package.

    Attributes
    ----------
    weights : float array (person,)
        Positive, with mean 1.
    clusters : int array (person,)
        Each person's cluster. Where none was declared, each person is one.
    strata : int array (person,)
    sampled : int array (stratum,)
        How many clusters each stratum had in the whole sample, which a selection of people does not change.
    replicates : float array (person, replicate) or None
        The relative change that each replicate makes to the weights, times the root of its factor in the variance.
    description : str
        The design in words, with the columns that declared it.
    groups : int array (person,) or None
        The groups being compared, reference first. `split_groups` sets them.
    labels : tuple of str
        Their names.
    """

    weights: NDArray[np.float64]
    clusters: NDArray[np.int64]
    strata: NDArray[np.int64]
    sampled: NDArray[np.int64]
    replicates: NDArray[np.float64] | None
    description: str
    groups: NDArray[np.int64] | None = None
    labels: tuple[str, ...] = ()

    def select(self, persons: Any) -> SurveyDesign:
        """The design of some people, given by a mask or by positions."""
        weights = self.weights[persons]
        return replace(
            self,
            weights=weights / weights.mean() if weights.size else weights,
            clusters=self.clusters[persons],
            strata=self.strata[persons],
            replicates=None if self.replicates is None else self.replicates[persons],
            groups=None if self.groups is None else self.groups[persons],
        )

    def comparing(self, groups: NDArray[np.int64], labels: Sequence[str]) -> SurveyDesign:
        """The design for comparing these groups. A group whose sampling error it cannot show is refused."""
        design = replace(self, groups=groups, labels=tuple(labels))
        for name, members in zip(labels, design._members, strict=True):
            if not len(members):  # the pool
                continue
            changes = None if self.replicates is None else self.replicates[members]
            if np.ptp(self.clusters[members]) == 0 or (changes is not None and np.ptp(changes, axis=0).max() < 1e-6):
                raise InputError(
                    f"Group {name!r} lies in a single cluster ({self.description}), so the group cannot be told from "
                    "that cluster and its sampling error is unknown. Merge it with another group, or leave it out."
                )
        return design

    @cached_property
    def capped(self) -> SurveyDesign:
        """The same design, but where a few weights are nearly all of a group's, they are cut back. See `cap`."""
        weights = self.weights.copy()
        for members in self._members:
            weights[members] = np.minimum(weights[members], cap(weights[members]))
        return self if np.array_equal(weights, self.weights) else replace(self, weights=weights / weights.mean())

    @cached_property
    def in_full(self) -> SurveyDesign:
        """The capped design with a mean weight of 1 in each group, so that a small country's sample counts in full."""
        if self.groups is None:
            return self
        weights = self.capped.weights
        totals, sizes = np.bincount(self.groups, weights), np.bincount(self.groups)
        return replace(self, weights=weights * sizes[self.groups] / totals[self.groups])

    @cached_property
    def balanced(self) -> SurveyDesign:
        """The design as a model's likelihood takes it: `in_full`, but uneven weights add up to their effective size.

        The posterior is then about as wide as the sample warrants, and the prior has its due share in it. Otherwise
        a few people, counted hundreds of times, would put the estimates at extremes that no stretching can undo.
        """
        if self.groups is None:
            return self
        return replace(self, weights=self.in_full.weights / self.discount[self.groups])

    @cached_property
    def discount(self) -> NDArray[np.float64]:
        """For each group, the design effect of its capped weights if they are uneven, and otherwise 1."""
        by_group = self.capped._weights_by_group()
        return np.array([len(each) / effective_size(each) if are_uneven(each) else 1.0 for each in by_group])

    @property
    def discount_of_comparisons(self) -> NDArray[np.float64]:
        """The same (focal,) for each group's difference from the reference, whose variance is the sum of theirs."""
        variance = np.array([1 / len(members) if len(members) else 0.0 for members in self._members])
        discounted = variance * self.discount
        return (discounted[1:] + discounted[0]) / (variance[1:] + variance[0])

    @cached_property
    def uneven(self) -> dict[str, Unevenness]:
        """The groups whose weights are uneven, by label. That of a sample with no groups is empty."""
        by_group = self._weights_by_group()
        labels = self.labels if len(self.labels) > 1 else [""] * len(by_group)
        return {label: Unevenness.of(each) for label, each in zip(labels, by_group, strict=True) if are_uneven(each)}

    def of_groups(self, *groups: int) -> SurveyDesign:
        """The design of these groups alone, in full, which are numbered from 0 in the order given."""
        assert self.groups is not None
        people = np.isin(self.groups, groups)
        codes = (self.groups[people, None] == groups).argmax(axis=1)
        return replace(self.select(people), groups=codes, labels=()).in_full

    @property
    def is_weighted(self) -> bool:
        """Whether the weights differ."""
        return bool(np.ptp(self.weights) > 1e-12)

    @property
    def is_clustered(self) -> bool:
        """Whether people were not drawn one by one, as far as the design says."""
        return self.replicates is not None or len(self._layout[1]) < len(self.weights)

    def rows(self, influence: ArrayLike) -> NDArray[np.float64]:
        """Rows R such that R'R is the design's covariance of the weighted totals, ``weights @ influence``.

        A group's own estimates absorb part of its clusters' errors, the more so the fewer they are. Once `groups` is
        set, each group's values are scaled up so that the variance of its mean is unbiased when people in a cluster
        are alike.

        Parameters
        ----------
        influence : array (person, ...)
            Each person's unweighted contribution to some estimates.

        Returns
        -------
        array (row, ...)
            A row per replicate, or about one per cluster.
        """
        values = np.asarray(influence, dtype=float)
        rows = self._contrasts(values.reshape(len(values), -1), self.corrected_weights)
        return rows.reshape(len(rows), *values.shape[1:])

    def covariance(self, influence: ArrayLike) -> NDArray[np.float64]:
        """The covariance (k, k) of the weighted totals of `influence` (person, k)."""
        rows = self.rows(influence)
        return rows.T @ rows

    def variance(self, influence: ArrayLike) -> NDArray[np.float64]:
        """The variance (...) of each weighted total of `influence` (person, ...)."""
        return np.square(self.rows(influence)).sum(axis=0)

    def row_weights(self, most: int) -> tuple[int, Callable[[int], NDArray[np.float64]]]:
        """The number of rows, and a function from a row to the weights (person,) whose totals make it up.

        If there are more than `most` rows, they give way to that many random sums, with the same R'R on average.
        """
        position, strata = self._layout
        absent = self.sampled - np.bincount(strata, minlength=len(self.sampled))
        partial = np.flatnonzero((absent > 0) & (absent < self.sampled))
        n_rows = len(strata) + len(partial) if self.replicates is None else self.replicates.shape[1]
        weights, factor = self.corrected_weights, np.sqrt(self.sampled / (self.sampled - 1))[strata]

        def weights_of(row: int) -> NDArray[np.float64]:
            if n_rows <= most:
                mix = 1.0 * (np.arange(n_rows) == row)
            else:
                mix = (np.random.default_rng(row).integers(2, size=n_rows, dtype=bool) - 0.5) * (2 / np.sqrt(most))
            if self.replicates is not None:
                return weights * (self.replicates @ mix)
            sums = np.bincount(strata, mix[: len(strata)], len(self.sampled))
            sums[partial] += np.sqrt(absent[partial]) * mix[len(strata) :]
            return weights * (factor * (mix[: len(strata)] - (sums / self.sampled)[strata]))[position]

        return min(n_rows, most), weights_of

    def inflation(self, gains: NDArray) -> float:
        """What to divide a weighted log-likelihood ratio by, from each person's unweighted part in it. At least 1."""
        gains = gains - np.average(gains, weights=self.weights)
        effect = self.variance(gains) / max(self.weights @ gains**2, np.finfo(float).tiny)
        return max(float(effect), 1.0) * float(self.widening.min()) ** 2

    @cached_property
    def corrected_weights(self) -> NDArray[np.float64]:
        """The weights times the small-sample correction of each person's group, as `rows` applies them."""
        return self.weights if self.groups is None else self.weights / np.sqrt(self._precision[1])[self.groups]

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Clusters less strata, or the number of independent replicates."""
        if self.replicates is not None:
            spread = np.linalg.eigvalsh(self.replicates.T @ self.replicates)
            return float(np.count_nonzero(spread > 1e-6 * spread[-1]))
        strata = self._layout[1]
        return float(max(len(strata) - len(np.unique(strata)), 1))

    @cached_property
    def group_degrees_of_freedom(self) -> NDArray[np.float64]:
        """Satterthwaite's degrees of freedom (group,): the reference's own, then each focal group's against it.

        They are fewer than `degrees_of_freedom` when a group lies in few clusters, or a few carry most of its weight.
        """
        variance, _, own = self._precision
        welch = (variance + variance[0]) ** 2 / (variance**2 / own + variance[0] ** 2 / own[0])
        return np.minimum(np.append(own[0], welch[1:]), self.degrees_of_freedom)

    @property
    def own_degrees_of_freedom(self) -> NDArray[np.float64]:
        """Satterthwaite's degrees of freedom (group,) for each group's own figures."""
        return np.minimum(self._precision[2], self.degrees_of_freedom)

    @property
    def widening(self) -> NDArray[np.float64]:
        """The factor (group,) on a standard error that turns its normal 95% interval into the t interval."""
        from scipy.special import ndtri, stdtrit

        return stdtrit(self.group_degrees_of_freedom, 0.975) / ndtri(0.975)

    def __repr__(self) -> str:
        line = f"Survey design: {self.description}."
        # Until groups are set, weights may be uneven only between countries, which does no harm.
        if any(self.groups is not None or each.n_heavy for each in self.uneven.values()):
            return f"{line} {describe(self.uneven)}"
        return line

    def _weights_by_group(self) -> list[NDArray[np.float64]]:
        return [self.weights[members] for members in self._members]

    @cached_property
    def _layout(self) -> tuple[NDArray, NDArray]:
        """Each person's position among the clusters that are present, and the stratum of each of those."""
        _, first, position = np.unique(self.clusters, return_index=True, return_inverse=True)
        return position, self.strata[first]

    @cached_property
    def _members(self) -> list[NDArray]:
        groups = np.zeros(len(self.weights), dtype=np.int64) if self.groups is None else self.groups
        return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])

    def _contrasts(self, values: NDArray, weights: NDArray) -> NDArray[np.float64]:
        if self.replicates is not None:
            return self.replicates.T @ (values * weights[:, None])
        position, strata = self._layout
        totals = _sums(values, position, len(strata), weights)
        means = _sums(totals, strata, len(self.sampled), np.ones(len(strata))) / self.sampled[:, None]
        factor = self.sampled / (self.sampled - 1)
        totals -= means[strata]
        totals *= np.sqrt(factor)[strata, None]
        # A cluster with nobody selected still counts, with a total of zero.
        absent = self.sampled - np.bincount(strata, minlength=len(self.sampled))
        partial = (absent > 0) & (absent < self.sampled)
        return np.vstack([totals, -np.sqrt(absent * factor)[partial, None] * means[partial]])

    @cached_property
    def _precision(self) -> NDArray[np.float64]:
        """For each group's mean: its variance, and the share of that which the uncorrected estimate keeps, if only
        clusters vary; and the estimate's degrees of freedom if only people do."""
        found: list[tuple[Any, ...]] = []
        for members in self._members:
            if not len(members):  # the pool, which has next to no error, or a small group that a selection missed
                found.append((1e-12, 1.0, self.degrees_of_freedom))
                continue
            own = self.select(members)
            share = own.weights / len(members)
            position, strata = own._layout
            totals = np.bincount(position, share)
            variance = totals @ totals
            of_share, of_part = own._contrasts(np.c_[np.ones(len(share)), totals[position] / variance], share).T
            kept = np.clip(1 - 2 * of_share @ of_part + of_share @ of_share, 0.1, 1)
            if own.replicates is None:
                n, part = self.sampled, np.bincount(position, share**2) / (share @ share)
                sums, squares = (np.bincount(strata, part**power, len(n)) for power in (1, 2))
                count = 1 / np.sum((n * (n - 2) * squares + sums**2) / (n - 1) ** 2)
            else:
                spread = own.replicates.T @ (own.replicates * share[:, None] ** 2)
                count = np.trace(spread) ** 2 / max(np.sum(spread**2), np.finfo(float).tiny)
            found.append((variance, kept, max(count * kept, 1.0)))
        return np.array(found).T


def refuse_design(design: SurveyDesign | None, method: str, remedy: str) -> None:
    """For a method that can only treat people as independent and equally weighted."""
    if design:
        raise InputError(f"{method} cannot allow for the survey design ({design.description}). {remedy}")


def _sums(values: NDArray, codes: NDArray, n_codes: int, weights: NDArray) -> NDArray[np.float64]:
    from scipy.sparse import csc_array  # reading a file does not need SciPy

    return csc_array((weights, codes, np.arange(len(codes) + 1)), shape=(n_codes, len(codes))) @ values
