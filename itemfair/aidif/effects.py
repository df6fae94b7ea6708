"""Five labels for how an item's DIF flag differs between human and AI scoring."""

from typing import Any

import numpy as np
import pandas as pd

from itemfair.aidif.arguments import check_alpha, check_same
from itemfair.errors import InputError

LABELS = ("stable_clean", "stable_dif", "introduced", "masked", "new_direction")


def ai_effect_summary(dif_human: Any, dif_ai: pd.DataFrame | None = None, *, alpha: float = 0.05) -> pd.DataFrame:
    """Label each item by its DIF flags under the two scorers.

    The labels are descriptive only. Two flags can differ by chance alone, and a difference in significance is not
    a significant difference (Gelman and Stern, 2006): `scoring_bias_test` is the test.

    Parameters
    ----------
    dif_human, dif_ai
        Two DIF tables with columns delta and p_val, or a result of `fit_aidif` alone.
    alpha
        An item is flagged if its p-value is below this.

    Returns
    -------
    DataFrame
        Columns human_delta, ai_delta, human_flag, ai_flag and status: "stable_clean" (flagged under neither scorer),
        "stable_dif" (under both, the same way), "introduced" (AI only), "masked" (human only) or "new_direction"
        (under both, opposite ways). Missing where either test is.

    Examples
    --------
    >>> example = fair.aidif.make_aidif_eg()
    >>> fair.aidif.ai_effect_summary(fair.aidif.fit_aidif(example.human, example.ai)).shape[0]
    6
    """
    check_alpha(alpha)
    if hasattr(dif_human, "dif_human"):
        dif_human, dif_ai = dif_human.dif_human, dif_human.dif_ai if dif_ai is None else dif_ai
    if dif_ai is None:
        raise InputError("There is no DIF table for AI scoring. Give dif_ai, or fit both calibrations.")
    human, ai = _dif_table(dif_human, "dif_human"), _dif_table(dif_ai, "dif_ai")
    check_same(human.index, ai.index, "items", ("dif_human", "dif_ai"))
    ai = ai.loc[human.index]
    return label_effects(human["delta"], ai["delta"], flags(human["p_val"], alpha), flags(ai["p_val"], alpha))


def _dif_table(table: Any, name: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame) or not {"delta", "p_val"} <= set(table.columns):
        raise InputError(f"{name} must be a table with columns delta and p_val, such as fit_aidif(...).{name}.")
    return table.set_index("item") if "item" in table else table


def flags(p: pd.Series, alpha: float) -> pd.Series:
    """Whether p is below alpha, and <NA> where there was no test."""
    return (p < alpha).astype("boolean").mask(p.isna())


def label_effects(human: pd.Series, ai: pd.Series, human_flag: pd.Series, ai_flag: pd.Series) -> pd.DataFrame:
    before, after = (flag.to_numpy(bool, na_value=False) for flag in (human_flag, ai_flag))
    same_way = (human * ai > 0).to_numpy()
    cases = [~before & ~after, before & after & same_way, ~before & after, before & ~after]
    status = pd.Series(np.select(cases, LABELS[:-1], LABELS[-1]), human.index, dtype="str")
    columns = {"human_delta": human, "ai_delta": ai, "human_flag": human_flag, "ai_flag": ai_flag}
    return pd.DataFrame(columns | {"status": status.mask(human_flag.isna() | ai_flag.isna())})
