"""The published findings on verbal aggression, and what must not change them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itemfair as fair


def favouring(table, group):
    return set(table.loc[table["favours"] == group, "item"])


def test_the_classical_analysis(verbal):
    # S4WantShout's interval reaches only 0.01 past zero, which is one Monte Carlo error of a default run.
    fit = fair.DIFModel(verbal, group="gender", reference="F", equal_variance=True).fit(seed=1, draws=8000)
    impact, table = fit.impact(anchor="mean").iloc[0], fit.dif(anchor="mean")
    np.testing.assert_allclose(impact[["impact", "lower", "upper"]].astype(float), [0.22, -0.05, 0.50], atol=0.02)
    assert favouring(table, "F") - {"S2WantCurse"} == {"S2WantShout"}
    assert favouring(table, "M") == {"S2DoCurse", "S2DoScold", "S3DoCurse", "S3DoScold"}
    assert table.set_index("item")["borderline"]["S2WantCurse"]


def test_the_default_analysis(verbal_fit):
    table = verbal_fit.dif()
    assert verbal_fit.convergence().ok
    assert favouring(table, "F") == {"S2WantShout"}
    assert favouring(table, "M") - {"S3DoScold"} == {"S2DoCurse", "S2DoScold", "S3DoCurse"}
    np.testing.assert_allclose(table["dif"], verbal_fit.idata["posterior"]["dif"].mean(("chain", "draw"))[0])


def test_the_summary_adds_up(verbal_fit):
    text, reviewed = verbal_fit.summary(), (verbal_fit.effect_sizes()["verdict"] == "review").sum()
    assert f"{reviewed} of 24 items go to review" in text
    assert f"{reviewed - 1} items favour group M" in text
    assert "1 item favours group F among people of equal ability: S2WantShout" in text
    assert "F 243 (reference), M 73" in text
    assert f"For {24 - reviewed} items there is too little data to say" in text


@settings(max_examples=2, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000))
def test_order_of_people_and_items_does_not_matter(verbal, verbal_fit, seed):
    rng = np.random.default_rng(seed)
    shuffled = verbal.select(persons=rng.permutation(316), items=rng.permutation(24))
    fit = fair.DIFModel(shuffled, group="gender", reference="F").fit(seed=seed)
    one, other = (each.idata["posterior"]["dif"].sel(item=list(verbal.items)) for each in (verbal_fit, fit))
    gap = one.mean(("chain", "draw")) - other.mean(("chain", "draw"))
    of_anchor = np.sqrt(2) * verbal_fit.posterior.anchored().error["dif"]
    assert (abs(gap) < 4 * np.sqrt(one.azstats.mcse() ** 2 + other.azstats.mcse() ** 2 + of_anchor**2)).all()


@settings(max_examples=2, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000))
def test_swapping_the_groups_mirrors_the_result(seed):
    data = fair.simulate_dif(6000, 8, dif={0: 0.5, 1: -0.5}, impact=0.4, focal_sd=1.2, seed=seed)
    models = (fair.DIFModel(data, group="group", reference=name) for name in ("reference", "focal"))
    one, other = (model.fit(seed=seed, draws=3000) for model in models)
    # The priors are stated on the reference group's scale, so the two posteriors are close but not identical.
    assert (abs(one.dif()["dif"] + other.dif()["dif"]) < 0.15 * one.dif()["sd"]).all()
    assert one.dif()["favours"][:2].tolist() == other.dif()["favours"][:2].tolist() == ["reference", "focal"]
    impact = one.impact().iloc[0]
    assert other.impact()["impact"][0] == pytest.approx(
        -impact["impact"] / impact["ability_sd"], abs=0.15 * impact["sd"]
    )


def test_a_miskeyed_item_is_named(verbal):
    scores = verbal.scores.copy()
    scores[:, 3] = 1 - scores[:, 3]
    fit = fair.DIFModel(replace(verbal, scores=scores), group="gender", reference="F", turn=False).fit(seed=1)
    assert fit.items().query("note != ''")["item"].tolist() == [verbal.items[3]]
    assert fit.effect_sizes()["verdict"][3] == "check the key"
    assert next(each for each in fit.findings() if each.severity == "caution").items == (verbal.items[3],)
