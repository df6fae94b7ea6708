"""How many people are needed to find a shift of a given size."""

import math
import secrets
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.api.dif_fit import DIFFit
from itemfair.api.result_folder import Reading
from itemfair.checks import check_choice, check_probability, check_whole
from itemfair.data.limits import check_size
from itemfair.data.names import choose, find
from itemfair.errors import InputError
from itemfair.programme.executors import given_or_local
from itemfair.programme.power.populations import MODEL_OPTIONS, Fitted, Planned, Population
from itemfair.programme.power.power_curve import theoretical_curve
from itemfair.programme.power.power_search import Search
from itemfair.programme.power.trials import PowerMethod, Study
from itemfair.results.anchors import Anchor, check_anchor

MIN_PEOPLE, MAX_SIMULATIONS = 30, 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Power:
    """The result of `itemfair.power`.

    Attributes
    ----------
    people : int or None
        Focal people needed, with `ratio` times as many in the reference group. None if the target is not reached.
    interval : tuple of (int or None)
        Its 95% Monte Carlo interval. An end is None where it lies beyond the sizes in question.
    table : pandas.DataFrame
        A row per simulated size: people, reference_people, simulations, power with lower and upper (its 95% Monte Carlo
        interval), false_flags (the share of fair items flagged) and not_converged (which count as finding nothing).
    """

    people: int | None
    interval: tuple[int | None, int | None]
    table: pd.DataFrame
    shift: float
    target: float
    ratio: float
    seed: int

    def summary(self) -> str:
        """The answer in words, above the table."""
        aim = f"a shift of {self.shift:g} with {self.target:.0%} power"
        lower, upper = (f"{end:,}" if end else word for end, word in zip(self.interval, ("fewer", "more"), strict=True))
        if self.people is None:
            last = self.table.iloc[-1]
            answer = f"Not reached: {last['people']:,.0f} people in the focal group are too few to find {aim}."
            answer += " Monte Carlo error leaves that in doubt." if self.interval[0] else ""
        else:
            reference = math.ceil(self.ratio * self.people)
            who = "people per group" if self.ratio == 1 else f"focal and {reference:,} reference people"
            answer = f"{self.people:,} {who} find {aim} (95% Monte Carlo interval: {lower} to {upper})."
        return f"{answer}\n\n{self.table.to_string(index=False, float_format='{:.3f}'.format)}"

    def __repr__(self) -> str:
        return self.summary()


