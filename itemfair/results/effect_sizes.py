"""How much each item's DIF matters, in score points and on the latent scale, and the verdict on it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.findings import REVIEW, UNTESTED
from itemfair.results.dif_tables import in_doubt
from itemfair.results.intervals import summarise
from itemfair.results.item_tests import CROSSING, spread_over
from itemfair.results.keying import miskeyed
from itemfair.results.leans import Lean, find_leans, under_either
from itemfair.results.posterior import Posterior, pooled
from itemfair.results.score_gaps import ScoreGaps, score_gaps
from itemfair.results.set_verdicts import with_sets
from itemfair.results.verdicts import (
    DOUBTFUL,
    LATENT_LARGE,
    LATENT_NEGLIGIBLE,
    LEAST_LEAN,
    SEVERAL_TRAITS,
    Evidence,
    cutoffs,
    judge,
    under_both,
)

_MAIN_SHARE = 0.4  # of the items
_ONE_WAY = 0.8  # curves that cross still favour one group if this much of the gap is left after cancelling


def effect_table(gaps: ScoreGaps) -> pd.DataFrame:
    """See `DIFFit.effect_sizes`."""
    return _judged(gaps)[0]


def leaning_sets(gaps: ScoreGaps) -> list[Lean]:
    """The sets that lean as a whole, for each focal group."""
    return _judged(gaps)[1]


def _judged(gaps: ScoreGaps) -> tuple[pd.DataFrame, list[Lean]]:
    def compute() -> tuple[pd.DataFrame, list[Lean]]:
        table, leans = _under_every_anchor(gaps)
        return _allowing_for_traits(with_sets(table, gaps, leans), gaps.posterior), leans

    return gaps.posterior.once(("effects", gaps.anchor, gaps.ci_prob, gaps.fdr), compute)


def _allowing_for_traits(table: pd.DataFrame, posterior: Posterior) -> pd.DataFrame:
    """With several traits in one model, a scale whose items all lean one way shows the groups' gap in its own trait.

    Its items can then be neither blamed nor cleared, and that, not the anchor, is what leaves any item in doubt. Nor
    can those of a minor scale be judged, since people are matched on other traits than theirs.
    """
    if not (scales := posterior.spec.selection.structure.scales):
        return table
    scale = table["item"].map({item: k for k, items in enumerate(scales) for item in items})
    signs = pd.Series(np.sign(posterior.mean_parameters.slope.sum(axis=0)), posterior.spec.data.items)
    lean = (table["points"] / table["cutoff"] * table["item"].map(signs)).groupby([table["focal"], scale])
    apart = (lean.transform("median").abs() > LEAST_LEAN) | (table["verdict"] == DOUBTFUL)
    apart |= scale.map(lambda k: len(scales[int(k)]), na_action="ignore") < _MAIN_SHARE * len(signs)
    apart &= table["verdict"] != UNTESTED
    table["verdict"] = table["verdict"].mask(apart, SEVERAL_TRAITS)
    table.loc[apart, "borderline"] = False
    return table


def _under_every_anchor(gaps: ScoreGaps) -> tuple[pd.DataFrame, list[Lean]]:
    table, posterior = _table(gaps), gaps.posterior
    doubted = in_doubt(table, posterior, gaps.anchor)
    leans = find_leans(gaps, table)
    if doubted.any():
        camps = [score_gaps(posterior, gaps.anchor, gaps.ci_prob, gaps.fdr, camp) for camp in (0, 1)]
        one, other = map(_table, camps)
        either = under_either(find_leans(camps[0], one), find_leans(camps[1], other), (one, other))
        leans = [lean for lean in leans if not doubted[lean.rows(table)].any()]
        leans += [lean for lean in either if doubted[lean.rows(table)].any()]
        table["verdict"] = table["verdict"].mask(doubted, under_both(one["verdict"].array, other["verdict"].array))
        table["borderline"] = table["borderline"].mask(doubted, one["borderline"] | other["borderline"])
        review = doubted & (table["verdict"] == REVIEW)
        table.loc[review, ["flagged", "significant"]] = True
        table["favours"] = table["favours"].mask(
            review, one["favours"].where(one["favours"] == other["favours"], CROSSING)
        )
    return table, leans


def _table(gaps: ScoreGaps) -> pd.DataFrame:
    posterior, spec, flags = gaps.posterior, gaps.posterior.spec, gaps.flags
    negligible, large = posterior.once("cutoffs", lambda: cutoffs(spec))
    ranges = np.array([scale[-1] - scale[0] for scale in spec.data.categories])

    def rows(values: NDArray) -> NDArray:
        by_focal = np.broadcast_to(values, spec.grouped.testable.shape)
        return spread_over(by_focal, spec.data.items, spec.grouped.all_items)

    def chance_under(share: float, points: NDArray, latent: NDArray) -> NDArray:
        return rows(((points < share * negligible) & (latent < share * LATENT_NEGLIGIBLE)).mean(axis=0))

    points = summarise(gaps.signed[None], "points", gaps.ci_prob)
    table = pd.DataFrame({name: rows(points[name].to_numpy().reshape(gaps.signed.shape[1:])) for name in points})
    p_negligible = chance_under(1, gaps.unsigned, gaps.latent)
    p_large = rows(((gaps.unsigned > large) | (gaps.latent > LATENT_LARGE)).mean(axis=0))
    table = table.assign(
        range=rows(ranges),
        size=rows(gaps.unsigned.mean(axis=0) / ranges),
        latent=rows(gaps.latent.mean(axis=0)),
        cutoff=rows(negligible),
        p_negligible=p_negligible,
        p_moderate=np.maximum(1 - p_negligible - p_large, 0),
        p_large=p_large,
    )
    tested, flagged = flags["flagged"].notna().to_numpy(), flags["flagged"].fillna(False).to_numpy(bool)
    shifts = np.abs(
        pooled(posterior.anchored(gaps.anchor, gaps.camp).values["dif"])[posterior.spaced(len(gaps.signed))]
    )
    evidence = Evidence(
        tested=tested,
        flagged=flagged,
        margins=[
            (flags["margin"].to_numpy(), chance_under(0.5, np.abs(gaps.signed), shifts / spec.settings.unit)),
            (flags["curve_margin"].to_numpy(), chance_under(0.5, gaps.unsigned, gaps.latent)),
        ],
        p_negligible=p_negligible,
        examined=(spec.settings.dif == "nonuniform")
        & (rows(spec.items.n_categories == 2) + ("gap_dif" in spec.variables) > 0),
        assumed=flags["item"].isin(gaps.anchor if isinstance(gaps.anchor, tuple) else ()).to_numpy()
        & (rows(spec.grouped.reference_saw) == 1),
        miskeyed=rows(miskeyed(posterior)) == 1,
    )
    verdict, borderline = judge(evidence, gaps.ci_prob, len(gaps.signed))
    calls = {"significant": (flags["margin"] > 0) | (flags["curve_margin"] > 0), "borderline": borderline}
    calls = {name: pd.Series(each, dtype="boolean").where(tested) for name, each in calls.items()}
    parts = [
        flags[["item", "focal"]],
        table.where(pd.Series(tested), axis=0),
        flags[["flagged", "slope", "thresholds"]],
    ]
    table = pd.concat(parts, axis=1).assign(**calls)
    return table.assign(favours=_favours(table, flags), against=flags["against"], verdict=verdict, note=flags["note"])


def _favours(table: pd.DataFrame, flags: pd.DataFrame) -> pd.Series:
    """Where curves are not parallel, the gap over the whole focal group decides."""
    ahead = table["focal"].where(table["points"] > 0, flags["against"])
    mostly = table["points"].abs() > _ONE_WAY * table["size"] * table["range"]
    one_way = (table["lower"] * table["upper"] > 0) & mostly
    return flags["favours"].mask(flags["curve"] & one_way, ahead)
