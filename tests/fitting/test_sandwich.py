import numpy as np
import pandas as pd
import pytest
import xarray as xr

import itemfair as fair
from benchmarks.schools import DESIGN, GROUPS, school_sample, with_fay_weights
from benchmarks.surveys import mode_of
from itemfair.fitting import sandwich

PLAIN = {"guessing": False, "skew": False, "dif": "uniform"}


def declare(frame, **design):
    return fair.DIFModel(fair.Responses.from_wide(frame, items="Q*", **design), **GROUPS, **PLAIN)


def quick(frame, **design):
    return declare(frame, **design).fit(method="laplace", draws=4000, seed=1)


def sds(fit):
    """Of impact, and then of each shift, as they were sampled."""
    draws = fit.posterior.sampled
    return np.r_[draws["impact_centred"].std(), draws["dif_centred"].std(axis=(0, 1)).ravel()]


@pytest.fixture(scope="module")
def frame():
    return school_sample(1, 60, pupils=30, n_items=8, focal_schools=0.4, informative=True, n_biased=1)


@pytest.fixture(scope="module")
def fit(frame):
    return declare(frame, **DESIGN).fit(seed=1)


def test_errors_are_those_of_a_jackknife_that_refits(frame, fit):
    modes = [mode_of(fit.spec, fit.spec.likelihood.weights * (frame["school"] != each)) for each in range(60)]
    jackknife = np.sqrt(59 * np.var([np.r_[each["impact_centred"], each["dif_centred"][0]] for each in modes], axis=0))
    ratio = sds(fit) / jackknife
    assert 0.85 < ratio.min() < ratio.max() < 1.3
    assert ratio.mean() == pytest.approx(fit.spec.data.design.widening[1], abs=0.07)


def test_copies_of_a_person_in_one_cluster_add_no_evidence():
    once = school_sample(2, 20, pupils=40, n_items=8, teaching=0).rename_axis("pupil").reset_index()
    four_times = quick(pd.concat([once] * 4, ignore_index=True), cluster="pupil")
    np.testing.assert_allclose(sds(four_times), sds(quick(once)), rtol=0.12)
    assert four_times.idata["design_effect"]["impact_centred"].item() == pytest.approx(4, rel=0.15)


def test_weights_undo_an_informative_sample():
    frame = school_sample(3, 100, pupils=40, n_items=8, informative=True)
    weighted, ignored = (quick(frame, **design).impact().iloc[0] for design in ({"weights": "weight"}, {}))
    assert weighted["lower"] < -0.4 < weighted["upper"] < ignored["lower"]


