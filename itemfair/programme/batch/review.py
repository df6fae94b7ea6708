"""What a batch found: a row for each analysis, and every item ranked for review."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from itemfair.api.dif_fit import DIFFit
from itemfair.api.result_folder import Reading
from itemfair.api.scales_fit import ScalesFit
from itemfair.data.groups import Grouped
from itemfair.data.names import count, listing
from itemfair.report.privacy import WITHHELD
from itemfair.report.view import View
from itemfair.results.verdicts import DOUBTFUL, REVIEW, UNTESTED, VERDICTS, WHOLE_SET

CONVERGED, UNCONVERGED, FAILED, UNFINISHED = "converged", "not converged", "failed", "not finished"

_MEASURES = ("points", "lower", "upper", "size", "p_negligible", "p_large")
_ITEM_COLUMNS = ("item", "focal", "verdict", "flagged", "favours", *_MEASURES, "few_answers", "note")
_LATER_COLUMNS = ("against", "set")  # results that were kept from an earlier release may lack these


@dataclass(frozen=True)
class Outcome:
    """How one analysis stands. With neither `findings` nor a `problem`, it is not finished."""

    name: str
    file: str
    findings: dict[str, Any] | None = None
    problem: str = ""
    kept: bool = False

    @property
    def status(self) -> str:
        if self.findings is None:
            return FAILED if self.problem else UNFINISHED
        return UNCONVERGED if self.findings["problem"] else CONVERGED


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """The result of `itemfair.batch`.

    Attributes
    ----------
    analyses : pandas.DataFrame
        A row per analysis, in the plan's order: analysis, file, group, reference, people, tested and flagged (counts
        of item and focal pairs), status ("converged", "not converged" or "failed"), kept (from an earlier run) and
        problem.
    review : pandas.DataFrame
        A row per analysis, item and focal group, the most pressing first: rank, analysis, group, reference (the
        other groups, on an item that the reference group never saw), the columns of `DIFFit.effect_sizes` that explain
        the rank, few_answers (under ten in one group, so the figures are withheld), converged, and
        flagged_in and tested_in, which count the converged analyses with the same item name and groups.
    out : pathlib.Path
        The output folder. ``itemfair.load(out / name / "fit.nc")`` gives an analysis's fit.
    strays : list of str
        Results in `out` that the plan does not ask for, and that these tables leave out.
    """

    analyses: pd.DataFrame
    review: pd.DataFrame
    out: Path
    strays: list[str]

    @property
    def failed(self) -> list[str]:
        """The names of the analyses that gave no result."""
        return self._named(FAILED)

    @property
    def unconverged(self) -> list[str]:
        """The names of the analyses whose results are not to be relied on."""
        return self._named(UNCONVERGED)

    @property
    def ok(self) -> bool:
        """True if every analysis finished and converged."""
        return len(self._named(CONVERGED)) == len(self.analyses)

    @property
    def pressing(self) -> pd.DataFrame:
        """The rows of `review` that a converged analysis flagged, leaving out those that are surely negligible."""
        review = self.review
        return review[
            review["converged"] & review["flagged"].fillna(False) & review["verdict"].isin([REVIEW, DOUBTFUL])
        ]

    @property
    def sets(self) -> pd.DataFrame:
        """The sets that lean as a whole in a converged analysis: analysis, set, focal, reference and items."""
        rows = self.review[self.review["converged"] & (self.review["verdict"] == WHOLE_SET)]
        keys = ["analysis", "set", "focal", "reference"]
        return rows.groupby(keys)["item"].agg(items=", ".join).reset_index()

    def summary(self) -> str:
        """The state of the batch in words."""
        return "\n".join([*self.findings(), *self.cautions()])

    def findings(self) -> list[str]:
        """What the converged analyses found, in sentences."""
        trusted = self.review[self.review["converged"]]
        lines = [f"{len(self._named(CONVERGED)):,} of {len(self.analyses):,} analyses finished and converged."]
        if tested := int(trusted["flagged"].count()):
            lines.append(
                f"They flagged {int(trusted['flagged'].sum()):,} of {count(tested, 'comparison')} of an item between "
                f"groups, and {len(self.pressing):,} of those may be large enough to matter"
                f"{' on their own' if len(self.sets) else ''}."
            )
        if untested := int((trusted["verdict"] == UNTESTED).sum()):
            lines.append(f"Not tested, for the reasons in review.csv: {count(untested, 'comparison')}.")
        return lines

    def cautions(self) -> list[str]:
        """The analyses and sets that the findings leave out or cannot vouch for, in sentences."""
        doubtful = self.review.loc[self.review["converged"] & (self.review["verdict"] == DOUBTFUL), "analysis"]
        leaning = list((self.sets["set"] + " in " + self.sets["analysis"]).unique())
        named = {
            "FAILED, so their items were not tested": self.failed,
            "NOT CONVERGED, so not to be relied on": self.unconverged,
            "NOT FINISHED, so run the batch again if it has stopped": self._named(UNFINISHED),
            "Sets of items that lean one way, and need review as a whole": leaning,
            "The anchor is in doubt, so read the report before acting": list(doubtful.unique()),
            "In the output folder but not in the plan, and left out here": self.strays,
        }
        return [f"{meaning}: {listing(names)}." for meaning, names in named.items() if names]

    def __repr__(self) -> str:
        return self.summary()

    def _named(self, status: str) -> list[str]:
        return list(self.analyses.loc[self.analyses["status"] == status, "analysis"])


def fit_findings(fit: DIFFit | ScalesFit, grouped: Grouped, reading: Reading) -> dict[str, Any]:
    """All that the index needs of one fit, in JSON's types."""
    verdict = fit.convergence()
    views = fit.views(**vars(reading)) if isinstance(fit, ScalesFit) else {"": reading.view(fit)}
    tables = [_by_groups(view, scale) for scale, view in views.items() if view.settings.dif]
    tables += [_by_terms(view) for view in views.values() if view.settings.dif_by]
    effects = pd.concat(tables, ignore_index=True)
    effects["few_answers"] = effects["note"] == WITHHELD
    items = effects.reindex(columns=[*_ITEM_COLUMNS, *_LATER_COLUMNS]).astype(object)
    return {
        "group": " x ".join(grouped.columns),
        "reference": grouped.reference,
        "people": len(grouped.codes),
        "problem": " ".join(verdict.checks.loc[~verdict.checks["ok"], "problem"]),
        "items": items.where(items.notna(), None).to_dict("list"),
    }


