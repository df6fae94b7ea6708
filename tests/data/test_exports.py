"""Files as spreadsheets, survey tools, scanners and statistics packages leave them."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import itemfair as fair
from itemfair.cli.inputs import InputOptions
from itemfair.data import limits
from itemfair.data.formula import design

DATA = fair.simulate_dif(80, 6, seed=5)
ITEMS = [f"Q{j}" for j in range(1, 7)]
SCORES = pd.DataFrame(DATA.scores.astype(int), columns=ITEMS)
WIDE = pd.concat([pd.DataFrame({"id": [f"p{n}" for n in range(80)], "sex": ["F"] * 40 + ["M"] * 40}), SCORES], axis=1)
CSV = WIDE.to_csv(index=False)
STRINGS = WIDE[["id", "sex"]].assign(Q=SCORES.astype(str).sum(axis=1))


def assert_plain(path, **options):
    data = fair.read_responses(path, **{"items": "Q*", "person": "id"} | options)
    assert np.array_equal(data.scores, DATA.scores)
    assert (list(data.persons), list(data.covariates["sex"])) == (list(WIDE["id"]), list(WIDE["sex"]))


def zipped(path, *names):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CSV)


def qualtrics(ids):
    frame = WIDE.assign(ResponseId="R_1")
    extra = [[f"Question {name}" for name in WIDE] + ["Response ID"], [f'{{"ImportId":"{name}"}}' for name in frame]]
    return pd.concat([pd.DataFrame(extra[: 1 + ids], columns=frame.columns), frame])


def google_forms():
    columns = {}
    for name, cells in WIDE.items():
        points = cells.map("{}.00 / 1".format) if name in ITEMS else "-- / 0"
        answers = cells.map({0: "Lyon", 1: "Paris"}) if name in ITEMS else cells
        columns |= {name: answers, f"{name} [Score]": points, f"{name} [Feedback]": ""}
    return pd.DataFrame(columns)


ESSAY = "\n".join(["Yes, a, b; c; d, e, f, g, h.", *['He said "no", and left.'] * 40])
WRITERS = {
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "a.zip": lambda path: zipped(path, "scores/a.csv", "__MACOSX/scores/._a.csv"),
    "a.xpt": lambda path: pyreadstat.write_xport(WIDE, path),
    "aligned.txt": lambda path: path.write_text(WIDE.to_string(index=False)),
    "index.parquet": lambda path: WIDE.set_index("id").to_parquet(path),
    "strings.csv": lambda path: STRINGS.to_csv(path, index=False),
    "qualtrics.csv": lambda path: qualtrics(ids=True).to_csv(path, index=False),
    "qualtrics.xlsx": lambda path: qualtrics(ids=False).to_excel(path, index=False),
    "forms.csv": lambda path: google_forms().to_csv(path, index=False),
    "essays.csv": lambda path: WIDE.assign(essay=ESSAY).to_csv(path, index=False),
    "essays.tsv": lambda path: WIDE.assign(essay=ESSAY).to_csv(path, index=False, sep="\t"),
    "essays.txt": lambda path: WIDE.assign(essay=ESSAY).set_index("essay").to_csv(path, sep=";"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_export_gives_the_plain_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_plain(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "sheet"), [("frame.rds", None), ("tibble.rds", None), ("matrix.rds", None), ("workspace.rda", "test")]
)
def test_what_r_saves(name, sheet):
    path = Path(__file__).parents[1] / "reference" / "r_files" / name
    data = fair.read_responses(path, items="Q*", sheet=sheet)
    assert data.scores.tolist() == [[0, 1, 1], [1, 0, 0], [-1, 1, 0], [1, -1, 1]]
    assert name == "matrix.rds" or data.covariates["sex"].fillna("").tolist() == ["F", "M", "", "M"]
    if sheet:
        with pytest.raises(fair.InputError, match=r"'test', 'answers'\. Name one with sheet="):
            fair.read_responses(path)


def test_a_quiz_with_a_key_keeps_its_options(tmp_path):
    google_forms().to_csv(tmp_path / "a.csv", index=False)
    assert_plain(tmp_path / "a.csv", key=["Paris"] * 6)


def test_a_parquet_index_of_running_numbers_is_a_column(tmp_path):
    SCORES.set_axis(pd.RangeIndex(101, 181, name="id")).to_parquet(tmp_path / "a.parquet")
    assert list(fair.read_responses(tmp_path / "a.parquet", person="id").persons[:2]) == ["101", "102"]


def test_a_file_with_no_header_gets_advice_that_works(tmp_path):
    path = tmp_path / "a.dat"
    STRINGS.assign(id=range(80)).to_csv(path, sep=" ", index=False, header=False)
    with pytest.raises(fair.InputError, match="--header id gender Q"):
        fair.read_responses(path, items="Q*")
    data = InputOptions(items=["Q*"], header=["id", "gender", "Q"]).read(path)
    assert data.items == tuple(ITEMS) and np.array_equal(data.scores, DATA.scores)


def test_blanks_in_a_string_keep_their_places_and_a_short_string_is_named(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,Q\na, BCA\nb,AB B\nc,BCA \n")
    assert fair.read_responses(path, items="Q", key="ABCA").scores.tolist() == [
        [-1, 1, 1, 1],
        [1, 1, -1, 0],
        [0, 0, 0, -1],
    ]
    STRINGS.assign(Q=STRINGS["Q"].astype(int)).to_csv(path, index=False)
    with pytest.raises(fair.InputError, match="dropped leading zeros"):
        fair.read_responses(path, items="Q")


def test_an_archive_of_several_files_is_named(tmp_path):
    zipped(tmp_path / "a.zip", "a.csv", "b.csv")
    with pytest.raises(fair.InputError, match=r"'a\.csv', 'b\.csv'\. Unzip it"):
        fair.read_responses(tmp_path / "a.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_large_file_with_one_late_accent(tmp_path, encoding):
    frame = pd.concat([SCORES.replace({"Q1": {1: 3}, "Q2": {0: None}})] * 800).assign(language="English")
    frame.iloc[-1, -1] = "Français"
    frame.to_csv(tmp_path / "a.csv", index=False, encoding=encoding)
    data = fair.read_responses(tmp_path / "a.csv", score_range=(0, 3))
    assert data.covariates["language"].iloc[-1] == "Français"
    assert np.array_equal(data.scores, fair.Responses.from_wide(frame, score_range=(0, 3)).scores)


def test_limits_hold_before_reading_without_items_and_inside_an_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 400)
    (tmp_path / "a.csv").write_text(CSV + "a ragged row\n")
    with pytest.raises(fair.InputError, match="by 6 items is past the limit"):
        fair.read_responses(tmp_path / "a.csv")
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    WRITERS["a.csv.gz"](tmp_path / "a.csv.gz")
    with pytest.raises(fair.InputError, match="GB, which is the limit"):
        fair.read_responses(tmp_path / "a.csv.gz")


def test_lines_of_an_essay_are_not_counted_as_people(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PEOPLE", 100)
    WRITERS["essays.csv"](tmp_path / "a.csv")
    assert_plain(tmp_path / "a.csv")


@pytest.fixture
def workbook(tmp_path):
    def save(cells=(), merges=()):
        WIDE.to_excel(tmp_path / "a.xlsx", index=False, startrow=1, startcol=1)
        book = openpyxl.load_workbook(tmp_path / "a.xlsx")
        for place, value in dict(cells).items():
            book.active[place] = value
        for merged in merges:
            book.active.merge_cells(merged)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def test_a_merged_group_stands_in_each_of_its_rows(workbook):
    assert_plain(workbook({"B1": "Spring quiz"}, ["B1:I1", "C3:C42", "C43:C82"]))


@pytest.mark.parametrize("key", [None, {"Q2": "0|1"}])
def test_a_spreadsheet_error_is_never_a_wrong_answer(workbook, key):
    path = workbook({"E5": "#REF!"})
    with pytest.raises(fair.InputError, match=r"'Q2' holds the spreadsheet error #REF!.*missing=\['#REF!'\]"):
        fair.read_responses(path, wrong=["blank"], key=key)
    assert fair.read_responses(path, wrong=["blank"], missing=["#REF!"], key=key).scores[2, 1] == -1


def test_a_formula_with_no_result_matters_only_in_a_column_that_is_used(workbook):
    assert_plain(workbook({"J2": "total", "J3": "=SUM(D3:I3)"}))
    with pytest.raises(fair.InputError, match="'Q6' holds formulas with no stored result"):
        fair.read_responses(workbook({"I82": "=1"}))
    with pytest.raises(fair.InputError, match="'sex' holds formulas"):
        fair.read_responses(workbook({"C9": "=C8"})).counts("sex")


def test_a_code_labelled_as_no_answer_is_named(tmp_path):
    frame, path = pd.DataFrame({name: [1.0, 2, 3, 4] * 5 for name in ITEMS}), tmp_path / "a.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels={"Q2": {1: "No", 4: "Don\u2019t know"}})
    with pytest.raises(fair.InputError, match=r"'Q2' holds 4, which is labelled .*missing=\[4\]"):
        fair.read_responses(path)
    assert fair.read_responses(path, missing=[4]).categories[1] == (1, 2, 3)
    assert fair.read_responses(path, score_range=(1, 4)).categories[1] == (1, 2, 3, 4)


@pytest.mark.parametrize("many", ["1,200", "1.200", "1 200"])
def test_thousands_in_a_feature_are_named_and_never_levels(tmp_path, many):
    (tmp_path / "a.csv").write_text(CSV)
    pd.DataFrame({"item": ITEMS, "words": ["300", "900", many] * 2}).to_csv(tmp_path / "items.csv", index=False)
    features = fair.read_responses(tmp_path / "a.csv", features=tmp_path / "items.csv").features
    with pytest.raises(fair.InputError, match=rf"'words' holds numbers stored as text, such as '{many}'.*C\(words\)"):
        design(features, "words")
    assert len(design(features, "C(words)").terms) == 2


def test_a_labelled_missing_code_is_no_group(tmp_path):
    labels = {"sex": {1: "female", 2: "male", 9: "unknown"}}
    pyreadstat.write_sav(WIDE.assign(sex=[1, 2, 2, 9] * 20), tmp_path / "a.sav", variable_value_labels=labels)
    assert set(fair.read_responses(tmp_path / "a.sav", missing=[9]).counts("sex")["group"]) == {"female", "male"}


def test_one_item_is_not_taken_for_a_string_of_answers(tmp_path):
    WIDE.assign(essay=[1.0, 1.5, 2.0, 2.5] * 20).to_csv(tmp_path / "a.csv", index=False)
    assert fair.read_responses(tmp_path / "a.csv", items="essay").categories == ((1, 1.5, 2, 2.5),)
