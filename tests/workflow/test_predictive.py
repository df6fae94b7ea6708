from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import itemfair as fair
from itemfair.diagnostics import replicates
from itemfair.diagnostics.prior import prior_draws

GROUPS = {"group": "group", "reference": "reference"}


def checked(data, **options):
    return fair.DIFModel(data, **GROUPS, **options).fit(seed=1).posterior_predictive()


def flags(check):
    return sum(table["flagged"].sum() for table in (check.groups, check.items, check.pairs))


def test_verbal_aggression_has_dependent_pairs(verbal, verbal_fit):
    check = verbal_fit.posterior_predictive()
    worst = check.pairs.iloc[0]
    assert {worst["item"], worst["other"]} in ({"S1WantScold", "S2WantScold"}, {"S4WantShout", "S4DoShout"})
    assert worst["flagged"]
    assert worst["observed"] > worst["upper"] + 0.2
    assert not check.groups["flagged"].any()
    assert f"misfit in {check.pairs['flagged'].sum()} of 276 pairs" in repr(check)
    totals = verbal.scores.sum(axis=1)[verbal.covariates["gender"] == "M"]
    assert check.scores.query("group == 'M'")["observed"].tolist() == np.bincount(totals, minlength=25).tolist()


def test_seed_and_draws_take_effect(verbal_fit):
    one, same, other = (verbal_fit.posterior_predictive(draws=30, seed=seed) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(one.pairs, same.pairs)
    assert not one.pairs.equals(other.pairs)
    assert one.pairs["p"].min() == pytest.approx(1 / 31)
    with pytest.raises(fair.InputError, match="draws=5"):
        verbal_fit.posterior_predictive(draws=5)


def test_a_right_model_passes_with_missing_answers(booklets_fit):
    check = booklets_fit.posterior_predictive()
    assert flags(check) == 0
    assert check.items["people"].tolist() == (booklets_fit.spec.data.scores >= 0).sum(axis=0).tolist()
    assert check.bands["observed"].between(check.bands["lower"], check.bands["upper"]).mean() > 0.9


def test_pairs_that_nobody_answered_together_are_not_checked():
    data = fair.simulate_dif(1200, 12, n_categories=4, booklet_items=6, seed=1)
    check = checked(replace(data, categories=((1, 2, 3, 4),) * 12))
    assert flags(check) == 0
    assert f"Not checked: {66 - len(check.pairs)} pairs" in repr(check)
    assert (check.scores["lowest"].min(), check.scores["highest"].max()) == (6, 24)
    assert check.bands["observed"].dropna().between(1, 4).all()


def test_replicates_follow_the_covariates():
    data = fair.simulate_dif([1000, 1000], 10, discrimination=1.0, seed=2)
    # The covariate carries most of ability, so replicates without it would be far too narrow.
    marks = data.scores.sum(axis=1) + np.random.default_rng(0).normal(0, 3, 2000)
    check = checked(replace(data, covariates=data.covariates.assign(marks=marks)), slopes="equal", covariates="marks")
    assert flags(check) == 0


def test_each_check_finds_its_own_misfit():
    rng = np.random.default_rng(5)
    data = fair.simulate_dif(3000, 16, seed=rng)
    ability = rng.standard_normal((3000, 1))
    predictor = ability + np.linspace(-1, 1, 16)
    predictor[:, [2, 3]] += 0.8 * rng.standard_normal((3000, 1))  # a shared passage
    chance = ndtr(predictor)
    chance[:, 7] = 0.35 + 0.65 * ndtr(3 * ability[:, 0] - 2)  # a hard item that is often guessed
    check = checked(replace(data, scores=(rng.random(chance.shape) < chance).astype(np.int8)), guessing=False)
    assert check.pairs.loc[0, ["item", "other", "flagged"]].tolist() == [*data.items[2:4], True]
    assert check.items.loc[check.items["flagged"], "item"].tolist() == [data.items[7]]
    assert checked(fair.simulate_dif(3000, 16, skew=1.5, seed=5), guessing=False, skew=False).groups["flagged"].all()


def test_a_large_sample_is_thinned_but_keeps_its_small_groups(verbal_fit, monkeypatch):
    monkeypatch.setattr(replicates, "MOST_PEOPLE", 158)
    monkeypatch.setattr(replicates, "LEAST_PER_GROUP", 80)
    monkeypatch.setattr(replicates, "MOST_PAIRS", 23)
    check = verbal_fit.posterior_predictive()
    assert check.groups["people"].tolist() == [121, 73]
    assert "194 people, drawn at random from 316" in repr(check)
    position = pd.Index(verbal_fit.spec.data.items).get_indexer
    assert (position(check.pairs["other"]) - position(check.pairs["item"])).tolist() == [1] * 23


def test_too_few_people_for_any_pair(verbal):
    check = fair.DIFModel(verbal.select(persons=np.arange(25)), group="gender", reference="F").prior_predictive(seed=1)
    assert "Item-pair dependence: could not be checked." in repr(check)


def test_prior_draws_follow_the_declared_priors(verbal):
    priors = fair.Priors(easiness=0.5, dif=0.2, residual_sd=0.3)
    rng, model = np.random.default_rng(0), fair.DIFModel(verbal, group="gender", reference="F", priors=priors)
    drawn = prior_draws(model.spec, 400, rng)
    assert (drawn["discrimination"].sum(axis=1) > 0).all()
    assert [drawn["easiness"].std(), drawn["dif_centred"].std()] == pytest.approx([0.5, 0.196], rel=0.03)
    spec = fair.LLTM(verbal, "mode", priors=priors).spec
    drawn = prior_draws(spec, 400, rng)
    predicted = drawn["mean_easiness"][:, None] + drawn["effects"] @ spec.constants["feature_design"].T
    assert ((drawn["easiness"] - predicted) / drawn["residual_sd"][:, None]).std() == pytest.approx(1, rel=0.03)


def test_only_priors_that_rule_out_the_data_are_flagged():
    data = fair.simulate_dif(400, 12, discrimination=1.0, seed=1)

    def check(**scales):
        return fair.DIFModel(data, **GROUPS, slopes="equal", priors=fair.Priors(**scales)).prior_predictive(seed=1)

    assert flags(check(discrimination=1, easiness=1, impact=1)) == 0
    assert check(discrimination=0.05, easiness=1, impact=1).groups["flagged"].all()


def test_an_unconverged_fit_shows_in_the_checks(unconverged):
    check = unconverged.posterior_predictive()
    assert repr(check).startswith("NOT CONVERGED")
    assert not check.pairs["converged"].any()
    assert unconverged.loo(subsample=30).warning
