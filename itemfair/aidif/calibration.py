"""Item parameter estimates per group with their covariance: the input of every test in this package."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from itemfair.aidif.arguments import as_matrix, check_covariance, check_same
from itemfair.data.names import count, listing
from itemfair.errors import InputError

REFERENCE, FOCAL = "group.1", "group.2"


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Slopes and intercepts of each group, which aiDIF calls an ``mle`` list.

    For binary and graded items ``P(X >= k) = logistic(a1 * theta + dk)``. For partial credit items ``P(X = k)`` is
    proportional to ``exp(k * a1 * theta + dk)``. Ability is standard normal within each group.

    Attributes
    ----------
    est : dict of DataFrame
        Under "group.1" (the reference group), "group.2" and so on: a row per item and columns a1, d1, d2, ...
        Thresholds that an item lacks are NaN.
    var_cov : dict of ndarray
        Each group's covariance, item by item (a1, d1, d2, ...), without the thresholds that an item lacks.
    groups : dict of str
        The name of each group, where known.
    between_cov : ndarray or None
        Covariance of the reference group's estimates (rows) with the focal group's, if they share parameters.
    gpcm : tuple of str
        The partial credit items.
    fit : DataFrame or None
        From `calibrate`, a row per group: n, log_likelihood, converged, note.
    notes : tuple of str
        What `calibrate` left out or merged.
    held_equal : tuple of str
        The intercepts, such as "item3_d1", that the model held equal across groups on a common scale.
    """

    est: dict[str, pd.DataFrame]
    var_cov: dict[str, np.ndarray]
    groups: dict[str, str] = field(default_factory=dict)
    between_cov: np.ndarray | None = None
    gpcm: tuple[str, ...] = ()
    fit: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    influence_of: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    held_equal: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, mapping: Mapping[str, Any]) -> Self:
        """Read ``{"est": {"group.1": {"item": [...], "a1": [...], "d1": [...]}, ...}, "var.cov": {...}}``.

        Optional keys are "groups" (the groups' names), "between.cov", "held_equal", and "gpcm" (the names of the
        partial credit items; others are taken to be graded). Items are matched by name.
        """
        if not all(isinstance(mapping.get(part), Mapping) for part in ("est", "var.cov")):
            raise InputError(
                f"A calibration needs 'est' and 'var.cov', each by group, but its keys are {listing(list(mapping))}."
            )
        keys = [f"group.{number + 1}" for number in range(max(len(mapping["est"]), 1))]
        for part in ("est", "var.cov"):
            if set(mapping[part]) != set(keys):
                raise InputError(
                    f"The groups in {part!r} are {listing(list(mapping[part]))}, but must be {listing(keys)}, "
                    "with group.1 the reference group."
                )
        est = {key: _estimates(mapping["est"][key], key) for key in keys}
        sizes = [int(est[key].count().sum()) for key in keys]
        var_cov = {
            key: as_matrix(mapping["var.cov"][key], (size, size), f"The covariance of {key}")
            for key, size in zip(keys, sizes, strict=True)
        }
        between = mapping.get("between.cov")
        if between is not None:
            between = as_matrix(between, (sizes[0], sizes[-1]), "'between.cov'")
        groups = {key: str(name) for key, name in (mapping.get("groups") or {}).items()}
        for key in keys[1:]:
            check_same(est[REFERENCE].index, est[key].index, "items", (REFERENCE, key))
        gpcm = tuple(map(str, mapping.get("gpcm", ())))
        calibration = cls(est, var_cov, groups, between, gpcm, held_equal=tuple(mapping.get("held_equal", ())))
        calibration = calibration.select(list(est[REFERENCE].index))
        for key in keys[1:]:
            calibration.check_thresholds(calibration.est[key], (REFERENCE, key))
        return calibration

    def to_dict(self) -> dict[str, Any]:
        """The mapping that `from_dict` reads, in types that `json` can write. NaN becomes None."""
        mapping: dict[str, Any] = {
            "est": {
                key: {"item": list(table.index), **{name: _plain(table[name].to_numpy()) for name in table}}
                for key, table in self.est.items()
            },
            "var.cov": {key: _plain(matrix) for key, matrix in self.var_cov.items()},
        }
        if self.groups:
            mapping["groups"] = dict(self.groups)
        if self.between_cov is not None:
            mapping["between.cov"] = _plain(self.between_cov)
        if self.gpcm:
            mapping["gpcm"] = list(self.gpcm)
        if self.held_equal:
            mapping["held_equal"] = list(self.held_equal)
        return mapping

    @property
    def items(self) -> list[str]:
        """The items' names."""
        return list(self.est[REFERENCE].index)

    @property
    def par_names(self) -> list[str]:
        """The name of each row of a covariance matrix, such as "item3_d1"."""
        table = self.est[REFERENCE]
        items, columns = list(table.index), list(table.columns)
        return [f"{items[j]}_{columns[k]}" for j, k in np.argwhere(table.notna().to_numpy())]

    @property
    def se(self) -> dict[str, pd.DataFrame]:
        """Standard errors, laid out like `est`."""
        errors = {}
        for key, table in self.est.items():
            values = table.to_numpy(copy=True)
            values[~np.isnan(values)] = np.sqrt(np.diag(self.var_cov[key]))
            errors[key] = pd.DataFrame(values, table.index, table.columns)
        return errors

    @property
    def converged(self) -> bool | None:
        """Whether every group's fit converged; None if the estimates came from elsewhere."""
        return None if self.fit is None else bool(self.fit["converged"].all())

    def influence(self, group: str = REFERENCE) -> pd.DataFrame:
        """Each person's influence on each estimate: their score function times the inverse information.

        `group` is a group's name or its key, such as "group.1".
        """
        key = self.key_of(group)
        if key not in self.influence_of:
            raise InputError("Influence functions need the people's scores. Make the calibration with calibrate().")
        return self.influence_of[key]()[self.par_names]

    def key_of(self, group: Any) -> str:
        """The key in `est` of the group with this name."""
        known = {key: key for key in self.est} | {name: key for key, name in self.groups.items()}
        if str(group) not in known:
            names = [self.groups.get(key, key) for key in self.est]
            raise InputError(f"There is no group {group!r} in this calibration, whose groups are {listing(names)}.")
        return known[str(group)]

    def pair(self, reference: Any, focal: Any) -> Self:
        """Two of the groups, as reference and focal group."""
        source = {REFERENCE: self.key_of(reference), FOCAL: self.key_of(focal)}
        if source[REFERENCE] == source[FOCAL]:
            raise InputError(f"The reference and the focal group are both {reference!r}. Name two groups.")

        def renamed(parts: Mapping[str, Any]) -> dict[str, Any]:
            return {new: parts[old] for new, old in source.items() if old in parts}

        between = self.between_cov
        if between is not None and source[REFERENCE] != REFERENCE:
            between = between.T
        fit = None if self.fit is None else self.fit.loc[list(renamed(self.groups).values())]
        est, var_cov, groups, influence = map(renamed, (self.est, self.var_cov, self.groups, self.influence_of))
        return type(self)(est, var_cov, groups, between, self.gpcm, fit, self.notes, influence, self.held_equal)

    def rows_of(self, items: Sequence[str], key: str = REFERENCE) -> np.ndarray:
        """The rows of a group's covariance that belong to these items, in their order."""
        present = self.est[key].notna().to_numpy()
        chosen = self.est[key].index.get_indexer(items)
        if (chosen < 0).any():
            raise InputError(f"There is no item {listing(np.asarray(items)[chosen < 0])} in this calibration.")
        return (np.cumsum(present).reshape(present.shape) - 1)[chosen][present[chosen]]

    def select(self, items: Sequence[str]) -> Self:
        """Keep the named items, in the order given."""
        if all(table.index.equals(pd.Index(items)) for table in self.est.values()):
            return self
        rows = {key: self.rows_of(items, key) for key in self.est}
        return replace(
            self,
            est={key: table.loc[list(items)].dropna(axis=1, how="all") for key, table in self.est.items()},
            var_cov={key: self.var_cov[key][np.ix_(rows[key], rows[key])] for key in self.est},
            between_cov=None if self.between_cov is None else self.between_cov[np.ix_(rows[REFERENCE], rows[FOCAL])],
        )

    def check_thresholds(self, other: pd.DataFrame, names: tuple[str, str]) -> None:
        """Refuse estimates for the same items with other numbers of thresholds."""
        own, theirs = self.est[REFERENCE].count(axis=1) - 1, other.count(axis=1) - 1
        for item in own.index[own != theirs][:1]:
            raise InputError(
                f"Item {item!r} has {count(own[item], 'threshold')} in {names[0]} and {theirs[item]} in {names[1]}: "
                "an estimate is NaN, or the score ranges differ. Merge the unused category in both, or drop the item."
            )

    def check(self, name: str) -> None:
        """Refuse a calibration that cannot be tested: not two groups, a failed fit, or an impossible covariance."""
        if len(self.est) != 2:
            remedy = "Calibrate with group=" if len(self.est) < 2 else "Choose with as_aidif(..., groups=(ref, focal))"
            raise InputError(f"{name} holds {count(len(self.est), 'group')}, but a test compares two. {remedy}.")
        for key, matrix in self.var_cov.items():
            where = f"{name}, {self.groups.get(key, key)}"
            if np.isnan(unknown := np.diag(matrix)).any():
                failed = [item for item in self.items if np.isnan(unknown[self.rows_of([item])]).any()]
                raise InputError(
                    f"{where}: the covariance is NaN for {listing(failed)}, as when a fit has not converged or a "
                    "slope has run away. Refit, or keep the other items with .select([...])."
                )
            check_covariance(matrix, f"{where}: the covariance")
        if self.between_cov is not None:
            check_covariance(self.joint_cov(), f"{name}: the covariance of both groups, with 'between.cov',")

    def joint_cov(self) -> np.ndarray:
        """The covariance of the reference group's estimates followed by the focal group's."""
        between = np.zeros_like(self.var_cov[FOCAL]) if self.between_cov is None else self.between_cov
        return np.block([[self.var_cov[REFERENCE], between], [between.T, self.var_cov[FOCAL]]])

    def __repr__(self) -> str:
        names = [self.groups.get(key, key) for key in self.est]
        groups = ", ".join([f"{names[0]} (reference)", *names[1:]]) if len(names) > 1 else names[0]
        lines = [f"Calibration of {count(len(self.items), 'item')}. Groups: {groups}."]
        if self.fit is not None:
            lines.append(self.fit.drop(columns="note").to_string(float_format="{:.3f}".format))
            lines += [f"{name}: {note}." for name, note in self.fit["note"].items() if note]
        return "\n".join([*lines, *self.notes])


