import pytest

import itemfair as fair


@pytest.fixture(scope="session")
def verbal_lltm(verbal):
    return fair.LLTM(verbal, "btype + mode + situ").fit(seed=1)


@pytest.fixture(scope="session")
def unconverged(verbal):
    with pytest.warns(fair.ConvergenceWarning):
        return fair.DIFModel(verbal, group="gender", reference="F").fit(seed=1, draws=40)


@pytest.fixture(scope="session")
def booklets():
    """Three groups, in which the last never saw the first item, with a tenth of the other answers missing."""
    data = fair.simulate_dif([300, 200, 200], 8, dif={1: 0.6}, impact=[-0.5, 0.3], missing=0.1, seed=3)
    frame = data.to_frame()
    frame.loc[frame["group"] == frame["group"].iloc[-1], data.items[0]] = None
    features = data.features.assign(words=[3, 30, 8, 12, 5, 9, 14, 7])
    data = fair.Responses.from_wide(frame, items=list(data.items), features=features)
    return fair.DIFModel(data, group="group", reference="reference")


@pytest.fixture(scope="session")
def booklets_fit(booklets):
    return booklets.fit(seed=1)
