"""Spending simulations near the answer, and reading the answer off them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from itemfair.programme.power.power_curve import PowerCurve, share_interval
from itemfair.programme.power.trials import Study, Trial

_USUAL_EFFICIENCY = 0.7  # what is left after estimating abilities and the anchor
_ROUNDS = (0.2, 0.3, 0.5)  # shares of the simulations
_EXTRA_ROUNDS = 4
_CLOSE, _NEAR, _LONGEST_STEP = 1.2, 1.5, 4.0  # ratios of sizes


@dataclass(frozen=True, eq=False)
class Search:
    """Trials by size of the focal group, which is from `least` to `most`."""

    curve: PowerCurve
    target: float
    n_shifted: int
    least: int
    most: int
    trials: dict[int, list[Trial]] = field(default_factory=dict)

    def run(self, simulate: Callable[[int, int], None], simulations: int) -> None:
        """Each round is at the size that the rounds before it point to. `simulate(size, count)` adds to `trials`."""
        size = self._allowed(self.curve.people(self.target, _USUAL_EFFICIENCY))
        for done, share in enumerate([*_ROUNDS, *[_ROUNDS[1]] * _EXTRA_ROUNDS], 1):
            simulate(size, math.ceil(share * simulations))
            needed, fewest, _ = self._estimate()
            if size == self.most and fewest > _NEAR * self.most:
                return  # out of reach beyond doubt, and these are the dearest fits
            close = [self.most] if needed > self.most else self._near(max(needed, self.least), _CLOSE)
            if done >= len(_ROUNDS) and sum(len(self.trials.get(each, ())) for each in close) >= simulations / 2:
                return
            size = self._allowed(np.clip(needed, size / _LONGEST_STEP, size * _LONGEST_STEP))

    def answer(self) -> tuple[int | None, tuple[int | None, int | None]]:
        """The size needed and its interval, with None for what lies beyond the sizes in question."""
        needed, fewest, most = self._estimate()
        return None if needed > self.most else self._allowed(needed), (
            None if not self.least <= fewest <= self.most else max(10 * math.floor(fewest / 10), self.least),
            None if most > self.most else self._allowed(most),
        )

    def table(self, study: Study) -> pd.DataFrame:
        rows = []
        for size in sorted(self.trials):
            trials = pd.DataFrame(self.trials[size])
            lower, upper = share_interval(trials["found"].to_numpy(), self.n_shifted)
            rows.append(
                {
                    "people": size,
                    "reference_people": study.sizes(size)[0],
                    "simulations": len(trials),
                    "power": trials["found"].mean(),
                    "lower": lower,
                    "upper": upper,
                    "false_flags": trials["false_flags"].mean(),
                    "not_converged": int((~trials["converged"]).sum()),
                }
            )
        return pd.DataFrame(rows)

    def _estimate(self) -> list[float]:
        """The size needed and the ends of its interval. The curve is fitted only to the trials near the answer, so
        that little rests on its shape.
        """
        sizes = sorted(self.trials)
        for turn in range(5):
            people = np.array([size for size in sizes for _ in self.trials[size]])
            found = np.array([trial.found for size in sizes for trial in self.trials[size]])
            lower, upper = share_interval(found, self.n_shifted)
            estimate = [
                self.curve.people(self.target, self.curve.efficiency(people, share))
                for share in (found.mean(), upper, lower)
            ]
            below, above = ([size for size in sorted(self.trials) if (size > estimate[0]) == side] for side in (0, 1))
            # A size at which every trial succeeded is no guide alone, so a wide gap keeps both its ends.
            ends = [] if self._near(estimate[0], _CLOSE) else [*below[-1:], *above[:1]]
            # If two sets of sizes keep pointing to each other, both count.
            sizes = sorted({*self._near(estimate[0]), *ends, *(sizes if turn >= 2 else ())})
        return estimate

    def _near(self, people: float, ratio: float = _NEAR) -> list[int]:
        return [size for size in sorted(self.trials) if people / ratio <= size <= people * ratio]

    def _allowed(self, people: float) -> int:
        return min(max(10 * math.ceil(people / 10), self.least), self.most)
