from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

import itemfair as fair


@pytest.fixture(scope="module")
def check(verbal_fit):
    return verbal_fit.posterior_predictive()


def test_the_score_plot_shows_each_groups_counts(check):
    panels = {ax.get_title("left"): ax.lines[1].get_ydata().sum() for ax in check.plot_scores().axes}
    assert panels == {"F": 243, "M": 73}


def test_the_item_plot_starts_with_the_worst_or_shows_those_named(check):
    titles = [ax.get_title("left") for ax in check.plot_items().axes]
    assert len(titles) == 12
    assert titles[0] == check.items.loc[check.items["z"].idxmax(), "item"]
    assert len(check.plot_items("S1Do*").axes) == 3
    with pytest.raises(fair.InputError, match="S1DoCurse"):
        check.plot_items(["S1DoCures"])


def test_the_map_puts_each_dot_at_its_pair(check):
    ax = check.plot_pairs().axes[0]
    across, down = ([label.get_text() for label in axis.get_ticklabels()] for axis in (ax.xaxis, ax.yaxis))
    dots = {(across[x], down[y]) for x, y in zip(*ax.lines[0].get_data(), strict=True)}
    assert dots == set(check.pairs.loc[check.pairs["flagged"], ["item", "other"]].itertuples(index=False, name=None))


def test_a_long_test_with_awkward_names_can_be_drawn():
    data = fair.simulate_dif(200, 45, missing=0.2, seed=1)
    names = tuple(rf"$\bad{{{j}$" for j in range(45))
    data = replace(data, items=names, features=data.features.set_axis(names))
    check = fair.DIFModel(data, group="group", reference="reference").prior_predictive(draws=20, seed=1)
    figures = check.plot_pairs(), check.plot_items(names[:1]), check.plot_scores()
    for figure in figures:
        figure.savefig(BytesIO(), dpi=30)
    assert "40 of 45 items" in figures[0].axes[0].get_title("left")
    assert np.shape(figures[0].axes[0].images[0].get_array()) == (39, 39)
