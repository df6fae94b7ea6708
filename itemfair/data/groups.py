"""Splitting people into a reference group and focal groups, and leaving out what cannot be compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from itemfair.data.adaptive import is_adaptive
from itemfair.data.counts import count_answers
from itemfair.data.labels import JOIN, crossed, lacking
from itemfair.data.names import count, find, fold, label, listing, loose
from itemfair.data.responses import MISSING, Exclusion, Responses
from itemfair.errors import InputError

# One shared item cannot tell DIF from impact, and two cannot tell which of them is the unfair one.
MIN_LINK = 3
POOL = "the pool"
OTHERS = "the other groups"


@dataclass(frozen=True, eq=False, repr=False)
class Grouped:
    """Responses split into groups.

    Attributes
    ----------
    data : Responses
        What is left after exclusions, which are added to `data.exclusions`.
    columns : tuple of str
        The covariates that define the groups.
    labels : tuple of str
        The groups, reference first.
    codes : int array (person,)
        Each person's position in `labels`.
    testable : bool array (focal, item)
        False where that focal group never saw the item.
    untested : pandas.DataFrame
        Columns item, focal, note: every pair that gets no test, excluded items included.
    all_items : tuple of str
        Items in their original order, excluded ones too.
    notes : tuple of str
        Spellings of a label that were read as one.
    """

    data: Responses
    columns: tuple[str, ...]
    labels: tuple[str, ...]
    codes: NDArray[np.int64]
    testable: NDArray[np.bool_]
    untested: pd.DataFrame
    all_items: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @property
    def reference(self) -> str:
        return self.labels[0]

    @property
    def focal(self) -> tuple[str, ...]:
        return self.labels[1:]

    @property
    def pooled(self) -> bool:
        """Whether every group is focal, and the reference is their pool, which has no people of its own."""
        return self.reference == POOL and not (self.codes == 0).any()

    @cached_property
    def adaptive(self) -> bool:
        """Whether people's items were chosen by their ability, so that their totals cannot be compared."""
        return is_adaptive(self.data.scores, self.data.n_categories, self.codes)

    @property
    def sizes(self) -> pd.Series:
        """People in each group, reference first."""
        sizes = np.bincount(self.codes, minlength=len(self.labels))
        return pd.Series(sizes, index=pd.Index(self.labels, name="group"), name="people")

    @property
    def effective_sizes(self) -> NDArray[np.float64]:
        """How many people each group counts as in a fit: fewer than it has, if its weights are very uneven."""
        return self.sizes.to_numpy() / (self.data.design.discount if self.data.design else 1.0)

    @cached_property
    def answers(self) -> NDArray[np.int64]:
        """How many people answered, (group, item)."""
        answered = self.data.scores >= 0
        return np.array([answered[self.codes == g].sum(axis=0) for g in range(len(self.labels))])

    @cached_property
    def reference_saw(self) -> NDArray[np.bool_]:
        """False for each item that only focal groups answered. A pool has every item."""
        return (self.answers[0] > 0) | self.pooled

    @property
    def linked(self) -> NDArray[np.bool_]:
        """(focal, item): both that group and the reference group saw the item."""
        return self.testable & self.reference_saw

    @cached_property
    def against(self) -> NDArray[np.object_]:
        """(focal, item): the reference group or, if it never saw the item, the only other that did, or `OTHERS`."""
        against = np.full(self.testable.shape, self.reference, dtype=object)
        for level, item in np.argwhere(self.testable & ~self.reference_saw):
            others = [self.focal[other] for other in np.flatnonzero(self.testable[:, item]) if other != level]
            against[level, item] = others[0] if len(others) == 1 else OTHERS
        return against

    def counts(self) -> pd.DataFrame:
        """Answers by item, group and score, as `Responses.counts` gives them."""
        return count_answers(self.data, self.codes, self.labels)

    def summary(self) -> str:
        """What was read: people per group, items, categories, missing answers and each exclusion."""
        lines = self.data.summary().split("\n")
        if self.focal:
            sizes = [f"{name} {n:,}" for name, n in self.sizes.items()]
            first = "" if self.pooled else f"{sizes[0]} (reference), "
            lines.insert(1, f"Groups by {JOIN.join(self.columns)}: {first}{', '.join(sizes[1:])}.")
        for name, seen in zip(self.focal, self.testable, strict=True):
            if not seen.all():
                lines.append(f"Not tested for {name}, who never saw them: {listing(np.array(self.data.items)[~seen])}.")
        if unseen := np.array(self.data.items)[(self.testable.sum(axis=0) > 1) & ~self.reference_saw].tolist():
            lines.append(f"Never seen by {self.reference}, so compared among the other groups: {listing(unseen)}.")
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        return self.summary()


