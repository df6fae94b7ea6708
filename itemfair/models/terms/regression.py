"""The latent regression of ability on person covariates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from itemfair.data.names import listing
from itemfair.errors import InputError
from itemfair.models.predictor import Predictor
from itemfair.models.terms.term import Arrays, Dims, Term, Values

if TYPE_CHECKING:
    from itemfair.models.specification import Specification


@dataclass(frozen=True)
class Regression(Term):
    in_own_sds: bool  # effects are in each group's own SDs, and not in the reference group's

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        if not spec.covariate_design:
            return None
        check_apart_from_groups(spec.covariate_design.matrix, spec.covariate_design.terms, spec.grouped.codes)
        settings = spec.settings
        return cls(settings.slopes_alone or settings.equal_variance or not spec.grouped.focal)

    @property
    def variables(self) -> Dims:
        return {"regression": ("covariate",)}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        assert spec.covariate_design is not None
        return {"covariate": list(spec.covariate_design.terms)}

    def constants(self, spec: Specification) -> Arrays:
        assert spec.covariate_design is not None
        matrix, first = spec.covariate_design.matrix, spec.cells[0]
        cells = {"cell_design": matrix[first] - matrix.mean(axis=0), "cell_group": spec.grouped.codes[first]}
        return cells | {"covariate_sd": matrix.std(axis=0)}

    def declare(self, pm: Any, data: Values) -> None:
        pm.Normal("regression", 0, data["regression_prior"] / data["covariate_sd"], dims="covariate")

    def contribute(self, values: Values, predictor: Predictor) -> None:
        offset = (values["cell_design"] * values["regression"][..., None, :]).sum(axis=-1)
        predictor.extras["offset"] = offset if self.in_own_sds else offset / predictor.sd[..., values["cell_group"], 0]

    def start(self, spec: Specification) -> Arrays:
        return {"regression": np.zeros(spec.shape("regression"))}

    def rough_sds(self, spec: Specification) -> Values:
        return {"regression": len(spec.data.persons) ** -0.5 / spec.constants["covariate_sd"]}

    def traits(self, spec: Specification) -> list[str]:
        return [f"trait ~ {spec.settings.covariates}"]

    def priors(self, spec: Specification) -> dict[str, str]:
        return {"regression": f"Normal(0, {spec.settings.priors.regression:g}) per SD"}


def check_apart_from_groups(matrix: NDArray, terms: tuple[str, ...], groups: NDArray) -> None:
    """A covariate that the groups explain would leave impact to the prior."""
    within = matrix.astype(float)
    for group in np.unique(groups):
        within[groups == group] -= within[groups == group].mean(axis=0)
    within /= matrix.std(axis=0) * np.sqrt(len(within))
    spreads, directions = np.linalg.eigh(within.T @ within)
    if spreads[0] < 1e-10:
        raise InputError(
            f"The covariate terms {listing(np.array(terms)[np.abs(directions[:, 0]) > 1e-4])} only repeat the groups, "
            "whose difference is already the impact. Leave them out of the formula."
        )
