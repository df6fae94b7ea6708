import numpy as np
import pytest

import itemfair as fair
from itemfair.diagnostics.prior import log_prior


def test_the_default_priors_hardly_matter_on_verbal_aggression(verbal_fit):
    table = verbal_fit.sensitivity()
    assert table.query("parameter == 'dif'")["flagged"].equals(verbal_fit.dif()["flagged"])
    assert (table["stable"] | table["borderline"]).all()
    assert table["power"].ge(1.5).all()
    # With 73 men, differences in slope do lean on their prior, though no flag does.
    assert table.query("parameter == 'dif'")["prior_sensitivity"].max() < 0.05
    assert verbal_fit.sensitivity(ci_prob=0.5)["flagged_weaker"].sum() > table["flagged_weaker"].sum()
    assert not np.allclose(verbal_fit.sensitivity(anchor="mean")["estimate_weaker"], table["estimate_weaker"])


def test_reweighting_predicts_a_refit_with_a_tight_prior(verbal):
    def fit(power):
        scales = vars(fair.Priors(dif=0.15))
        priors = fair.Priors(**{name: scales[name] / np.sqrt(power) for name in ("dif", "discrimination", "easiness")})
        return fair.DIFModel(verbal, group="gender", reference="F", dif="uniform", priors=priors).fit(
            seed=1, anchor="mean", draws=2000
        )

    table = fit(1).sensitivity()
    power = table.loc[0, "power"]
    assert 1 < power < 2
    assert table["prior_sensitivity"].max() > 0.05
    assert not table["stable"].all()
    for side, refit in (("weaker", fit(1 / power)), ("stronger", fit(power))):
        moved, missed = (refit.dif()["dif"] - table[name] for name in ("estimate", f"estimate_{side}"))
        assert missed.std() < 0.3 * moved.std()


def test_untested_items_stay_untested(booklets_fit):
    table = booklets_fit.sensitivity()
    untested = table[table["stable"].isna()]
    assert untested["parameter"].tolist() == ["dif", "slope_dif"]
    assert untested["note"].str.startswith("not estimable").all()


def test_slope_flags_get_rows_of_their_own(verbal_fit):
    slopes = verbal_fit.sensitivity().query("parameter == 'slope_dif'")
    assert slopes["estimate"].tolist() == verbal_fit.slope_dif()["slope_dif"].tolist()
    assert slopes["estimate_stronger"].abs().sum() < slopes["estimate_weaker"].abs().sum()


def test_the_log_prior_is_the_stated_one(verbal_fit):
    drawn = verbal_fit.posterior.sampled
    scales = {"discrimination_scale": 3, "easiness": 5, "dif_centred": 1, "slope_dif_centred": 0.5, "impact_centred": 3}
    stated = sum(-((drawn[name] / sd) ** 2).reshape(4, 1000, -1).sum(axis=-1) / 2 for name, sd in scales.items())
    log_sd = np.log(drawn["ability_sd_centred"][..., 0])
    assert np.ptp(log_prior(verbal_fit.spec, drawn) - (stated - 2 * log_sd**2 - log_sd)) == pytest.approx(0, abs=1e-8)
