"""A fit as its readers see it: one anchor, one level, their words, and nothing about a handful of people."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from itemfair.data.small_groups import FEWEST
from itemfair.diagnostics.convergence import Convergence
from itemfair.errors import InputError
from itemfair.report.privacy import SmallCells, term_cells
from itemfair.report.vocabulary import Words
from itemfair.report.wording import flagged_rows
from itemfair.results import dif_tables
from itemfair.results.anchors import Anchor
from itemfair.results.bundles import bundle_table
from itemfair.results.covariate_effects import covariate_table
from itemfair.results.effect_sizes import effect_table
from itemfair.results.group_fit import group_fit_table
from itemfair.results.item_sets import item_sets
from itemfair.results.item_tests import CROSSING
from itemfair.results.parameters import item_table
from itemfair.results.posterior import Posterior
from itemfair.results.score_gaps import ScoreGaps, score_gaps
from itemfair.results.verdicts import UNTESTED, VERDICTS
from itemfair.results.whole_test import TotalGap, check_cut, total_effect
from itemfair.selection.direction import READS_TURNED

MOST_CHECKED = 500  # items; on a bank the other methods take minutes
_MOST_COMPARISONS = 6  # more focal groups than this are shown together, and not one by one
_MOST_PEERS = 3  # more curves than this would hide the one that is compared with them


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
    trait: str | None = None
    labels: Mapping[Any, str] | None = None
    item_text: str | None = None

    def __post_init__(self) -> None:
        self.spec = spec = self.posterior.spec
        self.grouped, self.settings = spec.grouped, spec.settings
        self.words = Words.of(
            spec.data, spec.grouped.labels, trait=self.trait, labels=self.labels, item_text=self.item_text
        )
        self.small = self.posterior.once("small cells", lambda: SmallCells.of(spec.grouped))
        self.focal = [name for name in spec.grouped.focal if self.small.shows(name, spec.grouped.reference)]
        self.many = len(self.focal) > _MOST_COMPARISONS or spec.grouped.pooled
        self.judges = bool(self.settings.dif or spec.dif_by)
        # Item parameters are the reference group's, so with a tiny one nothing at all can be shown.
        self.empty = not self.small.shows(spec.grouped.reference) or bool(self.settings.dif and not self.focal)
        self._reading = self.posterior, self.anchor, self.ci_prob, self.fdr
        for name, value, applies in (("cut", self.cut, self.settings.dif), ("fdr", self.fdr, self.judges)):
            if value is not None and not applies:
                raise InputError(f"{name}= is about DIF between groups, and this model has none. Leave it out.")
        check_cut(self.cut, spec)

    @cached_property
    def gaps(self) -> ScoreGaps:
        return score_gaps(*self._reading)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A row per item and focal group: the gap in points, the verdict and the shift."""
        return self.small.table(effect_table(self.gaps).join(self.gaps.flags["dif"])).fillna({"verdict": UNTESTED})

    @cached_property
    def pressing(self) -> pd.DataFrame:
        """`effects`, by verdict and then by the likely class of size, in which large gaps are told apart by points."""
        return by_verdict(self.effects, self.effects.eval("p_large - p_negligible + size"))

    @cached_property
    def shifts(self) -> pd.DataFrame:
        """The table of `DIFFit.dif`, with each item's verdict on its whole curve, and its gap in points."""
        sizes = ["points", "lower", "upper", "latent", "p_negligible"]
        gap = self.effects[["verdict", *sizes, "slope", "thresholds", "set", "departure"]]
        names = {
            "lower": "points_lower",
            "upper": "points_upper",
            "slope": "slope_differs",
            "thresholds": "thresholds_differ",
        }
        return self.small.table(dif_tables.shift_table(*self._reading)).join(gap.rename(columns=names))

    @cached_property
    def slopes(self) -> pd.DataFrame:
        return self.small.table(dif_tables.slope_table(*self._reading))

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        return self.small.table(dif_tables.threshold_table(*self._reading)).drop_duplicates()

    @cached_property
    def bundles(self) -> pd.DataFrame:
        table = bundle_table(self.gaps)
        thin = [each.name for each in item_sets(self.spec) if self.small.thin.intersection(each.items)]
        return self.small.table(table[(table["against"] == self.grouped.reference) | ~table["testlet"].isin(thin)])

    @cached_property
    def group_fit(self) -> pd.DataFrame:
        return self.small.table(group_fit_table(self.posterior, self.anchor))

    @cached_property
    def by_terms(self) -> pd.DataFrame:
        """A row per item and term of `dif_by`."""
        assert self.spec.dif_by is not None
        table = covariate_table(*self._reading).rename(columns={"term": "group"})
        table = term_cells(self.spec.dif_by.design, self.spec.data).table(table)
        return table.rename(columns={"group": "term"}).fillna({"verdict": UNTESTED})

    @cached_property
    def impact(self) -> pd.DataFrame:
        return self.small.table(dif_tables.impact_table(self.posterior, self.anchor, self.ci_prob))

    @cached_property
    def items(self) -> pd.DataFrame:
        table = item_table(self.posterior, self.ci_prob)
        table["answers"] = table["item"].map(self.small.totals).astype("Int64")
        return self.small.table(table.assign(group=self.grouped.reference)).drop(columns="group")

    @cached_property
    def counts(self) -> pd.DataFrame:
        """People by item, group and score."""
        counts = self.grouped.counts().astype({"people": "Int64"})
        counts = self.small.table(counts[counts["group"].map(self.grouped.sizes) > 0]).drop_duplicates()
        notes = dict.fromkeys(self.spec.data.turned, READS_TURNED)
        return counts.assign(note=counts["item"].map(notes).fillna("")) if notes else counts

    @cached_property
    def whole_test(self) -> TotalGap:
        return total_effect(self.gaps, self.cut, self.convergence.ok)

    @cached_property
    def shows_dropped(self) -> bool:
        """Whether there is a total without the flagged items, and all of those flags may be shown."""
        return bool(self.whole_test.dropped) and {*self.whole_test.dropped} <= {*flagged_rows(self.effects)["item"]}

    @cached_property
    def agreement(self) -> pd.DataFrame | None:
        """The other methods' flags. They compare one pair of groups at a time, which is too slow for many."""
        from itemfair.diagnostics.second_opinion import agreement

        if self.many or not self.settings.dif or len(self.spec.data.items) > MOST_CHECKED:
            return None
        return self.small.table(agreement(self.posterior, anchor=self.anchor, ci_prob=self.ci_prob, fdr=self.fdr))

    def baseline_groups(self, item: str) -> list[str]:
        """The groups to show beside a focal group: the reference group or, if it never saw the item, those that did."""
        if self.grouped.reference_saw[self.spec.data.items.index(item)]:
            return [self.grouped.reference]
        answers = self.small.answers[item].sort_values(ascending=False, kind="stable")
        return list(answers.index[answers >= FEWEST][:_MOST_PEERS])

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that this model has, by the name of its CSV file."""
        spec, dif = self.spec, self.settings.dif
        wanted = {
            "dif": dif and "shifts",
            "slope_dif": dif == "nonuniform" and "slopes",
            "threshold_dif": "gap_dif" in spec.variables and "thresholds",
            "bundle_dif": dif and item_sets(spec) and "bundles",
            "group_fit": self.many and not spec.dif_by and "group_fit",
            "dif_by": spec.dif_by and "by_terms",
            "impact": self.grouped.focal and "impact",
            "items": "items",
        }
        tables = {name: getattr(self, source) for name, source in wanted.items() if isinstance(source, str)}
        return {name: each.assign(converged=self.convergence.ok) for name, each in tables.items()} | {
            "counts": self.counts
        }

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table for reading, with the groups under their labels, and the items' text."""
        labels = {CROSSING: "neither, overall", **self.words.labels}
        columns = table.columns.intersection(["focal", "group", "against", "favours", "steeper_for"])
        table = table.assign(**{name: table[name].map(labels).fillna(table[name]) for name in columns})
        return table.assign(text=table["item"].map(self.words.texts.get).fillna("")) if "item" in table else table


def by_verdict(table: pd.DataFrame, size: pd.Series) -> pd.DataFrame:
    """The most pressing rows first."""
    order = pd.DataFrame({"verdict": table["verdict"].map(VERDICTS.index), "size": -size})
    return table.loc[order.sort_values(["verdict", "size"], kind="stable").index]
