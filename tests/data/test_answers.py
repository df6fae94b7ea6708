"""Codes, labels and blanks: what they score, and what Responses remembers of them."""

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli.inputs import InputOptions
from itemfair.data.groups import split_groups

ITEMS = [f"Q{j}" for j in range(1, 9)]
BINARY = pd.DataFrame(fair.simulate_dif(500, 8, seed=2).scores.astype(int), columns=ITEMS)
LIKERT = pd.DataFrame(fair.simulate_dif(500, 8, n_categories=5, seed=2).scores + 1, columns=ITEMS)
SEX = np.resize(["F", "M"], 500)


def read(frame, **options):
    return fair.Responses.from_wide(frame, items="Q*", **options)


def scattered(frame, code, share):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < share, code)


@pytest.mark.parametrize(("code", "share"), [(0, 0.01), (0, 0.2), (6, 0.01), (6, 0.1)])
def test_a_code_at_the_edge_of_a_scale_is_named(code, share):
    frame = scattered(LIKERT, code, share)
    with pytest.raises(fair.InputError, match=rf"holds {code} in .* missing=\[{code}\].*score_range=\{{'\*'"):
        read(frame)
    assert set(read(frame, missing=[code]).categories) == {(1, 2, 3, 4, 5)}
    assert code in read(frame, score_range={"*": (min(code, 1), max(code, 5))}).categories[0]


@pytest.mark.parametrize("seed", range(6))
def test_real_ends_are_not_taken_for_codes_even_when_items_are_reversed(seed):
    scores = fair.simulate_dif(3000, 8, n_categories=3 + seed, seed=seed).scores
    frame = pd.DataFrame(np.where(np.arange(8) < seed, 2 + seed - scores, scores), columns=ITEMS)
    assert np.array_equal(read(frame).to_frame(), frame)


def test_a_gap_that_no_item_fills_is_named():
    with pytest.raises(fair.InputError, match=r"holds 6 in .* other scores are 1, 2, 3, 4\."):
        read(LIKERT.replace(5, 6))


def test_two_digit_codes_need_scores():
    frame = BINARY.assign(Q1=BINARY["Q1"].map({0: 70, 1: 10}) + np.arange(500) % 2)
    for options in ({}, {"wrong": [70, 71]}, {"missing": [70, 71]}):
        with pytest.raises(fair.InputError, match=r"'Q1' holds 10 .*'1\?=1' '7\?=0'"):
            read(frame, **options)
    scores = InputOptions(scores=["1?=1", "7?=0"]).arguments()["scores"]
    assert np.array_equal(read(frame, scores=scores).scores, BINARY)


def test_scores_map_words_and_refuse_what_they_lack():
    words = {"Never": 1, "Rarely": 2, "Sometimes": 3, "Often": 4, "Always": 5}
    frame = LIKERT.map({score: word.upper() for word, score in words.items()}.get).assign(Q8=BINARY["Q8"])
    assert np.array_equal(read(frame, scores=words).to_frame(), LIKERT.assign(Q8=BINARY["Q8"]))
    assert read(frame, scores=words | {"Q1": dict.fromkeys(words, 1) | {"Never": 0}}).categories[0] == (0, 1)
    with pytest.raises(fair.InputError, match=r"holds 'OFTEN' .* no score in scores="):
        read(frame, scores={word: score for word, score in words.items() if word != "Often"})
    with pytest.raises(fair.InputError, match="whole or half points"):
        read(frame, scores=words | {"Never": None})


def test_half_points_are_read_as_they_are():
    frame = BINARY.assign(Q1=(LIKERT["Q1"] - 1) / 2)
    data = read(frame)
    assert data.categories[:2] == ((0, 0.5, 1, 1.5, 2), (0, 1))
    assert np.array_equal(data.to_frame(), frame)
    assert np.array_equal(read(frame, reverse="Q1").to_frame()["Q1"], 2 - frame["Q1"])


def test_totals_are_left_out_and_reported():
    frame = scattered(BINARY, None, 0.05)
    data = read(frame.assign(Q1_8=frame.sum(axis=1), Q_odd3=frame[["Q1", "Q3", "Q7"]].sum(axis=1), Q9=LIKERT["Q1"]))
    assert data.items == (*ITEMS, "Q9")
    assert "Left out 2 columns (a total of other items): 'Q1_8', 'Q_odd3'." in data.summary()


def test_a_glob_that_catches_several_covariates_is_named():
    with pytest.raises(fair.InputError, match="also matches 'Quintile', 'Quota', 'Quarter'"):
        read(BINARY.assign(Quintile=1, Quota=2, Quarter=3))


@pytest.mark.parametrize(
    ("options", "key", "code"),
    [(["A", "B", "C", "AC"], "AC", 9), (["A", "B", "C", "AC"], "AC", "X"), (["Oslo", "Rome"], "Rome", "-")],
)
def test_a_long_key_does_not_let_a_code_score_as_wrong(options, key, code):
    frame = pd.DataFrame({"Q1": [*options * 5, code], "Q2": [*options * 5, options[0]]})
    with pytest.raises(fair.InputError, match=f"'Q1' holds '?{code}"):
        read(frame, key=[options[0], key])
    assert read(frame, key=[options[0], key], missing=[code]).scores[-1, 0] == -1


