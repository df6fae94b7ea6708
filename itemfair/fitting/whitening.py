"""A linear map under which the posterior is nearly standard normal, at a cost in step with the model's size.

A small model gets the Cholesky factor of its inverse curvature. A large one is cut into blocks that meet only through
some common parameters. Groups are exactly such blocks. Items are so but for a few directions, such as moving the whole
scale, which are found and corrected afterwards.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from itemfair.models.specification import Specification
from itemfair.models.terms import SlopeDIF

type Curvature = Callable[[Iterable[NDArray]], NDArray]

_MOST_WHOLE = 500  # parameters
_MANY_GROUPS = 5  # from here, one gradient for all groups' blocks saves most of the work in a model of any size
_MOST_BY_GROUP = 500  # parameters that a group has or shares
_PROBES = 96  # gradients spent on the items' blocks
_FIRST_WIDTH, _DEPTH, _MOST_SEARCHES = 16, 4, 5  # each further search is twice as wide
_WORTH_CORRECTING = 1.8  # a direction's curvature, or its reciprocal


@dataclass(frozen=True, eq=False)
class Blocks:
    """Positions in the point. `members` is (block, member), padded with the point's length."""

    common: NDArray[np.intp]
    members: NDArray[np.intp]
    exact: bool


@dataclass(frozen=True, eq=False)
class Whitening:
    """Lower triangular within the common parameters and within each block, which also follows the common ones.

    Any fixed linear map leaves the posterior intact, so its entries are kept in single precision.

    Attributes
    ----------
    common : (common, common)
    own : (block, member, common then member)
    directions, gains : (direction, size) and (direction,)
        First, z's component along each of these orthonormal directions grows by its gain.
    """

    blocks: Blocks
    common: NDArray[np.float32]
    own: NDArray[np.float32]
    directions: NDArray[np.float32]
    gains: NDArray[np.float64]

    @classmethod
    def whole(cls, root: NDArray) -> Whitening:
        """From the Cholesky factor of a covariance."""
        blocks = Blocks(np.arange(len(root)), np.empty((0, 0), np.intp), True)
        own, directions = np.empty((0, 0, len(root)), np.float32), np.empty((0, len(root)), np.float32)
        return cls(blocks, root.astype(np.float32), own, directions, np.empty(0))

    def stretch(self, z: NDArray) -> NDArray:
        """The map, on the last axis."""
        flat, (common, members) = _padded(self._corrected(z)), (self.blocks.common, self.blocks.members)
        out = np.empty_like(flat)
        out[:, common] = flat[:, common] @ self.common.T
        out[:, members] = (flat[:, members].swapaxes(0, 1) @ self.own[..., len(common) :].mT).swapaxes(0, 1)
        out[:, members.ravel()] += flat[:, common] @ self._coupling.T
        return out[:, :-1].reshape(z.shape)

    def pull(self, gradient: NDArray) -> NDArray:
        """Its transpose, which turns a gradient by the point into one by z."""
        flat, (common, members) = _padded(gradient), (self.blocks.common, self.blocks.members)
        out = np.empty_like(flat)
        out[:, common] = flat[:, common] @ self.common + flat[:, members.ravel()] @ self._coupling
        out[:, members] = (flat[:, members].swapaxes(0, 1) @ self.own[..., len(common) :]).swapaxes(0, 1)
        return self._corrected(out[:, :-1].reshape(gradient.shape))

    def sds(self) -> NDArray:
        """Each parameter's SD, before the correction."""
        out = np.empty(self.directions.shape[1] + 1)
        out[self.blocks.common], out[self.blocks.members] = (
            np.linalg.norm(x, axis=-1) for x in (self.common, self.own)
        )
        return out[:-1]

    @property
    def _coupling(self) -> NDArray:
        return self.own[..., : len(self.common)].reshape(self.blocks.members.size, len(self.common))

    def _corrected(self, z: NDArray) -> NDArray:
        return z + (z @ self.directions.T * self.gains) @ self.directions if len(self.gains) else z


def blocks_of(spec: Specification, free: Mapping[str, NDArray]) -> Blocks:
    """No blocks if the model is small and has few groups, else its groups if that is cheap enough, else its items."""
    size, sizes = sum(value.size for value in free.values()), spec.items.n_categories
    # Pooled groups meet through their means as well, unless each is sampled in its own coordinates.
    apart = not spec.grouped.pooled or SlopeDIF(own_coordinates=True) in spec.terms
    if size <= _MOST_WHOLE and not (apart and len(spec.grouped.focal) >= _MANY_GROUPS):
        return Blocks(np.arange(size), np.empty((0, 0), np.intp), True)
    by_focal = _cut(spec, free, {"focal": np.arange(len(spec.grouped.focal))}, apart)
    if len(spec.grouped.focal) > 1 and len(by_focal.common) + by_focal.members.shape[1] <= _MOST_BY_GROUP:
        return by_focal
    items = np.arange(len(sizes))
    return _cut(spec, free, {"item": items, "threshold_pair": np.repeat(items, sizes - 2)}, False)


