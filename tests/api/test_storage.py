"""Saving and loading."""

import resource
from pathlib import Path

import arviz as az
import pandas as pd
import pytest
import xarray as xr

import itemfair as fair


def test_a_loaded_fit_gives_the_same_tables_and_can_replace_its_file(verbal_fit, tmp_path):
    verbal_fit.save(tmp_path / "fit.nc")
    fair.load(tmp_path / "fit.nc").save(tmp_path / "fit.nc")
    loaded = fair.load(tmp_path / "fit.nc")
    for table in ("dif", "impact", "items", "abilities"):
        pd.testing.assert_frame_equal(getattr(loaded, table)(), getattr(verbal_fit, table)())
    assert loaded.summary() == verbal_fit.summary()
    assert loaded.explain("mode + btype").r2 == verbal_fit.explain("mode + btype").r2
    assert len(az.summary(loaded.idata, var_names=["dif"])) == 24


def test_text_ids_and_formulas_survive_and_unused_columns_stay_out(verbal, tmp_path):
    frame = verbal.to_frame().assign(email="someone@example.org", id=[f"{n:04d}" for n in range(316)])
    frame = frame.reset_index(drop=True).assign(band=pd.Categorical(frame["anger"].to_numpy() // 20, [1, 0]))
    data = fair.Responses.from_wide(frame, items="S*", person="id")
    fit = fair.DIFModel(data, group="gender", reference="F", slopes="equal", covariates="band").fit(seed=1)
    fit.save(tmp_path / "fit.nc")
    loaded = fair.load(tmp_path / "fit.nc")
    assert list(loaded.spec.data.covariates) == ["gender", "band"]
    assert loaded.abilities()["person"][7] == "0007"
    pd.testing.assert_frame_equal(loaded.regression(), fit.regression())
    pd.testing.assert_series_equal(loaded.abilities()["ability"], fit.abilities()["ability"])


def test_other_files_are_refused_by_name(tmp_path):
    (tmp_path / "text.nc").write_text("item,dif")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    xr.Dataset(attrs={"itemfair_format": 99}).to_netcdf(tmp_path / "later.nc", engine="h5netcdf")
    causes = {"none": "no file", "text": "not a saved fit", "other": "not written by", "later": "Upgrade"}
    for name, cause in causes.items():
        with pytest.raises(fair.InputError, match=cause):
            fair.load(tmp_path / f"{name}.nc")


def test_a_file_of_format_1_opens():
    """Saved by the first release, and never to be regenerated: ordinal items, one of which a group never saw."""
    folder = Path(__file__).parents[1] / "reference"
    table = fair.load(folder / "fit_format_1.nc").dif(anchor="mean")
    expected = pd.read_csv(folder / "fit_format_1.csv")
    pd.testing.assert_frame_equal(table[list(expected)], expected)


def test_a_file_of_format_2_opens():
    """Never to be regenerated: whole curves, a testlet, random responders, dif_by, weights and schools."""
    folder = Path(__file__).parents[1] / "reference"
    fit = fair.load(folder / "fit_format_2.nc")
    expected = pd.read_csv(folder / "fit_format_2.csv")
    pd.testing.assert_frame_equal(fit.dif(anchor="mean")[list(expected)], expected)
    assert len(fit.dif_by()) == 8 and len(fit.threshold_dif()) == 4 and fit.spec.data.design and fit.spec.testlets


def test_a_file_of_format_3_opens():
    """Never to be regenerated: a copy, a turned item, found sets of two and three items, and an item scored 0 or 2."""
    folder = Path(__file__).parents[1] / "reference"
    fit = fair.load(folder / "fit_format_3.nc")
    expected = pd.read_csv(folder / "fit_format_3.csv")
    pd.testing.assert_frame_equal(fit.dif(anchor="mean")[list(expected)], expected)
    assert fit.selection.turned == ("Q2",) and fit.selection.copies == {"Q13": ("Q3",)}
    assert fit.selection.added == ("testlets",) and len(fit.testlets()) == 2 and (0, 2) in fit.spec.data.categories


def test_a_full_disk_is_an_error_that_leaves_the_old_file(verbal_fit, tmp_path):
    path = tmp_path / "fit.nc"
    path.write_text("old")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        with pytest.raises(OSError, match=r"fit\.nc"):
            verbal_fit.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_slope_dif_of_format_1_keeps_its_curves(tmp_path):
    """Three groups, mixed items, a covariate and an unseen item. The log-likelihoods are the first release's."""
    fit = fair.load(Path(__file__).parents[1] / "reference" / "fit_format_1_slopes.nc")
    fit.save(tmp_path / "again.nc")
    for each in (fit, fair.load(tmp_path / "again.nc")):
        totals = [each.spec.likelihood.total(each.posterior.parameters(draw), each.posterior.grid) for draw in (0, 39)]
        assert totals == pytest.approx([-1122.2313, -1127.5203], abs=0.01)
        assert each.slope_dif()["flagged"].count() == 9 and "NOT CONVERGED" in each.summary()
