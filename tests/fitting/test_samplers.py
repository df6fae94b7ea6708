"""The three samplers against each other, and how a run is seeded, extended and stopped."""

import _thread
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import itemfair as fair
from itemfair.backend import cache
from itemfair.fitting import nuts, run_loop
from itemfair.fitting.gibbs_sweep import positive_normal
from itemfair.fitting.mode import approximate
from itemfair.fitting.nuts import NUTS
from itemfair.likelihood import Grid

BY_GROUP = {"group": "group", "reference": "reference"}


def small(seed=0, **options):
    return fair.DIFModel(fair.simulate_dif(400, 8, seed=seed, **options), **BY_GROUP)


@pytest.mark.filterwarnings("ignore::itemfair.errors.ConvergenceWarning")  # a short Gibbs run still has honest MCSEs
@pytest.mark.parametrize(("missing", "equal_variance"), [(0.0, True), (0.2, False)])
def test_nuts_and_gibbs_agree_on_every_parameter(verbal, missing, equal_variance):
    scores = np.where(np.random.default_rng(0).random(verbal.scores.shape) < missing, np.int8(-1), verbal.scores)
    model = fair.DIFModel(replace(verbal, scores=scores), group="gender", reference="F", equal_variance=equal_variance)
    table = fair.cross_check(model.fit(seed=1), model.fit(method="gibbs", draws=1500, cores=1, seed=1))
    assert len(table) >= 73
    assert table["z"].abs().max() < 4


def test_laplace_agrees_with_nuts_in_a_large_sample():
    model = fair.DIFModel(fair.simulate_dif(20_000, 8, dif={0: 0.3}, impact=0.5, seed=1), **BY_GROUP)
    nuts, laplace = model.fit(seed=1), model.fit(method="laplace", seed=1)
    assert laplace.convergence().ok
    assert fair.cross_check(nuts, laplace)["z"].abs().max() < 4
    np.testing.assert_allclose(laplace.dif()["sd"], nuts.dif()["sd"], rtol=0.1)


def test_laplace_fails_its_verdict_far_from_normality():
    model = fair.DIFModel(fair.simulate_dif(30, 40, seed=1), **BY_GROUP)
    with pytest.warns(fair.ConvergenceWarning, match="Pareto k.*method='nuts'"):
        fit = model.fit(method="laplace", seed=1)
    assert not fit.dif()["converged"].any()
    assert "NOT CONVERGED" in fit.summary()


@pytest.mark.parametrize("mean", [-200.0, -35.0, -9.0, 0.0, 9.0])
def test_truncated_normals_are_right_in_the_tails(mean):
    rng = np.random.default_rng(0)
    draws = [positive_normal(mean, rng) for _ in range(5000)]
    assert stats.kstest(draws, stats.truncnorm(-mean, np.inf, loc=mean).cdf).pvalue > 0.01


def test_gibbs_refuses_what_it_does_not_cover(verbal):
    with pytest.raises(fair.InputError, match="method='nuts'"):
        fair.DIFModel(verbal, group="gender", reference="F", link="logit").fit(method="gibbs")


@pytest.mark.filterwarnings("ignore::itemfair.errors.ConvergenceWarning")
@pytest.mark.parametrize("method", ["nuts", "laplace", "gibbs"])
def test_a_seed_fixes_the_draws_whatever_the_cores(method):
    def draws(**options):
        return small().fit(method=method, draws=100, tune=30, **options).idata["posterior"]["dif"]

    assert draws(seed=1, cores=1).equals(draws(seed=1, cores=2))
    assert not draws(seed=1).equals(draws(seed=2))


def test_an_unseeded_fit_records_a_seed_that_repeats_it():
    fit = small().fit()
    assert small().fit(seed=fit.posterior.run["seed"]).dif().equals(fit.dif())


def test_new_data_priors_and_link_need_no_compiling(verbal_fit):
    compiled = set(cache._loaded)
    data = fair.simulate_dif(900, 11, n_groups=3, missing=0.1, link="logit", seed=2)
    assert fair.DIFModel(data, **BY_GROUP, link="logit", priors=fair.Priors(dif=0.5)).fit(seed=1).convergence().ok
    assert set(cache._loaded) == compiled


def test_a_warm_fit_loads_no_pymc(verbal_fit):
    code = (
        "import sys, itemfair as fair; "
        "fair.DIFModel(fair.simulate_dif(2000, 5, seed=1), group='group', reference='reference').fit(seed=1); "
        "assert 'pymc' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("method", ["nuts", "gibbs"])
def test_an_interrupted_run_raises_and_leaves_no_chain_running(verbal_fit, monkeypatch, method):
    real, threads = run_loop._sampler, threading.active_count()

    def interrupted_soon(*arguments):
        sampler = real(*arguments)
        threading.Timer(0.3, _thread.interrupt_main).start()
        return sampler

    monkeypatch.setattr(run_loop, "_sampler", interrupted_soon)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts by ignoring it
    with pytest.raises(KeyboardInterrupt):
        small().fit(method=method, draws=50_000, seed=1)
    assert threading.active_count() == threads


def test_the_default_run_draws_more_until_it_passes(monkeypatch):
    monkeypatch.setattr(nuts, "_IN_SMALL_SAMPLES", nuts._IN_SMALL_SAMPLES._replace(draws=150))
    with pytest.warns(fair.ConvergenceWarning, match="draws=1000"):
        small().fit(draws=150, seed=1)
    fit = small().fit(seed=1)
    assert fit.convergence().ok
    assert fit.posterior.run["draws"] in (225, 450, 900, 1200)


def test_a_coarse_grid_is_caught_and_mended(monkeypatch):
    def coarse(spec, cores):
        good = approximate(spec, cores)
        return replace(good, density=type(good.density)(spec, Grid(16, margin=2.0)))

    monkeypatch.setattr("itemfair.fitting.mode.approximate", coarse)
    with pytest.warns(fair.ConvergenceWarning, match="finer grid"):
        small().fit(draws=1000, seed=1)
    fit = small().fit(seed=1)
    assert fit.convergence().ok
    assert fit.posterior.grid.n_nodes > 16


def test_a_start_with_no_density_is_an_error_with_advice(monkeypatch):
    monkeypatch.setattr(NUTS, "_dispersed", lambda self: np.full(self.approximation.density.size, 1e300))
    with pytest.raises(fair.InputError, match="nowhere to start"):
        small().fit(seed=1)


def test_target_accept_sets_the_step_size():
    eager, careful = (small().fit(seed=1, target_accept=each).idata["sample_stats"] for each in (0.6, 0.99))
    assert careful["step_size"].mean() < 0.7 * eager["step_size"].mean()
    assert careful["acceptance_rate"].mean() > 0.97 > eager["acceptance_rate"].mean()


def test_divergences_bring_a_safer_run(monkeypatch):
    real = NUTS.sample

    def diverging_unless_careful(self, draws, advance):
        run = real(self, draws, advance)
        run["diverging"][:, :2] |= self.target_accept < 0.9
        return run

    monkeypatch.setattr(NUTS, "sample", diverging_unless_careful)
    with pytest.warns(fair.ConvergenceWarning, match="diverged"):
        small().fit(seed=1, draws=1000)
    fit = small().fit(seed=1)
    assert fit.convergence().ok and fit.posterior.run["target_accept"] == 0.95
