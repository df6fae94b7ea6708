"""The one step between the answers and the model."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from itemfair.data.direction import ItemRest
from itemfair.data.groups import Grouped, split_groups
from itemfair.data.names import count, listing
from itemfair.data.questionnaires import is_questionnaire
from itemfair.data.responses import Responses
from itemfair.errors import InputError
from itemfair.models.settings import AUTO, Settings
from itemfair.models.specification import Specification
from itemfair.selection.direction import turned
from itemfair.selection.features import FEATURES, Features, choose_features
from itemfair.selection.passages import are_traits, choose_testlets, sets_in_words
from itemfair.selection.preparing import Prepared, prepare, reasons_against
from itemfair.selection.quick_fits import QuickFit, QuickFits
from itemfair.selection.record import Choice, Selection
from itemfair.selection.structure import Structure, find_structure

_RASCH = "Equal slopes ask for the Rasch model as it is."
_ADAPTIVE = "Items were chosen by ability, so their correlations cannot show it."


def select(data: Responses, grouping: Mapping[str, Any], settings: Settings, *, turn: bool) -> Specification:
    """The model with every "auto" settled, and its `selection`. `grouping` holds the options of `split_groups`.

    Copies go first, then direction, then scales, so that none of them is taken for a passage. Passages go before
    guessing, skew and random responders, which would otherwise make up for them.
    """
    prepared = prepare(data, **grouping, turn=turn)
    grouped, rest = prepared.grouped, ItemRest(prepared.grouped.data.scores)
    has_trait = grouped.adaptive or rest.share_a_trait(grouped.effective_sizes.sum() / len(grouped.codes))
    settled: dict[str, Any] = {name: False for name in ("testlets", *FEATURES) if getattr(settings, name) == AUTO}
    if settings.dif == AUTO:
        # Slopes that are all near zero cannot be compared, and would trap the sampler.
        curves = has_trait and settings.slopes == "free" and not settings.equal_variance
        settled["dif"] = "nonuniform" if curves else "uniform"
    _specification(grouped, settings, Selection(settled=settled))  # refuses a model that cannot be fitted, at once
    record = Selection(
        copies=prepared.copies,
        direction=prepared.direction,
        backwards=_backwards(grouped, rest, prepared.direction.reversed if not turn else ()),
        has_trait=has_trait,
        structure=structure_beside(grouped, settings),
        settled=settled,
    )
    plain = _specification(grouped, settings, record)

    fits = QuickFits(plain)
    testlets, with_testlets = _testlets(record.structure, settings, fits)
    features = _features(settings, record, fits, with_testlets)
    found = features.values | ({"testlets": with_testlets.surface.spec.testlets} if with_testlets else {})
    record = replace(
        record,
        choices=(*_about_items(prepared, record, turn), testlets, *features.choices),
        settled={name: found.get(name, value) for name, value in settled.items()},
        doubt=features.doubt,
    )
    return plain.changed(replace(settings, **record.settled), record)


def repeat(data: Responses, grouping: Mapping[str, Any], settings: Settings, record: Selection) -> Specification:
    """The model that an earlier selection made, with no search."""
    if not isinstance(record, Selection):
        raise InputError(f"selection={record!r} is not a selection. Give a model's or a fit's, as in fit.selection.")
    if isinstance(data, Responses) and (absent := [x for x in (*record.copies, *record.turned) if x not in data.items]):
        raise InputError(f"The selection names {listing(absent)}, which these data lack. Leave selection= out.")
    grouped = split_groups(data, **grouping, without=reasons_against(record.copies))
    to_turn = [item for item in record.turned if item in grouped.data.items and item not in data.turned]
    asked = [name for name in ("dif", "testlets", *FEATURES) if getattr(settings, name) == AUTO]
    if unsettled := [name for name in asked if name not in record.settled]:
        raise InputError(f"The selection was made with {unsettled[0]}= given. Give that option its value again.")
    settled = {name: record.settled[name] for name in asked}
    record = replace(record, settled=settled, structure=record.structure.among(grouped.data.items))
    return _specification(replace(grouped, data=turned(grouped.data, to_turn)), settings, record)


def structure_beside(grouped: Grouped, settings: Settings) -> Structure:
    """Whoever declares passages has said that they are not traits. One scale may be the items in none."""
    found, given = find_structure(grouped), settings.testlets
    declared = {item for items in given.values() for item in items} if isinstance(given, Mapping) else set()
    outside = [scale for scale in found.scales if 2 * len(declared.intersection(scale)) < len(scale)]
    return found if len(outside) > 1 else replace(found, scales=())


def _specification(grouped: Grouped, settings: Settings, record: Selection) -> Specification:
    return Specification(grouped, replace(settings, **record.settled), record)


def _backwards(grouped: Grouped, rest: ItemRest, left_reversed: tuple[str, ...]) -> tuple[str, ...]:
    """In a tie the total could point either way, and must point as it would have if the items had been turned."""
    if grouped.adaptive:
        return ()
    items = np.array(grouped.data.items)
    against = items[rest.directions < 0]
    if left_reversed and not np.isin(against, left_reversed).any():
        return left_reversed
    return tuple(against.tolist())


def _about_items(prepared: Prepared, record: Selection, turn: bool) -> Iterator[Choice]:
    if prepared.grouped.adaptive:
        yield from (Choice(name, "not looked for", False, _ADAPTIVE) for name in ("copies", "direction", "scales"))
        return
    copies, direction = prepared.copies, prepared.direction
    why = "Left out, as they would count twice." if copies else ""
    yield Choice("copies", listing(copies) if copies else "none", bool(copies), why)

    found, why = "none reversed", ""
    if direction.reversed:
        found, why = f"{listing(direction.reversed)} reversed", "Turned round." if turn else "Left as scored, as asked."
    if direction.tie_broken_by:
        why += f" As many run each way, so {listing(direction.tie_broken_by)}, the first by name, set the direction."
    yield Choice("direction", found, turn and bool(direction.reversed), why)

    if scales := record.structure.scales:
        yield Choice("scales", count(len(scales), "scale"), False, "Only proposed: declare them to analyse each.")
    else:
        yield Choice("scales", "one trait" if record.has_trait else "no clear common trait", False, "")


def _testlets(structure: Structure, settings: Settings, fits: QuickFits) -> tuple[Choice, QuickFit | None]:
    adaptive = fits.spec.grouped.adaptive
    found = "not looked for" if adaptive else sets_in_words(structure.sets)
    if settings.testlets != AUTO:
        return Choice("testlets", found, bool(settings.testlets), _as_given(settings.testlets)), None
    if adaptive or settings.slopes == "equal":
        return Choice("testlets", found, False, _ADAPTIVE if adaptive else _RASCH), None
    return choose_testlets(structure, fits)


def _features(settings: Settings, record: Selection, fits: QuickFits, base: QuickFit | None) -> Features:
    data, choices = fits.spec.data, {}
    for name in FEATURES:
        if (given := getattr(settings, name)) != AUTO:
            choices[name] = Choice(name, "not looked for", bool(given), _as_given(given))
        elif settings.slopes == "equal":
            choices[name] = Choice(name, "not looked for", False, _RASCH)
        elif are_traits(record.structure, data.n_categories):
            choices[name] = Choice(name, "not looked for", False, "Several traits in one model would pass for it.")
        elif name == "guessing" and (data.n_categories.min() > 2 or is_questionnaire(data, record.backwards)):
            choices[name] = Choice(name, "not looked for", False, "No item has a right answer to guess.")
    names = [name for name in FEATURES if name not in choices]
    if not names:
        return Features(list(choices.values()))
    if settings.guessing is True:
        # Floors that will be sampled must be free here too, or other features would make up for them.
        names = ["guessing", *names]
    found = choose_features(names, fits, base or fits.plain)
    choices = {each.feature: each for each in found.choices} | choices
    return replace(found, choices=[choices[name] for name in FEATURES])


def _as_given(value: Any) -> str:
    return "Used as declared." if value else "Switched off."
