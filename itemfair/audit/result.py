"""The result of an audit, and of several side by side."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from itemfair.audit import conclusions
from itemfair.audit.bias_tables import ALL_ITEMS
from itemfair.findings import Finding
from itemfair.report.layout import as_text
from itemfair.report.sentences import say
from itemfair.report.vocabulary import Words

TABLES = ("items", "overall", "spread", "means", "agreement", "fairness", "dif_human", "dif_ai", "ai_effect")


class _Shown:
    """What one audit and several have in common."""

    @property
    def found(self) -> tuple[Finding, ...]:
        raise NotImplementedError

    def findings(self) -> list[str]:
        """What the audit found, in plain sentences. The first says whether the scorer can be used."""
        return [say(each, Words()) for each in self.found]

    def report(self, path: str | os.PathLike[str], *, title: str | None = None, command: str | None = None) -> None:
        """Write the audit as one self-contained HTML page. `command` is the command line that reproduces it."""
        from itemfair.report.audit_page import write_audit_report

        write_audit_report(self, path, title=title, command=command)

    def _repr_html_(self) -> str:
        from itemfair.report.audit_page import audit_html

        return audit_html(self)


@dataclass(frozen=True, eq=False, repr=False)
class ScoringAudit(_Shown):
    """The result of `audit_scoring`. It holds no ids, and no figure from fewer than ten people of a group.

    Effects are in score points, and positive ones favour the focal group. `size` is in SDs of the human scores, and
    is negligible under 0.10. Where there is no test, `flagged` is <NA> and `note` gives the reason.

    Attributes
    ----------
    items : DataFrame
        A row per AI-scored item and focal group: item, focal, bias, se, lower, upper, p, p_adj, flagged, favours,
        range_low, range_high, size, verdict, score_twice, method, note. `bias` is the middle of the range that the
        humans' unknown reliability leaves, and the interval covers all of that range. `flagged` is about this shift,
        while `verdict` takes in `spread` too. `method` is "second rater", "paired" or "linked".
    overall : DataFrame
        The same for the total score, with a row per focal group, and n_items.
    spread : DataFrame
        Whether the AI adds more "noise" or "shrinkage" for one group: item, focal, kind, size (positive: more for the
        focal group), lower, upper, p, p_adj, flagged, worse_for, verdict, note.
    means : DataFrame
        The AI's mean less the humans', which need not be bias: item, focal, reference_moved, focal_moved, and their
        difference gap_moved with its lower, upper and size.
    agreement : DataFrame
        A row per AI-scored item for everyone (group "all") and for each group: item, group, n, human_mean, ai_mean,
        exact, adjacent (within one point), kappa (quadratic weighted), r, smd (AI minus human, over everyone's pooled
        SD), dsm (difference of standardised means), rmse, kappa_ok, r_ok, smd_ok, ok, note. A second rater adds
        n_second, human_exact, human_adjacent, human_kappa, human_r, kappa_drop, r_drop, prmse and drop_ok.
    fairness : DataFrame
        Loukina, Madnani and Zechner's three measures: item, measure, r2, p, note.
    dif_human, dif_ai : DataFrame
        DIF of every item under each scorer, as in `DIFFit.effect_sizes`: item, focal, points, se, lower, upper, p,
        p_adj, flagged, favours, note. Empty unless there are three items with whole or half scores, and no controls.
    ai_effect : DataFrame
        item, focal, human_delta, ai_delta, human_flag, ai_flag, status. DIF is "introduced", "masked" or in a
        "new_direction" only where `items` flags that change. Otherwise it is "stable_dif" or "stable_clean".
    cross_cov : dict of DataFrame
        For each focal group, the covariance of the items' DIF under human scoring (rows) and AI scoring (columns).
    design : {"paired", "partial", "independent"}
    reference : str
    sizes : DataFrame
        group, and the people scored by human, ai, both and, if there is one, the second rater.
    read : tuple of str
        What was read, in sentences.
    settings : dict
    """

    items: pd.DataFrame
    overall: pd.DataFrame
    spread: pd.DataFrame
    means: pd.DataFrame
    agreement: pd.DataFrame
    fairness: pd.DataFrame
    dif_human: pd.DataFrame
    dif_ai: pd.DataFrame
    ai_effect: pd.DataFrame
    cross_cov: dict[str, pd.DataFrame]
    design: str
    reference: str
    sizes: pd.DataFrame
    read: tuple[str, ...]
    settings: dict[str, Any]

    @property
    def decision(self) -> str:
        """One of "can be used", "not yet cleared", "agrees too little", "do not use before review" or "not tested"."""
        return conclusions.decide(self.items, self.overall, self.agreement)

    @cached_property
    def found(self) -> tuple[Finding, ...]:
        """The findings as data."""
        return tuple(conclusions.findings(self))

    @property
    def untested(self) -> pd.DataFrame:
        """Every test of bias or DIF that could not be made: columns test, item, focal, note."""
        tables = {
            "scoring bias": self.items,
            "overall bias": self.overall.assign(item=ALL_ITEMS),
            "DIF under human scoring": self.dif_human,
            "DIF under AI scoring": self.dif_ai,
        }
        parts = {test: table.loc[table["flagged"].isna(), ["item", "focal", "note"]] for test, table in tables.items()}
        return pd.concat(parts, names=["test", None]).droplevel(1).reset_index()

    def __repr__(self) -> str:
        return "\n".join([*self.read, "", as_text(self.found, Words())])


@dataclass(frozen=True, eq=False, repr=False)
class ScoringAudits(_Shown):
    """The audits of several scorers or group variables. ``audits["v2", "gender"]`` is one `ScoringAudit`.

    Each table of a `ScoringAudit` is here too, such as ``audits.items``, with the columns scorer and variable in front.

    Attributes
    ----------
    audits : mapping of (scorer, variable) to ScoringAudit
    comparison : DataFrame
        A row per variable, two scorers, item and focal group: variable, first, second, item, focal, difference (the
        first's bias less the second's) with its lower, upper and p_differ; then p and p_adj, of the test that one
        bias is smaller in size than the other, and less_biased (a scorer, or "neither").
    """

    audits: Mapping[tuple[str, str], ScoringAudit]
    comparison: pd.DataFrame

    def __getitem__(self, key: tuple[str, str]) -> ScoringAudit:
        return self.audits[key]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in (*TABLES, "sizes", "untested"):
            raise AttributeError(f"ScoringAudits has no {name!r}. For one audit's, use audits[scorer, variable].")
        parts = {key: getattr(audit, name) for key, audit in self.audits.items()}
        return pd.concat(parts, names=["scorer", "variable", None]).droplevel(2).reset_index()

    @property
    def decisions(self) -> pd.DataFrame:
        """Whether each scorer can be used, by each variable: columns scorer, variable, decision."""
        rows = [(*key, audit.decision) for key, audit in self.audits.items()]
        return pd.DataFrame(rows, columns=["scorer", "variable", "decision"])

    @property
    def read(self) -> tuple[str, ...]:
        """What was read, in sentences."""
        return tuple(dict.fromkeys(line for audit in self.audits.values() for line in audit.read))

    @cached_property
    def found(self) -> tuple[Finding, ...]:
        """The findings that span the audits, as data."""
        return tuple(conclusions.compared(self.audits, self.comparison))

    def __repr__(self) -> str:
        each = (
            f"{scorer}, by {variable}:\n{as_text(audit.found[1:], Words())}".replace("\n\n", "\n")
            for (scorer, variable), audit in self.audits.items()
        )
        return "\n\n".join(["\n".join(self.read), as_text(self.found, Words()), *each])
