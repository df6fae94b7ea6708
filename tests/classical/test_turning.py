"""Reversed items, in the methods that fit no Bayesian model."""

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.cli import main

GROUPS = {"group": "group", "reference": "R"}
ITEMS = [f"Q{j}" for j in range(1, 11)]
each_test = pytest.mark.parametrize("test", [fair.mantel_haenszel, fair.logistic_dif, fair.standardised_p_dif])


def ratings(backwards, *, seed=0, top=4, focal_share=0.5):
    """Scores from 1 to `top`. Q9 is harder for the focal group, before any reversal."""
    rng = np.random.default_rng(seed)
    focal = np.arange(1500) < 1500 * focal_share
    latent = rng.normal(-0.5 * focal)[:, None] + rng.normal(size=(1500, 10))
    latent[focal, 8] -= 0.7
    frame = pd.DataFrame(1 + np.digitize(latent, np.linspace(-2, 2, top + 1)[1:-1]), columns=ITEMS)
    frame[backwards] = top + 1 - frame[backwards]
    return frame.assign(group=np.where(focal, "F", "R"))


def read(frame, **options):
    return fair.Responses.from_wide(frame, items="Q*", **options)


def named(table, words):
    return table.loc[table["note"].str.contains(words), "item"].unique().tolist()


def kinds(analysis):
    return {finding.kind: finding.items for finding in analysis.findings}


@each_test
def test_a_test_gives_what_reverse_gives(test):
    frame = ratings(ITEMS[7:])
    table = test(read(frame), **GROUPS)
    pd.testing.assert_frame_equal(table, test(read(frame, reverse=ITEMS[7:]), **GROUPS))
    assert named(table, "reversed: a high") == ITEMS[7:]
    assert table["favours"][8] == "R"


@each_test
def test_a_tie_is_reported_on_the_item_that_broke_it(test):
    table = test(read(ratings(ITEMS[5:])), **GROUPS)
    assert named(table, "as many items") == ["Q1"] and named(table, "reversed: a high") == ITEMS[5:]


def test_without_turning_people_are_matched_on_the_total_as_scored():
    frame = ratings(ITEMS[7:], top=2)
    table = fair.mantel_haenszel(read(frame), **GROUPS, turn=False, purify=False)
    total, high, focal = frame[ITEMS].sum(axis=1), frame["Q9"] == 2, frame["group"] == "F"
    size = total.map(total.value_counts())
    cells = [~focal & high, focal & ~high, ~focal & ~high, focal & high]
    a, b, c, d = ((cell / np.sqrt(size)).groupby(total).sum() for cell in cells)
    assert table["alpha_mh"][8] == pytest.approx((a @ b) / (c @ d))
    assert named(table, "left as it was scored") == ITEMS[7:] and not named(table, "reversed: a high")


@pytest.mark.parametrize("turn", [True, False])
def test_an_item_miskeyed_in_the_larger_group_is_neither_turned_nor_matched_on(turn):
    frame = ratings([], focal_share=0.8)
    frame.loc[frame["group"] == "F", "Q2"] = 5 - frame["Q2"]
    table = fair.mantel_haenszel(read(frame), **GROUPS, purify=False, turn=turn)
    assert not named(table, "reversed: a high")
    assert table.attrs["matched_on"]["F"] == [item for item in ITEMS if item != "Q2"]


def test_a_wrong_key_is_turned_only_in_the_matching_score():
    frame = ratings([], top=2)
    right, wrong = (read(frame, key=dict.fromkeys(ITEMS, 2) | {"Q3": key}) for key in (2, 1))
    table = fair.mantel_haenszel(wrong, **GROUPS)
    np.testing.assert_allclose(table["p"], fair.mantel_haenszel(right, **GROUPS)["p"])
    assert named(table, "in the matching score") == ["Q3"] and not named(table, "reversed: a high")
    assert named(fair.mantel_haenszel(wrong, **GROUPS, turn=False), "left as it was scored") == ["Q3"]


def test_a_calibration_gives_what_reverse_gives():
    frame = ratings(ITEMS[7:])
    turned, declared = (fair.calibrate(each, **GROUPS) for each in (read(frame), read(frame, reverse=ITEMS[7:])))
    pd.testing.assert_frame_equal(turned.est["group.2"], declared.est["group.2"])
    assert turned.notes == declared.notes and "Read turned" in turned.notes[0]
    left = fair.calibrate(read(frame), **GROUPS, turn=False)
    assert left.est["group.1"].query("a1 < 0").index.tolist() == ITEMS[7:] and "Left as" in left.notes[0]


def test_the_command_gives_what_reverse_gives_when_half_are_reversed(tmp_path, capsys):
    frame = ratings(ITEMS[5:])
    frame.to_csv(tmp_path / "survey.csv", index=False)

    def run(name, *options):
        arguments = [str(tmp_path / "survey.csv"), "--items", "Q*", "--out", str(tmp_path / name), *options]
        assert main(["items", *arguments]) == 0
        tables = (pd.read_csv(tmp_path / name / file) for file in ("item_statistics.csv", "reliability.csv"))
        return *tables, capsys.readouterr().out

    *tables, said = run("auto")
    for table, declared in zip(tables, run("declared", "--reverse", "Q6:Q10")[:2], strict=True):
        pd.testing.assert_frame_equal(table, declared)
    assert "turned round: Q6, Q7, Q8, Q9 and Q10" in said and "taken from Q1" in said

    items, reliability, said = run("left", "--no-turn")
    scores = frame[ITEMS]
    assert reliability["alpha"][0] == pytest.approx(10 / 9 * (1 - scores.var().sum() / scores.sum(axis=1).var()), 1e-3)
    assert named(items.fillna({"note": ""}), "left as it was scored") == ITEMS[5:] and "left so in the total" in said


def test_direction_is_decided_within_each_scale():
    # The second scale measures the opposite of the first, and Q5 is its reversed item.
    data = read(ratings(["Q2", "Q6", "Q7", "Q8"]).drop(columns=["Q9", "Q10"]))
    analysis = fair.item_analysis(data, scales={"calm": "Q1:Q4", "worry": "Q5:Q8"})
    assert kinds(analysis)["turned_items"] == ("Q2", "Q5") and "direction_tie" not in kinds(analysis)
    assert analysis.items["item_rest"].min() > 0.4


def test_a_sentence_about_a_turned_item_says_so():
    frame = ratings(["Q3"])
    frame.loc[:400, ["Q3", "Q4"]] = np.nan
    assert "of people: Q3 [reversed] and Q4." in repr(fair.item_analysis(read(frame)))
