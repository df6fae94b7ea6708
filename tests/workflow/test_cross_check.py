import warnings

import numpy as np
import pytest

import itemfair as fair


@pytest.fixture(scope="module")
def gibbs(booklets):
    with warnings.catch_warnings(action="ignore", category=fair.ConvergenceWarning):
        return booklets.fit(method="gibbs", draws=600, tune=100, seed=1)


def test_the_samplers_agree_where_a_group_never_saw_an_item(booklets_fit, gibbs):
    table = fair.cross_check(booklets_fit, gibbs).set_index("parameter")
    assert len(table) == 1 + 8 + 8 + 15 + 15 + 2 + 2  # the slopes' scale, items, shifts, slope DIF, means, SDs
    assert table["agrees"].all()
    assert 0.5 < table["z"].std() < 1.6
    row = table.loc[f"easiness[{gibbs.spec.data.items[2]}]"]
    assert [row["nuts"], row["gibbs"]] == pytest.approx(
        [fit.items().loc[2, "easiness"] for fit in (booklets_fit, gibbs)]
    )
    assert table["converged"].eq(gibbs.convergence().ok).all()
    assert np.allclose(fair.cross_check(gibbs, booklets_fit)["gibbs"], table["gibbs"])


def test_a_sampler_that_is_off_by_half_an_sd_is_caught(booklets_fit, gibbs):
    idata = gibbs.idata.copy(deep=True)
    impact = idata["posterior"]["impact_centred"]
    idata["posterior"]["impact_centred"] = impact + 0.5 * impact.std(("chain", "draw"))
    table = fair.cross_check(booklets_fit, type(gibbs)(gibbs.spec, idata))
    assert table.loc[~table["agrees"], "parameter"].str.startswith("impact_centred").tolist() == [True, True]


def test_different_models_are_refused(verbal, verbal_fit):
    def posing(**options):
        model = fair.DIFModel(verbal, **{"group": "gender", "reference": "F"} | options)
        return type(verbal_fit)(model.spec, verbal_fit.idata)

    with pytest.raises(fair.InputError, match="'link', 'priors'"):
        fair.cross_check(verbal_fit, posing(link="logit", priors=fair.Priors(dif=0.5)))
    with pytest.raises(fair.InputError, match="groups"):
        fair.cross_check(verbal_fit, posing(reference="M"))
