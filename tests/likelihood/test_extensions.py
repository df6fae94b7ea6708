"""Weights, random responders and testlets, against plain NumPy, finite differences and mirt."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from itemfair.backend.symbols import call
from itemfair.likelihood import Grid, Items, Likelihood, Parameters, kernel
from tests.likelihood.test_kernel import SKEWS, example, plain_probabilities

FINE = Grid(96, 1.0, 0.0, (61,))
TESTLETS = np.array([0, 0, 5, -1, 5, 5, 0, 5, 7, -1, 5])
U = np.linspace(-7, 7, 201)
U_WEIGHTS = special.softmax(-(U**2) / 2)
MIRT = json.loads((Path(__file__).parents[1] / "reference" / "mirt_likelihoods.json").read_text())


def full_example(seed, link="probit", testlets=TESTLETS, n_people=150, **options):
    likelihood, parameters = example(seed, link, n_people=n_people, n_items=len(testlets), skews=SKEWS, **options)
    rng = np.random.default_rng(seed)
    likelihood = likelihood.changed(weights=rng.gamma(2, 0.5, n_people), testlets=testlets, random_chance=0.3)
    loading = parameters.slope * rng.uniform(0.5, 1.5, parameters.slope.shape) * (testlets >= 0)
    return likelihood, replace(parameters, random_share=np.array([0.02, 0.2, 0.5]), testlet_slope=loading)


def plain_curves(likelihood, parameters, group, item, z):
    """(category, z, u)."""
    items = likelihood.items
    trend = np.add.outer(parameters.slope[group, item] * z, parameters.testlet_slope[group, item] * U)
    steps = parameters.intercept[group, item, : items.n_categories[item] - 1]
    chance = plain_probabilities(items.families[item], items.link, 1, steps, parameters.floor[item], trend.ravel())
    return chance.reshape(-1, *trend.shape)


def plain_parts(likelihood, parameters, person, z):
    """The joint probability of the answers and each node: as an able responder, and as a random one."""
    group, scores = likelihood.groups[person], likelihood.scores[person]
    location, precision, slant = likelihood.shapes[group]
    prior = stats.skewnorm.pdf(z, slant, location + parameters.offset[likelihood.cells[person]], 1 / precision)
    given, luck = {}, 1.0
    for item in np.flatnonzero(scores >= 0):
        name, size = likelihood.testlets[item], likelihood.items.n_categories[item]
        given[name] = given.get(name, 1) * plain_curves(likelihood, parameters, group, item, z)[scores[item]]
        luck *= (0.7, 0.3)[scores[item]] if size == 2 else 1 / size
    able, share = np.prod([each @ U_WEIGHTS for each in given.values()], axis=0), parameters.random_share[group]
    return np.array([(1 - share) * able * prior, share * luck * prior]) * (z[1] - z[0])


@pytest.mark.parametrize("link", ["probit", "logit"])
@pytest.mark.parametrize("testlets", [TESTLETS, np.repeat([0, 1, 2], [2, 12, 30])], ids=["short", "long"])
def test_matches_direct_integration(link, testlets):
    likelihood, parameters = full_example(1, link, testlets)
    grid = likelihood.choose_grid(parameters, 1e-4)
    values, random = likelihood.per_person(parameters, grid), likelihood.random_responders(parameters, grid)
    posterior = likelihood.posterior(parameters, grid)
    for person in range(3):
        parts = plain_parts(likelihood, parameters, person, np.linspace(-9, 9, 181))
        assert values[person] == pytest.approx(np.log(parts.sum()), abs=2e-5)
        assert random[person] == pytest.approx(parts[1].sum() / parts.sum(), abs=2e-5)
        at_nodes = plain_parts(likelihood, parameters, person, grid.nodes).sum(axis=0)
        np.testing.assert_allclose(posterior[person], at_nodes / at_nodes.sum(), atol=2e-5)
    assert likelihood.total(parameters, grid) == pytest.approx(likelihood.weights @ values)
    assert likelihood.group_totals(parameters, grid).sum() == pytest.approx(likelihood.weights @ values)


@pytest.mark.parametrize("name", list(vars(Parameters(0, 0))))
def test_gradient_matches_finite_differences(name):
    likelihood, parameters = full_example(2)
    grid, value = Grid(32, 0, 0, (9,)), getattr(parameters, name)
    gradient = getattr(likelihood.total_and_gradient(parameters, grid)[1], name)
    for index in np.ndindex(value.shape):
        step = np.zeros_like(value)
        step[index] = 1e-6
        up, down = (likelihood.total(replace(parameters, **{name: value + s}), grid) for s in (step, -step))
        assert gradient[index] == pytest.approx((up - down) / 2e-6, abs=1e-5)


def test_person_gradients_sum_to_the_gradient_with_their_weights():
    likelihood, parameters = full_example(3)
    own = np.tensordot(likelihood.weights * (likelihood.groups == 1), likelihood.person_gradients(parameters, FINE), 1)
    by = likelihood.total_and_gradient(parameters, FINE)[1]
    np.testing.assert_allclose(own, np.column_stack([by.slope[1], by.intercept[1], by.testlet_slope[1]]), atol=1e-5)


def test_at_zero_the_extensions_change_nothing():
    likelihood, parameters = full_example(4)
    parameters = replace(parameters, random_share=np.zeros(3), testlet_slope=np.zeros((3, len(TESTLETS))))
    total, by = likelihood.total_and_gradient(parameters, replace(FINE, testlet_nodes=(3,)))
    assert total == pytest.approx(likelihood.changed(testlets=None, random_chance=None).total(parameters, FINE))
    np.testing.assert_allclose(by.testlet_slope, 0, atol=1e-9)


def test_copies_and_batches_keep_everything():
    likelihood, parameters = full_example(5)
    total = likelihood.total(parameters, FINE)
    assert sum(batch.total(parameters, FINE) for _, batch in likelihood.batches(74)) == pytest.approx(total)
    for other in (likelihood.changed(weights=None, random_chance=chance) for chance in (None, 0.5)):
        rebuilt = other.with_random_chance(0.3).with_weights(likelihood.weights)
        assert rebuilt.total(parameters, FINE) == pytest.approx(total)


def test_parameters_that_the_likelihood_would_ignore_are_refused():
    likelihood, parameters = full_example(5)
    for name in ("testlets", "random_chance"):
        with pytest.raises(ValueError, match=name):
            likelihood.changed(**{name: None}).total(parameters, FINE)


def test_the_flat_call_writes_the_gradient_and_no_more():
    likelihood, parameters = full_example(6)
    address, *data = likelihood.flat_call(FINE, kernel.GRADIENT)
    flat = np.concatenate(list(vars(parameters).values()), axis=None)
    out, (total, by) = np.full(len(flat) + 8, 7.0), likelihood.total_and_gradient(parameters, FINE)
    assert call(address, *data, flat, out) == total
    np.testing.assert_array_equal(out, np.concatenate([*vars(by).values(), [7] * 8], axis=None))


@pytest.mark.parametrize(("link", "kinds"), [("probit", ("graded", "guessing")), ("logit", ("graded", "gpcm"))])
def test_curves_are_averaged_over_the_testlets_factor(link, kinds):
    likelihood, parameters = full_example(7, link, kinds=kinds)
    z = np.linspace(-3, 3, 11)
    chance = likelihood.items.probabilities(parameters, z)[2]
    for item, size in enumerate(likelihood.items.n_categories):
        direct = plain_curves(likelihood, parameters, 2, item, z) @ U_WEIGHTS
        np.testing.assert_allclose(chance[item, :size], direct, atol=1e-5)


def test_simulated_answers_follow_the_likelihood():
    likelihood, parameters = full_example(8, testlets=np.array([0, 0, -1, 0]), n_people=60_000, n_cells=2)
    parameters = replace(parameters, testlet_slope=np.tile([1.5, 1, 0, 1], (3, 1)))
    scores = likelihood.simulate(parameters, np.random.default_rng(0))
    kind = likelihood.groups * 2 + likelihood.cells
    _, first, seen = np.unique(np.column_stack([kind, scores]), axis=0, return_index=True, return_counts=True)
    chance = np.exp(likelihood.changed(scores=scores).select(first).per_person(parameters, FINE))
    expected = np.bincount(kind)[kind[first]] * chance
    common = expected > 10
    assert stats.chi2.sf(((seen - expected) ** 2 / expected)[common].sum(), common.sum()) > 0.001


@pytest.mark.parametrize("case", ["bfactor", "weighted"])
def test_matches_mirt_at_its_estimates(case):
    fit, scores = MIRT[case], np.array([[int(code) - 1 for code in row] for row in MIRT["answers"].split()])
    items = Items(scores.max(axis=0) + 1, ("graded",) * scores.shape[1], "logit")
    likelihood = Likelihood(scores, items, weights=fit.get("weights"), testlets=fit.get("testlets"))
    parameters = Parameters(fit["slope"], np.array(fit["intercept"], float), testlet_slope=fit.get("testlet_slope", 0))
    total = likelihood.total(parameters, likelihood.choose_grid(parameters, 1e-4))
    assert total == pytest.approx(fit["log_likelihood"], abs=1e-3)


def test_many_draws_at_once_are_each_draw_in_turn():
    likelihood, first = full_example(9)
    second = replace(full_example(10)[1], intercept=first.intercept + 0.1, floor=first.floor)
    both = Parameters(*map(np.stack, zip(vars(first).values(), vars(second).values(), strict=True)))
    each = [likelihood.per_person(parameters, Grid()) for parameters in (first, second)]
    np.testing.assert_array_equal(likelihood.per_draw(replace(both, floor=first.floor), Grid()).T, each)


def test_the_chosen_grid_finds_a_second_peak_behind_a_deep_valley():
    """With floors, someone who misses the easy items and gets the hard ones right is either very able or guessing."""
    items = Items(np.full(60, 2), ("guessing",) * 60, "logit")
    parameters = Parameters(np.full((1, 60), 4.0), np.repeat([6.0, -8.0], [2, 58])[None, :, None], np.full(60, 0.2))
    for right in range(20, 45):
        likelihood = Likelihood(np.array([[0, 0] + [1] * right + [0] * (58 - right)]), items)
        chosen = likelihood.choose_grid(parameters)
        assert likelihood.total(parameters, chosen) == pytest.approx(
            likelihood.total(parameters, Grid(512, 0, 0)), abs=5e-3
        )


def test_empty_groups_unseen_testlets_and_blank_people_add_nothing():
    likelihood, parameters = full_example(11)
    scores, groups = likelihood.scores.copy(), likelihood.groups
    scores[np.ix_(groups == 0, TESTLETS == 5)] = scores[groups == 2] = -1
    likelihood = likelihood.changed(scores=scores).select(groups != 1)
    total, by = likelihood.total_and_gradient(parameters, FINE)
    assert total == pytest.approx(likelihood.select(likelihood.groups == 0).total(parameters, FINE), abs=1e-4)
    assert not by.slope[1:].any()
    assert not by.testlet_slope[0, TESTLETS == 5].any()
    first = np.log(plain_parts(likelihood, parameters, 0, np.linspace(-9, 9, 181)).sum())
    assert likelihood.per_person(parameters, FINE)[0] == pytest.approx(first, abs=1e-6)


def test_the_gradient_holds_where_products_underflow():
    likelihood, parameters = full_example(12, "logit", np.repeat(np.arange(-1, 300), [1200] + [2] * 300), n_people=12)
    likelihood.scores[:] = np.random.default_rng(0).integers(likelihood.items.n_categories, size=(12, 1800))
    parameters, grid = replace(parameters, random_share=np.zeros(3)), Grid(64, testlet_nodes=(5,))
    likelihood = likelihood.changed(random_chance=None)
    assert likelihood.per_person(parameters, grid).max() < -1100
    by = likelihood.total_and_gradient(parameters, grid)[1]
    for name in ("slope", "offset", "testlet_slope"):
        value = getattr(parameters, name)
        up, down = (likelihood.total(replace(parameters, **{name: value * s}), grid) for s in (1 + 1e-6, 1 - 1e-6))
        assert np.sum(getattr(by, name) * value) == pytest.approx((up - down) / 2e-6, abs=1e-4)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.integers(3, 1500), st.lists(st.integers(-1, 3), min_size=1, max_size=14))
def test_order_of_people_items_and_testlets_does_not_matter(seed, n_people, testlets):
    likelihood, parameters = full_example(seed, testlets=np.array([0, *testlets]), n_people=n_people, n_cells=2)
    rng, items, grid = np.random.default_rng(seed), likelihood.items, Grid(24, 0, 0, (5,))
    people, order = rng.permutation(n_people), rng.permutation(len(items.families))
    shuffled = likelihood.select(people).changed(
        scores=likelihood.scores[people][:, order],
        items=Items(items.n_categories[order], tuple(np.array(items.families)[order]), items.link),
        testlets=np.array([9, 2, 4, 0, -1])[likelihood.testlets[order]],
    )
    moved = {name: getattr(parameters, name)[:, order] for name in ("slope", "intercept", "testlet_slope")}
    found = shuffled.per_person(replace(parameters, floor=parameters.floor[order], **moved), grid)
    np.testing.assert_allclose(found, likelihood.per_person(parameters, grid)[people], atol=1e-9)
