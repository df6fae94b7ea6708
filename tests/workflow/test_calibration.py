"""A quick simulation-based calibration. benchmarks/sbc.py runs it on many more data sets."""

from functools import cache

import numpy as np
import pytest

from benchmarks import sbc


@cache
def quantities(family):
    return sbc.simulate(family, 24, seed=1)[0]


@pytest.mark.parametrize("family", sbc.FAMILIES)
def test_ranks_are_uniform_and_would_not_be_if_the_sampler_were_wrong(family):
    found = quantities(family)
    assert sbc.adjusted_p(sbc.judge(found)) > sbc.LEVEL / len(sbc.FAMILIES)

    def spoilt(stretch, shift):
        for name, values in found.items():
            truth, draws = values[:, :1], values[:, 1:]
            mean, sd = draws.mean(axis=1, keepdims=True), draws.std(axis=1, keepdims=True)
            yield name, np.concatenate([truth, mean + stretch * (draws - mean) + shift * sd], axis=1)

    for fault in ((0.6, 0), (1.6, 0), (1, 0.7)):
        assert sbc.adjusted_p(sbc.judge(dict(spoilt(*fault)))) < sbc.LEVEL / len(sbc.FAMILIES)


def test_a_likelihood_with_the_wrong_sign_of_dif_is_caught(monkeypatch):
    answer = sbc.answer
    monkeypatch.setattr(
        sbc, "answer", lambda truth, *rest: answer(truth | {"dif_centred": -truth["dif_centred"]}, *rest)
    )
    assert sbc.adjusted_p(sbc.judge(sbc.simulate("probit", 12)[0])) < sbc.LEVEL / len(sbc.FAMILIES)
