"""The kernel against plain NumPy, adaptive integration and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from itemfair.likelihood import Grid, Items, Likelihood, Parameters, shapes

FINE = Grid(160, margin=2)
SKEWS = np.array([0.0, 0.9, -0.5])


def plain_probabilities(family, link, slope, intercepts, floor, z):
    predictors = slope * z + intercepts[:, None]
    if family == "gpcm":
        return special.softmax(np.vstack([np.zeros_like(z), predictors.cumsum(axis=0)]), axis=0)
    cdf = special.ndtr if link == "probit" else special.expit
    if family == "guessing":
        return np.array([(1 - floor) * cdf(-predictors[0]), floor + (1 - floor) * cdf(predictors[0])])
    return np.vstack([cdf(-predictors[0]), -np.diff(cdf(predictors), axis=0), cdf(predictors[-1])])


def example(seed, link="probit", kinds=("graded", "gpcm", "guessing"), n_people=400, n_items=9, n_cells=5, skews=None):
    rng = np.random.default_rng(seed)
    families = tuple(kinds[item % len(kinds)] for item in range(n_items))
    sizes = np.array([2 if family == "guessing" else rng.integers(2, 5) for family in families])
    items = Items(sizes, families, link)
    intercept = 1 - rng.uniform(0.4, 1.2, (3, n_items, items.n_steps)).cumsum(axis=-1)
    slope = rng.uniform(-0.3, 1.5, (3, n_items))
    parameters = Parameters(slope, intercept, rng.uniform(0.1, 0.3, n_items), rng.normal(0, 0.6, n_cells))
    groups = np.arange(n_people) % 3
    scores = items.simulate(parameters, groups, rng.normal(size=n_people), rng)
    scores[rng.random(scores.shape) < 0.2] = -1
    cells = rng.integers(n_cells, size=n_people) if n_cells else None
    return Likelihood(scores, items, groups, cells, n_groups=3, n_cells=n_cells, skews=skews), parameters


def plain_log_joint(likelihood, parameters, person, z):
    group, items = likelihood.groups[person], likelihood.items
    location, precision, slant = likelihood.shapes[group]
    location += parameters.offset[likelihood.cells[person]] if likelihood.n_cells else 0
    total = stats.skewnorm.logpdf(z, slant, location, 1 / precision)
    for item, score in enumerate(likelihood.scores[person]):
        if score >= 0:
            steps = parameters.intercept[group, item, : items.n_categories[item] - 1]
            own = parameters.slope[group, item], steps, parameters.floor[item]
            total = total + np.log(plain_probabilities(items.families[item], items.link, *own, z)[score] + 1e-300)
    return total


@pytest.mark.parametrize(("link", "cdf"), [("probit", special.ndtr), ("logit", special.expit)])
def test_links_keep_relative_accuracy_in_both_tails(link, cdf):
    z = np.linspace(-35, 35, 1001)
    chance = Items(np.array([2]), ("graded",), link).probabilities(Parameters(np.ones(1), np.zeros((1, 1))), z)
    np.testing.assert_allclose(chance[0], [cdf(-z), cdf(z)], rtol=1e-11)


@pytest.mark.parametrize("link", ["probit", "logit"])
@pytest.mark.parametrize("kinds", [("graded", "gpcm"), ("graded", "guessing")])
def test_matches_adaptive_integration(link, kinds):
    likelihood, parameters = example(1, link, kinds, skews=SKEWS)
    values = likelihood.per_person(parameters, likelihood.choose_grid(parameters, 1e-5))
    for person in range(6):
        direct, _ = integrate.quad(
            lambda z, person=person: np.exp(plain_log_joint(likelihood, parameters, person, np.array([z]))[0]),
            *(-10, 10),
            epsabs=0,
            epsrel=1e-9,
        )
        assert values[person] == pytest.approx(np.log(direct), abs=1e-6)


@pytest.mark.parametrize("link", ["probit", "logit"])
@pytest.mark.parametrize("name", ["slope", "intercept", "floor", "offset"])
def test_gradient_matches_finite_differences(link, name):
    likelihood, parameters = example(2, link, skews=SKEWS)
    grid, value = replace(FINE, negligible=0.0), getattr(parameters, name)
    gradient = getattr(likelihood.total_and_gradient(parameters, grid)[1], name)
    for index in np.ndindex(value.shape):
        step = np.zeros_like(value)
        step[index] = 1e-5
        up, down = (likelihood.total(replace(parameters, **{name: value + s}), grid) for s in (step, -step))
        assert gradient[index] == pytest.approx((up - down) / 2e-5, abs=1e-5)


@pytest.mark.parametrize("skew", SKEWS)
def test_abilities_have_mean_0_sd_1_and_their_skew(skew):
    location, precision, slant = shape = shapes.skew_normal(skew)
    law = stats.skewnorm(slant, location, 1 / precision)
    np.testing.assert_allclose(law.stats("mvs"), [0, 1, skew], atol=1e-12)
    assert np.ptp(shapes.log_height(FINE.nodes, shape) - law.logpdf(FINE.nodes)) < 1e-9
    assert stats.kstest(shapes.draw(np.tile(shape, (5000, 1)), np.random.default_rng(0)), law.cdf).pvalue > 0.01


def test_a_very_long_test_does_not_underflow():
    likelihood, parameters = example(3, "logit", ("graded",), n_people=11, n_items=2000, n_cells=0)
    likelihood.scores[:] = np.random.default_rng(0).integers(likelihood.items.n_categories, size=(11, 2000))
    grid = Grid(1024)
    direct = special.logsumexp(plain_log_joint(likelihood, parameters, 0, grid.nodes)) + np.log(np.diff(grid.nodes)[0])
    assert direct < -1500
    assert likelihood.per_person(parameters, grid)[0] == pytest.approx(direct, abs=1e-6)
    np.testing.assert_allclose(likelihood.posterior(parameters, grid).sum(axis=1), 1)


def test_person_gradients_sum_to_the_gradient():
    likelihood, parameters = example(4, kinds=("graded", "gpcm"))
    own = likelihood.person_gradients(parameters, FINE)[likelihood.groups == 1].sum(axis=0)
    gradient = likelihood.total_and_gradient(parameters, FINE)[1]
    np.testing.assert_allclose(own, np.column_stack([gradient.slope[1], gradient.intercept[1]]), atol=1e-5)


def test_a_person_with_no_answers_has_likelihood_one():
    likelihood, parameters = example(5)
    likelihood.scores[0] = -1
    assert likelihood.per_person(parameters, FINE)[0] == pytest.approx(0, abs=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.integers(3, 900), st.integers(1, 14))
def test_order_of_people_and_items_does_not_matter(seed, n_people, n_items):
    likelihood, parameters = example(seed, kinds=("graded", "gpcm"), n_people=n_people, n_items=n_items, n_cells=0)
    rng = np.random.default_rng(seed)
    people, order, items = rng.permutation(n_people), rng.permutation(n_items), likelihood.items
    shuffled = Likelihood(
        likelihood.scores[people][:, order],
        Items(items.n_categories[order], tuple(np.array(items.families)[order]), items.link),
        likelihood.groups[people],
    )
    moved = Parameters(parameters.slope[:, order], parameters.intercept[:, order])
    np.testing.assert_allclose(
        shuffled.per_person(moved, FINE), likelihood.per_person(parameters, FINE)[people], atol=1e-6
    )
