from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from scipy.stats import binomtest

import itemfair as fair
from itemfair.programme.executors import executor
from itemfair.programme.power import trials
from itemfair.programme.power.populations import Fitted
from itemfair.programme.power.power_curve import PowerCurve, share_interval
from itemfair.programme.power.power_search import Search
from itemfair.programme.power.trials import Trial
from itemfair.results.dif_tables import shift_table


class Known(Executor):
    """Stands in for the fits with a known power curve, and notes what was asked."""

    def __init__(self, curve):
        self.curve, self.sizes = curve, []

    def map(self, trial, seeds):
        self.study, size = trial.func.__self__, trial.args[0]
        self.sizes.append(size)
        n = self.study.n_shifted
        return [Trial(np.random.default_rng(seed).binomial(n, self.curve(size)) / n, 0.05, True) for seed in seeds]


def z_test(needed):
    return lambda size: ndtr((1.96 + 0.8416) * np.sqrt(size / needed) - 1.96)


def planned(test=20, curve=None, **options):
    known = Known(curve or z_test(400))
    return fair.power(test, **{"shift": 0.4, "seed": 1} | options, executor=known, progress=False), known


@pytest.mark.parametrize("needed", [60, 400, 9000])
def test_the_search_finds_the_size_from_a_wrong_guess_and_a_wrong_shape(needed):
    curve, answers = PowerCurve(np.linspace(0.1, 0.25, 5), 1.96), []
    for seed in range(60):
        rng, search = np.random.default_rng(seed), Search(curve, 0.8, 2, 30, 20_000)

        def simulate(size, count, rng=rng, search=search):
            shares = rng.binomial(2, z_test(needed)(size), count) / 2
            search.trials.setdefault(size, []).extend(Trial(share, 0, True) for share in shares)

        search.run(simulate, 150)
        people, (lower, upper) = search.answer()
        answers.append((people, lower <= needed <= upper))
    people, covered = np.mean(answers, axis=0)
    assert people - 5 == pytest.approx(needed, rel=0.04) and covered > 0.87  # answers are rounded up to ten


def test_a_target_out_of_reach_is_said_to_be():
    result, known = planned(curve=lambda size: min(z_test(400)(size), 0.5), max_people=3000)
    assert result.people is None and known.sizes[-1] == 3000 and "Not reached: 3,000 people" in repr(result)
    result, known = planned(curve=z_test(10**6), shift=0.01)
    assert result.people is None and known.sizes == [20_000]


def test_given_sizes_replace_the_search():
    result, known = planned(people=[600, 200], simulations=300, ratio=3)
    assert known.sizes == [200, 600] and list(result.table["reference_people"]) == [600, 1800]
    assert result.interval[0] <= 400 <= result.interval[1] and "reference people" in repr(result)
    assert planned(people=100)[0].people is None
    assert planned(people=5000)[0].people == 5000


def test_the_first_guess_follows_the_design():
    def guess(test=20, **options):
        return planned(test, simulations=2, **options)[1].sizes[0]

    usual = guess()
    assert guess(shift=0.2) == pytest.approx(4 * usual, rel=0.15)
    assert guess({"n_items": 20, "missing": 0.5}) == pytest.approx(2 * usual, rel=0.15)
    assert guess(ratio=100) == pytest.approx(usual / 2, rel=0.15)
    assert (
        min(guess(target=0.95), guess(ci_prob=0.99), guess(fdr=0.05)) > 1.2 * usual > 1.5 * guess({"n_categories": 4})
    )


def test_intervals_are_wilsons_and_widen_when_flags_go_together():
    shares = np.repeat([1.0, 0.0], [40, 10])
    assert share_interval(shares, 4) == pytest.approx(tuple(binomtest(40, 50).proportion_ci(method="wilson")))
    assert np.ptp(share_interval(np.resize([1, 0.75, 0.5, 1, 0.75], 50), 4)) < 0.6 * np.ptp(share_interval(shares, 4))


def test_real_fits_find_a_large_shift_whatever_the_executor():
    options = {"shift": -0.9, "people": 500, "simulations": 3, "seed": 5, "progress": False}
    with executor(1) as processes, ThreadPoolExecutor(2) as threads:
        one, other = (fair.power(8, **options, executor=pool).table for pool in (processes, threads))
    pd.testing.assert_frame_equal(one, other)
    assert (one.loc[0, "power"], one.loc[0, "not_converged"]) == (1, 0) and one.loc[0, "false_flags"] < 0.25


