"""Checks of a model against its data and its priors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itemfair.checks import check_whole
from itemfair.data.survey import refuse_design
from itemfair.diagnostics.predictive import ADAPTIVE, Checks, check
from itemfair.diagnostics.sensitivity import flag_sensitivity
from itemfair.errors import InputError
from itemfair.models.specification import Specification
from itemfair.results.anchors import Anchor
from itemfair.results.posterior import Posterior, pooled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_DRAWS, MOST_DRAWS = 20, 4_000  # with fewer, no p could fall to 0.05
_WITHOUT_DESIGN = "Run it on the data read without the design, where it will overstate the evidence of misfit."


class PredictiveCheck(Checks):
    """The tables of `Checks` (scores, groups, bands, items and pairs), with a plot of each check."""

    def plot_scores(self) -> "Figure":
        """Each group's distribution of total scores, over the band that 95% of replicates fall in."""
        from itemfair.report.check_plots import score_distributions

        return score_distributions(self._with_figures())

    def plot_items(self, items: str | Sequence[str] | None = None) -> "Figure":
        """Items' mean scores by score band, over the replicates' band. By default, the twelve that fit worst."""
        from itemfair.report.check_plots import item_fit

        return item_fit(self._with_figures(), items)

    def plot_pairs(self) -> "Figure":
        """A map of the item pairs that are more, or less, alike than the model expects."""
        from itemfair.report.check_plots import pair_dependence

        return pair_dependence(self._with_figures())

    def _with_figures(self) -> Checks:
        if self.adaptive:
            raise InputError(f"There is nothing to plot, as {ADAPTIVE}. Look at the fit's item curves instead.")
        return self


def prior_predictive(spec: Specification, *, draws: int = 200, seed: int | None = None) -> PredictiveCheck:
    """Compare the data with replicates from the priors."""
    from itemfair.diagnostics.prior import prior_draws

    check_whole("draws", draws, LEAST_DRAWS, MOST_DRAWS)
    refuse_design(spec.data.design, "A predictive check", _WITHOUT_DESIGN)
    rng = np.random.default_rng(seed)
    return check(PredictiveCheck, "prior", spec, prior_draws(spec, draws, rng), rng)


def posterior_predictive(
    posterior: Posterior, *, draws: int = 200, seed: int = 0, converged: bool = True
) -> PredictiveCheck:
    """Compare the data with replicates from evenly spaced draws, which repeat if there are too few."""
    check_whole("draws", draws, LEAST_DRAWS, MOST_DRAWS)
    refuse_design(posterior.spec.data.design, "A predictive check", _WITHOUT_DESIGN)
    chosen = np.resize(posterior.spaced(draws), draws)
    values = {name: pooled(each)[chosen] for name, each in posterior.sampled.items()}
    return check(PredictiveCheck, "posterior", posterior.spec, values, np.random.default_rng(seed), converged=converged)


def sensitivity(posterior: Posterior, *, anchor: Anchor | None = None, ci_prob: float = 0.95) -> pd.DataFrame:
    """Each flag under weaker and stronger priors.

    Columns: item, focal, parameter ("dif" or "slope_dif"), estimate, flagged, borderline; the estimate and flag under
    weaker and under stronger priors; stable (all three flags agree); prior_sensitivity (ArviZ's; above 0.05 is
    notable); power (that the priors were raised to, and to its reciprocal); note.
    """
    from itemfair.diagnostics.prior import log_prior

    refuse_design(posterior.spec.data.design, "Power scaling", "Fit again with priors=Priors(...), and compare.")
    if posterior.run.get("custom"):
        raise InputError("itemfair does not know the priors that you added. Use az.psense_summary on your own draws.")
    return flag_sensitivity(posterior, log_prior(posterior.spec, posterior.sampled), anchor, ci_prob)
