"""What the DIF model and the LLTM have in common."""

import warnings
from functools import cached_property
from typing import TYPE_CHECKING

from itemfair.api.fit import Fit
from itemfair.api.running import Method, RunOptions, run
from itemfair.errors import ConvergenceWarning, InputError
from itemfair.fitting.threads import single_blas
from itemfair.models.description import describe
from itemfair.models.screening import screened
from itemfair.models.specification import Specification
from itemfair.results.anchors import Anchor

if TYPE_CHECKING:
    import pymc as pm

    from itemfair.api.model_checks import PredictiveCheck


class Model[F: Fit]:
    """A declared model. Declaring checks the data and settings, settles those that are "auto", and never samples."""

    _fit_type: type[F]

    def __init__(self, spec: Specification) -> None:
        with single_blas():
            self.spec = screened(spec)

    @cached_property
    def pymc(self) -> "pm.Model":
        """The model as an ordinary ``pm.Model``, whose observed variable is "response"."""
        from itemfair.models.declaration import declare

        model = declare(self.spec)
        self._as_declared = _contents(model)
        return model

    def fit(
        self,
        *,
        method: Method = "nuts",
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        cores: int | None = None,
        target_accept: float | None = None,
        seed: int | None = None,
        anchor: Anchor = "robust",
        progress: bool = True,
    ) -> F:
        """Draw from the posterior and check convergence. A failed check gives a `ConvergenceWarning`.

        Parameters
        ----------
        method : {"nuts", "laplace", "gibbs"}
            "laplace" is the quick route for large samples: a normal approximation, importance-corrected. "gibbs" is a
            slow, independent cross-check for binary probit models.
        draws : int, optional
            Draws per chain. By default 1,000 for NUTS, and the run is mended or doubled, up to eight times that, until
            it passes. A number is taken as it is.
        tune : int, optional
            Tuning steps per chain: by default 100 for NUTS.
        chains : int
        cores : int, optional
            All that are available, by default. Draws do not depend on it.
        target_accept : float, optional
            NUTS's target acceptance rate: 0.75 by default, raised if draws diverge.
        seed : int, optional
            Without one, a seed is drawn and recorded in the fit.
        anchor : "robust", "mean" or list of items
            The anchor behind the stored `dif` and `impact`, and the default for every table. Others need no refit.
        progress : bool
            Show a progress bar in a terminal or notebook.
        """
        if "pymc" in vars(self) and _contents(self.pymc) != self._as_declared:
            raise InputError(
                "model.pymc has been changed, and fit() samples the model as it was declared. "
                "Sample the changed one with pm.sample(model=model.pymc), or set priors with priors=Priors(...)."
            )
        options = RunOptions(
            method=method,
            draws=draws,
            tune=tune,
            chains=chains,
            cores=cores,
            target_accept=target_accept,
            seed=seed,
            anchor=anchor,
            progress=progress,
        )
        idata, verdict = run(self.spec, options)
        if not verdict.ok:
            warnings.warn(repr(verdict), ConvergenceWarning, stacklevel=2)
        return self._fit_type(self.spec, idata, verdict)

    def prior_predictive(self, *, draws: int = 200, seed: int | None = None) -> "PredictiveCheck":
        """Compare the data with data simulated from the priors. See `Fit.posterior_predictive`."""
        from itemfair.api.model_checks import prior_predictive

        return prior_predictive(self.spec, draws=draws, seed=seed)

    def __repr__(self) -> str:
        return "\n".join([f"{type(self).__name__}: {describe(self.spec)}", self.spec.grouped.summary()])


def _contents(model: "pm.Model") -> tuple[list[str], list[bytes]]:
    return [each.name for each in model.basic_RVs + model.potentials], [
        each.get_value().tobytes() for each in model.data_vars
    ]
