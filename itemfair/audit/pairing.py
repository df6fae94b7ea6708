"""Lining up the human and the AI scores by person and by item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemfair.checks import check_choice
from itemfair.data.groups import split_groups
from itemfair.data.names import count, find, fold, label, listing
from itemfair.data.responses import MISSING, Responses
from itemfair.errors import InputError

DESIGNS = ("paired", "partial", "independent")
# An AI scorer often leaves a rare end of the scale unused. Past this share of scores, the scales differ.
_RARE = 0.05
_UNRELATED = "If these are different people whose ids happen to be the same, pass design='independent'."


@dataclass(frozen=True, eq=False)
class Matched:
    """Both scorers' codes for the same rows of people and columns of items.

    Attributes
    ----------
    human, ai : int8 array (person, item)
        Scores minus `lowest`, and `MISSING` where that scorer gave none.
    lowest : int array (item,)
    ai_scored : bool array (item,)
    codes, labels
        Each person's group, and the groups' names with the reference first.
    read : tuple of str
        What was read, in sentences.
    """

    human: np.ndarray
    ai: np.ndarray
    items: tuple[str, ...]
    lowest: np.ndarray
    ai_scored: np.ndarray
    codes: np.ndarray
    labels: tuple[str, ...]
    columns: tuple[str, ...]
    design: str
    read: tuple[str, ...]

    @property
    def ai_version(self) -> np.ndarray:
        """The test as the AI scores it, with the human scores of the items that it leaves alone."""
        return np.where(self.ai_scored, self.ai, self.human)

    def sizes(self) -> pd.DataFrame:
        """People in each group with a human score on an AI-scored item, with an AI score, and with both."""
        human, ai = (scores[:, self.ai_scored] != MISSING for scores in (self.human, self.ai))
        people = {"human": human.any(axis=1), "ai": ai.any(axis=1), "both": (human & ai).any(axis=1)}
        counts = {name: np.bincount(self.codes[mask], minlength=len(self.labels)) for name, mask in people.items()}
        return pd.DataFrame({"group": self.labels, **counts})


def match(human: Responses, ai: Responses, group: str | Sequence[str], reference: Any, design: str | None) -> Matched:
    for name, data in (("human", human), ("ai", ai)):
        if not isinstance(data, Responses):
            raise InputError(
                f"{name} must be Responses, not {type(data).__name__}. Use Responses.from_wide(frame, items=..., "
                "person=...) or read_responses(path, ...). For calibrations, use aidif.fit_aidif."
            )
    if design is not None:
        check_choice("design", design, DESIGNS)
    if not group:
        raise InputError("Name the column that holds the groups with group=.")
    if unknown := [item for item in ai.items if item not in human.items]:
        spare = [item for item in human.items if item not in ai.items]
        raise InputError(
            f"The items do not match: the AI scores have {listing(unknown)}, which the human scores lack"
            + (f", while only the human scores have {listing(spare)}" if spare else "")
            + ". Items are matched by name: rename them or leave them out."
        )
    ai_rows, persons = _rows(human, ai, design)
    first, second, categories = _on_one_scale(human, ai, ai_rows, len(persons))
    covariates = _group_columns(human, ai, ai_rows, persons, [group] if isinstance(group, str) else list(group))

    either = np.where(first == MISSING, second, first)
    grouped = split_groups(
        Responses(either, human.items, persons, categories, covariates, human.features),
        group,
        reference,
        count_once=False,
    )
    rows = persons.get_indexer(grouped.data.persons)
    ai_scored = (second != MISSING).any(axis=0)
    if not ai_scored.any():
        raise InputError("The AI scores are all missing. Check the item columns and the missing codes.")
    first, second = first[rows], second[rows]
    n_twice, n_people = _check_pairs(first[:, ai_scored], second[:, ai_scored], grouped.codes, design)
    found = "independent" if n_twice == 0 else "paired" if n_twice == n_people else "partial"

    names = np.array(human.items)
    read = [*grouped.summary().split("\n"), *dict.fromkeys(map(str, [*human.exclusions, *ai.exclusions]))]
    read.append(
        {
            "paired": f"Paired design: all {count(n_people, 'person')} were scored by both.",
            "partial": f"Partly double-scored: {n_twice:,} of {count(n_people, 'person')} were scored by both.",
            "independent": "Independent design: nobody was scored by both.",
        }[found]
    )
    if n_twice and not (_has_ids(human) or _has_ids(ai)):
        read.append("No id column was named, so people were matched by row.")
    if not ai_scored.all():
        read.append(f"The AI scored {ai_scored.sum()} of {count(len(names), 'item')}: {listing(names[ai_scored])}.")
    lowest = np.array([scale[0] for scale in categories])
    arguments = grouped.codes, grouped.labels, grouped.columns, found, tuple(read)
    return Matched(first, second, human.items, lowest, ai_scored, *arguments)


def _has_ids(data: Responses) -> bool:
    numbered = any(data.persons.equals(pd.RangeIndex(start, start + len(data.persons))) for start in (0, 1))
    return data.persons.name is not None or not numbered


def _ids(data: Responses) -> pd.Index:
    if pd.api.types.is_integer_dtype(data.persons) or data.persons.dtype == "str":
        return data.persons.astype("str")
    return pd.Index([label(person) for person in data.persons], dtype="str")


def _rows(human: Responses, ai: Responses, design: str | None) -> tuple[np.ndarray, pd.Index]:
    """Where each AI-scored person goes in a list of everyone that starts with the human-scored, and that list."""
    n_human, n_ai = len(human.persons), len(ai.persons)
    if design == "independent":
        return np.arange(n_human, n_human + n_ai), pd.RangeIndex(n_human + n_ai)
    if not (_has_ids(human) or _has_ids(ai)) and n_human != n_ai:
        raise InputError(
            f"There are {n_human:,} rows of human scores and {n_ai:,} of AI scores, and no ids to match them by. Name "
            "the id column with person= (--person), or pass design='independent' if these are different people."
        )
    first, second = _ids(human), _ids(ai)
    rows = first.get_indexer(second)
    only_ai, only_human = second[rows < 0], first.delete(rows[rows >= 0])
    if len(only_ai) and len(only_human):
        loose_human, loose_ai = (
            ids.str.lower()
            .str.replace(r"\.0+$|[\s_-]", "", regex=True)
            .str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)
            for ids in (only_human, only_ai)
        )
        alike = loose_ai.isin(loose_human)
        # A few look-alikes are chance; most of one side is a change of format.
        if 2 * alike.sum() > min(len(only_ai), len(only_human)):
            example = only_human[loose_human == loose_ai[alike][0]][0]
            raise InputError(
                f"The ids do not match: {count(int(alike.sum()), 'id')} are written differently, such as {example!r} "
                f"in the human scores and {only_ai[alike][0]!r} in the AI scores. Write them the same way, or pass "
                "design='independent' if these are different people."
            )
    if design == "paired" and (len(only_ai) or len(only_human)):
        sides = [(name, ids) for name, ids in (("human", only_human), ("AI", only_ai)) if len(ids)]
        found = " ".join(f"Only in the {name} scores: {listing(ids, len(ids))}." for name, ids in sides)
        raise InputError(f"The ids do not match, as a paired design needs. {found} Correct them, or leave out design.")
    rows[rows < 0] = n_human + np.arange(len(only_ai))
    return rows, first.append(only_ai).rename(None)


def _on_one_scale(
    human: Responses, ai: Responses, ai_rows: np.ndarray, n_people: int
) -> tuple[np.ndarray, np.ndarray, tuple[tuple[int, ...], ...]]:
    first, second = np.full((2, n_people, len(human.items)), MISSING, dtype=np.int8)
    first[: len(human.persons)] = human.scores
    categories = list(human.categories)
    for column, (item, scale) in enumerate(zip(ai.items, ai.categories, strict=True)):
        j = human.items.index(item)
        second[ai_rows, j] = ai.scores[:, column]
        if scale != categories[j]:
            categories[j] = _common_scale(item, [(first[:, j], categories[j]), (second[:, j], scale)])
    return first, second, tuple(categories)


def _common_scale(item: str, scorers: list[tuple[np.ndarray, tuple[int, ...]]]) -> tuple[int, ...]:
    """The wider of two scales, if the other merely lacks its rare ends. The codes are moved onto it in place."""
    scored = [(codes, scale) for codes, scale in scorers if (codes != MISSING).any()] or scorers[:1]
    if len(scored) == 1:
        return scored[0][1]
    (narrow_codes, narrow), (wide_codes, wide) = sorted(scored, key=lambda each: len(each[1]))
    outside = ~np.isin(wide_codes[wide_codes != MISSING] + np.int64(wide[0]), narrow)
    if not set(narrow) <= set(wide) or (len(narrow) > 1 and (len(narrow) == 2 or outside.mean() > _RARE)):
        (_, human), (_, ai) = scorers
        raise InputError(
            f"The score ranges differ: item {item!r} runs from {human[0]} to {human[-1]} in the human scores and from "
            f"{ai[0]} to {ai[-1]} in the AI scores. Put both on one scale. If they are on one and a scorer never used "
            "part of it, read both with score_range= (--score-range)."
        )
    narrow_codes[narrow_codes != MISSING] += narrow[0] - wide[0]
    return wide


def _group_columns(
    human: Responses, ai: Responses, ai_rows: np.ndarray, persons: pd.Index, wanted: list[str]
) -> pd.DataFrame:
    """Everyone's group, from whichever scores give it."""
    columns = {}
    for asked in wanted:
        if asked in human.items:
            raise InputError(f"The group column {asked!r} was read as an item. Leave it out of items=.")
        name = find(asked, dict.fromkeys([*human.covariates, *ai.covariates]))
        values = np.full((2, len(persons)), "", dtype=object)
        keys = values.copy()
        for side, (data, rows) in enumerate([(human, np.arange(len(human.persons))), (ai, ai_rows)]):
            own = [each for each in data.covariates if fold(each) == fold(name)]
            if own:
                codes, levels = pd.factorize(data.covariates[name if name in own else own[0]])
                for table, read in ((values, label), (keys, fold)):
                    table[side, rows] = np.array([*map(read, levels), ""], dtype=object)[codes]
        if (differ := (keys != "").all(axis=0) & (keys[0] != keys[1])).any():
            row = differ.argmax()
            raise InputError(
                f"The ids do not match: {name!r} differs between the human and the AI scores for "
                f"{count(int(differ.sum()), 'person')} (first: id {persons[row]!r}, {values[0, row]!r} and "
                f"{values[1, row]!r}). Correct the ids or the groups. {_UNRELATED}"
            )
        columns[name] = np.where(values[0] != "", values[0], values[1])
        for scorer, known in (("human", columns[name][: len(human.persons)]), ("AI", columns[name][ai_rows])):
            if not (known != "").any():
                raise InputError(f"The {scorer} scores have no {name!r}, and none of their ids is in the other scores.")
    return pd.DataFrame(columns, persons)


