"""The Albert-Chib Gibbs sampler: a cross-check that shares no likelihood code with NUTS.

Every answer gets a latent normal variable ``y = a * ability + d - dif + noise`` that is positive for a right answer.
Given those, abilities, item parameters, shifts and impact all have normal conditionals.

Albert, J. H. (1992). Bayesian estimation of normal ogive item response curves using Gibbs sampling.
Albert, J. H. and Chib, S. (1993). Bayesian analysis of binary and polychotomous response data.
"""

import threading
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from itemfair.errors import InputError
from itemfair.fitting.draws import Advance, Draws
from itemfair.fitting.threads import in_threads
from itemfair.models.specification import Specification

_THIN = 5  # neighbouring sweeps are nearly the same, so keeping them all would only cost memory


def positive_normal(mean: NDArray, rng: np.random.Generator) -> NDArray:
    """Draws from N(mean, 1) given that they are positive, exact however far below zero the mean lies."""
    uniform = 1 - rng.random(mean.shape)
    # Inverting the lower tail keeps full precision; past 30 SDs the tail itself needs logarithms.
    shortfall = ndtri(uniform * ndtr(mean))
    if (far := mean < -30).any():
        shortfall[far] = ndtri_exp(np.log(uniform[far]) + log_ndtr(mean[far]))
    return np.maximum(mean - shortfall, 0)


class _Chain:
    def __init__(self, spec: Specification, rng: np.random.Generator) -> None:
        self.rng, self.priors, self.free_sd = rng, spec.settings.priors, "ability_sd" in spec.variables
        order = np.argsort(spec.grouped.codes, stable=True)
        scores, self.group = spec.data.scores[order], spec.grouped.codes[order]
        self.seen, self.sign = (scores >= 0).astype(float), np.sign(2.0 * scores - 1) * (scores >= 0)
        self.sizes = np.bincount(self.group)
        self.firsts = np.cumsum(self.sizes) - self.sizes
        self.answers = np.add.reduceat(self.seen, self.firsts)
        self.free_dif = spec.grouped.testable * bool(spec.settings.dif)
        n_groups, n_items = self.answers.shape
        self.slope, self.easiness = rng.uniform(0.3, 1.5, (n_items,)), rng.normal(0, 1, (n_items,))
        self.dif, self.sd = np.zeros((n_groups, n_items)), np.ones(n_groups)
        self.impact = np.concatenate([[0], rng.normal(0, 0.5, n_groups - 1)])
        self.ability = rng.normal(self.impact[self.group])

    def sweep(self) -> None:
        intercept = (self.easiness - self.dif)[self.group]
        mean = np.outer(self.ability, self.slope) + intercept
        latent = self.sign * positive_normal(self.sign * mean, self.rng)  # zero where there is no answer

        precision = self.seen @ self.slope**2 + (self.sd**-2)[self.group]
        evidence = (latent - intercept * self.seen) @ self.slope + (self.impact / self.sd**2)[self.group]
        self.ability = self.rng.normal(evidence / precision, precision**-0.5)

        ability_sums = np.add.reduceat(self.seen * self.ability[:, None], self.firsts)
        latent_sums = np.add.reduceat(latent, self.firsts)
        self._items(self.ability @ latent, latent_sums, ability_sums)
        if self.free_dif.any():
            self._shifts(latent_sums - self.slope * ability_sums - self.easiness * self.answers)
        self._groups()
        if self.slope.sum() < 0:
            self.slope, self.ability, self.impact = -self.slope, -self.ability, -self.impact

    def _items(self, cross_products: NDArray, latent_sums: NDArray, ability_sums: NDArray) -> None:
        """Each item is a regression on ability. Draw its slope with easiness integrated out, then its easiness."""
        squares = self.ability**2 @ self.seen + self.priors.discrimination**-2
        sums, people = ability_sums.sum(axis=0), self.answers.sum(axis=0) + self.priors.easiness**-2
        for_slope = cross_products + (self.dif * ability_sums).sum(axis=0)
        for_easiness = (latent_sums + self.dif * self.answers).sum(axis=0)
        precision = squares - sums**2 / people
        self.slope = self.rng.normal((for_slope - sums * for_easiness / people) / precision, precision**-0.5)
        self.easiness = self.rng.normal((for_easiness - sums * self.slope) / people, people**-0.5)

    def _shifts(self, residual_sums: NDArray) -> None:
        """Independent normal draws, conditioned on their sum being zero. Subtracting their mean would not be exact."""
        variance = self.free_dif / (self.answers[1:] + self.priors.dif**-2)
        free = self.rng.normal(-residual_sums[1:] * variance, np.sqrt(variance))
        self.dif[1:] = free - variance * free.sum(axis=1, keepdims=True) / variance.sum(axis=1, keepdims=True)

    def _groups(self) -> None:
        sizes, sums = self.sizes[1:], np.add.reduceat(self.ability, self.firsts)[1:]
        precision = sizes / self.sd[1:] ** 2 + self.priors.impact**-2
        self.impact[1:] = self.rng.normal(sums / self.sd[1:] ** 2 / precision, precision**-0.5)
        if self.free_sd:
            # The log-normal prior is not conjugate: propose from the conditional under a flat prior on log SD.
            squares = np.add.reduceat((self.ability - self.impact[self.group]) ** 2, self.firsts)[1:]
            proposal = np.sqrt(squares / self.rng.chisquare(sizes))
            log_ratio = (np.log(self.sd[1:]) ** 2 - np.log(proposal) ** 2) / (2 * self.priors.ability_sd**2)
            self.sd[1:] = np.where(-self.rng.exponential(size=len(sizes)) < log_ratio, proposal, self.sd[1:])

    def state(self) -> dict[str, NDArray]:
        focal = {"dif_centred": self.dif, "impact_centred": self.impact, "ability_sd": self.sd}
        return {"discrimination": self.slope, "easiness": self.easiness} | {k: v[1:].copy() for k, v in focal.items()}


