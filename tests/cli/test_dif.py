"""`itemfair dif` and `itemfair demo`, as a user runs them."""

import io
import re
import subprocess
import sys

import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli import main

BY_GENDER = ["--items", "S*", "--group", "gender", "--reference", "F"]


@pytest.fixture
def scores(verbal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verbal.to_frame().to_csv("scores.csv")
    return tmp_path / "scores.csv"


def test_dif_writes_the_same_tables_as_the_library(scores, verbal_fit, capsys):
    assert main(["dif", "scores.csv", *BY_GENDER, "--seed", "1"]) == 0
    assert capsys.readouterr().out.startswith("316 people, 24 items")
    results = scores.parent / "results"
    names = {"dif.csv", "impact.csv", "items.csv", "counts.csv", "slope_dif.csv", "fit.nc", "forest.png", "report.html"}
    assert {file.name for file in results.iterdir()} == names | {"bundle_dif.csv"}  # some items go together
    columns = ["item", "dif", "lower", "upper", "favours"]
    pd.testing.assert_frame_equal(pd.read_csv(results / "dif.csv")[columns], verbal_fit.dif()[columns])
    assert fair.load(results / "fit.nc").convergence().ok


def test_options_reach_the_fit_and_a_failed_one_exits_3(scores, capsys):
    options = (
        "--draws 30 --chains 2 --link logit --equal-variance --prior.dif 0.3 --anchor S1DoCurse,S1DoScold --fdr 0.1"
    )
    assert main(["dif", "scores.csv", *BY_GENDER, *options.split()]) == 3
    assert "NOT CONVERGED" in (printed := capsys.readouterr().out)
    assert "false discovery rate of 10%" in printed
    assert not pd.read_csv("results/dif.csv")["converged"].any()
    fit = fair.load("results/fit.nc")
    settings, run = fit.spec.settings, fit.posterior.run
    assert (settings.link, settings.equal_variance, settings.priors.dif) == ("logit", True, 0.3)
    assert (run["chains"], run["draws"], run["anchor"]) == (2, 30, ["S1DoCurse", "S1DoScold"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv --items S* --group gender --reference F", "missing.csv"),
        ("scores.csv --items S* --group gendr --reference F", "'gender'"),
        ("scores.csv --items S* --group gender", "'F', 'M'"),
        ("scores.csv --items S* --group gender --reference X", "'X'"),
        ("scores.csv --items S* --group id --reference 1", "id"),
        ("scores.csv --items S* --group gender --reference F --ci-prob 95", "0.95"),
        ("scores.csv --items S* --group gender --reference F --cut 40", "below 24"),
        ("scores.csv --items S* --group gender --reference F --anchor robus", "'robust'"),
        ("scores.csv --items S* --group gender --reference F --prior.diff 1", "'diff'"),
        ("scores.csv --items S* --group gender --reference F --draws 0", "draws=0"),
        ("scores.csv --items S* --group gender --reference F --out scores.csv", "not a writable folder"),
        ("scores.csv --items S* --group gender --reference F --metod nuts", "--method"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(scores, capsys, arguments, message):
    assert main(["dif", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert list(scores.parent.iterdir()) == [scores]


def test_results_never_replace_the_input(scores, capsys):
    before = scores.rename("dif.csv").read_bytes()
    assert main(["dif", "dif.csv", *BY_GENDER, "--out", "."]) == 2
    assert "overwrite the input" in capsys.readouterr().err
    assert scores.with_name("dif.csv").read_bytes() == before


def test_demo_shows_both_analyses(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    classical, default = capsys.readouterr().out.split("2. The default")
    assert float(re.search(r"M averages (\S+) standard deviations above", classical)[1]) == pytest.approx(
        0.22, abs=0.011
    )
    assert "robust anchor" in default
    assert (tmp_path / "report.html").exists()


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from itemfair.cli import main; main(['dif', '--help']); "
        "assert not {'pymc', 'numba', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    assert (
        "--reference" in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    )


def test_a_name_that_the_terminal_cannot_show_does_not_stop_the_run(scores, monkeypatch):
    pd.read_csv(scores).replace({"gender": {"M": "Männer"}}).to_csv(scores, index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["dif", "scores.csv", *BY_GENDER, "--seed", "1"]) == 0
    assert set(pd.read_csv("results/dif.csv")["focal"]) == {"Männer"}


@pytest.mark.parametrize("flags", [[], ["--keep-ids"]])
def test_the_saved_fit_is_private_and_holds_ids_only_if_asked(scores, flags):
    frame = pd.read_csv(scores)
    frame = frame.assign(id="pupil" + frame["id"].astype(str), gender=frame["gender"].mask(frame.index == 4))
    frame.to_csv(scores, index=False)
    assert main(["dif", "scores.csv", *BY_GENDER, "--person", "id", "--seed", "1", *flags]) == 0
    saved = scores.parent / "results" / "fit.nc"
    assert (b"pupil" in saved.read_bytes(), saved.stat().st_mode & 0o777) == (bool(flags), 0o600)
