import numpy as np
import pandas as pd
import pytest

import itemfair as fair

BINARY, LIKERT = [0, 1], [1, 2, 3, 4, 5]


def read(*scales, slip=None, **options):
    """A test of 200 people whose items cycle through the given values, with perhaps one slip in the first item."""
    frame = pd.DataFrame({f"Q{j}": np.resize(np.array(scale, dtype=object), 200) for j, scale in enumerate(scales, 1)})
    if slip is not None:
        frame.loc[41, "Q1"] = slip
    return fair.Responses.from_wide(frame, items="Q*", **options)


@pytest.mark.parametrize(
    ("scales", "slip"),
    [
        *[([BINARY] * 4, slip) for slip in (2, 3, 9, 99, -1, -9, 0.5, "x")],
        *[([LIKERT] * 4, slip) for slip in (0, 6, 7, 9, 99)],
        ([BINARY] * 3 + [[0, 1, 2]] * 9, 2),
        ([BINARY, range(10)], 9),
        ([LIKERT, range(11)], 9),
        ([range(1, 8)] * 4, 9),
        ([BINARY], 2),
    ],
)
def test_a_stray_value_is_never_a_category(scales, slip):
    with pytest.raises(fair.InputError, match=rf"'Q1' holds '?{slip}'? in 1 row \(first: row 41\).*missing=\["):
        read(*scales, slip=slip)
    assert read(*scales, slip=slip, missing=[slip]).scores[41, 0] == -1


@pytest.mark.parametrize("scale", [[0, 1, 9], [0, 1, 8, 9], [0, 1, 99], [*LIKERT, 9], [*range(1, 8), 9]])
def test_nor_is_a_code_that_every_item_is_full_of(scale):
    with pytest.raises(fair.InputError, match="means no answer"):
        read(scale, scale, scale)


@pytest.mark.parametrize(
    "scales",
    [
        [BINARY, BINARY, BINARY, [0, 1, 2], range(5)],
        [[0, 2, 3, 4, 5, 6], BINARY, BINARY],
        [[0, 1, 3], range(4), range(4)],
        [[1, 4, 5], [2, 3], LIKERT],
        [[0] * 20 + [1] * 20 + [2], BINARY, BINARY],
    ],
)
def test_real_scales_need_no_option(scales):
    assert read(*scales).categories == tuple(tuple(range(min(scale), max(scale) + 1)) for scale in scales)


def test_a_declared_range_admits_and_refuses():
    assert read(BINARY, BINARY, slip=2, score_range={"Q1": (0, 2)}).categories == ((0, 1, 2), (0, 1))
    assert read([-1, 0, 1], score_range=(-1, 1)).to_frame()["Q1"].head(3).tolist() == [-1, 0, 1]
    with pytest.raises(fair.InputError, match=r"holds 2 in 66 rows .* outside the declared range 0 to 1"):
        read([0, 1, 2], score_range=(0, 1))
    with pytest.raises(fair.InputError, match="lowest and the highest"):
        read(BINARY, score_range=(1, 0))


def test_a_total_is_no_item():
    with pytest.raises(fair.InputError, match="limit is 20 categories"):
        read(BINARY, range(40))


def test_each_code_follows_its_rule():
    cells = [1, "8", 9.0, None, " NA ", "1,0"]
    assert read(cells, missing=9, wrong=[8]).scores[:6, 0].tolist() == [1, 0, -1, -1, -1, 1]
    assert read(cells, missing=["9"], wrong=[8, "blank"]).scores[:6, 0].tolist() == [1, 0, -1, 0, 0, 1]
    with pytest.raises(fair.InputError, match="both missing and wrong"):
        read(cells, missing=[8, 9], wrong=[8])


def test_reversing_uses_the_whole_scale_and_leaves_wrong_at_the_bottom():
    frame = read([2, 3, 4, 5, 8], LIKERT, LIKERT, reverse="Q1", wrong=[8]).to_frame()
    assert frame["Q1"].head(5).tolist() == [4, 3, 2, 1, 1]
    assert frame["Q2"].head(5).tolist() == LIKERT


@pytest.mark.parametrize(
    "key", ["BD", ["b", "d"], {"q2": "D", "Q1": "B", "Q99": "A"}, pd.Series({"Q1": "B", "Q2": "D"})]
)
def test_a_key_scores_options(key):
    assert read(list("AbCD"), list("ABCD"), key=key).scores[:4].T.tolist() == [[0, 1, 0, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("options", "key", "slip", "message"),
    [
        ([1, 2, 3, 4], [1, 3], 9, "holds 9 .* not among the options"),
        ([1, 2, 3, 4], [1, 3], 0, "holds 0"),
        (list("ABCD"), "AC", "*", r"holds '\*'"),
        ([1, 2, 3, 4], "AC", None, "spells options as the file does"),
        (list("ABCD"), "A", None, "1 answer for 2 items"),
        (list("ABCD"), {"Q1": "A", "QQ2": "B"}, None, "Did you mean 'Q2'"),
        (list("ABCD"), None, None, "give the answer key"),
    ],
)
def test_a_key_never_scores_a_code_as_wrong(options, key, slip, message):
    with pytest.raises(fair.InputError, match=message):
        read(options, options, key=key, slip=slip)
