import re
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import itemfair as fair
from benchmarks.scorers import Scenario
from itemfair.report.forest import forest
from itemfair.report.page import Column, Section, Table, number, write_page
from itemfair.report.privacy import without_folders
from tests.report.handmade import handmade

ODD_ITEMS = ("<b>x</b> & co", "$5 or $\\frac", "_first", "問題 1", "a\x08b", "{{ 7 }}", "long " * 30 + "end", "Q")
ODD_GROUPS = {"reference": "<i>US$</i> $", "focal": "_other"}


def test_findings_come_first_and_add_up(biased, report):
    text = report(biased).text
    assert "Findings 1 of 8 items goes to review." in text
    for claim in (
        "1 item favours group reference among people of equal ability: item1.",
        "1 item is flagged, but the effect is too small to matter: item2.",
        "5 items are shown to be fair",
        "For 1 item there is too little data to say",
        "averages 0.50 standard deviations below group reference",
        "grounds for review, not proof of bias",
        "Seed 4321",
    ):
        assert claim in text
    assert "biased" not in text


def test_each_item_for_review_has_a_card_and_the_page_is_reproducible(verbal_fit, report):
    page = report(verbal_fit)
    assert (
        page.html.count("<article") == (verbal_fit.effect_sizes()["verdict"] == "review").sum() == len(page.plots) - 2
    )
    assert set(verbal_fit.spec.data.items) <= set(page.plots[0])
    assert report(verbal_fit).html == page.html


def test_no_flag_is_not_called_fair_without_the_data(fair_test, report):
    assert "No item goes to review, and all 6 are shown to be fair." in report(fair_test).text
    assert "No item goes to review, but none is shown to be fair." in report(handmade(sd=0.3)).text


@pytest.mark.parametrize(
    ("options", "claim"),
    [
        ({"cut": 5}, "At the cut score of 5,"),
        ({"anchor": "mean"}, "near zero by construction. It is no evidence that the test is fair"),
        ({"anchor": ["item7", "item8"]}, "2 items were named as the anchor"),
        ({"ci_prob": 0.8}, "80% interval"),
        ({"fdr": 0.1}, "false discovery rate of 10%"),
        ({"title": "Form <B>"}, "Form <B>"),
        ({"command": "itemfair dif /home/ann/a.csv --items 'Q*'"}, "itemfair dif a.csv --items 'Q*'"),
    ],
)
def test_options_change_the_page(biased, report, options, claim):
    assert claim in report(biased, **options).text


def test_a_failed_fit_is_marked_beside_every_table_and_plot(report):
    fit = handmade(dif={0: 0.5}, draws=40)
    page = report(fit)
    assert page.html.count('class="warning"') == re.sub(r"<(article|details).*?</\1>", "", page.html, flags=re.S).count(
        "<table"
    ) + len(page.plots)
    assert "Bulk ESS is below 400" in page.text
    assert "Not converged" in fit._repr_html_()
    for figure in (fit.plot_forest(), fit.plot_items()):
        assert any("NOT CONVERGED" in each.get_text() for each in figure.findobj(Text))


def test_a_doubtful_anchor_gives_no_verdict(report):
    fit = handmade(dif=np.repeat([0.6, 0], 4) * np.linspace(0.7, 1.3, 8), sd=0.01)
    text = report(fit).text
    assert set(fit.effect_sizes()["verdict"]) == {"anchor in doubt"}
    assert "The data cannot settle which items are fair." in text
    assert "not in itself unfair. The two defensible anchors disagree about group focal" in text.replace(
        "which cannot be told from no difference", "not in itself unfair"
    )


