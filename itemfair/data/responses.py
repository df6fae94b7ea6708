"""Scored answers, with what is known about the people and the items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from itemfair.data import frames
from itemfair.data.counts import count_answers, describe_scale
from itemfair.data.exclusions import Exclusion
from itemfair.data.labels import crossed
from itemfair.data.names import choose, count, find, label, listing, positions_of
from itemfair.data.scoring import MISSING, Range, Rules, score
from itemfair.data.survey import SurveyDesign
from itemfair.data.survey_columns import Columns, questions, read_design
from itemfair.data.totals import totals
from itemfair.errors import InputError

__all__ = ["MISSING", "Exclusion", "Responses"]


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Scored answers of people to items.

    Attributes
    ----------
    scores : int8 array (person, item)
        Category codes from 0, and `MISSING` (-1) where there is no answer.
    items : tuple of str
    persons : pandas.Index
    categories : tuple of tuple of number
        For each item, the score that each code stands for: a right-or-wrong item's two scores, or else every
        score from its lowest to its highest, in steps of 1, or of 0.5 if it has half points.
    covariates : pandas.DataFrame
        A row per person, indexed by `persons`.
    features : pandas.DataFrame
        A row per item, indexed by `items`.
    exclusions : tuple of Exclusion
    design : SurveyDesign or None
        How the people were sampled, if that was declared.
    choices : int array (person, item) or None
        Kept if a key or `wrong` was given: the position of the answer in the item's `options` (0 if the item has no
        key), and `MISSING` where there is no answer, even if that was scored as wrong.
    options, key : mapping of item to tuple of str
        For the items that have a key, the answers that people gave and the right ones.
    reached : int16 array (person,) or None
        The number of items, in the order read, up to each person's last answer.
    positions : int16 array (item,) or None
        Each item's place in that order, from 0.
    missing_codes : frozenset
        The codes for no answer, which may stand in a group or a covariate too.
    declared : frozenset of str
        The items whose scale was given, by `score_range` or `scores`.
    turned : frozenset of str
        The items whose scores run the other way from the file's.

    Examples
    --------
    >>> frame = pd.DataFrame({"Q1": [1, 0, 1, 0], "Q2": [1, 1, 0, 0], "Q3": [1, 0, 0, 0], "sex": list("FMFM")})
    >>> list(fair.Responses.from_wide(frame, items="Q*").items)
    ['Q1', 'Q2', 'Q3']
    """

    scores: NDArray[np.int8]
    items: tuple[str, ...]
    persons: pd.Index
    categories: tuple[tuple[float, ...], ...]
    covariates: pd.DataFrame
    features: pd.DataFrame
    exclusions: tuple[Exclusion, ...] = ()
    design: SurveyDesign | None = None
    choices: NDArray[np.signedinteger] | None = None
    options: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    key: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    reached: NDArray[np.int16] | None = None
    positions: NDArray[np.int16] | None = None
    missing_codes: frozenset[Any] = frozenset()
    declared: frozenset[str] = frozenset()
    turned: frozenset[str] = frozenset()

    @classmethod
    def from_wide(
        cls,
        frame: pd.DataFrame,
        *,
        items: str | Sequence[str] | None = None,
        person: str | None = None,
        missing: Any = (),
        wrong: Any = (),
        key: Mapping[str, Any] | Sequence[Any] | None = None,
        reverse: str | Sequence[str] = (),
        score_range: Range | Mapping[str, Range] | None = None,
        scores: Mapping[Any, Any] | None = None,
        skip_unreached: bool = False,
        features: pd.DataFrame | None = None,
        weights: str | None = None,
        cluster: Columns = None,
        strata: Columns = None,
        replicates: Columns = None,
    ) -> Responses:
        """Read a frame with a row per person and a column per item. Other columns become covariates.

        Parameters
        ----------
        frame : pandas.DataFrame
        items : str or list of str, optional
            Names, globs such as "Q*", or ranges such as "Q1:Q20". It may be omitted when the items are the frame's
            one family of numbered columns.
        person : str, optional
            The id column. By default the frame's index.
        missing : list, optional
            Codes for no answer. Like empty cells they are ignored, not scored as wrong.
        wrong : list, optional
            Codes that get the lowest score, such as an omitted answer. "blank" stands for an empty cell.
        key : mapping of item to right answer, or a list in item order, optional
            Scores the options chosen as 0 or 1. "A|C" accepts either. Items with no key are read as scores.
        reverse : str or list of str, optional
            Items whose scale runs the other way.
        score_range : (low, high), or a mapping of item or glob to that, optional
            The valid scores. Without it, a value that stands apart from an item's other scores is refused.
        scores : mapping of value to score, optional
            Such as {"Disagree": 0, "Agree": 1}. In a value, ? stands for any character, so {"1?": 1, "7?": 0} reads
            two-digit codes. For some items only, nest it: {"Q1*": {"No": 0, "Yes": 1}}.
        skip_unreached : bool
            Leave the items after a person's last answer unscored, whatever `wrong` says.
        features : pandas.DataFrame, optional
            A row per item, named in a column `item` or in the index.
        weights, cluster, strata, replicates : optional
            The columns of a survey design, as in `with_design`.
        """
        rules = Rules(missing, wrong, key, reverse, score_range, scores, skip_unreached)
        data = cls._scored(frames.wide(frame, items, person), rules, features)
        return data.with_design(weights=weights, cluster=cluster, strata=strata, replicates=replicates)

    @classmethod
    def from_long(
        cls,
        frame: pd.DataFrame,
        *,
        person: str,
        item: str,
        response: str,
        items: str | Sequence[str] | None = None,
        missing: Any = (),
        wrong: Any = (),
        key: Mapping[str, Any] | Sequence[Any] | None = None,
        reverse: str | Sequence[str] = (),
        score_range: Range | Mapping[str, Range] | None = None,
        scores: Mapping[Any, Any] | None = None,
        skip_unreached: bool = False,
        features: pd.DataFrame | None = None,
        weights: str | None = None,
        cluster: Columns = None,
        strata: Columns = None,
        replicates: Columns = None,
    ) -> Responses:
        """Read a frame with a row per answer. People and items keep the order in which they first appear.

        Other columns become covariates if they hold one value per person, and features if one per item.

        Parameters
        ----------
        frame : pandas.DataFrame
        person, item, response : str
            The columns that hold the person's id, the item's name and the answer.
        items : str or list of str, optional
            The items to keep. By default all.
        missing, wrong, key, reverse, score_range, scores, skip_unreached, features
            As in `from_wide`. An answer with no row is always missing, even with ``wrong=["blank"]``.
        weights, cluster, strata, replicates
            As in `from_wide`.
        """
        rules = Rules(missing, wrong, key, reverse, score_range, scores, skip_unreached)
        data = cls._scored(frames.long(frame, person, item, response, items), rules, features)
        return data.with_design(weights=weights, cluster=cluster, strata=strata, replicates=replicates)

    @classmethod
    def _scored(cls, layout: frames.Layout, rules: Rules, features: pd.DataFrame | None) -> Responses:
        scored = score(layout.cells, layout.covariates, rules)
        scored["exclusions"] = layout.exclusions + scored["exclusions"]
        people, known = layout.covariates, layout.features
        data = cls(items=tuple(known.index), persons=people.index, covariates=people, features=known, **scored)
        if sums := tuple(data.items[j] for j in totals(data.scores, data.categories)):
            data = data.select(items=[item for item in data.items if item not in sums])
            data = replace(data, exclusions=(*data.exclusions, Exclusion("column", "a total of other items", sums)))
        return data if features is None else replace(data, features=frames.with_features(data.features, features))

    def with_design(
        self, *, weights: str | None = None, cluster: Columns = None, strata: Columns = None, replicates: Columns = None
    ) -> Responses:
        """Declare how the people were sampled, by naming covariates. Every method then honours it, or refuses.

        It takes the place of any design that was declared before.

        Parameters
        ----------
        weights : str, optional
            Sampling weights, on any scale. People with a weight of 0 are left out and counted.
        cluster : str or list of str, optional
            What was sampled first, such as the school, or the person if there are several rows for each.
            Several columns are crossed. An id need be unique only within its stratum.
        strata : str or list of str, optional
        replicates : str or list of str, optional
            Instead of `cluster` and `strata`: replicate weights such as "W_FSTR*", by a jackknife or Fay's balanced
            repeated replication, or a jackknife's zone and half, such as ``["JKZONE", "JKREP"]``.

        Examples
        --------
        >>> data.with_design(weights="TOTWGT", cluster="IDSCHOOL")  # doctest: +SKIP
        """
        if not (weights or cluster or strata or replicates):
            return self
        for name in (weights, cluster, strata):
            if name in self.items:
                raise InputError(f"The design's column {name!r} was read as an item. Leave it out of items=.")
            for each in self.exclusions:
                if each.kind == "column" and name in each.names and name not in self.covariates:
                    raise InputError(f"{name!r} cannot be in the design: {each.reason}. Give each person one value.")
        design, spent = read_design(self.covariates, weights, cluster, strata, replicates)
        data = replace(self, design=design, covariates=self.covariates.drop(columns=spent))
        if design.weights.all():
            return data
        unweighted = Exclusion("person", "a weight of 0", tuple(map(label, self.persons[design.weights == 0])))
        return replace(data.select(persons=design.weights > 0), exclusions=(*self.exclusions, unweighted))

    @property
    def n_categories(self) -> NDArray[np.int64]:
        """The number of score categories of each item."""
        return np.array([len(each) for each in self.categories], dtype=np.int64)

    @property
    def omitted(self) -> NDArray[np.bool_]:
        """(person, item): True where the person gave no answer, even if that was scored as wrong."""
        return (self.scores if self.choices is None else self.choices) == MISSING

    @property
    def unreached(self) -> NDArray[np.bool_]:
        """(person, item): True for the items after the person's last answer."""
        if self.reached is None or self.positions is None:
            return np.logical_and.accumulate(self.omitted[:, ::-1], axis=1)[:, ::-1]
        return self.positions >= self.reached[:, None]

    def counts(self, group: str | Sequence[str] | None = None) -> pd.DataFrame:
        """How many people have each score: a row per item, group and score, with a score of NaN for no answer.

        Examples
        --------
        >>> counts = fair.datasets.verbal_aggression().counts("gender")
        >>> counts.pivot(index=["item", "group"], columns="score", values="people")
        """
        names = [] if group is None else [group] if isinstance(group, str) else group
        columns = [find(name, self.covariates.columns) for name in names]
        return count_answers(self, *crossed(self.covariates, columns, self.missing_codes)[:2])

    def select(self, *, persons: ArrayLike | None = None, items: ArrayLike | None = None) -> Responses:
        """Keep some people or items, in the order given. Categories stay as they are.

        Parameters
        ----------
        persons : boolean mask, integer positions, or ids as text or as a pandas.Index
        items : boolean mask, integer positions, names or a glob
        """
        data = self
        if persons is not None:
            rows = positions_of(persons, self.persons, "person")
            data = replace(
                data,
                scores=data.scores[rows],
                persons=data.persons[rows],
                covariates=data.covariates.iloc[rows],
                design=data.design and data.design.select(rows),
                choices=None if data.choices is None else data.choices[rows],
                reached=None if data.reached is None else data.reached[rows],
            )
        if items is not None:
            wanted = choose(items, self.items, "item") if isinstance(items, str) else items
            columns = positions_of(wanted, pd.Index(self.items), "item")
            data = replace(
                data,
                scores=data.scores.take(columns, axis=1),
                items=tuple(self.items[j] for j in columns),
                categories=tuple(self.categories[j] for j in columns),
                features=data.features.iloc[columns],
                choices=None if data.choices is None else data.choices.take(columns, axis=1),
                positions=None if data.positions is None else data.positions[columns],
            )
        return data

    def without_ids(self) -> Responses:
        """The same data with people numbered from 1, in place of their ids."""
        persons = pd.RangeIndex(1, len(self.persons) + 1)
        exclusions = tuple(
            replace(each, names=("",) * len(each.names)) if each.kind == "person" else each for each in self.exclusions
        )
        return replace(self, persons=persons, covariates=self.covariates.set_axis(persons), exclusions=exclusions)

    def to_frame(self) -> pd.DataFrame:
        """A wide frame indexed by person: the covariates, then the scores as nullable numbers."""
        columns = {
            item: pd.array(scale).take(codes, allow_fill=True)
            for item, codes, scale in zip(self.items, self.scores.T, self.categories, strict=True)
        }
        return pd.concat([self.covariates.set_axis(self.persons), pd.DataFrame(columns, index=self.persons)], axis=1)

    def summary(self) -> str:
        """What was read: people, items, categories, missing answers and each exclusion."""
        scales = pd.Series([describe_scale(each) for each in self.categories]).value_counts()
        scored = ", ".join(f"{n:,} scored {scale}" for scale, n in scales.items())
        absent = int(np.count_nonzero(self.scores == MISSING))
        lines = [
            f"{count(len(self.persons), 'person')}, {count(len(self.items), 'item')} ({scored}).",
            f"Missing answers: {absent:,} ({absent / self.scores.size:.1%})." if absent else "No missing answers.",
        ]
        lines += [repr(self.design)] if self.design else []
        if turned := [item for item in self.items if item in self.turned]:
            lines.append(f"Reversed, so a high score here is a low one in the file: {listing(turned)}.")
        return "\n".join([*lines, *map(str, self.exclusions), *questions(self.covariates, self.design)])

    def __repr__(self) -> str:
        lines = [f"Responses: {self.summary()}"]
        for title, table in (("Covariates", self.covariates), ("Item features", self.features)):
            if len(table.columns):
                lines.append(f"{title}: {listing(table.columns)}.")
        return "\n".join(lines)
