"""Keeping groups of a handful of people out of an analysis whose results will be shared."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from itemfair.data.exclusions import Exclusion
from itemfair.data.labels import JOIN, crossed
from itemfair.data.names import fold, label, loose
from itemfair.data.responses import MISSING, Responses
from itemfair.data.scales import right_or_wrong
from itemfair.errors import InputError

# A figure from a handful of people describes those people.
FEWEST = 10


def without_small_groups(data: Responses, group: str | Sequence[str] | None, reference: Any = None) -> Responses:
    """Leave out each group in which fewer than `FEWEST` people answered, so that no total can give them away."""
    known = {fold(column): column for column in data.covariates}
    columns = [known.get(fold(name)) for name in ([group] if isinstance(group, str) else group or ())]
    if None in columns:
        return data  # splitting the groups says what is wrong
    parts = list(reference) if isinstance(reference, list | tuple) else [reference]
    keep = {each.strip() for part in parts for each in (fold(part), *fold(part).split("/"))} - {""}
    codes, labels, _ = crossed(data.covariates, list(map(str, columns)), data.missing_codes, keep)
    answered = (codes >= 0) & (data.scores != MISSING).any(axis=1)
    small = np.bincount(codes[answered], minlength=len(labels)) < FEWEST
    if not small.any() or not answered.any():
        return data
    names, why = np.array(labels)[small].tolist(), f"fewer than {FEWEST} people, who could be recognised"
    if not columns:
        raise InputError(f"These are the answers of {why} in the results. Add more people.")
    if loose(wanted := JOIN.join(map(label, parts))) in map(loose, names):
        raise InputError(f"The reference group {wanted!r} has {why} in the results. Name a larger group.")
    if (~small).sum() < min(len(labels), 2):
        raise InputError(f"Nothing is left to compare without the groups of {why}. Merge groups, or add people.")
    # A combination of labels would describe its few members.
    left_out = Exclusion("group", why, tuple(names if len(columns) == 1 else [""] * len(names)))
    kept = _trimmed(data.select(persons=~np.append(small, False)[codes]))
    return replace(kept, exclusions=(*kept.exclusions, left_out))


def _trimmed(data: Responses) -> Responses:
    """Without the scores that only the people left out had, which would show their answers.

    Those are the ends of a scale, and any part marks on an item that is otherwise right or wrong.
    """
    scores, scales = data.scores.copy(), list(data.categories)
    for j, (item, scale) in enumerate(zip(data.items, data.categories, strict=True)):
        if item in data.declared or len(scale) <= 2:
            continue
        used = np.flatnonzero(np.bincount(scores[:, j] + 1)[1:])
        if len(used) < 2:
            continue
        two_scores = right_or_wrong([scale[code] for code in used], (scale[0], scale[-1]))
        kept = used if two_scores else np.arange(used[0], used[-1] + 1)
        scales[j] = tuple(scale[code] for code in kept)
        scores[:, j] = np.where(scores[:, j] == MISSING, MISSING, np.searchsorted(kept, scores[:, j]))
    return replace(data, scores=scores, categories=tuple(scales))
