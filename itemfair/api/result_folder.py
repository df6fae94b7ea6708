"""The folder of results that a DIF analysis leaves."""

from dataclasses import dataclass
from pathlib import Path

from itemfair.api.dif_fit import DIFFit
from itemfair.checks import check_probability
from itemfair.writing import replacing, write_table

FILES = ("dif.csv", "slope_dif.csv", "impact.csv", "items.csv", "forest.png", "fit.nc", "report.html")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a fit. Checked beforehand, so that a slip does not cost the fit."""

    ci_prob: float = 0.95
    fdr: float | None = None
    cut: float | None = None

    def __post_init__(self) -> None:
        check_probability("ci_prob", self.ci_prob, 0.95)
        if self.fdr is not None:
            check_probability("fdr", self.fdr, 0.05)


def write_dif_results(fit: DIFFit, folder: Path, reading: Reading, command: str) -> None:
    """Write every file of `FILES` that applies. `command` is the command line that reproduces them."""
    ci_prob, fdr = reading.ci_prob, reading.fdr
    with replacing(folder, FILES) as draft:
        write_table(fit.dif(ci_prob=ci_prob, fdr=fdr), draft / "dif.csv")
        if fit.spec.settings.dif == "nonuniform":
            write_table(fit.slope_dif(ci_prob=ci_prob, fdr=fdr), draft / "slope_dif.csv")
        write_table(fit.impact(ci_prob=ci_prob), draft / "impact.csv")
        write_table(fit.items(ci_prob=ci_prob), draft / "items.csv")
        fit.plot_forest(ci_prob=ci_prob, fdr=fdr).savefig(draft / "forest.png", dpi=120)
        fit.save(draft / "fit.nc")
        fit.report(draft / "report.html", **vars(reading), command=command)
