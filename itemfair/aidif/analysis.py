"""Robust DIF under both scorers and the scoring-bias test, as one result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from itemfair.aidif.calibration import FOCAL, REFERENCE, Calibration
from itemfair.aidif.convert import CONDITIONS, AIDIFData, Mle, checked, read_ai_scored
from itemfair.aidif.effects import ai_effect_summary
from itemfair.aidif.scaling import RobustScale, robust_scale
from itemfair.aidif.scoring_bias import dasb_table, with_adjustment
from itemfair.data.names import count, listing
from itemfair.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class AIDIF:
    """The result of `fit_aidif`. What needs AI scores is None without them.

    Attributes
    ----------
    human_fit, ai_fit : RobustScale
    dif_human, dif_ai : DataFrame
        Their item tests.
    scoring_bias : DataFrame
        See `scoring_bias_test`.
    ai_effect : DataFrame
        See `ai_effect_summary`.
    data : mapping
        The calibrations, under "human" and "ai".
    alpha, scale_by, design, metric, adjust
        The settings used.
    """

    human_fit: RobustScale
    ai_fit: RobustScale | None
    dif_human: pd.DataFrame
    dif_ai: pd.DataFrame | None
    scoring_bias: pd.DataFrame | None
    ai_effect: pd.DataFrame | None
    data: Mapping[str, Calibration]
    alpha: float
    scale_by: str
    design: str
    metric: str
    adjust: str

    @property
    def fits(self) -> dict[str, RobustScale]:
        """The robust fits that exist, under "Human" and "AI"."""
        return {"Human": self.human_fit} | ({} if self.ai_fit is None else {"AI": self.ai_fit})

    def summary(self, *, adjust: str | None = None) -> Summary:
        """Every table, ready to print. `adjust` recomputes the adjusted DASB p-values by another method."""
        dasb = self.scoring_bias
        if dasb is not None and adjust is not None:
            dasb = with_adjustment(dasb, adjust)
        return Summary(self, self.dif_human, self.dif_ai, dasb, self.ai_effect)

    def plot(self, type: str = "dif_forest", *, ax: "Axes | None" = None) -> "Axes":
        """Draw "dif_forest", "dasb", "weights" or "rho" (the human fit's objective), on `ax` or a new figure."""
        from itemfair.aidif.plots import plot

        return plot(self.fits, self.scoring_bias, self.alpha, type, ax)

    def to_string(self, *, digits: int = 4) -> str:
        """The printed form: each scorer's robust scale, and what is flagged."""
        return _overview(self, self.scoring_bias, digits)

    def __repr__(self) -> str:
        return self.to_string()


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """The tables of an `AIDIF`: dif_human, dif_ai, dasb and ai_effect. Print it for a report."""

    fit: AIDIF
    dif_human: pd.DataFrame
    dif_ai: pd.DataFrame | None
    dasb: pd.DataFrame | None
    ai_effect: pd.DataFrame | None

    def to_string(self, *, digits: int = 4) -> str:
        """The report, with numbers rounded to `digits` decimals."""
        tables = {
            "DIF under human scoring (positive: easier for the focal group)": self.dif_human,
            "DIF under AI scoring": self.dif_ai,
            "Scoring bias (positive DASB: AI scoring favours the focal group)": self.dasb,
            "Change in DIF flags (descriptive only: the scoring-bias table is the test)": self.ai_effect,
        }
        parts = [_overview(self.fit, self.dasb, digits)]
        for title, table in tables.items():
            if table is not None:
                p_format = {name: f"{{:.{max(digits - 1, 1)}g}}".format for name in ("p_val", "p_adj")}
                shown = table.rename_axis(None).to_string(float_format=f"{{:.{digits}f}}".format, formatters=p_format)
                parts.append(f"{title}\n{shown}")
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return self.to_string()


def _overview(fit: AIDIF, dasb: pd.DataFrame | None, digits: int) -> str:
    def flagged(p: pd.Series) -> str:
        names = p.index[p < fit.alpha]
        untested = f" ({p.isna().sum()} held equal by the model, so not tested)" if p.hasnans else ""
        return f"{len(names)} of {p.count()} flagged{untested}" + (f": {listing(names)}." if len(names) else ".")

    human = fit.data["human"]
    reference, focal = (human.groups.get(key, key) for key in (REFERENCE, FOCAL))
    lines = [f"AI-DIF: {count(len(human.items), 'item')}, {focal} (focal) against {reference}, alpha = {fit.alpha:g}."]
    for scorer, scale in fit.fits.items():
        stopped = "" if scale.converged else ", not converged: raise maxit"
        lines.append(
            f"{scorer} scoring: robust scale {scale.est:.{digits}f} (SE {scale.dtf_test['robust_se']:.{digits}f}"
            f"{stopped}). DIF: {flagged(scale.dif_test['p_val'])}"
        )
    if dasb is not None:
        settings = f"{fit.design} design, {fit.metric} metric, adjustment {dasb.attrs['adjust']}"
        lines.append(f"Scoring bias ({settings}): {flagged(dasb.get('p_adj', dasb['p_val']))}")
    return "\n".join(lines)


def fit_aidif(
    human_mle: Mle | AIDIFData,
    ai_mle: Mle | None = None,
    *,
    alpha: float = 0.05,
    scale_by: str = "pooled",
    design: str = "independent",
    cross_cov: Mapping[str, Any] | None = None,
    metric: str = "trait",
    adjust: str = "none",
    tol: float = 1e-7,
    maxit: int = 100,
) -> AIDIF:
    """Test items for DIF under human and under AI scoring, and for a change between the two.

    Parameters
    ----------
    human_mle : Calibration, mapping, or the result of `read_ai_scored`
    ai_mle : Calibration or mapping, optional
        Without it, only human scoring is analysed.
    alpha, scale_by, tol, maxit
        See `estimate_robust_scale`. `alpha` is also the level of every flag.
    design, cross_cov, metric, adjust
        See `scoring_bias_test`.

    Examples
    --------
    >>> example = fair.aidif.make_aidif_eg()
    >>> summary = fair.aidif.fit_aidif(example.human, example.ai).summary(adjust="BH")
    """
    if isinstance(human_mle, Mapping) and "human" in human_mle:
        if ai_mle is not None:
            raise InputError("The first argument already holds the AI calibration. Leave out ai_mle.")
        ai_mle = human_mle.get("ai")
        human_mle = human_mle["human"]
    settings = alpha, scale_by, design, metric, adjust
    if ai_mle is None:
        calibration = checked(human_mle, CONDITIONS[0])
        human = robust_scale(calibration, alpha, scale_by, tol, maxit)
        return AIDIF(human, None, human.dif_test, None, None, None, {"human": calibration}, *settings)
    data = read_ai_scored(human_mle, ai_mle)
    dasb = dasb_table(data, design, cross_cov, metric, adjust, alpha)
    human, ai = (robust_scale(each, alpha, scale_by, tol, maxit) for each in data.values())
    effect = ai_effect_summary(human.dif_test, ai.dif_test, alpha=alpha)
    return AIDIF(human, ai, human.dif_test, ai.dif_test, dasb, effect, data, *settings)


def anchor_weights(object: AIDIF) -> pd.DataFrame:
    """The bi-square weights, as columns human_weight and, with AI scores, ai_weight. Near 0 suggests DIF.

    Examples
    --------
    >>> example = fair.aidif.make_aidif_eg()
    >>> list(fair.aidif.anchor_weights(fair.aidif.fit_aidif(example.human, example.ai)))
    ['human_weight', 'ai_weight']
    """
    if not isinstance(object, AIDIF):
        raise InputError(f"anchor_weights takes the result of fit_aidif, not a {type(object).__name__}.")
    return pd.DataFrame({f"{scorer.lower()}_weight": fit.weights for scorer, fit in object.fits.items()})
