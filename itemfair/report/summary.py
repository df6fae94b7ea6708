"""A DIF analysis in plain sentences."""

import pandas as pd

from itemfair.data.names import count, listing
from itemfair.results.anchors import Anchor, check_anchor
from itemfair.results.dif_tables import impact_table, shift_table, slope_table
from itemfair.results.posterior import Posterior


def dif_findings(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> list[str]:
    spec = posterior.spec
    reference, kind = spec.grouped.reference, spec.settings.dif
    if not spec.grouped.focal:
        return []
    impact = impact_table(posterior, anchor, ci_prob).set_index("focal")
    shifts = shift_table(posterior, anchor, ci_prob, fdr) if kind else None
    slopes = slope_table(posterior, anchor, ci_prob, fdr) if kind == "nonuniform" else None
    lines = [_rule(posterior, anchor, ci_prob, fdr)] if kind else ["This model assumes that no item has DIF."]
    for focal, row in impact.iterrows():
        lines.append(
            f"Impact, {focal} minus {reference}: {row['impact']:+.2f} SD, "
            f"{100 * ci_prob:g}% interval [{row['lower']:.2f}, {row['upper']:.2f}]."
        )
        if shifts is not None:
            own = shifts[shifts["focal"] == focal]
            lines += _counts(own, "DIF", "favours", "favouring", (reference, str(focal)))
            lines += _unseen(own, spec.settings.link)
        if slopes is not None:
            own = slopes[slopes["focal"] == focal]
            lines += _counts(own, "Slope DIF", "steeper_for", "steeper for", (reference, str(focal)))
    return [*lines, *(f"CAUTION. {doubt}" for doubt in posterior.anchored(anchor).doubts.values())]


def anchor_in_words(posterior: Posterior, anchor: Anchor | None) -> str:
    chosen = check_anchor(posterior.run["anchor"] if anchor is None else anchor, posterior.spec)
    if isinstance(chosen, tuple):
        return f"the named items {listing(chosen)}"
    return "the fair majority of items (robust anchor)" if chosen == "robust" else "the average item (mean anchor)"


def _rule(posterior: Posterior, anchor: Anchor | None, ci_prob: float, fdr: float | None) -> str:
    control = f", at a false discovery rate of {100 * fdr:g}%" if fdr else ""
    return (
        f"DIF is measured against {anchor_in_words(posterior, anchor)}, "
        f"and flagged where the {100 * ci_prob:g}% interval excludes zero{control}."
    )


def _counts(table: pd.DataFrame, title: str, side: str, verb: str, groups: tuple[str, str]) -> list[str]:
    flagged, untested = table[table["flagged"].fillna(False)], table[table["flagged"].isna()]
    parts = [f"{len(flagged)} flagged", f"{len(table) - len(flagged) - len(untested)} not flagged"]
    parts += [f"{len(untested)} not tested"] if len(untested) else []
    lines = [f"{title}, {groups[1]} against {groups[0]}: {' + '.join(parts)} = {count(len(table), 'item')}."]
    for group in groups if len(flagged) else ():
        items = flagged.loc[flagged[side] == group, "item"]
        lines.append(f"  {len(items)} {verb} {group}{': ' if len(items) else ''}{', '.join(items)}")
    borderline = table.loc[table["borderline"].fillna(False), "item"]
    if len(borderline):
        lines.append(f"  Borderline (another run could change the flag): {', '.join(borderline)}")
    for note, items in untested.groupby("note", sort=False)["item"]:
        lines.append(f"  {listing(items)}: {note}")
    return lines


def _unseen(table: pd.DataFrame, link: str) -> list[str]:
    quiet = table[~table["flagged"].fillna(True)]
    if quiet.empty:
        return []
    return [
        f"  No flag is not proof of fairness: shifts under {quiet['detectable'].median():.2f} {link}s are often missed "
        f"here, and an unflagged item's could be as large as {quiet[['lower', 'upper']].abs().to_numpy().max():.2f}."
    ]
