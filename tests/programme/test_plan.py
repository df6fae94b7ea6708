import pytest

from itemfair.errors import InputError
from itemfair.programme.batch.plan import SETTINGS, read_plan

ONE = '[[analysis]]\nfile = "a.csv"\ngroup = "g"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "plan.toml").write_text(text, encoding=encoding)
        return {each.name: each.settings for each in read_plan(tmp_path / "plan.toml")}

    return read


@pytest.mark.parametrize("name", ["数学一年级", "हिंदी परीक्षा", "الرِّيَاضِيَّات", "می\u200cخوانم"])  # noqa: RUF001
def test_names_in_any_script_stay_whole(read, name):
    assert list(read(f'{ONE}name = "{name}"')) == [name]
    assert list(read(ONE.replace("a.csv", f"{name}.csv"))) == [f"{name.replace(' ', '_')}-g"]


def test_forms_subjects_and_groupings_are_crossed(read, tmp_path):
    for name in ("form 10.csv", "form 2.csv", "~$form 2.csv"):
        (tmp_path / name).touch()
    plan = read(
        """
        [defaults]
        fdr = 0.05
        missing = 9
        [[form]]
        file = "*.csv"
        key = "keys/all.csv"
        [[subject]]
        name = "maths"
        items = "M*"
        [[subject]]
        name = "art"
        items = "A*"
        fdr = false
        [[grouping]]
        group = ["sex", "age"]
        [[analysis]]
        file = "extra.sav"
        group = "sex"
        key = "BADC"
        seed = 7
        """
    )
    crossed = [f"form_{n}-{subject}-sex-age" for n in (2, 10) for subject in ("maths", "art")]
    assert list(plan) == [*crossed, "extra-sex"]
    paths = {"file": tmp_path / "form 2.csv", "key": tmp_path / "keys/all.csv"}
    assert plan[crossed[0]] == paths | {"fdr": 0.05, "missing": 9, "items": "M*", "group": ["sex", "age"], "seed": 1}
    assert "fdr" not in plan[crossed[1]]
    assert (plan["extra-sex"]["key"], plan["extra-sex"]["seed"]) == ("BADC", 7)


def test_a_default_reference_stays_with_its_own_column(read):
    plan = read('[defaults]\ngroup = "g"\nreference = 1\n[[analysis]]\nfile = "a.csv"\n' + ONE.replace('"g"', '"h"'))
    assert plan["a"]["reference"] == 1 and "reference" not in plan["a-h"]


def test_a_plan_saved_by_notepad(read):
    assert list(read(ONE.replace("a.csv", "Prüfung.csv").replace("\n", "\r\n"), "utf-8-sig")) == ["Prüfung-g"]
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read(ONE, "utf-16")


def test_every_option_of_the_analysis_can_be_set():
    from inspect import signature

    import itemfair as fair
    from itemfair.api.result_folder import Reading

    takers = (fair.read_responses, fair.DIFModel, fair.DIFModel.fit, Reading)
    options = {name for taker in takers for name in signature(taker).parameters}
    assert options - {"path", "data", "self", "progress", "selection"} == set(SETTINGS) - {"file", "name", "keep_ids"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE + 'refrence = "F"', r"\[\[analysis\]\] number 1: .*Did you mean 'reference'"),
        (ONE + "priors = { diff = 1 }", "Did you mean 'dif'"),
        (ONE.replace("analysis", "analyses"), "Did you mean 'analysis'"),
        ("seed = 1\n" + ONE, r"belongs under a heading"),
        ('form = ["a.csv"]', "table of settings"),
        (ONE + 'fdr = "0.05"', "must be a number"),
        (ONE + "seed = true", "whole number"),
        (ONE + "missing = [1999-09-09]", "must be a value"),
        (ONE + "score_range = [0]", "low, high"),
        (ONE + "ci_prob = 95", "not a probability"),
        (ONE + 'link = "logt"', "'probit', 'logit'"),
        (ONE + "draws = 1", "10 or more"),
        (ONE + "items = Q1", "not valid TOML.*line 4"),
        ("", "0 analyses"),
        ('[[form]]\nfile = "a.csv"', "no group"),
        ('[[form]]\nfile = "*.xlsx"', "No file matches"),
        ('[[subject]]\nitems = "M*"', "needs a name"),
        ('[[form]]\nfile = "a.csv"\nitems = "Q*"\n[[subject]]\nname = "m"\nitems = "M*"', "disagree about items"),
        (ONE + ONE.replace("a.csv", "other/A.csv"), "share a folder with 'a-g'"),
        (f'{ONE}name = "caf\u00e9"\n{ONE}name = "CAFE\u0301"', "share a folder"),
        *[
            (f"{ONE}name = '{name}'", "A name may hold")
            for name in ("../up", "/root", "a\\b", "", "index.html", "x" * 300)
        ],
        *[(f"{ONE}name = '{name}'", "reserved") for name in ("NUL", "Outdated")],
        (
            "".join(f'[[{axis}]]\nname = "n{n}"\n' for axis in ("form", "subject", "grouping") for n in range(30)),
            "limit",
        ),
    ],
    ids=lambda value: value[-25:],
)
def test_a_slip_is_refused_with_its_place_and_remedy(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
