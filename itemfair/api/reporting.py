"""A fit as a page, as a notebook's display and as item plots."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from itemfair.data.names import choose, count, listing
from itemfair.errors import InputError
from itemfair.report import feature_sections as features
from itemfair.report import model_sections as model
from itemfair.report.dif_sections import DIFSections, glossary
from itemfair.report.findings import impact_finding
from itemfair.report.page import Block, Bullets, Section, Text, fragment, write_page
from itemfair.report.privacy import shown_groups
from itemfair.report.summary import anchor_in_words
from itemfair.report.wording import flagged_rows, names, sentence
from itemfair.results.anchors import Anchor
from itemfair.results.curves import Curves
from itemfair.results.explanation import Explanation
from itemfair.results.score_gaps import item_flags, score_gaps
from itemfair.results.whole_test import check_cut

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from itemfair.api.fit import Fit

_MOST_PANELS = 150
_UNFLAGGED_PANELS = 6


def write_report(
    fit: "Fit",
    path: str | os.PathLike[str],
    *,
    anchor: Anchor | None = None,
    ci_prob: float = 0.95,
    fdr: float | None = None,
    cut: float | None = None,
    title: str | None = None,
    command: str | Sequence[str] | None = None,
    explanation: Explanation | None = None,
) -> None:
    """See `Fit.report`."""
    posterior, grouped, settings = fit.posterior, fit.spec.grouped, fit.spec.settings
    for name, value in {"cut": cut, "fdr": fdr}.items():
        if value is not None and not settings.dif:
            raise InputError(f"{name}= is about DIF, and this model has none. Leave it out, or fit a model with DIF.")
    check_cut(cut, fit.spec)
    choices, shown, dif = {"Intervals": f"{100 * ci_prob:g}%, equal-tailed"}, shown_groups(grouped), None
    if settings.dif:
        from itemfair.diagnostics.second_opinion import agreement

        others = agreement(posterior, anchor=anchor, ci_prob=ci_prob, fdr=fdr)
        dif = DIFSections(score_gaps(posterior, anchor, ci_prob, fdr), fdr, cut, others)
        control = f", at a false discovery rate of {100 * fdr:g}%" if fdr else ""
        choices |= {"Anchor": sentence(anchor_in_words(posterior, anchor))}
        choices |= {"Flags": f"Where the interval excludes zero{control}."}

    findings = _findings(fit, dif, anchor, ci_prob)
    if explanation and not (settings.features or settings.dif):
        findings.append(Bullets(features.explanation_findings(explanation, posterior, ci_prob)))
    sections = [Section("Findings", findings)]
    if dif and shown:
        sections += [dif.forest(), dif.items(), dif.cards()]
        sections += [dif.slopes()] if settings.dif == "nonuniform" else []
    if settings.features:
        sections.append(features.lltm_section(posterior, ci_prob))
    if explanation:
        sections.append(features.explanation_section(explanation, posterior, ci_prob))
    if shown:
        sections.append(model.impact_section(posterior, anchor, ci_prob))
    if settings.covariates:
        sections.append(model.regression_section(posterior, ci_prob))
    if dif and shown:
        sections += [dif.whole_test(), dif.other_methods()]
    if not dif:
        sections.append(model.parameter_section(posterior, ci_prob))
    withheld = len(shown) < len(grouped.focal) or bool(dif and len(dif.withheld))
    sections += [
        model.convergence_section(fit.convergence()),
        model.data_section(posterior, dif.untested() if dif else [], withheld=withheld),
        *([glossary()] if dif else []),
        model.settings_section(posterior, choices, command),
    ]
    default = "Item fairness report" if dif else "Group differences" if grouped.focal else "Item analysis"
    write_page(path, title or default, sections, subtitle=_subtitle(fit), warning=_warning(fit))


def notebook_html(fit: "Fit") -> str:
    """The findings and the main table. It draws no plot and runs no other method, so it is quick."""
    posterior, settings, ci_prob = fit.posterior, fit.spec.settings, 0.95
    dif = DIFSections(score_gaps(posterior, None, ci_prob, None), None, None, None) if settings.dif else None
    facts = [_subtitle(fit), *map(str, fit.spec.data.exclusions), repr(fit.convergence())]
    sections = [Section("Findings", [*_findings(fit, dif, None, ci_prob), Text(" ".join(facts), "small")])]
    if dif:
        sections.append(dif.items())
    elif settings.features:
        sections.append(features.lltm_section(posterior, ci_prob))
    else:
        sections.append(model.parameter_section(posterior, ci_prob))
    return fragment(sections, warning=_warning(fit))


def plot_items(fit: "Fit", items: str | Sequence[str] | None = None, *, anchor: Anchor | None = None) -> "Figure":
    """Curves by group over observed scores: by default of the flagged items or, if none is, the largest shifts."""
    from itemfair.report.curve_plots import ItemPlots

    grouped, analysed, titles = fit.spec.grouped, fit.spec.data.items, {}
    chosen = list(analysed[:_UNFLAGGED_PANELS]) if items is None else choose(items, grouped.all_items, "item")
    if fit.spec.settings.dif:
        table = item_flags(fit.posterior, anchor, 0.95, None).sort_values("dif", key=abs, ascending=False)
        flagged = list(flagged_rows(table)["item"].unique())
        titles = {analysed.index(item): " (flagged)" for item in flagged}
        if items is None:
            chosen = flagged or list(table.dropna(subset="dif")["item"].unique()[:_UNFLAGGED_PANELS])
    if left_out := [item for item in chosen if item not in analysed]:
        raise InputError(f"{listing(left_out)} was left out of the model, so it has no curve. fit.items() says why.")
    if not 0 < len(chosen) <= _MOST_PANELS:
        raise InputError(f"One figure holds 1 to {_MOST_PANELS} items, not {len(chosen)}. Name some with items=.")
    seen = np.vstack([np.ones(len(analysed), bool), grouped.testable])
    groups = {j: np.flatnonzero(seen[:, j]).tolist() for j in map(analysed.index, chosen)}
    warning = "" if fit.convergence().ok else "NOT CONVERGED: do not rely on this plot"
    return ItemPlots(Curves(fit.posterior, anchor), groups, 0.95).figure(titles, warning)


def _findings(fit: "Fit", dif: DIFSections | None, anchor: Anchor | None, ci_prob: float) -> list[Block]:
    posterior, grouped = fit.posterior, fit.spec.grouped
    blocks: list[Block] = []
    if not fit.convergence().ok:
        blocks.append(Text(f"{model.NOT_CONVERGED} The section on the computation says what to change.", "caution"))
    if dif:
        return blocks + dif.findings()
    if fit.spec.settings.features:
        return blocks + features.lltm_findings(posterior, ci_prob)
    blocks.append(Text("No item was tested for fairness: this model assumes that there is no DIF.", "lead"))
    if grouped.focal:
        impact = model.impact_rows(posterior, anchor, ci_prob)
        blocks.append(Bullets([impact_finding(row, grouped.reference, ci_prob) for _, row in impact.iterrows()]))
    return blocks


def _subtitle(fit: "Fit") -> str:
    grouped = fit.spec.grouped
    size = f"{count(len(grouped.codes), 'person')} and {count(len(grouped.all_items), 'item')}."
    if not grouped.focal:
        return size
    reference, *focal = (f"{name} ({n:,})" for name, n in grouped.sizes.items())
    return f"{size} By {' and '.join(grouped.columns)}: {names(focal)} compared with the reference group, {reference}."


def _warning(fit: "Fit") -> str:
    return "" if fit.convergence().ok else model.NOT_CONVERGED
