"""Correlations between items, cleared of everything that one trait could make look like a second.

With one trait and straight item curves, the correlation of two items is the product of their loadings. Curved items,
guessing, skewed ability, impact and DIF all break that rule. So each item is regressed on a cubic in the total score,
within each group, and only one straight line, the same for all groups, is put back.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from itemfair.data.answers import Answers
from itemfair.data.survey import SurveyDesign

_RIDGE = np.array([1e-6, 1.0, 20.0, 60.0])  # on the cubic's coefficients: a small group gets a straight line
_LEAST_PAIRED = 20
_PROBES = 24


@dataclass(frozen=True, eq=False)
class Pairs:
    """Items are turned to run the same way.

    Attributes
    ----------
    correlation, precision : array (item, item)
        The precision is one over the sampling variance, and zero on the diagonal and for pairs seldom seen together.
    nuisance : array (3, item)
        Loadings of factors that mean no dependence: what is left of the curvature, and answering at random.
    ceiling : array (item,)
        The greatest share of its variance that an item can have in common with a normal trait.
    """

    correlation: NDArray
    precision: NDArray
    nuisance: NDArray
    ceiling: NDArray


def pairs_of(scores: NDArray, groups: NDArray, n_categories: NDArray, design: SurveyDesign | None = None) -> Pairs:
    """Correlate the items within groups. Weights do not bear on dependence, but clusters make chance look like it."""
    answers = Answers(scores)
    item, person = answers.item, answers.person
    cell = groups[person] * answers.n_items + item
    n_in_cell = np.bincount(cell)
    centred = answers.score - (np.bincount(cell, answers.score) / np.maximum(n_in_cell, 1))[cell]
    sd = np.sqrt(answers.item_means(centred**2)) + 1e-6
    n = np.maximum(answers.per_pair, 1)
    scale = _directions(answers.products(centred) / np.outer(sd, sd) / np.sqrt(n)) / sd
    z = centred * scale[item]

    total = np.bincount(person, z) / (np.bincount(person) + 3)  # few answers say less about a person
    total = (total / (total.std() + 1e-9)).clip(-4, 4)[person]
    powers = [np.ones(len(z))]
    for _ in range(6):
        powers.append(powers[-1] * total)
    moments = np.column_stack([np.bincount(cell, power) for power in powers])
    gram = moments[:, np.add.outer(range(4), range(4))] + np.diag(_RIDGE)
    cubic = np.linalg.solve(gram, np.column_stack([np.bincount(cell, z * power) for power in powers[:4]])[..., None])
    residual = z - sum(cubic[:, k, 0][cell] * powers[k] for k in range(4))

    line = answers.item_means(z * total) / (answers.item_means(powers[2]) + 1e-9)
    variance = answers.item_means(residual**2)
    # The observed variance of the products keeps one coincidence on two rare answers from counting as evidence.
    spread = np.maximum(answers.products(residual**2) / n, np.outer(variance, variance)) + 1e-3
    precision = np.where(n >= _LEAST_PAIRED, n / spread, 0)
    np.fill_diagonal(precision, 0)
    if design and design.is_clustered:
        precision /= _design_effect(answers, residual, design)

    curvature = answers.item_means((z - line[item] * total) * powers[2]) / np.sqrt(2)
    # Someone who answers at random has the same chance on every item, whatever its difficulty. On a right-or-wrong item
    # that is near a quarter or a half. What the cubic does not expect of such a person makes a factor.
    mean_cubic = np.array([answers.item_means(cubic[:, k, 0][cell]) for k in range(4)])
    factors = [curvature]
    for chance in (0.25, 0.5):
        expected = np.where(n_categories == 2, 0.5 + (chance - 0.5) * np.sign(scale), (n_categories - 1) / 2)
        idle = ((expected - answers.item_means(answers.score)) * scale).clip(-4, 4)
        their_total = idle.mean() / (line.mean() + 1e-9)
        factors.append(idle - np.polynomial.polynomial.polyval(np.clip(their_total, -2.5, 2.5), mean_cubic))
    nuisance = np.array(factors)
    nuisance -= np.outer(nuisance @ line, line) / (line @ line + 1e-9)
    return Pairs(answers.products(residual) / n + np.outer(line, line), precision, nuisance, 1 - 1.5 / n_categories**2)


def _design_effect(answers: Answers, residual: NDArray, design: SurveyDesign) -> float:
    """That of a typical pair's product, from the products of neighbouring answers, dealt into a few sums."""
    same = answers.person[1:] == answers.person[:-1]
    pair, products = (
        (answers.item[:-1] * answers.n_items + answers.item[1:])[same],
        (residual[:-1] * residual[1:])[same],
    )
    pair = np.unique(pair, return_inverse=True)[1]
    products -= (np.bincount(pair, products) / np.bincount(pair))[pair]
    cells = answers.person[1:][same] * _PROBES + pair % _PROBES
    sums = np.bincount(cells, products, answers.n_people * _PROBES).reshape(-1, _PROBES)
    variance = replace(design, weights=np.ones(answers.n_people)).variance(sums).sum()
    return max(variance / (np.square(sums).sum() + 1e-9), 1.0)


def _directions(evidence: NDArray) -> NDArray:
    """A sign for each item, passed along the strongest correlations, which works even for unrelated traits."""
    signs, strongest = np.zeros(len(evidence)), np.zeros(len(evidence))
    for _ in evidence:
        j = np.where(signs == 0, np.abs(strongest), -1).argmax()
        signs[j] = -1 if strongest[j] < 0 else 1
        strongest = np.where(np.abs(evidence[j]) > np.abs(strongest), signs[j] * evidence[j], strongest)
    return signs if signs.sum() >= 0 else -signs
