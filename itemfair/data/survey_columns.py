"""Reading a survey design from the columns that declare it, and noticing columns that might."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.data.names import NO_VALUE, choose, count, find, fold, label, listing, text_codes
from itemfair.data.survey import SurveyDesign
from itemfair.errors import InputError

type Columns = str | Sequence[str] | None

MAX_REPLICATES = 1_000
_WEIGHT = re.compile(r"weight|wgt|wght|wt$|^wt|^pw$")
_CLUSTER = re.compile(r"school|sch_?id|cluster|classroom|class_?id|id_?class|^class$|^psu|psu$|^site$|site_?id")


def read_design(
    table: pd.DataFrame, weights: str | None, cluster: Columns, strata: Columns, replicates: Columns
) -> tuple[SurveyDesign, list[str]]:
    """The design that these columns of `table` declare, and the replicate columns. Weights of 0 are still in it."""
    n = len(table)
    values, words = np.ones(n), []
    if weights is not None:
        weights = find(weights, table.columns)
        values = _weights(table[weights])
        words.append(f"weights {weights}")
    alone, together, everyone = np.arange(n), np.zeros(n, dtype=np.int64), np.array([n])
    scaled = values / values.mean()
    if not replicates:
        clusters, layers, sampled = _stages(table, cluster, strata, words)
        return SurveyDesign(scaled, clusters, layers, sampled, None, ", ".join(words)), []
    if cluster or strata:
        raise InputError("Replicates already carry the clusters and strata. Give replicates=, or cluster= and strata=.")
    names = choose(replicates, table.columns.drop([weights] if weights else []))
    if len(names) == 2:
        zones, halves = _zones(table[names])
        sampled = np.full(zones.max() + 1, 2)
        words.append(f"{len(sampled):,} jackknife zones ({', '.join(names)})")
        return SurveyDesign(scaled, 2 * zones + halves, zones, sampled, None, ", ".join(words)), []
    if weights is None or not 2 < len(names) <= MAX_REPLICATES:
        raise InputError(
            f"replicates= takes 3 to {MAX_REPLICATES:,} columns of replicate weights, with the full sample's in "
            f"weights=, or a jackknife's zone column and its 0/1 column. It matched {listing(names)}."
        )
    changes, method = _replicates(table[names], values, weights)
    words.append(f"{len(names):,} replicate weights ({names[0]} to {names[-1]}; {method})")
    return SurveyDesign(scaled, alone, together, everyone, changes, ", ".join(words)), names


def undeclared(table: pd.DataFrame, design: SurveyDesign | None) -> dict[str, str]:
    """For "weights" and "cluster", a column that looks like one if the design has none."""
    found: dict[str, str] = {}
    for name in table.columns:
        column, folded = table[name], fold(name)
        if _WEIGHT.search(folded) and not (design and design.is_weighted):
            if pd.api.types.is_numeric_dtype(column) and column.nunique() > 1 and column.min() >= 0:
                found.setdefault("weights", name)
        elif _CLUSTER.search(folded) and not (design and design.is_clustered):
            # A kind of school has few values, and a school's size or mean is no id.
            is_id = column.dtype.kind != "f" or (column.dropna() % 1 == 0).all()
            if is_id and 8 <= column.nunique() <= len(column) / 2:
                found.setdefault("cluster", name)
    return found


def questions(table: pd.DataFrame, design: SurveyDesign | None) -> list[str]:
    """What the summary asks about columns that look like part of a design."""
    asked = {
        "weights": "Is {0!r} a sampling weight? It is not being used. If so, pass weights={0!r} (--weights).",
        "cluster": "Were people sampled by {0!r}? They are treated as independent, which makes intervals too narrow "
        "if they were. If so, pass cluster={0!r} (--cluster).",
    }
    return [asked[role].format(name) for role, name in undeclared(table, design).items()]


def _weights(column: pd.Series) -> NDArray[np.float64]:
    plain = column if column.dtype.kind in "iuf" else column.astype(object).map(label)
    values = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := ~np.isfinite(values) | (values < 0)).any():
        first = int(bad.argmax())
        held = "nothing" if fold(column.iloc[first]) in NO_VALUE else repr(label(column.iloc[first]))
        raise InputError(
            f"The weights in {column.name!r} must be numbers of 0 or more, and are not for "
            f"{count(int(bad.sum()), 'person')} (first: number {first + 1:,}, who has {held}). "
            "Correct them, or give those people a weight of 0 to leave them out."
        )
    if not values.any():
        raise InputError(f"Every weight in {column.name!r} is 0. Name the column of sampling weights.")
    return values


def _codes(table: pd.DataFrame, names: list[str], within: NDArray, what: str) -> NDArray[np.int64]:
    """A code for each combination of these columns' values within the codes `within`."""
    for name in names:
        codes, values = text_codes(table[name])
        empty = codes < 0
        if empty.any():
            raise InputError(
                f"{name!r} gives no {what} for {count(int(empty.sum()), 'person')} (first: number "
                f"{empty.argmax() + 1:,}). Fill it in, or remove those rows."
            )
        within = pd.factorize(within * len(values) + codes)[0]
    return within


