"""Telling a questionnaire from a test of ability, whose answers can be right, wrong or guessed."""

from collections.abc import Collection

import numpy as np

from itemfair.data.responses import Responses

_RATINGS = 0.75  # the share of items with more than two scores. An exam mixes partial credit with right or wrong.
_FEWEST_REVERSED, _REVERSED_SHARE = 3, 0.15  # fewer may be miskeyed


def is_questionnaire(data: Responses, backwards: Collection[str] = ()) -> bool:
    """Whether the items are ratings, or are worded both ways. `backwards` names reversed items that were not turned."""
    if data.key:
        return False
    n_reversed = sum(item in data.turned or item in backwards for item in data.items)
    both_ways = n_reversed >= max(_FEWEST_REVERSED, _REVERSED_SHARE * len(data.items))
    return both_ways or bool(np.mean(data.n_categories > 2) >= _RATINGS)
