"""One simulated study: draw answers with known shifts, analyse them, and count the flags."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from itemfair.api.dif_model import DIFModel
from itemfair.errors import InputError
from itemfair.fitting.laplace import Laplace
from itemfair.fitting.mode import approximate
from itemfair.fitting.threads import single_blas
from itemfair.models.specification import Specification
from itemfair.programme.executors import fitting_alone
from itemfair.programme.power.populations import GROUPS, Population
from itemfair.results.anchors import Anchor, check_anchor
from itemfair.results.dif_tables import shift_table
from itemfair.results.posterior import Posterior

type PowerMethod = Literal["auto", "nuts"]

_DRAWS, _PROBES = 2000, 100
# The SD of the log ratio of posterior to normal density, per root of a parameter, up to which flags agree with NUTS's.
_MOST_MISFIT = 0.5


class Trial(NamedTuple):
    """Shares of the shifted items that were found and of the fair items that were flagged."""

    found: float
    false_flags: float
    converged: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    """All of a study but its size. Each trial shifts `n_shifted` of the `candidates`, which are item positions."""

    population: Population
    shift: float
    candidates: NDArray[np.intp]
    n_shifted: int
    ratio: float
    model: dict[str, Any]
    anchor: Anchor
    ci_prob: float
    fdr: float | None
    method: PowerMethod

    def sizes(self, people: int) -> tuple[int, int]:
        return max(round(self.ratio * people), 1), people

    def declare(self, people: int, shifts: NDArray, rng: np.random.Generator) -> DIFModel:
        data, _ = self.population.draw(self.sizes(people), shifts, rng)
        return DIFModel(data, reference=GROUPS[0], **self.model)

    def trial(self, people: int, seed: list[int]) -> Trial:
        rng = np.random.default_rng(seed)
        shifted = np.isin(range(len(self.population.items)), rng.choice(self.candidates, self.n_shifted, replace=False))
        try:
            posterior = self._fit(self.declare(people, self.shift * shifted, rng), int(rng.integers(2**32)))
        except InputError:  # a tiny sample can lack the items or the levels that the analysis needs
            posterior = None
        if posterior is None:
            return Trial(0.0, np.nan, False)
        table = shift_table(posterior, None, self.ci_prob, self.fdr)
        found = table["flagged"].fillna(False) & (table["dif"] * self.shift > 0)
        return Trial(float(found[shifted].mean()), float(table["flagged"][~shifted].astype(float).mean()), True)

    def _fit(self, model: DIFModel, seed: int) -> Posterior | None:
        """None if the fit did not converge."""
        with fitting_alone():
            if self.method == "auto" and (quick := normal_posterior(model.spec, self.anchor, seed)) is not None:
                return quick
            fit = model.fit(seed=seed, anchor=self.anchor, cores=1, progress=False)
        return fit.posterior if fit.convergence().ok else None


def normal_posterior(spec: Specification, anchor: Anchor, seed: int) -> Posterior | None:
    """Draws from the normal approximation at the posterior mean, or None if the posterior is too far from normal.

    Power needs only the share of flags, in which a small error in each study's tails hardly counts.
    """
    rng = np.random.default_rng(seed)
    with single_blas():
        normal = Laplace(approximate(spec, 1), rng).approximation
        density = normal.density
        z = rng.standard_normal((_DRAWS // 2, density.size))
        points = normal.points(np.concatenate([z, -z]))
    ratios = [density.log_density(point) + each @ each / 2 for point, each in zip(points, z[:_PROBES], strict=False)]
    if not (np.isfinite(ratios).all() and np.std(ratios) < _MOST_MISFIT * np.sqrt(density.size)):
        return None
    values = density.values(points[None])
    draws = xr.Dataset({name: (("chain", "draw", *dims), values[name]) for name, dims in spec.variables.items()})
    idata = xr.DataTree.from_dict({"posterior": draws})
    idata.attrs["itemfair_run"] = json.dumps({"seed": seed, "anchor": check_anchor(anchor, spec)})
    return Posterior(spec, idata)
