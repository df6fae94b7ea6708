import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from benchmarks.structure_study import simulate
from itemfair.data.groups import split_groups
from itemfair.selection.structure import Structure, find_structure


def names(start, stop):
    return tuple(f"q{j}" for j in range(start, stop))


@pytest.mark.parametrize(
    "settings",
    [
        {"n": 120},
        {"guessing": 0.2, "n": 8000},
        {"random": 0.15, "n": 8000},
        {"random": 0.15, "categories": 5, "skew": True},
        {"dif": 1.5, "n": 5000},
        {"items": 240, "booklets": 30, "n": 6000},
    ],
    ids=str,
)
def test_one_trait_shows_no_structure(settings):
    assert find_structure(simulate(np.random.default_rng(1), **settings)) == Structure()


def test_passages_are_found_with_their_sds_when_every_item_is_in_one():
    sds = [1.5, 0.6, 0.8, 1.0, 1.2]
    found = find_structure(simulate(np.random.default_rng(2), n=8000, passages=[12, 4, 4, 2, 2], sd=sds))
    assert [each.items for each in found.sets] == [
        names(*ends) for ends in [(0, 12), (12, 16), (16, 20), (20, 22), (22, 24)]
    ]
    assert [each.sd for each in found.sets] == pytest.approx(sds, rel=0.25)
    assert not found.scales


@pytest.mark.parametrize(
    ("settings", "scales"),
    [
        ({"passages": [16, 8], "sd": 0.9}, (names(0, 16), names(16, 24))),
        ({"passages": [6] * 4, "sd": 1.3, "categories": 5}, tuple(names(j, j + 6) for j in range(0, 24, 6))),
        ({"passages": [12, 12], "sd": 20}, (names(0, 12), names(12, 24))),
    ],
    ids=["two tests", "a questionnaire", "unrelated"],
)
def test_several_traits_are_proposed_as_scales(settings, scales):
    assert find_structure(simulate(np.random.default_rng(3), n=4000, **settings)).scales == scales


@pytest.mark.parametrize("n", [1500, 25_000])
def test_the_order_of_people_and_items_does_not_matter(n):
    rng = np.random.default_rng(4)
    grouped = simulate(rng, n=n, items=15, passages=[4, 3], sd=0.6)
    shuffled = grouped.data.select(persons=rng.permutation(n), items=rng.permutation(15))
    first, second = (
        {(frozenset(each.items), each.sd) for each in find_structure(data).sets}
        for data in (grouped, split_groups(shuffled, "group", 1))
    )
    assert first == second
    assert len(first) == 2


@pytest.fixture
def answers():
    data = fair.simulate_dif(800, 10, n_categories=[2] * 9 + [4], dif={3: 0.8}, missing=0.05, seed=5)
    frame = data.to_frame()[["group", *data.items]]
    return frame.set_axis(["group", *names(0, 10)], axis=1).astype(dict.fromkeys(names(0, 10), float))


def test_a_sparse_bank_has_no_copies():
    grouped = split_groups(fair.simulate_dif(600, 300, booklet_items=10, seed=1), None)
    assert not any("follows" in each.reason for each in grouped.data.exclusions)


def with_slips(column):
    return column.mask(np.arange(len(column)) < 2, 1 - column)


@pytest.mark.parametrize(
    ("derive", "sources"),
    [
        (lambda f: f.q3, "'q3'"),
        (lambda f: 1 - f.q3, "'q3'"),
        (lambda f: with_slips(f.q3), "'q3'"),
        (lambda f: f[["q1", "q2"]].max(axis=1), "'q1', 'q2'"),
        (lambda f: f.q1 * f.q2 * f.q5, "'q1', 'q2', 'q5'"),
        (lambda f: (f.q1 + f.q2 + f.q4 + f.q5).clip(1, 3) - 1, "'q1', 'q2', 'q4', 'q5'"),
        (lambda f: f.q9 // 2, "'q9'"),
    ],
    ids=["copy", "reversed", "corrected", "either", "all", "banded total", "recode"],
)
def test_a_derived_item_is_left_out_and_the_rest_is_as_without_it(answers, derive, sources):
    clean, padded = (
        fair.mantel_haenszel(fair.Responses.from_wide(frame, items="q*"), group="group", reference="reference")
        for frame in (answers, answers.assign(q10=derive(answers)))
    )
    pd.testing.assert_frame_equal(padded[:10], clean, check_dtype=False)
    assert f"follows from {sources}," in padded["note"][10]


@pytest.mark.parametrize(("n", "slope"), [(12, 1.5), (40, 2.5), (2000, 4.0)])
def test_items_that_are_only_alike_are_kept(n, slope):
    for seed in range(10):
        data = fair.simulate_dif(n, 12, discrimination=slope, n_categories=2 + seed % 2 * 3, seed=seed)
        assert not any("follows" in each.reason for each in split_groups(data, None).data.exclusions)
