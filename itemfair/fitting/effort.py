"""How much work a chain may take before it counts as in trouble, or as hopeless. The clock has no part in it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from itemfair.backend.density import Density

_HEALTHY_STEPS = 16  # for a draw: a usual fit takes 3 to 15
_TROUBLED, _HOPELESS = 2, 4  # times that
_CAREFUL_TARGET = 0.9  # past this acceptance rate, steps are about half as long
_USUAL_SIZE = 500  # parameters, past which the steps needed grow with the fourth root of their number
# A chain has some steps to spare, since its first draws are untuned. It has more where they are cheap: this many
# answers take a few seconds, and each step costs about as much as the overhead's answers besides.
_SPARE_ANSWERS, _OVERHEAD, _FEWEST_SPARE_STEPS = 1_000_000_000, 10_000, 4_000
_TROUBLED_DIVERGENCES = 0.1  # of a chain's draws


@dataclass(frozen=True)
class Effort:
    """A healthy chain's most steps for a draw, and its steps to spare."""

    steps: float
    spare: float

    @classmethod
    def of(cls, density: Density, target_accept: float) -> Self:
        steps = _HEALTHY_STEPS * max(1.0, density.size / _USUAL_SIZE) ** 0.25
        spare = max(_SPARE_ANSWERS / (density.spec.work + _OVERHEAD), _FEWEST_SPARE_STEPS)
        return cls(2 * steps if target_accept > _CAREFUL_TARGET else steps, spare)

    def is_troubled(self, iterations: ArrayLike, steps: ArrayLike) -> bool:
        """Whether a chain that had taken so many `steps` in all after so many `iterations` was ever in trouble."""
        return self._beyond(_TROUBLED, iterations, steps)

    def is_hopeless(self, iterations: ArrayLike, steps: ArrayLike) -> bool:
        return self._beyond(_HOPELESS, iterations, steps)

    def _beyond(self, times: int, iterations: ArrayLike, steps: ArrayLike) -> bool:
        allowed = times * self.steps * np.asarray(iterations) + self.spare * times / _HOPELESS
        return bool(np.any(np.asarray(steps) > allowed))


def diverges_often(divergences: int, draws: int) -> bool:
    return divergences > _TROUBLED_DIVERGENCES * draws
