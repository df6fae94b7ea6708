"""What every term of a model provides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from itemfair.models.predictor import Predictor

if TYPE_CHECKING:
    from itemfair.models.specification import Specification

type Values = Mapping[str, Any]  # variables and constants by name, as arrays or tensors
type Arrays = dict[str, NDArray]
type Dims = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Term:
    """One part of a model: its variables, their priors, and what they add to the linear predictor.

    `declare` and `contribute` make the model's graph. They see the term's fields and symbolic data, and never the
    settings, so whatever shapes the graph must be a field. The fields are the key under which the graph is cached.
    """

    @classmethod
    def of(cls, spec: Specification) -> Self | None:
        """The term as this model has it, or None."""
        raise NotImplementedError

    @property
    def variables(self) -> Dims:
        """The dims of each variable that a fit keeps."""
        return {}

    def coords(self, spec: Specification) -> dict[str, list[Any]]:
        """The labels of any dims besides item and focal."""
        return {}

    def constants(self, spec: Specification) -> Arrays:
        """Data for the graph, beyond the priors' scales."""
        return {}

    def declare(self, pm: Any, data: Values) -> None:
        """Add the priors to the current PyMC model. PyMC is passed in, since a cached graph needs none."""

    def contribute(self, values: Values, predictor: Predictor) -> None:
        raise NotImplementedError

    def start(self, spec: Specification) -> Arrays:
        """A rough value of each free variable, as PyMC transforms it."""
        return {}

    def rough_sds(self, spec: Specification) -> Values:
        """Posterior SDs to within a small factor, where they do not follow from the number of answers."""
        return {}

    def settle(self, values: Arrays, free: Arrays, constants: Arrays) -> None:
        """Near the mode, change constants that affect only speed, and the free variables to match."""

    def traits(self, spec: Specification) -> list[str]:
        """The term in a few words."""
        return []

    def priors(self, spec: Specification) -> dict[str, str]:
        """Each prior in words."""
        return {}
