"""The fits of several scales as one page, one notebook display and one text."""

import os
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from typing import TYPE_CHECKING

import pandas as pd

from itemfair.data.item_groups import stacked
from itemfair.data.names import count
from itemfair.findings import Finding
from itemfair.report import dif_sections as dif
from itemfair.report import fit_page
from itemfair.report import model_sections as model
from itemfair.report.gathering import gather
from itemfair.report.layout import arrange, as_text
from itemfair.report.page import Block, Card, Column, Section, Table, Text, fragment, write_page
from itemfair.report.view import View
from itemfair.report.wording import estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Views = Mapping[str, View]

_DPI, _TITLE = 120, 0.4


def summary(views: Views, correlations: pd.DataFrame, *, data: bool) -> str:
    parts = [f"SCALE {name}\n{fit_page.summary(view, data=data)}" for name, view in views.items()]
    found = [*_headline(views), *_correlation_findings(correlations, _first(views).ci_prob)]
    return "\n\n".join([*parts, "ALL SCALES\n" + as_text(found, _first(views).words)])


def write_report(
    views: Views, correlations: pd.DataFrame, path: str | os.PathLike[str], title: str | None, command: str | None
) -> None:
    first, sections = _first(views), [_findings(views), _across(views, correlations)]
    for k, (name, view) in enumerate(views.items(), start=1):
        parts = [*fit_page.evidence(view), model.settings_section(view, command if k == len(views) else None)]
        blocks = [block for part in parts for block in (Text(part.title, "heading"), *part.blocks)]
        sections.append(Section(f"Scale {name}", [_renumbered(block, f"scale-{k}-") for block in blocks]))
    sections += [dif.glossary(first.words)] if first.settings.dif else []
    subtitle = f"{count(len(views), 'scale')}, each with its own trait and anchor. Scale {next(iter(views))}: "
    write_page(
        path,
        title or "Item fairness report",
        sections,
        subtitle=subtitle + fit_page.subtitle(first),
        warning=_warning(views),
    )


def notebook_html(views: Views, correlations: pd.DataFrame) -> str:
    return fragment([_findings(views), _across(views, correlations)], warning=_warning(views))


def overviews(views: Views) -> Figure:
    from matplotlib.image import imread

    from itemfair.report.overview import overview_figure
    from itemfair.report.style import ShownFigure, literal, panel, styled

    images = {}
    for name, view in views.items():
        if not view.empty:
            overview_figure(view).savefig(png := BytesIO(), format="png", dpi=_DPI, pil_kwargs={"compress_level": 0})
            images[name] = imread(BytesIO(png.getvalue()))
    sizes = [(image.shape[1] / _DPI, image.shape[0] / _DPI) for image in images.values()] or [(1, 1)]
    with styled():
        figure = ShownFigure((max(w for w, _ in sizes), sum(h + _TITLE for _, h in sizes)), dpi=_DPI)
        top = _TITLE
        for (name, image), (width, height) in zip(images.items(), sizes, strict=False):
            axes = panel(figure, 0, top, width, height)
            axes.imshow(image, interpolation="nearest")
            axes.set_axis_off()
            axes.set_title(f"  Scale {literal(name)}", loc="left", weight="bold", pad=0)
            top += height + _TITLE
    return figure


def _first(views: Views) -> View:
    return next(iter(views.values()))


def _warning(views: Views) -> str:
    return max(map(fit_page.warning, views.values()))


def _headline(views: Views) -> list[Finding]:
    """The scales' counts of verdicts, added up."""
    own = [each for view in views.values() for each in gather(view) if each.kind == "verdicts"]
    if not own:
        return []
    counts = {name: sum(each[name] for each in own) for name in own[0].figures if name.startswith("n_")}
    return [own[0].but(items=[item for each in own for item in each.items], **counts)]


def _correlation_findings(correlations: pd.DataFrame, ci_prob: float) -> list[Finding]:
    known = correlations.dropna(subset="correlation").sort_values("correlation", key=abs, ascending=False)
    rows = known[["scale", "other", "correlation", "lower", "upper"]].head(10).to_dict("records")
    return [Finding("scale_correlation", ci_prob=ci_prob, **{str(k): v for k, v in row.items()}) for row in rows]


def _findings(views: Views) -> Section:
    first = _first(views)
    blocks = arrange(_headline(views), first.words)
    found = {name: gather(view) for name, view in views.items()}
    for name, findings in found.items():
        own = [each for each in findings if each.kind not in ("verdicts", "flag_rule")]
        blocks += [Text(f"Scale {name}", "heading"), *arrange(own, views[name].words)]
    notes = [each for own in found.values() for each in own if each.kind == "flag_rule"]
    closing = [dif.review_not_proof(first.words)] if first.settings.dif else []
    return Section("Findings", [*blocks, *arrange(notes, first.words), *closing])


def _across(views: Views, correlations: pd.DataFrame) -> Section:
    ci_prob, blocks = _first(views).ci_prob, list[Block]()
    if impacts := {name: view.labelled(view.impact) for name, view in views.items() if view.focal}:
        columns = [Column("scale", "Scale"), Column("focal", "Group"), estimate("impact", "Impact", ci_prob)]
        caption = "Impact is a group's mean less the reference group's, in the reference group's standard deviations."
        blocks.append(Table(stacked(impacts), [*columns, Column("note", "Note")], caption))
    if len(correlations):
        columns = [Column("scale", "Scale"), Column("other", "With"), estimate("correlation", "Correlation", ci_prob)]
        caption = (
            "Correlations are between the traits, within groups, so they are stronger than those between total scores. "
            "Each scale points the way that most of its items do."
        )
        blocks.append(Table(correlations, [*columns, Column("note", "Note")], caption))
    return Section("The scales side by side", blocks, "Scales")


def _renumbered(block: Block, prefix: str) -> Block:
    """Each scale numbers its cards from one."""
    if isinstance(block, Card):
        return replace(block, id=prefix + block.id)
    if isinstance(block, Table):
        links = [column.link for column in block.columns if column.link]
        moved = {name: block.frame[name].map(lambda to: f"#{prefix}{to[1:]}", na_action="ignore") for name in links}
        return replace(block, frame=block.frame.assign(**moved))
    return block