def test_many_groups_slopes_and_untested_items(report):
    def spoil(data):
        scores = data.scores.copy()
        scores[:, 7] = 1
        scores[data.covariates["group"] == "focal2", 6] = -1
        return replace(data, scores=scores)

    simulate = {"n_groups": 3, "n_categories": [3] * 4 + [2] * 4, "slope_dif": np.where(np.arange(8) == 1, 0.7, 0.0)}
    fit = handmade(dif={0: 0.6}, simulate=simulate, model={"dif": "nonuniform"}, edit=spoil)
    page = report(fit, cut=5)
    for claim in (
        "The slope differs on item2.",
        "2 items have no result, which is no evidence of fairness: item7 and item8",
        "not estimable: nobody in group focal2 answered it",
        "item8 (not estimable: everyone has the same score)",
        "The gap for focal2 leaves out 1 item",
    ):
        assert claim in page.text
    assert page.plots[0].count("no result") == 3
    assert not {"nan", "<NA>", "None"} & set(page.text.split())
    assert fit.agreement().loc[15, ["bayesian", "mantel_haenszel", "logistic", "robust_scaling"]].isna().all()
    assert len(fit.plot_items("item7").axes[0].collections) == 2
    with pytest.raises(fair.InputError, match="'item8' was left out"):
        fit.plot_items("item8")


def test_a_model_without_dif_claims_no_fairness(report):
    fit = handmade(impact=0.4, model={"dif": None})
    text = report(fit).text
    assert "No item was tested for fairness" in text
    assert "0.40 standard deviations above" in text
    assert len(fit.plot_items().axes) == 6
    with pytest.raises(fair.InputError, match="cut= is about DIF"):
        report(fit, cut=3)


def test_item_features(verbal, verbal_fit, report):
    fit = fair.LLTM(verbal, "mode + btype + situ").fit(seed=1)
    text = report(fit).text
    assert f"features explain {fit.r2()['r2'][0]:.0%}" in text
    assert "btype[shout] goes with items that are harder" in text
    assert "btype[shout]" in fit._repr_html_()
    text = report(verbal_fit, explanation=verbal_fit.explain("mode", of="dif")).text
    assert "mode[do] goes with items that are easier for group M" in text


def test_names_stay_text(report):
    def rename(data):
        groups = data.covariates["group"].cat.rename_categories(ODD_GROUPS)
        return replace(data, items=ODD_ITEMS, features=data.features.set_axis(ODD_ITEMS), covariates=groups.to_frame())

    fit = handmade(dif={0: 0.5, 1: 0.5}, edit=rename)
    page = report(fit)
    assert all(name in page.text for name in (*ODD_ITEMS[:4], ODD_ITEMS[5], *ODD_GROUPS.values()))
    assert not any(tag in html for tag in ("<b>", "<i>") for html in (page.html, fit._repr_html_()))
    assert set(ODD_ITEMS[:4]) <= set(page.plots[0])
    assert set(ODD_GROUPS.values()) <= {label.strip() for label in page.plots[1]}
    assert fit.plot_items()._repr_png_().startswith(b"\x89PNG")


def test_the_page_holds_nothing_about_a_person(report):
    def identify(data):
        persons = pd.Index([f"pupil-{i}" for i in range(len(data.persons))], name="id")
        scores = data.scores.copy()
        scores[5], scores[603:1200, 7] = -1, -1
        return replace(data, scores=scores, persons=persons, covariates=data.covariates.set_axis(persons))

    fit = handmade(people=[600, 600, 2], impact=[0, 1.77], dif=[[0] * 7 + [1], [1] + [0] * 7], edit=identify)
    page = report(fit, command=["itemfair", "dif", "--out=/home/ann/results"])
    assert fit.dif()["flagged"].sum() == 2
    assert "No item goes to review" in page.text
    assert "Nothing is shown about 1 group" in page.text
    assert "item8 (not shown: fewer than 10 people" in page.text
    assert "nobody in group" not in page.text
    assert not any(secret in page.text for secret in ("pupil-", "1.77", "/home", str(page.path.parent)))
    assert page.plots[0].count("no result") == 1


def test_only_folders_leave_a_command():
    typed = ["itemfair", "C:\\Users\\ann\\a.csv", "~/b.csv", "--key=/k/key.csv", "data/c.csv", "N/A", "F / en", "Q1:Q9"]
    assert without_folders(typed) == "itemfair a.csv b.csv --key=key.csv data/c.csv N/A 'F / en' Q1:Q9"


