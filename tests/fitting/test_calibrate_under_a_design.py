import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from benchmarks.schools import DESIGN, GROUPS, school_sample
from itemfair import aidif
from itemfair.data.groups import split_groups


def read(frame, **design):
    return fair.Responses.from_wide(frame, items="Q*", **design)


def estimates(calibration):
    return np.concatenate([table.to_numpy().ravel() for table in calibration.est.values()])


def test_whole_weights_are_repeated_people():
    frame = school_sample(1, 30, n_items=6, n_categories=3)
    frame["weight"] = np.random.default_rng(1).integers(1, 4, len(frame))
    repeated = frame.loc[frame.index.repeat(frame["weight"])].reset_index(drop=True)
    weighted = fair.calibrate(read(frame, weights="weight"), **GROUPS)
    np.testing.assert_allclose(estimates(weighted), estimates(fair.calibrate(read(repeated), **GROUPS)), atol=1e-3)


def test_covariance_is_that_of_a_jackknife_that_refits():
    frame = school_sample(2, 40, pupils=60, n_items=10, informative=True)
    data = read(frame, **DESIGN)
    calibration = fair.calibrate(data, **GROUPS)
    refits = [fair.calibrate(data.select(persons=frame["school"] != each), **GROUPS) for each in range(40)]
    jackknife = 39 * np.cov([estimates(each) for each in refits], rowvar=False, bias=True)
    ours = calibration.joint_cov() / split_groups(data, **GROUPS).data.design.widening[1] ** 2
    # Each estimate, and its difference between groups that share schools.
    contrasts = np.vstack([np.eye(40), np.eye(20, 40) - np.eye(20, 40, 20)])
    ratio = np.sqrt(np.diag(contrasts @ ours @ contrasts.T) / np.diag(contrasts @ jackknife @ contrasts.T))
    assert 0.85 < ratio.min() < ratio.max() < 1.05


def test_pairing_by_person_is_refused():
    calibration = fair.calibrate(read(school_sample(3, 30, n_items=6), **DESIGN), **GROUPS)
    with pytest.raises(fair.InputError, match="survey design"):
        aidif.cross_covariance(calibration, calibration)


def test_ability_points_the_way_of_most_items():
    slopes = pd.Series([0.8] * 6 + [-2.5] * 4)
    data = fair.simulate_dif(3000, 10, link="logit", discrimination=slopes, seed=1)
    calibration = fair.calibrate(data, **GROUPS, turn=False)
    for table in calibration.est.values():
        assert list(np.sign(table["a1"])) == list(np.sign(slopes))
