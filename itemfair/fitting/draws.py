"""What every sampler gives, and what it is asked."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

if TYPE_CHECKING:
    from itemfair.fitting.mode import Approximation

type Advance = Callable[[int], None]  # told how many more iterations are done


@dataclass(frozen=True, eq=False)
class Whitened:
    """Draws as ``approximation.points(z)``, which a survey design needs in order to stretch them."""

    approximation: Approximation
    z: NDArray  # (chain, draw, parameter)
    cores: int = 1
    other_priors: bool = False  # the draws may come from priors that the approximation's density lacks


@dataclass(frozen=True, eq=False)
class Draws:
    values: dict[str, NDArray]  # (chain, draw, ...) of each of the model's variables
    stats: dict[str, NDArray] = field(default_factory=dict)  # (chain, draw), under ArviZ's names
    facts: dict[str, Any] = field(default_factory=dict)  # single numbers about the run
    whitened: Whitened | None = None


class Sampler(Protocol):
    default_draws: int

    def iterations(self, draws: int) -> int:
        """How far `advance` will count during ``extend(draws)``."""

    def extend(self, draws: int, advance: Advance) -> Draws:
        """Add `draws` to each chain, and return all so far."""

    def mend(self, failed: Collection[str]) -> bool:
        """Start afresh with safer settings, if those could cure one of the named checks."""