def _estimates(given: Any, key: str) -> pd.DataFrame:
    try:
        table = pd.DataFrame(given).rename(columns={"d": "d1"})
        table = table.set_index("item") if "item" in table else table
        columns = ["a1", *(f"d{k}" for k in range(1, max(table.shape[1], 2)))]
        if set(table.columns) != set(columns):
            raise ValueError(f"the columns are {listing(table.columns)}, not item, a1, d1, d2, ...")
        table = table[columns].astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The estimates of {key} cannot be read: {error}.") from error
    if table.index.name != "item" and isinstance(table.index, pd.RangeIndex):
        raise InputError(f"The estimates of {key} have no 'item' column. Items are matched by name, so name them.")
    table.index = pd.Index([str(item) for item in table.index], name="item")
    if table.index.has_duplicates:
        raise InputError(f"Item {table.index[table.index.duplicated()][0]!r} appears twice in {key}. Rename one.")
    values = table.to_numpy()
    # Only the last thresholds may be absent, which is how an item says that it has fewer categories.
    needed = np.logical_or.accumulate(~np.isnan(values[:, ::-1]), axis=1)[:, ::-1]
    needed[:, :2] = True
    for j, k in np.argwhere(needed & ~np.isfinite(values))[:1]:
        found = "NaN" if np.isnan(values[j, k]) else values[j, k]
        raise InputError(f"{columns[k]} of item {table.index[j]!r} in {key} is {found}. Refit, or drop the item.")
    return table.dropna(axis=1, how="all")


def _plain(values: np.ndarray) -> list[Any]:
    return np.where(np.isnan(values), None, values.astype(object)).tolist()  # type: ignore[call-overload]
