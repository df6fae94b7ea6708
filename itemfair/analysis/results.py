"""The folder of results that a DIF analysis leaves."""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from itemfair.analysis.dif_fit import DIFFit
from itemfair.diagnostics.intervals import check_probability
from itemfair.errors import InputError
from itemfair.files import write_table
from itemfair.models.specification import Specification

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

    def check_cut(self, spec: Specification) -> None:
        lowest, highest = (sum(scale[end] for scale in spec.data.categories) for end in (0, -1))
        if self.cut is not None and not lowest < self.cut < highest:
            raise InputError(
                f"The cut score {self.cut:g} must lie between the lowest total, {lowest}, and the highest, {highest}."
            )


def check_folder(folder: Path, keep: Path | None = None) -> None:
    """Refuse a folder that cannot be written, or whose results would replace the file `keep`."""
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Results cannot go in {str(folder)!r}: {str(existing)!r} is not a writable folder. Change --out."
        )
    if (
        keep is not None
        and keep.exists()
        and any((folder / name).exists() and keep.samefile(folder / name) for name in FILES)
    ):
        raise InputError(f"The results would overwrite the input file {str(keep)!r}. Name another folder with --out.")


def write_dif_results(fit: DIFFit, folder: Path, reading: Reading, **report: str) -> None:
    """Write every file of `FILES` that applies. An earlier run's are replaced only once all the new ones are whole."""
    ci_prob, fdr = reading.ci_prob, reading.fdr
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as name:
        draft = Path(name)
        write_table(fit.dif(ci_prob=ci_prob, fdr=fdr), draft / "dif.csv")
        if fit.spec.settings.dif == "nonuniform":
            write_table(fit.slope_dif(ci_prob=ci_prob, fdr=fdr), draft / "slope_dif.csv")
        write_table(fit.impact(ci_prob=ci_prob), draft / "impact.csv")
        write_table(fit.items(ci_prob=ci_prob), draft / "items.csv")
        fit.plot_forest(ci_prob=ci_prob, fdr=fdr).savefig(draft / "forest.png", dpi=120)
        fit.save(draft / "fit.nc")
        fit.report(draft / "report.html", **vars(reading), **report)
        for file in FILES:
            if (draft / file).exists():
                (draft / file).replace(folder / file)
            else:
                (folder / file).unlink(missing_ok=True)
