import cyclopts
import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli.inputs import InputOptions
from itemfair.data import limits
from itemfair.data.io.reading import read_table

GOOD = "id,Q1,Q2,Q3,note\na,1,0,1,x\nb,0,1,0,y\nc,1,1,0,z\nd,0,0,1,z\n"
OPTIONS = "id,Q1,Q2,Q3,essay\na,A,b,C,0\nb,B,B,o,2\nc,A,-,A,1\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("id,Q1,Q2,Q3\n", "a.csv", "is empty"),
        (GOOD + "e,1", "a.csv", "Row 6 .* has 2 cells, but the header has 5"),
        (GOOD + "e,1,0,1,x,y\n", "a.csv", "has 6 cells"),
        (GOOD.replace("y", '"y'), "a.csv", "quotation mark"),
        (GOOD.replace("id,", "", 1), "a.csv", "more cells than its header"),
        (GOOD.replace("Q3", "Q2"), "a.csv", "More than one column is called 'Q2'"),
        (GOOD + "Total,2,2,2,\n", "a.csv", "last row is a total"),
        (GOOD + "a ,1,1,1,x\n", "a.csv", "duplicate ids: 'a'"),
        (GOOD.replace("id", "idd"), "a.csv", "Did you mean 'idd'"),
        (bytes(range(256)) * 9, "a.csv", "not text"),
        *[(GOOD, f"a.{suffix}", "cannot be read as a") for suffix in ("xlsx", "sav", "dta", "parquet")],
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(save, content, name, message):
    with pytest.raises(fair.InputError, match=message):
        fair.read_responses(save(content, name), items="Q*", person="id")


def test_a_wrong_path_or_option_is_named(save, tmp_path):
    for path, options, message in [
        (tmp_path / "none.csv", {}, "does not exist"),
        (tmp_path, {}, "is a folder"),
        (save(GOOD), {"sheet": "A"}, "not a workbook"),
        (save(GOOD), {"item": "Q1"}, "all three"),
        (save(GOOD), {"encoding": "nonsense"}, "nonsense"),
    ]:
        with pytest.raises(fair.InputError, match=message):
            fair.read_responses(path, **options)


def test_too_many_people_or_items_are_refused_before_parsing(save):
    # The ragged last row would be the complaint if the cells were read.
    with pytest.raises(fair.InputError, match="more than 5,000,000 people"):
        fair.read_responses(save("Q1,Q2\n" + "1,0\n" * (limits.MAX_PEOPLE + 1) + "1\n"), items="Q*")
    header = ",".join(f"Q{j}" for j in range(limits.MAX_ITEMS + 1))
    with pytest.raises(fair.InputError, match="2,001 items"):
        fair.read_responses(save(f"{header}\n{'1,' * limits.MAX_ITEMS}1\n1\n"), items="Q*")


@pytest.mark.parametrize("key", ["Key\n\nItem;Answer\nq1;A\nQ2;B\nQ3;A|C\nessay;\n", "Q1,Q2,Q3\nA,B,A|C\n"])
def test_key_codes_and_features_from_the_command_line(save, key):
    app = cyclopts.App(result_action="return_value")

    @app.default
    def read(path: str, *, options: InputOptions | None = None):
        return options.read(path)

    features = save("item,words\nessay,40\nQ3,3\nQ2,2\nQ1,1\nQ9,9\n", "items.csv")
    words = [save(OPTIONS), "--key", save(key, "key.csv"), "--features", features, "--missing=-", "--wrong", "o,m"]
    words += ["--items", "Q1:Q3", "essay", "--person", "id", "--reverse", "essay", "--score-range", "essay=0:3"]
    data = app([str(word) for word in words])
    assert data.to_frame().fillna(-1).to_numpy().tolist() == [[1, 1, 1, 3], [0, 1, 0, 1], [1, -1, 1, 2]]
    assert list(data.features["words"]) == [1, 2, 3, 40]


def test_a_key_may_be_typed_and_a_bad_one_is_named(save):
    options = {"items": "Q*", "missing": ["-", "o"]}
    assert fair.read_responses(save(OPTIONS), key="ABC", **options).to_frame().iloc[0, -3:].tolist() == [1, 1, 1]
    for key, message in [("a,b\n1,2\n3,4\n", "needs the columns"), ("item,key\nQ1,A\nQ1,B\n", "several rows")]:
        with pytest.raises(fair.InputError, match=message):
            fair.read_responses(save(OPTIONS), key=save(key, "key.csv"), **options)
    with pytest.raises(fair.InputError, match="LOW:HIGH"):
        InputOptions(score_range=["four"]).arguments()


def test_a_table_has_numbers_where_they_are_certain(save):
    path = save("Export\n;Code;size;low;sum;n\na;007;1,5;-Inf;1,234;1\nb;12;NA;1e-3;2,500;2\n")
    table = read_table(path, columns=["code"], text=["n"])
    expected = {"column 1": ["a", "b"], "code": ["007", "12"], "size": [1.5, None], "low": [float("-inf"), 0.001]}
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected | {"sum": ["1,234", "2,500"], "n": ["1", "2"]}))
