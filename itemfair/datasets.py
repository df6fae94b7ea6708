"""Bundled data sets. Their credits are in data/bundled/README.md."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from itemfair.data.responses import Responses

BUNDLED = Path(__file__).with_name("data") / "bundled"


def verbal_aggression(*, ordinal: bool = False) -> Responses:
    """Self-reports of verbal aggression: 316 people (243 F, 73 M) by 24 items.

    The covariates are `gender` and `anger` (trait anger). The item features are `mode` (want, do), `btype` (curse,
    scold, shout) and `situ` (other or self to blame), each with its baseline first.

    Parameters
    ----------
    ordinal : bool
        Keep the answers no (0), perhaps (1) and yes (2). By default perhaps and yes both score 1.

    References
    ----------
    De Boeck, P. and Wilson, M. (eds., 2004). Explanatory Item Response Models. Springer.
    Taken from `aggression` in the R package edstan (BSD 3-clause).
    """
    data = Responses.from_wide(pd.read_csv(BUNDLED / "verbal_aggression.csv"), items="S*", person="id")
    features = pd.read_csv(BUNDLED / "verbal_aggression_items.csv", index_col="item")
    data = replace(data, features=features.apply(lambda column: column.astype(pd.CategoricalDtype(column.unique()))))
    if ordinal:
        return data
    return replace(data, scores=np.minimum(data.scores, 1), categories=((0, 1),) * len(data.items))
