"""A run that goes badly says so while it runs, with the cause, and does not go on in vain."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli import main
from itemfair.fitting import effort, progress
from itemfair.fitting.causes import likely_cause
from itemfair.fitting.nuts import NUTS

BY_GROUP = {"group": "group", "reference": "reference"}


def noise(people=600, items=12):
    data = fair.simulate_dif(people, items, seed=1)
    return replace(data, scores=np.random.default_rng(0).integers(2, size=(people, items)).astype(np.int8))


@pytest.fixture
def impatient(monkeypatch):
    """No steps to spare, and a healthy draw takes next to none, so that any run is hopeless."""
    for name, value in {"_HEALTHY_STEPS": 0.5, "_SPARE_ANSWERS": 0, "_FEWEST_SPARE_STEPS": 100}.items():
        monkeypatch.setattr(effort, name, value)


def test_a_hopeless_run_warns_once_and_ends_with_its_cause_whatever_the_cores(impatient):
    model, fits = fair.DIFModel(noise(), **BY_GROUP), []
    for cores in (1, 2):
        with pytest.warns(fair.ConvergenceWarning) as caught:
            fits.append(model.fit(seed=1, cores=cores))
        early, verdict = caught
        assert early.category is fair.SamplingWarning and "share no trait" in str(early.message)
        assert "cut short" in str(verdict.message) and "share no trait" in str(verdict.message)
    assert not fits[0].convergence().ok and not fits[0].impact()["converged"].any()
    pd.testing.assert_frame_equal(fits[0].dif(), fits[1].dif())


def test_a_run_whose_draws_were_given_is_not_cut_short(impatient):
    with pytest.warns(fair.SamplingWarning, match="going badly"):
        fit = fair.DIFModel(fair.simulate_dif(600, 8, seed=1), **BY_GROUP).fit(seed=1, draws=1000)
    assert fit.convergence().ok and fit.posterior.run["draws"] == 1000


def test_the_command_tells_at_once_and_its_report_has_the_cause(impatient, tmp_path, capsys):
    noise().to_frame().to_csv(tmp_path / "scores.csv")
    command = f"dif {tmp_path / 'scores.csv'} --items item* --group group --reference reference --seed 1"
    assert main(f"{command} --out {tmp_path / 'out'}".split()) != 0
    assert "itemfair: Sampling is going badly" in capsys.readouterr().err
    assert "share no trait" in (tmp_path / "out" / "report.html").read_text()
    assert "cut_short" in fair.load(tmp_path / "out" / "fit.nc").convergence().failed


def test_each_cause_is_named():
    def cause(data, slopes=1.0, **model):
        spec = fair.DIFModel(data, **BY_GROUP, **model).spec
        return likely_cause(spec, np.broadcast_to(slopes, len(spec.data.items)))

    usual = fair.simulate_dif(600, 9, seed=1)
    rare = usual.scores.copy()
    rare[np.arange(600) % 40 > 0, 2] = -1
    assert "too few people in group 'focal'" in cause(fair.simulate_dif((600, 20), 9, seed=1))
    assert "step functions, as a copied or derived column is: 'item9'" in cause(usual, [1] * 8 + [9])
    assert "too few answers from some group: 'item3'" in cause(replace(usual, scores=rare))
    assert "3 of the 9 items" in cause(fair.simulate_dif(600, 9, discrimination=[1] * 6 + [-1] * 3, seed=1), turn=False)
    assert "guessing=0.2" in cause(usual, guessing=True)
    assert "No cause stands out" in cause(usual)


def test_only_the_chain_with_a_stray_divergence_is_drawn_again(monkeypatch):
    real, first = NUTS.sample, {}

    def with_a_stray(self, draws, advance):
        run = real(self, draws, advance)
        run["diverging"][2, 5] = True
        first["lp"] = run["lp"].copy()
        return run

    monkeypatch.setattr(NUTS, "sample", with_a_stray)
    fit = fair.DIFModel(fair.simulate_dif(600, 8, seed=1), **BY_GROUP).fit(seed=1)
    kept = (fit.idata["sample_stats"]["lp"].to_numpy() == first["lp"]).all(axis=1)
    assert fit.convergence().ok and kept.tolist() == [True, True, False, True]


def test_with_no_terminal_a_long_fit_says_how_long_it_needs(monkeypatch):
    assert progress.time_left("Sampling", 100, 400, 10.0).endswith("25% done, and should need about 30 seconds more.")
    told = threading.Event()
    monkeypatch.setattr(progress, "_FIRST_LINE", 0.0)
    monkeypatch.setattr(progress, "time_left", lambda *_: told.set() or "")
    with progress.progress(True) as stage:
        stage("Sampling", 400)(100)
        assert told.wait(60)
