from dataclasses import replace

import arviz_stats
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import itemfair as fair
from itemfair.diagnostics import loo

GROUPS = {"group": "group", "reference": "reference"}


@pytest.fixture(scope="module")
def result(verbal_fit):
    return verbal_fit.loo()


@pytest.fixture
def own_fit(verbal_fit):
    return type(verbal_fit)(verbal_fit.spec, verbal_fit.idata.copy())


def test_loo_agrees_with_exact_refits(verbal, verbal_fit, result):
    spec, grid = verbal_fit.spec, verbal_fit.posterior.grid
    influential = np.argsort(-result.p_loo_i.to_numpy())[:3]

    def log_likelihood(fit, person):
        own = spec.likelihood.select([person])
        return np.array([own.total(fit.posterior.parameters(draw), grid) for draw in range(fit.posterior.n_draws)])

    for person in [*influential, 0, 100]:
        others = verbal.select(persons=np.arange(len(verbal.persons)) != person)
        unseen = log_likelihood(fair.DIFModel(others, group="gender", reference="F").fit(seed=2), person)
        exact = logsumexp(unseen) - np.log(len(unseen))
        # Both are logs of importance-sampling means, taken to have half as many effective draws as draws.
        weights = [softmax(unseen), softmax(-log_likelihood(verbal_fit, person))]
        error = np.sqrt(2 * sum(((each - each.mean()) ** 2).sum() for each in weights))
        assert abs(result.elpd_i[person] - exact) < 4 * error
        if person in influential:
            assert result.p_loo_i[person] > 8 * error  # so the fit's own likelihood would not have passed


def test_arviz_gives_the_same_result_from_the_stored_log_likelihood(own_fit, result, tmp_path):
    theirs = arviz_stats.loo(own_fit.add_log_likelihood(), pointwise=True)
    assert (result.elpd, result.se, result.p) == pytest.approx((theirs.elpd, theirs.se, theirs.p), abs=0.1)
    assert result.elpd_i.indexes["person"].equals(own_fit.spec.data.persons)
    assert "(good)      316" in str(result)
    assert not result.warning
    own_fit.save(tmp_path / "fit.nc")
    assert fair.load(tmp_path / "fit.nc").idata["log_likelihood"]["response"].shape == (4, 1000, 316)


def test_a_log_likelihood_too_large_to_store_is_refused(own_fit, monkeypatch):
    monkeypatch.setattr(loo, "MOST_STORED", 1_000_000)
    with pytest.raises(fair.InputError, match=r"Use fit\.loo"):
        own_fit.add_log_likelihood()


def test_batches_change_nothing(verbal_fit, result, monkeypatch):
    monkeypatch.setattr(loo, "_VALUES_AT_ONCE", 700_000)
    assert verbal_fit.loo().elpd_i.to_numpy() == pytest.approx(result.elpd_i.to_numpy(), abs=0.02)


def test_a_subsample_states_its_error(verbal_fit, result, monkeypatch):
    parts = [verbal_fit.loo(subsample=80, seed=seed) for seed in range(5)]
    z = np.array([(part.elpd - result.elpd) / part.subsampling_se for part in parts])
    assert 0.2 < np.sqrt((z**2).mean()) < 2.5
    assert all(part.subsampling_se < 0.15 * part.se and part.elpd_i.count() == 80 for part in parts)
    assert "subsampling SE" in str(parts[0])
    monkeypatch.setattr(loo, "MOST_PEOPLE_IN_FULL", 300)
    monkeypatch.setattr(loo, "DEFAULT_SUBSAMPLE", 80)
    assert verbal_fit.loo().elpd == parts[0].elpd
    with pytest.raises(fair.InputError, match="subsample=3"):
        verbal_fit.loo(subsample=3)


@pytest.mark.parametrize(("dif", "best"), [({0: 0.6, 1: -0.6}, "dif"), (0.0, "no dif")])
def test_the_generating_model_comes_first(dif, best):
    data = fair.simulate_dif(1000, 10, dif=dif, impact=-0.5, seed=4)
    kinds = {"dif": "uniform", "no dif": None}
    fits = {name: fair.DIFModel(data, **GROUPS, dif=kind).fit(seed=1) for name, kind in kinds.items()}
    table = fair.compare(fits, subsample=None if dif else 400)
    assert table.index[0] == best
    assert table["elpd_diff"].iloc[1] < 0
    assert table["converged"].all()
    assert table["weight"].sum() == pytest.approx(1)
    assert table["weight"].iloc[0] > 0.7
    assert ("subsampling_dse" in table) == (not dif)


def test_the_ranking_is_arvizs_even_where_likelihoods_underflow(result, verbal_lltm):
    results = {"dif": result, "lltm": verbal_lltm.loo()}
    theirs, columns = arviz_stats.compare(results, round_to="none"), ["elpd_diff", "dse", "weight"]
    long_test = {name: replace(each, elpd_i=each.elpd_i - 1000) for name, each in results.items()}
    for ours in (loo.rank(results), loo.rank(long_test)):
        assert ours[columns].to_numpy() == pytest.approx(theirs[columns].to_numpy(), abs=1e-3)


def test_an_unconverged_fit_is_marked(verbal_fit, unconverged):
    with pytest.warns(fair.ConvergenceWarning, match="'short'"):
        table = fair.compare({"full": verbal_fit, "short": unconverged}, subsample=50)
    assert table["converged"].to_dict() == {"full": True, "short": False}


def changed_score(data):
    scores = data.scores.copy()
    scores[0, 3] = 1 - scores[0, 3]
    return replace(data, scores=scores)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (changed_score, "scores differ on 'S2WantCurse'"),
        (lambda data: data.select(persons=np.arange(300)), "316 people and the other 300"),
        (lambda data: data.select(persons=np.arange(316)[::-1]), "different order"),
        (lambda data: data.select(items=list(data.items[1:])), "only one has the items 'S1WantCurse'"),
    ],
)
def test_fits_of_different_data_are_refused(verbal, verbal_fit, change, message):
    other = type(verbal_fit)(fair.DIFModel(change(verbal), group="gender", reference="F").spec, verbal_fit.idata)
    for call in (lambda: fair.compare({"a": verbal_fit, "b": other}), lambda: fair.cross_check(verbal_fit, other)):
        with pytest.raises(fair.InputError, match=message):
            call()


def test_compare_takes_only_fits(verbal_fit, result):
    with pytest.raises(fair.InputError, match="two or more"):
        fair.compare([verbal_fit, verbal_fit])
    with pytest.raises(fair.InputError, match="not a fit"):
        fair.compare({"a": verbal_fit, "b": result})