def whiten(curvature: Curvature, rough: NDArray, blocks: Blocks) -> Whitening:
    """`rough` holds the parameters' SDs to within a small factor."""
    size, common, members, rng = len(rough), blocks.common, blocks.members, np.random.default_rng(0)

    def times(directions: Iterable[NDArray]) -> NDArray:
        return _padded(curvature(rough * each for each in directions) * rough)

    with_common = times(np.arange(size) == each for each in common)
    # One gradient nudges the same member of every block. Random signs average out what crosses between blocks.
    within, repeats = (
        np.zeros((*members.shape, members.shape[1])),
        1 if blocks.exact else -(-_PROBES // members.shape[1]),
    )
    for _ in range(repeats):
        signs = rng.choice([-1.0, 1.0], members.shape)
        probes = (np.bincount(*each, size + 1)[:-1] for each in zip(members.T, signs.T, strict=True))
        within += times(probes)[:, members].transpose(1, 2, 0) * signs[:, None] / repeats
    within += np.eye(members.shape[1]) * (members == size)[:, None]

    own, across = _inverse_root(within), with_common[:, members].transpose(1, 2, 0)
    shared = own.mT @ across
    flat = shared.reshape(members.size, len(common))
    root = _inverse_root(with_common[:, common] - flat.T @ flat)
    own = np.concatenate([-own @ shared @ root, own], axis=-1) * np.append(rough, 0)[members][..., None]
    arrays = (np.ascontiguousarray(each, np.float32) for each in (rough[common, None] * root, own, np.empty((0, size))))
    whitening = Whitening(blocks, *arrays, np.empty(0))  # type: ignore[call-arg, arg-type]
    return whitening if blocks.exact else _correct(whitening, curvature, rng)


def _cut(spec: Specification, free: Mapping[str, NDArray], owners: Mapping[str, NDArray], exact: bool) -> Blocks:
    """`owners` gives the block of each position along some dims."""
    parts = []
    for name, value in free.items():
        owner = np.full(value.shape, -1)
        for axis, dim in enumerate(spec.variables.get(name, ("item",))):
            owner = owners[dim][np.indices(value.shape)[axis]] if dim in owners else owner
        parts.append(owner.ravel())
    owner = np.concatenate(parts)
    counts = np.bincount(owner[owner >= 0])
    members = np.full((len(counts), counts.max(initial=0)), len(owner))
    members[np.arange(members.shape[1]) < counts[:, None]] = np.argsort(owner, stable=True)[np.sum(owner < 0) :]
    return Blocks(np.flatnonzero(owner < 0), members, exact)


def _correct(whitening: Whitening, curvature: Curvature, rng: np.random.Generator) -> Whitening:
    """Find the directions that are still far from standard, by block Lanczos, until a search finds few new ones.

    A test has a few such directions for each group, and a bank has a few for each booklet.
    """
    size, n_far = whitening.directions.shape[1], 0
    basis, images = np.empty((0, size)), np.empty((0, size))
    for width in _FIRST_WIDTH << np.arange(_MOST_SEARCHES):
        block = rng.standard_normal((min(width, (size - len(basis)) // _DEPTH), size))
        for _ in range(_DEPTH):
            for _ in range(2):  # once leaves rounding errors that grow
                block = np.linalg.qr((block - block @ basis.T @ basis).T)[0].T
            basis, block = np.vstack([basis, block]), whitening.pull(curvature(whitening.stretch(block)))
            images = np.vstack([images, block])
        projected = basis @ images.T
        sizes, directions = np.linalg.eigh((projected + projected.T) / 2)
        sizes = np.maximum(np.abs(sizes), 1e-3)
        far = np.abs(np.log(sizes)) > np.log(_WORTH_CORRECTING)
        if far.sum() - n_far < 0.9 * width or len(block) < width:
            break
        n_far = far.sum()
    found = (directions[:, far].T @ basis).astype(np.float32)
    return replace(whitening, directions=found, gains=sizes[far] ** -0.5 - 1)


def _inverse_root(curvature: NDArray) -> NDArray:
    """The Cholesky factor of the inverse, on the last two axes."""
    curvature = (curvature + curvature.mT) / 2
    try:
        return np.linalg.cholesky(np.linalg.inv(curvature))
    except np.linalg.LinAlgError:
        # Not at a maximum yet. Sizes of the curvature still make a usable scale for climbing on.
        sizes, directions = np.linalg.eigh(curvature)
        sizes = np.maximum(np.abs(sizes), 1e-6)
        # By QR, since the inverse itself may be too uneven to factor.
        upper = np.linalg.qr((directions / np.sqrt(sizes)[..., None, :]).mT, mode="r")
        return upper.mT * np.sign(np.diagonal(upper, axis1=-2, axis2=-1))[..., None, :]


def _padded(values: NDArray) -> NDArray:
    """Rows of the last axis, each followed by a zero."""
    flat = values.reshape(-1, values.shape[-1])
    return np.column_stack([flat, np.zeros(len(flat))])
