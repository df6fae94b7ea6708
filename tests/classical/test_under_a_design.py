import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from benchmarks.schools import DESIGN, GROUPS, school_sample
from itemfair.classical.regression import regress

TESTS = [fair.mantel_haenszel, fair.standardised_p_dif, partial(fair.logistic_dif, kind="both")]
each_test = pytest.mark.parametrize("test", TESTS)


def read(frame, **design):
    return fair.Responses.from_wide(frame, items="Q*", **design)


def test_weighted_effects_and_their_errors_are_those_of_r_survey():
    expected = json.loads((Path(__file__).parents[1] / "reference/survey/regression.json").read_text())
    data = read(
        school_sample(1, 120, n_items=6, focal_schools=0.4, informative=True, n_biased=1, teaching=0.5), **DESIGN
    )
    table = fair.logistic_dif(data, **GROUPS, purify=False)
    np.testing.assert_allclose(table["b_group"], expected["b_group"], atol=1e-6)
    # R's is a plain sandwich, and ours the model's error times a design effect.
    np.testing.assert_allclose(table["se_group"], expected["se_group"], rtol=0.06)
    np.testing.assert_allclose(fair.mantel_haenszel(data, **GROUPS, purify=False)["alpha_mh"], expected["alpha_mh"])


def test_influence_is_the_change_from_one_more_person():
    counts = np.random.default_rng(1).uniform(200, 2000, (1, 2, 2, 6, 3))
    fit = regress(counts, 2, 3)
    for cell in [(0, 0, 0, 0, 0), (0, 1, 1, 3, 2), (0, 0, 1, 1, 1)]:
        more = counts.copy()
        more[cell] += 1
        np.testing.assert_allclose(
            regress(more, 2, 3).shared[0] - fit.shared[0], fit.influence(counts)[cell], atol=1e-6
        )


@each_test
def test_p_values_hold_when_whole_schools_belong_to_a_group(test):
    frames = [school_sample(seed, 40, focal_schools=0.4, informative=True, teaching=0.5) for seed in range(10)]
    honoured, ignored = (
        np.mean([test(read(frame, **design), **GROUPS, purify=False)["p"] < 0.05 for frame in frames])
        for design in (DESIGN, {})
    )
    assert honoured < 0.09 < 0.15 < ignored


@each_test
def test_copies_of_a_person_in_one_cluster_add_no_evidence(test):
    data = fair.simulate_dif(2000, 8, n_categories=[3, 4] * 4, dif={0: 0.3}, booklet_items=4, seed=1)
    frame = data.to_frame().assign(pupil=range(2000))
    thrice = fair.Responses.from_wide(pd.concat([frame] * 3, ignore_index=True), items="item*", cluster="pupil")
    table = test(thrice, **GROUPS, purify=False)
    np.testing.assert_allclose(table["design_effect"], 3, rtol=0.03)
    np.testing.assert_allclose(table["p"], test(data, **GROUPS, purify=False)["p"], atol=0.02)


@each_test
def test_a_group_that_stands_for_fewer_people_is_tested_in_full(test):
    frame = school_sample(2, informative=True, n_biased=2)
    scaled = frame.assign(weight=frame["weight"] * np.where(frame["group"] == "focal", 0.001, 50))
    pd.testing.assert_frame_equal(test(read(scaled, **DESIGN), **GROUPS), test(read(frame, **DESIGN), **GROUPS))
