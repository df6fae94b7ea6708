"""The tables of DIF and impact. Every kind of DIF has a row for each level and item."""

import numpy as np
import pandas as pd

from itemfair.data.groups import Grouped, favours
from itemfair.errors import InputError
from itemfair.results.anchors import Anchor, apply_anchor
from itemfair.results.design_effects import with_design_effect
from itemfair.results.flags import Levels, flag_table, noting
from itemfair.results.intervals import summarise
from itemfair.results.posterior import Posterior, pooled
from itemfair.selection.direction import READS_TURNED

_DOUBT = "the anchor is in doubt"
AMONG_FOCAL = "the reference group never saw it, so it is compared among the groups that did"


def dif_table(
    posterior: Posterior, name: str, anchor: Anchor | None, ci_prob: float, fdr: float | None, camp: int | None = None
) -> pd.DataFrame:
    """The flags on one of the anchored variables, with each item's share in the anchor."""

    def compute() -> pd.DataFrame:
        spec, anchored = posterior.spec, posterior.anchored(anchor, camp)
        levels = Levels.of(spec.grouped, spec.dif_by if name == "dif_by" else None)
        table = flag_table(anchored.values[name], name, levels, ci_prob, fdr, anchored.error[name])
        share = pd.DataFrame(anchored.share[name], columns=spec.data.items).reindex(columns=spec.grouped.all_items)
        table.insert(9, "anchor_share", pd.Series(share.to_numpy().ravel()).where(table[name].notna()))
        if name == "dif_by":
            doubted = table["term"].isin(list(anchored.doubts))
        else:
            table, doubted = _with_against(table, spec.grouped), in_doubt(table, posterior, anchor)
        tested = table["flagged"].notna()
        table = noting(table, doubted & tested, _DOUBT)
        return noting(table, table["item"].isin(spec.data.turned) & tested, READS_TURNED)

    return posterior.once(("table", name, posterior.anchor(anchor), ci_prob, fdr, camp), compute).copy()


def in_doubt(table: pd.DataFrame, posterior: Posterior, anchor: Anchor | None) -> pd.Series:
    """The rows that rest on an anchor in doubt: the focal group's own, or that of a group it is compared with."""
    grouped = posterior.spec.grouped
    doubted = np.isin(grouped.focal, list(posterior.anchored(anchor).doubts))
    among_doubted = grouped.testable[doubted].any(axis=0) & ~grouped.reference_saw
    groups, items = np.array(grouped.focal)[doubted], np.array(grouped.data.items)[among_doubted]
    return table["focal"].isin(groups) | table["item"].isin(items)


def shift_table(
    posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None, camp: int | None = None
) -> pd.DataFrame:
    if posterior.spec.settings.dif is None:
        remedy = "Its DIF by covariates is in dif_by()." if posterior.spec.dif_by else "Fit one with dif='auto'."
        raise InputError(f"This model has no DIF between groups (dif=None), so it says nothing about that. {remedy}")
    table = dif_table(posterior, "dif", anchor, ci_prob, fdr, camp)
    # On a reversed item too, a positive shift lowers the focal group's scores.
    return _with_design_effect(_with_side(table, "favours", table["dif"] < 0), posterior, "dif_centred")


def slope_table(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> pd.DataFrame:
    if posterior.spec.settings.dif != "nonuniform":
        raise InputError("This model gives all groups the same slopes. Fit one with dif='nonuniform'.")
    table = dif_table(posterior, "slope_dif", anchor, ci_prob, fdr)
    table = _with_side(table, "steeper_for", table["slope_dif"] > 0)
    return _with_design_effect(table, posterior, "slope_dif_centred")


def threshold_table(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> pd.DataFrame:
    spec, values = posterior.spec, posterior.anchored(anchor).values
    if "threshold_dif" not in values:
        raise InputError("Threshold DIF needs items with more than two scores, and a model with dif='nonuniform'.")
    item, step = np.nonzero(~np.isnan(values["threshold_dif"][0, 0]).all(axis=0))
    rows = tuple(map(str, range(len(item))))
    levels = Levels("focal", spec.grouped.focal, spec.grouped.testable[:, item], rows, rows, {})
    draws = values["threshold_dif"][..., item, step]
    table = flag_table(draws, "threshold_dif", levels, ci_prob, fdr).drop(columns="detectable")
    table["item"] = np.resize(np.array(spec.data.items)[item], len(table))
    table.insert(
        2, "score", np.resize([spec.data.categories[j][k + 1] for j, k in zip(item, step, strict=True)], len(table))
    )
    table.insert(3, "shift", (draws.mean(axis=(0, 1)) + values["dif"].mean(axis=(0, 1))[:, item]).ravel())
    return noting(_with_against(table, spec.grouped), table["item"].isin(spec.data.turned), READS_TURNED)


def impact_table(posterior: Posterior, anchor: Anchor | None, ci_prob: float) -> pd.DataFrame:
    spec, focal, anchored = posterior.spec, posterior.spec.grouped.focal, posterior.anchored(anchor)
    if not focal:
        raise InputError("This model has one group, so there is no impact. Name a column with group=.")
    mean, sd = posterior.ability_distribution(anchor)
    spread = summarise(sd[..., 1:], "ability_sd", ci_prob).drop(columns="sd")
    spread.columns = ["ability_sd", "ability_sd_lower", "ability_sd_upper"]
    table = pd.concat([pd.DataFrame({"focal": focal}), summarise(mean[..., 1:], "impact", ci_prob), spread], axis=1)
    if spec.settings.dif:
        table["link_error"] = table["focal"].map(anchored.link_error)
    if spec.grouped.pooled and spec.settings.dif:
        table["unadjusted"] = posterior.once("unadjusted", lambda: _unadjusted(posterior))
    table = with_design_effect(table, posterior, "impact_centred")
    return table.assign(note=[_DOUBT if name in anchored.doubts else "" for name in focal])


def _unadjusted(posterior: Posterior) -> np.ndarray:
    """The groups' means if every item is taken to be fair."""
    spec, chosen = posterior.spec, posterior.spaced(400)
    some = {name: pooled(values)[None, chosen] for name, values in posterior.sampled.items()}
    return apply_anchor(some, spec, spec.data.items, 0).values["impact"].mean(axis=(0, 1))


def _with_against(table: pd.DataFrame, grouped: Grouped) -> pd.DataFrame:
    """The column that says whom each row's focal group is compared with."""
    level, item = (
        pd.Index(grouped.focal).get_indexer(table["focal"]),
        pd.Index(grouped.data.items).get_indexer(table["item"]),
    )
    against = np.where(item >= 0, grouped.against[level, item], grouped.reference)
    table.insert(list(table).index("note"), "against", pd.Series(against, table.index, dtype="str"))
    return table.assign(note=table["note"].mask(against != grouped.reference, AMONG_FOCAL))


def _with_design_effect(table: pd.DataFrame, posterior: Posterior, name: str) -> pd.DataFrame:
    """It is read from the sampled difference from the reference group, which on an unseen item is the prior's."""
    table = with_design_effect(table, posterior, name)
    if "design_effect" in table:
        table["design_effect"] = table["design_effect"].where(table["against"] == posterior.spec.grouped.reference)
    return table


def _with_side(table: pd.DataFrame, column: str, focal_ahead: pd.Series) -> pd.DataFrame:
    table.insert(8, column, favours(table["flagged"], np.where(focal_ahead, table["focal"], table["against"])))
    return table
