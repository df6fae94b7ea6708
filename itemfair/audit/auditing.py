"""The audit of an AI scorer against human scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from itemfair import __version__
from itemfair.aidif.arguments import check_alpha, check_anchor
from itemfair.aidif.contrasts import critical_value, wald
from itemfair.aidif.effects import flags, label_effects
from itemfair.audit.focal_estimates import compare, scale_groups
from itemfair.audit.items.rater_agreement import agreement_table
from itemfair.audit.pairing import Matched, match
from itemfair.audit.result import ScoringAudit
from itemfair.checks import check_choice
from itemfair.data.groups import favours
from itemfair.data.responses import MISSING, Responses
from itemfair.fitting.calibrate import FAMILIES
from itemfair.multiplicity import METHODS, p_adjust


def audit_scoring(
    human: Responses,
    ai: Responses,
    *,
    group: str | Sequence[str],
    reference: Any = None,
    design: str | None = None,
    ordinal: str = "graded",
    adjust: str = "BH",
    alpha: float = 0.05,
) -> ScoringAudit:
    """Test whether an AI scorer treats groups differently from how human scorers do.

    Bias is in score points, and positive bias favours the focal group. With answers scored twice, it is the
    difference between the AI scores of focal and reference people with the same human score and the same ability.
    Without them it is the change in the item's DIF, measured against the majority of items.

    Parameters
    ----------
    human, ai : Responses
        People are matched by id and items by name. `ai` may hold only some of the items; the others help to measure
        ability.
    group : str or list of str
        The covariate that holds the groups, in either set of scores. Several are crossed.
    reference
        The group with which each other group is compared.
    design : {"paired", "partial", "independent"}, optional
        Worked out from the ids by default. "paired" insists that all ids match, and "independent" ignores them.
    ordinal : {"graded", "gpcm"}
        The model of items with three or more categories.
    adjust
        A method of `itemfair.multiplicity.p_adjust`. Each table's tests, of all items and groups, are one family.
    alpha
        Adjusted p-values below this are flagged, and the intervals cover ``1 - alpha``.
    """
    return audit_matched(match(human, ai, group, reference, design), ordinal=ordinal, adjust=adjust, alpha=alpha)


def audit_matched(data: Matched, *, ordinal: str, adjust: str, alpha: float) -> ScoringAudit:
    check_choice("ordinal", ordinal, FAMILIES)
    check_choice("adjust", adjust, METHODS)
    check_alpha(alpha)
    if data.design == "independent":
        check_anchor(int((data.ai_version[data.ai.max(axis=1) != MISSING] != MISSING).any(axis=0).sum()))
    scaled = scale_groups(data, ordinal)
    found = {name: compare(data, scaled, g) for g, name in enumerate(data.labels) if g}
    names = pd.Index(data.items, name="item")

    def by_item(part: str, effect: str, shown: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        parts = {focal: getattr(each, part).set_axis(names)[shown] for focal, each in found.items()}
        table = pd.concat(parts, names=["focal"]).swaplevel().reset_index()
        return _tested(table, effect, data.labels[0], adjust, alpha)

    items = by_item("bias", "bias", data.ai_scored)
    items["method"] = items["method"].where(items["bias"].notna(), "")
    dif_human, dif_ai = by_item("dif_human", "dif"), by_item("dif_ai", "dif")
    effects = label_effects(dif_human["dif"], dif_ai["dif"], dif_human["flagged"], dif_ai["flagged"])
    overall = pd.concat({focal: each.overall for focal, each in found.items()}, names=["focal", None])
    scored = data.ai_scored
    return ScoringAudit(
        items=items,
        overall=_tested(
            overall.droplevel(1).reset_index(), "bias", data.labels[0], "none" if adjust == "none" else "holm", alpha
        ),
        dif_human=dif_human,
        dif_ai=dif_ai,
        ai_effect=dif_human[["item", "focal"]].join(effects)[np.tile(scored, len(found))].reset_index(drop=True),
        agreement=agreement_table(
            data.human[:, scored], data.ai[:, scored], data.lowest[scored], data.codes, list(names[scored]), data.labels
        ),
        cross_cov={focal: each.cross_cov for focal, each in found.items()},
        design=data.design,
        reference=data.labels[0],
        sizes=data.sizes(),
        read=data.read,
        settings={
            "group": " / ".join(data.columns),
            "reference": data.labels[0],
            "design": data.design,
            "ordinal": ordinal,
            "adjust": adjust,
            "alpha": alpha,
            "itemfair": __version__,
        },
    )


def _tested(table: pd.DataFrame, effect: str, reference: str, adjust: str, alpha: float) -> pd.DataFrame:
    """Replace the columns estimate and variance by a test."""
    estimate = table["estimate"].to_numpy(float)
    se, _, p = wald(estimate, table["variance"].to_numpy(float))
    # Where the scorers cannot differ no error can be made, so those rows do not count against the others.
    certain = (se < 1e-6) & (p == 1)
    p_adj = np.where(certain, 1.0, p_adjust(np.where(certain, np.nan, p), adjust))
    flagged, margin = flags(pd.Series(p_adj), alpha), critical_value(alpha) * se
    ahead = table["focal"].where(estimate > 0, reference)
    figures = {
        effect: estimate,
        "se": se,
        "lower": estimate - margin,
        "upper": estimate + margin,
        "p": p,
        "p_adj": p_adj,
    }
    keys = [name for name in ("item", "focal") if name in table]
    rest = table.drop(columns=[*keys, "estimate", "variance", "note"])
    verdict = pd.DataFrame(figures | {"flagged": flagged, "favours": favours(flagged, ahead)})
    return pd.concat([table[keys], verdict, rest, table["note"].astype("str")], axis=1)
