import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import itemfair as fair
from itemfair.api.result_folder import Reading, write_dif_results
from itemfair.likelihood import Grid, Items, Likelihood, Parameters
from itemfair.results.group_fit import deviations
from tests.report.conftest import Page


@pytest.mark.parametrize(("family", "chosen", "steps"), [("graded", slice(8), 1), ("gpcm", slice(8, 12), 2)])
def test_rmsd_and_md_match_tam(verbal, family, chosen, steps):
    expected = json.loads((Path(__file__).parents[1] / "reference" / "tam_rmsd.json").read_text())[family]
    scores = np.hstack([verbal.scores[:, :8], verbal.scores[:, 8:12] + verbal.scores[:, 12:16]])
    scores[::3, 1] = -1
    slope, intercept = np.linspace(0.6, 1.7, 12)[chosen], -np.cos(np.arange(1, 9)).reshape(-1, steps) / 2
    items = Items(np.full(len(slope), steps + 1), (family,) * len(slope), "logit")
    likelihood = Likelihood(scores[:, chosen].copy(), items, weights=1.0 + np.arange(1, 317) % 3)
    rmsd, md = deviations(likelihood, Parameters(slope[None], intercept[None]), Grid())
    np.testing.assert_allclose([rmsd[0], md[0]], [expected["rmsd"], expected["md"]], atol=1e-5)


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    shifts = np.zeros((3, 10))
    shifts[0, 0] = 0.9
    data = fair.simulate_dif(4000, 10, n_groups=4, dif=shifts, impact=[-0.6, 0, 0.6], seed=1)
    fit = fair.DIFModel(data, group="group", pooled=True, guessing=False).fit(seed=1)
    write_dif_results(fit, folder := tmp_path_factory.mktemp("pooled"), Reading(), "itemfair dif")
    return fit, folder


def test_md_is_near_the_models_gap_and_rmsd_singles_the_item_out(pooled):
    fit, folder = pooled
    table = pd.read_csv(folder / "group_fit.csv")
    assert table.loc[table["rmsd"].idxmax(), ["item", "focal"]].tolist() == ["item01", "focal1"]
    np.testing.assert_allclose(table["md"], fit.effect_sizes()["points"], atol=0.04)
    np.testing.assert_allclose(table["rmsd"], fit.group_fit()["rmsd"])


def test_a_pooled_page(pooled):
    page = Page(pooled[1] / "report.html")
    for claim in ("each compared with the pool", "travel worst", "Largest RMSD", "Ignoring DIF", "Linking error"):
        assert claim in page.text
    assert "group the pool" not in page.text
    assert "the pool" not in set(pd.read_csv(pooled[1] / "counts.csv")["group"])
