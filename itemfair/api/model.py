"""What the DIF model and the LLTM have in common."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from itemfair.api.assembly import assemble
from itemfair.api.fit import Fit
from itemfair.checks import check_whole
from itemfair.data.item_groups import named_sets
from itemfair.data.responses import Responses
from itemfair.diagnostics.convergence import Convergence
from itemfair.errors import ConvergenceWarning, InputError
from itemfair.fitting.draws import Draws
from itemfair.fitting.run_loop import Failures, Method, RunOptions, run
from itemfair.fitting.threads import single_blas
from itemfair.models.rough import steeper_grid
from itemfair.models.settings import AUTO, Settings, Testlets
from itemfair.models.specification import Specification
from itemfair.results.anchors import Anchor, check_anchor
from itemfair.selection.record import Selection
from itemfair.selection.selecting import repeat, select

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from itemfair.api.model_checks import PredictiveCheck


class Model[F: Fit]:
    """A declared model. Declaring checks the data and the settings, and makes the `selection`."""

    _fit_type: type[F]

    def __init__(
        self, data: Responses, grouping: Mapping[str, Any], settings: Settings, turn: bool, selection: Selection | None
    ) -> None:
        with single_blas():
            if selection is None:
                self._spec = select(data, grouping, settings, turn=turn)
            else:
                self._spec = repeat(data, grouping, settings, selection)

    @property
    def spec(self) -> Specification:
        """The model with every "auto" settled."""
        return self._spec

    @property
    def selection(self) -> Selection:
        """What the answers ask of the model: what was found, what is used, and why."""
        return self.spec.selection

    @cached_property
    def pymc(self) -> "pm.Model":
        """The model as an ordinary ``pm.Model``, whose observed variable is "response". See `from_draws`."""
        from itemfair.api.outside_draws import contents
        from itemfair.models.declaration import declare

        # Nothing will refine this grid, so it is chosen for much steeper items than these seem.
        rough = self.spec.rough_parameters()
        self._grid = steeper_grid(self.spec.likelihood, replace(rough, offset=4 * rough.offset), 2.0, 1e-5)
        model = declare(self.spec, self._grid)
        self._as_declared = contents(model)
        return model

    def from_draws(self, idata: "xr.DataTree", *, anchor: Anchor = "robust", seed: int = 0) -> F:
        """A full fit from draws of `pymc`, made by any sampler and with any Potentials or variables of your own.

        Your variables and groups stay in the fit's `idata` and are saved with it. The summary and the report name
        what you added, and the verdict on convergence covers your variables too.

        Parameters
        ----------
        idata : xarray.DataTree
            What ``pm.sample(model=model.pymc)`` returns.
        anchor : "robust", "mean" or list of items
        seed : int
            For the robust anchor's choice of items.

        Examples
        --------
        >>> with model.pymc as declared:
        ...     pm.Potential("expert", pm.logp(pm.Normal.dist(0, 0.1), declared["impact_centred"]))
        ...     fit = model.from_draws(pm.sample(chains=4))
        """
        from itemfair.api.outside_draws import adopt

        record = {"method": "pymc", "seed": check_whole("seed", seed, 0), "anchor": check_anchor(anchor, self.spec)}
        changes = self._changes()
        return self._fitted(*adopt(self.spec, self.pymc, self._grid, idata, changes, record))

    def fit(
        self,
        *,
        method: Method = "auto",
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

        A run that is going badly gives a `SamplingWarning` at once, with the likely cause and a remedy.

        Parameters
        ----------
        method : {"auto", "nuts", "laplace", "gibbs"}
            "laplace" is a normal approximation, checked and corrected by importance sampling. "auto" is NUTS, except
            that it takes "laplace" from ten million answers if that passes its checks. "gibbs" is an independent
            cross-check for binary probit models.
        draws : int, optional
            Draws per chain. By default 1,000 for NUTS, or 700 in a large sample. If a check fails, the fit is
            then repeated with safer settings or up to eight times the draws. A number is taken as it is.
        tune : int, optional
            Tuning steps per chain: by default 100 for NUTS, or 30 in a large sample.
        chains : int
        cores : int, optional
            All that are available, by default. Draws do not depend on it.
        target_accept : float, optional
            NUTS's target acceptance rate: 0.75 by default, or 0.7 in a large sample, raised if draws diverge.
        seed : int, optional
            Without one, a seed is drawn and recorded in the fit.
        anchor : "robust", "mean" or list of items
            The anchor behind the stored `dif` and `impact`, and the default for every table. Others need no refit.
        progress : bool
            Show a progress bar in a terminal or notebook. Elsewhere, a long fit prints the time that it needs.
        """
        if "pymc" in vars(self) and self._changes():
            raise InputError(
                "model.pymc has been changed, and fit() samples the model as it was declared. Use "
                "model.from_draws(pm.sample(model=model.pymc)), or set priors with priors=Priors(...)."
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
        record = {"method": method, "seed": options.seed, "anchor": check_anchor(anchor, self.spec)}

        def judge(draws: Draws) -> tuple[tuple["xr.DataTree", Convergence], Failures]:
            idata, verdict = assemble(self.spec, draws, record)
            return (idata, verdict), verdict.shortfalls

        return self._fitted(*run(self.spec, options, judge))

    def prior_predictive(self, *, draws: int = 200, seed: int | None = None) -> "PredictiveCheck":
        """Compare the data with data simulated from the priors. See `Fit.posterior_predictive`."""
        from itemfair.api.model_checks import prior_predictive

        return prior_predictive(self.spec, draws=draws, seed=seed)

    def __repr__(self) -> str:
        model = f"{type(self).__name__}: {self.spec.describe()}"
        priors = f"Priors: {self.spec.describe_priors()}"
        return "\n".join([model, priors, self.spec.grouped.summary(), repr(self.selection)])

    def _changes(self) -> list[str]:
        """What the user added to `pymc`, or set anew."""
        from itemfair.api.outside_draws import contents

        return [name for name, value in contents(self.pymc).items() if self._as_declared.get(name) != value]

    def _fitted(self, idata: "xr.DataTree", verdict: Convergence) -> F:
        if not verdict.ok:
            warnings.warn(repr(verdict), ConvergenceWarning, stacklevel=3)
        return self._fit_type(self.spec, idata, verdict)


def read_testlets(given: Any, data: Responses) -> Testlets:
    """The option `testlets`, with each one's items spelt out."""
    if given is False:
        return False
    return "auto" if isinstance(given, str) and given == AUTO else named_sets(given, data, "testlets")
