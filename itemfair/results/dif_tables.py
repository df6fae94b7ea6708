"""The tables of DIF and impact."""

import numpy as np
import pandas as pd

from itemfair.data.groups import favours
from itemfair.errors import InputError
from itemfair.results.anchors import Anchor
from itemfair.results.flags import flag_table
from itemfair.results.intervals import summarise
from itemfair.results.posterior import Posterior

_DOUBT = "the anchor is in doubt"


def shift_table(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> pd.DataFrame:
    if posterior.spec.settings.dif is None:
        raise InputError(
            "This model has impact only (dif=None), so it says nothing about DIF. Fit one with dif='uniform'."
        )
    return _table(posterior, "dif", "favours", -1, anchor, ci_prob, fdr)


def slope_table(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> pd.DataFrame:
    if posterior.spec.settings.dif != "nonuniform":
        raise InputError("This model gives all groups the same slopes. Fit one with dif='nonuniform'.")
    return _table(posterior, "slope_dif", "steeper_for", 1, anchor, ci_prob, fdr)


def impact_table(posterior: Posterior, anchor: Anchor | None, ci_prob: float) -> pd.DataFrame:
    focal, doubts = posterior.spec.grouped.focal, posterior.anchored(anchor).doubts
    if not focal:
        raise InputError("This model has one group, so there is no impact. Name a column with group=.")
    mean, sd = posterior.ability_distribution(anchor)
    spread = summarise(sd[..., 1:], "ability_sd", ci_prob).drop(columns="sd")
    spread.columns = ["ability_sd", "ability_sd_lower", "ability_sd_upper"]
    table = pd.concat([pd.DataFrame({"focal": focal}), summarise(mean[..., 1:], "impact", ci_prob), spread], axis=1)
    return table.assign(note=[_DOUBT if name in doubts else "" for name in focal])


def _table(
    posterior: Posterior,
    name: str,
    side: str,
    focal_sign: int,
    anchor: Anchor | None,
    ci_prob: float,
    fdr: float | None,
) -> pd.DataFrame:
    """`side` names the focal group where a flagged value has `focal_sign`, and the reference where it has the other."""
    grouped, anchored = posterior.spec.grouped, posterior.anchored(anchor)
    table = flag_table(anchored.values[name], name, grouped, ci_prob, fdr, anchored.error[name])
    tested = table["flagged"].notna()
    ahead = np.where(focal_sign * table[name] > 0, table["focal"], grouped.reference)
    table.insert(8, side, favours(table["flagged"], ahead))
    share = pd.DataFrame(anchored.share[name], columns=grouped.data.items).reindex(columns=grouped.all_items)
    table.insert(10, "anchor_share", pd.Series(share.to_numpy().ravel()).where(table[name].notna()))
    return table.assign(note=table["note"].mask(tested & table["focal"].isin(list(anchored.doubts)), _DOUBT))
