"""Passages: how much their items depend on each other, and whether one is unfair as a whole (bundle DIF)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from itemfair.data.groups import favours
from itemfair.errors import InputError
from itemfair.findings import Finding
from itemfair.results.intervals import summarise
from itemfair.results.posterior import Posterior
from itemfair.results.score_gaps import ScoreGaps
from itemfair.results.verdicts import cutoffs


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
    spec, names = gaps.posterior.spec, list(_testlets(gaps.posterior))
    members = (spec.testlet_codes[:, None] == np.arange(len(names))).astype(float)
    n_items = (spec.grouped.testable @ members).ravel()
    shifts = np.nan_to_num(gaps.posterior.anchored(gaps.anchor).values["dif"]) @ members
    table = pd.MultiIndex.from_product([spec.grouped.focal, names], names=["focal", "testlet"]).to_frame(index=False)
    table = table[["testlet", "focal"]].assign(n_items=n_items.astype(int))
    figures = summarise((gaps.signed @ members)[None], "points", gaps.ci_prob)
    figures["dif"] = shifts.mean(axis=(0, 1)).ravel() / np.maximum(n_items, 1)
    table = table.join(figures[n_items > 0])
    table["flagged"] = (table["lower"] * table["upper"] > 0).astype("boolean").where(n_items > 0)
    return table.assign(
        favours=favours(table["flagged"], np.where(table["points"] > 0, table["focal"], spec.grouped.reference))
    )


def bundle_findings(gaps: ScoreGaps) -> Iterator[Finding]:
    """The passages whose gap is clear under one error rate for all groups, and more than one item's negligible gap."""
    spec, table = gaps.posterior.spec, bundle_table(gaps)
    rate = (1 - gaps.ci_prob) / len(spec.grouped.focal)
    table = table[table["flagged"].fillna(False) & (table["points"].abs() > -ndtri(rate / 2) * table["sd"])]
    negligible = pd.Series(cutoffs(spec)[0], spec.data.items)
    for row in table.to_dict("records"):
        items = spec.testlets[row["testlet"]]
        if abs(row["points"]) > negligible[list(items)].mean():
            figures = {name: row[name] for name in ("testlet", "points", "lower", "upper")}
            yield Finding(
                "bundle_gap",
                items=items,
                groups=(row["focal"], spec.grouped.reference),
                ci_prob=gaps.ci_prob,
                **figures,
            )


def _testlets(posterior: Posterior) -> dict[str, tuple[str, ...]]:
    if not posterior.spec.testlets:
        raise InputError("This model has no testlets. Name each passage's items, as in testlets={'P1': 'R432*'}.")
    return posterior.spec.testlets
