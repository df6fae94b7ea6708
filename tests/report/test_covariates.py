from dataclasses import replace

import numpy as np
import pandas as pd

import itemfair as fair
from itemfair.api.result_folder import Reading, write_dif_results
from itemfair.report import covariate_plots
from tests.report.conftest import Page


def test_an_item_is_plotted_along_its_covariate_and_a_rare_category_is_withheld(tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    age, ability = rng.uniform(20, 60, 1500), rng.normal(size=1500)
    scores = ability[:, None] + np.linspace(-0.6, 0.6, 8) - np.outer((age - 40) / 25, np.arange(8) == 2)
    frame = pd.DataFrame(scores + rng.normal(size=scores.shape) > 0, dtype=int).add_prefix("Q")
    data = fair.Responses.from_wide(frame, items="Q*")
    data = replace(data, covariates=data.covariates.assign(age=age, language=["Welsh"] * 4 + ["English"] * 1496))
    fit = fair.DIFModel(data, dif_by="age + language", guessing=False).fit(seed=1)
    drawn, svg = [], covariate_plots.svg
    monkeypatch.setattr(covariate_plots, "svg", lambda figure: drawn.append(figure) or svg(figure))
    write_dif_results(fit, tmp_path, Reading(), "itemfair dif", cores=1)

    page, table = Page(tmp_path / "report.html"), pd.read_csv(tmp_path / "dif_by.csv")
    assert "harder as age rises, among people alike in ability and in all else that was tested: Q2" in page.text
    assert "Q2 by age" in page.text
    assert "Nothing is shown about 1 group" in page.text
    assert set(table["term"]) == {"age"}
    assert "Welsh" not in page.text + str(page.plots) + fit.summary()
    x, gap = drawn[0].axes[0].lines[-1].get_data()
    truth = -(x - 40) / 25 / np.sqrt(2 * np.pi * 2)  # near an even chance, where the curve is straight
    np.testing.assert_allclose(gap, truth, atol=0.1)
