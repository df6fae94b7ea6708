"""Fits that several test files read. Nothing may change them."""

import pytest

import itemfair as fair


@pytest.fixture(scope="session")
def verbal():
    return fair.datasets.verbal_aggression()


@pytest.fixture(scope="session")
def verbal_fit(verbal):
    return fair.DIFModel(verbal, group="gender", reference="F").fit(seed=1)
