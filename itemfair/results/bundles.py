"""Passages: how much their items depend on each other, and whether one is unfair as a whole (bundle DIF)."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.groups import favours
from itemfair.errors import InputError
from itemfair.findings import Finding
from itemfair.results.effect_sizes import leaning_sets
from itemfair.results.intervals import summarise
from itemfair.results.item_sets import item_sets
from itemfair.results.posterior import Posterior
from itemfair.results.score_gaps import ScoreGaps
from itemfair.results.set_gaps import compared_items, compared_with, set_gap

_NO_TESTLETS = "This model has no testlets. Name each passage's items, as in testlets={'P1': 'R432*'}."


def testlet_table(posterior: Posterior, ci_prob: float) -> pd.DataFrame:
    testlets = _testlets(posterior)
    names = pd.DataFrame({"testlet": list(testlets), "items": [", ".join(items) for items in testlets.values()]})
    return names.join(summarise(_testlet_sds(posterior), "testlet_sd", ci_prob))


def _testlet_sds(posterior: Posterior) -> NDArray:
    """(chain, draw, testlet): a set's loadings on its factor, over its slopes on ability."""
    if "testlet_sd" in posterior.sampled:
        return posterior.sampled["testlet_sd"]
    spec, curves = posterior.spec, posterior.parameters(posterior.spaced(2000), by_group=True)
    members = spec.testlet_codes[:, None] == np.arange(len(spec.testlets))
    return (np.abs(curves.testlet_slope[:, 0]) @ members / (np.abs(curves.slope[:, 0]) @ members))[None]


def bundle_table(gaps: ScoreGaps) -> pd.DataFrame:
    """See `DIFFit.bundle_dif`."""
    grouped, sets = gaps.posterior.spec.grouped, item_sets(gaps.posterior.spec)
    if not sets:
        raise InputError(_NO_TESTLETS)
    shifts = gaps.posterior.anchored(gaps.anchor).values["dif"].mean(axis=(0, 1))
    leaning = {(lean.focal, lean.name) for lean in leaning_sets(gaps)}
    rows, draws = [], []
    for (level, focal), each in product(enumerate(grouped.focal), sets):
        members = compared_items(grouped, level, each)
        shift = shifts[level, members].mean() if len(members) else np.nan
        against = compared_with(grouped, level, members)
        rows.append((each.name, focal, len(members), shift, against, (focal, each.name) in leaning))
        draws.append(set_gap(gaps, level, members, each.unmodelled_sd))
    facts = pd.DataFrame(rows, columns=["testlet", "focal", "n_items", "dif", "against", "leans"])
    tested = facts["n_items"] > 0
    figures = summarise(np.column_stack(draws)[None], "points", gaps.ci_prob)
    table = facts[["testlet", "focal", "n_items"]].join(figures[tested]).assign(dif=facts["dif"])
    table["flagged"] = (table["lower"] * table["upper"] > 0).astype("boolean").where(tested)
    table["favours"] = favours(table["flagged"], np.where(table["points"] > 0, table["focal"], facts["against"]))
    return table.assign(against=facts["against"], leans=facts["leans"].astype("boolean").where(tested))


def bundle_findings(gaps: ScoreGaps) -> Iterator[Finding]:
    """One for each set that leans as a whole in a focal group."""
    for lean in leaning_sets(gaps):
        yield Finding(
            "bundle_gap",
            items=lean.items,
            groups=(lean.focal, lean.against),
            testlet=lean.name,
            points=lean.points,
            lower=lean.lower,
            upper=lean.upper,
            rival_points=lean.rival_points,
            ci_prob=gaps.ci_prob,
        )


def _testlets(posterior: Posterior) -> dict[str, tuple[str, ...]]:
    if not posterior.spec.testlets:
        raise InputError(_NO_TESTLETS)
    return posterior.spec.testlets
