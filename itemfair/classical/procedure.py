"""What the observed-score tests share: one comparison per focal group, anchors, purification and the table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.classical.matching import Matching
from itemfair.classical.strata import Strata
from itemfair.data.groups import MIN_LINK, Grouped, favours, split_groups
from itemfair.data.names import choose, count, find, text_codes
from itemfair.data.responses import Responses
from itemfair.errors import InputError
from itemfair.multiplicity import p_adjust

MAX_ROUNDS = 10
MAX_BOOKLETS = 1000

Columns = dict[str, NDArray]


@dataclass(frozen=True)
class Method:
    """A test of DIF.

    `test` maps counts (item, form, group, matching score, category) to columns, among them `p` (NaN for no test),
    `large`, `direction` (positive favours the focal group, 0 means that it changes with ability), `suspect` (left
    out of the matching score by purification) and `note`.
    """

    test: Callable[[NDArray], Columns]
    alpha: float
    adjust: str
    purify: bool
    anchor: str | Sequence[str] | None
    booklet: str | None


def compare_groups(data: Responses, group: str | Sequence[str], reference: Any, method: Method) -> pd.DataFrame:
    """Test every item for each focal group against the reference group."""
    if not 0 < method.alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, such as 0.05, not {method.alpha!r}.")
    grouped = split_groups(data, group, reference)
    if not grouped.focal:
        raise InputError("Name the column that holds the groups, with group=.")
    anchors = None if method.anchor is None else choose(method.anchor, grouped.all_items, "item")
    booklets = None if method.booklet is None else _booklets(grouped.data, method.booklet)
    tables = [_one_focal(grouped, g, anchors, booklets, method) for g in range(1, len(grouped.labels))]
    table = pd.concat([table for table, _ in tables], ignore_index=True)
    table.attrs["matched_on"] = {focal: items for focal, (_, items) in zip(grouped.focal, tables, strict=True)}
    return table


def _one_focal(
    grouped: Grouped, g: int, anchors: list[str] | None, booklets: NDArray | None, method: Method
) -> tuple[pd.DataFrame, list[str]]:
    focal, seen = grouped.labels[g], grouped.testable[g - 1]
    items = np.array(grouped.data.items, dtype=object)[seen]
    people = np.isin(grouped.codes, (0, g))
    matching = Matching(
        grouped.data.scores[people].compress(seen, axis=1),
        grouped.codes[people] == g,
        grouped.data.n_categories[seen],
        None if booklets is None else booklets[people],
    )

    def run(matched: NDArray) -> pd.DataFrame:
        batches = [
            pd.DataFrame(method.test(counts) | {"shift": Strata(counts).shift()}, index=batch)
            for batch, counts in matching.tables(matched)
        ]
        return pd.concat(batches).sort_index()

    matched = np.ones(len(items), dtype=bool) if anchors is None else np.isin(items, anchors)
    if not matched.any() or (anchors is not None and matched.all()):
        raise InputError(
            f"anchor names {count(int(matched.sum()), 'item')} of the {len(items)} that {grouped.reference} and "
            f"{focal} both answered. Name some that are known to be fair, and leave out those to be tested."
        )
    table, caveat = run(matched), ""
    if method.purify and anchors is None:
        table, matched, caveat = purified(run, table)
    reasons = table["note"].where(table["p"].notna(), "no matching score has both groups and a range of answers")
    table["note"] = ["; ".join(filter(None, (reason, caveat))) for reason in reasons]
    table.index = pd.Index(items, name="item")
    notes = table["note"].to_dict()
    if anchors is not None:
        table = table[~matched]
        notes |= dict.fromkeys(items[matched], "an anchor, taken to be fair and not tested")
    notes |= grouped.untested[grouped.untested["focal"] == focal].set_index("item")["note"].to_dict()
    table = table.reindex(pd.Index(grouped.all_items, name="item"))
    return _finish(table.assign(note=pd.Series(notes)), grouped.reference, focal, method), list(items[matched])


def purified(run: Callable[[NDArray], pd.DataFrame], table: pd.DataFrame) -> tuple[pd.DataFrame, NDArray, str]:
    """Retest with suspect items out of the matching score until the set settles. Also returns the set and a caveat."""
    history = [np.ones(len(table), dtype=bool)]
    while True:
        clean, caveat = ~table["suspect"].to_numpy(), ""
        if clean.sum() < max(MIN_LINK, table["p"].count() / 2 + table["p"].isna().sum()) and not clean.all():
            # In a large sample a biased total makes every item suspect, the fair ones included.
            clean = _most_alike(table["shift"].to_numpy())
            caveat = "purification ran out of anchors; matched on the half of the items that are most alike"
        repeats = [step for step, earlier in enumerate(history) if (earlier == clean).all()]
        if repeats == [len(history) - 1]:
            return table, clean, caveat
        if repeats:
            steady = np.all(history[repeats[0] :], axis=0)
            clean = steady if steady.sum() >= MIN_LINK else clean
            return run(clean), clean, "purification went in a cycle; matched on the items that stayed clean in it"
        if len(history) > MAX_ROUNDS:
            return table, history[-1], f"purification had not settled after {MAX_ROUNDS} rounds"
        history.append(clean)
        table = run(clean)


def _most_alike(shift: NDArray) -> NDArray:
    """The bare majority of items whose shifts lie closest together, and the items that have none."""
    order = np.argsort(shift)[: np.count_nonzero(~np.isnan(shift))]
    size = min(len(order), max(MIN_LINK, len(order) // 2 + 1))
    windows = np.lib.stride_tricks.sliding_window_view(order, size)
    clean = np.isnan(shift)
    clean[windows[shift[windows].var(axis=1).argmin()]] = True
    return clean


def _finish(table: pd.DataFrame, reference: str, focal: str, method: Method) -> pd.DataFrame:
    table.insert(0, "focal", focal)
    table.insert(list(table.columns).index("p") + 1, "p_adj", p_adjust(table["p"].to_numpy(), method.adjust))
    significant = table["p_adj"] < method.alpha
    table["large"] = table["large"].astype("boolean").mask(table["p"].isna())
    table["flagged"] = (table["large"] & significant).mask(table["p"].isna())
    slight = significant & ~table["large"]
    table.loc[slight, "note"] = ("significant, but too small to flag; " + table["note"][slight]).str.rstrip("; ")
    favoured = np.select([table["direction"] > 0, table["direction"] < 0], [focal, reference], "depends on ability")
    table["favours"] = favours(table["flagged"], favoured)
    table["note"] = table.pop("note")
    return table.drop(columns=["direction", "suspect", "shift"]).reset_index()


def _booklets(data: Responses, column: str) -> NDArray:
    codes, values = text_codes(data.covariates[find(column, data.covariates.columns)])
    if (codes < 0).any():
        raise InputError(f"Column {column!r} is empty for {count(int((codes < 0).sum()), 'person')}. Fill it in.")
    if len(values) > MAX_BOOKLETS:
        raise InputError(f"Column {column!r} has {len(values):,} values, and the limit is {MAX_BOOKLETS:,} booklets.")
    return codes
