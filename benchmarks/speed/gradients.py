"""The kernel alone: packing answers, and the gradient that every sampler spends most of its time on."""

from dataclasses import replace

from benchmarks.speed.inputs import Data
from benchmarks.speed.measuring import Run

_CALLS = 100


def gradient(run: Run, data: Data, floors: bool = False, testlet_size: int | None = None) -> None:
    """Probit items with slopes from 0.5 to 1.2, answered as the model says. A testlet's SD is 0.8."""
    import numpy as np

    from itemfair.backend.symbols import call
    from itemfair.likelihood import Items, Likelihood, Parameters, kernel

    data, rng = data.sized(run), np.random.default_rng(0)
    items = Items(np.full(data.items, 2), ("guessing" if floors else "graded",) * data.items, "probit")
    slope = np.tile(rng.uniform(0.5, 1.2, data.items), (data.groups, 1))
    intercept = np.tile(rng.normal(0, 0.7, data.items), (data.groups, 1))[..., None]
    parameters, testlets = Parameters(slope, intercept, np.full(data.items * floors, 0.2)), None
    if testlet_size:
        parameters, testlets = replace(parameters, testlet_slope=0.8 * slope), np.arange(data.items) // testlet_size
    people = Likelihood(np.empty((data.people, 0)), items, np.arange(data.people) % data.groups, testlets=testlets)
    people = people.changed(scores=people.simulate(parameters, rng))
    run.time("pack", lambda: people.packed)
    grid = run.time("choose the grid", lambda: people.choose_grid(parameters))
    flat = np.concatenate(list(vars(parameters).values()), axis=None)
    for name, want in {"totals": kernel.TOTAL, "gradients": kernel.GRADIENT}.items():
        arguments = *people.flat_call(grid, want), flat, flat.copy()
        run.time(f"{_CALLS} {name}", lambda arguments=arguments: [call(*arguments) for _ in range(_CALLS)], repeats=3)
