"""One simulated study: draw answers with known shifts, analyse them, and count the flags."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from itemfair.api.dif_fit import DIFFit
from itemfair.api.dif_model import DIFModel
from itemfair.errors import InputError
from itemfair.programme.executors import fitting_alone
from itemfair.programme.power.populations import GROUPS, Population
from itemfair.results.anchors import Anchor

type PowerMethod = Literal["auto", "nuts"]

_LAPLACE_DRAWS = 4000  # fixed, since NUTS is cheaper than doubling a poor approximation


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
            fit = self._fit(self.declare(people, self.shift * shifted, rng), int(rng.integers(2**32)))
        except InputError:  # a tiny sample can lack the items or the levels that the analysis needs
            return Trial(0.0, np.nan, False)
        if not fit.convergence().ok:
            return Trial(0.0, np.nan, False)
        table = fit.dif(ci_prob=self.ci_prob, fdr=self.fdr)
        found = table["flagged"].fillna(False) & (table["dif"] * self.shift > 0)
        return Trial(float(found[shifted].mean()), float(table["flagged"][~shifted].astype(float).mean()), True)

    def _fit(self, model: DIFModel, seed: int) -> DIFFit:
        options: dict[str, Any] = {"seed": seed, "anchor": self.anchor, "cores": 1, "progress": False}
        with fitting_alone():
            if self.method == "auto":
                fit = model.fit(method="laplace", draws=_LAPLACE_DRAWS, **options)
                if fit.convergence().ok:
                    return fit
            return model.fit(**options)
