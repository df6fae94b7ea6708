"""DIF by the terms of `dif_by`, with its size and a verdict."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.errors import InputError
from itemfair.findings import REVIEW
from itemfair.results.anchors import Anchor
from itemfair.results.curves import Curves
from itemfair.results.design_effects import with_design_effect
from itemfair.results.dif_tables import dif_table
from itemfair.results.intervals import summarise
from itemfair.results.item_tests import n_comparisons, shift_margin, spread_over
from itemfair.results.keying import keying
from itemfair.results.posterior import Posterior, pooled
from itemfair.results.verdicts import LATENT_NEGLIGIBLE, Evidence, cutoffs, judge, under_both


def covariate_table(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> pd.DataFrame:
    """See `DIFFit.dif_by`."""
    _check(posterior)
    table = _table(posterior, anchor, ci_prob, fdr, None)
    doubted = table["term"].isin(list(posterior.anchored(anchor).doubts))
    if doubted.any():
        one, other = (_table(posterior, anchor, ci_prob, fdr, camp)["verdict"].array for camp in (0, 1))
        table["verdict"] = table["verdict"].mask(doubted, under_both(one, other))
        table.loc[table["verdict"] == REVIEW, "significant"] = True
    return with_design_effect(table, posterior, "dif_by_centred")


def covariate_impact(posterior: Posterior, anchor: Anchor | None, ci_prob: float) -> pd.DataFrame:
    """Each term's effect on ability, per unit."""
    _check(posterior)
    terms = pd.DataFrame({"term": posterior.spec.coords["by"]})
    return terms.join(summarise(posterior.anchored(anchor).values["impact_by"], "estimate", ci_prob))


def _table(
    posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None, camp: int | None
) -> pd.DataFrame:
    spec, anchored = posterior.spec, posterior.anchored(anchor, camp)
    assert spec.dif_by is not None
    table, span = (
        dif_table(posterior, "dif_by", anchor, ci_prob, fdr, camp).rename(columns={"dif_by": "dif"}),
        spec.dif_by.span,
    )

    def rows(values: NDArray) -> NDArray:
        return spread_over(
            np.broadcast_to(values, anchored.error["dif_by"].shape), spec.data.items, spec.grouped.all_items
        )

    shifts = pooled(anchored.values["dif_by"]) * span[:, None]
    points, negligible = -shifts * _points_per_shift(Curves(posterior, anchor, camp)), cutoffs(spec)[0]
    latent = np.abs(shifts) / spec.settings.unit
    p_negligible, p_trivial = (
        rows(((np.abs(points) < share * negligible) & (latent < share * LATENT_NEGLIGIBLE)).mean(axis=0))
        for share in (1, 0.5)
    )
    rate = (1 - ci_prob) / np.tile(n_comparisons(posterior), len(span))
    margin = shift_margin(table, "dif", rows(anchored.error["dif_by"]), rate, ci_prob, posterior)
    tested, named = table["flagged"].notna().to_numpy(), posterior.anchor(anchor)
    evidence = Evidence(
        tested=tested,
        flagged=table["flagged"].fillna(False).to_numpy(bool),
        margins=[(margin, p_trivial)],
        p_negligible=p_negligible,
        examined=False,
        assumed=table["item"].isin(named if isinstance(named, tuple) else ()).to_numpy(),
        miskeyed=rows(keying(posterior)[0]) == 1,
    )
    sizes = {
        "span": rows(span[:, None]),
        "points": rows(points.mean(axis=0)),
        "p_negligible": np.where(tested, p_negligible, np.nan),
    }
    significant = pd.Series(margin > 0, dtype="boolean").where(tested)
    verdict = judge(evidence, ci_prob, posterior.n_draws)[0]
    return table.drop(columns="note").assign(**sizes, significant=significant, verdict=verdict, note=table["note"])


def _points_per_shift(curves: Curves) -> NDArray:
    """What a shift of one unit is worth on each item, over everyone's abilities."""
    spec, nudge = curves.spec, 0.15 * curves.spec.settings.unit
    groups = np.searchsorted(np.cumsum(spec.grouped.sizes.to_numpy()), np.linspace(0.5, len(spec.rows) - 0.5, 400))
    z = np.random.default_rng(0).standard_normal(len(groups))
    offsets = [np.resize(curves.offsets(group), len(groups))[person] for person, group in enumerate(groups)]
    abilities = curves.mean.mean(axis=0)[groups] + curves.sd.mean(axis=0)[groups] * (z + offsets)
    line = {name: each.mean(axis=0)[None, :1] for name, each in curves.lines(curves.posterior.spaced(100)).items()}
    up, down = (curves.reach(line | {"intercept": line["intercept"] + step}, abilities) for step in (nudge, -nudge))
    return (up - down)[0, 0].sum(axis=1).mean(axis=-1) * curves.points / (2 * nudge)


def _check(posterior: Posterior) -> None:
    if not posterior.spec.dif_by:
        raise InputError("This model tests no covariates. Declare it with a formula, such as dif_by='age + learner'.")