class Gibbs:
    """Several chains from dispersed starts. A draw is every fifth sweep, and so is a tuning step."""

    default_draws = 2000

    def __init__(
        self, spec: Specification, rng: np.random.Generator, *, chains: int = 4, cores: int = 1, tune: int = 300
    ) -> None:
        covered = {"discrimination", "easiness", "dif_centred", "impact_centred", "ability_sd"}
        settings = spec.settings
        if set(spec.variables) - covered or settings.link != "probit" or settings.guessing or spec.skews.any():
            plain = ", or declare it with guessing=False and skew=False" * bool(settings.detected)
            raise InputError(
                "The Gibbs sampler covers binary items under the probit link, with free slopes, uniform DIF or none, "
                f"and no guessing, skew or covariates. Use method='nuts' for this model{plain}."
            )
        self.spec, self.cores, self.tune = spec, cores, tune
        self._chains = [_Chain(spec, own) for own in rng.spawn(chains)]
        self._states: list[list[dict[str, NDArray]]] = [[] for _ in range(chains)]

    def iterations(self, draws: int) -> int:
        return len(self._chains) * (draws + (0 if self._states[0] else self.tune))

    def extend(self, draws: int, advance: Advance) -> Draws:
        stop, steps = threading.Event(), self.iterations(draws) // len(self._chains)

        def run(chain: _Chain, states: list[dict[str, NDArray]]) -> None:
            for _ in range(steps):
                for _ in range(_THIN):
                    if stop.is_set():
                        return
                    chain.sweep()
                states.append(chain.state())
                advance(1)

        in_threads(lambda own: run(*own), zip(self._chains, self._states, strict=True), self.cores, stop)
        kept = [states[self.tune :] for states in self._states]
        values = {name: np.array([[state[name] for state in chain] for chain in kept]) for name in self.spec.variables}
        return Draws(values, {}, {"tune": self.tune, "thin": _THIN})

    def mend(self, failed: Collection[str]) -> bool:
        return False
