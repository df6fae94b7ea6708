"""Collecting all of a fit's findings."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from itemfair.data.small_groups import FEWEST
from itemfair.diagnostics.model_fit import fit_findings
from itemfair.findings import Finding
from itemfair.report.view import View, by_verdict
from itemfair.results import verdicts
from itemfair.results.bundles import bundle_findings
from itemfair.results.cautions import link_findings, speed_findings
from itemfair.results.design_effects import design_findings
from itemfair.results.explanation import lltm_findings
from itemfair.results.parameters import item_findings

# Further things to look for in every fit. Their findings pass through the small-cell rule like the rest.
SOURCES: tuple[Callable[[View], Iterable[Finding]], ...] = (
    lambda view: item_findings(view.posterior),
    lambda view: speed_findings(view.gaps) if view.settings.dif else (),
    lambda view: fit_findings(view.posterior, view.effects if view.settings.dif else None, view.ci_prob),
    lambda view: design_findings(view.posterior),
    lambda view: lltm_findings(view.posterior, view.ci_prob) if view.settings.features else (),
)
_KINDS = {
    verdicts.MISKEYED: "key_to_check",
    verdicts.DOUBTFUL: "unsettled",
    verdicts.SEVERAL_TRAITS: "other_trait",
    verdicts.SLIGHT: "negligible",
    verdicts.FAIR: "shown_fair",
    verdicts.NO_SHIFT: "no_shift",
    verdicts.UNKNOWN: "too_little_data",
    verdicts.ASSUMED: "assumed_fair",
}
# With several traits these are symptoms, and would send the reader after the wrong cause.
_SYMPTOMS: tuple[str, ...] = (
    "rival_anchors",
    "no_fair_majority",
    "anchors_disagree",
    "link_doubt",
    "totals_in_doubt",
)
_SYMPTOMS += ("testlets_added", "reversed_items", "weak_slopes", "total_gap", "gap_at_cut", "gap_without_flagged")


def gather(view: View) -> list[Finding]:
    if view.empty:
        return [Finding("too_few_people", "headline", fewest=FEWEST)]
    found, checks = [], view.convergence.checks
    if not view.convergence.ok:
        found.append(Finding("not_converged", "caution", problems=tuple(checks.loc[~checks["ok"], "problem"])))
    found += view.small.findings(finding for source in SOURCES for finding in source(view))
    if view.judges:
        found += _verdicts(view)
        found += view.small.findings(view.posterior.anchored(view.anchor).doubts.values())
    elif not view.settings.features:
        found.append(Finding("no_dif_model", "headline"))
    found += view.small.findings(_groups(view)) if view.focal else []
    rare_terms = set(view.spec.dif_by.terms) - set(view.by_terms["term"]) if view.spec.dif_by else set()
    if hidden := len(view.small.groups) + len(rare_terms):
        found = [each for each in found if each.figures.get("by") not in rare_terms]
        found.append(Finding("small_groups", "caution", n_groups=hidden, fewest=FEWEST))
    found = _merged(found, "testlets_added", "testlet")
    found = _merged(_merged(found, "speed"), "bundle_gap", "testlet") if view.many else found
    several_traits = any(each.kind == "several_traits" for each in found)
    return [each for each in found if not (several_traits and each.kind.removeprefix("all_") in _SYMPTOMS)]


def _merged(found: list[Finding], kind: str, name: str | None = None) -> list[Finding]:
    """The findings of one kind as one, of the kind `all_KIND`, with the items and groups under each value of `name`."""
    own = [each for each in found if each.kind == kind]
    if len(own) < 2:
        return found
    parts: dict[str, dict] = {}
    for each in own:
        part = parts.setdefault(each[name] if name else "", {"items": {}, "groups": {}})
        part["items"] |= dict.fromkeys(each.items)
        part["groups"] |= dict.fromkeys(each.groups[:1])
    items = dict.fromkeys(item for each in own for item in each.items)
    lists = {key: {field: tuple(names) for field, names in part.items()} for key, part in parts.items()}
    one = Finding(f"all_{kind}", own[0].severity, items=items, parts=lists)
    return [one if each is own[0] else each for each in found if each.kind != kind or each is own[0]]


def _verdicts(view: View) -> Iterator[Finding]:
    """From the tables that the small-cell rule has already been through, in counts that add up."""
    tables = [*([view.effects] if view.settings.dif else []), *([view.by_terms] if view.spec.dif_by else [])]
    rows = pd.concat([table[["item", "verdict"]] for table in tables], ignore_index=True)

    def items(*names: str, every: bool = False) -> pd.Index:
        has = rows["verdict"].isin(names).groupby(rows["item"], sort=False).agg("all" if every else "any")
        return has.index[has]

    n_items, review = rows["item"].nunique(), items(verdicts.REVIEW)
    n_tested = n_items - len(items(verdicts.UNTESTED, every=True))
    leaning = view.effects.loc[view.effects["verdict"] == verdicts.WHOLE_SET, "set"] if view.settings.dif else ()
    yield Finding(
        "verdicts",
        "headline",
        items=review,
        n_items=n_items,
        n_tested=n_tested,
        n_settled=n_items - len(items(verdicts.UNTESTED, verdicts.DOUBTFUL, every=True)),
        n_sets=len(set(leaning)),
        n_in_sets=len(items(verdicts.WHOLE_SET)),
        n_keys=len(items(verdicts.MISKEYED).difference(review)),
        n_doubtful=len(items(verdicts.DOUBTFUL).difference(review)),
        n_fair=len(items(verdicts.FAIR, every=True)),
    )
    if view.settings.dif:
        yield from view.small.findings(bundle_findings(view.gaps))
        yield from _across_groups(view) if len(view.focal) > 1 else ()
        yield from () if view.many else _comparisons(view)
        if len(among_focal := view.effects.loc[_against(view) != view.grouped.reference, "item"].unique()):
            yield Finding("among_focal", "note", items=among_focal, groups=[view.grouped.reference])
    yield from _terms(view) if view.spec.dif_by else ()
    if len(review) or view.fdr:
        yield Finding("chance_reviews", "note", fdr=view.fdr, rate=1 - view.ci_prob, n_items=n_tested)
    parts = ["shift", *["slope"] * (view.settings.dif == "nonuniform"), *["gap"] * ("gap_dif" in view.spec.variables)]
    yield Finding("flag_rule", "note", anchor=view.posterior.anchor(view.anchor), parts=parts)


def _across_groups(view: View) -> Iterator[Finding]:
    review = view.pressing[view.pressing["verdict"] == verdicts.REVIEW]
    if view.many:
        yield Finding(
            "comparisons", n_groups=len(view.focal), pooled=view.grouped.pooled, verdicts=_tally(view.effects)
        )
    if len(review):
        by_item, by_group = review["item"].value_counts(), review["focal"].value_counts()
        yield Finding("travels_badly", items=by_item.index, n_groups=by_item.to_dict())
        yield from [Finding("groups_most_affected", n_items=by_group.to_dict())] * view.many


def _against(view: View) -> pd.Series:
    return view.effects["against"].fillna(view.grouped.reference)  # a row that is withheld has none


def _comparisons(view: View) -> Iterator[Finding]:
    """Each focal group against the reference group, and then against others on the items that it never saw."""
    pairs = view.effects.groupby([view.effects["focal"], _against(view)], sort=False)
    for groups, effects in sorted(pairs, key=lambda pair: pair[0][1] != view.grouped.reference):
        yield from _comparison(view, effects, tuple(map(str, groups)))


def _comparison(view: View, effects: pd.DataFrame, groups: tuple[str, ...]) -> Iterator[Finding]:
    verdict, items = effects["verdict"], effects["item"]
    review = view.pressing[view.pressing.index.isin(effects.index) & (view.pressing["verdict"] == verdicts.REVIEW)]
    departing, review = review[review["departure"].notna()], review[review["departure"].isna()]
    sides = review["favours"].map({groups[0]: "focal", groups[1]: "reference"})
    # With neither a side nor a difference in shape, two defensible anchors give the gap opposite signs.
    shapes = np.select([_true(review["slope"]), _true(review["thresholds"])], ["slope", "thresholds"], "either")
    sides = sides.fillna(pd.Series(shapes, review.index))
    found = [
        Finding("review", items=review["item"][sides == side], groups=groups, favours=side, departs_from=None)
        for side in ("reference", "focal", "slope", "thresholds", "either")
    ]
    for (name, ahead), own in departing.groupby(["set", "favours"], sort=False):
        side = "focal" if ahead == groups[0] else "reference"
        found.append(Finding("review", items=own["item"], groups=groups, favours=side, departs_from=name))
    for name, kind in _KINDS.items():
        signs = tuple(items[(verdict == name) & _true(effects["flagged"])])
        found.append(Finding(kind, items=items[verdict == name], groups=groups, flagged=signs))
    reasons = effects.loc[verdict == verdicts.UNTESTED, "note"]
    why = reasons.iloc[0] if reasons.nunique() == 1 else "the item table says why"
    found.append(Finding("untested", items=items[reasons.index], groups=groups, why=why))
    # A chance of a few points between fair and unknown changes nobody's decision.
    found.append(Finding("borderline", items=items[_true(effects["borderline"] & effects["flagged"])], groups=groups))
    return (finding for finding in found if finding.items)


def _terms(view: View) -> Iterator[Finding]:
    rows = by_verdict(view.by_terms, view.by_terms["points"].abs())
    review = rows[rows["verdict"] == verdicts.REVIEW]
    for (term, rises), own in review.groupby(["term", review["dif"] < 0], sort=False):
        yield Finding("review_by_term", items=own["item"], term=term, rises=rises, category=str(term).endswith("]"))
    for name, own in view.by_terms.drop(review.index).groupby("term", sort=False):
        yield Finding("rest_by_term", term=name, verdicts=_tally(own), others=bool((review["term"] == name).any()))


def _groups(view: View) -> Iterator[Finding]:
    """The gap in the total score and impact, each with what casts doubt on it."""
    dif, doubts = view.settings.dif, view.posterior.anchored(view.anchor).doubts
    totals, link = (view.whole_test.findings, list(link_findings(view.gaps))) if dif else ((), [])
    yield from (each for each in totals if each.kind == "mean_anchor")
    if view.many:
        yield from _means(view)
        yield from (each for each in link if each.severity == "caution")
        return
    for row in view.impact.to_dict("records"):
        groups = (row["focal"], view.grouped.reference)
        if totals and view.gaps.anchor != "mean":
            own = [each for each in totals if each.groups == groups and each.severity == "result"]
            # What dropping the flagged items does is news only if there is a gap to mend.
            gaps = [each for each in own if each.kind != "gap_without_flagged"]
            yield from own if view.shows_dropped and any(each["lower"] * each["upper"] > 0 for each in gaps) else gaps
        yield Finding(
            "impact", groups=groups, ci_prob=view.ci_prob, **{name: row[name] for name in ("impact", "lower", "upper")}
        )
        beside = [each.but(severity="result") for each in link if each.groups == groups]
        if row["focal"] in doubts and all(each.kind != "anchors_disagree" for each in beside):
            beside.append(Finding("totals_in_doubt", groups=groups))
        yield from beside


def _means(view: View) -> Iterator[Finding]:
    table = view.impact.set_index("focal")
    means = table["impact"]
    ends: dict = {"lowest": (means.idxmin(), means.min()), "highest": (means.idxmax(), means.max())}
    yield Finding("range_of_means", reference=view.grouped.reference, **ends)
    if "unadjusted" in table:
        moved = means - table["unadjusted"]
        most = moved.abs().idxmax()
        yield Finding("means_moved", most=(most, moved[most]), link_error=table["link_error"].median())


def _tally(table: pd.DataFrame) -> dict[str, int]:
    tally = table["verdict"].value_counts()
    return {verdict: int(tally[verdict]) for verdict in verdicts.VERDICTS if verdict in tally}


def _true(column: pd.Series) -> pd.Series:
    return column.fillna(False).astype(bool)
