"""A fit as its readers see it: one anchor, one level, their words, and nothing about a handful of people."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import pandas as pd

from itemfair.diagnostics.convergence import Convergence
from itemfair.errors import InputError
from itemfair.report.privacy import SmallCells
from itemfair.report.wording import Words
from itemfair.results.anchors import Anchor
from itemfair.results.dif_tables import impact_table
from itemfair.results.effect_sizes import UNTESTED, effect_table
from itemfair.results.posterior import Posterior
from itemfair.results.score_gaps import ScoreGaps, score_gaps
from itemfair.results.whole_test import TotalGap, check_cut, total_effect


@dataclass(eq=False)
class View:
    """The console, the page, the plots and the CSV files all read these tables, so they cannot disagree."""

    posterior: Posterior
    convergence: Convergence
    _: KW_ONLY
    anchor: Anchor | None = None
    ci_prob: float = 0.95
    fdr: float | None = None
    cut: float | None = None

    def __post_init__(self) -> None:
        self.spec = spec = self.posterior.spec
        self.grouped, self.settings, self.words = spec.grouped, spec.settings, Words()
        self.small = SmallCells.of(spec.grouped)
        self.focal = [name for name in spec.grouped.focal if self.small.shows(name, spec.grouped.reference)]
        for name, value in {"cut": self.cut, "fdr": self.fdr}.items():
            if value is not None and not self.settings.dif:
                raise InputError(f"{name}= is about DIF, and this model has none. Leave it out, or fit one with DIF.")
        check_cut(self.cut, spec)

    @cached_property
    def gaps(self) -> ScoreGaps:
        return score_gaps(self.posterior, self.anchor, self.ci_prob, self.fdr)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A row per item and focal group: the gap in points, the verdict and the shift."""
        table = effect_table(self.gaps).join(self.gaps.flags[["dif", "borderline"]])
        return self.small.table(table).fillna({"verdict": UNTESTED})

    @cached_property
    def impact(self) -> pd.DataFrame:
        return self.small.table(impact_table(self.posterior, self.anchor, self.ci_prob))

    @cached_property
    def whole_test(self) -> TotalGap:
        return total_effect(self.gaps, self.cut, self.convergence.ok)
