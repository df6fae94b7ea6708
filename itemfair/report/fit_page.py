"""A fit as a page, as a notebook's display and as text."""

import os
from collections.abc import Sequence

from itemfair.data.names import count
from itemfair.report import dif_sections as dif
from itemfair.report import feature_sections as features
from itemfair.report import model_sections as model
from itemfair.report.covariate_section import covariate_section
from itemfair.report.gathering import gather
from itemfair.report.group_sections import impact_section
from itemfair.report.layout import arrange, as_text
from itemfair.report.page import Section, Text, fragment, write_page
from itemfair.report.privacy import data_summary
from itemfair.report.view import View
from itemfair.report.vocabulary import isolated
from itemfair.report.wording import names
from itemfair.results.explanation import Regressions

_NOT_CONVERGED = "Not converged: the computation failed its checks, so do not rely on these figures."


def summary(view: View, *, data: bool) -> str:
    state = [f"Model: {view.spec.describe()}", *[repr(view.convergence)] * view.convergence.ok]
    return "\n\n".join(
        [*[data_summary(view.grouped, view.words)] * data, "\n".join(state), as_text(gather(view), view.words)]
    )


def write_report(
    view: View,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    command: str | Sequence[str] | None = None,
    explanation: Regressions | None = None,
) -> None:
    sections = [_findings(view), *evidence(view, explanation)]
    sections += [dif.glossary(view.words)] if view.judges and not view.empty else []
    sections.append(model.settings_section(view, command))
    default = "Item fairness report" if view.judges else "Group differences" if view.grouped.focal else "Item analysis"
    write_page(path, title or default, sections, subtitle=subtitle(view), warning=warning(view))


def evidence(view: View, explanation: Regressions | None = None) -> list[Section]:
    """The sections behind the findings."""
    from itemfair.report.other_methods import agreement_section

    if view.empty:
        return []
    settings, sections = view.settings, []
    sections += dif.item_sections(view) if settings.dif else []
    sections += [covariate_section(view, plots=True)] if view.spec.dif_by else []
    sections += [features.lltm_section(view)] if settings.features else []
    sections += [features.explanation_section(view, explanation)] if explanation else []
    sections += [impact_section(view)] if view.focal else []
    sections += [model.regression_section(view)] if settings.covariates else []
    sections += [dif.whole_test_section(view), agreement_section(view)] if settings.dif else []
    sections += [] if view.judges else [model.parameter_section(view)]
    sections += [model.convergence_section(view.convergence), model.data_section(view)]
    return sections


def notebook_html(view: View) -> str:
    """The findings and the main table. It draws no plot and runs no other method, so it is quick."""
    facts = [subtitle(view), *map(str, view.spec.data.exclusions), *[repr(view.convergence)] * view.convergence.ok]
    if view.empty:
        return fragment([_findings(view)])
    if view.settings.dif:
        table = dif.verdict_section(view, linked=False)
    elif view.spec.dif_by:
        table = covariate_section(view, plots=False)
    else:
        table = features.lltm_section(view) if view.settings.features else model.parameter_section(view)
    return fragment([_findings(view, Text(" ".join(facts), "small")), table], warning=warning(view))


def _findings(view: View, *more: Text) -> Section:
    closing = [dif.review_not_proof(view.words)] if view.judges and not view.empty else []
    return Section("Findings", [*arrange(gather(view), view.words), *closing, *more])


def subtitle(view: View) -> str:
    grouped, sizes = view.grouped, view.grouped.sizes[[view.grouped.reference, *view.focal]]
    if view.empty:
        return ""
    size = f"{count(int(sizes.sum()), 'person')} and {count(len(grouped.all_items), 'item')}."
    if not view.focal:
        return size
    reference, *focal = (f"{isolated(view.words.group(str(name)))} ({n:,})" for name, n in sizes.items())
    if grouped.pooled:
        return (
            f"{size} By {' and '.join(grouped.columns)}: {len(focal)} groups, each compared with the pool of them all."
        )
    others = f"{len(focal)} groups" if view.many else names(focal)
    return f"{size} By {' and '.join(grouped.columns)}: {others} compared with the reference group, {reference}."


def warning(view: View) -> str:
    return "" if view.convergence.ok else _NOT_CONVERGED
