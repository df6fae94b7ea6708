"""Setting fits side by side: rival models by LOO, and two samplers of one model."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from itemfair.api.fit import Fit
from itemfair.data.names import label, listing
from itemfair.data.responses import Responses
from itemfair.diagnostics.loo import rank
from itemfair.diagnostics.samplers import differences
from itemfair.errors import ConvergenceWarning, InputError


def compare(fits: Mapping[str, Fit], *, subsample: int | None = None, seed: int = 0) -> pd.DataFrame:
    """Rank models of the same answers by how well they predict a new person's answers, using PSIS-LOO.

    Parameters
    ----------
    fits : dict of name to fit
    subsample, seed : int, optional
        As in `Fit.loo`. Every fit gets the same subsample.

    Returns
    -------
    pandas.DataFrame
        ArviZ's comparison, indexed by name with the best first, and `converged`. `elpd_diff` is negative for worse
        models and `dse` is its standard error. With a subsample, `subsampling_dse` is the error that this adds.

    Examples
    --------
    >>> fair.compare({"DIF": dif_fit, "impact only": impact_fit})  # doctest: +SKIP
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError("Name two or more fits, as in compare({'dif': fit, 'no dif': other}).")
    _check_fits(fits)
    (first_name, first), *others = fits.items()
    for name, fit in others:
        if difference := _difference_in_answers(first.spec.data, fit.spec.data):
            raise InputError(
                f"{first_name!r} and {name!r} were fitted to different data, so their predictions cannot be compared: "
                f"{difference}. Fit every model to the same people, items and scores."
            )
    converged = pd.Series({name: fit.convergence().ok for name, fit in fits.items()})
    if not converged.all():
        failed = listing(converged.index[~converged])
        warnings.warn(f"Not converged, so the ranking may be wrong: {failed}.", ConvergenceWarning, stacklevel=2)
    return rank({name: fit.loo(subsample=subsample, seed=seed) for name, fit in fits.items()}).assign(
        converged=converged
    )


def cross_check(nuts: Fit, gibbs: Fit) -> pd.DataFrame:
    """Compare two samplers' posterior means for one model and data set, usually NUTS's and the Gibbs sampler's.

    Returns
    -------
    pandas.DataFrame
        A row per sampled parameter: parameter; a column of means for each fit, named after its method; difference;
        mcse (of the difference); z (the difference in those errors); agrees (within 4); converged (both fits).

    Examples
    --------
    >>> fair.cross_check(model.fit(), model.fit(method="gibbs"))["agrees"].all()  # doctest: +SKIP
    """
    _check_fits({"nuts": nuts, "gibbs": gibbs})
    one, other = nuts.spec, gibbs.spec
    settings = [asdict(spec.settings) for spec in (one, other)]
    if unequal := [name for name in settings[0] if settings[0][name] != settings[1][name]]:
        raise InputError(f"These fits are of different models: they differ in {listing(unequal)}. Fit one model twice.")
    difference = _difference_in_answers(one.data, other.data)
    if not difference and (
        (one.grouped.labels, one.coords) != (other.grouped.labels, other.coords)
        or not np.array_equal(one.grouped.codes, other.grouped.codes)
        or not all(np.array_equal(values, other.constants[name]) for name, values in one.constants.items())
    ):
        difference = "their groups, covariates or items are arranged differently"
    if difference:
        raise InputError(f"These fits are of different data: {difference}. Fit one model twice.")
    return differences(nuts.posterior, gibbs.posterior).assign(converged=nuts.convergence().ok & gibbs.convergence().ok)


def _check_fits(fits: Mapping[str, Fit]) -> None:
    for name, fit in fits.items():
        if not isinstance(fit, Fit):
            raise InputError(f"{name!r} is a {type(fit).__name__}, not a fit. Pass what model.fit() or load() returns.")


def _difference_in_answers(one: Responses, other: Responses) -> str:
    """How two sets of answers differ, in words, or "" if they do not. The order of the items does not matter."""
    if alone := sorted(set(one.items) ^ set(other.items)):
        return f"only one has the items {listing(alone)}"
    if len(one.persons) != len(other.persons):
        return f"one has {len(one.persons):,} people and the other {len(other.persons):,}"
    # A saved fit keeps its ids as text.
    if not one.persons.equals(other.persons) and list(map(label, one.persons)) != list(map(label, other.persons)):
        return "they hold different people, or the same people in a different order"
    unequal = (one.scores != other.select(items=list(one.items)).scores).any(axis=0)
    return f"the scores differ on {listing(np.array(one.items)[unequal])}" if unequal.any() else ""
