import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli import main


@pytest.fixture
def run(verbal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verbal.to_frame().to_csv("scores.csv")
    verbal.features.to_csv("features.csv")
    start = ["explain", "scores.csv", "--items", "S*", "--person", "id", "--seed", "1"]
    return lambda *more, formula="mode + btype + situ": main([*start, "--formula", formula, *more])


def test_it_prints_and_writes_the_effects(run, tmp_path, capsys):
    assert run("--features", "features.csv") == 0
    printed, out = capsys.readouterr().out, tmp_path / "explanation"
    assert printed.count("316 people, 24 items") == 1
    assert "The features explain" in printed
    assert {each.name for each in out.iterdir()} == {"effects.csv", "items.csv", "fit.nc", "report.html"}
    effects = pd.read_csv(out / "effects.csv")
    assert effects.set_index("term").loc["mode[want]", "lower"] > 0
    assert fair.load(out / "fit.nc").effects()["estimate"].tolist() == pytest.approx(effects["estimate"].tolist())
    assert "mode[want]" in (out / "report.html").read_text(encoding="utf-8")


def test_a_fit_that_does_not_converge_exits_with_3(run, tmp_path):
    options = ["--no-item-residual", "--covariates", "anger", "--draws", "30", "--out", "short"]
    assert run("--features", "features.csv", *options) == 3
    assert not pd.read_csv(tmp_path / "short" / "effects.csv")["converged"].any()
    assert not fair.load(tmp_path / "short" / "fit.nc").spec.settings.item_residual


def test_bad_input_exits_with_2_and_writes_nothing(run, tmp_path, capsys):
    assert run() == 2
    assert "--features" in capsys.readouterr().err
    assert run("--features", "features.csv", formula="mode + btpye") == 2
    assert "'btype'" in capsys.readouterr().err
    assert not (tmp_path / "explanation").exists()


@pytest.mark.parametrize("name", ["items.csv", "effects.csv"])
def test_the_features_file_is_never_overwritten(run, tmp_path, name):
    before = (tmp_path / "features.csv").rename(name).read_bytes()
    assert run("--features", name, "--out", ".") == 2
    assert (tmp_path / name).read_bytes() == before
