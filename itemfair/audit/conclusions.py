"""What an audit's tables amount to, as findings."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from itemfair.audit.bias_tables import ALL_ITEMS, NEGLIGIBLE, UNDETERMINED
from itemfair.findings import FAIR, REVIEW, SLIGHT, UNKNOWN, UNTESTED, Finding

# From the worst to the best.
DECISIONS = BIASED, NO_TEST, DISAGREES, UNPROVEN, USABLE = (
    "do not use before review",
    "not tested",
    "agrees too little",
    "not yet cleared",
    "can be used",
)
_MOST_LISTED = 10


def decide(items: pd.DataFrame, overall: pd.DataFrame, agreement: pd.DataFrame) -> str:
    """Whether the scorer can be used. Only everyone's agreement counts: a blind scorer can fall short in a group."""
    verdicts = {*items["verdict"], *overall["verdict"]}
    if REVIEW in verdicts:
        return BIASED
    if verdicts == {UNTESTED}:
        return NO_TEST
    if not _agrees_enough(_everyone(agreement)):
        return DISAGREES
    return USABLE if verdicts <= {FAIR, SLIGHT} else UNPROVEN


def _agrees_enough(everyone: pd.DataFrame) -> bool:
    ok = everyone["ok"]
    if "kappa_drop" in everyone:  # no scorer can be asked to agree with a human better than a second human does
        ok = ok | ((everyone["kappa_drop"] <= 0) & everyone["smd_ok"])
    return bool(ok.fillna(True).all())


def _everyone(agreement: pd.DataFrame) -> pd.DataFrame:
    return agreement[agreement["group"] == agreement["group"].iloc[0]]


# `audit` is a ScoringAudit, which imports this module.
def findings(audit: Any) -> Iterator[Finding]:
    """Everything to say about one scorer and one group variable."""
    yield _decision({audit.settings["group"]: audit})
    for focal in audit.overall["focal"]:
        tables = (table[table["focal"] == focal] for table in (audit.items, audit.overall, audit.spread, audit.means))
        for finding in _comparison(*tables):
            yield finding.but(groups=(focal, audit.reference), ci_prob=1 - audit.settings["alpha"])
    yield from _agreement(audit.agreement)
    for (test, focal, note), rows in audit.untested.groupby(["test", "focal", "note"], sort=False):
        items = rows["item"] if audit.items["item"].nunique() > 1 and test != "overall bias" else ()
        if test != "overall bias" or audit.items["flagged"].notna().any():
            yield Finding("scorer_untested", "note", items=items, groups=[focal], test=test, reason=note)


def _decision(audits: Mapping[str, Any]) -> Finding:
    """The worst decision on one scorer, over its audits by some group variables."""
    decisions = {name: audit.decision for name, audit in audits.items()}
    worst = min(decisions.values(), key=DECISIONS.index)
    by = [name for name, each in decisions.items() if each == worst]
    verdicts = {
        each for name in by for table in (audits[name].items, audits[name].overall) for each in table["verdict"]
    }
    reasons = [each for each in (UNDETERMINED, UNKNOWN, UNTESTED) if each in verdicts]
    return Finding("scorer_decision", "headline", decision=worst, reasons=reasons, by=by)


def _comparison(
    items: pd.DataFrame, overall: pd.DataFrame, spread: pd.DataFrame, means: pd.DataFrame
) -> Iterator[Finding]:
    several, tested = len(items) > 1, items[items["flagged"].notna()]
    if several or tested.empty:
        yield Finding("scorer_verdicts", counts=items["verdict"].value_counts().to_dict())

    def of(kind: str, rows: pd.DataFrame, **more: Any) -> Iterator[Finding]:
        for row in rows.sort_values("size", key=abs, ascending=False).head(_MOST_LISTED).to_dict("records"):
            item = row.pop("item", ALL_ITEMS)
            row["aspect"] = row.pop("kind", "shift")
            yield Finding(kind, items=[item] if several and item != ALL_ITEMS else [], **row, **more)

    def flagged(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["flagged"].fillna(False)]

    yield from of("scorer_bias", flagged(items) if several else tested, total_of=0)
    yield from of("scorer_spread", flagged(spread))
    if several:
        yield from of("scorer_bias", overall[overall["flagged"].notna()], total_of=int(overall["n_items"].item()))
    if needed := [*items["score_twice"].dropna(), *overall["score_twice"].dropna()]:
        yield Finding("scorer_needs_second", answers=int(max(needed)))
    moved = means.tail(1)
    if (moved["lower"] * moved["upper"] > 0).item() and abs(moved["size"].item()) >= NEGLIGIBLE / 2:
        yield from of("scorer_moves_means", moved, total=several)


def _agreement(table: pd.DataFrame) -> Iterator[Finding]:
    measured, everyone = table[table["ok"].notna()], _everyone(table)
    if measured.empty:
        return
    missed = measured[~measured["ok"]]
    checks = [name for name in ("kappa", "r", "smd", "drop") if f"{name}_ok" in table]
    by_everyone = [name for name in checks if not everyone[f"{name}_ok"].all()]
    yield Finding(
        "scorer_agreement",
        items=missed["item"].unique() if len(everyone) > 1 else (),
        missed=by_everyone,
        missed_in_groups=[name for name in checks if name not in by_everyone and not missed[f"{name}_ok"].all()],
        enough=_agrees_enough(everyone),
        several=len(everyone) > 1,
        means=everyone.reindex(columns=["kappa", "human_kappa", "prmse"]).mean().to_dict(),
    )


def compared(audits: Mapping[tuple[str, str], Any], comparison: pd.DataFrame) -> Iterator[Finding]:
    """The decision on each scorer, and which scorers are less biased than which."""
    for scorer in dict.fromkeys(scorer for scorer, _ in audits):
        yield _decision({by: audit for (own, by), audit in audits.items() if own == scorer}).but(scorer=scorer)
    clear = comparison[comparison["less_biased"] != "neither"]
    for (variable, first, second, focal, ahead), rows in clear.groupby(
        ["variable", "first", "second", "focal", "less_biased"], sort=False
    ):
        items = rows["item"] if comparison["item"].nunique() > 1 else ()
        behind = first if ahead == second else second
        yield Finding("scorer_less_biased", items=items, ahead=ahead, behind=behind, by=variable, focal=focal)
    if len(comparison) and clear.empty:
        yield Finding("scorers_alike")
