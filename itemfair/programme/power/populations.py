"""The truth that a power simulation draws from: a planned test, or a fitted one."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.api.dif_fit import DIFFit
from itemfair.api.dif_model import DIFModel
from itemfair.data.names import find, listing
from itemfair.data.responses import MISSING, Responses
from itemfair.data.simulate import simulate_dif
from itemfair.data.survey import refuse_design
from itemfair.errors import InputError
from itemfair.likelihood import Parameters, shapes
from itemfair.models.settings import default_link
from itemfair.results.anchors import Anchor
from itemfair.results.posterior import pooled

GROUPS = ("reference", "focal")
_DRAWS, _PEOPLE = 200, 2000  # as much of a fit as travels to a worker
_OTHER_DESIGNS = ("scales", "pooled", "dif_by", "selection")
MODEL_OPTIONS = tuple(
    name
    for name in inspect.signature(DIFModel).parameters
    if name not in ("data", "group", "reference", *_OTHER_DESIGNS)
)
_SET_BY_POWER = ("n_people", "n_groups", "dif", "seed")


class Population(Protocol):
    """A reference group and one focal group.

    Attributes
    ----------
    items : tuple of str
    testable : bool array (item,)
    model : dict
        Keyword arguments of `DIFModel` for the analysis, but for `reference`.
    anchor : str or list of items
    """

    items: tuple[str, ...]
    testable: NDArray[np.bool_]
    model: dict[str, Any]
    anchor: Anchor

    def draw(self, sizes: tuple[int, int], shifts: NDArray, rng: np.random.Generator) -> tuple[Responses, NDArray]:
        """Answers, reference group first, and true abilities. The use of `rng` does not depend on `shifts`."""
        ...


class Planned:
    """A test given by the arguments of `simulate_dif`. Item parameters that are not given are drawn anew each time."""

    def __init__(self, test: Mapping[str, Any]) -> None:
        known = [name for name in inspect.signature(simulate_dif).parameters if name not in _SET_BY_POWER]
        self.test = {find(name, known, "test setting"): value for name, value in test.items()}
        ordinal = self.test.get("ordinal", "graded")
        self.test.setdefault("link", default_link(ordinal))
        self.items = simulate_dif(2, **self.test, seed=0).items
        self.testable = np.ones(len(self.items), bool)
        self.model: dict[str, Any] = {"group": "group", "link": self.test["link"], "ordinal": ordinal, "turn": False}
        self.anchor: Anchor = "robust"

    def draw(self, sizes: tuple[int, int], shifts: NDArray, rng: np.random.Generator) -> tuple[Responses, NDArray]:
        data = simulate_dif(sizes, **self.test, dif=shifts, seed=rng)
        return data, data.covariates["true_ability"].to_numpy()


class Fitted:
    """A fit's items and abilities, from a new posterior draw each time, and without the DIF that it found.

    Each simulated person takes the unanswered items and the covariates of a real member of their group.
    """

    def __init__(self, fit: DIFFit, focal: str | None) -> None:
        spec, posterior, grouped = fit.spec, fit.posterior, fit.spec.grouped
        remedy = "Fit without it, and multiply the number of people needed by `design_effect` in this fit's dif()."
        refuse_design(spec.data.design, "The simulation of power", remedy)
        if grouped.pooled or spec.dif_by:
            raise InputError("Power is for one group against a reference. Give it a fit without pooled= or dif_by=.")
        if not fit.convergence().ok:
            raise InputError("The fit did not converge, so it cannot stand for the test. See fit.convergence().")
        if focal is None and len(grouped.focal) != 1:
            raise InputError(f"Power is for one focal group. Name it with focal=, from: {listing(grouped.focal)}.")
        code = 1 if focal is None else grouped.labels.index(find(focal, grouped.focal, "focal group"))
        self.items, self.testable = spec.data.items, grouped.linked[code - 1]
        self.families, self.categories = spec.items, spec.data.categories
        anchor = posterior.run["anchor"]
        self.anchor: Anchor = anchor if isinstance(anchor, str) else [item for item in anchor if item in self.items]

        chosen, (mean, sd) = posterior.spaced(_DRAWS), posterior.ability_distribution()
        names = ("discrimination", "easiness", "step", "guessing", "regression")
        values = {name: posterior.sampled[name] for name in names if name in posterior.sampled}
        values |= {"mean": mean[..., [0, code]], "sd": sd[..., [0, code]]}
        if "random_share" in posterior.sampled:
            values["random_share"] = posterior.sampled["random_share"][..., [0, code]]
        self.testlets, self.luck = spec.testlet_codes, spec.likelihood.random_chance or 0.0
        self.draws = {name: pooled(draws)[chosen] for name, draws in values.items()}
        if spec.testlets:
            curves = spec.predictor({name: pooled(draws)[chosen] for name, draws in posterior.sampled.items()})
            self.draws["testlet_slope"] = curves.parameters().testlet_slope[:, 0]
            self.draws |= {} if curves.stretch is None else {"stretch": curves.stretch[:, 0]}
        self.fixed = {name: value for name, value in spec.constants.items() if name == "guessing"}
        self.shapes = spec.likelihood.shapes[[0, code]]

        rng, design = np.random.default_rng(0), spec.covariate_design
        members = [rng.permutation(np.flatnonzero(grouped.codes == each))[:_PEOPLE] for each in (0, code)]
        people, self.counts = np.concatenate(members), [len(each) for each in members]
        self.unanswered = spec.data.scores[people] == MISSING
        self.covariates = spec.data.covariates.iloc[people][list(design.columns) if design else []]
        self.design = design.matrix[people] - design.matrix.mean(axis=0) if design else None

        settings = {name: value for name, value in vars(spec.settings).items() if name in MODEL_OPTIONS}
        settings["skew"] = dict(zip(GROUPS, spec.skews[[0, code]].tolist(), strict=True))
        if self.fixed:
            settings["guessing"] = dict(zip(self.items, spec.floors.tolist(), strict=True))
        # The planted shifts are for the items as they are simulated, so none may be turned.
        own = {"dif": spec.settings.dif or "auto", "group": "simulated group", "turn": False}
        self.model: dict[str, Any] = settings | own

    def draw(self, sizes: tuple[int, int], shifts: NDArray, rng: np.random.Generator) -> tuple[Responses, NDArray]:
        which = rng.integers(len(self.draws["mean"]))
        values = {name: draws[which] for name, draws in self.draws.items()}
        group = np.repeat([0, 1], sizes)
        twin = rng.integers(np.take(self.counts, group)) + group * self.counts[0]
        ability = values["mean"][group] + values["sd"][group] * shapes.draw(self.shapes[group], rng)
        if self.design is not None:
            ability += self.design[twin] @ values.pop("regression")
        intercept = (values["easiness"] - np.outer([0, 1], shifts))[..., None] + values.get("step", 0.0)
        stretch = values.get("stretch", np.ones(len(self.items)))
        slope, floor = np.tile(values["discrimination"], (2, 1)), (values | self.fixed).get("guessing", 0.0)
        curves = Parameters(slope * stretch, intercept * stretch[:, None], floor)
        if "testlet_slope" in values:
            curves = replace(curves, testlet_slope=np.tile(values["testlet_slope"], (2, 1)))
        scores = self.families.simulate(curves, group, ability, rng, self.testlets)
        if "random_share" in values:
            random = rng.random(len(group)) < values["random_share"][group]
            scores[random] = self.families.at_random(int(random.sum()), self.luck, rng)
        scores[self.unanswered[twin]] = MISSING
        persons = pd.RangeIndex(len(group), name="person")
        covariates = self.covariates.iloc[twin].set_axis(persons)
        data = Responses(
            scores=scores,
            items=self.items,
            persons=persons,
            categories=self.categories,
            covariates=covariates.assign(**{self.model["group"]: pd.Categorical.from_codes(group, GROUPS)}),
            features=pd.DataFrame(index=pd.Index(self.items, name="item")),
        )
        return data, ability
