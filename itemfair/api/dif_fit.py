"""A fitted DIF model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from itemfair.api.displays import WholeTest
from itemfair.api.fit import Fit
from itemfair.results import dif_tables
from itemfair.results.anchors import Anchor

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class DIFFit(Fit):
    """A fitted `DIFModel`.

    `anchor`, wherever it appears, says which items count as fair: "robust" (most are, and the data say which), "mean"
    (the average item is) or a list of items. The default is the one given to `fit`, "robust" unless changed.
    """

    def dif(self, *, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None) -> pd.DataFrame:
        """Each item's shift for each focal group. Positive is harder for the focal group at equal ability.

        Parameters
        ----------
        anchor : "robust", "mean" or list of items, optional
        ci_prob : float
            An item is flagged if its credible interval of this probability excludes zero.
        fdr : float, optional
            Keep only the flags that also pass Benjamini-Hochberg at this false discovery rate, over all rows.

        Returns
        -------
        pandas.DataFrame
            item, focal, dif, sd, lower, upper; flagged (<NA> if not tested); borderline (Monte Carlo error could flip
            the flag); favours (a group, "neither" or "not tested"); detectable (the shift found four times in five);
            anchor_share (how often the item is in the anchor); note; converged.
        """
        return self._marked(dif_tables.shift_table(self.posterior, anchor, ci_prob, fdr))

    def slope_dif(
        self, *, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None
    ) -> pd.DataFrame:
        """Non-uniform DIF: the log ratio of focal to reference slope. Like `dif`, with steeper_for for favours."""
        return self._marked(dif_tables.slope_table(self.posterior, anchor, ci_prob, fdr))

    def impact(self, *, anchor: Anchor | None = None, ci_prob: float = 0.95) -> pd.DataFrame:
        """Each focal group's mean ability, in reference SDs above the reference mean, and its SD.

        Columns: focal, impact, sd, lower, upper, ability_sd, ability_sd_lower, ability_sd_upper, note.
        """
        return self._marked(dif_tables.impact_table(self.posterior, anchor, ci_prob))

    def effect_sizes(
        self, *, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None
    ) -> pd.DataFrame:
        """Each item's effect in score points, its chances of being negligible, moderate or large, and a verdict."""
        from itemfair.results.effect_sizes import item_effects

        return self._marked(item_effects(self.posterior, anchor=anchor, ci_prob=ci_prob, fdr=fdr))

    def whole_test(
        self, *, cut: float | None = None, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None
    ) -> WholeTest:
        """The gap in total score at equal ability: overall, along the scale, at `cut`, and without flagged items."""
        view = self._view(cut=cut, anchor=anchor, ci_prob=ci_prob, fdr=fdr)
        return WholeTest(**vars(view.whole_test), words=view.words)

    def agreement(
        self, *, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None
    ) -> pd.DataFrame:
        """The Bayesian flag under each anchor, beside Mantel-Haenszel, logistic regression and robust scaling."""
        from itemfair.diagnostics.second_opinion import agreement

        return self._marked(agreement(self.posterior, anchor=anchor, ci_prob=ci_prob, fdr=fdr))

    def sensitivity(self, *, anchor: Anchor | None = None, ci_prob: float = 0.95) -> pd.DataFrame:
        """Whether each flag survives a weaker or stronger prior, by ArviZ's power scaling."""
        from itemfair.api.model_checks import sensitivity

        return self._marked(sensitivity(self.posterior, anchor=anchor, ci_prob=ci_prob))

    def to_calibration(self, focal: str | None = None) -> dict[str, Any]:
        """The reference group and one focal group in the shape that `itemfair.aidif.Calibration.from_dict` reads."""
        from itemfair.results.as_calibration import to_calibration

        return to_calibration(self.posterior, focal)

    def plot_forest(self, **options: Any) -> "Figure":
        """Every item's shift with its interval and verdict, or a heat map past six focal groups.

        The options are `anchor`, `ci_prob`, `fdr`, `trait`, `labels` and `item_text`, as in `report`.
        """
        from itemfair.report.overview import overview_figure

        return overview_figure(self._view(**options))

    def plot_items(self, items: str | Sequence[str] | None = None, **options: Any) -> "Figure":
        """Item curves by group over the observed scores, by default for flagged items. Options as in `plot_forest`."""
        from itemfair.report.curve_plots import plot_items

        return plot_items(self._view(**options), items)