def test_options_reach_the_fit(monkeypatch):
    study = planned(6, shift=0.9, shifted="item2", anchor=["item5", "item6"], model={"priors": fair.Priors(dif=2)})[
        1
    ].study
    fit, calls = fair.DIFModel.fit, []

    def spy(model, **options):
        calls.append((options.get("method", "nuts"), options["anchor"], model.spec.settings.priors.dif))
        return fit(model, **options | ({"draws": 100} if len(calls) > 1 else {}))

    monkeypatch.setattr(fair.DIFModel, "fit", spy)
    assert list(study.candidates) == [1] and study.trial(400, [1])[::2] == (1, True) and not calls
    monkeypatch.setattr(trials, "_MOST_MISFIT", 0)
    assert study.trial(400, [1])[::2] == (1, True)
    assert replace(study, method="nuts").trial(400, [1])[::2] == (0, False)
    assert calls == [("nuts", ["item5", "item6"], 2)] * 2


def test_the_normal_approximation_gives_the_shifts_of_nuts(verbal_fit):
    quick = shift_table(trials.normal_posterior(verbal_fit.spec, "robust", 1), None, 0.95, None)
    exact = verbal_fit.dif()
    assert (abs(quick["dif"] - exact["dif"]) < 0.25 * exact["sd"]).all()
    assert (quick["sd"] / exact["sd"]).mean() == pytest.approx(1, abs=0.06)


def test_a_fit_gives_its_items_and_impact_but_not_its_dif(verbal_fit):
    population, rng = Fitted(verbal_fit, None), np.random.default_rng(1)
    shifts = np.zeros(24)
    drawn = [population.draw((500, 500), shifts, rng) for _ in range(60)]
    real = verbal_fit.spec.data.scores[verbal_fit.spec.grouped.codes == 0]
    simulated = np.concatenate([data.scores[:500] for data, _ in drawn])
    assert np.abs(simulated.mean(axis=0) - real.mean(axis=0)).max() < 0.03
    impact = np.mean([ability[500:].mean() for _, ability in drawn])
    assert impact == pytest.approx(verbal_fit.impact().loc[0, "impact"], abs=0.08)
    shifts[3] = 0.5
    data, _ = population.draw((4000, 4000), shifts, rng)
    found = fair.DIFModel(data, reference="reference", **population.model).fit(method="laplace", seed=1).dif()
    assert (np.abs(found["dif"] - shifts) < 4 * found["sd"]).all()
    assert planned(verbal_fit, focal="m", shifted=3)[1].study.n_shifted == 3


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (20, {"shift": 0}, "other than 0"),
        (20, {"target": 80}, "not a probability"),
        (20, {"ratio": 0}, "ratio=0"),
        (20, {"people": [10]}, "30 or more"),
        (20, {"simulations": 10**7}, "100,000"),
        (20, {"max_people": 10**8}, "limit"),
        (20, {"shifted": 20}, "some must stay fair"),
        (20, {"shifted": "item01", "anchor": ["item01"]}, "no testable item"),
        (20, {"anchor": ["item99"]}, "no item 'item99'"),
        (20, {"focal": "M"}, "planned test has only one"),
        (20, {"method": "gibbs"}, "'auto', 'nuts'"),
        (20, {"model": {"gessing": 0.2}}, "Did you mean 'guessing'"),
        (20, {"model": {"link": "loglog"}}, "'probit', 'logit'"),
        (20, {"model": {"dif": None}}, "looks for no shifts"),
        ({"n_item": 5}, {}, "Did you mean 'n_items'"),
        (2, {}, "3"),
        ("scores.csv", {}, "not str"),
    ],
)
def test_a_slip_is_refused_before_any_fit(test, options, message):
    with pytest.raises(fair.InputError, match=message):
        planned(test, **options)


def test_a_fit_passes_on_its_passages(verbal):
    model = fair.DIFModel(verbal, group="gender", reference="F", testlets={"first": "S1*"})
    population = Fitted(model.fit(seed=1), None)
    data = [population.draw((300, 300), np.zeros(24), np.random.default_rng(seed))[0].scores for seed in range(20)]
    del population.draws["testlet_slope"], population.draws["stretch"]
    plain = [population.draw((300, 300), np.zeros(24), np.random.default_rng(seed))[0].scores for seed in range(20)]
    inside = np.char.startswith(verbal.items, "S1")
    with_factor, without = (np.corrcoef(np.concatenate(each)[:, inside].T).mean() for each in (data, plain))
    assert with_factor > without + 0.02 and list(population.model["testlets"]) == ["first"]
