"""What item features say about easiness and DIF: the LLTM's tables, and the two-step regression on any fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, softmax

from itemfair.checks import check_choice
from itemfair.data.formula import design
from itemfair.errors import InputError
from itemfair.findings import Finding
from itemfair.results.anchors import Anchor
from itemfair.results.intervals import summarise
from itemfair.results.posterior import Posterior, pooled

INTERCEPT = "Intercept"
_NO_RESIDUAL = "not estimable: without an item residual, the model assumes that the features explain everything"
_ROWS_AT_ONCE = 500
_MOST_NAMED = 8


def lltm_effects(posterior: Posterior, ci_prob: float) -> pd.DataFrame:
    """The easiness of an item with every term at zero, then each term's effect."""
    terms = [INTERCEPT, *posterior.spec.coords["term"]]
    table = summarise(_coefficients(posterior), "estimate", ci_prob)
    return pd.concat([pd.DataFrame({"term": terms}), table], axis=1)


def lltm_r2(posterior: Posterior, ci_prob: float) -> pd.DataFrame:
    """At each draw, the variance of predicted easiness over that variance plus the residual's.

    Gelman, A., Goodrich, B., Gabry, J. and Vehtari, A. (2019). R-squared for Bayesian regression models.
    """
    sampled = posterior.sampled
    if "residual_sd" not in sampled:
        return pd.DataFrame(np.nan, index=[0], columns=["r2", "sd", "lower", "upper"]).assign(note=_NO_RESIDUAL)
    explained = (sampled["effects"] @ posterior.spec.constants["feature_design"].T).var(axis=-1)
    return summarise(explained / (explained + sampled["residual_sd"] ** 2), "r2", ci_prob).assign(note="")


def lltm_predict(posterior: Posterior, features: pd.DataFrame, ci_prob: float) -> pd.DataFrame:
    """`features`, followed by each new item's easiness, sd, lower, upper and note."""
    fitted = posterior.spec.feature_design
    assert fitted is not None
    if not isinstance(features, pd.DataFrame) or not len(features):
        raise InputError("Give the new items as a pandas DataFrame, with a row per item and a column per feature.")
    matrix, coefficients = _with_intercept(fitted.apply(features)), _coefficients(posterior)
    # All items share one set of residuals, so that an item's interval does not depend on the other rows.
    noise = _standard_normal(posterior.n_draws, np.random.default_rng(0)).reshape(coefficients.shape[:2])
    residual = (posterior.sampled.get("residual_sd", 0.0) * noise)[..., None]
    distinct, row = np.unique(matrix, axis=0, return_inverse=True)
    parts = np.split(distinct, range(_ROWS_AT_ONCE, len(distinct), _ROWS_AT_ONCE))
    table = pd.concat([summarise(coefficients @ part.T + residual, "easiness", ci_prob) for part in parts]).iloc[row]
    table["easiness"] = matrix @ coefficients.mean(axis=(0, 1))
    outside = (matrix[:, 1:] < fitted.matrix.min(axis=0)) | (matrix[:, 1:] > fitted.matrix.max(axis=0))
    note = np.where(outside.any(axis=1), "extrapolated: a feature lies outside the range of the fitted items", "")
    return features.assign(**{name: table[name].to_numpy() for name in table}, note=note)


def lltm_findings(posterior: Posterior, ci_prob: float) -> Iterator[Finding]:
    if "residual_sd" in posterior.sampled:
        r2 = lltm_r2(posterior, ci_prob).iloc[0][["r2", "lower", "upper"]].to_dict()
        scatter = posterior.sampled["residual_sd"].mean()
        yield Finding("features_explain", "headline", ci_prob=ci_prob, residual_sd=scatter, **r2)
    else:
        yield Finding("no_item_residual", "headline")
    yield from _effect_findings(lltm_effects(posterior, ci_prob), (), ci_prob)
    yield Finding("effect_units", "note", link=posterior.spec.settings.link)


@dataclass(frozen=True, eq=False, repr=False)
class _Regression:
    terms: tuple[str, ...]
    n_items: int
    r2: float
    estimate: NDArray
    draws: NDArray  # (draw, term)


@dataclass(frozen=True, eq=False, repr=False)
class Regressions:
    """A least-squares regression of the items' posterior mean easiness, or DIF, on their features."""

    formula: str
    of: str
    converged: bool
    _regressions: dict[str, _Regression]  # by focal group; easiness has one, with no name
    _reference: str
    _remarks: tuple[Finding, ...]

    @property
    def r2(self) -> float | pd.Series:
        """The share of the variance of the posterior means that is explained. With several focal groups, a Series."""
        shares = pd.Series({focal: each.r2 for focal, each in self._regressions.items()}, name="r2")
        return float(shares.iloc[0]) if len(shares) == 1 else shares.rename_axis("focal")

    def effects(self, *, ci_prob: float = 0.95) -> pd.DataFrame:
        """Columns: focal (for DIF), term, estimate, sd, lower, upper, converged.

        The intervals carry the posterior's uncertainty about each item and the items' scatter about the regression.
        """
        parts = [
            pd.DataFrame({"focal": focal, "term": each.terms})
            .join(summarise(each.draws[None], "estimate", ci_prob))
            .assign(estimate=each.estimate, converged=self.converged)
            for focal, each in self._regressions.items()
        ]
        return pd.concat(parts, ignore_index=True).drop(columns=[] if self.of == "dif" else "focal")

    def findings(self, *, ci_prob: float = 0.95) -> list[Finding]:
        """R², the clearest effects and any cautions, as data."""
        effects, found = self.effects(ci_prob=ci_prob), list(self._remarks)
        for focal, each in self._regressions.items():
            own, groups = (effects[effects["focal"] == focal], (focal, self._reference)) if focal else (effects, ())
            figures: dict = {"formula": self.formula, "n_items": each.n_items, "r2": each.r2}
            found += [Finding("regression_explains", groups=groups, **figures), *_effect_findings(own, groups, ci_prob)]
        return found