def power(
    test: int | Mapping[str, Any] | DIFFit,
    *,
    shift: float,
    target: float = 0.8,
    shifted: int | str | Sequence[str] | None = None,
    ratio: float = 1.0,
    focal: str | None = None,
    people: int | Sequence[int] | None = None,
    max_people: int = 20_000,
    simulations: int = 150,
    model: Mapping[str, Any] | None = None,
    anchor: Anchor | None = None,
    ci_prob: float = 0.95,
    fdr: float | None = None,
    method: PowerMethod = "auto",
    seed: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Power:
    """Simulate how many people per group are needed to find a shift of a given size.

    Power is the chance that a shifted item is flagged, in the right direction, by a fit that converged.

    Parameters
    ----------
    test : int, mapping or DIFFit
        A number of binary items; or arguments of `simulate_dif`, such as ``{"n_items": 30, "impact": -0.5}``; or a
        fit, whose items, impact, missing answers and model are then used, without the DIF that it found.
    shift : float
        On the scale of `DIFFit.dif`: probits by default, and positive is harder for the focal group.
    target : float
        The power wanted.
    shifted : int or list of items, optional
        The items with that shift: their names, or how many to pick at random each time. By default, one in ten.
    ratio : float
        Reference people for each focal person.
    focal : str, optional
        Which of a fit's focal groups to simulate, if it has several.
    people : int or list of int, optional
        Focal group sizes to simulate, in place of a search.
    max_people : int
        The largest focal group that the search considers.
    simulations : int
        Data sets in all for a search, which adds some if its first guess was far off; or for each size in `people`.
    model : mapping, optional
        Arguments of `DIFModel` for the analysis, such as ``{"guessing": 0.25}``.
    anchor, ci_prob, fdr
        As in `DIFFit.dif`.
    method : {"auto", "nuts"}
        "auto" uses a normal approximation where it is close to the posterior, and NUTS where it is not.
    seed : int, optional
        Without one, a seed is drawn and recorded. The result does not depend on the executor.
    executor : concurrent.futures.Executor, optional
        By default, a local process per core.
    progress : bool
        Print a line to standard error as each round of simulations starts.

    Examples
    --------
    >>> fair.power({"n_items": 20, "impact": -0.5}, shift=0.4, target=0.8)  # doctest: +SKIP
    """
    check_probability("target", target, 0.8)
    check_choice("method", method, ("auto", "nuts"))
    Reading(ci_prob=ci_prob, fdr=fdr)
    if not (isinstance(shift, Real) and 0 < abs(shift) < 10):
        raise InputError(f"shift={shift!r} must be a number other than 0, between -10 and 10, such as 0.3.")
    if not (isinstance(ratio, Real) and 0.001 <= ratio <= 1000):
        raise InputError(f"ratio={ratio!r} must be a number from 0.001 to 1000, such as 4.")
    seed = secrets.randbits(32) if seed is None else check_whole("seed", seed, 0)
    simulations = check_whole("simulations", simulations, 2, MAX_SIMULATIONS)
    sizes = sorted(
        {check_whole("people", size, MIN_PEOPLE) for size in np.ravel([] if people is None else people).tolist()}
    )
    bounds = (sizes[0], sizes[-1]) if sizes else (MIN_PEOPLE, check_whole("max_people", max_people, MIN_PEOPLE))

    population = _population(test, focal)
    anchor = population.anchor if anchor is None else anchor
    options = {find(name, MODEL_OPTIONS, "model option"): value for name, value in (model or {}).items()}
    if options.get("dif", "uniform") is None:
        raise InputError("A model with dif=None looks for no shifts. Leave that option out.")
    candidates, n_shifted = _shifted(population, shifted, anchor)
    study = Study(
        population=population,
        shift=float(shift),
        candidates=candidates,
        n_shifted=n_shifted,
        ratio=float(ratio),
        model=population.model | options,
        anchor=anchor,
        ci_prob=ci_prob,
        fdr=fdr,
        method=method,
    )
    curve = theoretical_curve(study, target, seed)
    check_size(sum(study.sizes(bounds[1])), len(population.items))
    # A slip in the settings must be an error now, and not a run of trials that find nothing.
    pilot = study.declare(min(bounds[1], 2000), np.zeros(len(population.items)), np.random.default_rng(seed))
    check_anchor(anchor, pilot.spec)

    search = Search(curve, target, n_shifted, *bounds)
    with given_or_local(executor) as pool:

        def simulate(size: int, count: int) -> None:
            if progress:
                print(f"Simulating {count} studies with {size:,} focal people.", file=sys.stderr, flush=True)
            done = search.trials.setdefault(size, [])
            done += pool.map(partial(study.trial, size), [[seed, size, len(done) + each] for each in range(count)])

        for size in sizes:
            simulate(size, simulations)
        if not sizes:
            search.run(simulate, simulations)
    return Power(*search.answer(), search.table(study), float(shift), target, float(ratio), seed)


def _population(test: int | Mapping[str, Any] | DIFFit, focal: str | None) -> Population:
    if isinstance(test, DIFFit):
        return Fitted(test, focal)
    if not isinstance(test, Integral | Mapping):
        raise InputError(
            "The test must be a number of items, a dict of simulate_dif's arguments or a fitted DIFModel, "
            f"not {type(test).__name__}. Of a fit with scales, give one, as in fit['name']."
        )
    if focal is not None:
        raise InputError("focal= chooses among a fit's groups, and a planned test has only one. Leave it out.")
    return Planned(test if isinstance(test, Mapping) else {"n_items": test})


def _shifted(population: Population, shifted: int | str | Sequence[str] | None, anchor: Anchor) -> tuple[NDArray, int]:
    """The positions of the items that a trial may shift, and how many it does. A named anchor stays fair."""
    items = np.array(population.items)
    named = [] if isinstance(anchor, str) and anchor in ("robust", "mean") else choose(anchor, items, "item")
    free = population.testable & ~np.isin(items, named)
    if isinstance(shifted, str | Sequence):
        free = np.isin(items, choose(shifted, items[free], "testable item"))
        shifted = int(free.sum())
    tested = int(population.testable.sum())
    count = max(round(tested / 10), 1) if shifted is None else check_whole("shifted", shifted, 1)
    if not 0 < count <= min(int(free.sum()), tested - 1):
        raise InputError(f"{count} of {tested} items cannot be shifted: some must stay fair, as the anchor.")
    return np.flatnonzero(free), count
