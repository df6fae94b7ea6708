"""The verdict, on hand-made draws."""

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

from itemfair.diagnostics.convergence import assess
from itemfair.diagnostics.mixing import at_once, by_arviz


def verdict(draws=None, facts=(), **changes):
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(4, 1000, 2)) if draws is None else draws
    none = np.zeros(draws.shape[:2], bool)
    stats = {"diverging": none, "reached_max_treedepth": none, "energy": rng.normal(size=none.shape)} | changes
    return assess(xr.Dataset({"dif": (("chain", "draw", "item"), draws)}, {"item": ["a", "b"]}), stats, dict(facts))


def test_good_draws_pass_in_one_line():
    assert verdict().ok
    assert "\n" not in repr(verdict())


def test_a_stray_chain_fails_and_is_named():
    draws = np.random.default_rng(1).normal(size=(4, 1000, 2))
    draws[0, :, 1] += 1
    assert "r_hat" in verdict(draws).failed
    assert "1 of 2 parameters (worst: dif[b]" in repr(verdict(draws))


def test_a_stuck_parameter_and_a_single_chain_do_not_pass():
    draws = np.random.default_rng(1).normal(size=(4, 1000, 2))
    assert verdict(draws[:1]).failed == {"r_hat"}
    draws[..., 0] = 0.3
    assert not verdict(draws).ok


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        ({"diverging": np.eye(4, 1000, dtype=bool)}, "divergences"),
        ({"reached_max_treedepth": np.eye(4, 1000, dtype=bool)}, "tree_depth"),
        ({"energy": np.random.default_rng(2).normal(size=(4, 1000)).cumsum(axis=1)}, "bfmi"),
        ({"facts": {"quadrature_error": 0.5}}, "quadrature"),
        ({"facts": {"pareto_k": 0.9}}, "pareto_k"),
        ({"facts": {"pareto_k": float("nan")}}, "pareto_k"),
    ],
)
def test_each_check_can_fail_alone(changes, check):
    assert verdict(**changes).failed == {check}


@pytest.mark.parametrize("memory", [-0.4, 0.0, 0.9])
def test_statistics_for_all_parameters_at_once_are_arviz_s(memory):
    rng = np.random.default_rng(0)
    draws = lfilter([1], [1, -memory], rng.normal(size=(12, 4, 500))) + rng.normal(0, 0.03, (12, 4, 1))
    draws[6:] = np.exp(draws[6:] / 2)
    np.testing.assert_allclose(at_once(draws), by_arviz(draws), rtol=0.03)
    np.testing.assert_allclose(at_once(draws)[:, 0], by_arviz(draws)[:, 0], atol=1e-4)
