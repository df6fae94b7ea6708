import numpy as np
import pandas as pd
import pytest

import itemfair as fair

ROLES = {"human": "h", "ai": "m", "second": "h2"}


def table():
    human = np.tile([1, 2, 2.5, 3, 4, 5], 10)
    second = np.where(np.arange(60) % 3, np.nan, human)
    return pd.DataFrame(
        {"id": np.arange(60) // 2, "trait": ["a", "b"] * 30, "g": np.repeat(["x", "y"], 30)}
        | {"h": human, "h2": second, "m": 0.9 * human + 0.37}
    )


def test_rows_are_laid_out_by_person_and_item_in_any_order():
    frame = table().assign(prompt=np.tile(["P", "p ", "Q"], 20))
    ratings = fair.Ratings.from_frame(frame[::-1][:-1], person="id", item="trait", controls="prompt", **ROLES)
    assert (ratings.items, list(ratings.covariates)) == (("b", "a"), ["g"])
    np.testing.assert_array_equal(ratings.human.ravel(), [*frame["h"][:0:-1], np.nan])
    assert ratings.controls.max() == 1
    assert "A second human gave 19 of the 59 scores again" in repr(ratings)


@pytest.mark.parametrize(
    "saved", [{}, {"sep": ";", "decimal": ",", "na_rep": "NA"}, {"encoding": "utf-16", "sep": "\t"}]
)
def test_a_file_gives_the_frames_result(saved, tmp_path):
    table().to_csv(tmp_path / "scores.csv", index=False, **saved)
    found = fair.Ratings.from_file(tmp_path / "scores.csv", human="H", ai="m", second="h2")
    for own, name in ((found.human, "h"), (found.second, "h2"), (found.ai["m"], "m")):
        np.testing.assert_allclose(own[:, 0], table()[name])


def changed(column, value):
    frame = table()
    return frame.assign(**{column: frame[column].astype(object).mask(frame.index == 3, value)})


@pytest.mark.parametrize(
    ("frame", "message", "remedy"),
    [
        (changed("h", 99), r"'h' holds 99 in 1 row.*missing=\[99\]", {"missing": [99]}),
        (changed("h", 9), r"'h' holds 9.*score_range", {"score_range": (1, 9)}),
        (changed("h", 7), r"'h' holds 7", {"missing": [7]}),
        (changed("m", -1), r"'m' holds -1", {"missing": [-1]}),
        (changed("h2", "off topic"), r"'h2'.*'off topic', in row 4.*scores=", {"scores": {"Off topic": 1}}),
        (table().assign(m=table()["h"] + 1), "ranges differ.*score_range", {"score_range": (1, 6)}),
        (table().assign(m=table()["h"] / 5.1), "ranges differ", {"score_range": (0, 5)}),
    ],
)
def test_a_doubtful_score_is_named_and_the_remedy_works(frame, message, remedy):
    with pytest.raises(fair.InputError, match=message):
        fair.Ratings.from_frame(frame, **ROLES)
    assert fair.Ratings.from_frame(frame, **ROLES, **remedy).human.shape == (60, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"second": "h"}, "'h' is named for two roles"),
        ({"ai": "engine"}, "no column 'engine'"),
        ({"item": "trait"}, "name the column of person ids"),
        ({"item": "g", "person": "id"}, "duplicate rows"),
        ({"controls": "id"}, "sort a measurement into bands"),
        ({"score_range": (1, 4)}, "outside the declared range 1 to 4"),
        ({"missing": [1, 2, 2.5, 3, 4, 5]}, "'h' holds no scores"),
    ],
)
def test_bad_roles_are_named(options, message):
    with pytest.raises(fair.InputError, match=message):
        fair.Ratings.from_frame(table(), **ROLES | options)
