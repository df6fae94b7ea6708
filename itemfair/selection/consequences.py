"""What a quick fit concludes about the groups, and how much two quick fits disagree."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from itemfair.likelihood import Items, Parameters
from itemfair.models.specification import Specification

_FINE = np.linspace(-7, 7, 113)
_NODES = np.linspace(-3, 3, 13)
_DENSITY = softmax(-(_NODES**2) / 2)
_LINKING_STEPS = 12
_USUAL_GAP = 0.1  # in SDs of an item's score: an item further than this from the link counts for less
# The least change that matters, in standard errors. Half of one takes an interval's
# coverage from 95% to 92%. An item's bar is higher, since the greatest change among many holds noise too.
_ITEM_ERRORS, _IMPACT_ERRORS = 0.75, 0.5
_SD_COUNTS = 0.5  # a change in a group's SD, against one in its mean, on which more is decided
# However large the sample, less than this changes no decision: a third of a negligible gap, in SDs of the item's
# score, and a hundredth of an SD of ability.
_LEAST_GAP, _LEAST_IMPACT = 0.033, 0.01


@dataclass(frozen=True, eq=False)
class Conclusions:
    """
    Attributes
    ----------
    impact, ability_sd, link_error : (focal,)
        The last is the error that comes from having these items and not others.
    gap, size : (focal, item)
        The mean gap between two curves at equal ability, and its mean size, in SDs of the item's score.
    """

    impact: NDArray
    ability_sd: NDArray
    link_error: NDArray
    gap: NDArray
    size: NDArray


@dataclass(frozen=True, eq=False)
class Change:
    """How far one model moves another's conclusions, each as a multiple of the least change that matters."""

    items: NDArray
    impact: float
    impact_sds: NDArray  # (group,): the change of impact itself

    @property
    def matters(self) -> bool:
        return bool(max(self.items.max(), self.impact) > 1)

    @property
    def evidence(self) -> dict[str, float]:
        return {"moves_items": round(float(self.items.max()), 2), "moves_impact": round(self.impact, 2)}


class Comparison:
    """Links each group's own curves to the reference group's, or in a pool to the largest group's."""

    def __init__(self, spec: Specification) -> None:
        scores, answers, sizes = spec.data.scores, spec.grouped.answers, spec.grouped.sizes.to_numpy()
        self.n_groups = len(sizes)
        self.base = int(sizes.argmax()) if spec.grouped.pooled else 0
        self.others = np.flatnonzero((sizes > 0) & (np.arange(len(sizes)) != self.base))
        self.seen = (answers[self.others] > 0) & (answers[self.base] > 0)
        self.variance = 1 / np.maximum(answers[self.others], 1) + 1 / np.maximum(answers[self.base], 1)
        self.sampling_error = np.sqrt(1 / sizes[self.others] + 1 / sizes[self.base])
        some = np.ma.masked_less(scores[:: len(scores) // 20_000 + 1], 0)
        self.score_sd = np.maximum(some.std(axis=0).filled(1), 0.1)

    def conclusions(self, items: Items, parameters: Parameters) -> Conclusions:
        """Haebara's link, made robust, by Gauss-Newton steps for all groups at once."""
        chance = items.probabilities(parameters, _FINE)
        curves = np.einsum("gica,c->gia", chance, np.arange(chance.shape[2])) / self.score_sd[:, None]
        own = np.array([_read_off(curves[g], _NODES[None])[0][0] for g in self.others])
        link = np.tile([0.0, 1.0], (len(own), 1))  # each group's mean and SD
        for _ in range(_LINKING_STEPS):
            height, slope = _read_off(curves[self.base], link[:, :1] + link[:, 1:] * _NODES)
            gaps = (own - height) * self.seen[..., None]
            trust = self.seen / (self.variance + _USUAL_GAP**2 + gaps**2 @ _DENSITY)
            design = np.stack([slope, slope * _NODES], axis=-1)
            weighted = design * (trust[..., None] * _DENSITY)[..., None]
            curvature = np.einsum("giak,gial->gkl", weighted, design) + 1e-6 * np.eye(2)
            step = np.linalg.solve(curvature, np.einsum("giak,gia->gk", weighted, gaps)[..., None])
            link += step[..., 0].clip(-0.5, 0.5)
        pulls = np.vecdot(weighted[..., 0], gaps) / curvature[:, :1, 0]
        link_error = np.linalg.norm(pulls, axis=1)
        return Conclusions(link[:, 0], link[:, 1], link_error, gaps @ _DENSITY, np.abs(gaps) @ _DENSITY)

    def change(self, one: Conclusions, other: Conclusions) -> Change:
        gaps = np.maximum(np.abs(one.gap - other.gap), np.abs(one.size - other.size))
        impact = np.abs(one.impact - other.impact)
        of_groups = np.maximum(impact, _SD_COUNTS * np.abs(one.ability_sd - other.ability_sd))
        impact_error = np.hypot(self.sampling_error, np.minimum(one.link_error, other.link_error))
        return Change(
            items=(gaps / np.maximum(_ITEM_ERRORS * np.sqrt(self.variance), _LEAST_GAP)).max(axis=0),
            impact=float((of_groups / np.maximum(_IMPACT_ERRORS * impact_error, _LEAST_IMPACT)).max()),
            impact_sds=np.bincount(self.others, impact, self.n_groups),
        )


def _read_off(curves: NDArray, abilities: NDArray) -> tuple[NDArray, NDArray]:
    """The heights and slopes (group, item, ability) of curves (item, fine node), at abilities (group, ability)."""
    spacing = _FINE[1] - _FINE[0]
    position = np.clip((abilities - _FINE[0]) / spacing, 0, len(_FINE) - 1.001)
    below = position.astype(int)
    low, rise = curves[:, below], curves[:, below + 1] - curves[:, below]
    return (low + rise * (position - below)).swapaxes(0, 1), (rise / spacing).swapaxes(0, 1)
