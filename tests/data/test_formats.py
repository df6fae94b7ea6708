"""The same answers, saved in each format and each ordinary way, give the same data."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import itemfair as fair
from itemfair.data.groups import split_groups

ITEMS = [f"Q{j}" for j in range(1, 7)]


def scores():
    data = fair.simulate_dif(60, 6, missing=0.05, seed=3)
    frame = data.to_frame()[list(data.items)].set_axis(ITEMS, axis=1).reset_index(drop=True)
    people = {"id": [f"{n:03}" for n in range(60)], "region": ["NA", "None", "Québec"] * 20, "age": np.arange(60) / 4}
    return pd.concat([pd.DataFrame(people), frame], axis=1)


WIDE = scores()
FLOATS = WIDE.astype(dict.fromkeys(ITEMS, float))
LONG = WIDE.melt(["id", "region", "age"], var_name="item", value_name="score").astype({"score": float})
CSV = WIDE.to_csv(index=False)
HEADER, *ROWS = CSV.splitlines()


def lines(*rows):
    return "\n".join(rows) + "\n"


TEXTS = {
    "plain": CSV,
    "tabs": WIDE.to_csv(index=False, sep="\t"),
    "bars": WIDE.to_csv(index=False, sep="|"),
    "decimal points": FLOATS.to_csv(index=False),
    "decimal commas": FLOATS.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FLOATS.to_csv(index=False, decimal=","),
    "all quoted": WIDE.to_csv(index=False, quoting=1),
    "quotes after spaces": WIDE.to_csv(index=False, quoting=1).replace(",", ", "),
    "true and false": WIDE.astype(dict.fromkeys(ITEMS, "boolean")).to_csv(index=False).replace("True", "TRUE"),
    "wahr und falsch": WIDE.astype(dict.fromkeys(ITEMS, "boolean")).to_csv(index=False).replace("True", "WAHR"),
    "NA for no answer": WIDE.to_csv(index=False, na_rep="NA"),
    "windows": CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "no last newline": CSV.rstrip("\n"),
    "title": lines("Quiz 1, spring", "", "Teacher's copy", HEADER, *ROWS),
    "windows title": lines("", "Quiz 1", "", HEADER, *ROWS).replace("\n", "\r\n"),
    "padded title": lines("Quiz 1,,,,,,,,", ",,,,,,,,", HEADER, *ROWS),
    "title of two lines": lines('"Quiz 1\nspring",,,,,,,,', HEADER, *ROWS),
    "separator line": "sep=;\n" + WIDE.to_csv(index=False, sep=";"),
    "empty rows": lines(HEADER, "", *ROWS[:9], ",,,,,,,,", "  ", *ROWS[9:], ",,", ""),
    "empty columns": lines(*(f",{row},," for row in (HEADER, *ROWS))),
    "rows end in a comma": lines(HEADER, *(f"{row}," for row in ROWS)),
    "header ends in a comma": lines(f"{HEADER},", *ROWS),
    "spaces": CSV.replace(",", " ,\N{NO-BREAK SPACE}"),
}
ENCODINGS = ["utf-8-sig", "utf-16", "cp1252"]
WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
}


def assert_clean(data):
    expected = fair.Responses.from_wide(WIDE, items=ITEMS, person="id")
    pd.testing.assert_frame_equal(data.to_frame(), expected.to_frame())
    assert (data.categories, data.exclusions) == (expected.categories, ())
    assert split_groups(data, "region", "NA").labels == ("NA", "None", "Québec")


@pytest.mark.parametrize("way", TEXTS)
def test_each_way_of_saving_text(tmp_path, way):
    (tmp_path / "a.csv").write_bytes(TEXTS[way].encode())
    assert_clean(fair.read_responses(tmp_path / "a.csv", items="Q*", person="id"))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_encoding(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes(TEXTS["windows title"].encode(encoding))
    assert_clean(fair.read_responses(tmp_path / "a.txt", person="id"))


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_wide_and_long(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    WRITERS[suffix](FLOATS, path)
    assert_clean(fair.read_responses(path, items="Q*", person="id"))
    WRITERS[suffix](LONG, path)
    assert_clean(fair.read_responses(path, person="id", item="item", response="score"))


def test_another_code_page_can_be_named(tmp_path):
    (tmp_path / "a.csv").write_bytes(CSV.replace("Québec", "Киев").encode("cp1251"))
    assert "Киев" in set(fair.read_responses(tmp_path / "a.csv", encoding="cp1251").covariates["region"])


def test_ids_saved_as_floats_lose_their_point(tmp_path):
    WIDE.assign(id=np.arange(60.0)).to_csv(tmp_path / "a.csv", index=False)
    assert list(fair.read_responses(tmp_path / "a.csv", person="id").persons[:2]) == ["0", "1"]


def test_a_workbook_gives_the_one_sheet_that_fits(tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="Notes")
        FLOATS.to_excel(book, sheet_name="Spring", index=False)
        FLOATS.drop(columns="id").head(30).to_excel(book, sheet_name="Autumn", index=False)
    assert_clean(fair.read_responses(path, items="Q*", person="id"))
    with pytest.raises(fair.InputError, match="'Spring', 'Autumn'; 2 of them"):
        fair.read_responses(path, items="Q*")
    assert [len(fair.read_responses(path, items="Q*", sheet=each).persons) for each in ("autumn", 2)] == [30, 60]


def test_spss_labels_name_the_groups_and_its_missing_codes_hold(tmp_path):
    frame = FLOATS[ITEMS].fillna(9).assign(id=np.arange(60.0), sex=[1.0, 2.0, 9.0] * 20, plain=[1.0, 2.0] * 30)
    labels = {"sex": {1: "male", 2: "female", 9: "refused"}, "Q1": {0: "wrong", 1: "right"}}
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={n: [9] for n in [*ITEMS, "sex"]})
    data = fair.read_responses(path, items="Q*", person="id")
    assert np.array_equal(data.scores, WIDE[ITEMS].fillna(-1))
    assert list(data.persons[:2]) == ["0", "1"]
    assert split_groups(data, "sex", "female").labels == split_groups(data, "sex", 2).labels == ("female", "male")
    assert split_groups(data, "plain", 1).labels == ("1", "2")
    strict = fair.read_responses(path, items="Q*", wrong=[9])
    assert np.array_equal(strict.scores, WIDE[ITEMS].fillna(0))
    assert strict.covariates["sex"].isna().sum() == 20


def test_each_of_statas_missing_values_can_have_a_rule(tmp_path):
    frame = FLOATS[ITEMS].fillna(1).astype(object)
    frame.iloc[:2, 0] = ["a", "b"]
    pyreadstat.write_dta(frame.infer_objects(), tmp_path / "a.dta", missing_user_values={"Q1": ["a", "b"]})
    assert list(fair.read_responses(tmp_path / "a.dta", items="Q*", wrong=[".a"]).scores[:2, 0]) == [0, -1]
