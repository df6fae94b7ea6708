"""Collecting all of a fit's findings."""

from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from itemfair.data.small_groups import FEWEST
from itemfair.diagnostics.model_fit import fit_findings
from itemfair.findings import Finding
from itemfair.report.view import View
from itemfair.report.wording import flagged_rows
from itemfair.results import verdicts
from itemfair.results.bundles import bundle_findings
from itemfair.results.cautions import link_findings, speed_findings
from itemfair.results.design_effects import design_findings
from itemfair.results.explanation import lltm_findings
from itemfair.results.parameters import item_findings

# Further things to look for in every fit. Their findings pass through the small-cell rule like the rest.
SOURCES: tuple[Callable[[View], Iterable[Finding]], ...] = (
    lambda view: fit_findings(view.posterior, view.effects if view.settings.dif else None, view.ci_prob),
    lambda view: design_findings(view.posterior),
    lambda view: item_findings(view.posterior),
    lambda view: (*speed_findings(view.gaps), *link_findings(view.gaps)) if view.settings.dif else (),
    lambda view: bundle_findings(view.gaps) if view.settings.dif and view.spec.testlets else (),
    lambda view: lltm_findings(view.posterior, view.ci_prob) if view.settings.features else (),
)
_KINDS = {
    verdicts.MISKEYED: "check_key",
    verdicts.NO_SHIFT: "no_shift",
    verdicts.SLIGHT: "negligible",
    verdicts.DOUBTFUL: "unsettled",
    verdicts.FAIR: "shown_fair",
    verdicts.UNKNOWN: "too_little_data",
    verdicts.ASSUMED: "assumed_fair",
}


def gather(view: View) -> list[Finding]:
    found, checks = [], view.convergence.checks
    if not view.convergence.ok:
        found.append(Finding("not_converged", "caution", problems=tuple(checks.loc[~checks["ok"], "problem"])))
    if view.empty:
        return [Finding("too_few_people", "headline", fewest=FEWEST)]
    found += view.small.findings(finding for source in SOURCES for finding in source(view))
    if view.settings.dif:
        found += _verdicts(view)
    elif not view.settings.features:
        found.append(Finding("no_dif_model", "headline"))
    found += view.small.findings(_groups(view)) if view.focal else []
    if hidden := view.small.groups:
        found.append(Finding("small_groups", "caution", n_groups=len(hidden), fewest=FEWEST))
    return found


def _verdicts(view: View) -> Iterator[Finding]:
    """From the table that the small-cell rule has already been through, in counts that add up."""
    effects, reference = view.effects, view.grouped.reference
    tested, flagged = effects[effects["flagged"].notna()], flagged_rows(effects)
    yield Finding(
        "verdicts",
        "headline",
        items=flagged["item"].unique(),
        n_items=effects["item"].nunique(),
        n_tested=tested["item"].nunique(),
        n_settled=(settled := tested.loc[tested["verdict"] != verdicts.DOUBTFUL, "item"].nunique()),
        n_review=flagged.loc[flagged["verdict"] != verdicts.SLIGHT, "item"].nunique(),
        n_fair=int((effects["verdict"] == verdicts.FAIR).groupby(effects["item"]).all().sum()),
    )
    yield from _across_groups(view) if view.many else ()
    for focal, own in effects.groupby("focal", sort=False) if not view.many else ():
        yield from _comparison(own, (str(focal), reference))
    if settled and len(flagged):
        rate = (1 - view.ci_prob) * (2 if view.settings.dif == "nonuniform" else 1)
        yield Finding("chance_flags", fdr=view.fdr, rate=rate, expected=rate * len(tested))
    yield Finding("flag_rule", "note", anchor=view.gaps.anchor, ci_prob=view.ci_prob, fdr=view.fdr)


def _across_groups(view: View) -> Iterator[Finding]:
    effects, review = view.effects, view.pressing[view.pressing["verdict"] == verdicts.REVIEW]
    tally = effects["verdict"].value_counts()
    yield Finding(
        "comparisons", n_groups=len(view.focal), verdicts={v: int(tally[v]) for v in verdicts.VERDICTS if v in tally}
    )
    if len(review):
        by_item, by_group = review["item"].value_counts(), review["focal"].value_counts()
        yield Finding("travels_badly", items=by_item.index, n_groups=by_item.to_dict())
        yield Finding("groups_most_affected", n_items=by_group.to_dict())


def _comparison(effects: pd.DataFrame, groups: tuple[str, str]) -> Iterator[Finding]:
    verdict, items = effects["verdict"], effects["item"]
    review = effects[verdict == verdicts.REVIEW].sort_values("size", ascending=False)
    sides = review["favours"].map({groups[0]: "focal", groups[1]: "reference"}).fillna("neither")
    found = [
        Finding("review", items=review["item"][sides == side], groups=groups, favours=side)
        for side in ("reference", "focal", "neither")
    ]
    found += [Finding(kind, items=items[verdict == name], groups=groups) for name, kind in _KINDS.items()]
    for why, own in effects[verdict == verdicts.UNTESTED].groupby("note", sort=False):
        found.append(Finding("untested", items=own["item"], groups=groups, why=why))
    found.append(Finding("borderline", items=items[effects["borderline"].fillna(False).astype(bool)], groups=groups))
    return (finding for finding in found if finding.items)


def _groups(view: View) -> Iterator[Finding]:
    """The gap in the total score, and impact."""
    doubts = view.posterior.anchored(view.anchor).doubts
    totals = view.whole_test.findings if view.settings.dif else ()
    yield from (finding for finding in totals if finding.severity == "caution")
    if view.many:
        means = view.impact.set_index("focal")["impact"]
        ends = {"lowest": (means.idxmin(), means.min()), "highest": (means.idxmax(), means.max())}
        yield Finding("range_of_means", reference=view.grouped.reference, **ends)  # type: ignore[arg-type]
        return
    for row in view.impact.to_dict("records"):
        groups = (row["focal"], view.grouped.reference)
        if row["focal"] in doubts:
            yield Finding("totals_in_doubt", groups=groups)
            continue
        if totals and view.gaps.anchor != "mean":
            own = [finding for finding in totals if finding.groups == groups and finding.severity == "result"]
            # What dropping the flagged items does is news only if there is a gap to mend.
            gaps = [finding for finding in own if finding.kind != "gap_without_flagged"]
            yield from (
                own if view.shows_dropped and any(finding["lower"] * finding["upper"] > 0 for finding in gaps) else gaps
            )
        figures = {name: row[name] for name in ("impact", "lower", "upper")}
        yield Finding("impact", groups=groups, ci_prob=view.ci_prob, **figures)
