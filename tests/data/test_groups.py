from dataclasses import replace

import numpy as np
import pytest

import itemfair as fair
from itemfair.data.groups import split_groups

DATA = fair.datasets.verbal_aggression()
MALE = (DATA.covariates["gender"] == "M").to_numpy()


def changed(scores=DATA.scores, **covariates):
    return replace(DATA, scores=scores, covariates=DATA.covariates.assign(**covariates))


def test_every_exclusion_is_named():
    scores, gender = DATA.scores.copy(), DATA.covariates["gender"].copy()
    scores[:, 0] = 1
    scores[~MALE, 1] = scores[MALE, 2] = scores[5] = scores[6, 1:] = -1
    gender.iloc[[7, 8]] = [None, " "]
    grouped = split_groups(changed(scores, gender=gender), "gender", "F")
    assert {each.reason: each.names for each in grouped.data.exclusions} == {
        "no value for gender": ("8", "9"),
        "no answers": ("6",),
        "everyone has the same score": ("S1WantCurse",),
        "nobody in the reference group F answered it": ("S1WantScold",),
        "answered only items that were left out": ("7",),
    }
    assert list(grouped.untested["item"]) == list(DATA.items[:3])
    assert grouped.testable.tolist() == [[False] + [True] * 21]
    assert grouped.data.scores.shape == (grouped.sizes.sum(), 22) == (312, 22)
    assert np.array_equal(grouped.codes, grouped.data.covariates["gender"] == "M")
    assert "Left out 2 people (no value for gender)." in grouped.summary()


def test_spellings_of_a_label_are_one_group():
    gender = DATA.covariates["gender"].mask((np.arange(316) < 50) & ~MALE, " f")
    grouped = split_groups(changed(gender=gender), "Gender", "f")
    assert grouped.sizes.to_dict() == {"F": 243, "M": 73}
    assert "'f' was read as 'F'" in grouped.summary()


@pytest.mark.parametrize("reference", [("F", 10), "F / 10", "f/10"])
def test_crossed_groups(reference):
    grouped = split_groups(changed(year=np.resize([10.0, 9.0], 316)), ["gender", "year"], reference)
    assert grouped.labels == ("F / 10", "F / 9", "M / 9", "M / 10")
    assert np.array_equal(grouped.codes >= 2, MALE)


def test_no_group_is_one_group():
    assert split_groups(DATA, None).sizes.to_dict() == {"all": 316}


@pytest.mark.parametrize(
    ("group", "reference", "message"),
    [
        ("gendre", "F", "Did you mean 'gender'"),
        ("gender", "W", "'W' is not in 'gender', whose groups are 'F', 'M'"),
        ("gender", None, "Name the reference group.*'F', 'M'"),
        ("school", "A", "only one group"),
        ("number", 1, "316 different values"),
        ("id", 1, "is the person id"),
        ("S1DoCurse", 1, "was read as an item"),
    ],
)
def test_a_bad_group_is_an_error(group, reference, message):
    with pytest.raises(fair.InputError, match=message):
        split_groups(changed(school="A", number=range(316)), group, reference)


@pytest.mark.parametrize("shared", [0, 2])
def test_booklets_need_a_link(shared):
    scores = DATA.scores.copy()
    scores[MALE, :12] = scores[~MALE, 12 + shared :] = -1
    with pytest.raises(fair.InputError, match=f"{shared} usable items in common"):
        split_groups(changed(scores), "gender", "F")
