import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import itemfair as fair
from itemfair import InputError, Responses

DATA = fair.datasets.verbal_aggression(ordinal=True).select(persons=range(40))
WIDE = DATA.to_frame().reset_index()
LONG = WIDE.melt(["id", "gender", "anger"], var_name="item", value_name="score").join(DATA.features, on="item")
COLUMNS = {"person": "id", "item": "item", "response": "score"}


def test_verbal_aggression():
    data = fair.datasets.verbal_aggression()
    assert data.scores.shape == (316, 24)
    assert data.covariates["gender"].value_counts().to_dict() == {"F": 243, "M": 73}
    assert np.array_equal(data.scores[:40], DATA.scores > 0)
    assert list(data.features.loc["S3DoScold"]) == ["do", "scold", "self"]


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(0, 1000))
def test_long_rows_in_any_order_give_the_wide_data(seed):
    data = Responses.from_long(LONG.sample(frac=1, random_state=seed), **COLUMNS)
    data = data.select(persons=DATA.persons, items=DATA.items)
    pd.testing.assert_frame_equal(data.to_frame(), DATA.to_frame())
    pd.testing.assert_frame_equal(data.features, DATA.features)


def test_an_absent_row_is_missing_even_when_blanks_are_wrong():
    frame = LONG.drop(index=100)
    frame.loc[101, "score"] = pd.NA
    assert Responses.from_long(frame, **COLUMNS, wrong="blank").scores[20:22, 2].tolist() == [-1, 0]


def test_long_items_can_be_picked():
    assert Responses.from_long(LONG, **COLUMNS, items="S1Do*").items == ("S1DoCurse", "S1DoScold", "S1DoShout")


def test_long_duplicates_and_clashing_groups_are_named():
    with pytest.raises(InputError, match="id 6 has duplicate rows for item 'S1WantCurse'"):
        Responses.from_long(pd.concat([LONG, LONG[5:6]]), **COLUMNS)
    frame = LONG.copy()
    frame.loc[80, "gender"] = "m "
    assert Responses.from_long(frame, **COLUMNS).covariates["gender"].iloc[0] == "M"
    frame.loc[80, "gender"] = "F"
    with pytest.raises(InputError, match="'gender' cannot be the group: it varies"):
        fair.mantel_haenszel(Responses.from_long(frame, **COLUMNS), group="gender", reference="F")


def test_the_callers_frame_is_left_alone():
    frame = WIDE.copy()
    data = Responses.from_wide(frame, items="S*", person="id", reverse="S1*")
    data.covariates.loc[:, "anger"] = 0
    pd.testing.assert_frame_equal(frame, WIDE)


def test_a_row_with_no_id_is_left_out_by_number():
    data = Responses.from_wide(WIDE.assign(id=WIDE["id"].mask(WIDE.index == 3)), items="S*", person="id")
    assert len(data.persons) == 39
    assert "Left out 1 row (no id): '3'." in data.summary()


def test_without_items_only_numbered_columns_are_taken():
    data = Responses.from_wide(WIDE.assign(female=(WIDE["gender"] == "F").astype(int)))
    assert data.items == DATA.items
    assert [each.names for each in data.exclusions] == [("female",)]
    with pytest.raises(InputError, match="Say which columns are the items"):
        Responses.from_wide(WIDE.assign(A1=0, A2=1, A3=0))


def test_a_glob_takes_a_miscased_item_but_no_covariate():
    frame = WIDE.rename(columns={"S2DoCurse": "s2docurse", "gender": "sex"})
    assert len(Responses.from_wide(frame, items="S*").items) == 24
    with pytest.raises(InputError, match=r"also matches 'SES'.*'S\[0-9\]\*'"):
        Responses.from_wide(WIDE.assign(SES=1), items="S*")
    assert len(Responses.from_wide(WIDE.assign(SES=1), items=["S*", "SES"]).items) == 25


def test_features_are_matched_by_name():
    table = DATA.features[::-1]
    for features in (table, table.reset_index()):
        pd.testing.assert_frame_equal(Responses.from_wide(WIDE, features=features).features, DATA.features)
    with pytest.raises(InputError, match="no row for 'S4DoShout'"):
        Responses.from_wide(WIDE, features=table[1:])


def test_unknown_names_are_errors():
    with pytest.raises(InputError, match="Did you mean 'S1DoCurse'"):
        Responses.from_wide(WIDE, items=["S1DoCurs"])
    with pytest.raises(InputError, match="no item 'S9'"):
        DATA.select(items=["S9"])
    with pytest.raises(InputError, match="use read_responses"):
        Responses.from_wide("scores.csv")
