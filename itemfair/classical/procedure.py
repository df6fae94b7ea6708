"""What the observed-score tests share: one comparison per focal group, anchors, purification and the table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itemfair.classical.design_effects import Sample
from itemfair.classical.matching import Matching
from itemfair.classical.strata import Strata
from itemfair.data.direction import directions
from itemfair.data.groups import MIN_LINK, Grouped, favours
from itemfair.data.names import choose, count, find, text_codes
from itemfair.data.responses import Responses
from itemfair.errors import InputError
from itemfair.multiplicity import p_adjust
from itemfair.selection.direction import LEFT_BACKWARDS, READS_TURNED, TIE, Direction
from itemfair.selection.preparing import prepare

MIN_DELTA = 1.0  # the least effect that is flagged by default, on the ETS delta scale
MAX_ROUNDS = 10
MAX_BOOKLETS = 1000
_NO_OVERLAP = "no matching score has both groups and a range of answers"
_MISKEYED = "it runs against most items, and was turned round in the matching score"
_ADAPTIVE = "matched on estimated ability, as items were chosen by ability"

Columns = dict[str, NDArray]


@dataclass(frozen=True)
class Method:
    """A test of DIF.

    `test` maps counts (item, form, group, matching score, category), and their sample under a design, to columns,
    among them `p` (NaN for no test), `large`, `direction` (positive favours the focal group, 0 means that it changes
    with ability), `suspect` (left out of the matching score by purification) and `note`. `if_uneven` takes its place
    when one group's matching scores rest on many fewer answers. With `turn`, no item counts backwards in the
    matching score.
    """

    test: Callable[[NDArray, Sample | None], Columns]
    alpha: float
    adjust: str = "BH"
    purify: bool = True
    anchor: str | Sequence[str] | None = None
    booklet: str | None = None
    turn: bool = True
    if_uneven: Callable[[NDArray, Sample | None], Columns] | None = None


def compare_groups(data: Responses, group: str | Sequence[str], reference: Any, method: Method) -> pd.DataFrame:
    """Turn the reversed items, unless `method` says not to, and test every item."""
    prepared = prepare(data, group, reference, turn=method.turn)
    return compare_prepared(prepared.grouped, method, prepared.direction)


def compare_prepared(grouped: Grouped, method: Method, direction: Direction | None = None) -> pd.DataFrame:
    """Test every item, as it is now scored, for each focal group against the reference group."""
    if not 0 < method.alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, such as 0.05, not {method.alpha!r}.")
    if not grouped.focal:
        raise InputError("Name the column that holds the groups, with group=.")
    anchors = None if method.anchor is None else choose(method.anchor, grouped.all_items, "item")
    booklets = None if method.booklet is None else _booklets(grouped.data, method.booklet)
    backwards, direction = _backwards(grouped), direction or Direction()
    tables = [
        _one_focal(grouped, g, backwards, direction, anchors, booklets, method) for g in range(1, len(grouped.labels))
    ]
    table = pd.concat([table for table, _ in tables], ignore_index=True)
    table.attrs["matched_on"] = {focal: items for focal, (_, items) in zip(grouped.focal, tables, strict=True)}
    return table


def _backwards(grouped: Grouped) -> NDArray:
    """(group, item): where an item runs against most others."""
    scores, n_groups = grouped.data.scores, len(grouped.labels)
    if grouped.adaptive:
        return np.zeros((n_groups, scores.shape[1]), dtype=bool)
    return np.array([directions(scores[grouped.codes == g]) < 0 for g in range(n_groups)])


def _one_focal(
    grouped: Grouped,
    g: int,
    backwards: NDArray,
    direction: Direction,
    anchors: list[str] | None,
    booklets: NDArray | None,
    method: Method,
) -> tuple[pd.DataFrame, list[str]]:
    focal, seen = grouped.labels[g], grouped.testable[g - 1]
    items = np.array(grouped.data.items, dtype=object)[seen]
    people, sizes = np.isin(grouped.codes, (0, g)), grouped.sizes.to_numpy()
    # An item that points one way in each group, being miskeyed in one, would tilt every other item's curve.
    steady = (backwards[0] == backwards[g])[seen]
    steady |= steady.sum() < max(MIN_LINK, len(items) / 2)
    # What still runs backwards once the reversed items are turned has a wrong key, or belongs to another trait.
    against = backwards[0 if sizes[0] >= sizes[g] else g, seen]
    turned = against & method.turn
    matching = Matching(
        grouped.data.scores[people].compress(seen, axis=1),
        grouped.codes[people] == g,
        grouped.data.n_categories[seen],
        turned,
        None if booklets is None else booklets[people],
        grouped.data.design and grouped.data.design.of_groups(0, g),
        adaptive=grouped.adaptive,
    )

    test = method.if_uneven if matching.uneven and method.if_uneven else method.test

    def run(matched: NDArray) -> Columns:
        order, batches = [], []
        for batch, counts, sample in matching.tables(matched):
            shift = Strata(counts).shift() * np.where(turned[batch], -1, 1)
            batches.append(test(counts, sample) | {"shift": shift})
            order += batch
        rows = np.argsort(order)
        return {name: np.concatenate([each[name] for each in batches])[rows] for name in batches[0]}

    matched = steady if anchors is None else np.isin(items, anchors)
    if not matched.any() or (anchors is not None and matched.all()):
        raise InputError(
            f"anchor names {count(int(matched.sum()), 'item')} of the {len(items)} that {grouped.reference} and "
            f"{focal} both answered. Name some that are known to be fair, and leave out those to be tested."
        )
    columns, caveat = run(matched), ""
    if method.purify and anchors is None:
        columns, matched, caveat = purified(run, columns, steady)
    reasons = np.where(np.isnan(columns["p"]), _NO_OVERLAP, columns["note"])
    if method.turn:
        remarks = np.where(turned, _MISKEYED, "")
    else:
        miskeyed = against & np.isin(items, list(grouped.data.key))
        remarks = np.where(np.isin(items, direction.reversed) | miskeyed, LEFT_BACKWARDS, "")
    matched_how = _ADAPTIVE if grouped.adaptive else ""
    columns["note"] = np.array([_joined(*each, caveat, matched_how) for each in zip(reasons, remarks, strict=True)])
    if "smd" in columns:  # counted in categories, which may be half points apart
        columns["smd"] *= np.array([scale[1] - scale[0] for scale in grouped.data.categories])[seen]
    table = pd.DataFrame(columns, pd.Index(items, name="item"))
    notes = table["note"].to_dict()
    if anchors is not None:
        table = table[~matched]
        notes |= dict.fromkeys(items[matched], "an anchor, taken to be fair and not tested")
    notes |= grouped.untested[grouped.untested["focal"] == focal].set_index("item")["note"].to_dict()
    notes |= {item: _joined(READS_TURNED, notes[item]) for item in grouped.data.turned & notes.keys()}
    notes |= {item: _joined(TIE, notes[item]) for item in direction.tie_broken_by}
    table = table.reindex(pd.Index(grouped.all_items, name="item"))
    return _finish(table.assign(note=pd.Series(notes)), grouped.reference, focal, method), list(items[matched])


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def purified(run: Callable[[NDArray], Columns], table: Columns, usable: NDArray) -> tuple[Columns, NDArray, str]:
    """Retest with suspect items out of the matching score until the set settles. Also returns the set and a caveat."""
    history = [usable]
    while True:
        clean, caveat = usable & ~table["suspect"], ""
        enough = max(MIN_LINK, (len(clean) + np.isnan(table["p"]).sum()) / 2)
        shift = np.where(usable, table["shift"], np.nan)
        if clean.sum() < enough and (clean != usable).any():
            # In a large sample a biased total makes every item suspect, the fair ones included.
            clean = usable & _most_alike(shift)
            caveat = "purification ran out of anchors; matched on the half of the items that are most alike"
        repeats = [step for step, earlier in enumerate(history) if (earlier == clean).all()]
        # Among hundreds of items a few always hover at the limit, and move no total.
        if np.count_nonzero(clean != history[-1]) <= 3 * (len(clean) // 100):
            return table, history[-1], caveat
        if repeats:
            steady = np.all(history[repeats[0] :], axis=0)
            clean = steady if steady.sum() >= enough else usable & _most_alike(shift)
            return run(clean), clean, "purification went in a cycle; matched on the items that were steadiest in it"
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
