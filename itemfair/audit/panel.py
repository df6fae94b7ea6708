"""One AI scorer's scores beside the humans', split by one group variable."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from itemfair.data.groups import group_codes
from itemfair.data.labels import JOIN
from itemfair.data.names import count, find, listing
from itemfair.data.ratings import Ratings
from itemfair.data.small_groups import FEWEST
from itemfair.data.survey import SurveyDesign
from itemfair.errors import InputError

# The tests rest on normal approximations, which need about this many answers from each group.
MIN_PEOPLE = 30
DESIGNS = ("paired", "partial", "independent")


@dataclass(frozen=True, eq=False)
class Variable:
    """Each person's group (-1 for none), and the groups' labels with the reference first."""

    name: str
    codes: np.ndarray
    labels: tuple[str, ...]
    read: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Panel:
    """Scores (person, item) are NaN where there is none, and where they could identify someone.

    `paired` and `twice` mark the answers whose agreement with the AI and with the second human may be shown.
    """

    scorer: str
    variable: Variable
    items: tuple[str, ...]
    human: np.ndarray
    ai: np.ndarray
    second: np.ndarray | None
    controls: np.ndarray | None
    survey: SurveyDesign | None
    paired: np.ndarray
    twice: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.human)) if self.survey is None else self.survey.weights

    @cached_property
    def ai_scored(self) -> np.ndarray:
        return ~np.isnan(self.ai).all(axis=0)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """People in each group with a human score on an AI-scored item, with an AI score, and with both."""
        codes, labels = self.variable.codes, self.variable.labels
        human, ai = (~np.isnan(scores)[:, self.ai_scored] for scores in (self.human, self.ai))
        people = {"human": human, "ai": ai, "both": human & ai} | (
            {} if self.second is None else {"second": self.twice}
        )
        counts = {name: np.bincount(codes + 1, mask.any(axis=1), len(labels) + 1) for name, mask in people.items()}
        return pd.DataFrame({"group": labels, **{name: each[1:].astype(int) for name, each in counts.items()}})

    @cached_property
    def design(self) -> str:
        human, ai, both = self.sizes[["human", "ai", "both"]].sum()
        return "independent" if both == 0 else "paired" if both == human == ai else "partial"

    @cached_property
    def sd(self) -> np.ndarray:
        """The SD of everyone's human scores on each item, and last on the total of the AI-scored items."""
        found, (total, answered) = [], np.zeros((2, len(self.human)))
        for scores, counts in zip(self.human.T, self.ai_scored, strict=True):
            present = ~np.isnan(scores) & (self.variable.codes >= 0)
            weights = self.weights * present
            weights /= max(weights.sum(), 1e-300)
            deviations = np.where(present, scores - weights @ np.nan_to_num(scores), 0.0)
            found.append(weights @ deviations**2)
            total += counts * deviations
            answered += counts * present
        weights = self.weights * (answered > 0)
        prorated = total * self.ai_scored.sum() / np.maximum(answered, 1)
        variance = np.array([*found, weights @ prorated**2 / max(weights.sum(), 1e-300)])
        return np.where(variance > 1e-20, np.sqrt(variance), np.nan)

    def read(self) -> list[str]:
        """Who scored whom, in sentences."""
        human, ai, both = self.sizes[["human", "ai", "both"]].sum()
        everyone = count(int(human + ai - both), "person")
        lines = {
            "paired": f"Paired design: all {everyone} were scored by both.",
            "partial": f"Partly double-scored: {both:,} of {everyone} were scored by both.",
            "independent": "Independent design: nobody was scored by both.",
        }
        if self.ai_scored.all():
            return [lines[self.design]]
        scored = np.array(self.items)[self.ai_scored]
        return [
            lines[self.design],
            f"The AI scored {len(scored)} of {count(len(self.items), 'item')}: {listing(scored)}.",
        ]


def variable(ratings: Ratings, columns: Sequence[str], reference: Any) -> Variable:
    """The groups that these columns make, crossed."""
    for each in ratings.exclusions:
        if each.kind == "column" and each.names[0] in columns and each.names[0] not in ratings.covariates:
            raise InputError(f"{each.names[0]!r} cannot be the group: {each.reason}. Give each person one value.")
    names = tuple(dict.fromkeys(find(name, ratings.covariates.columns) for name in columns))
    scored = np.any([~np.isnan(scores).all(axis=1) for scores in (ratings.human, *ratings.ai.values())], axis=0)
    codes, labels, notes = group_codes(ratings.covariates, names, reference, ratings.missing_codes, scored)
    name, sizes = JOIN.join(names), ratings.count_people(codes, codes >= 0)
    left_out = {"no scores": ~scored, f"no value for {name}": scored & (codes < 0)}
    read = [f"Left out {count(int(each.sum()), 'person')} ({why})." for why, each in left_out.items() if each.any()]
    if (small := sizes < FEWEST).any():
        read.append(
            f"Left out {count(int(small.sum()), 'group')} (fewer than {FEWEST} people, who could be recognised)."
        )
        if not small[0] and not small[1:].all():
            codes = np.append(np.where(small, -1, np.cumsum(~small) - 1), -1)[codes]
            labels, sizes = tuple(compress(labels, ~small)), sizes[~small]
    shown = [f"{each} {n:,}" if n >= FEWEST else each for each, n in zip(labels, sizes, strict=True)]
    read = [f"Groups by {name}: {shown[0]} (reference), {', '.join(shown[1:])}.", *notes, *read]
    if len(names) > 1:
        read.append("The group columns are crossed. To audit by each on its own, pass separately=True (--separately).")
    return Variable(name, codes, labels, tuple(read))


def panels(ratings: Ratings, variables: Sequence[Variable]) -> Iterator[Panel]:
    """A panel for each variable and scorer.

    The small-cell rule is applied to the scores themselves, and for all variables at once. Hiding a row of a table
    would not do, as it follows from everyone's row less the other groups', or from another variable's table.
    """

    def large(present: np.ndarray) -> np.ndarray:
        """The answers that are left once no group has some of an item's, but too few."""
        kept = np.array(present, order="F")
        for column in kept.T:
            before = len(column) + 1
            while (left := int(column.sum())) < before:
                before = left
                for each in variables:
                    small = ratings.count_people(each.codes + 1, column) < FEWEST
                    small[0] &= len(variables) > 1
                    column &= ~small[each.codes + 1]
        return kept

    def shown(scores: np.ndarray) -> np.ndarray:
        kept = large(present := ~np.isnan(scores))
        return scores if np.array_equal(kept, present) else np.where(kept, scores, np.nan)

    human, second = shown(ratings.human), ratings.second
    scorers = {}
    for scorer, scores in ratings.ai.items():
        ai = shown(scores)
        if np.isnan(ai).all():
            raise InputError(f"No group has {FEWEST} scores from {scorer} on any item, which is too few to audit.")
        paired = large(~np.isnan(human + ai))
        scorers[scorer] = ai, paired, np.zeros_like(paired) if second is None else large(paired & ~np.isnan(second))
    for each in variables:
        for scorer, (ai, *masks) in scorers.items():
            yield Panel(scorer, each, ratings.items, human, ai, second, ratings.controls, ratings.design, *masks)
