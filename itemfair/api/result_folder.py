"""The folder of results that a DIF analysis leaves."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from itemfair.api.dif_fit import DIFFit
from itemfair.api.fit import Fit
from itemfair.api.scales_fit import ScalesFit
from itemfair.checks import check_probability
from itemfair.data.groups import Grouped
from itemfair.data.item_groups import stacked
from itemfair.forking import meanwhile
from itemfair.report.fit_page import write_report
from itemfair.report.privacy import data_summary
from itemfair.report.view import View
from itemfair.report.vocabulary import Words
from itemfair.writing import replacing, write_table

_TABLES = (
    "dif",
    "slope_dif",
    "threshold_dif",
    "bundle_dif",
    "dif_by",
    "group_fit",
    "impact",
    "items",
    "counts",
    "correlations",
)
FILES = (*(f"{name}.csv" for name in _TABLES), "forest.png", "fit.nc", "report.html")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a fit, as in `Fit.report`. Checked beforehand, so that a slip does not cost the fit."""

    ci_prob: float = 0.95
    fdr: float | None = None
    cut: float | None = None
    trait: str | None = None
    labels: Mapping[Any, str] | None = None
    item_text: str | None = None

    def __post_init__(self) -> None:
        check_probability("ci_prob", self.ci_prob, 0.95)
        if self.fdr is not None:
            check_probability("fdr", self.fdr, 0.05)

    def describe(self, grouped: Grouped) -> str:
        """What was read, in the reader's words. It refuses labels and item text that do not fit the data."""
        words = Words.of(grouped.data, grouped.labels, trait=self.trait, labels=self.labels, item_text=self.item_text)
        return data_summary(grouped, words)

    def view(self, fit: Fit) -> View:
        return View(fit.posterior, fit.convergence(), **vars(self))


def write_dif_results(
    fit: DIFFit | ScalesFit, folder: Path, reading: Reading, command: str, *, cores: int | None = None
) -> None:
    """Write every file of `FILES` that applies. `command` is the command line that reproduces them."""
    if isinstance(fit, ScalesFit):
        _write_scales(fit, folder, reading, command)
        return
    view = reading.view(fit)
    tables = view.tables()

    def write_data() -> None:
        fit.save(draft / "fit.nc")
        for name, table in tables.items():
            write_table(table, draft / f"{name}.csv")

    with replacing(folder, FILES) as draft, meanwhile(lambda: view.agreement, write_data, alone=cores == 1) as results:
        from itemfair.report.overview import overview_figure

        if not view.empty:
            overview_figure(view).savefig(draft / "forest.png", dpi=120, pil_kwargs={"compress_level": 3})
        view.agreement = next(results)
        write_report(view, draft / "report.html", command=command)


def _write_scales(fit: ScalesFit, folder: Path, reading: Reading, command: str) -> None:
    own = {scale: view.tables() for scale, view in fit.views(**vars(reading)).items()}
    with replacing(folder, FILES) as draft:
        for name in {name for tables in own.values() for name in tables}:
            table = stacked({scale: tables[name] for scale, tables in own.items() if name in tables})
            write_table(table, draft / f"{name}.csv")
        write_table(fit.correlations(ci_prob=reading.ci_prob), draft / "correlations.csv")
        fit.plot_forest(**vars(reading)).savefig(draft / "forest.png", dpi=120, pil_kwargs={"compress_level": 3})
        fit.report(draft / "report.html", **vars(reading), command=command)
        fit.save(draft / "fit.nc")
