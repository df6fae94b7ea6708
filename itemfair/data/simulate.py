"""Responses drawn from known truth. This shares no code with the likelihood, so each can check the other."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from itemfair.data.limits import MAX_CATEGORIES, MAX_GROUPS, check_size
from itemfair.data.responses import MISSING, Responses
from itemfair.errors import InputError

_BLOCK_CELLS = 2_000_000
_LOGITS_PER_PROBIT = 1.7


def simulate_dif(
    n_people: int | Sequence[int] = 1000,
    n_items: int = 20,
    *,
    dif: Mapping[int, float] | ArrayLike = 0.0,
    impact: ArrayLike = 0.0,
    focal_sd: ArrayLike = 1.0,
    n_groups: int = 2,
    link: Literal["probit", "logit"] = "probit",
    n_categories: ArrayLike = 2,
    ordinal: Literal["graded", "gpcm"] = "graded",
    slope_dif: Mapping[int, float] | ArrayLike = 0.0,
    guessing: ArrayLike = 0.0,
    skew: float = 0.0,
    missing: float = 0.0,
    booklet_items: int | None = None,
    discrimination: ArrayLike | None = None,
    easiness: ArrayLike | None = None,
    seed: int | np.random.Generator | np.random.SeedSequence | None = None,
) -> Responses:
    """Simulate a test with known DIF and impact.

    Binary and graded items follow ``P(X >= k) = F(a θ + d_k - dif)``. Partial credit items with three or more
    categories follow ``log(p_k / p_(k-1)) = a θ + d_k - dif``, whatever the link. Ability has mean 0 and SD 1 in
    the reference group.

    Parameters
    ----------
    n_people : int or list of int
        People in all, split evenly, or a count for each group (reference first), which then sets `n_groups`.
    n_items : int
    dif : float, mapping of item position to shift, or array (item,) or (focal, item)
        Positive is harder for the focal group.
    impact, focal_sd : float or one per focal group
        Mean and SD of focal ability.
    n_groups : int
    link : {"probit", "logit"}
    n_categories : int or one per item
    ordinal : {"graded", "gpcm"}
    slope_dif : same forms as `dif`
        Log of the ratio of the focal slope to the reference slope.
    guessing : float or one per item
        Chance that an answer is replaced by the top score: the lower asymptote of a binary item.
    skew : float
        Skewness of ability (a standardised gamma) in every group.
    missing : float
        Share of answers missing completely at random.
    booklet_items : int, optional
        Items per person. Booklets are dealt at random, and each shares half of its items with the next.
    discrimination : float or one per item, optional
        By default uniform on (0.6, 1.4), times 1.7 for the logit link.
    easiness : float or one per item, optional
        By default normal with SD 0.7. An ordinal item's `d_k` fall evenly from `easiness + w` to `easiness - w`,
        where ``w = 1.5 (K - 2) / K``, times 1.7 for the logit link.
    seed : int or numpy.random.Generator, optional

    Returns
    -------
    Responses
        With covariates `group` ("reference", and "focal" or "focal1", "focal2", ...), `true_ability` and perhaps
        `booklet`, and features `true_discrimination`, `true_easiness` and `true_dif`. With several focal groups
        `true_dif` is the first one's, and each also has its own column, such as `true_dif_focal2`.

    Examples
    --------
    >>> fair.simulate_dif(2000, 20, dif={0: 0.5}, impact=-0.3, seed=1).scores.shape
    (2000, 20)
    """
    sizes = _group_sizes(n_people, n_groups)
    n, n_focal = int(sizes.sum()), len(sizes) - 1
    _require(n_items >= 1, "n_items must be at least 1")
    check_size(n, n_items)
    _require(link in ("probit", "logit"), f"link must be 'probit' or 'logit', not {link!r}")
    _require(ordinal in ("graded", "gpcm"), f"ordinal must be 'graded' or 'gpcm', not {ordinal!r}")
    _require(0 <= missing < 1, "missing must be a share from 0 to below 1")
    _require(booklet_items is None or 2 <= booklet_items <= n_items, "booklet_items must be from 2 to n_items")
    levels = _spread("n_categories", n_categories, n_items).astype(int)
    _require(((levels >= 2) & (levels <= MAX_CATEGORIES)).all(), f"n_categories must be from 2 to {MAX_CATEGORIES}")
    guess = _spread("guessing", guessing, n_items)
    _require(((guess >= 0) & (guess < 1)).all(), "guessing must be a chance from 0 to below 1")
    means, sds = np.r_[0, _spread("impact", impact, n_focal)], np.r_[1, _spread("focal_sd", focal_sd, n_focal)]
    _require((sds > 0).all(), "focal_sd must be positive")

    rng = np.random.default_rng(seed)
    unit = _LOGITS_PER_PROBIT if link == "logit" else 1.0
    slope, intercept = unit * rng.uniform(0.6, 1.4, n_items), rng.normal(0, 0.7, n_items)
    slope = slope if discrimination is None else _spread("discrimination", discrimination, n_items)
    intercept = intercept if easiness is None else _spread("easiness", easiness, n_items)
    shifts = _by_group("dif", dif, n_focal, n_items)
    slopes = slope * np.exp(_by_group("slope_dif", slope_dif, n_focal, n_items))

    group = np.repeat(np.arange(len(sizes)), sizes)
    ability = means[group] + sds[group] * _standard_ability(rng, n, skew)
    booklets = _booklets(n_items, booklet_items or n_items)
    booklet = rng.integers(len(booklets), size=n)
    scores = np.empty((n, n_items), dtype=np.int8)
    block = max(1, _BLOCK_CELLS // int(levels.sum()))
    for start in range(0, n, block):
        rows = slice(start, start + block)
        predictor = slopes[group[rows]] * ability[rows, None] + (intercept - shifts)[group[rows]]
        drawn = scores[rows]
        for k in np.unique(levels):
            steps = unit * 1.5 * (k - 2) / k * np.linspace(1, -1, k - 1)
            drawn[:, levels == k] = _draw(rng, predictor[:, levels == k], steps, link, ordinal)
        if guess.any():
            drawn[:] = np.where(rng.random(drawn.shape) < guess, levels - 1, drawn)
        if missing:
            drawn[rng.random(drawn.shape) < missing] = MISSING
        drawn[~booklets[booklet[rows]]] = MISSING

    labels = ["reference", *(["focal"] if n_focal == 1 else [f"focal{g + 1}" for g in range(n_focal)])]
    persons = pd.RangeIndex(1, n + 1, name="person")
    items = tuple(f"item{j + 1:0{len(str(n_items))}}" for j in range(n_items))
    covariates = {"group": pd.Categorical.from_codes(group, labels), "true_ability": ability}
    if booklet_items is not None:
        covariates["booklet"] = booklet + 1
    features = {"true_discrimination": slope, "true_easiness": intercept, "true_dif": shifts[min(1, n_focal)]}
    if n_focal > 1:
        features |= {f"true_dif_{name}": shift for name, shift in zip(labels[1:], shifts[1:], strict=True)}
    return Responses(
        scores=scores,
        items=items,
        persons=persons,
        categories=tuple(tuple(range(k)) for k in levels),
        covariates=pd.DataFrame(covariates, index=persons),
        features=pd.DataFrame(features, index=pd.Index(items, name="item")),
    )


def _draw(rng: np.random.Generator, predictor: NDArray, steps: NDArray, link: str, ordinal: str) -> NDArray:
    if ordinal == "gpcm" and len(steps) > 1:
        log_weights = predictor[..., None] * np.arange(len(steps) + 1) + np.r_[0, np.cumsum(steps)]
        return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=-1)
    noise = rng.standard_normal(predictor.shape) if link == "probit" else rng.logistic(size=predictor.shape)
    return ((predictor + noise)[..., None] + steps > 0).sum(axis=-1)


def _standard_ability(rng: np.random.Generator, n: int, skew: float) -> NDArray:
    if not skew:
        return rng.standard_normal(n)
    shape = 4 / skew**2
    return np.sign(skew) * (rng.gamma(shape, size=n) - shape) / np.sqrt(shape)


def _booklets(n_items: int, length: int) -> NDArray:
    """Which items each booklet holds: runs of `length` items round a circle, half a run apart."""
    starts = np.arange(0, n_items, length // 2) if length < n_items else np.zeros(1, dtype=int)
    return (np.arange(n_items) - starts[:, None]) % n_items < length


def _group_sizes(n_people: int | Sequence[int], n_groups: int) -> NDArray:
    sizes = np.asarray(n_people, dtype=np.int64)
    _require(1 <= (sizes.size if sizes.ndim else n_groups) <= MAX_GROUPS, f"There must be 1 to {MAX_GROUPS} groups")
    if sizes.ndim == 0:
        sizes = sizes // n_groups + (np.arange(n_groups) < sizes % n_groups)
    _require((sizes > 0).all(), "n_people must give every group at least one person")
    return sizes


def _by_group(name: str, value: Mapping[int, float] | ArrayLike, n_focal: int, n_items: int) -> NDArray:
    """A (group, item) array whose first row, the reference group's, is zero."""
    if isinstance(value, Mapping):
        _require(all(j in range(n_items) for j in value), f"The keys of {name} must be positions, 0 to {n_items - 1}")
        value = [value.get(j, 0.0) for j in range(n_items)]
    return np.vstack([np.zeros(n_items), _spread(name, value, n_focal, n_items)])


def _spread(name: str, value: ArrayLike, *shape: int) -> NDArray:
    try:
        values = np.broadcast_to(np.asarray(value, dtype=float), shape).copy()
    except ValueError:
        raise InputError(f"{name} must be one number or an array of shape {shape}.") from None
    _require(np.isfinite(values).all(), f"{name} must be finite")
    return values


def _require(condition: bool | np.bool_, message: str) -> None:
    if not condition:
        raise InputError(f"{message}.")
