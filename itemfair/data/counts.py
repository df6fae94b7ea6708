"""What was read, in counts and words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

if TYPE_CHECKING:
    from itemfair.data.responses import Responses


def count_answers(data: Responses, codes: NDArray, labels: Sequence[str]) -> pd.DataFrame:
    """Columns item, group, score and people, given each person's position in `labels` (-1 for none)."""
    rows = []
    for g, group in enumerate(labels):
        scores = data.scores[codes == g]
        for j, scale in enumerate(data.categories):
            people = np.roll(np.bincount(scores[:, j] + 1, minlength=len(scale) + 1), -1)
            rows += [(j, data.items[j], group, *each) for each in zip((*scale, np.nan), people.tolist(), strict=True)]
    rows.sort(key=lambda row: row[0])
    return pd.DataFrame([row[1:] for row in rows], columns=["item", "group", "score", "people"])


def describe_scale(scale: tuple[float, ...]) -> str:
    """Such as "0 to 2 in half points", or "0 or 5"."""
    if len(scale) == 2 and scale[1] - scale[0] != 1:
        return f"{scale[0]:g} or {scale[1]:g}"
    return f"{scale[0]:g} to {scale[-1]:g}{' in half points' if any(score % 1 for score in scale) else ''}"
