"""Answers scored by a human and by one or more AI scorers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data import frames
from itemfair.data.cells import tokens
from itemfair.data.exclusions import Exclusion
from itemfair.data.limits import check_size
from itemfair.data.names import choose, count, find, label, listing, text_codes
from itemfair.data.rating_columns import check_scales, control_codes, numbers
from itemfair.data.scoring import Range, declared_ranges
from itemfair.data.survey import SurveyDesign
from itemfair.data.survey_columns import Columns, questions, read_design
from itemfair.errors import InputError

MAX_SCORES = 200_000_000  # people x items x score columns, scored or not
MAX_SCORERS = 20
ONE_ITEM = "score"


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Human and AI scores of the same answers, for `audit_scoring`. Scores may be whole, half or continuous.

    Attributes
    ----------
    human : float array (person, item)
        NaN where there is no score.
    ai : dict of float array (person, item)
        Under each scorer's name.
    items : tuple of str
    covariates : pandas.DataFrame
        A row per person.
    second : float array (person, item) or None
        A second human's scores.
    controls : int array (person, item) or None
        A code for each combination of the columns `control_names`.
    writers : int array (person,) or None
        Whose answer each row is, if some people have several rows.
    design : SurveyDesign or None
    exclusions : tuple of Exclusion
    missing_codes : frozenset

    Examples
    --------
    >>> essays = pd.DataFrame({"h1": [3, 4, 2], "engine": [3.2, 3.7, 2.4], "gender": ["F", "M", "F"]})
    >>> ratings = fair.Ratings.from_frame(essays, human="h1", ai="engine")
    """

    human: NDArray[np.floating]
    ai: Mapping[str, NDArray[np.floating]]
    items: tuple[str, ...]
    covariates: pd.DataFrame
    second: NDArray[np.floating] | None = None
    controls: NDArray[np.int32] | None = None
    control_names: tuple[str, ...] = ()
    writers: NDArray[np.int64] | None = None
    design: SurveyDesign | None = None
    exclusions: tuple[Exclusion, ...] = ()
    missing_codes: frozenset[Any] = field(default_factory=frozenset)

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        human: str,
        ai: str | Sequence[str],
        person: str | None = None,
        second: str | None = None,
        item: str | None = None,
        controls: Columns = None,
        items: Columns = None,
        missing: Any = (),
        scores: Mapping[Any, float] | None = None,
        score_range: Range | Mapping[str, Range] | None = None,
        weights: str | None = None,
        cluster: Columns = None,
        strata: Columns = None,
        replicates: Columns = None,
    ) -> Ratings:
        """Read a frame with a row per answer. Other columns with one value per person become covariates.

        Parameters
        ----------
        frame : pandas.DataFrame
        human : str
            The column of human scores.
        ai : str or list of str
            A column for each AI scorer, on the human scores' scale. Names or globs.
        person : str, optional
            The id column. Without `item`, several answers of one person are a cluster.
        second : str, optional
            A second human's scores, given without sight of the others, and empty where there is none.
        item : str, optional
            The column of item or trait names, if each person has several scores. It needs `person`.
        controls : str or list of str, optional
            Categories, such as the prompt. Groups are compared only within each combination of them.
        items : str or list of str, optional
            The items to keep. By default all.
        missing : list, optional
            Codes for no score.
        scores : mapping, optional
            The score of each label, such as ``{"A": 4, "B": 3}``.
        score_range : (low, high), or a mapping of item or glob to that, optional
            The scale. Without it, a value far from the others, or an AI that seems to use another scale, is refused.
        weights, cluster, strata, replicates : optional
            The columns of a survey design, as in `Responses.with_design`.

        Examples
        --------
        >>> frame = pd.DataFrame({"h1": [3, 4, 2], "engine": [3.2, 3.7, 2.4], "gender": ["F", "M", "F"]})
        >>> Ratings.from_frame(frame, human="h1", ai="engine").items
        ('score',)
        """
        frame = frames.tidy(frame, person, item)
        person, item, second = (name and find(name, frame.columns) for name in (person, item, second))
        human, scorers = find(human, frame.columns), choose(ai, frame.columns)
        control_names = choose(controls or (), frame.columns)
        scored = [human, *scorers, *filter(None, [second])]
        _check_roles([*scored, *filter(None, [person, item]), *control_names], len(scorers))

        repeated = False
        if item:
            if not person:
                raise InputError("With item= (--item), name the column of person ids too, with person= (--person).")
            frame, who, which, ids, names, exclusions = frames.locate(frame, person, item, items)
            _check_one_row_each(frame, who * len(names) + which, person, item)
            covariates, varying = frames.per_person(frame.drop(columns=[person, item, *scored]), who, ids)
            exclusions += [Exclusion("column", "it varies within people", (name,)) for name in varying]
        else:
            if items:
                raise InputError("items= picks among the values of the item column. Name it with item= (--item).")
            who, which, names, exclusions = np.arange(len(frame)), np.zeros(len(frame), np.intp), [ONE_ITEM], []
            covariates = frame.drop(columns=scored).reset_index(drop=True)
            if person:
                codes = text_codes(frame[person])[0]
                repeated = codes.max() + 1 < np.count_nonzero(codes >= 0)
                covariates[person] = np.where(codes < 0, len(codes) + who, codes)
        _check_size(len(covariates), len(names), len(scored))

        def laid_out(values: NDArray, fill: float) -> NDArray:
            table = np.full((len(covariates), len(names)), fill, dtype=values.dtype, order="F")
            table[who, which] = values
            return table

        codes_for_none = tokens(missing)
        tables = {name: laid_out(numbers(frame[name], codes_for_none, scores), np.nan) for name in scored}
        check_scales(tables, human, scorers, names, dict(declared_ranges(score_range, names)))

        design = None
        kept: Any = slice(None)
        if repeated and not (cluster or replicates):
            cluster = person
        if weights or cluster or strata or replicates:
            design, spent = read_design(covariates, weights, cluster, strata, replicates)
            covariates = covariates.drop(columns=spent)
            if not design.weights.all():
                kept = design.weights > 0
                exclusions.append(Exclusion("person", "a weight of 0", tuple(map(label, covariates.index[~kept]))))
                design = design.select(kept)
        return cls(
            human=tables[human][kept],
            ai={name: tables[name][kept] for name in scorers},
            items=tuple(names),
            covariates=covariates.iloc[kept],
            second=tables[second][kept] if second else None,
            controls=laid_out(control_codes(frame[control_names]), 0)[kept] if control_names else None,
            control_names=tuple(control_names),
            writers=covariates[person].to_numpy()[kept] if repeated else None,
            design=design,
            exclusions=tuple(each for each in exclusions if each.names[0] not in control_names),
            missing_codes=frozenset(codes_for_none),
        )

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, sheet: str | int | None = None, encoding: str | None = None, **roles: Any
    ) -> Ratings:
        """Read a file with a row per answer, in any format that `read_responses` reads.

        Parameters
        ----------
        path : str or Path
        sheet, encoding
            As in `read_responses`.
        **roles
            The arguments of `from_frame`.

        Examples
        --------
        >>> Ratings.from_file("essays.csv", human="h1", ai=["v1", "v2"], second="h2")  # doctest: +SKIP
        """
        from itemfair.data.io.tables import read_cells, typed

        keys = [roles[role] for role in ("person", "item", "human") if roles.get(role)]
        cells = read_cells(path, columns=keys, sheet=sheet, encoding=encoding)
        ids = [find(roles[role], cells.columns) for role in ("person", "item") if roles.get(role)]
        scored = [name for role in ("human", "ai", "second") for name in choose(roles.get(role) or (), cells.columns)]
        # A score keeps its number even where the file gives every number a label.
        frame = typed(cells.drop(columns=scored), text=ids, labelled=True)
        for name, column in typed(cells[list(dict.fromkeys(scored))]).items():
            frame[name] = column.array
        return cls.from_frame(frame, **roles)

    def count_people(self, groups: NDArray, among: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many different people each group has `among` some rows. Groups are numbered from 0."""
        n_groups, own = groups.max() + 1, groups[among]
        if self.writers is not None:
            own = np.unique(self.writers[among] * n_groups + own) % n_groups
        return np.bincount(own, minlength=n_groups)

    def summary(self) -> str:
        """What was read: people, items, scorers, controls, the survey design and each exclusion."""
        scored = ~np.isnan(self.human)
        people = count(len(self.human), "person" if len(self.items) > 1 else "answer")
        lines = [f"{people}, {count(len(self.items), 'item')}." if len(self.items) > 1 else f"{people}."]
        if self.second is not None:
            twice = np.count_nonzero(scored & ~np.isnan(self.second))
            lines.append(f"A second human gave {twice:,} of the {scored.sum():,} scores again.")
        if self.control_names:
            lines.append(f"Groups are compared within each {' and '.join(self.control_names)}.")
        lines += [repr(self.design)] if self.design else []
        return "\n".join([*lines, *map(str, self.exclusions), *questions(self.covariates, self.design)])

    def __repr__(self) -> str:
        return f"Ratings: {self.summary()}\nAI scorers: {listing(self.ai)}."


def _check_roles(names: list[str], n_scorers: int) -> None:
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise InputError(f"Column {listing(twice)} is named for two roles. Give each score and id its own column.")
    if not 0 < n_scorers <= MAX_SCORERS:
        raise InputError(f"ai= names {n_scorers} columns. Name from 1 to {MAX_SCORERS} AI scorers.")


def _check_one_row_each(frame: pd.DataFrame, cells: NDArray, person: str, item: str) -> None:
    if (again := pd.Index(cells).duplicated()).any():
        row = frame.iloc[again.argmax()]
        raise InputError(
            f"{person} {label(row[person])} has duplicate rows for {item} {label(row[item])!r}. Keep one row for each "
            "person and item, with a second rater's scores in a column of their own. If people wrote several answers, "
            "give the answer's id as person= (--person) and the writer's as cluster= (--cluster)."
        )


def _check_size(n_people: int, n_items: int, n_columns: int) -> None:
    check_size(n_people, n_items)
    if n_people * n_items * n_columns > MAX_SCORES:
        raise InputError(
            f"{n_people:,} people by {count(n_items, 'item')} by {n_columns} scores is past the limit of "
            f"{MAX_SCORES:,}. If each person answers one of many prompts, give the prompt as controls= (--control) "
            "and leave out item=. Otherwise audit a random sample."
        )