def split_groups(
    data: Responses,
    group: str | Sequence[str] | None,
    reference: Any = None,
    *,
    formulas: Sequence[str | None] = (),
    without: Mapping[str, str] | None = None,
    describing: bool = False,
    pooled: bool = False,
    among_focal: bool = False,
) -> Grouped:
    """Split people into groups, leaving out by name the people and items that cannot be compared.

    Parameters
    ----------
    data : Responses
    group : str, list of str or None
        The covariate that holds the groups. Several are crossed. None puts everyone in one group, "all".
    reference : label
        The reference group. For crossed groups, a label for each column, or the labels joined by " / ".
    formulas : list of str
        Formulas in the covariates. People who lack a value that one of them reads are left out.
    without : mapping of item to reason, optional
        Further items to leave out.
    describing : bool
        For descriptive statistics: keep the items that cannot be compared, and take the largest group as the
        reference if none is named.
    pooled : bool
        Make every group focal, against `POOL`.
    among_focal : bool
        Keep an item that the reference group never saw, if two or more focal groups did. It is for a method that puts
        all groups on one scale.
    """
    if not isinstance(data, Responses):
        raise InputError(
            f"Expected Responses, not {type(data).__name__}. Use Responses.from_wide(frame, items=...), "
            "Responses.from_long(...) or read_responses(path, ...)."
        )
    columns = _group_columns(data, group)
    reference, codes, found, notes = _read_groups(data.covariates, columns, reference, data.missing_codes)
    answered = data.scores.max(axis=1, initial=MISSING) != MISSING
    if not answered.any():
        raise InputError("Nobody answered any item. Check the item columns and the missing codes.")
    left_out = [_people(data, codes < 0, f"no value for {JOIN.join(columns)}")]
    for column in (column for formula in formulas if formula for column in _formula_columns(data, formula)):
        lack = (codes >= 0) & lacking(data.covariates[column], data.missing_codes)
        left_out.append(_people(data, lack, f"no value for {column}"))
        codes[lack] = -1
    left_out.append(_people(data, (codes >= 0) & ~answered, "no answers"))
    if (describing or pooled) and reference is None and (among := codes[(codes >= 0) & answered]).size:
        reference = found[np.bincount(among).argmax()]
    codes, labels = _reference_first(np.where(answered, codes, -1), found, columns, reference)
    if pooled:
        ordered = (POOL, *(name for name in found if name in labels))
        codes, labels = np.array([*(ordered.index(name, 1) for name in labels), -1])[codes], ordered

    seen, reasons = _item_faults(data, codes, labels, pooled, among_focal)
    if describing:
        reasons[:] = ""
    for item, reason in (without or {}).items():
        reasons[data.items.index(item)] = reason
    kept = reasons == ""
    names = np.array(data.items, dtype=object)
    left_out += [Exclusion("item", reason, tuple(names[reasons == reason])) for reason in dict.fromkeys(reasons[~kept])]
    if not kept.any():
        raise InputError(f"No item can be analysed. {' '.join(str(each) for each in left_out if each.names)}")
    if not describing:
        _check_links(seen[:, kept & (seen[0] | pooled)], labels)

    usable = data if kept.all() else data.select(items=kept)
    stays = codes >= 0
    if not kept.all():
        idle = stays & (usable.scores.max(axis=1) == MISSING)
        left_out.append(_people(data, idle, "answered only items that were left out"))
        stays &= ~idle
    usable = usable if stays.all() else usable.select(persons=stays)
    if usable.design:
        usable = replace(usable, design=usable.design.comparing(codes[stays], labels))
    untested = [
        (item, focal, reasons[j] or f"nobody in group {focal} answered it")
        for g, focal in enumerate(labels[1:], start=1)
        for j, item in enumerate(data.items)
        if not (kept[j] and seen[g, j])
    ]
    return Grouped(
        data=replace(usable, exclusions=(*data.exclusions, *(each for each in left_out if each.names))),
        columns=columns,
        labels=labels,
        codes=codes[stays],
        testable=seen[1:, kept],
        untested=pd.DataFrame(untested, columns=["item", "focal", "note"], dtype="str"),
        all_items=data.items,
        notes=notes,
    )


def group_codes(
    covariates: pd.DataFrame, columns: tuple[str, ...], reference: Any, missing_codes: frozenset, among: NDArray
) -> tuple[NDArray, tuple[str, ...], tuple[str, ...]]:
    """For any table of people: their groups (-1 for none, or if not `among`), the labels, and notes on spellings."""
    reference, codes, found, notes = _read_groups(covariates, columns, reference, missing_codes)
    return *_reference_first(np.where(among, codes, -1), found, columns, reference), notes


def _read_groups(
    covariates: pd.DataFrame, columns: tuple[str, ...], reference: Any, missing_codes: frozenset
) -> tuple[Any, NDArray, list[str], tuple[str, ...]]:
    reference = _value_labels(covariates, columns, reference)
    parts = reference if isinstance(reference, list | tuple) else [reference]
    keep = {each.strip() for part in parts for each in (fold(part), *fold(part).split("/"))} - {""}
    return reference, *crossed(covariates, columns, missing_codes, keep)


