"""From differences that sum to zero to differences measured against the fair items.

The likelihood is unchanged by ``impact - c, dif - discrimination * c``, and likewise by moving a factor between a focal
group's slopes and its SD. So an anchor is one such move per draw, and needs no refit. Only the groups' curves are read,
so a new term that changes them needs nothing here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itemfair.data.names import choose, listing
from itemfair.errors import InputError
from itemfair.findings import Finding
from itemfair.models.predictor import Predictor
from itemfair.models.specification import Specification
from itemfair.models.terms.shifts import centre
from itemfair.results.origins import Origin, find_origin, rough_origin
from itemfair.results.peers import peer_means, peer_weights
from itemfair.results.pool_weights import pool_weights

type Anchor = str | Sequence[str]

DIMS = {
    **dict.fromkeys(("impact", "ability_sd"), ("focal",)),
    **dict.fromkeys(("dif", "slope_dif"), ("focal", "item")),
    "threshold_dif": ("focal", "item", "threshold"),
    "dif_by": ("by", "item"),
    "impact_by": ("by",),
}
_SLOPE_UNIT = 0.8  # a change of slope by this share is about as unusual as a shift of one probit
_FLAT = 0.05  # in probits: the log ratio of slopes is continued smoothly through zero from about here
_EFFECTIVE_SHARE = 0.4  # of NUTS's draws, for estimating a covariance


@dataclass(eq=False)
class Anchored:
    """Draws under one anchor. A level is a focal group or, for dif_by, a term.

    Attributes
    ----------
    values : dict
        Those of `DIMS` that the model has, after (chain, draw), and NaN where not estimable.
    share, error : dict
        For each kind of DIF, (level, item): how often the item is in the anchor, and the Monte Carlo error that
        anchoring adds to ArviZ's MCSE.
    link_error : dict
        For each focal group, the part of impact's SD that comes from having these items and not others.
    doubts : dict
        For each level at which more than one anchor is defensible, the reason.
    reference_mean : (chain, draw)
        Where the reference group's curves put it on the scale. It is zero, except for a pool.
    peers : (group, focal, item), optional
        For the items that the reference group never saw, the weights of `peer_weights`.
    stand_ins : dict
        If there are such items, the reference group's item parameters with their peers' mean in place of the prior's.
    """

    values: dict[str, NDArray] = field(default_factory=dict)
    share: dict[str, NDArray] = field(default_factory=dict)
    error: dict[str, NDArray] = field(default_factory=dict)
    link_error: dict[str, float] = field(default_factory=dict)
    doubts: dict[str, Finding] = field(default_factory=dict)
    reference_mean: NDArray | float = 0.0
    peers: NDArray | None = None
    stand_ins: dict[str, NDArray] = field(default_factory=dict)


def check_anchor(anchor: Anchor, spec: Specification) -> str | tuple[str, ...]:
    """ "robust", "mean", or the names of the items that `anchor` picks out."""
    if isinstance(anchor, str) and anchor in ("robust", "mean"):
        return anchor
    try:
        names = tuple(choose(anchor, spec.grouped.all_items, "item"))
    except (InputError, TypeError) as error:
        raise InputError(f"The anchor must be 'robust', 'mean' or a list of items. {error}") from None
    levels = dict(zip((f"group {focal!r}" for focal in spec.grouped.focal), spec.grouped.linked, strict=True))
    levels |= dict(zip(spec.dif_by.terms, spec.dif_by.testable, strict=True)) if spec.dif_by else {}
    for level, seen in levels.items():
        if not np.isin(np.array(spec.data.items)[seen], names).any():
            raise InputError(f"No anchor item ({listing(names)}) can be compared for {level}. Name one that can.")
    return names


def apply_anchor(
    sampled: Mapping[str, NDArray], spec: Specification, anchor: Anchor, seed: int, camp: int | None = None
) -> Anchored:
    """Anchor draws (chain, draw, ...) of the model's variables.

    The seed fixes the robust anchor's choice of sets. Where two are defensible, `camp` 0 or 1 takes one of them.
    """
    leading = sampled["easiness"].shape[:2]
    flat = {name: sampled[name].reshape(-1, *spec.shape(name)) for name in spec.variables}
    work = _Anchoring(spec, check_anchor(anchor, spec), seed, camp, len(flat["easiness"]))
    if spec.settings.dif:
        predictor = spec.predictor(flat, **pool_weights(spec, flat))
        for level in range(len(spec.grouped.focal)):
            work.group(predictor, level)
        if not spec.grouped.reference_saw.all():
            work.among_focal(predictor)
    elif spec.grouped.focal:
        work.found.values["impact"] = flat["impact_centred"].copy()
    for level in range(len(spec.dif_by.terms)) if spec.dif_by else ():
        work.covariate(flat, level)
    found = work.found
    found.values = {name: each.reshape(*leading, *each.shape[1:]) for name, each in found.values.items()}
    found.stand_ins = {name: each.reshape(*leading, *each.shape[1:]) for name, each in found.stand_ins.items()}
    if spec.grouped.pooled:
        found.reference_mean = -found.values["impact"].mean(axis=-1)
        found.values["impact"] += found.reference_mean[..., None]
    return found


class _Anchoring:
    """Fills an `Anchored`, one level at a time."""

    def __init__(self, spec: Specification, anchor: str | tuple[str, ...], seed: int, camp: int | None, n: int) -> None:
        self.spec, self.anchor, self.seed, self.camp, self.n_draws = spec, anchor, seed, camp, n
        self.found, self.items = Anchored(), np.array(spec.data.items)
        # Each focal group's move onto the reference group's scale, and the Monte Carlo error of its origin.
        self.stretch, self.origin = np.ones((n, len(spec.grouped.focal))), np.zeros((n, len(spec.grouped.focal)))
        self.origin_error = np.zeros(len(spec.grouped.focal))

    def group(self, curves: Predictor, level: int) -> None:
        spec, seen, group = self.spec, self.spec.grouped.linked[level], level + 1
        groups = spec.grouped.focal[level], spec.grouped.reference
        shifts, mean = curves.intercept[:, 0, seen] - curves.intercept[:, group, seen], curves.mean[:, group, 0]
        slope = reference_slope = curves.slope[:, 0, seen]
        noise = np.zeros(seen.sum())
        if spec.settings.dif == "nonuniform":
            slope = curves.slope[:, group, seen]
            # Slopes are compared with the two groups' mean slope, whose error has nothing in common with their
            # difference. With either group's own, the SD would depend on which group is the reference.
            people = spec.grouped.sizes.to_numpy()
            share, steeper = people[group] / (people[0] + people[group]) * bool(people[0]), slope - reference_slope
            scale = self._origin("slope_dif", level, groups, steeper, reference_slope + share * steeper, seen)
            stretch = np.maximum(1 + (1 - share) * scale.draws, 0.1) / np.maximum(1 - share * scale.draws, 0.1)
            slope, mean = slope / stretch[:, None], mean * stretch
            self._keep_slopes(level, seen, slope, reference_slope, scale.share, scale.mc_error)
            self._values("ability_sd")[:, level] = curves.sd[:, group, 0] * stretch
            self.stretch[:, level] = stretch
            steps = curves.step[:, 0, seen] - curves.step[:, group, seen] if "gap_dif" in spec.variables else None
            shifts, noise = self._apart_from_shape(level, seen, shifts, slope - reference_slope, steps, slope)

        origin = self._origin("dif", level, groups, shifts, slope, seen)
        error = np.hypot(origin.mc_error * slope.mean(axis=0), noise)
        self._keep("dif", level, seen, shifts - slope * origin.draws[:, None], origin.share, error)
        self._values("impact")[:, level] = mean - origin.draws
        self.found.link_error[groups[0]] = origin.link_error
        self.origin[:, level], self.origin_error[level] = origin.draws, origin.mc_error

    def among_focal(self, curves: Predictor) -> None:
        """The items that the reference group never saw, once every group is anchored.

        Only the prior sets the reference group's curve on them, so the other groups' curves take its place.
        """
        spec, items = self.spec, ~self.spec.grouped.reference_saw
        slopes = np.broadcast_to(curves.slope, curves.intercept.shape)[:, 1:, items] / self.stretch[..., None]
        intercepts = curves.intercept[:, 1:, items] + slopes * self.origin[..., None]
        # A curve is best known near the people who answered.
        middle = np.average(self._values("impact").mean(axis=0), weights=spec.grouped.answers[1:, items].sum(axis=1))
        self.found.peers = weights = peer_weights(spec.grouped, [intercepts + slopes * middle, slopes])
        self._stand_in("easiness", curves.intercept, intercepts)
        if spec.settings.dif == "nonuniform":
            self._stand_in("discrimination", curves.slope, slopes)
        if "gap_dif" in spec.variables:
            self._stand_in("step", curves.step, curves.step[:, 1:, items])
        for level, saw in enumerate(spec.grouped.testable):
            if not (seen := saw & items).any():
                continue
            own, theirs = saw[items], weights[[level + 1]]
            slope, their_slope = slopes[:, level, own], peer_means(theirs, slopes)[:, 0, own]
            shifts, noise = (peer_means(theirs, intercepts)[:, 0] - intercepts[:, level])[:, own], np.zeros(own.sum())
            if spec.settings.dif == "nonuniform":
                self._keep_slopes(level, seen, slope, their_slope, 0.0, 0.0)
                steps = None
                if "gap_dif" in spec.variables:
                    steps = peer_means(theirs, curves.step[:, 1:, items])[:, 0, own] - curves.step[:, level + 1, seen]
                shifts, noise = self._apart_from_shape(level, seen, shifts, slope - their_slope, steps, None)
            origins_error = np.hypot(self.origin_error[level], self.origin_error @ theirs[0][:, own])
            self._keep("dif", level, seen, shifts, 0.0, np.hypot(origins_error * slope.mean(axis=0), noise))

    def covariate(self, flat: Mapping[str, NDArray], level: int) -> None:
        """Effects are kept per unit of the term."""
        assert self.spec.dif_by is not None
        seen, span = self.spec.dif_by.testable[level], self.spec.dif_by.span[level]
        shifts, slope = (
            (centre(flat["dif_by_centred"][:, level], seen) * self.spec.directions)[:, seen],
            flat["discrimination"][:, seen],
        )
        origin = self._origin("dif_by", level, (self.spec.dif_by.terms[level],), shifts, slope, seen)
        shifts, error = shifts - slope * origin.draws[:, None], origin.mc_error * np.abs(slope.mean(axis=0))
        self._keep("dif_by", level, seen, shifts / span, origin.share, error / span)
        self._values("impact_by")[:, level] = (flat["impact_by_centred"][:, level] - origin.draws) / span

    def _origin(self, kind: str, level: int, names: tuple, shifts: NDArray, loading: NDArray, seen: NDArray) -> Origin:
        unit = _SLOPE_UNIT * np.abs(loading.mean(axis=0)).mean() if kind == "slope_dif" else self.spec.settings.unit
        rng = np.random.default_rng([self.seed, list(DIMS).index(kind), level])
        origin = find_origin(shifts, loading, self.items[seen], self.anchor, float(unit), rng, self.camp)
        if origin.doubt:
            about = {"by": names[0]} if kind == "dif_by" else {"groups": names}
            self.found.doubts[names[0]] = origin.doubt.but(**about, term=kind)
        return origin

    def _apart_from_shape(
        self, level: int, seen: NDArray, shifts: NDArray, steeper: NDArray, steps: NDArray | None, slope: NDArray | None
    ) -> tuple[NDArray, NDArray]:
        """The shifts where they are best known, and their Monte Carlo error. It keeps the thresholds' own DIF.

        `steeper` and `steps` are the differences in slope and in thresholds, and `slope` is as in `_best_known`.
        """
        sizes = self.spec.items.n_categories[seen, None] - 1
        exists, others = np.arange(self.spec.items.n_steps) < sizes, steeper[..., None]
        if steps is not None:
            # Moving all thresholds alike is a shift.
            common = np.vecdot(steps, exists / sizes)
            shifts, steps = shifts + common, steps - common[..., None]
            # An item's steps sum to zero, so its last one is implied.
            free = np.where(np.arange(steps.shape[-1] - 1) < sizes - 1, steps[..., :-1], 0)
            others = np.concatenate([others, free], axis=-1)
        along, noise = _best_known(shifts, slope, others)
        if steps is not None:
            departures = steps - along[..., 1:].sum(axis=-1, keepdims=True)
            self._values("threshold_dif")[:, level, seen] = np.where(exists & (sizes > 1), departures, np.nan)
        return shifts + along.sum(axis=-1), noise

    def _stand_in(self, name: str, sampled: NDArray, anchored: NDArray) -> None:
        """From all groups' `sampled` values, and the focal groups' `anchored` ones on the reference's unseen items."""
        assert self.found.peers is not None
        self.found.stand_ins[name] = values = sampled[:, 0].copy()
        values[:, ~self.spec.grouped.reference_saw] = peer_means(self.found.peers[:1], anchored)[:, 0]

    def _keep_slopes(
        self, level: int, seen: NDArray, slope: NDArray, their_slope: NDArray, share: ArrayLike, error: float
    ) -> None:
        flat = _FLAT * self.spec.settings.unit
        ratio = np.arcsinh(slope / flat) - np.arcsinh(their_slope / flat)
        self._keep("slope_dif", level, seen, ratio * self.spec.directions[seen], share, error)

    def _keep(self, kind: str, level: int, seen: NDArray, draws: NDArray, share: ArrayLike, error: ArrayLike) -> None:
        values = self._values(kind)
        values[:, level, seen] = draws
        self.found.share.setdefault(kind, np.zeros(values.shape[1:]))[level, seen] = share
        self.found.error.setdefault(kind, np.zeros(values.shape[1:]))[level, seen] = error

    def _values(self, name: str) -> NDArray:
        if name not in self.found.values:
            shape = (self.n_draws, *(len(self.spec.coords[dim]) for dim in DIMS[name]))
            self.found.values[name] = np.full(shape, np.nan)
        return self.found.values[name]


