"""The Gibbs sampler: a cross-check on NUTS for binary probit models."""

import threading
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from itemfair.errors import InputError
from itemfair.fitting.draws import Advance, Draws
from itemfair.fitting.gibbs_sweep import Problem, State, sweep
from itemfair.fitting.threads import in_threads
from itemfair.models.specification import Specification

_THIN = 6  # neighbouring sweeps are nearly the same, so keeping them all would only cost memory
_COVERED = {"discrimination_scale", "discrimination", "easiness", "dif_centred", "slope_dif_centred", "impact_centred"}


class Gibbs:
    """Several chains from dispersed starts. A draw is every sixth sweep, and so is a tuning step."""

    default_draws = 2000

    def __init__(
        self, spec: Specification, rng: np.random.Generator, *, chains: int = 4, cores: int = 1, tune: int = 300
    ) -> None:
        settings, priors = spec.settings, spec.settings.priors
        other = set(spec.variables) - _COVERED - {spec.sd_name} or spec.grouped.pooled
        if other or settings.link != "probit" or settings.guessing or spec.skews.any():
            plain = " and ".join(f"{name}=False" for name in spec.selection.added)
            raise InputError(
                "The Gibbs sampler covers binary items under the probit link, with free slopes, a reference group, and "
                "no guessing, skew, testlets, random responders or covariates. Use method='nuts' for this model"
                f"{plain and ', or declare it with '}{plain}."
            )
        if settings.dif and not spec.grouped.reference_saw.all():
            # Only the prior tells such an item's easiness from its DIF, and drawing them in turn hardly moves either.
            raise InputError(
                f"The Gibbs sampler needs the reference group {spec.grouped.reference} to have seen every item. Use "
                "method='nuts', or leave out the items that it never saw."
            )
        self.spec, self.cores, self.tune = spec, cores, tune
        free = np.insert(spec.grouped.testable * bool(settings.dif), 0, False, axis=0) * spec.directions
        steeper = priors.slope_dif * ("slope_dif_centred" in spec.variables)
        log_sd = priors.ability_sd * (spec.sd_name in spec.variables)
        scales = priors.discrimination, priors.easiness, priors.dif, steeper, priors.impact, log_sd
        answers = np.array(spec.data.scores, order="C"), np.array(spec.grouped.codes)
        self._problem = Problem(*answers, free, spec.directions, *scales, "discrimination_scale" in spec.variables)
        self._rngs = rng.spawn(chains)
        self.states = [self._dispersed(own) for own in self._rngs]
        self._kept: list[list[dict[str, NDArray]]] = [[] for _ in range(chains)]

    def iterations(self, draws: int) -> int:
        return len(self.states) * (draws + (0 if self._kept[0] else self.tune))

    def extend(self, draws: int, advance: Advance) -> Draws:
        stop, steps = threading.Event(), self.iterations(draws) // len(self.states)

        def run(chain: int) -> None:
            for _ in range(steps):
                if stop.is_set():
                    return
                sweep(self._problem, self.states[chain], self._rngs[chain], _THIN)
                self._kept[chain].append(self._variables(self.states[chain]))
                advance(1)

        in_threads(run, range(len(self.states)), self.cores, stop)
        kept = [states[self.tune :] for states in self._kept]
        values = {name: np.array([[state[name] for state in chain] for chain in kept]) for name in self.spec.variables}
        return Draws(values, {}, {"tune": self.tune, "thin": _THIN})

    def mend(self, failed: Collection[str]) -> bool:
        return False

    def _dispersed(self, rng: np.random.Generator) -> State:
        n_groups, n_items = self._problem.free.shape
        slope, easiness = rng.uniform(0.3, 1.5, (n_items,)) * self.spec.directions, rng.normal(0, 1, (n_items,))
        impact = np.concatenate([[0], rng.normal(0, 0.5, n_groups - 1)])
        steeper, dif = np.zeros((2, n_groups, n_items))
        people = impact, np.ones(n_groups), rng.normal(impact[self._problem.group])
        return State(slope, easiness, steeper, dif, *people, np.array([self._problem.slope_sd]))

    def _variables(self, state: State) -> dict[str, NDArray]:
        """Ability upside down fits as well, so each draw is turned the way that most items point."""
        direction = self.spec.directions
        upright = np.sign(state.slope @ direction)
        return {
            "discrimination": upright * state.slope,
            "easiness": state.easiness.copy(),
            "dif_centred": state.dif[1:] * direction,
            "slope_dif_centred": state.steeper[1:] * direction / np.mean(state.slope * direction),
            "discrimination_scale": state.scale[0],
            "impact_centred": upright * state.impact[1:],
            self.spec.sd_name: state.sd[1:].copy(),
        }
