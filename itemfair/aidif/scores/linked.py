"""DIF in score points under one scorer, and its change between scorers, measured against the fair majority of items.

A noisy scorer's items follow no 2PL, and a 2PL fitted to them is closest to the truth where its group's abilities
lie. So curves are compared on average over abilities between the two groups, not by their parameters.
"""

from dataclasses import dataclass

import numpy as np

from itemfair.aidif.linking import Link, link, median_shift
from itemfair.aidif.scores.curves import Curves

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()


@dataclass(frozen=True, eq=False)
class ScoreDIF:
    """The focal group's expected score minus the reference group's at equal ability, for some items.

    `influence` has a row for each of `people`. `anchor` holds the items' slopes in points and the doubt in the link.
    """

    items: np.ndarray
    dif: np.ndarray
    people: np.ndarray
    influence: np.ndarray
    anchor: Link

    @property
    def covariance(self) -> np.ndarray:
        return self.influence.T @ self.influence + self.anchor.doubt * np.outer(
            self.anchor.loading, self.anchor.loading
        )


def score_dif(reference: Curves, focal: Curves, items: np.ndarray) -> ScoreDIF:
    """Link the groups' means and variances on the fair items, and compare every item's expected score."""
    groups = {-1: reference, 1: focal}
    stretch, stretch_rows = _link_spread(groups, items)

    def compare(impact: float) -> tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]]:
        gap, rise, rows = np.zeros(len(items)), np.zeros((len(items), len(_NODES))), {}
        for sign, curves in groups.items():
            expected, change = curves.expected(items, _NODES - sign * (impact + stretch * _NODES) / 2)
            gap += sign * expected @ _WEIGHTS
            rise += curves.fit.slope[curves.position(items), None] * change[:, 1:].sum(axis=1) / 2
            rows[sign] = curves.jacobian(items, sign * change @ _WEIGHTS)
        by_stretch = -rise @ (_WEIGHTS * _NODES)
        return gap, rise @ _WEIGHTS, {sign: rows[sign] + np.outer(by_stretch, stretch_rows[sign]) for sign in groups}

    impact = 0.0
    for _ in range(4):
        impact += np.clip(median_shift(*compare(impact)[:2]), -1.5, 1.5)
    for _ in range(2):
        gap, loading, rows = compare(impact)
        anchor = link(gap, loading, _covariance(groups, rows))
        impact += anchor.shift
    influence = np.vstack([curves.fit.influence(anchor.remove(rows[sign])) for sign, curves in groups.items()])
    return ScoreDIF(items, anchor.remove(gap), np.r_[reference.people, focal.people], influence, anchor)


def _link_spread(groups: dict[int, Curves], items: np.ndarray) -> tuple[float, dict[int, np.ndarray]]:
    """The groups' difference in SD over their mean SD, from the slopes, and its derivative in each one's parameters."""
    slope = {sign: curves.fit.slope[curves.position(items)] for sign, curves in groups.items()}
    gap, loading = slope[1] - slope[-1], (slope[1] + slope[-1]) / 2
    guess, rows = median_shift(gap, loading), {}
    for sign, curves in groups.items():
        by_slope = np.zeros((len(items), curves.points.shape[1]))
        by_slope[:, 0] = sign - guess / 2
        rows[sign] = curves.jacobian(items, by_slope)
    found = link(gap, loading, _covariance(groups, rows))
    return found.shift, {sign: found.weights @ rows[sign] for sign in groups}


def _covariance(groups: dict[int, Curves], rows: dict[int, np.ndarray]) -> np.ndarray:
    return np.sum([rows[sign] @ curves.fit.covariance @ rows[sign].T for sign, curves in groups.items()], axis=0)


def cross_covariance(human: ScoreDIF, ai: ScoreDIF) -> np.ndarray:
    """Cov(human DIF, AI DIF): the cross-product of the influence of the people whom both scored."""
    _, first, second = np.intersect1d(human.people, ai.people, assume_unique=True, return_indices=True)
    return human.influence[first].T @ ai.influence[second]


def change_in_dif(human: ScoreDIF, ai: ScoreDIF, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The items in both, the AI's DIF minus the DIF that it inherits from the answers, and its variance."""
    items, h, a = np.intersect1d(human.items, ai.items, return_indices=True)
    loading = ai.anchor.loading[a]
    # A scorer who flattens an item's curve shrinks its DIF in proportion, which is no bias. The bounds keep the
    # ratio sane for items that hardly discriminate.
    inherited = np.clip(loading / human.anchor.loading[h], 0, 1.5)
    shared = inherited[:, None] * cross[np.ix_(h, a)]
    covariance = ai.covariance[np.ix_(a, a)] + np.outer(inherited, inherited) * human.covariance[np.ix_(h, h)]
    covariance -= shared + shared.T
    change = ai.dif[a] - inherited * human.dif[h]
    anchor = link(change, loading, covariance)
    return items, anchor.remove(change), np.diag(anchor.remove_from_covariance(covariance))