def _best_known(shifts: NDArray, slope: NDArray | None, others: NDArray) -> tuple[NDArray, NDArray]:
    """What to add to each shift, from each of the item's `others` (draw, item, other), and its Monte Carlo error.

    Where curves are not parallel, the gap between them depends on the ability and the threshold. The shift is taken
    where the data measure it best. It is then uncorrelated with the other differences, and as precise as the shift of
    a model that has nothing else. `slope` is the items' slopes, or None if the shifts are anchored already.
    """
    residual, mean = shifts, others.mean(axis=0)
    centred = (others - mean).transpose(1, 2, 0)
    if slope is not None:
        residual = shifts - rough_origin(shifts, slope) * slope
        # Doubt about the group's SD moves all slopes alike, and would pull the point to the reference group's mean.
        typical = slope.mean(axis=0)
        weighted = typical / np.maximum(centred[:, 0].var(axis=-1), 1e-12)
        centred[:, 0] -= np.outer(typical, weighted @ centred[:, 0] / (weighted @ typical)) * (len(typical) > 2)
    precision = np.linalg.inv(centred @ centred.mT + 1e-12 * np.eye(others.shape[-1]))
    weights = -np.matvec(precision, np.matvec(centred, residual.T))
    leverage = np.vecdot(mean, np.matvec(precision, mean))
    return others * weights, residual.std(axis=0) * np.sqrt(leverage / _EFFECTIVE_SHARE)
