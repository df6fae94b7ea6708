"""The selection as a user meets it: reversed items, tight sets, and the record."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itemfair as fair
from itemfair.cli import main

BY_GROUP = {"group": "group", "reference": 0}


def answers(people=1200, items=10, categories=5, sets=(), impact=-0.8, seed=1):
    """Scores from 1. The first item is harder for group 1, and each of `sets` is some items and their factor's SD."""
    rng = np.random.default_rng(seed)
    group = np.arange(people) % 2
    ability = np.tile(rng.normal(impact * group)[:, None], items)
    for members, sd in sets:
        ability[:, members] += rng.normal(0, sd, (people, 1))
    latent = rng.uniform(0.8, 1.3, items) * ability + rng.normal(0.3, 0.4, items) + rng.normal(size=ability.shape)
    latent[:, 0] -= 0.7 * group
    scores = 1 + (latent[..., None] > 0.8 * (np.arange(1, categories) - categories / 2)).sum(axis=-1)
    return pd.DataFrame(scores, columns=[f"Q{j + 1}" for j in range(items)]).assign(group=group)


def reversing(frame, items):
    return frame.assign(**{item: 6 - frame[item] for item in items})


def read(frame, **reading):
    return fair.Responses.from_wide(frame, items="Q*", **reading)


@pytest.mark.parametrize("items", [("Q1", "Q4", "Q9"), ("Q6", "Q7", "Q8", "Q9", "Q10")], ids=["some", "half"])
def test_undeclared_reversed_items_give_the_result_of_declared_ones(items):
    frame = reversing(answers(), items)
    found, declared = (fair.DIFModel(read(frame, reverse=each), **BY_GROUP).fit(seed=1) for each in ((), items))
    assert found.selection.turned == items and not declared.selection.turned
    pd.testing.assert_frame_equal(found.effect_sizes(), declared.effect_sizes())
    pd.testing.assert_frame_equal(found.whole_test(cut=30).at_cut, declared.whole_test(cut=30).at_cut)
    assert found.effect_sizes()["points"][0] < -0.3 and found.impact()["impact"][0] == pytest.approx(-0.8, abs=0.2)
    ties = [each.items for each in found.findings() if each.kind == "direction_tie"]
    assert ties == ([("Q1",)] if len(items) == 5 else [])
    assert ("Q1 [reversed]" in found.summary()) == ("Q1" in items)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.permutations(range(1, 11)), st.sets(st.integers(1, 10), min_size=5, max_size=5))
def test_in_a_tie_the_first_item_by_name_keeps_its_direction_in_any_order(order, flipped):
    frame = reversing(answers(400), [f"Q{j}" for j in flipped])
    model = fair.DIFModel(read(frame[[*(f"Q{j}" for j in order), "group"]]), **BY_GROUP)
    expected = set(range(1, 11)) - flipped if 1 in flipped else flipped
    assert set(model.selection.turned) == {f"Q{j}" for j in expected}
    assert model.selection.direction.tie_broken_by == ("Q1",)


def test_items_can_be_left_as_scored(tmp_path):
    items = ["Q6", "Q7", "Q8", "Q9", "Q10"]
    reversing(answers(), items).to_csv(tmp_path / "scores.csv", index=False)
    command = f"dif {tmp_path / 'scores.csv'} --items Q* --group group --reference 0 --seed 1 --no-turn"
    assert main(f"{command} --out {tmp_path / 'out'}".split()) == 0
    fit = fair.load(tmp_path / "out" / "fit.nc")
    assert fit.items().query("discrimination < 0")["item"].tolist() == items and not fit.selection.turned
    assert fit.impact()["impact"][0] == pytest.approx(-0.8, abs=0.2)


def test_items_are_turned_within_their_own_scale():
    frame = answers(1500, 14, sets=[(range(8), 1.5), (range(8, 14), 1.5)], impact=0.0)
    model = fair.DIFModel(read(reversing(frame, ["Q2", "Q9", "Q10", "Q11", "Q12", "Q13"])), **BY_GROUP)
    assert len(model.selection.structure.scales) == 2 and model.selection.turned == ("Q2", "Q14")


def test_two_loosely_related_sets_that_hold_most_of_a_test_are_scales_and_nothing_is_added():
    frame = answers(6000, 11, 2, sets=[(range(2, 7), 1.5), (range(8, 11), 1.5)], impact=-1.0)
    selection = fair.DIFModel(read(frame), **BY_GROUP).selection
    assert len(selection.structure.scales) > 1 and not selection.added