def _stages(table: pd.DataFrame, cluster: Columns, strata: Columns, words: list[str]) -> tuple[NDArray, ...]:
    """Clusters, strata and each stratum's count of clusters. A cluster's id need be unique only within its stratum."""
    by_cluster, by_stratum = (choose(names or (), table.columns) for names in (cluster, strata))
    layers = _codes(table, by_stratum, np.zeros(len(table), dtype=np.int64), "stratum")
    clusters = _codes(table, by_cluster, layers, "cluster") if by_cluster else np.arange(len(table))
    sampled = np.bincount(layers[np.unique(clusters, return_index=True)[1]])
    if (lone := sampled[layers] == 1).any():
        unit = f"cluster ({', '.join(by_cluster)})" if by_cluster else "person"
        if not by_stratum:
            raise InputError(f"There is only one {unit}, so sampling error cannot be estimated. It takes at least two.")
        named = table.loc[lone, by_stratum].drop_duplicates().itertuples(index=False)
        raise InputError(
            f"In {', '.join(by_stratum)}, these strata have only one {unit}, so their sampling error cannot be "
            f"estimated: {listing(' / '.join(map(label, row)) for row in named)}. Merge each with a similar stratum."
        )
    if by_cluster:
        words.append(f"{sampled.sum():,} clusters ({', '.join(by_cluster)})")
    if by_stratum:
        words.append(f"{len(sampled):,} strata ({', '.join(by_stratum)})")
    return clusters, layers, sampled


def _zones(pair: pd.DataFrame) -> tuple[NDArray, NDArray]:
    """TIMSS's jackknife doubles one half of a zone and drops the other, so zones are strata of two clusters."""
    nobody = np.zeros(len(pair), dtype=np.int64)
    codes = [_codes(pair, [name], nobody, "jackknife code") for name in pair.columns]
    halves, zones = sorted(codes, key=np.max)
    if halves.max() != 1 or zones.max() < 2:
        raise InputError(
            f"Two replicate columns must be a jackknife's zone and its 0/1 half, such as JKZONE and JKREP, but "
            f"{listing(pair.columns)} have {codes[0].max() + 1:,} and {codes[1].max() + 1:,} different values."
        )
    return zones, halves


def _replicates(table: pd.DataFrame, weights: NDArray, name: str) -> tuple[NDArray, str]:
    """The scaled changes to the weights, and the method's name.

    Under every method a person's squared changes, times the variance's factor, add up to 1. That gives the factor.
    """
    used = weights > 0
    changes = np.column_stack([_weights(table[each]) for each in table.columns])
    changes /= np.where(used, weights, 1)[:, None]
    changes -= 1
    changes[~used] = 0
    squares = np.einsum("ir,ir->i", changes, changes)
    typical = np.median(squares[used])
    off_centre = np.median(np.abs(changes.mean(axis=1)[used]))
    if typical < 1e-8 or off_centre > 0.05 + 1.5 * np.sqrt(typical) / table.shape[1]:
        raise InputError(
            f"{listing(table.columns)} are not replicates of the weights in {name!r}: a person's replicate weights "
            "must vary around that person's weight. If they are multipliers, multiply them by the weight first."
        )
    dropped = changes < -0.99
    if dropped.any() and np.median(dropped[used].sum(axis=1)) <= 1:
        # A jackknife's factor depends on the size of the stratum whose cluster is dropped.
        changes /= np.sqrt([np.median(squares[each]) if each.any() else typical for each in dropped.T])
        return changes, "jackknife"
    fay = 1 - np.sqrt(typical / table.shape[1])
    changes /= np.sqrt(typical)
    return changes, f"Fay's factor {fay:.2f}" if fay > 0.05 else "half samples or bootstrap"
