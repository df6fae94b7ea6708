"""A fit as a page, as a notebook's display and as text."""

import os
from collections.abc import Sequence

from itemfair.data.names import count
from itemfair.models.description import describe
from itemfair.report import feature_sections as features
from itemfair.report import model_sections as model
from itemfair.report.dif_sections import DIFSections, glossary, review_not_proof
from itemfair.report.gathering import gather
from itemfair.report.layout import arrange, as_text
from itemfair.report.page import Section, Text, fragment, write_page
from itemfair.report.view import View
from itemfair.report.wording import names
from itemfair.results.explanation import Regressions

_NOT_CONVERGED = "Not converged: the computation failed its checks, so do not rely on these figures."


def summary(view: View, *, data: bool) -> str:
    state = [f"Model: {describe(view.spec).splitlines()[0]}", *[repr(view.convergence)] * view.convergence.ok]
    return "\n\n".join([*[view.grouped.summary()] * data, "\n".join(state), as_text(gather(view), view.words)])


def write_report(
    view: View,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    command: str | Sequence[str] | None = None,
    explanation: Regressions | None = None,
) -> None:
    settings, dif = view.settings, DIFSections(view) if view.settings.dif and view.focal else None
    sections = [_findings(view)]
    if dif:
        sections += [dif.forest(), dif.items(linked=True), dif.cards()]
        sections += [dif.slopes()] if settings.dif == "nonuniform" else []
    sections += [features.lltm_section(view)] if settings.features else []
    sections += [features.explanation_section(view, explanation)] if explanation else []
    sections += [model.impact_section(view)] if view.focal else []
    sections += [model.regression_section(view)] if settings.covariates else []
    sections += [dif.whole_test(), dif.other_methods()] if dif else []
    sections += [] if settings.dif else [model.parameter_section(view)]
    sections += [model.convergence_section(view.convergence), model.data_section(view)]
    sections += [glossary(view.words)] if dif else []
    sections.append(model.settings_section(view, command))
    default = "Item fairness report" if settings.dif else "Group differences" if view.grouped.focal else "Item analysis"
    write_page(path, title or default, sections, subtitle=_subtitle(view), warning=_warning(view))


def notebook_html(view: View) -> str:
    """The findings and the main table. It draws no plot and runs no other method, so it is quick."""
    facts = [_subtitle(view), *map(str, view.spec.data.exclusions), *[repr(view.convergence)] * view.convergence.ok]
    if view.settings.dif:
        table = DIFSections(view).items(linked=False)
    else:
        table = features.lltm_section(view) if view.settings.features else model.parameter_section(view)
    return fragment([_findings(view, Text(" ".join(facts), "small")), table], warning=_warning(view))


def _findings(view: View, *more: Text) -> Section:
    closing = [review_not_proof(view.words)] if view.settings.dif else []
    return Section("Findings", [*arrange(gather(view), view.words), *closing, *more])


def _subtitle(view: View) -> str:
    grouped = view.grouped
    size = f"{count(len(grouped.codes), 'person')} and {count(len(grouped.all_items), 'item')}."
    if not grouped.focal:
        return size
    reference, *focal = (f"{name} ({n:,})" for name, n in grouped.sizes.items())
    return f"{size} By {' and '.join(grouped.columns)}: {names(focal)} compared with the reference group, {reference}."


def _warning(view: View) -> str:
    return "" if view.convergence.ok else _NOT_CONVERGED
