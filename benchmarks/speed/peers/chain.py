"""What the sampling peers share: ``python -m benchmarks.speed.peers.PEER ORDER``, where ORDER is a JSON object."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Order:
    """One chain to run.

    The file `problem` holds scores, focal (0 or 1), the priors' scales as NAME_prior, and our posterior's NAME_mean and
    NAME_sd for each variable. A peer may look at our posterior only if it has a `head_start`.
    """

    problem: str
    out: str
    peers: str
    chain: int
    tune: int
    draws: int
    head_start: bool

    def arrays(self) -> dict[str, NDArray]:
        return dict(np.load(self.problem))

    def start(self) -> dict[str, NDArray]:
        """Starting values with positive slopes, which keeps the chain away from the mirror image of the posterior."""
        given, rng = self.arrays(), np.random.default_rng(self.chain)
        n_people, n_items = given["scores"].shape
        if self.head_start:
            names = ("discrimination", "easiness", "dif_centred", "impact_centred")
            ability = rng.normal(given["ability_mean"], given["ability_sd"])
            return {name: given[f"{name}_mean"] for name in names} | {"ability": ability}
        totals = given["scores"].sum(axis=1)
        return {
            "discrimination": rng.uniform(0.5, 1.5, n_items),
            "easiness": rng.normal(0, 0.5, n_items),
            "dif_centred": np.zeros(n_items),
            "impact_centred": np.array(0.0),
            "ability": (totals - totals.mean()) / totals.std() + rng.normal(0, 0.3, n_people),
        }

    def scales(self) -> dict[str, NDArray]:
        """Our posterior's SDs: the diagonal metric that endless tuning would reach. One serves all the shifts."""
        given = self.arrays()
        scales = {name: given[f"{name}_sd"] for name in self.start()}
        return scales | {"dif_centred": np.sqrt(np.mean(scales["dif_centred"] ** 2))}


@dataclass(frozen=True)
class Chain:
    draws: dict[str, NDArray]  # (draw, ...), after tuning
    cpu: float  # tuning included, compiling not
    steps: NDArray  # gradients or sweeps of each iteration, tuning included
    divergences: int = 0


def serve(sample: Callable[[Order], Chain]) -> None:
    order = Order(**json.loads(sys.argv[1]))
    if hasattr(os, "sched_setaffinity"):
        # With a core to itself, no CPU time goes on threads that wait for each other.
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, {cores[order.chain % len(cores)]})
    chain = sample(order)
    tuning = chain.steps[: order.tune].sum() / chain.steps.sum()
    facts = {"cpu": chain.cpu, "tuning_share": tuning, "steps": chain.steps[order.tune :].mean()}
    np.savez(Path(order.out), **chain.draws, **facts, divergences=chain.divergences)
