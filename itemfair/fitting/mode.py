"""The normal approximation at the posterior mode."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from itemfair.backend.density import Density
from itemfair.fitting.threads import in_threads, useful_cores
from itemfair.models.specification import Specification
from itemfair.models.starting import starting_values

# A posterior that is still broad holds steeper items than its mode does, and the grid must serve those too.
_SDS_STEEPER = 1.0


@dataclass(frozen=True, eq=False)
class Approximation:
    """Points ``centre + scale @ z`` with standard normal z. `scale` is lower triangular."""

    density: Density
    centre: NDArray[np.float64]
    scale: NDArray[np.float64]

    def points(self, z: NDArray) -> NDArray:
        return self.centre + z @ self.scale.T

    def on_finer_grid(self) -> "Approximation":
        start = replace(self.density.start, grid=self.density.grid.finer().finer())
        return replace(self, density=Density(self.density.spec, start))


def map_points(
    function: Callable[[NDArray], Any], points: Iterable[NDArray], density: Density, cores: int
) -> list[Any]:
    """Evaluate a function of the density at many points, on several cores if that pays."""
    return in_threads(function, points, useful_cores(density.spec.data.scores.size, cores))


def approximate(spec: Specification, cores: int) -> Approximation:
    """Find the mode, the curvature there, and a grid that is fine enough around it."""
    density = Density(spec, starting_values(spec))
    point = density.join(density.start.point)
    point = _climb(density, point, _rough_scale(density), slope=0.3)
    for _ in range(5):
        density, point = _settle(density, point)
        scale = _scale(density, point, cores)
        before, point = point, _climb(density, point, scale, slope=0.01)
        if np.abs((point - before) / np.linalg.norm(scale, axis=1)).max() < 0.5:
            break
    # Any fixed linear map leaves the posterior intact, and the sampler reads this one in single precision.
    return Approximation(density, point, scale.astype(np.float32).astype(float))


def _rough_scale(density: Density) -> NDArray:
    """Posterior SDs to within a small factor: a variable is pinned by the people, or the answers, that it touches."""
    spec = density.spec
    people, per_item = spec.grouped.sizes.mean(), (spec.data.scores >= 0).sum() / len(spec.data.items)
    scales = {
        name: (per_item if value.size >= len(spec.data.items) - 1 else 4 * people) ** -0.5
        for name, value in density.start.point.items()
    }
    if spec.settings.item_residual:
        scales |= {"easiness_z": 0.7, "residual_sd": 0.1, "effects": 0.1, "mean_easiness": 0.05}
    for name, spread in (("effects", "feature_range"), ("regression", "covariate_sd")):
        if name in scales:
            scales[name] = scales[name] / spec.constants[spread]
    return density.join({name: np.full_like(value, 1.0) * scales[name] for name, value in density.start.point.items()})


def _climb(density: Density, point: NDArray, scale: NDArray, slope: float) -> NDArray:
    """Go uphill until no gradient is above `slope`, in units of `scale`: a vector of SDs or a Cholesky factor."""
    stretch = np.multiply if scale.ndim == 1 else np.matmul
    height = density(point)[0]

    def descent(z: NDArray) -> tuple[float, NDArray]:
        value, gradient = density(point + stretch(scale, z))
        return min(height - value, 1e300), -stretch(scale.T, gradient)

    options = {"gtol": slope, "ftol": 0, "maxiter": 1000, "maxcor": 20}
    return point + stretch(
        scale, minimize(descent, np.zeros(len(point)), jac=True, method="L-BFGS-B", options=options).x
    )


def _settle(density: Density, point: NDArray) -> tuple[Density, NDArray]:
    """Choose the grid, and the LLTM's pilot estimates, for a point near the mode."""
    spec, constants, free = density.spec, dict(density.start.constants), density.split(point.copy())
    values = density.values(point)
    if spec.settings.item_residual:
        # Move the pilot so that the same easiness lies at zero.
        reach = constants["pilot_sd"] * np.hypot(1, constants["pilot_sd"] / values["residual_sd"])
        constants["pilot_easiness"] = constants["pilot_easiness"] + reach * free["easiness_z"]
        free["easiness_z"][:] = 0
    parameters = spec.parameters(values)
    steeper = 1 + _SDS_STEEPER / np.sqrt(spec.grouped.sizes.min())
    grid = spec.likelihood.choose_grid(
        replace(parameters, slope=parameters.slope * steeper, intercept=parameters.intercept * steeper)
    )
    return Density(spec, replace(density.start, grid=grid, constants=constants)), density.join(free)


def _scale(density: Density, point: NDArray, cores: int) -> NDArray:
    """The Cholesky factor of the inverse curvature, from differences of the gradient."""
    rough, nudge = _rough_scale(density), 0.01
    here = density(point)[1]
    nudged = (point + nudge * rough * (np.arange(len(point)) == i) for i in range(len(point)))
    curvature = (here - np.array(map_points(lambda x: density(x)[1], nudged, density, cores))) * rough / nudge
    curvature = (curvature + curvature.T) / 2
    try:
        np.linalg.cholesky(curvature)
    except np.linalg.LinAlgError:
        # Not at a maximum yet. Sizes of the curvature still make a usable scale for climbing on.
        sizes, directions = np.linalg.eigh(curvature)
        curvature = (directions * np.maximum(np.abs(sizes), 1e-6)) @ directions.T
    return rough[:, None] * np.linalg.cholesky(np.linalg.inv(curvature))
