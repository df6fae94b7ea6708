from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import itemfair as fair
from itemfair.results.explanation import _regress

FORMULA = "mode + btype + situ"


def test_three_features_explain_easiness(verbal_fit):
    explanation = verbal_fit.explain(FORMULA)
    assert isinstance(explanation.r2, float)
    assert round(explanation.r2, 2) == 0.88
    effects = explanation.effects().set_index("term")
    assert effects.columns.tolist() == ["estimate", "sd", "lower", "upper", "converged"]
    assert (effects["upper"].drop("Intercept") < 0).all()
    assert effects.loc["btype[shout]", "estimate"] < effects.loc["btype[scold]", "estimate"]
    assert "R² = 0.88" in repr(explanation)
    assert (explanation.effects(ci_prob=0.5)["lower"].to_numpy() > effects["lower"]).all()


def test_doing_rather_than_wanting_explains_the_dif(verbal_fit):
    effects = verbal_fit.explain("mode", of="dif").effects().set_index("term")
    assert effects.loc["mode[do]", "upper"] < 0
    assert effects["focal"].eq("M").all()
    assert "easier for group M" in repr(verbal_fit.explain("mode", of="dif"))
    moved = verbal_fit.explain("mode", of="dif", anchor=["S2WantShout"]).effects().set_index("term")
    assert moved.loc["Intercept", "estimate"] < effects.loc["Intercept", "estimate"] - 0.2


def test_each_focal_group_is_explained_on_the_items_it_saw(booklets_fit):
    explanation, shifts = booklets_fit.explain("words", of="dif"), booklets_fit.dif().dropna(subset="dif")
    words = booklets_fit.spec.data.features["words"]
    assert shifts.groupby("focal").size().tolist() == [8, 7]
    for focal, own in shifts.groupby("focal"):
        line = stats.linregress(words[own["item"]], own["dif"])
        assert explanation.r2[focal] == pytest.approx(line.rvalue**2)
        effects = explanation.effects().query("focal == @focal")
        assert effects["estimate"].tolist() == pytest.approx([line.intercept, line.slope])


def test_items_known_exactly_give_the_t_interval():
    rng = np.random.default_rng(0)
    features = pd.DataFrame({"x": rng.normal(size=10)})
    values = features["x"].to_numpy() + rng.normal(size=10)
    draws = _regress(values + 1e-4 * rng.normal(size=(40_000, 10)), features, "x", rng).draws[:, 1]
    line = stats.linregress(features["x"], values)
    expected = stats.t.interval(0.95, 8, line.slope, line.stderr)
    assert np.quantile(draws, [0.025, 0.975]) == pytest.approx(expected, abs=0.05 * line.stderr)


@pytest.mark.parametrize(("scatter", "most"), [(0.3, 0.98), (0.1, 0.99), (0.0, 0.995)])
def test_intervals_cover_without_counting_error_twice(scatter, most):
    """Estimates have errors of their own, and one error that they all share, which residuals cannot show."""
    rng = np.random.default_rng(1)
    features, covered = pd.DataFrame({"x": np.linspace(-1, 1, 20)}), []

    def errors(size):
        return 0.15 * rng.normal(size=(size, 20)) + 0.1 * rng.normal(size=(size, 1))

    for _ in range(400):
        estimates = 0.5 * features["x"].to_numpy() + scatter * rng.normal(size=20) + errors(1)
        lower, upper = np.quantile(_regress(estimates + errors(600), features, "x", rng).draws, [0.025, 0.975], axis=0)
        covered.append((lower < [0, 0.5]) & (upper > [0, 0.5]))
    assert all(0.92 < share < most for share in np.mean(covered, axis=0))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [("mode", {"of": "slope"}, "'easiness', 'dif'"), ("1", {}, "no terms"), ("mdoe", {}, "mode")],
)
def test_bad_requests_are_named(verbal_fit, formula, options, message):
    with pytest.raises(fair.InputError, match=message):
        verbal_fit.explain(formula, **options)


def test_collinear_features_are_named(verbal):
    data = replace(verbal, features=verbal.features.assign(doing=verbal.features["mode"].eq("do").astype(int)))
    with pytest.raises(fair.InputError, match=r"'doing' is collinear with 'mode\[do\]'"):
        fair.LLTM(data, "mode + doing")


def test_an_explanation_says_when_it_cannot_be_trusted(unconverged, verbal_lltm):
    assert repr(unconverged.explain("mode")).startswith("NOT CONVERGED")
    assert not unconverged.explain("mode").effects()["converged"].any()
    assert "inflates" in repr(verbal_lltm.explain(FORMULA))
    with pytest.raises(fair.InputError, match="no DIF"):
        verbal_lltm.explain("mode", of="dif")


def test_the_lltms_r2_is_near_the_two_step_one(verbal_lltm):
    r2 = verbal_lltm.r2().iloc[0]
    assert 0.7 < r2["lower"] < 0.88 < r2["upper"] < 0.97
    assert f"explain {r2['r2']:.0%} of the variance" in verbal_lltm.summary()


def test_without_a_residual_there_is_no_r2(verbal):
    fit = fair.LLTM(verbal, FORMULA, item_residual=False, covariates="anger").fit(seed=1)
    assert fit.r2()["r2"].isna().all()
    assert "not estimable" in fit.r2().loc[0, "note"]
    assert "assume that the features explain everything" in fit.summary()
    assert fit.predict(verbal.features)["easiness"].to_numpy() == pytest.approx(fit.items()["easiness"].to_numpy())


def test_a_new_items_interval_includes_the_residual(verbal_lltm):
    new = pd.DataFrame({"mode": ["do", "want", "do"], "btype": ["shout", "curse", "shout"], "situ": "other"})
    predicted, effects = verbal_lltm.predict(new), verbal_lltm.effects().set_index("term")
    assert predicted.loc[0, "easiness"] == pytest.approx(
        effects.loc[["Intercept", "mode[do]", "btype[shout]"], "estimate"].sum()
    )
    residual = (verbal_lltm.idata["posterior"]["residual_sd"].to_numpy() ** 2).mean() ** 0.5
    assert predicted.loc[1, "sd"] == pytest.approx(np.hypot(effects.loc["Intercept", "sd"], residual), rel=0.04)
    pd.testing.assert_frame_equal(verbal_lltm.predict(new.loc[[2]]), predicted.loc[[2]])
    with pytest.raises(fair.InputError, match="'kick'"):
        verbal_lltm.predict(new.assign(btype="kick"))
    with pytest.raises(fair.InputError, match="DataFrame"):
        verbal_lltm.predict([])


def test_predictions_cover_items_that_were_not_fitted():
    rng = np.random.default_rng(2)
    words = rng.uniform(5, 50, 440)
    easiness = 1 - 0.04 * words + rng.normal(0, 0.3, 440)
    data = fair.simulate_dif(600, 40, easiness=easiness[:40], discrimination=1.0, seed=rng)
    fit = fair.LLTM(replace(data, features=data.features.assign(words=words[:40])), "words").fit(seed=1)
    predicted = fit.predict(pd.DataFrame({"words": words[40:]}))
    assert 0.88 < ((predicted["lower"] < easiness[40:]) & (easiness[40:] < predicted["upper"])).mean() < 0.995
    assert fit.predict(pd.DataFrame({"words": [20, 80]}))["note"].str.startswith("extrapolated").tolist() == [0, 1]
