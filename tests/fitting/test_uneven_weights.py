"""A few huge weights, in every method."""

import numpy as np
import pytest

import itemfair as fair
from itemfair.data.uneven_weights import FEWEST_EFFECTIVE, cap, effective_size

GROUPS = {"group": "group", "reference": "reference"}
FRAME = fair.simulate_dif(600, 8, impact=-0.3, seed=1).to_frame().assign(school=np.arange(600) % 30)
FIRST = {name: np.flatnonzero(FRAME["group"] == name)[0] for name in ("reference", "focal")}


def heavy(**weights):
    """Weights of 1, but for the first person in each of the named groups."""
    values = np.ones(len(FRAME))
    values[[FIRST[name] for name in weights]] = list(weights.values())
    return values


def read(weights, **design):
    return fair.Responses.from_wide(FRAME.assign(w=weights), items="item*", weights="w", **design)


def short_fit(data):
    with pytest.warns(fair.ConvergenceWarning):
        return fair.DIFModel(data, **GROUPS).fit(draws=150, chains=2, seed=1)


EXTREME = {
    "one in each group": heavy(reference=100, focal=100),
    "a million in the reference": heavy(reference=1e6),
    "a thousand in the focal group": heavy(focal=1e3),
    "log-normal": np.random.default_rng(0).lognormal(0, 3, len(FRAME)),
}


@pytest.mark.parametrize("cluster", [None, "school"])
@pytest.mark.parametrize("case", EXTREME)
def test_a_fit_is_wide_but_sane_and_accuses_no_item(case, cluster):
    fit = short_fit(read(EXTREME[case], cluster=cluster))
    impact = fit.impact().iloc[0]
    assert -15 < impact["lower"] < -0.3 < impact["upper"] < 15
    assert impact["upper"] - impact["lower"] > 1  # with equal weights it is 0.4
    assert fit.dif()["design_effect"].median() > 5
    assert "review" not in set(fit.effect_sizes()["verdict"])
    assert "uneven_weights" in {each.kind for each in fit.findings() if each.severity == "caution"}


@pytest.mark.filterwarnings("ignore::itemfair.ConvergenceWarning")  # a slope can run away among ten people
@pytest.mark.parametrize("case", EXTREME)
def test_the_other_methods_allow_for_them_too(case):
    data = read(EXTREME[case])
    for test in (fair.mantel_haenszel, fair.logistic_dif, fair.standardised_p_dif):
        table = test(data, **GROUPS)
        assert table["design_effect"].min() > 10 and not table["flagged"].any()
    analysis = fair.item_analysis(data, **GROUPS)
    assert analysis.items["se"].max() > 0.1
    assert "The weights are very uneven" in repr(analysis)
    assert "The weights are very uneven" in repr(fair.calibrate(data, **GROUPS))


def test_the_weights_are_named_in_the_summary_the_page_and_a_saved_fit(tmp_path):
    fit = short_fit(read(heavy(reference=100, focal=1e6)))
    fit.report(tmp_path / "report.html")
    fit.save(tmp_path / "fit.nc")
    pages = fit.summary(data=False), (tmp_path / "report.html").read_text(), fair.load(tmp_path / "fit.nc").summary()
    for text in pages:
        assert "300 people are an effective sample of 15, and one weight, 100 times the median, is 25% of" in text
        assert "weights are cut to 137 times the median" in text


def test_the_default_run_converges_on_a_small_effective_sample():
    assert fair.DIFModel(read(EXTREME["one in each group"]), **GROUPS).fit(seed=1).convergence().ok


def test_a_cap_leaves_the_fewest_effective_people():
    weights = heavy(reference=1e6, focal=1e4)
    capped = np.minimum(weights, cap(weights))
    assert effective_size(capped) == pytest.approx(FEWEST_EFFECTIVE)
    assert cap(capped) == np.inf


def test_ordinary_weights_and_those_that_differ_by_group_count_in_full():
    weights = np.random.default_rng(0).uniform(1, 5, len(FRAME)) * np.where(FRAME["group"] == "focal", 1000, 1)
    model = fair.DIFModel(read(weights), **GROUPS)
    assert model.spec.likelihood.weights.sum() == pytest.approx(len(FRAME))
    assert "uneven" not in model.spec.grouped.summary()