def test_plots_need_no_pyplot_and_leave_settings_alone(biased, fair_test):
    with matplotlib.rc_context({"font.size": 33}):
        figures = biased.plot_forest(), biased.plot_items(), biased.plot_items(["item5"], anchor="mean")
        assert matplotlib.rcParams["font.size"] == 33
    assert all(figure.canvas.manager is None and figure._repr_png_().startswith(b"\x89PNG") for figure in figures)
    assert [ax.get_title("left") for ax in figures[1].axes] == ["item1 (review)"]
    assert [ax.get_title("left") for ax in figures[2].axes] == ["item5"]
    assert len(fair_test.plot_items().axes) == 6


def test_the_forest_says_whom_each_side_favours(biased):
    for table, column in ((biased.dif(), "dif"), (biased.effect_sizes(), "points")):
        (ax,) = forest(table, "reference").axes
        assert sorted(x for line in ax.lines[1:] for x in line.get_xdata()) == sorted(table[column])
        label = "favours reference →" if table[column][0] > 0 else "← favours reference"
        assert label in [each.get_text() for each in ax.texts]


@pytest.mark.parametrize("double_scored", [1.0, 0.0])
def test_audit_page(report, double_scored):
    human, ai = Scenario(removed=0.4, biased_items=1, double_scored=double_scored).draw(np.random.default_rng(1))
    audit = fair.audit_scoring(human, ai, group="group", reference="reference")
    page = report(audit, title="Essays", command="itemfair audit /home/ann/h.csv")
    for claim in ("Essays", "itemfair audit h.csv", "On item1 the AI favours reference", "not proof of bias"):
        assert claim in page.text
    assert ("How well the scorers agree" in page.text) == (double_scored == 1)
    assert ("Overall bias for group focal" in page.text) == (double_scored == 0)
    assert "item12" in page.plots[0]
    assert "On item1 the AI favours reference" in audit._repr_html_()


def test_audit_page_hides_the_means_of_a_tiny_group(report):
    human, ai = Scenario(sizes=(300, 3)).draw(np.random.default_rng(1))
    text = report(fair.audit_scoring(human, ai, group="group", reference="reference")).text
    assert "says nothing about fairness" in text
    assert "Left out 1 group" in text
    assert "focal 3" not in text


def test_numbers():
    shown = [number(-0.001, "+.2f"), number(-0.5, "+.2f"), number(1.0, "chance"), number(0.005, "chance")]
    assert shown == ["0.00", "\N{MINUS SIGN}0.50", ">99%", "<1%"]


def test_a_failed_page_leaves_the_old_one(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(KeyError):
        write_page(path, "New", [Section("A", [Table(pd.DataFrame({"a": [1]}), [Column("b", "B")])])])
    assert path.read_text() == "old"


def test_thresholds_that_differ_get_a_table_and_a_plot(report):
    fit = handmade(simulate={"n_categories": 4}, gap_dif=np.repeat(np.arange(8) == 2, 2) * -0.9)
    page = report(fit)
    assert "1 item has scores that the groups use differently at equal trait level: item3." in page.text
    assert "Reaching score" in page.text
    assert any("item3: 3 or more" in labels for labels in page.plots)


def test_a_reversed_item_is_named_before_any_result(report):
    fit = handmade()
    fit.idata["posterior"]["discrimination"].data[..., 4] *= -1
    lines = fit.summary(data=False).split("\n\n")[1].splitlines()
    assert "1 item may be keyed wrongly" in lines[0]
    assert lines[1].startswith("CAUTION. 1 item has scores that fall as ability rises")
    assert "item5 check the key" in report(fit).text


def test_a_bank_is_not_held_up_by_the_other_methods(monkeypatch, report):
    monkeypatch.setattr("itemfair.report.view.MOST_CHECKED", 7)
    text = report(handmade(dif={0: 0.6})).text
    assert "they are not run" in text
    assert "other method flags" not in text
