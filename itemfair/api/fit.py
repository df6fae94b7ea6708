"""A fitted model of any kind."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from itemfair.api.displays import Explanation
from itemfair.data.survey import refuse_design
from itemfair.diagnostics.convergence import Convergence, assess
from itemfair.findings import Finding
from itemfair.models.specification import Specification
from itemfair.report import fit_page
from itemfair.report.gathering import gather
from itemfair.report.view import View
from itemfair.results import parameters
from itemfair.results.anchors import Anchor
from itemfair.results.bundles import testlet_table
from itemfair.results.explanation import explain
from itemfair.results.posterior import Posterior
from itemfair.selection.record import Selection

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDDataLOO

    from itemfair.api.model_checks import PredictiveCheck

type PathLike = str | os.PathLike[str]

_NO_LOO = "Leaving out one person at a time", "Judge a term of the larger model by its interval, which does."


class Fit:
    """Draws from a model's posterior, and the tables that follow from them.

    Every table has a column `converged`, which is False if the fit failed its checks. Intervals are equal-tailed.

    Attributes
    ----------
    idata : xarray.DataTree
        The draws, for any ArviZ function.
    """

    def __init__(self, spec: Specification, idata: xr.DataTree, verdict: Convergence | None = None) -> None:
        self.spec, self.idata, self._verdict = spec, idata, verdict
        self.posterior = Posterior(spec, idata)

    @property
    def selection(self) -> Selection:
        """What the answers asked of the model. ``selection=`` declares the same model again."""
        return self.spec.selection

    def convergence(self) -> Convergence:
        """The verdict of all checks: `ok`, and advice if not."""
        if self._verdict is None:
            stats = self.idata["sample_stats"].to_dataset() if "sample_stats" in self.idata.children else {}
            kept = self.idata["convergence"].to_dataset().to_dataframe() if self.spec.data.design else None
            self._verdict = assess(self.idata["posterior"].to_dataset(), stats, self.posterior.run, kept)
        return self._verdict

    def items(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """Each item's discrimination, easiness and guessing floor in the reference group, with SDs and intervals.

        An ordinal item's easiness is the mean of its thresholds. `note` names possibly miskeyed and left-out items.
        """
        return self._marked(parameters.item_table(self.posterior, ci_prob))

    def thresholds(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """The easiness of reaching each score. Columns: item, score, easiness, sd, lower, upper, note."""
        return self._marked(parameters.threshold_table(self.posterior, ci_prob))

    def regression(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """Each person covariate's effect on ability, in residual SDs. Columns: term, estimate, sd, lower, upper."""
        return self._marked(parameters.regression_table(self.posterior, ci_prob))

    def testlets(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """Each testlet's own SD, in SDs of ability. Columns: testlet, items, testlet_sd, sd, lower, upper."""
        return self._marked(testlet_table(self.posterior, ci_prob))

    def abilities(self, *, anchor: Anchor | None = None) -> pd.DataFrame:
        """Each person's posterior mean and SD of ability. Columns: person, group, ability, sd.

        They allow for DIF and are drawn towards the mean of the person's own group, so they suit research on groups,
        and not decisions about individuals.
        """
        return self._marked(parameters.ability_table(self.posterior, anchor))

    def explain(self, formula: str, *, of: str = "easiness", anchor: Anchor | None = None) -> Explanation:
        """Regress easiness, or with ``of="dif"`` the shifts, on item features. Gives `r2` and `effects()`."""
        found = explain(self.posterior, formula, of=of, anchor=anchor, converged=self.convergence().ok)
        return Explanation(**vars(found), words=self._view().words)

    def loo(self, *, subsample: int | None = None, seed: int = 0) -> "ELPDDataLOO":
        """PSIS-LOO, leaving out one person at a time. Large samples are subsampled, to `subsample` people."""
        from itemfair.diagnostics.loo import loo

        refuse_design(self.spec.data.design, *_NO_LOO)
        return loo(self.posterior, subsample=subsample, seed=seed, converged=self.convergence().ok)

    def add_log_likelihood(self) -> xr.DataTree:
        """Add each person's log-likelihood at each draw to `idata`, as ``az.loo`` needs, and return `idata`."""
        from itemfair.diagnostics.loo import add_log_likelihood

        refuse_design(self.spec.data.design, *_NO_LOO)
        return add_log_likelihood(self.posterior)

    def posterior_predictive(self, *, draws: int = 200, seed: int = 0) -> "PredictiveCheck":
        """Compare the data with replicates: score distribution, item fit by score band, and item-pair dependence."""
        from itemfair.api.model_checks import posterior_predictive

        return posterior_predictive(self.posterior, draws=draws, seed=seed, converged=self.convergence().ok)

    def save(self, path: PathLike) -> None:
        """Write a netCDF file that `itemfair.load` reads. It holds the answers, the ids and the covariates used."""
        from itemfair.api.storage import as_tree, write_tree

        write_tree(as_tree(self.spec, self.idata), path)

    def report(self, path: PathLike, **options: Any) -> None:
        """Write a self-contained HTML page, which holds no person-level data.

        Parameters
        ----------
        options
            `anchor`, `ci_prob` and `fdr`, as in `DIFFit.dif`; `cut`, a total score at which to give the whole test's
            gap; `title`; `command`, the command line that reproduces the page; and `explanation`, a result of
            `explain`, which gets a section.

            `trait` names what is measured, such as "anxiety". Unless it is an ability, no item is called hard or said
            to favour a group. By default it is "ability", and "trait level" for questionnaires. `labels` maps the
            groups' codes to their names. `item_text` is the item feature that holds each item's wording, by default
            one called text, item_text, wording or stem.

        Examples
        --------
        >>> fit.report("report.html", trait="aggression", labels={"F": "women", "M": "men"})
        """
        page = {name: options.pop(name, None) for name in ("title", "command", "explanation")}
        fit_page.write_report(self._view(**options), path, **page)

    def findings(self, **options: Any) -> list[Finding]:
        """What the summary and the report say, as data. It takes `report`'s options for the anchor, levels and words.

        Examples
        --------
        >>> [item for found in fit.findings(fdr=0.05) if found.kind == "review" for item in found.items]
        """
        return gather(self._view(**options))

    def summary(self, *, data: bool = True, **options: Any) -> str:
        """The findings in words, after what was read unless `data` is False. The options are those of `findings`."""
        return fit_page.summary(self._view(**options), data=data)

    def _view(self, **options: Any) -> View:
        return View(self.posterior, self.convergence(), **options)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return fit_page.notebook_html(self._view())

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(converged=np.full(len(table), self.convergence().ok))