def test_samplers_replicates_and_scaled_weights_agree(frame, fit):
    scaled = quick(frame.assign(weight=frame["weight"] * 1e5), **DESIGN)
    np.testing.assert_allclose(sds(scaled), sds(quick(frame, **DESIGN)), rtol=1e-3)
    np.testing.assert_allclose(sds(scaled), sds(fit), rtol=0.08)
    paired = quick(frame.assign(pair=frame["school"] // 2), **DESIGN, strata="pair")
    replicated = quick(with_fay_weights(frame), weights="weight", replicates="replicate*")
    np.testing.assert_allclose(sds(replicated), sds(paired), rtol=0.03)


def test_groups_against_their_pool_keep_their_own_design_effects():
    frame = school_sample(5, 160, pupils=20, n_items=8).assign(country=lambda f: f["school"] // 40)
    frame["Q1"] *= (frame["country"] != 2) | (frame.index % 2 == 0)
    # In the last country, each pupil is a cluster.
    frame["unit"] = frame["school"].where(frame["country"] < 3, -frame.index)
    data = fair.Responses.from_wide(frame, items="Q*", cluster="unit")
    fit = fair.DIFModel(data, group="country", pooled=True, **PLAIN).fit(seed=1)
    effects = fit.impact()["design_effect"]
    assert effects[3] < 2.5 < effects[:3].min()
    of_items = fit.dif().groupby("focal")["design_effect"].median()
    assert of_items["3"] < 1.4 < of_items[["0", "1", "2"]].mean()
    agreed = fit.agreement().query("item == 'Q1' and focal == '2'")
    assert agreed[["bayesian", "mantel_haenszel", "logistic"]].all(axis=None)


@pytest.mark.parametrize("shared_schools", [False, True])
def test_blocks_give_the_errors_of_the_whole(monkeypatch, shared_schools):
    frame = school_sample(4, 270, pupils=20, n_items=6)
    number = frame.index % 9 if shared_schools else frame["school"] // 30
    frame["group"] = np.where(number, number, "reference")
    whole = quick(frame, cluster="school").posterior.sampled
    monkeypatch.setattr(sandwich, "_MOST_WHOLE", 1)
    for name, draws in quick(frame, cluster="school").posterior.sampled.items():
        np.testing.assert_allclose(draws.std(axis=(0, 1)), whole[name].std(axis=(0, 1)), rtol=0.1)


@pytest.mark.parametrize("answer", [np.nan, 0])
def test_an_item_that_tells_little_keeps_its_width(frame, answer):
    frame = frame.assign(Q8=frame["Q8"].mask(frame["group"] == "focal", answer))
    frame.loc[0, "Q8"] = 0
    weighted, plain = (declare(frame, **design).fit(seed=1) for design in ({"cluster": "school"}, {}))
    assert 0.9 < sds(weighted)[-1] / sds(plain)[-1] < 1.25


@pytest.mark.parametrize("prior_sd", [None, 0.005])
def test_outside_draws_are_stretched_and_their_own_priors_kept(frame, fit, prior_sd):
    # Without a design, a fit with weights in its likelihood gives what any sampler of `model.pymc` would.
    model, own = declare(frame, **DESIGN), declare(frame)
    own.spec.likelihood = model.spec.likelihood
    draws = own.fit(seed=2).idata["posterior"].to_dataset()[list(model.spec.variables)]
    if prior_sd:
        # Under a normal posterior, a tight prior at the mean moves each draw along the regression on impact.
        impact = draws["impact_centred"].squeeze("focal", drop=True)
        impact = (impact - impact.mean()) / impact.std()
        draws = draws - (1 - prior_sd / draws["impact_centred"].std()) * impact * (draws * impact).mean(
            ("chain", "draw")
        )
    found = model.from_draws(xr.DataTree.from_dict({"posterior": draws.assign(mine=draws["easiness"] ** 2)}))
    assert sds(found)[0] == pytest.approx(prior_sd or sds(fit)[0], rel=0.12)
    np.testing.assert_allclose(sds(found)[1:], sds(fit)[1:], rtol=0.15)
    assert "mine" in found.idata["posterior_without_design"]
    assert "mine" not in found.idata["posterior"]


@pytest.mark.parametrize("design", [{"cluster": "school"}, {"replicates": "replicate*"}])
def test_a_saved_fit_keeps_its_design_and_its_verdict(frame, design, tmp_path):
    fit = quick(with_fay_weights(frame), weights="weight", **design)
    fit.save(tmp_path / "fit.nc")
    loaded = fair.load(tmp_path / "fit.nc")
    assert loaded.summary() == fit.summary()
    assert "The design effect is" in fit.summary()
    pd.testing.assert_frame_equal(loaded.agreement(), fit.agreement())
    pd.testing.assert_frame_equal(loaded.convergence().parameters, fit.convergence().parameters, check_index_type=False)


def test_findings_name_undeclared_columns_and_few_clusters(frame):
    assert {"undeclared_weights", "undeclared_cluster"} <= {each.kind for each in quick(frame).findings()}
    few = quick(frame.assign(group=np.where(frame["school"] < 4, "focal", "reference")), **DESIGN)
    assert "Comparisons with focal rest on few clusters" in few.summary()
    assert "looks like" not in few.summary()


def test_what_cannot_honour_a_design_refuses(frame, fit):
    model = declare(frame, **DESIGN)
    methods = [fit.loo, fit.add_log_likelihood, fit.posterior_predictive, fit.sensitivity]
    for method in (
        *methods,
        model.prior_predictive,
        lambda: model.fit(method="gibbs"),
        lambda: fair.power(fit, shift=0.5),
    ):
        with pytest.raises(fair.InputError, match=r"cannot allow for the survey design \(weights weight, 60 clusters"):
            method()
