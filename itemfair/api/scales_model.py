"""A model for each of several scales, declared and fitted as one."""

import secrets
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self, cast

from itemfair.api.scales_fit import ScalesFit, anchor_of, one_scale_only
from itemfair.data.groups import Grouped
from itemfair.data.item_groups import ItemSets, named_scales, named_sets
from itemfair.data.names import choose, find
from itemfair.data.responses import Responses
from itemfair.errors import ConvergenceWarning, InputError
from itemfair.models.specification import MIN_ITEMS, Specification
from itemfair.results.anchors import Anchor, check_anchor
from itemfair.selection.preparing import prepare


class SplitsIntoScales:
    """Makes a model's constructor return a `ScalesModel` of such models when it is given `scales`."""

    spec: Specification

    @property
    def grouped(self) -> Grouped:
        return self.spec.grouped

    def __new__(cls, *arguments: Any, scales: ItemSets | None = None, **options: Any) -> Self:
        if scales is None:
            return super().__new__(cls)
        return cast(Self, ScalesModel(cls, *arguments, scales=scales, **options))


class ScalesModel:
    """What ``DIFModel(..., scales=...)`` gives: an ordinary model of each scale, which ``model["name"]`` returns."""

    def __init__(self, declare: Callable[..., Any], data: Responses, *, scales: ItemSets, **options: Any) -> None:
        if options.get("selection") is not None:
            raise InputError("A selection is of one scale's items. Leave out scales=, and give it that scale's data.")
        # Whatever is wrong with the groups is said once, and not blamed on a scale.
        self.grouped = prepare(
            data, options.get("group"), options.get("reference"), turn=False, pooled=bool(options.get("pooled"))
        ).grouped
        self.models = {}
        for name, items in named_scales(scales, data, least=MIN_ITEMS).items():
            part = data.select(items=list(items))
            own = options | _item_options(options, data, part)
            with _naming(name):
                self.models[name] = declare(part, **own)

    def fit(self, *, anchor: Anchor = "robust", seed: int | None = None, **options: Any) -> ScalesFit:
        """Fit each scale in turn, with the options of `DIFModel.fit`. A list of anchor items needs some from each."""
        seed = secrets.randbits(32) if seed is None else seed
        anchors, fits = {}, {}
        for name, model in self.models.items():
            anchors[name] = anchor_of(anchor, name, model.spec.grouped.all_items, self.grouped.all_items)
            with _naming(name):
                check_anchor(anchors[name], model.spec)
        for name, model in self.models.items():
            with warnings.catch_warnings(), _naming(name):
                # The verdicts are given together below, but trouble during a run is told at once.
                warnings.filterwarnings("ignore", "NOT CONVERGED", ConvergenceWarning)
                fits[name] = model.fit(anchor=anchors[name], seed=seed, **options)
        fit = ScalesFit(fits)
        if not fit.convergence().ok:
            warnings.warn(repr(fit.convergence()), ConvergenceWarning, stacklevel=2)
        return fit

    def __getitem__(self, scale: str) -> Any:
        return self.models[find(scale, self.models, "scale")]

    def __getattr__(self, name: str) -> Any:
        raise one_scale_only("model", name, vars(self).get("models", {}))

    def __repr__(self) -> str:
        return "\n\n".join(f"Scale {name}. {model!r}" for name, model in self.models.items())


def _item_options(options: Mapping[str, Any], data: Responses, part: Responses) -> dict[str, Any]:
    """The options that name items, cut down to one scale's."""
    own, guessing, testlets = {}, options.get("guessing", "auto"), options.get("testlets", "auto")
    if isinstance(guessing, Mapping):
        floors = {item: floor for items, floor in guessing.items() for item in choose(items, data.items, "item")}
        own["guessing"] = {item: floors[item] for item in part.items if item in floors} or False
    if part.n_categories.min() > 2 >= data.n_categories.min():
        own["guessing"] = False
    if testlets and testlets != "auto":
        sets = named_sets(testlets, data, "testlets")
        inside = {name: [item for item in items if item in part.items] for name, items in sets.items()}
        own["testlets"] = {name: items for name, items in inside.items() if 1 < len(items) < len(part.items)} or False
    return own


@contextmanager
def _naming(scale: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In scale {scale!r}: {error}") from None
