"""Adjacent-category logistic regression on count tables, for many items at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_MAX_STEPS = 60
# The first step and the stopping rule are those of R's glm, which takes standard errors from its last iterate but one.
# Any other path gives errors and Wald tests that differ from difR's in the fourth decimal place.
_FIRST_STEP = (np.log(3) + 4 / 3) / 2
_TOLERANCE = 1e-8
# A cubic can part the few answers of a small form perfectly, and then creeps on without moving any test.
_CURVE_TOLERANCE, _CURVE_STEPS = 1e-4, 20
_RIDGE = 1e-10


@dataclass(frozen=True)
class Regression:
    """Each form has its own intercepts and polynomial in the matching score. All share group and score:group."""

    deviance: NDArray
    own: NDArray  # (item, form, intercepts and powers of the score)
    shared: NDArray  # (item, group terms)
    own_se: NDArray
    covariance: NDArray  # of the group terms

    def influence(self, counts: NDArray) -> NDArray:
        """What a person in each cell of `counts` adds to each group term."""
        n_items, n_forms, _, n_scores, n_categories = counts.shape
        table = counts.reshape(n_items, n_forms, 2 * n_scores, n_categories)
        own, steps = self.own.shape[-1], n_categories - 1
        predictors = _predictors(n_scores, self.shared.shape[1], own - steps)
        estimate = np.concatenate([self.own, self.shared[:, None].repeat(n_forms, axis=1)], axis=-1)
        chances = _deviance(table, predictors, estimate)[1]
        information = _derivatives(table, predictors, chances)[1]
        lean = np.linalg.solve(information[..., :own, :own], information[..., :own, own:])
        # The score of each group term, less its regression on the scores of the form's own terms.
        by_category = np.pad(lean[..., :steps, :], ((0, 0), (0, 0), (1, 0), (0, 0)))[:, :, None]
        per_point = predictors[:, own - steps :] - predictors[:, : own - steps] @ lean[..., steps:, :]
        scores = np.arange(n_categories)[:, None] * per_point[..., None, :] - by_category
        scores -= chances[..., None, :] @ scores
        return (scores.reshape(n_items, -1, scores.shape[-1]) @ self.covariance).reshape(*counts.shape, -1)


def _predictors(n_scores: int, n_shared: int, degree: int) -> NDArray:
    focal, score = np.divmod(np.arange(2.0 * n_scores), n_scores)
    bends = [(2 * score / n_scores - 1) ** power for power in range(2, degree + 1)]
    return np.column_stack([score, *bends, focal, focal * score])[:, : degree + n_shared]


def regress(counts: NDArray, n_shared: int, degree: int = 1) -> Regression:
    """Newton's method. Forms meet only in the group terms, so each form's own block is eliminated separately."""
    n_items, n_forms, _, n_scores, n_categories = counts.shape
    counts = counts.reshape(n_items, n_forms, 2 * n_scores, n_categories)
    occupied = counts.any(axis=(0, 1, 3))
    counts, predictors = counts[:, :, occupied], _predictors(n_scores, n_shared, degree)[occupied]
    own = n_categories - 1 + degree

    estimate = np.zeros((n_items, n_forms, own + n_shared))
    deviance, chances = _deviance(counts, predictors, estimate)
    covariance, own_se = np.empty((n_items, n_shared, n_shared)), np.empty((n_items, n_forms, own))
    active = np.arange(n_items)
    for iteration in range(_MAX_STEPS if degree == 1 else _CURVE_STEPS):
        gradient, information = _derivatives(counts[active], predictors, chances)
        inverse = np.linalg.inv(information[..., :own, :own])
        lean = inverse @ information[..., :own, own:]
        left = (information[..., own:, own:] - information[..., own:, :own] @ lean).sum(axis=1)
        covariance[active] = shared_covariance = np.linalg.inv(left + _RIDGE * np.eye(n_shared))
        own_variance = np.diagonal(inverse + lean @ shared_covariance[:, None] @ lean.mT, axis1=2, axis2=3)
        own_se[active] = np.sqrt(own_variance)
        shared_step = np.matvec(shared_covariance, (gradient[..., own:] - np.vecmat(gradient[..., :own], lean)).sum(1))
        shared_step = np.broadcast_to(shared_step[:, None], (len(active), n_forms, n_shared))
        own_step = np.matvec(inverse, gradient[..., :own]) - np.matvec(lean, shared_step)
        step = np.concatenate([own_step, shared_step], axis=-1) * (1 if iteration else _FIRST_STEP)
        for _ in range(40):
            reached, chances = _deviance(counts[active], predictors, estimate[active] + step)
            if not (worse := reached > deviance[active] + 1e-9).any():
                break
            step[worse] /= 2
        moving = deviance[active] - reached > (_TOLERANCE * (reached + 0.1) if degree == 1 else _CURVE_TOLERANCE)
        estimate[active] += step
        deviance[active] = reached
        active, chances = active[moving], chances[moving]
        if not len(active):
            break
    return Regression(deviance, estimate[..., :own], estimate[:, 0, own:], own_se, covariance)


def _deviance(counts: NDArray, predictors: NDArray, estimate: NDArray) -> tuple[NDArray, NDArray]:
    n_categories = counts.shape[-1]
    intercepts = np.pad(estimate[..., : n_categories - 1], ((0, 0), (0, 0), (1, 0)))
    logs = intercepts[:, :, None] + (estimate[..., n_categories - 1 :] @ predictors.T)[..., None] * np.arange(
        n_categories
    )
    logs -= logs.max(axis=-1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=-1, keepdims=True))
    return -2 * (counts * logs).sum(axis=(1, 2, 3)), np.exp(logs)


def _derivatives(counts: NDArray, predictors: NDArray, chances: NDArray) -> tuple[NDArray, NDArray]:
    """Gradient and information for each item and form: the intercepts first, then the predictors."""
    points = np.arange(counts.shape[-1])
    expected = counts.sum(axis=-1, keepdims=True) * chances
    residual = counts - expected
    gradient = np.concatenate([residual.sum(axis=2)[..., 1:], residual @ points @ predictors], axis=-1)
    distance = points - (chances @ points)[..., None]
    intercepts = expected.sum(axis=2)[..., None] * np.eye(len(points)) - expected.mT @ chances
    mixed = (expected * distance).mT[..., 1:, :] @ predictors
    slopes = (predictors.T * (expected * distance**2).sum(axis=-1)[..., None, :]) @ predictors
    information = np.block([[intercepts[..., 1:, 1:], mixed], [mixed.mT, slopes]])
    # The ridge keeps a form with one answer, or an unused category, from making the matrix singular.
    diagonal = np.einsum("...ii->...i", information)
    diagonal += _RIDGE * (1 + diagonal / 100)
    return gradient, information
