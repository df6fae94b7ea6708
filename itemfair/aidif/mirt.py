"""Reading a multiple-group model that R's mirt has exported with ``write.csv``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, lil_array

from itemfair.aidif.calibration import FOCAL, REFERENCE, Calibration
from itemfair.aidif.contrasts import sandwich
from itemfair.data.io.tables import read_table
from itemfair.data.names import listing
from itemfair.errors import InputError

_COLUMNS = ("group", "item", "class", "name", "parnum", "value", "est")
_CLASSES = ("dich", "graded", "gpcm")
_ESTIMATES = r"a1|d|d[1-9]\d*|MEAN_1|COV_11"
_LABEL = r"[A-Za-z]\w*(?:\.\d+)+"


def read_mirt(values: Any, vcov: Any, groups: Sequence[Any] | None) -> Calibration:
    """The calibration of two named groups, from ``mod2values(model)`` and ``vcov(model)``."""
    if not isinstance(values, pd.DataFrame) and Path(values).is_dir():
        values, vcov = Path(values) / "mod2values.csv", Path(values) / "vcov.csv" if vcov is None else vcov
    if vcov is None:
        raise InputError("Give mirt's covariance too: as_aidif('mod2values.csv', groups, vcov='vcov.csv').")
    table = _parameter_table(values)
    known = list(table["group"].unique())
    if groups is None or not {str(name) for name in groups} <= set(known) or str(groups[0]) == str(groups[1]):
        raise InputError(
            f"Name the reference and the focal group with groups=(reference, focal), from {listing(known)}. "
            + ("mirt stores them alphabetically, which says nothing of their roles." if groups is None else "")
            + ("" if groups is None else f"Given: {listing(groups)}.")
        )
    names = {REFERENCE: str(groups[0]), FOCAL: str(groups[1])}
    table = table[table["group"].isin(names.values())]
    _check_model(table[table["class"] != "GroupPars"])
    steps = _steps(table)
    table = table[table["name"].str.fullmatch(_ESTIMATES)].replace({"name": {"d": "d1"}}).sort_values("parnum")
    covariance, rows = _covariance(vcov, table)
    intercepts = table.assign(row=rows)[table["name"].str.startswith("d")]
    shared = intercepts[intercepts.duplicated(["item", "name", "row", "value"])]
    table, jacobian = _standardised(table, steps)
    covariance = sandwich(jacobian, covariance[np.ix_(rows, rows)])
    own = {key: ((table["group"] == name) & (table["class"] != "GroupPars")).to_numpy() for key, name in names.items()}

    def block(first: str, second: str) -> np.ndarray:
        return covariance[np.ix_(own[first], own[second])]

    def estimates(part: pd.DataFrame) -> pd.DataFrame:
        return part.pivot(index="item", columns="name", values="value").loc[part["item"].unique()]

    between = block(REFERENCE, FOCAL)
    mapping = {
        "groups": names,
        "est": {key: estimates(table[own[key]]).rename_axis(columns=None) for key in names},
        "var.cov": {key: block(key, key) for key in names},
        "gpcm": table.loc[table["class"] == "gpcm", "item"].unique(),
        "between.cov": between if between.any() else None,
        "held_equal": list(shared["item"] + "_" + shared["name"]),
    }
    return Calibration.from_dict(mapping)


def _steps(table: pd.DataFrame) -> dict[tuple[str, str], float]:
    """For each group and partial credit item, the points between two categories: 1, unless `gpcm_mats` set them."""
    steps = {}
    for (group, item), rows in table[table["name"].str.fullmatch(r"ak\d+(_1)?")].groupby(["group", "item"]):
        points = rows.sort_values("parnum")["value"].to_numpy()
        if not np.allclose(np.diff(points), points[1] - points[0]):
            raise InputError(
                f"The categories of item {item!r} are scored {', '.join(f'{each:g}' for each in points)}, but only "
                "evenly spaced scores can be compared. Refit without gpcm_mats."
            )
        steps[str(group), str(item)] = points[1] - points[0]
    return steps


def _standardised(table: pd.DataFrame, steps: dict[tuple[str, str], float]) -> tuple[pd.DataFrame, csr_array]:
    """The parameters if ability is standard normal in each group, and their derivatives in mirt's.

    With ability ``mean + sd * z``, the slope of z is ``a * sd``, and each intercept gains ``a * mean``: k times
    that for dk of a partial credit item.
    """
    given = table["value"].to_numpy()
    keys = list(zip(table["group"], table["item"], table["name"], strict=True))
    position = {key: k for k, key in enumerate(keys)}
    values, jacobian = given.copy(), lil_array((len(table), len(table)))
    for k, ((group, item, name), kind) in enumerate(zip(keys, table["class"], strict=True)):
        if kind == "GroupPars":
            continue
        if not {(group, "GROUP", "MEAN_1"), (group, "GROUP", "COV_11")} <= position.keys():
            raise InputError(f"The table lacks the rows MEAN_1 and COV_11 of group {group!r}. Export all of it.")
        a, mean, variance = (position[group, *key] for key in ((item, "a1"), ("GROUP", "MEAN_1"), ("GROUP", "COV_11")))
        step, sd = steps.get((group, item), 1.0), np.sqrt(given[variance])
        if name == "a1":
            values[k] = step * given[a] * sd
            jacobian[k, [a, variance]] = step * sd, step * given[a] / (2 * sd)
        else:
            step *= int(name[1:]) if kind == "gpcm" else 1
            values[k] += step * given[a] * given[mean]
            jacobian[k, [k, a, mean]] = 1, step * given[mean], step * given[a]
    return table.assign(value=values), jacobian.tocsr()


def _parameter_table(source: Any) -> pd.DataFrame:
    table = source if isinstance(source, pd.DataFrame) else read_table(source, columns=_COLUMNS)
    if absent := [name for name in _COLUMNS if name not in table]:
        raise InputError(f"The table lacks {listing(absent)}. Write it in R with write.csv(mod2values(model), file).")
    table = table[list(_COLUMNS)].astype(dict.fromkeys(["group", "item", "class", "name", "est"], "str"))
    values = _numbers(table["value"])
    for row in table[values.isna()].head(1).itertuples():
        raise InputError(
            f"{row.name} of item {row.item!r} for group {row.group!r} is {row.value!r}, which is not a number. "
            "Refit, or export it again."
        )
    table = table.assign(parnum=_numbers(table["parnum"]), value=values)
    for row in table[table.duplicated(["group", "item", "name"])].head(1).itertuples():
        raise InputError(f"{row.name} of item {row.item!r} appears twice for group {row.group!r}. Export it again.")
    return table


def _numbers(column: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(column):
        column = column.astype("str").str.replace(",", ".")  # write.csv2
    return pd.to_numeric(column, errors="coerce")


def _check_model(table: pd.DataFrame) -> None:
    name, value = table["name"], table["value"]
    unsupported = (
        ~table["class"].isin(_CLASSES)
        | (name.str.fullmatch(r"g|a[2-9]") & (value != 0))
        | ((name == "u") & (value != 1))
    )
    for _, row in table[unsupported].head(1).iterrows():
        raise InputError(
            f"Item {row['item']!r} is of mirt's class {row['class']!r} with {row['name']} = {row['value']:g}. "
            "Only one-dimensional Rasch, 2PL, graded and gpcm items can be compared. Refit with one of those."
        )


def _covariance(source: Any, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """mirt's covariance with a last row and column of zeros, and each parameter's row: the last if it is fixed."""
    given = source if isinstance(source, pd.DataFrame) else read_table(source)
    labels = given.columns[given.columns.astype("str").str.fullmatch(_LABEL)]
    if len(labels) != len(given) or given.empty:
        raise InputError(
            f"vcov has {len(given)} rows and {len(labels)} columns labelled like 'a1.1', but must be square. "
            "Fit with SE = TRUE and write it with write.csv(vcov(model), file)."
        )
    # Parameters constrained to be equal share one row, labelled with all their numbers: "a1.1.99".
    row_of = {int(number): row for row, label in enumerate(labels) for number in label.split(".")[1:]}
    rows = np.array([row_of.get(number, -1) for number in table["parnum"]])
    free = table["est"].str.upper().isin(["TRUE", "1"]).to_numpy()
    for row in table[free != (rows >= 0)].head(1).itertuples():
        raise InputError(
            f"mod2values and vcov disagree on whether {row.name} of item {row.item!r} (parnum {row.parnum:g}) was "
            "estimated. Export both from the same model."
        )
    return np.pad(given[labels].apply(_numbers).to_numpy(float), (0, 1)), rows