@pytest.mark.parametrize("column", ["sex", "booklet"])
def test_blanks_of_another_booklet_are_not_wrong(column):
    frame = scattered(BINARY, None, 0.1).assign(sex=SEX, booklet=np.arange(500) // 250)
    other = (frame[column] == frame[column].iloc[-1]).to_numpy()
    frame.loc[other, ["Q1", "Q2"]] = None
    data = read(frame, wrong=["blank"])
    assert np.array_equal(data.scores == -1, np.outer(other, np.arange(8) < 2))
    assert list(split_groups(data, "sex", "F").untested["item"]) == (["Q1", "Q2"] if column == "sex" else [])


def test_booklets_that_no_column_explains_are_named():
    frame = BINARY.mask((np.arange(500)[:, None] % 2 == 0) == (np.arange(8) < 4))
    with pytest.raises(fair.InputError, match="seems to hold booklets"):
        read(frame, wrong=["blank"])
    assert (read(frame.assign(form=np.arange(500) % 2), wrong=["blank"]).scores == -1).mean() == 0.5
    assert read(scattered(BINARY, None, 0.4), wrong=["blank"]).scores.min() == 0


def test_options_omissions_and_progress_survive_selection():
    rows = [["B", "A", 1, "C"], ["A", "-", 0, None], [None, "A", None, None]]
    options = {"key": {"Q1": "A", "Q2": "A|B", "Q4": "C"}, "wrong": ["blank", "-"]}
    data = read(pd.DataFrame(rows, columns=ITEMS[:4]), **options)
    assert data.scores.tolist() == [[0, 1, 1, 1], [1, 0, 0, 0], [0, 1, 0, 0]]
    part = data.select(persons=[2, 1], items=["Q4", "Q1", "Q3"])
    assert part.unreached.tolist() == [[True, False, True], [True, False, False]]
    assert part.omitted.tolist() == [[True, True, True], [True, False, False]]
    assert (part.options["Q1"][part.choices[1, 1]], part.key["Q2"]) == ("A", ("A", "B"))
    skipped = read(pd.DataFrame(rows, columns=ITEMS[:4]), **options, skip_unreached=True)
    assert skipped.scores.tolist() == [[0, 1, 1, 1], [1, 0, 0, -1], [0, 1, -1, -1]]


def test_counts_are_a_crosstab():
    frame = scattered(LIKERT, None, 0.1).assign(sex=SEX)
    counts = read(frame).counts("sex").query("item == 'Q3'").fillna(0)
    table = counts.pivot(index="group", columns="score", values="people")
    assert np.array_equal(table, pd.crosstab(frame["sex"], frame["Q3"].fillna(0)))


@pytest.mark.parametrize(
    ("labels", "missing", "reference", "sizes"),
    [
        (["F", "M", "NA", "N/A"], [], "F", {"F": 125, "M": 125}),
        ([1, 2, 9, 9], [9], 1, {"1": 125, "2": 125}),
        ([7, 8, 9, 9], [9], 7, {"7": 125, "8": 125, "9": 250}),
        (["F", "M", "X", "refused"], ["M", "Refused"], "F", {"F": 125, "M": 125, "X": 125}),
        (["ZA", "NA", "BW", "BW"], [], "NA", {"NA": 125, "BW": 250, "ZA": 125}),
        (["ZA", "NA", "BW", "BW"], ["NA"], "ZA", {"ZA": 125, "BW": 250}),
        (["Female", "Female.", "Male", "\uff2d\uff41\uff4c\uff45"], [], "Female", {"Female": 250, "Male": 250}),
    ],
)
def test_no_value_and_no_spelling_makes_a_group(labels, missing, reference, sizes):
    grouped = split_groups(read(BINARY.assign(g=labels * 125), missing=missing), "g", reference)
    assert grouped.sizes.to_dict() == sizes
    assert sum(len(each.names) for each in grouped.data.exclusions) == 500 - sum(sizes.values())


def test_na_among_country_codes_is_named():
    with pytest.raises(fair.InputError, match=r"'NA' among 'ZA', 'BW'.*--missing NA"):
        split_groups(read(BINARY.assign(country=["ZA", "NA", "BW", "BW"] * 125)), "country", "ZA")


def test_a_person_with_no_covariate_is_left_out_and_counted():
    data = read(BINARY.assign(sex=SEX, age=[None, 99, 8, 9, 10] * 100), missing=[9, 99])
    grouped = split_groups(data, "sex", "F", formulas=["log(age)", None])
    assert set(grouped.data.covariates["age"]) == {8, 9, 10}
    assert "Left out 200 people (no value for age)." in grouped.summary()


def test_neither_a_message_nor_data_without_ids_holds_one():
    frame = BINARY.assign(id=[f"pupil{n}" for n in range(500)], sex=[None, *SEX[1:]])
    data = split_groups(read(frame, person="id"), "sex", "F").data.without_ids()
    assert "pupil" not in repr([list(data.persons), data.covariates, data.exclusions[0].names])
    with pytest.raises(fair.InputError, match=r"first: person number 4\)"):
        read(frame.assign(Q1=frame["Q1"].mask(frame.index == 3, 9)), person="id")


def test_a_gap_in_half_points_is_half_as_large():
    whole, half = (
        fair.mantel_haenszel(read(((LIKERT - 1) * step).assign(sex=SEX)), group="sex", reference="F")
        for step in (1, 0.5)
    )
    np.testing.assert_allclose(half[["smd", "smd_sd"]], whole[["smd", "smd_sd"]] * [0.5, 1])
