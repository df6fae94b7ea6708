"""DIF in score points under one scorer, and its change between scorers, measured against the fair majority of items.

A noisy scorer's items follow no 2PL, and a 2PL fitted to them is closest to the truth where its group's abilities
lie. So curves are compared on average over abilities between the two groups, not by their parameters, and after
allowing for the floor and ceiling that noise gives them.
"""

from dataclasses import dataclass

import numpy as np

from itemfair.aidif.linking import Link, link, median_shift
from itemfair.audit.influence import Pair
from itemfair.audit.items.asymptotes import Asymptotes, Bends, shared_asymptotes
from itemfair.audit.items.score_curves import NODES, WEIGHTS, Curves

_LEVEL, _TILT = range(2)


@dataclass(frozen=True, eq=False)
class ScoreDIF:
    """The focal group's expected score minus the reference group's at equal ability, for some items.

    `rows` are those of `Pair.rows`. `anchor` holds the items' slopes in points and the doubt in the link.
    """

    items: np.ndarray
    dif: np.ndarray
    rows: np.ndarray
    anchor: Link

    @property
    def covariance(self) -> np.ndarray:
        return self.rows.T @ self.rows + self.anchor.doubt * np.outer(self.anchor.loading, self.anchor.loading)


def score_dif(reference: Curves, focal: Curves, items: np.ndarray, pair: Pair) -> ScoreDIF:
    """Link the groups' means and variances on the fair items, and compare every item's expected score."""
    groups = {-1: Bends(reference, items), 1: Bends(focal, items)}
    asymptotes = shared_asymptotes(*groups.values())
    impact = stretch = 0.0
    for _ in range(5):
        gaps = _compare(groups, asymptotes, impact, stretch)
        impact += np.clip(median_shift(gaps.value[_LEVEL], gaps.by_impact[_LEVEL]), -1.5, 1.5)
        stretch = np.clip(stretch + median_shift(gaps.value[_TILT], gaps.by_stretch[_TILT]), -1.2, 1.2)
    gaps = _compare(groups, asymptotes, impact, stretch)

    influence = np.vstack([bends.curves.influence(gaps.by_parameters[sign]) for sign, bends in groups.items()])
    influence += np.matvec(asymptotes.influence, gaps.by_asymptotes).reshape(2 * len(items), -1).T
    level, tilt = pair.rows(pair.placed(np.r_[reference.people, focal.people], influence)).T.reshape(2, len(items), -1)
    spread = link(gaps.value[_TILT], gaps.by_stretch[_TILT], tilt @ tilt.T)
    gap = gaps.value[_LEVEL] - gaps.by_stretch[_LEVEL] * spread.shift
    level -= np.outer(gaps.by_stretch[_LEVEL], spread.weights @ tilt)
    anchor = link(gap, gaps.by_impact[_LEVEL], level @ level.T)
    return ScoreDIF(items, anchor.remove(gap), anchor.remove(level).T, anchor)


@dataclass(frozen=True, eq=False)
class _Gaps:
    """The mean level and the tilt of the gap between each item's two curves, with shape (2, item).

    `by_impact` and `by_stretch` say how fast they fall; the other two are derivatives.
    """

    value: np.ndarray
    by_impact: np.ndarray
    by_stretch: np.ndarray
    by_asymptotes: np.ndarray
    by_parameters: dict[int, np.ndarray]


def _compare(groups: dict[int, Bends], asymptotes: Asymptotes, impact: float, stretch: float) -> _Gaps:
    """The gaps if the groups' means differ by `impact` and their SDs by `stretch`, on a scale halfway between them."""
    n_items = len(asymptotes.size)
    gap, rise, steepness = np.zeros((3, n_items, len(NODES)))
    bend_gap, changes = np.zeros((n_items, 2, len(NODES))), {}
    for sign, bends in groups.items():
        curves = bends.curves
        expected, changes[sign] = curves.expected(bends.items, NODES - sign * (impact + stretch * NODES) / 2)
        by_intercept = changes[sign][:, 1:].sum(axis=1)
        gap += sign * expected
        bend_gap += sign * bends.at(expected, changes[sign])
        rise += curves.fit.slope[curves.position(bends.items), None] * by_intercept / 2
        steepness += by_intercept
    # Tilt is taken about the point where a shift of the item leaves it unchanged, so that it measures spread alone.
    pivot = (steepness @ (WEIGHTS * NODES)) / (steepness @ WEIGHTS)
    weights = WEIGHTS * np.stack(np.broadcast_arrays(1.0, NODES - pivot[:, None]))
    by_asymptotes = np.matvec(bend_gap, weights)
    return _Gaps(
        value=np.vecdot(gap, weights) + np.vecdot(by_asymptotes, asymptotes.size),
        by_impact=np.vecdot(rise, weights),
        by_stretch=np.vecdot(rise * NODES, weights),
        by_asymptotes=by_asymptotes,
        by_parameters={
            sign: np.vstack(
                [bends.curves.jacobian(bends.items, sign * own) for own in np.matvec(changes[sign], weights)]
            )
            for sign, bends in groups.items()
        },
    )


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