def _formula_columns(data: Responses, formula: str) -> list[str]:
    from itemfair.data.formula import columns_of  # formulaic is slow to import

    return columns_of(data.covariates, formula)


def _group_columns(data: Responses, group: str | Sequence[str] | None) -> tuple[str, ...]:
    asked = [] if group is None else list(group) if isinstance(group, list | tuple) else [group]
    for name in asked:
        if name in data.items:
            raise InputError(f"The group column {name!r} was read as an item. Leave it out of items=.")
        if name == data.persons.name and name not in data.covariates:
            raise InputError(f"{name!r} is the person id, so it cannot be the group. Name a column such as gender.")
        for each in data.exclusions:
            if each.kind == "column" and name in each.names and name not in data.covariates:
                raise InputError(f"{name!r} cannot be the group: {each.reason}. Give each person one value.")
    return tuple(dict.fromkeys(find(name, data.covariates.columns) for name in asked))


def _value_labels(covariates: pd.DataFrame, columns: tuple[str, ...], reference: Any) -> Any:
    """SPSS and Stata groups go by their value labels, and the reference may be given by its code instead."""
    parts = list(reference) if isinstance(reference, list | tuple) else [reference]
    if reference is None or len(parts) != len(columns):
        return reference
    labelled = [covariates.attrs.get("value_labels", {}).get(column, {}) for column in columns]
    return [
        part if label(part) in names.values() else names.get(label(part), part)
        for part, names in zip(parts, labelled, strict=True)
    ]


def _reference_first(
    codes: NDArray, labels: list[str], columns: tuple[str, ...], reference: Any
) -> tuple[NDArray, tuple[str, ...]]:
    if not columns:
        return codes, ("all",)
    name = JOIN.join(columns)
    present = [labels[g] for g in np.flatnonzero(np.bincount(codes[codes >= 0]))]
    if len(present) < 2:
        found = f"only one group, {present[0]!r}," if present else "no group"
        raise InputError(f"{name!r} has {found} among the people who answered. A comparison needs at least two.")
    if reference is None:
        raise InputError(f"Name the reference group with reference=. The groups in {name!r} are {listing(present)}.")
    wanted = JOIN.join(map(label, reference)) if isinstance(reference, list | tuple) else label(reference)
    matches = [each for each in present if loose(each) == loose(wanted)]
    matches = matches or [each for each in present if fold(each).replace(" ", "") == fold(wanted).replace(" ", "")]
    if len(matches) != 1:
        raise InputError(f"The reference group {wanted!r} is not in {name!r}, whose groups are {listing(present)}.")
    ordered = (matches[0], *(each for each in present if each != matches[0]))
    lookup = np.array([*(ordered.index(each) if each in ordered else -1 for each in labels), -1], dtype=np.int64)
    return lookup[codes], ordered


def _item_faults(
    data: Responses, codes: NDArray, labels: tuple[str, ...], pooled: bool, among_focal: bool
) -> tuple[NDArray, NDArray]:
    """Which groups saw each item, and why it cannot be analysed ("" if it can)."""
    highest = np.empty((len(labels), len(data.items)), dtype=np.int8)
    lowest = np.empty(highest.shape, dtype=np.uint8)
    for g in range(len(labels)):
        scores = data.scores[codes == g]
        highest[g] = scores.max(axis=0, initial=MISSING)
        lowest[g] = scores.view(np.uint8).min(axis=0, initial=255)  # unsigned, MISSING is largest
    seen = highest != MISSING
    reasons = np.full(len(data.items), "", dtype=object)
    alone = seen.sum(axis=0) < 2
    if pooled:
        reasons[alone] = "only one group answered it"
    elif among_focal and len(labels) > 2:
        reasons[alone & ~seen[0]] = f"only one group answered it, and not the reference group {labels[0]}"
    else:
        reasons[~seen[0]] = f"nobody in the reference group {labels[0]} answered it"
    reasons[highest.max(axis=0) == lowest.min(axis=0)] = "everyone has the same score"
    reasons[~seen.any(axis=0)] = "nobody answered it"
    return seen, reasons


def _check_links(seen: NDArray, labels: tuple[str, ...]) -> None:
    for focal, shared in zip(labels[1:], seen[1:].sum(axis=1), strict=True):
        if shared < MIN_LINK:
            raise InputError(
                f"Groups {labels[0]!r} and {focal!r} have {count(shared, 'usable item')} in common, which is no link: "
                f"telling an unfair item from a real difference takes at least {MIN_LINK} that both answered. "
                f"Add the linking items of the booklets, or leave out group {focal!r}."
            )


def _people(data: Responses, mask: NDArray, reason: str) -> Exclusion:
    return Exclusion("person", reason, tuple(map(label, data.persons[mask])))


def favours(flagged: pd.Series, ahead: ArrayLike) -> NDArray:
    """Whom each row favours, in words: the group that is `ahead` if the row is flagged."""
    return np.where(flagged.fillna(False), ahead, np.where(flagged.notna(), "neither", "not tested"))
