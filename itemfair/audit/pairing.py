"""Lining up two sets of Responses, the human scores and the AI's, as Ratings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from itemfair.audit.influence import Cells
from itemfair.data.names import count, find, fold, label, listing
from itemfair.data.rating_columns import check_one_scale
from itemfair.data.ratings import Ratings
from itemfair.data.responses import Responses
from itemfair.data.survey import SurveyDesign
from itemfair.data.survey_columns import questions
from itemfair.errors import InputError

_UNRELATED = "If these are different people whose ids happen to be the same, pass design='independent'."


def match(
    human: Responses, ai: Responses, columns: Sequence[str], design: str | None
) -> tuple[Ratings, tuple[str, ...]]:
    """Both scorers' scores for everyone in either, with the group `columns`, and notes on how they were matched."""
    for name, data in (("human", human), ("ai", ai)):
        if not isinstance(data, Responses):
            raise InputError(
                f"{name} must be Responses, not {type(data).__name__}. Use Responses.from_wide(frame, items=..., "
                "person=...) or read_responses(path, ...). With a row per answer, give Ratings alone. "
                "For calibrations, use aidif.fit_aidif."
            )
    if unknown := [item for item in ai.items if item not in human.items]:
        spare = [item for item in human.items if item not in ai.items]
        raise InputError(
            f"The items do not match: the AI scores have {listing(unknown)}, which the human scores lack"
            + (f", while only the human scores have {listing(spare)}" if spare else "")
            + ". Items are matched by name: rename them or leave them out."
        )
    ai_rows, persons = _rows(human, ai, design)
    first, second = (np.full((len(persons), len(human.items)), np.nan, np.float32, order="F") for _ in range(2))
    for data, rows, table in ((human, slice(len(human.persons)), first), (ai, ai_rows, second)):
        for item, codes, scale in zip(data.items, data.scores.T, data.categories, strict=True):
            table[rows, human.items.index(item)] = np.array([*scale, np.nan], np.float32)[codes]
    if np.isnan(second).all():
        raise InputError("The AI scores are all missing. Check the item columns and the missing codes.")
    for j, item in enumerate(human.items):
        own, other = (scores[~np.isnan(scores)] for scores in (first[:, j], second[:, j]))
        if own.size and other.size and not (item in human.declared and item in ai.declared):
            check_one_scale(own, other, ("the human score", "the AI's"), f" for item {item!r}")

    covariates = _group_columns(human, ai, ai_rows, persons, list(columns))
    ratings = Ratings(
        first,
        {"AI": second},
        human.items,
        covariates,
        design=_survey(human, ai, ai_rows, len(persons)),
        exclusions=tuple(dict.fromkeys([*human.exclusions, *ai.exclusions])),
        missing_codes=human.missing_codes | ai.missing_codes,
    )
    _check_pairs(first, second, covariates.groupby(list(covariates)).ngroup().to_numpy())
    notes = questions(human.covariates, ratings.design)
    if design != "independent" and not (_has_ids(human) or _has_ids(ai)):
        notes.append("No id column was named, so people were matched by row.")
    return ratings, tuple(notes)


def _survey(human: Responses, ai: Responses, ai_rows: np.ndarray, n_people: int) -> SurveyDesign | None:
    """The survey design of whichever scores cover everyone."""
    if not (human.design or ai.design):
        return None
    if human.design and ai.design and len(human.persons) == n_people:
        own = human.design.select(ai_rows)
        if not np.allclose(own.weights, ai.design.weights, rtol=1e-4) or own.is_clustered != ai.design.is_clustered:
            raise InputError("The human and the AI scores have different survey designs. Declare it on one of them.")
    if human.design and len(human.persons) == n_people:
        return human.design
    if ai.design and len(ai.persons) == n_people:
        return ai.design.select(np.argsort(ai_rows))
    raise InputError(
        "A survey design must cover everyone in the audit, and these scores are of partly different people. Put both "
        "in one table with a row per answer, leaving a cell empty where a scorer gave no score, and declare the design "
        "there: Ratings.from_frame, or one file with --human-score and --ai-score."
    )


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
            raise InputError(
                f"The ids do not match: {name!r} differs between the human and the AI scores for "
                f"{count(int(differ.sum()), 'person')} (first: number {differ.argmax() + 1:,}). "
                f"Correct the ids or the groups. {_UNRELATED}"
            )
        columns[name] = np.where(values[0] != "", values[0], values[1])
        for scorer, known in (("human", columns[name][: len(human.persons)]), ("AI", columns[name][ai_rows])):
            if not (known != "").any():
                raise InputError(f"The {scorer} scores have no {name!r}, and none of their ids is in the other scores.")
    table = pd.DataFrame(columns, persons)
    table.attrs = ai.covariates.attrs | human.covariates.attrs
    return table


def _check_pairs(human: np.ndarray, ai: np.ndarray, codes: np.ndarray) -> None:
    """Refuse pairs that are not the same person, which would charge the groups' real difference to the scorer."""
    both = ~np.isnan(human + ai)
    totals = np.zeros((2, len(codes)))
    for j, present in enumerate(both.T):
        cells = Cells(codes, present, np.ones(len(codes)))
        totals += [cells.deviations(np.nan_to_num(scores[:, j])) for scores in (human, ai)]
    spread, n_twice = np.prod(np.linalg.norm(totals, axis=1)), int(both.any(axis=1).sum())
    if n_twice >= 40 and spread > 1e-6 and (r := totals[0] @ totals[1] / spread) < min(0.3, 3.5 / np.sqrt(n_twice)):
        raise InputError(
            f"The ids do not match the same people: for the {n_twice:,} ids in both, the human and AI totals "
            f"correlate {r:.2f}. Check the id column, and that no scale is reversed. {_UNRELATED}"
        )
