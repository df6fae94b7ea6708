"""Tests in which people get items to match their ability."""

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.data.groups import split_groups
from itemfair.errors import InputError
from itemfair.models.rough import Rough
from itemfair.models.settings import Settings
from itemfair.selection.preparing import prepare
from itemfair.selection.structure import Structure, find_structure

GROUPS = {"group": "group", "reference": "R"}
N_ITEMS, IMPACT, BIASED = 30, -0.8, 14
DIFFICULTY, POSITION = np.linspace(-2.2, 2.2, N_ITEMS), np.arange(N_ITEMS)


def staircase(right, ability, rng):
    """Ten items, each the closest to a level that rises after a right answer and falls after a wrong one."""
    people, given, level = np.arange(len(right)), np.zeros(right.shape, dtype=bool), np.zeros(len(right))
    for step in range(10):
        aim = level + rng.normal(0, 0.3, len(level))
        item = np.where(given, np.inf, np.abs(DIFFICULTY - aim[:, None])).argmin(axis=1)
        given[people, item] = True
        level += np.where(right[people, item], 1, -1) * 1.5 / (step + 2)
    return given


def two_stages(right, ability, rng):
    routing = POSITION % 3 == 0
    return routing | ((right[:, routing].sum(axis=1, keepdims=True) > 4) == (DIFFICULTY > 0))


def booklets(right, ability, rng):
    return np.where(rng.random((len(right), 1)) < 0.5, POSITION < 20, POSITION >= 10)


def hard_items_omitted(right, ability, rng):
    return ability[:, None] - DIFFICULTY + rng.normal(size=right.shape) > -1


def booklets_with_errors_omitted(right, ability, rng):
    return booklets(right, ability, rng) & (right | (rng.random(right.shape) < 0.6))


def time_limit(right, ability, rng):
    return (21 + 4 * ability + rng.normal(0, 3, len(ability)))[:, None] > POSITION


def answers(choose, *, shift=0.0, people=2000):
    rng = np.random.default_rng(1)
    focal = rng.random(people) < 0.5
    ability = rng.normal(IMPACT * focal)
    harder = shift * np.outer(focal, POSITION == BIASED)
    right = ability[:, None] - DIFFICULTY - harder + rng.normal(size=harder.shape) > 0
    frame = pd.DataFrame(np.where(choose(right, ability, rng), right, np.nan)).add_prefix("Q")
    return frame.assign(group=np.where(focal, "F", "R"))


def read(frame, **options):
    return fair.Responses.from_wide(frame, items="Q*", **options)


@pytest.mark.parametrize("choose", [staircase, two_stages])
def test_nothing_is_turned_or_found_in_an_adaptive_test(choose):
    prepared = prepare(read(answers(choose)), **GROUPS)
    assert prepared.grouped.adaptive
    assert not (prepared.direction.reversed or prepared.copies or prepared.grouped.data.turned)
    assert find_structure(prepared.grouped) == Structure()


@pytest.mark.parametrize("choose", [booklets, hard_items_omitted, booklets_with_errors_omitted, time_limit])
def test_other_missing_answers_are_not_taken_for_adaptive(choose):
    assert not prepare(read(answers(choose)), **GROUPS).grouped.adaptive


def test_an_easier_booklet_for_the_weaker_group_is_not_adaptive():
    frame = answers(lambda right, *_: np.ones_like(right))
    frame.loc[frame["group"] == "F", "Q20":"Q29"] = np.nan
    frame.loc[frame["group"] == "R", "Q0":"Q9"] = np.nan
    assert not split_groups(read(frame), **GROUPS, describing=True).adaptive


def test_starting_values_allow_for_who_got_each_item():
    data = read(answers(staircase))
    rough = Rough.of(data.scores, data.n_categories, Settings(), adaptive=True)
    assert rough.slope == pytest.approx(np.hypot(1, IMPACT / 2), abs=0.25)
    assert np.median(np.abs(rough.easiness - (IMPACT / 2 - DIFFICULTY))) < 0.15


@pytest.mark.parametrize("choose", [staircase, two_stages])
@pytest.mark.parametrize("test", [fair.mantel_haenszel, fair.logistic_dif, fair.standardised_p_dif])
def test_observed_score_tests_find_only_the_biased_item(test, choose):
    table = test(read(answers(choose, shift=1.0, people=5000)), **GROUPS)
    assert table.loc[table["flagged"].fillna(False), ["item", "favours"]].to_numpy().tolist() == [[f"Q{BIASED}", "R"]]
    assert table["note"].dropna().str.contains("estimated ability")[BIASED]


def test_item_analysis_faults_nothing_and_says_what_it_cannot_judge(tmp_path):
    frame = answers(staircase)
    options = frame.filter(like="Q").map({1: "A", 0: "B"}.get).assign(group=frame["group"])
    analysis = fair.item_analysis(read(options, key=["A"] * N_ITEMS), group="group")
    assert [(each.kind, each.items) for each in analysis.findings] == [("adaptive_items", ())]
    assert analysis.items[["item_rest", "alpha_if_dropped", "omitted"]].isna().all(axis=None)
    assert analysis.options[["band_1", "gap", "draws_able", "preferred"]].isna().all(axis=None)
    assert analysis.reliability["alpha"].isna().all()
    assert analysis.items.query("item == 'Q14'")["mean"].iloc[0] == pytest.approx(frame["Q14"].mean())
    analysis.report(tmp_path / "page.html")
    assert "cannot be judged by total scores" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def fit():
    return fair.DIFModel(read(answers(staircase, shift=0.7)), **GROUPS).fit(seed=1, progress=False)


def test_a_fit_converges_and_finds_the_impact_and_the_biased_item(fit):
    assert fit.convergence().ok and fit.spec.settings.dif == "nonuniform"
    impact = fit.impact().iloc[0]
    assert abs(impact["impact"] - IMPACT) < 3 * impact["sd"]
    assert fit.agreement().set_index("item").loc[f"Q{BIASED}", "n_agreeing"] == 3
    assert "CAUTION" not in repr(fit) and "were not run" in repr(fit)


def test_a_predictive_check_says_that_it_cannot_be_run(fit):
    check = fit.posterior_predictive()
    assert "could not be run" in repr(check)
    for table in (check.groups, check.items, check.pairs):
        assert table["flagged"].isna().all() and table["note"].str.contains("chosen by ability").all()
    with pytest.raises(InputError, match="nothing to plot"):
        check.plot_items()
