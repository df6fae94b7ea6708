"""Robust scaling of two groups' calibrations, with its tests of items and of the whole test."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from itemfair.aidif.arguments import check_alpha, check_anchor
from itemfair.aidif.bisquare import Bisquare
from itemfair.aidif.calibration import Calibration
from itemfair.aidif.contrasts import Thresholds, critical_value, sandwich, wald
from itemfair.aidif.convert import Mle, checked
from itemfair.checks import check_choice
from itemfair.data.names import count
from itemfair.errors import InputError

SCALINGS = ("pooled", "ref", "focal")


@dataclass(frozen=True, eq=False, repr=False)
class RobustScale:
    """The result of `estimate_robust_scale`. Tables have a row per item and threshold, named like "item3_d1".

    Attributes
    ----------
    est : float
        The focal group's mean ability minus the reference group's, in standard deviations.
    weights : Series
        Bi-square weights: near 0 for a value that took no part in the estimate.
    rho_value, n_iter, k, converged
        The objective at the solution, the iterations used, the tuning constant, and whether `tol` was reached.
    y : Series
        The scaling values.
    vcov_est : DataFrame
        Their covariance if all equal `est`.
    dif_test : DataFrame
        Columns delta, se, z, p_val. Positive delta is easier for the focal group. NaN where the model held the
        groups' intercepts equal.
    dtf_test : Series
        naive_est, naive_se, robust_est, robust_se, delta, delta_se, z, p_val: the mean of `y` against `est`.
    """

    est: float
    weights: pd.Series
    rho_value: float
    n_iter: int
    k: float
    converged: bool
    y: pd.Series
    vcov_est: pd.DataFrame
    dif_test: pd.DataFrame
    dtf_test: pd.Series
    estimator: Bisquare = field(kw_only=True)

    def __repr__(self) -> str:
        stopped = "" if self.converged else f" Not converged after {self.n_iter} iterations: raise maxit."
        return (
            f"Robust scale {self.est:.4f} (SE {self.dtf_test['robust_se']:.4f}) from {count(len(self.y), 'value')}; "
            f"test of the whole test p = {self.dtf_test['p_val']:.3g}.{stopped}"
        )


def estimate_robust_scale(
    mle: Mle, *, alpha: float = 0.05, scale_by: str = "pooled", tol: float = 1e-7, maxit: int = 100
) -> RobustScale:
    """Estimate the difference between two groups from the items without DIF, and test every item against it.

    This is the procedure of Halpin (arXiv:2207.04598). Each threshold gives ``y = (d_focal - d_reference) / D``,
    and a bi-square M-estimator finds the value that most of them share. The item test ignores that estimator's
    inefficiency, so it flags somewhat more than `alpha` of fair items; `audit_scoring` does not.

    Parameters
    ----------
    mle : Calibration or mapping
    alpha
        Sets the tuning constant, ``k = z(1 - alpha / 2)``.
    scale_by : {"pooled", "ref", "focal"}
        `D` is the root mean square of the two slopes, the reference group's slope, or the focal group's.
    tol, maxit
        Iteration stops when the estimate moves by at most `tol`, or after `maxit` steps.

    Examples
    --------
    >>> scale = fair.aidif.estimate_robust_scale(fair.aidif.make_aidif_eg().human)
    """
    return robust_scale(checked(mle, "the calibration"), alpha, scale_by, tol, maxit)


def robust_scale(calibration: Calibration, alpha: float, scale_by: str, tol: float, maxit: int) -> RobustScale:
    check_alpha(alpha)
    check_choice("scale_by", scale_by, SCALINGS)
    if maxit < 1 or not tol >= 0:
        raise InputError(f"maxit={maxit} and tol={tol} cannot be used: maxit is at least 1 and tol at least 0.")
    thresholds = Thresholds(calibration)
    free, tested = ~thresholds.fixed, thresholds.names[~thresholds.tied]
    check_anchor(len(np.unique(thresholds.item[~thresholds.tied])))
    divisor, by_slope = _divisor(thresholds, scale_by)
    y, names = (thresholds.gap / divisor)[free], thresholds.names[free]

    # Cov(y) = gaps - t * (mixed + mixed') + t^2 * divisors, by the delta method.
    gap_rows, divisor_rows = thresholds.jacobian()[free], thresholds.jacobian(by_slope, 0.0)[free]
    gaps, mixed, divisors = (
        sandwich(left, thresholds.covariance, right) / np.outer(divisor[free], divisor[free])
        for left, right in [(gap_rows, gap_rows), (gap_rows, divisor_rows), (divisor_rows, divisor_rows)]
    )

    def covariance(t: np.ndarray) -> np.ndarray:
        return gaps - mixed * t - (mixed * t).T + divisors * np.outer(t, t)

    estimator = Bisquare(y, np.array([np.diag(gaps), -2 * np.diag(mixed), np.diag(divisors)]), critical_value(alpha))
    est, n_iter, converged = estimator.solve(tol, maxit)
    null = covariance(np.full(len(y), est))
    return RobustScale(
        est=est,
        weights=pd.Series(estimator.weights(est), names, name="weight").reindex(thresholds.names),
        rho_value=float(estimator.objective(est)),
        n_iter=n_iter,
        k=estimator.k,
        converged=converged,
        y=pd.Series(thresholds.gap / divisor, thresholds.names, name="y"),
        vcov_est=pd.DataFrame(null, names, names).reindex(index=thresholds.names, columns=thresholds.names),
        dif_test=_item_test(y - est, null, names).loc[tested].reindex(thresholds.names),
        dtf_test=_whole_test(estimator, est, covariance(y)),
        estimator=estimator,
    )


def _divisor(thresholds: Thresholds, scale_by: str) -> tuple[np.ndarray, np.ndarray]:
    """D, and its derivative in each group's slope."""
    slope = thresholds.slope
    divisor = np.sqrt(np.mean(slope**2, axis=0)) if scale_by == "pooled" else slope[int(scale_by == "focal")]
    for name in thresholds.names[divisor == 0][:1]:
        raise InputError(f"The slope that scales {name} is 0, so it says nothing about ability. Drop the item.")
    if scale_by == "pooled":
        return divisor, slope / (2 * divisor)
    return divisor, np.array([[scale_by == "ref"], [scale_by == "focal"]], dtype=float)


def _item_test(delta: np.ndarray, covariance: np.ndarray, names: pd.Index) -> pd.DataFrame:
    variance = np.diag(covariance)
    share = (1 / variance) / np.sum(1 / variance)
    se, z, p = wald(delta, variance - 2 * covariance @ share + share @ covariance @ share)
    return pd.DataFrame({"delta": delta, "se": se, "z": z, "p_val": p}, names)


def _whole_test(estimator: Bisquare, est: float, covariance: np.ndarray) -> pd.Series:
    y, closeness = estimator.y, estimator.closeness(est)
    robust = np.maximum(closeness * (5 * closeness - 4), 0) / estimator.variance(est)
    robust = robust / robust.sum() if robust.any() else np.full(len(y), np.nan)
    naive = np.full(len(y), 1 / len(y))
    delta_se, z, p = wald(y.mean() - est, (naive - robust) @ covariance @ (naive - robust))
    results = {
        "naive_est": y.mean(),
        "naive_se": np.sqrt(naive @ covariance @ naive),
        "robust_est": est,
        "robust_se": np.sqrt(robust @ covariance @ robust),
        "delta": y.mean() - est,
        "delta_se": delta_se,
        "z": z,
        "p_val": p,
    }
    return pd.Series({name: float(value) for name, value in results.items()})
