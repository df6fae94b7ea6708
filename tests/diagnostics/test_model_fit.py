"""The checks that every fit gets: silent when the model is right or nearly so, and specific when it is not."""

from dataclasses import replace

import numpy as np
import pytest

import itemfair as fair
from benchmarks.structure_study import simulate

KINDS = {"item_misfit", "dependence_misfit", "score_misfit", "means_misfit", "several_traits"}
SEARCHED = ("guessing", "skew", "random_responders", "testlets")
pytestmark = pytest.mark.filterwarnings("ignore::itemfair.ConvergenceWarning")


def misfit(model):
    fit = model.fit(draws=100, chains=2, seed=1, progress=False)
    return {finding.kind: finding for finding in fit.findings() if finding.kind in KINDS}


def plain(data, reference="reference", **options):
    return fair.DIFModel(data, group="group", reference=reference, **dict.fromkeys(SEARCHED, False), **options)


def test_a_right_model_has_no_finding():
    data = fair.simulate_dif(4000, 16, impact=-1, dif={0: 0.6}, n_categories=[2, 4] * 8, booklet_items=8, seed=1)
    assert misfit(plain(data)) == {}


def test_a_wrong_curve_is_a_finding_only_when_the_groups_differ():
    settings = {
        "guessing": [0.35] * 4 + [0] * 12,
        "discrimination": 1.5,
        "easiness": np.linspace(-1, 1.5, 16),
        "seed": 1,
    }
    assert "item_misfit" not in misfit(plain(fair.simulate_dif(15_000, 16, **settings)))
    found = misfit(plain(fair.simulate_dif(15_000, 16, impact=-1.5, **settings)))
    assert found["item_misfit"].items and set(found["item_misfit"].items) <= {"item01", "item02", "item03", "item04"}


def test_passages_that_the_model_leaves_out_are_a_finding():
    data = simulate(np.random.default_rng(1), n=8000, passages=[6, 6], sd=1.5, dif=0).data
    assert "dependence_misfit" in misfit(plain(data, reference=0))


def test_a_pile_of_people_at_the_top_is_a_finding():
    data = fair.simulate_dif(3000, 16, seed=1)
    scores = data.scores.copy()
    scores[-500:] = 1
    assert misfit(plain(replace(data, scores=scores)))["score_misfit"].groups == ("focal",)


@pytest.mark.parametrize(("residual", "kinds"), [(False, {"means_misfit"}), (True, set())])
def test_features_that_miss_the_items_means_need_a_residual(residual, kinds):
    data = fair.datasets.verbal_aggression()
    assert set(misfit(fair.LLTM(data, "mode", item_residual=residual))) - {"score_misfit"} == kinds


@pytest.mark.parametrize("options", [{"pooled": True}, {"reference": "reference", "dif_by": "older"}], ids=str)
def test_a_pool_or_covariates_raise_no_false_alarm(options):
    data = fair.simulate_dif(3000, 10, n_groups=3, impact=[-1, 0.5], seed=2)
    data = replace(data, covariates=data.covariates.assign(older=np.arange(3000) % 2))
    assert misfit(fair.DIFModel(data, group="group", **options)) == {}
