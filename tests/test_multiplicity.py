import json
from pathlib import Path

import numpy as np
import pytest

from itemfair.errors import InputError
from itemfair.multiplicity import METHODS, p_adjust

R = json.loads((Path(__file__).parent / "reference" / "p_adjust.json").read_text())


@pytest.mark.parametrize("method", METHODS)
def test_matches_r_with_ties_and_a_missing_value(method):
    expected = np.array(R["adjusted"][method], dtype=float)
    np.testing.assert_allclose(p_adjust(np.array(R["p"], dtype=float), method), expected, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_families_of_none_or_one_are_unchanged(method):
    for p in ([], [np.nan], [0.03], [np.nan, 0.03]):
        np.testing.assert_array_equal(p_adjust(p, method), p)


def test_a_table_is_one_family_and_is_not_modified():
    p = np.array([[0.01, 0.02], [np.nan, 0.2]]).T
    np.testing.assert_allclose(p_adjust(p, "bonferroni"), 3 * p)


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r"'bh'.*BH"):
        p_adjust([0.1], "bh")
    with pytest.raises(InputError, match=r"1\.5"):
        p_adjust([1.5])
