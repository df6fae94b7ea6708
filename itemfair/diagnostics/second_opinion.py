"""The fit's flags beside those of other methods and other anchors."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from itemfair.aidif import Calibration, estimate_robust_scale
from itemfair.checks import check_choice
from itemfair.classical import matching
from itemfair.classical.contingency import mantel_haenszel_method
from itemfair.classical.logistic import logistic_method
from itemfair.classical.procedure import compare_prepared
from itemfair.data.direction import directions
from itemfair.data.groups import Grouped
from itemfair.data.responses import Responses
from itemfair.errors import ConvergenceWarning, InputError
from itemfair.fitting.calibrate import calibrate_groups
from itemfair.fitting.maximum_likelihood import GroupFit
from itemfair.multiplicity import p_adjust
from itemfair.results.anchors import Anchor
from itemfair.results.item_tests import CROSSING, item_flags
from itemfair.results.posterior import Posterior
from itemfair.selection.preparing import prepare

METHODS = {"mantel_haenszel": "Mantel-Haenszel", "logistic": "Logistic regression", "robust_scaling": "Robust scaling"}

# The other methods see at most about this many answers in all. Larger groups are sampled.
_MOST_CELLS = 3_000_000
_FEWEST_SAMPLED = 2_500
_MOST_PARAMETERS = 2_000  # robust scaling holds several square matrices of twice this side
_PART_PARAMETERS = 90


def agreement(
    posterior: Posterior,
    *,
    anchor: Anchor | None = None,
    ci_prob: float = 0.95,
    fdr: float | None = None,
    turn: bool = True,
) -> pd.DataFrame:
    """A row per item and focal group, with each method's flag, which is <NA> where it could not be run.

    The other methods keep their defaults, at a level of ``1 - ci_prob`` after Benjamini-Hochberg. The logistic
    regression tests both uniform and non-uniform DIF. All honour the survey design.

    Every item reads as it does in the fit. One that still runs backwards there is counted the other way round in the
    matching score and in robust scaling, unless `turn` is False.

    Returns
    -------
    pandas.DataFrame
        item, focal; bayesian (under `anchor`), robust_anchor and mean_anchor; mantel_haenszel with its ets_class,
        logistic and robust_scaling; n_agreeing, the other methods that flag a flagged item in the same direction;
        n_run, those that tested it; n_people, whom they saw, a random sample if the groups are very large; note,
        which joins each method's own, such as logistic_note.
    """
    check_choice("turn", turn, (False, True))
    grouped, settings = posterior.spec.grouped, posterior.spec.settings
    own = item_flags(posterior, anchor, ci_prob, fdr)
    table = own[["item", "focal"]].assign(bayesian=own["flagged"])
    for name in ("robust", "mean"):
        same = posterior.anchored(name) is posterior.anchored(anchor)
        table[f"{name}_anchor"] = (own if same else item_flags(posterior, name, ci_prob, fdr))["flagged"]
    alpha, known = 1 - ci_prob, None if grouped.pooled else dict[bytes, GroupFit]()
    methods: dict[str, Callable[[Grouped], pd.DataFrame]] = {
        "mantel_haenszel": partial(compare_prepared, method=mantel_haenszel_method(alpha, turn=turn)),
        "logistic": partial(compare_prepared, method=logistic_method(alpha, "either", turn=turn)),
        "robust_scaling": partial(_robust_scaling, alpha=alpha, ordinal=settings.ordinal, known=known, turn=turn),
    }
    pairs = [_pair(grouped, g) for g in range(1, len(grouped.labels))]
    notes, agreeing = [own["note"]], np.zeros(len(table), int)
    for name, method in methods.items():
        found = pd.concat([_attempt(method, pair, grouped) for pair in pairs], ignore_index=True)
        table[name] = found["flagged"].astype("boolean")
        if name == "mantel_haenszel":
            table["ets_class"] = found["ets_class"].astype("str")
        both = (table[name] & table["bayesian"]).fillna(False).astype(bool)
        directed = (found["favours"] != CROSSING) & ~own["curve"]
        opposed = both & directed & (found["favours"] != own["favours"])
        agreeing += (both & ~opposed).to_numpy()
        table[f"{name}_note"] = note = found["note"].fillna("").mask(opposed, "flags it in the opposite direction")
        notes.append((f"{METHODS[name]}: " + note).where((note != "") & own["dif"].notna(), ""))
    return table.assign(
        n_agreeing=agreeing,
        n_run=table[list(methods)].notna().sum(axis=1),
        n_people=np.repeat([len(pair.persons) for pair in pairs], len(grouped.all_items)),
        note=[". ".join(filter(None, parts)) for parts in zip(*notes, strict=True)],
    )


def _pair(grouped: Grouped, focal: int) -> Responses:
    """One focal group and the reference, alone, so that a fault in a third group spoils nothing.

    A pool is made of the other groups, with at most the same number from each.
    """
    data, rng = grouped.data, np.random.default_rng(0)
    most = max(_MOST_CELLS // (2 * len(grouped.focal) * len(data.items)), _FEWEST_SAMPLED)

    def sample(group: int, size: int) -> np.ndarray:
        members = np.flatnonzero(grouped.codes == group)
        return members if len(members) <= size else rng.choice(members, size, replace=False)

    others = [g for g in range(1, len(grouped.labels)) if g != focal] if grouped.pooled else [0]
    people = np.concatenate([*(sample(g, most // len(others)) for g in others), sample(focal, most)])
    pair = replace(data, design=data.design and data.design.balanced).select(persons=people)
    groups = pd.Categorical.from_codes(1 * (grouped.codes[people] == focal), (grouped.reference, grouped.labels[focal]))
    covariates = pd.DataFrame({_column(data): groups}, pair.persons)
    # That an item reads turned is said once in its row, and not by each method.
    return replace(pair, covariates=covariates, exclusions=(), turned=frozenset())


def _column(data: Responses) -> str:
    """A name for the group column that no item has."""
    return "_" * (max(map(len, data.items)) + 1)


def _attempt(method: Callable[[Grouped], pd.DataFrame], pair: Responses, grouped: Grouped) -> pd.DataFrame:
    items, columns = pd.Index(grouped.all_items), ["flagged", "favours", "ets_class", "note"]
    try:
        found = method(prepare(pair, _column(pair), grouped.reference, turn=False).grouped)
    except (InputError, np.linalg.LinAlgError) as error:
        return pd.DataFrame({"note": f"could not be run ({error})"}, items).reindex(columns=columns)
    return found.set_index("item").reindex(index=items, columns=columns)


def _robust_scaling(grouped: Grouped, *, alpha: float, ordinal: str, known: dict | None, turn: bool) -> pd.DataFrame:
    data, reference = grouped.data, grouped.reference
    if data.n_categories.sum() > _MOST_PARAMETERS:
        raise InputError(f"it is left out past {_MOST_PARAMETERS:,} item parameters")
    # The scaling values of an item that runs backwards would have the wrong sign, and look like DIF.
    turned = pd.Series(directions(data.scores) < 0 if turn and not grouped.adaptive else False, data.items)
    data = replace(data, scores=matching.turn(data.scores, data.n_categories, turned.to_numpy()))
    calibration = _calibration(replace(grouped, data=data), ordinal, {} if known is None else known)
    scale = estimate_robust_scale(calibration, alpha=alpha)
    if not scale.converged:
        raise InputError("its estimate did not settle")
    # An ordinal item has a test for each threshold: take the strongest, with Bonferroni's correction.
    tests = scale.dif_test.assign(item=scale.dif_test.index.str.replace(r"_d\d+$", "", regex=True)).rename_axis(None)
    best = tests.sort_values("p_val").drop_duplicates("item").set_index("item")
    p = (best["p_val"] * tests.groupby("item").size()).clip(upper=1).reindex(grouped.all_items)
    focal = calibration.groups["group.2"]
    table = pd.DataFrame({"p_adj": np.asarray(p_adjust(p.to_numpy(), "BH"))}, pd.Index(grouped.all_items, name="item"))
    table["flagged"] = (table["p_adj"] < alpha).astype("boolean").mask(table["p_adj"].isna())
    table["favours"] = ((best["delta"] > 0) != turned[best.index]).map({True: focal, False: reference})
    table["note"] = np.where(table["p_adj"].isna(), "the item could not be calibrated in both groups", "")
    return table.reset_index()


def _calibration(grouped: Grouped, ordinal: str, known: dict) -> Calibration:
    """The items that both groups can be calibrated on.

    A long test is calibrated in parts, as the time grows with the square of its length. Every part has the same
    scale of ability. Leaving out the covariance between parts makes the item tests a little cautious.
    """
    data, group, reference = grouped.data, grouped.columns, grouped.reference
    answered = float((data.scores >= 0).mean(axis=0) @ data.n_categories)
    # A part of an adaptive test would lack answers that its items were chosen by.
    n_parts = 1 if grouped.adaptive else max(round(answered / _PART_PARAMETERS), 1)
    parts = []
    for items in np.array_split(np.arange(len(data.items)), n_parts):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            part = calibrate_groups(
                prepare(data.select(items=items), group, reference, turn=False).grouped, ordinal, known
            )
        if usable := list(pd.DataFrame({key: errors["a1"] for key, errors in part.se.items()}).dropna().index):
            parts.append(part.select(usable))
    if not parts:
        raise InputError("the separate calibrations of the groups did not converge")
    return Calibration(
        est={key: pd.concat([part.est[key] for part in parts]) for key in parts[0].est},
        var_cov={key: block_diag(*(part.var_cov[key] for part in parts)) for key in parts[0].est},
        between_cov=block_diag(*(part.between_cov for part in parts)) if data.design else None,
        groups=parts[0].groups,
        gpcm=tuple(item for part in parts for item in part.gpcm),
    )