def _check_pairs(human: np.ndarray, ai: np.ndarray, codes: np.ndarray, design: str | None) -> tuple[int, int]:
    """How many people were scored twice, and how many at all. Refuses pairs that are not the same person."""
    both = (human != MISSING) & (ai != MISSING)
    twice, n_people = both.any(axis=1), int((np.maximum(human, ai) != MISSING).any(axis=1).sum())
    if design in ("paired", "partial") and not twice.any():
        raise InputError(f"The ids do not match: nobody has both scores, as design={design!r} needs. Check the ids.")
    totals = np.zeros((2, len(codes)))
    for g in np.unique(codes[twice]):
        rows = twice & (codes == g)
        for side, scores in enumerate((human[rows], ai[rows])):
            means = np.sum(scores * both[rows], axis=0) / np.maximum(both[rows].sum(axis=0), 1)
            totals[side, rows] = np.sum(scores * both[rows], axis=1) - both[rows] @ means
    # Pairing strangers would charge the groups' whole difference in ability to the scorer.
    spread, n_twice = np.prod(np.linalg.norm(totals, axis=1)), int(twice.sum())
    if n_twice >= 40 and spread > 1e-6 and (r := totals[0] @ totals[1] / spread) < min(0.3, 3.5 / np.sqrt(n_twice)):
        raise InputError(
            f"The ids do not match the same people: for the {n_twice:,} ids in both, the human and AI totals "
            f"correlate {r:.2f}. Check the id column, and that no scale is reversed. {_UNRELATED}"
        )
    return n_twice, n_people
