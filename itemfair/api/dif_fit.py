"""A fitted DIF model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from itemfair.api.displays import WholeTest
from itemfair.api.fit import Fit
from itemfair.results import covariate_effects, dif_tables
from itemfair.results.anchors import Anchor
from itemfair.results.bundles import bundle_table
from itemfair.results.effect_sizes import effect_table
from itemfair.results.group_fit import group_fit_table
from itemfair.results.score_gaps import score_gaps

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
            anchor_share (how often the item is in the anchor); against (the reference group or, on an item that it
            never saw, the other groups that did); note; converged.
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
        """Each item's effect in score points and on the latent scale, and the verdict on its whole curve.

        Returns
        -------
        pandas.DataFrame
            `points` (with sd, lower, upper) is the focal group's expected item score less that of equally able
            reference members: positive favours the focal group, unlike `dif`. `size` is the distance between the two
            groups' scores, as a share of the item's `range`, so that crossing curves do not cancel, and `latent` is
            that distance in probits. `p_negligible` is the chance that both are small: under `cutoff` points and 0.25
            probits. `p_large` is the chance that either is large, and `p_moderate` the rest. `flagged` says that the
            shift's interval excludes zero, or that the `slope` or the `thresholds` differ. `significant` says that
            this holds under one error rate for all of the item's tests. `borderline` says that another run could
            change the `verdict`. `against` is as in `dif`. `set` names the item's set, if the verdict rests on it. If
            the item departs from its set, `departure` is its shift beyond the set's, in probits, and sets `favours`.

        Examples
        --------
        >>> fit.effect_sizes().query("verdict == 'review'")[["item", "points", "favours"]]
        """
        return self._marked(effect_table(score_gaps(self.posterior, anchor, ci_prob, fdr)))

    def threshold_dif(
        self, *, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None
    ) -> pd.DataFrame:
        """For rating scales, how much harder each score is to reach for each focal group, beyond the item's own shift.

        Columns: item, focal, score, shift (the item's and the threshold's together), threshold_dif, sd, lower, upper,
        flagged, borderline, note.
        """
        return self._marked(dif_tables.threshold_table(self.posterior, anchor, ci_prob, fdr))

    def dif_by(self, *, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None) -> pd.DataFrame:
        """Each item's shift per unit of each term of `dif_by`. Positive is harder as the term rises, at equal ability.

        Columns: item, term, and the rest as in `dif`. Then `points`, the gap over the term's `span` (from one value to
        the other, or 2 SDs), and p_negligible, significant and verdict as in `effect_sizes`.

        Examples
        --------
        >>> DIFModel(data, dif_by="age + learner").fit().dif_by().query("verdict == 'review'")
        """
        return self._marked(covariate_effects.covariate_table(self.posterior, anchor, ci_prob, fdr))

    def impact_by(self, *, anchor: Anchor | None = None, ci_prob: float = 0.95) -> pd.DataFrame:
        """The effect on ability of one unit of each term of `dif_by`. Columns: term, estimate, sd, lower, upper."""
        return self._marked(covariate_effects.covariate_impact(self.posterior, anchor, ci_prob))

    def bundle_dif(self, *, anchor: Anchor | None = None, ci_prob: float = 0.95) -> pd.DataFrame:
        """The gap on each testlet, and each set of dependent items that was found, as a whole.

        Columns: testlet, focal, n_items, points (the sum of the items' gaps; positive favours the focal group), sd,
        lower, upper, dif (their mean shift), flagged, favours, against, leans (nearly all its items carry a gap that
        matters, so that the set gets one verdict).
        """
        return self._marked(bundle_table(score_gaps(self.posterior, anchor, ci_prob, None)))

    def group_fit(self, *, anchor: Anchor | None = None) -> pd.DataFrame:
        """RMSD and MD, the item fit statistics of international surveys. Columns: item, focal, rmsd, md.

        They compare each focal group's observed item curve with the pool's, or with the reference group's, as TAM's
        ``IRT.RMSD`` does. A positive MD means higher scores than that curve gives. Noise inflates RMSD in small groups.

        Examples
        --------
        >>> fit.group_fit().query("rmsd > 0.12")
        """
        return self._marked(group_fit_table(self.posterior, anchor))

    def whole_test(
        self, *, cut: float | None = None, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None
    ) -> WholeTest:
        """The gap in total score at equal ability: overall, along the scale, at `cut`, and without flagged items."""
        view = self._view(cut=cut, anchor=anchor, ci_prob=ci_prob, fdr=fdr)
        return WholeTest(**vars(view.whole_test), words=view.words)

    def agreement(
        self, *, anchor: Anchor | None = None, ci_prob: float = 0.95, fdr: float | None = None, turn: bool = True
    ) -> pd.DataFrame:
        """The Bayesian flag under each anchor, beside Mantel-Haenszel, logistic regression and robust scaling."""
        from itemfair.diagnostics.second_opinion import agreement

        return self._marked(agreement(self.posterior, anchor=anchor, ci_prob=ci_prob, fdr=fdr, turn=turn))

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