def explain(
    posterior: Posterior, formula: str, *, of: str = "easiness", anchor: Anchor | None = None, converged: bool = True
) -> Regressions:
    """Regress easiness, or each focal group's shifts against the reference group, on item features."""
    check_choice("of", of, ("easiness", "dif"))
    spec, rng = posterior.spec, np.random.default_rng(0)
    features = spec.data.features
    if features.columns.empty:
        raise InputError("These items have no features. Read the data with features=, a table with a row per item.")
    remarks = [Finding("effect_units", "note", link=spec.settings.link)]
    if of == "easiness":
        easiness = (posterior.sampled | posterior.anchored(anchor).stand_ins)["easiness"]
        regression = _regress(pooled(easiness), features, formula, rng)
        remarks += [Finding("inflated_r2", "caution", formula=spec.settings.features)] if spec.settings.features else []
        return Regressions(formula, of, converged, {"": regression}, spec.grouped.reference, tuple(remarks))
    if spec.settings.dif is None:
        raise InputError("This model has no DIF to explain. Fit a DIFModel with dif='uniform'.")
    anchored = posterior.anchored(anchor)
    regressions = {
        focal: _regress(pooled(anchored.values["dif"])[:, group, seen], features[seen], formula, rng)
        for group, (focal, seen) in enumerate(zip(spec.grouped.focal, spec.grouped.linked, strict=True))
    }
    return Regressions(
        formula, of, converged, regressions, spec.grouped.reference, (*remarks, *anchored.doubts.values())
    )


def _regress(draws: NDArray, features: pd.DataFrame, formula: str, rng: np.random.Generator) -> _Regression:
    """Least squares on each draw (draw, item), plus the error that comes from these items being a sample of items."""
    made = design(features, formula)
    matrix, n_items = _with_intercept(made.matrix), len(features)
    width = matrix.shape[1]
    if not made.terms:
        raise InputError(f"The formula {formula!r} has no terms. Name at least one item feature.")
    if n_items < width + 2:
        raise InputError(
            f"{formula!r} has {width} coefficients for {n_items} items, too many to judge the fit. Use fewer features."
        )
    basis, triangle = np.linalg.qr(matrix, mode="complete")
    solve = np.linalg.inv(triangle[:width]).T
    fitted, residuals = np.split(draws @ basis, [width], axis=1)
    r2 = 1 - (residuals.mean(axis=0) ** 2).sum() / (n_items * draws.mean(axis=0).var())
    noise = np.column_stack([_standard_normal(len(draws), rng) for _ in range(width)])
    spread = (fitted + _scatter(residuals, rng)[:, None] * noise) @ solve
    return _Regression((INTERCEPT, *made.terms), n_items, float(r2), fitted.mean(axis=0) @ solve, spread)


def _scatter(residuals: NDArray, rng: np.random.Generator) -> NDArray:
    """Draws of the SD of the items' true values about the regression, from draws of the residual contrasts.

    The estimates' scatter includes their own error, which the draws already carry, so it must not count twice. The
    prior is flat in the log of the two variances' sum, which gives the usual t interval when that error is negligible.
    """
    error, axes = np.linalg.eigh(np.cov(residuals, rowvar=False))
    error, squares = np.maximum(error, 0) + 1e-20, (residuals.mean(axis=0) @ axes) ** 2
    typical = error.mean()
    variance = np.geomspace(typical, 1e4 * (typical + squares.mean()), 2000) - typical
    total = variance[:, None] + error
    chance = softmax(-(np.log(total) + squares / total).sum(axis=1) / 2)
    return np.sqrt(rng.choice(variance, len(residuals), p=chance))


def _coefficients(posterior: Posterior) -> NDArray:
    """(chain, draw, term), intercept first. The model samples the mean item's easiness in its place."""
    assert posterior.spec.feature_design is not None
    effects = posterior.sampled["effects"]
    intercept = posterior.sampled["mean_easiness"] - effects @ posterior.spec.feature_design.matrix.mean(axis=0)
    return np.concatenate([intercept[..., None], effects], axis=-1)


def _with_intercept(matrix: NDArray) -> NDArray:
    return np.column_stack([np.ones(len(matrix)), matrix])


def _standard_normal(size: int, rng: np.random.Generator) -> NDArray:
    """Evenly spaced quantiles in random order, which add less Monte Carlo error than random draws."""
    return rng.permutation(ndtri((np.arange(size) + 0.5) / size))


def _effect_findings(effects: pd.DataFrame, groups: tuple[str, ...], ci_prob: float) -> Iterator[Finding]:
    effects = effects.loc[effects["term"] != INTERCEPT, ["term", "estimate", "sd", "lower", "upper"]]
    clear = effects["lower"] * effects["upper"] > 0
    ranked = effects[clear].iloc[np.argsort(-(effects["estimate"] / effects["sd"])[clear].abs().to_numpy())]
    for _, row in ranked.head(_MOST_NAMED).iterrows():
        yield Finding("feature_effect", groups=groups, ci_prob=ci_prob, **row.to_dict())
    for kind, rest in (("more_effects", ranked.iloc[_MOST_NAMED:]), ("unclear_effects", effects[~clear])):
        if len(rest):
            yield Finding(kind, groups=groups, terms=tuple(rest["term"]))
