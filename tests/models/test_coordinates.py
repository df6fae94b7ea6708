"""The sampler's coordinates are a change of variables, with the Jacobian that they claim."""

from dataclasses import replace

import numpy as np
import pytest

import itemfair as fair
from itemfair.models.coordinates import from_coordinates, to_coordinates


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("dif", ["uniform", "nonuniform"])
def test_round_trip_and_jacobian(pooled, dif):
    data = fair.simulate_dif(900, 6, n_groups=3, n_categories=[2, 3, 2, 4, 2, 2], seed=1)
    scores = data.scores.copy()
    scores[:, 0] = 1 - scores[:, 0]
    scores[(data.covariates["group"] == "focal1").to_numpy(), 2] = -1
    by = {"pooled": True} if pooled else {"reference": "reference"}
    spec = fair.DIFModel(replace(data, scores=scores), group="group", dif=dif, link="logit", turn=False, **by).spec
    assert spec.directions[0] == -1 and not spec.grouped.testable.all()
    start = {name: value for term in spec.terms for name, value in term.start(spec).items()}
    ends, rng = np.cumsum([value.size for value in start.values()])[:-1], np.random.default_rng(0)

    def join(values):
        return np.concatenate([values[name] for name in start], axis=None)

    def split(flat):
        return {name: part.reshape(start[name].shape) for name, part in zip(start, np.split(flat, ends), strict=True)}

    def back(flat):
        free, log_jacobian = from_coordinates(split(flat), spec.constants, spec.terms, np)
        return join(free), log_jacobian

    def unexplained():
        free = join(start) + rng.normal(0, 0.3, len(join(start)))
        point = join(to_coordinates(split(free), spec.constants, spec.terms))
        np.testing.assert_allclose(back(point)[0], free, atol=1e-9)
        jacobian = [(back(point + step)[0] - back(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(point))]
        return np.linalg.slogdet(jacobian)[1] - back(point)[1]

    assert unexplained() == pytest.approx(unexplained(), abs=1e-5)
