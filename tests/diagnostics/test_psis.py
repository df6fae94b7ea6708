import numpy as np
import pytest
from arviz_stats.base import array_stats

from itemfair.diagnostics.psis import pointwise_loo


@pytest.mark.parametrize(("n_draws", "efficiency"), [(100, 1.0), (1000, 0.1), (4000, 1.4)])
def test_agrees_with_arviz_for_light_heavy_and_tied_tails(n_draws, efficiency):
    rng = np.random.default_rng(n_draws)
    values = -900 - np.geomspace(0.01, 5, 12)[:, None] * rng.chisquare(2, (12, n_draws))
    values[3, : n_draws // 3] = np.sort(values[3])[2]
    values[3, -1] = values[3].min() - 1
    theirs = array_stats.loo(values[:, None], 1, 2, r_eff=efficiency)
    assert np.isnan(theirs[1][3])
    assert np.nanmax(theirs[1]) > 1
    np.testing.assert_allclose(pointwise_loo(values, efficiency), theirs, atol=1e-8)
