"""The audit of AI scorers against human scores."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import pandas as pd

from itemfair import __version__
from itemfair.audit.bias_tables import BiasTables, ai_effect
from itemfair.audit.focal_estimates import FocalEstimates, add_dif, estimate_bias, item_models
from itemfair.audit.pairing import match
from itemfair.audit.panel import DESIGNS, Panel, panels, variable
from itemfair.audit.rater_agreement import agreement_table, fairness_table
from itemfair.audit.result import ScoringAudit, ScoringAudits
from itemfair.audit.scorer_contrasts import compare_scorers
from itemfair.checks import check_choice, check_probability
from itemfair.data.groups import MIN_LINK
from itemfair.data.names import count
from itemfair.data.ratings import Ratings
from itemfair.data.responses import Responses
from itemfair.errors import InputError
from itemfair.multiplicity import METHODS


def audit_scoring(
    human: Ratings | Responses,
    ai: Responses | None = None,
    *,
    group: str | Sequence[str],
    reference: Any = None,
    separately: bool = False,
    separate_raters: bool = False,
    design: str | None = None,
    ordinal: str = "graded",
    adjust: str = "BH",
    alpha: float = 0.05,
) -> ScoringAudit | ScoringAudits:
    """Test whether an AI scorer treats groups differently from how human scorers do.

    Bias is the gap in AI scores between focal and reference people whose work is equally good. It is in score points,
    and positive bias favours the focal group. A human score is a noisy measure of the work, so without a second human
    score the bias is known only as a range, and is flagged only if all of the range is.

    Parameters
    ----------
    human : Ratings or Responses
        Ratings, which hold every scorer's scores, or the human scores alone.
    ai : Responses, optional
        The AI's scores, if `human` is Responses. People are matched by id and items by name. It may hold only some of
        the items.
    group : str or list of str
        The covariate that holds the groups. Several are crossed, unless `separately`.
    reference
        The group with which each other group is compared. For several columns, a label for each.
    separately : bool
        Audit by each of the `group` columns on its own.
    separate_raters : bool
        Promise that no rater scored two items of one person, so that their errors are independent. That closes the
        range. It is false when one rater scores all the traits of an essay.
    design : {"paired", "partial", "independent"}, optional
        Worked out from who was scored by both. "paired" insists that all were, and "independent" ignores the ids of
        two sets of Responses.
    ordinal : {"graded", "gpcm"}
        The model of items with three or more categories.
    adjust
        A method of `itemfair.multiplicity.p_adjust`. Each table's tests, of all items and groups, are one family.
    alpha
        Adjusted p-values below this are flagged, and the intervals cover ``1 - alpha``.

    Returns
    -------
    ScoringAudit, or ScoringAudits if there are several scorers or group variables

    Examples
    --------
    >>> ratings = Ratings.from_frame(essays, human="h1", ai="engine", second="h2", controls="prompt")  # doctest: +SKIP
    >>> audit_scoring(ratings, group="gender", reference="F").items  # doctest: +SKIP
    """
    check_choice("design", design, (*DESIGNS, None))
    check_choice("ordinal", ordinal, ("graded", "gpcm"))
    check_choice("adjust", adjust, METHODS)
    check_probability("alpha", alpha, 0.05)
    if not group:
        raise InputError("Name the column that holds the groups with group=.")
    columns = [group] if isinstance(group, str) else list(group)
    ratings, notes = _as_ratings(human, ai, columns, design)
    if separately and len(columns) > 1:
        references = reference if isinstance(reference, list | tuple) else [None] * len(columns)
        if len(references) != len(columns):
            raise InputError(f"Name a reference group for each of the {len(columns)} group columns, in their order.")
        variables = [variable(ratings, [name], each) for name, each in zip(columns, references, strict=True)]
    else:
        variables = [variable(ratings, columns, reference)]

    settings = {"ordinal": ordinal, "adjust": adjust, "alpha": alpha, "separate_raters": separate_raters}
    read = (*ratings.summary().split("\n"), *notes)
    audits, contrasts = {}, {}
    for name, same_groups in groupby(panels(ratings, variables), lambda panel: panel.variable.name):
        found = {}
        for panel in same_groups:
            _check_design(panel, design)
            audits[panel.scorer, name], found[panel.scorer] = _audit(panel, read, settings)
        contrasts[name] = compare_scorers(found, ratings.items, adjust, alpha)
    if len(audits) == 1:
        return audits.popitem()[1]
    return ScoringAudits(audits, pd.concat(contrasts, names=["variable", None]).droplevel(1).reset_index())


def _as_ratings(human: Any, ai: Any, columns: list[str], design: str | None) -> tuple[Ratings, tuple[str, ...]]:
    if not isinstance(human, Ratings):
        return match(human, ai, columns, design)
    if ai is not None:
        raise InputError("Ratings hold the AI's scores already. Leave out the second argument.")
    return human, ()


def _check_design(panel: Panel, design: str | None) -> None:
    if design not in (None, panel.design) and (design, panel.design) != ("partial", "paired"):
        raise InputError(
            f"The ids do not match as design={design!r} needs. {panel.read()[0]} Check the ids, or leave out design."
        )


def _audit(
    panel: Panel, read: tuple[str, ...], settings: dict[str, Any]
) -> tuple[ScoringAudit, dict[str, FocalEstimates]]:
    groups, models = panel.variable, item_models(panel, settings["ordinal"])
    if panel.design == "independent" and (not models or panel.ai_scored.sum() < MIN_LINK):
        raise InputError(
            f"Too few items to find an anchor: nobody was scored by both, so the audit needs at least {MIN_LINK} "
            f"AI-scored items with whole or half scores, and no controls. It has "
            f"{count(int(panel.ai_scored.sum()), 'item')}. Have some answers scored by both, or check the ids."
        )
    found = {}
    for g, focal in enumerate(groups.labels[1:], start=1):
        found[focal] = estimate_bias(panel, g, models, settings["separate_raters"])
        if models:
            add_dif(found[focal], panel, models)
    tables = BiasTables(panel, found, settings["adjust"], settings["alpha"])
    items, overall, spread = tables.bias()
    dif_human, dif_ai = (tables.dif(scorer, applies=bool(models)) for scorer in ("human", "ai"))
    names = pd.Index(panel.items, name="item")
    audit = ScoringAudit(
        items=items,
        overall=overall,
        spread=spread,
        means=tables.means(),
        agreement=agreement_table(panel),
        fairness=fairness_table(panel),
        dif_human=dif_human,
        dif_ai=dif_ai,
        ai_effect=ai_effect(items, dif_human, dif_ai),
        cross_cov={focal: pd.DataFrame(each.dif.cross_cov, names, names) for focal, each in found.items() if each.dif},
        design=panel.design,
        reference=groups.labels[0],
        sizes=panel.sizes,
        read=(read[0], *groups.read, *read[1:], *panel.read()),
        settings={"scorer": panel.scorer, "group": groups.name, "reference": groups.labels[0], "design": panel.design}
        | settings
        | {"itemfair": __version__},
    )
    return audit, found
