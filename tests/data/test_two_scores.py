"""Right-or-wrong items whose two scores are not 0 and 1."""

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.data.small_groups import without_small_groups

BINARY, LIKERT = [0, 1], [1, 2, 3, 4, 5]
PAIRS = [(0, 2), (0, 3), (0, 5), (0, 9), (0, 25), (0, 100), (1, 2), (1, 5), (-1, 1), (0, 1.5), (0.5, 2)]
GROUPS = {"group": "group", "reference": "reference"}


def read(*scales, **options):
    """200 people, whose scores on each item cycle through the given values."""
    frame = pd.DataFrame({f"Q{j}": np.resize(np.array(scale, dtype=object), 200) for j, scale in enumerate(scales, 1)})
    return fair.Responses.from_wide(frame, items="Q*", **options)


def once(value, scale):
    return [value, *np.resize(scale, 199).tolist()]


@pytest.mark.parametrize("pair", PAIRS)
def test_any_two_scores_are_two_categories(pair):
    data = read(pair, pair, [*pair, "O"], reverse="Q2", wrong=["O"])
    assert data.categories == (pair,) * 3
    assert data.scores[:3].T.tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_they_mix_with_other_items():
    data = read(BINARY, BINARY, [0, 2], [0, 5], [0, 1.5], [1, 2, "O"], *[range(5)] * 2, reverse="Q3", wrong=["O"])
    assert data.categories[2:6] == ((0, 2), (0, 5), (0, 1.5), (1, 2))
    assert "1 scored 0 or 5" in data.summary()


def test_a_negative_score_stays_with_its_own_items():
    assert read([-1, 1], [-1, 1], [0, 1, 2, "O"], wrong=["O"]).categories[2] == (0, 1, 2)


def test_very_hard_and_very_easy_items_follow_the_others():
    assert read(once(2, [0]), [0, 2], BINARY, BINARY).categories[0] == (0, 2)
    assert read([-1], [-1, 1], [-1, 1]).categories[0] == (-1,)


@pytest.mark.parametrize(
    ("scales", "stray"),
    [
        ([[0, 9], BINARY, BINARY], 9),
        ([[1, 9], BINARY, BINARY], 9),
        ([[0, 99], BINARY, BINARY], 99),
        ([[-1, 1], BINARY, BINARY], -1),
        ([[1, 9]] * 3, 9),
        ([[-9, 1]] * 3, -9),
        ([[0, 5, 9]] * 3, 9),
        ([once(2, [0]), BINARY, BINARY], 2),
        ([once(1, [0, 2]), [0, 2], [0, 2]], 1),
        ([once(3, [0, 2]), [0, 2], [0, 2]], 3),
    ],
)
def test_codes_and_slips_are_still_refused(scales, stray):
    with pytest.raises(fair.InputError, match=rf"'Q1' holds {stray} in .*missing=\[{stray}\]"):
        read(*scales)


def test_a_rating_with_two_scores_in_use_stays_on_its_scale():
    assert read([3, 5], LIKERT, LIKERT).categories[0] == (3, 4, 5)
    assert read([3, 5], LIKERT, LIKERT, reverse="Q1").categories[0] == (1, 2, 3)
    assert read([3, 5], score_range=(1, 5)).categories[0] == (3, 4, 5)


def test_part_marks_go_with_the_small_group_that_had_them():
    frame = pd.DataFrame({"Q1": [1] * 4 + [0, 2] * 20, "Q2": [0, 1, 2, 1] * 11, "g": ["X"] * 4 + list("AABB") * 10})
    kept = without_small_groups(fair.Responses.from_wide(frame, items="Q*"), "g", "A")
    assert kept.categories == ((0, 2), (0, 1, 2))
    assert kept.to_frame()["Q1"].tolist() == [0, 2] * 20


@pytest.fixture(scope="module")
def plain_and_doubled():
    frame = fair.simulate_dif(600, 8, dif={0: 0.6}, seed=1).to_frame()
    doubled = frame.assign(**{name: 2 * frame[name] for name in frame.filter(like="item")})
    return [fair.Responses.from_wide(each, items="item*") for each in (frame, doubled)]


def test_a_fit_is_that_for_0_or_1_in_doubled_points(plain_and_doubled):
    models = [fair.DIFModel(data, **GROUPS, guessing=0.2) for data in plain_and_doubled]
    assert (models[1].spec.floors == 0.2).all()
    plain, doubled = (model.fit(seed=1).effect_sizes() for model in models)
    assert doubled["verdict"].tolist() == plain["verdict"].tolist()
    np.testing.assert_allclose(doubled["points"], 2 * plain["points"])


def test_predictive_checks_are_in_points_too(plain_and_doubled):
    plain, doubled = (fair.DIFModel(data, **GROUPS).prior_predictive(draws=50, seed=1) for data in plain_and_doubled)
    assert doubled.scores["highest"].tolist() == (2 * plain.scores["highest"]).tolist()
    assert doubled.scores["observed"].tolist() == plain.scores["observed"].tolist()
    np.testing.assert_allclose(doubled.bands["observed"], 2 * plain.bands["observed"])
