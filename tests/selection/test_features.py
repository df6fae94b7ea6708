"""Guessing and skew are found where they are, and nowhere else."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli import main

BY_GROUP = {"group": "group", "reference": "reference"}


def declared(people=6000, model=None, **truth):
    data = fair.simulate_dif(people, 16, impact=-1, seed=3, **truth)
    return fair.DIFModel(data, **BY_GROUP, **(model or {})).spec


def choice(model, feature):
    return next(each for each in model.selection.choices if each.feature == feature)


@pytest.mark.parametrize(
    "truth",
    [
        {"dif": dict.fromkeys(range(6), 0.8), "focal_sd": 1.4},
        {"slope_dif": dict.fromkeys(range(6), -0.7)},
        {"link": "logit"},
        {"n_categories": 4, "missing": 0.3},
        {"people": 60},
    ],
    ids=["shifts", "slopes", "another link", "graded", "tiny"],
)
def test_other_things_do_not_pass_for_them(truth):
    spec = declared(**truth)
    assert spec.selection.added == () and not spec.floors.any() and not spec.skews.any()


def test_each_items_floor_is_found_and_ordinal_items_get_none():
    floors = np.r_[np.resize([0.1, 0.3], 14), 0, 0]
    spec = declared(20_000, guessing=floors, easiness=-0.5, n_categories=[2] * 14 + [3, 3])
    assert spec.selection.added == ("guessing",)
    for floor in (0, 0.1, 0.3):
        assert spec.floors[floors == floor].mean() == pytest.approx(floor, abs=0.03)


@pytest.mark.parametrize(("ordinal", "link"), [("graded", "probit"), ("gpcm", "logit")])
def test_skew_is_found_in_rating_scales(ordinal, link):
    family = {"ordinal": ordinal, "link": link}
    spec = declared(skew=-0.6, n_categories=3, model=family, **family)
    assert spec.selection.added == ("skew",)
    np.testing.assert_allclose(spec.skews, -0.6, atol=0.15)


def test_skew_that_a_covariate_explains_is_not_added():
    data = fair.simulate_dif(6000, 16, seed=1)
    weak = fair.simulate_dif(6000, 16, seed=1, easiness=data.features["true_easiness"] - 2.5)
    remedial = np.arange(6000) % 6 == 0
    scores = np.where(remedial[:, None], weak.scores, data.scores)
    data = replace(data, scores=scores, covariates=data.covariates.assign(remedial=remedial.astype(int)))
    assert "skewness" in choice(fair.DIFModel(data, **BY_GROUP), "skew").found
    assert choice(fair.DIFModel(data, **BY_GROUP, covariates="remedial"), "skew").found == "none"


def test_a_clear_feature_is_used_only_where_it_changes_a_conclusion():
    alike, apart = (
        choice(fair.DIFModel(fair.simulate_dif(8000, 16, impact=impact, skew=0.8, seed=1), **BY_GROUP), "skew")
        for impact in (0.0, -1.0)
    )
    assert alike.evidence["gain"] > 40 and not alike.used and alike.evidence["moves_impact"] < 1
    assert apart.used and apart.evidence["moves_impact"] > 1


def test_a_questionnaire_is_not_searched_for_guessing():
    data = fair.simulate_dif(6000, 16, impact=-1, guessing=0.25, seed=3)
    assert choice(fair.DIFModel(data, **BY_GROUP), "guessing").used
    frame = data.to_frame()
    frame[list(data.items[:4])] = 1 - frame[list(data.items[:4])]
    for reverse in ((), data.items[:4]):
        model = fair.DIFModel(fair.Responses.from_wide(frame, items="item*", reverse=reverse), **BY_GROUP)
        assert choice(model, "guessing").found == "not looked for" and not model.spec.floors.any()


def test_nothing_makes_up_for_floors_that_will_be_sampled():
    assert declared(guessing=0.35, model={"guessing": True}).selection.added == ()


def test_choices_are_kept():
    assert (
        declared(guessing=0.2, model={"guessing": False, "skew": False, "random_responders": False}).selection.added
        == ()
    )
    assert declared(guessing=0.2, model={"slopes": "equal"}).selection.added == ()
    spec = declared(model={"guessing": {"item0*": 0.25, "item01": 0.5}, "skew": {"Focal": 0.3}})
    assert list(spec.floors) == [0.5] + [0.25] * 8 + [0] * 7 and list(spec.skews) == [0, 0.3]
    for wrong in (
        {"skew": 2},
        {"skew": True},
        {"guessing": "yes"},
        {"guessing": {"item99": 0.2}},
        {"skew": {"x": 0.1}},
    ):
        with pytest.raises(fair.InputError):
            declared(100, model=wrong)


def test_a_multiple_choice_test_is_not_called_biased(tmp_path, capsys):
    items = {"discrimination": np.resize([0.7, 1.6, 1.2], 12), "easiness": np.linspace(-1, 1.5, 12)}
    data = fair.simulate_dif(12_000, 12, impact=-1.2, guessing=0.25, **items, seed=2)
    data.to_frame().to_csv(tmp_path / "scores.csv")
    command = f"dif {tmp_path / 'scores.csv'} --items item* --group group --reference reference --seed 1 --chains 2"
    flags = {}
    for name, options in {
        "auto": "",
        "plain": "--guessing none --skew none --random-responders none --uniform",
    }.items():
        assert main(f"{command} {options} --out {tmp_path / name}".split()) == 0
        assert ("as if by guessing" in capsys.readouterr().out) == (name == "auto")
        flags[name] = pd.read_csv(tmp_path / name / "dif.csv")["flagged"].sum()
    assert flags["auto"] == 0 and flags["plain"] >= 2

    fit = fair.load(tmp_path / "auto" / "fit.nc")
    assert fit.spec.settings == fair.DIFModel(data, **BY_GROUP).spec.settings
    assert fit.items()["guessing"].mean() == pytest.approx(0.25, abs=0.05)
    assert not fit.posterior_predictive().groups["flagged"].any()
    with pytest.raises(fair.InputError, match="declare it with guessing=False"):
        fair.DIFModel(data, **BY_GROUP).fit(method="gibbs")