def test_tight_sets_cost_no_more_steps_than_a_plain_model():
    sets = [([4, 5], 2.5), ([6, 7], 2.5), ([8, 9, 10], 2.0)]
    fit = fair.DIFModel(read(answers(2000, 16, 3, sets, impact=-1.0)), **BY_GROUP).fit(seed=1)
    assert set(fit.spec.testlets.values()) == {tuple(f"Q{j + 1}" for j in members) for members, _ in sets}
    assert fit.convergence().ok and fit.idata["sample_stats"]["n_steps"].mean() < 5
    np.testing.assert_allclose(fit.testlets()["testlet_sd"], [2.5, 2.5, 2.0], rtol=0.2)
    assert fit.effect_sizes().query("verdict == 'review'")["item"].tolist() == ["Q1"]


def test_sets_are_recorded_and_left_out_where_the_groups_are_alike():
    model = fair.DIFModel(read(answers(2000, 16, 2, [([4, 5, 6], 1.2)], impact=0.0)), **BY_GROUP)
    assert [each.items for each in model.selection.structure.sets] == [("Q5", "Q6", "Q7")] and not model.spec.testlets
    row = model.selection.to_frame().set_index("feature").loc["testlets"]
    assert not row["used"] and "Q5" in row["found"] and row["why"] in repr(model)


def test_a_saved_selection_repeats_the_model_with_no_search(tmp_path, monkeypatch):
    frame = reversing(answers(2000, 12, sets=[([4, 5, 6], 2.0)], impact=-1.0), ["Q2"])
    data = read(frame.assign(Q13=frame["Q3"]))
    fit = fair.DIFModel(data, **BY_GROUP).fit(seed=1)
    assert fit.selection.copies == {"Q13": ("Q3",)} and fit.selection.added == ("testlets",)
    fit.save(tmp_path / "fit.nc")
    loaded = fair.load(tmp_path / "fit.nc")
    assert loaded.selection == fit.selection and loaded.summary() == fit.summary()

    monkeypatch.setattr("itemfair.api.model.select", lambda *_, **__: pytest.fail("the search ran"))
    again = fair.DIFModel(data, **BY_GROUP, selection=loaded.selection)
    pd.testing.assert_frame_equal(again.fit(seed=1).dif(), fit.dif())
    fewer = data.select(items=[item for item in data.items if item != "Q7"])
    assert "passage: Q5 and Q6." in fair.DIFModel(fewer, **BY_GROUP, selection=fit.selection).fit(seed=1).summary()
    with pytest.raises(fair.InputError, match="'Q2', which these data lack"):
        fair.DIFModel(data.select(items=data.items[2:]), **BY_GROUP, selection=fit.selection)
    with pytest.raises(fair.InputError, match="not a selection"):
        fair.DIFModel(data, **BY_GROUP, selection="auto")


def test_a_rival_model_is_named_only_if_it_moves_the_impact():
    data = read(answers())
    selection = fair.DIFModel(data, **BY_GROUP).selection
    for moves, named in ((0.01, False), (0.2, True)):
        doubted = replace(selection, doubt={"features": ["skew"], "moves": {"1": moves}})
        assert (
            "model is in doubt" in fair.DIFModel(data, **BY_GROUP, selection=doubted).fit(seed=1).summary()
        ) == named


@pytest.mark.parametrize("dif", ["uniform", None])
def test_a_long_test_of_few_people_keeps_its_impact(dif):
    data = fair.simulate_dif(300, 200, impact=-1.0, seed=1)
    ability = data.covariates.groupby("group", observed=True)["true_ability"]
    truth = (ability.mean()["focal"] - ability.mean()["reference"]) / ability.std()["reference"]
    fit = fair.DIFModel(data, group="group", reference="reference", dif=dif).fit(seed=1)
    assert fit.impact()["impact"][0] == pytest.approx(truth, abs=0.1)


def test_an_exam_with_partial_credit_gets_the_words_of_a_test():
    exam = fair.simulate_dif(600, 17, n_categories=[3] * 10 + [2] * 7, seed=1)
    assert fair.item_analysis(exam).words.trait == "ability"
    assert fair.item_analysis(read(answers())).words.trait == "trait level"