def _by_groups(view: View, scale: str) -> pd.DataFrame:
    """Each scale numbers its sets from one, so their names need the scale's."""
    return view.effects.assign(set=view.effects["set"] + f" of {scale}") if scale else view.effects


def _by_terms(view: View) -> pd.DataFrame:
    """The rows for `dif_by`, with the term in place of a focal group. Their interval is not in points."""
    table = view.by_terms.drop(columns=["lower", "upper"])
    return table.assign(
        focal="by " + table["term"], flagged=table["flagged"] | (table["verdict"] == REVIEW), favours=""
    )


def gather(outcomes: list[Outcome], out: Path, strays: list[str]) -> Batch:
    analyses = pd.DataFrame([_analysis_row(outcome) for outcome in outcomes])
    counts = dict.fromkeys(("people", "tested", "flagged"), "Int64")
    return Batch(analyses.astype(counts), _ranked(outcomes), out, strays)


def _analysis_row(outcome: Outcome) -> dict[str, Any]:
    found = outcome.findings or {}
    flags = [flag for flag in found["items"]["flagged"] if flag is not None] if found else None
    return {
        "analysis": outcome.name,
        "file": outcome.file,
        "group": found.get("group", ""),
        "reference": found.get("reference", ""),
        "people": found.get("people"),
        "tested": None if flags is None else len(flags),
        "flagged": None if flags is None else sum(flags),
        "status": outcome.status,
        "kept": outcome.kept,
        "problem": found.get("problem", outcome.problem),
    }


def _ranked(outcomes: list[Outcome]) -> pd.DataFrame:
    columns = [*_ITEM_COLUMNS, *_LATER_COLUMNS]
    rows = [
        (outcome.name, found["group"], found["reference"], *row, outcome.status == CONVERGED)
        for outcome in outcomes
        if (found := outcome.findings)
        for row in pd.DataFrame(found["items"], dtype=object).reindex(columns=columns).itertuples(index=False)
    ]
    table = pd.DataFrame(rows, columns=["analysis", "group", "reference", *columns, "converged"])
    table["reference"] = table.pop("against").fillna(table["reference"])
    table = table.astype(
        dict.fromkeys(table, "str")
        | {"flagged": "boolean", "few_answers": bool, "converged": bool}
        | dict.fromkeys(_MEASURES, float)
    )
    # Results that were saved with format 1 hold these figures.
    table.loc[table["few_answers"], ["flagged", "favours", *_MEASURES]] = None
    table.loc[table["few_answers"], ["verdict", "note"]] = [UNTESTED, WITHHELD]
    alike = (
        table["flagged"]
        .where(table["converged"])
        .groupby([table[key] for key in ("item", "group", "reference", "focal")])
    )
    table = table.assign(flagged_in=alike.transform("sum").astype(int), tested_in=alike.transform("count").astype(int))
    order = pd.DataFrame(
        {
            "unconverged": ~table["converged"],
            "unflagged": ~table["flagged"].fillna(False),
            "verdict": table["verdict"].map(list(dict.fromkeys([REVIEW, DOUBTFUL, *VERDICTS])).index),
            # The expected class (negligible, moderate, large). By size alone, chance flags in small groups would lead.
            "class": table["p_negligible"] - table["p_large"],
            "size": -table["size"],
            "analysis": table["analysis"],
        }
    )
    table = table.loc[order.sort_values(list(order), kind="stable").index].reset_index(drop=True)
    table.insert(0, "rank", table.index + 1)
    return table
