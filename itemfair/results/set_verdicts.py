"""What the sets do to their items' verdicts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from itemfair.findings import REVIEW, UNKNOWN
from itemfair.results.leans import Lean
from itemfair.results.score_gaps import ScoreGaps
from itemfair.results.set_comparisons import SetComparison, set_comparisons
from itemfair.results.set_shifts import Departure
from itemfair.results.verdicts import DOUBTFUL, WHOLE_SET

# Of the error rate. In a set that does not lean, departure is tested beside the item's own shift, not in its place.
_SECOND_TEST = 0.1


def with_sets(table: pd.DataFrame, gaps: ScoreGaps, leans: Sequence[Lean]) -> pd.DataFrame:
    """An item that shares its set's lean is neither sent to review nor cleared. One that departs goes to review."""
    leaning = {(lean.focal, lean.name) for lean in leans}
    others = [each for each in set_comparisons(gaps, table) if (each.focal, each.item_set.name) not in leaning]
    table = table.copy()
    table.insert(list(table).index("verdict"), "set", pd.Series(index=table.index, dtype="str"))
    table.insert(list(table).index("verdict"), "departure", np.nan)
    for lean in leans:
        table.loc[lean.rows(table), ["set", "verdict", "borderline"]] = lean.name, WHOLE_SET, False
        _send_to_review(table, lean.departing, lean.name, lean.focal, lean.against)
    for each in others:
        _send_to_review(table, _hidden_by_the_anchor(each), each.item_set.name, each.focal, each.against)
    return table


def _hidden_by_the_anchor(comparison: SetComparison) -> dict[str, Departure]:
    """In a set that does not lean, the undecided items that stand out from most of it, away from no gap.

    Sets that lean leave the anchor vague, and with it every item's shift. Within a set, the anchor cancels.
    """
    departing = comparison.departing(_SECOND_TEST)
    if 2 * len(departing) >= len(comparison.members):
        return {}
    found = {}
    for item, departure in departing.items():
        shift = comparison.shifts(comparison.rows.index.get_indexer(pd.Index([item])))[0].mean()
        if comparison.rows.loc[item, "verdict"] in (UNKNOWN, DOUBTFUL) and abs(shift) > abs(shift - departure.shift):
            found[item] = departure
    return found


def _send_to_review(table: pd.DataFrame, departing: dict[str, Departure], name: str, focal: str, against: str) -> None:
    for item, departure in departing.items():
        calls = {
            "set": name,
            "departure": departure.shift,
            "verdict": REVIEW,
            "flagged": True,
            "significant": True,
            "borderline": departure.margin < 1,
            "favours": focal if departure.shift < 0 else against,
        }
        table.loc[(table["focal"] == focal) & (table["item"] == item), list(calls)] = list(calls.values())
