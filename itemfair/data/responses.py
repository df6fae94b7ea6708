"""Scored answers, with what is known about the people and the items."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from itemfair.data.names import choose, count, find, listing
from itemfair.errors import InputError

MISSING = -1


@dataclass(frozen=True)
class Exclusion:
    """People, items, rows or columns that were left out, and why."""

    kind: Literal["person", "item", "row", "column"]
    reason: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        # People are counted and never named, because this sentence goes into reports.
        named = "" if self.kind == "person" else f": {listing(self.names)}"
        return f"Left out {count(len(self.names), self.kind)} ({self.reason}){named}."


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Scored answers of people to items.

    Attributes
    ----------
    scores : int8 array (person, item)
        Category codes from 0, and `MISSING` (-1) where there is no answer.
    items : tuple of str
    persons : pandas.Index
    categories : tuple of tuple of int
        For each item, the score that each code stands for: every integer from its lowest score to its highest.
    covariates : pandas.DataFrame
        A row per person, indexed by `persons`.
    features : pandas.DataFrame
        A row per item, indexed by `items`.
    exclusions : tuple of Exclusion
    """

    scores: NDArray[np.int8]
    items: tuple[str, ...]
    persons: pd.Index
    categories: tuple[tuple[int, ...], ...]
    covariates: pd.DataFrame
    features: pd.DataFrame
    exclusions: tuple[Exclusion, ...] = ()

    @classmethod
    def from_wide(
        cls, frame: pd.DataFrame, *, items: str | Sequence[str], person: str | None = None, missing: Any = ()
    ) -> Responses:
        """Read a frame with a row per person and a column per item."""
        names = choose(items, frame.columns)
        if person is not None:
            frame = frame.set_index(find(person, frame.columns))
        values = frame[names].astype(float).to_numpy(copy=True)
        values[np.isin(values, list(missing))] = np.nan
        low = np.where(np.isnan(values), np.inf, values).min(axis=0)
        low[np.isinf(low)] = 0
        scores = np.nan_to_num(values - low, nan=MISSING).astype(np.int8, order="C")
        top = np.maximum(scores.max(axis=0), 0)
        categories = tuple(tuple(range(int(a), int(a) + int(b) + 1)) for a, b in zip(low, top, strict=True))
        features = pd.DataFrame(index=pd.Index(names, name="item"))
        return cls(scores, tuple(names), frame.index, categories, frame.drop(columns=names), features)

    @classmethod
    def from_long(cls, frame: pd.DataFrame, *, person: str, item: str, response: str, missing: Any = ()) -> Responses:
        """Read a frame with a row per answer."""
        rest = frame.drop(columns=[person, item, response])
        by_person, by_item = rest.groupby(frame[person], sort=False), rest.groupby(frame[item], sort=False)
        covariates = by_person.first().loc[:, by_person.nunique().max() <= 1]
        features = by_item.first().loc[:, by_item.nunique().max() <= 1]
        wide = frame.pivot(index=person, columns=item, values=response).loc[covariates.index, features.index]
        data = cls.from_wide(wide.join(covariates), items=list(features.index), missing=missing)
        return replace(data, features=features)

    @property
    def n_categories(self) -> NDArray[np.int64]:
        """The number of score categories of each item."""
        return np.array([len(each) for each in self.categories], dtype=np.int64)

    def select(self, *, persons: ArrayLike | None = None, items: ArrayLike | None = None) -> Responses:
        """Keep some people or items, in the order given. Categories stay as they are.

        Parameters
        ----------
        persons : boolean mask, integer positions, or ids as text or as a pandas.Index
        items : boolean mask, integer positions, names or a glob
        """
        data = self
        if persons is not None:
            rows = _positions(persons, self.persons, "person")
            data = replace(
                data, scores=data.scores[rows], persons=data.persons[rows], covariates=data.covariates.iloc[rows]
            )
        if items is not None:
            wanted = choose(items, self.items, "item") if isinstance(items, str) else items
            columns = _positions(wanted, pd.Index(self.items), "item")
            data = replace(
                data,
                scores=data.scores.take(columns, axis=1),
                items=tuple(self.items[j] for j in columns),
                categories=tuple(self.categories[j] for j in columns),
                features=data.features.iloc[columns],
            )
        return data

    def to_frame(self) -> pd.DataFrame:
        """A wide frame indexed by person: the covariates, then the scores as nullable integers."""
        columns = {
            item: pd.arrays.IntegerArray(codes.astype(np.int64) + scale[0], codes == MISSING)
            for item, codes, scale in zip(self.items, self.scores.T, self.categories, strict=True)
        }
        return pd.concat([self.covariates.set_axis(self.persons), pd.DataFrame(columns, index=self.persons)], axis=1)

    def summary(self) -> str:
        """What was read: people, items, categories, missing answers and each exclusion."""
        scales = pd.Series([f"{each[0]} to {each[-1]}" for each in self.categories]).value_counts()
        scored = ", ".join(f"{n:,} scored {scale}" for scale, n in scales.items())
        absent = int(np.count_nonzero(self.scores == MISSING))
        lines = [
            f"{count(len(self.persons), 'person')}, {count(len(self.items), 'item')} ({scored}).",
            f"Missing answers: {absent:,} ({absent / self.scores.size:.1%})." if absent else "No missing answers.",
        ]
        return "\n".join([*lines, *map(str, self.exclusions)])

    def __repr__(self) -> str:
        lines = [f"Responses: {self.summary()}"]
        for title, table in (("Covariates", self.covariates), ("Item features", self.features)):
            if len(table.columns):
                lines.append(f"{title}: {listing(table.columns)}.")
        return "\n".join(lines)


def _positions(wanted: Any, index: pd.Index, what: str) -> NDArray[np.intp]:
    values = np.asarray(wanted)
    if values.dtype == bool:
        if values.shape != (len(index),):
            raise InputError(f"The mask has {values.size:,} values for {count(len(index), what)}.")
        return np.flatnonzero(values)
    if not isinstance(wanted, pd.Index) and (values.dtype.kind in "iu" or not values.size):
        return values.astype(np.intp)
    positions = index.get_indexer(values)
    if (positions < 0).any():
        raise InputError(f"There is no {what} {listing(values[positions < 0])}.")
    return positions
