import re

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli import main

SCALES = {"sums": "s*", "words": "w*"}
GROUPS = {"group": "g", "reference": "r"}


@pytest.fixture(scope="module")
def frame():
    """The traits correlate at 0.6 and the groups differ on the first only. s0 and w0 are unfair, and w5 is reversed."""
    rng = np.random.default_rng(0)
    focal = rng.random(3000) < 0.4
    traits = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 3000) - np.outer(focal, [0.7, 0])
    names = [f"s{j}" for j in range(14)] + [f"w{j}" for j in range(7)]
    latent = traits[:, [0] * 14 + [1] * 7] * rng.uniform(0.7, 1.3, 21) + rng.normal(0, 0.5, 21)
    latent -= 0.7 * np.outer(focal, np.isin(names, ["s0", "w0"]))
    frame = pd.DataFrame((latent > rng.normal(size=latent.shape)).astype(float), columns=names)
    frame["w5"] = 1 - frame["w5"]
    frame.loc[:99, names[:14]] = np.nan
    return frame.assign(g=np.where(focal, "f", "r"))


@pytest.fixture(scope="module")
def data(frame):
    return fair.Responses.from_wide(frame, items=["s*", "w*"])


@pytest.fixture(scope="module")
def fit(data):
    return fair.DIFModel(data, **GROUPS, scales=SCALES).fit(seed=1, progress=False)


def test_each_scale_has_its_own_impact_and_anchor(fit):
    impact = fit.impact().set_index("scale")
    assert (abs(impact["impact"] - [-0.7, 0]) < 3 * impact["sd"]).all()
    review = fit.effect_sizes().query("verdict == 'review'").nlargest(2, "size")
    assert set(zip(review["scale"], review["item"], strict=True)) == {("sums", "s0"), ("words", "w0")}
    named = fit.dif(anchor=["s1:s4", "w1", "w2"]).query("scale == 'words'")
    np.testing.assert_allclose(named["dif"], fit["words"].dif(anchor=["w1", "w2"])["dif"])


def test_the_correlation_is_the_traits_and_not_the_totals(fit):
    [row] = fit.correlations().to_dict("records")
    assert row["people"] == 2900
    assert row["lower"] < 0.6 < row["upper"] < row["lower"] + 0.12


def test_it_saves_and_loads_as_one(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    again = fair.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(again.dif(), fit.dif())
    pd.testing.assert_frame_equal(again.correlations(), fit.correlations())
    assert repr(again) == repr(fit)


def test_one_scale_that_fails_to_converge_fails_the_fit(data):
    with pytest.warns(fair.ConvergenceWarning, match="Scale words: ") as caught:
        short = fair.DIFModel(data, **GROUPS, scales=SCALES).fit(draws=20, tune=20, seed=1, progress=False)
    assert len(caught) == 1 and not short.convergence().ok


@pytest.mark.parametrize(
    ("scales", "message"),
    [
        ({"a": "s*"}, "No scale has 'w0'"),
        ({"a": "s*", "b": ["w*", "s3"]}, "'s3' more than once"),
        ({"a": ["s*", "w0:w4"], "b": "w5:w6"}, "at least 3 items, which 'b' lacks"),
        (["s*", "w*"], "takes a name and the items"),
        ("topic", "no item feature 'topic'"),
    ],
)
def test_a_bad_division_is_refused(data, scales, message):
    with pytest.raises(fair.InputError, match=message):
        fair.DIFModel(data, **GROUPS, scales=scales)


def test_what_needs_one_scale_is_refused_by_name(fit):
    with pytest.raises(AttributeError, match=r"no 'loo'.*fit\['sums'\]"):
        fit.loo()
    with pytest.raises(fair.InputError, match="no item of scale 'words'"):
        fit.dif(anchor=["s1", "s2"])
    with pytest.raises(fair.InputError, match="cut belongs to one scale"):
        fit.summary(cut=10)


def test_floors_go_to_their_own_scale(data):
    model = fair.DIFModel(data, **GROUPS, scales=SCALES, guessing={"w*": 0.2})
    assert not model["sums"].spec.floors.any() and (model["words"].spec.floors == 0.2).all()


def test_the_command_writes_one_report_whose_links_lead_to_the_right_cards(frame, tmp_path):
    frame.to_csv(tmp_path / "test.csv", index=False)
    arguments = "--items s* w* --group g --reference r --scales sums=s* words=w0:w3,w4,w5,w6 --seed 1"
    assert main(["dif", str(tmp_path / "test.csv"), *arguments.split(), "--out", str(tmp_path)]) == 0
    assert pd.read_csv(tmp_path / "dif.csv")["scale"].value_counts().to_dict() == {"sums": 14, "words": 7}
    assert len(pd.read_csv(tmp_path / "correlations.csv")) == 1
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    links = {item: target for target, item in re.findall(r'href="#([^"]+)">([sw]\d+)<', page)}
    cards = {item: name for name, item in re.findall(r'<article id="([^"]+)">\s*<div><h3>([sw]\d+)', page)}
    assert links == cards and {"s0", "w0"} <= set(cards) and len(set(cards.values())) == len(cards)


def test_undeclared_traits_are_named_and_the_second_is_not_called_biased(data):
    undeclared = fair.DIFModel(data, **GROUPS).fit(seed=1, progress=False)
    [traits] = [each for each in undeclared.findings() if each.kind == "several_traits"]
    assert traits["patterns"] == {"s": ["s0:s13"], "w": ["w0:w6"]}
    verdicts = undeclared.effect_sizes().set_index("item")["verdict"]
    assert set(verdicts.filter(like="w")) == {"needs its own scale"}
    assert verdicts["s0"] == "review"


def test_sets_declared_as_passages_are_not_called_traits(data):
    assert fair.DIFModel(data, **GROUPS).selection.structure.scales
    assert not fair.DIFModel(data, **GROUPS, testlets={"passage": "w*"}).selection.structure.scales
