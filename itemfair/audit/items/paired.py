"""Scoring bias from answers that were scored twice.

For each item, the AI's departure from the human score is regressed on the human score, on a polynomial in the
person's true score on the item, and on the group, whose coefficient is the bias.

The true score is the human score to be expected at the person's ability. Without it, a scorer whose errors follow
ability would look biased against the weaker group, and so would any scorer checked against fallible humans. It is
latent, so each power of it is replaced by its posterior mean given all the person's human scores, under their own
group's calibration. That keeps the regression unbiased, needs no link between the groups, and allows for real DIF.
"""

import numpy as np

from itemfair.audit.items.score_curves import Curves

# A quadratic leaves enough of a lenient scorer's curve to bias the total in large samples; a quartic adds nothing.
DEGREE = 3


class _Group:
    """One group's double-scored answers and human calibration, with the influence that builds up item by item."""

    def __init__(self, curves: Curves, human: np.ndarray, ai: np.ndarray, items: np.ndarray) -> None:
        fit = curves.fit
        self.curves, self.items = curves, items
        self.human, self.ai = (np.ascontiguousarray(scores[curves.people][:, items].T) for scores in (human, ai))
        self.both = (self.human >= 0) & (self.ai >= 0)
        self.posterior = fit.posterior()
        self.true_score, self.change = curves.expected(items, fit.surface.grid.nodes)
        chance, change = fit.curves(fit.surface.grid.nodes)
        self.log_change = change / np.maximum(chance, 1e-300)[:, :, None]
        answers = fit.surface.likelihood.scores[:, :, None] == np.arange(chance.shape[1])
        self.answers = answers.reshape(len(answers), -1).astype(np.float32)
        self.influence = np.zeros((len(curves.people), len(items)))
        self.jacobian = np.zeros((len(items), len(fit.point)))

    def rows(self, j: int) -> np.ndarray | slice:
        return slice(None) if self.both[j].all() else np.flatnonzero(self.both[j])

    def carry_calibration(self, j: int, weight: np.ndarray, fitted: np.ndarray, slope: np.ndarray) -> None:
        """Record how the bias moves with the calibration, through the item's true score and through the posteriors.

        `fitted` is the regression at each (human score, node), and `slope` its derivative in the true score.
        """
        rows, present = self.rows(j), self.curves.fit.surface.present
        posterior, human = self.posterior[rows], self.human[j, rows]
        by_score = (np.arange(len(fitted))[:, None] == human) * weight @ posterior
        direct = self.curves.jacobian(self.items[[j]], (self.change[j] @ np.sum(by_score * slope, axis=0))[None])
        # A posterior mean moves by its covariance with the score function of the person's answers.
        tilt = fitted[human]
        tilt -= np.vecdot(tilt, posterior)[:, None]
        tilt *= posterior * weight[:, None]
        tilt[np.abs(tilt) < 1e-30] = 0  # subnormal numbers are slow
        counts = (self.answers[rows].T @ tilt.astype(np.float32)).reshape(self.log_change[:, :, 0].shape)
        self.jacobian[j] = -(direct[0] + np.einsum("jkq,jkpq->jp", counts, self.log_change)[present])


def paired_bias(
    reference: Curves, focal: Curves, human: np.ndarray, ai: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bias of `items` from (person, item) codes, with the two groups' human calibrations.

    Also each person's influence (person, item), and the variance that this misses. NaN if the groups hardly overlap.
    """
    groups = [_Group(curves, human, ai, items) for curves in (reference, focal)]
    bias, shortfall = np.array([_regress(groups, j) for j in range(len(items))]).T
    influence = np.vstack([group.influence + group.curves.influence(group.jacobian) for group in groups])
    return bias, influence, np.maximum(shortfall, 0)


def _regress(groups: list[_Group], j: int) -> tuple[float, float]:
    """One item's bias, and by how much its sandwich variance falls short of the variance of a group-blind scorer."""
    rows = [group.rows(j) for group in groups]
    human = np.concatenate([group.human[j, own] for group, own in zip(groups, rows, strict=True)]).astype(np.intp)
    error = np.concatenate([group.ai[j, own] for group, own in zip(groups, rows, strict=True)]) - human
    centre, unit = human.mean(), max(human.std(), 0.01)
    scores = (np.arange(human.max() + 1) - centre) / unit
    powers = [np.vander((group.true_score[j] - centre) / unit, DEGREE + 1, increasing=True) for group in groups]
    moments = [group.posterior[own] @ each[:, 1:] for group, own, each in zip(groups, rows, powers, strict=True)]
    is_focal = np.repeat([0.0, 1.0], [len(each) for each in moments])
    latent = np.vstack(moments)
    controls = np.column_stack([human[:, None] == np.arange(len(scores)), latent, scores[human] * latent[:, 0]])

    sampling = np.concatenate([group.curves.weights[own] for group, own in zip(groups, rows, strict=True)])
    inverse = np.linalg.pinv(controls.T * sampling @ controls, rtol=1e-12, hermitian=True)
    contrast = is_focal - controls @ (inverse @ (sampling * is_focal @ controls))
    if contrast.var() < 0.01 * is_focal.var():
        return np.nan, np.nan
    weight = sampling * contrast / (sampling @ contrast**2)
    bias = weight @ error
    coefficients = inverse @ (sampling * (error - bias * is_focal) @ controls)
    residual = error - bias * is_focal - controls @ coefficients
    leverage = sampling * np.vecdot(controls @ inverse, controls) + weight * contrast
    residual /= np.sqrt(np.maximum(1 - leverage, 0.01))

    polynomial = np.zeros((len(scores), DEGREE + 1))
    polynomial[:, 1:] = coefficients[len(scores) : -1]
    polynomial[:, 1] += coefficients[-1] * scores
    derivative = polynomial[:, 1:] * np.arange(1, DEGREE + 1) / unit
    for g, (group, own) in enumerate(zip(groups, rows, strict=True)):
        members = is_focal == g
        group.influence[own, j] = (weight * residual / sampling)[members]
        group.carry_calibration(j, weight[members], polynomial @ powers[g].T, derivative @ powers[g][:, :-1].T)

    # A small group with few disagreements has a sandwich variance near zero by luck. A group-blind scorer errs as
    # often in both groups, so the groups' pooled variance at each human score is a floor.
    pooled = np.bincount(human, residual**2) / np.maximum(np.bincount(human), 1)
    return bias, weight**2 @ (pooled[human] - residual**2)
