"""The sections of a report that any fit may have: impact, items, features, convergence, the data and the settings."""

import platform
from collections.abc import Sequence

from itemfair.diagnostics.convergence import Convergence
from itemfair.report.cards import count_table
from itemfair.report.page import Block, Bullets, Column, Facts, Folded, Section, Table
from itemfair.report.privacy import FEWEST, command_blocks, data_summary, term_cells
from itemfair.report.view import View
from itemfair.report.wording import decimals, estimate, sentence
from itemfair.results import parameters

_MOST_COUNTS = 400
_METHODS = {"nuts": "NUTS", "laplace": "Laplace approximation", "gibbs": "Gibbs sampler", "pymc": "Your own sampler"}
_CHECKS = {
    "r_hat": ("R-hat", "Independent runs give the same answer", "at most"),
    "ess_bulk": ("Bulk ESS", "Enough draws for the estimates", "at least"),
    "ess_tail": ("Tail ESS", "Enough draws for the intervals", "at least"),
    "mcse": ("MCSE over SD", "Simulation error is small beside the uncertainty", "at most"),
    "divergences": ("Divergences", "The sampler never broke down", "at most"),
    "tree_depth": ("Tree depth hits", "The sampler was never cut short", "at most"),
    "bfmi": ("BFMI", "Unlikely values were explored too", "at least"),
    "pareto_k": ("Pareto k", "The quick approximation is close enough", "at most"),
    "quadrature": ("Quadrature error", "The grid for the trait is fine enough", "at most"),
}


def regression_section(view: View) -> Section:
    spec, ci_prob, table = view.spec, view.ci_prob, parameters.regression_table(view.posterior, view.ci_prob)
    assert spec.covariate_design is not None
    hidden = term_cells(spec.covariate_design, spec.data).groups
    table = table[~table["term"].isin(hidden)]
    columns = [Column("term", "Covariate"), estimate("estimate", "Effect", ci_prob, f"+.{decimals(table['sd'])}f")]
    caption = f"Terms that concern fewer than {FEWEST} people are not shown ({len(hidden)} here)." if hidden else ""
    text = f"The change in {view.words.trait}, in residual standard deviations, for one unit of each covariate."
    return Section(f"{view.words.axis} and the covariates", [text, Table(table, columns, caption)], "Covariates")


def parameter_section(view: View) -> Section:
    table, words = view.labelled(view.items), view.words
    titles = {"easiness": words.easiness.capitalize(), "discrimination": "Slope", "guessing": "Guessing floor"}
    columns = [
        estimate(name, title, view.ci_prob, ".2f", f"{name}_")
        if f"{name}_lower" in table
        else Column(name, title, ".2f")
        for name, title in titles.items()
        if name in table
    ]
    chance = "an even chance of the higher score"
    if "guessing" in table:
        chance = "a chance of the higher score that is halfway between the guessing floor and certainty"
    text = f"{titles['easiness']} is in {view.settings.link}s: at 0, a person of average {words.trait} has {chance}. "
    if view.spec.items.n_categories.max() > 2:
        text += "For an item with more than two scores, it is the average over the steps from each score to the next. "
    text += f"The slope is how sharply the item's score rises with {words.trait}."
    columns = [Column("item", "Item"), Column("text", "Text"), Column("answers", "Answers", ",d"), *columns]
    return Section("The items", [text, Table(table, [*columns, Column("note", "Note")])], "Items")


def convergence_section(verdict: Convergence) -> Section:
    checks = verdict.checks
    known = [_CHECKS.get(check, (check, "", "")) for check in checks["check"]]
    table = checks.assign(
        name=[each[0] for each in known],
        meaning=[each[1] for each in known],
        found=[
            f"{value:,.0f}" if value > 100 else f"{value:.4g}" if value > 0.001 or not value > 0 else "<0.001"
            for value in checks["value"]
        ],
        needs=[f"{each[2]} {limit:g}" for each, limit in zip(known, checks["limit"], strict=True)],
    )
    columns = [
        Column("meaning", "What is checked"),
        Column("ok", "Result", words={False: "failed", True: "passed"}, tones={False: "alert"}),
        Column("name", "Measure"),
        Column("found", "Worst value"),
        Column("needs", "Needed"),
    ]
    text = "The estimates come from a simulation, which must run long enough to settle (converge). "
    text += "It passed every check." if verdict.ok else "It did not, and Findings say what to change."
    table["found"] = table["found"].mask(checks["value"].isna())
    return Section("Can the computation be trusted?", [text, Table(table, columns)], "Convergence")


def data_section(view: View) -> Section:
    blocks: list[Block] = [Bullets(data_summary(view.grouped, view.words).splitlines())]
    if len(view.grouped.labels) * len(view.spec.data.items) <= _MOST_COUNTS:
        keys = [Column("item", "Item"), *[Column("group", "Group")] * bool(view.focal)]
        blocks.append(Folded("People by item, group and score", [count_table(view, view.counts, keys)]))
    else:
        blocks.append("counts.csv has the number of people by item, group and score.")
    return Section("The data", blocks, "Data")


def settings_section(view: View, command: str | Sequence[str] | None) -> Section:
    run = view.posterior.run
    facts = {
        "Model": sentence(view.spec.describe()),
        "Intervals": f"{100 * view.ci_prob:g}%, equal-tailed",
        "Method": f"{_METHODS[run['method']]}, {run['chains']} × {run['draws']:,} draws",  # noqa: RUF001
        "Seed": run["seed"],
        "Versions": ", ".join(f"{name} {version}" for name, version in run["versions"].items())
        + f", Python {platform.python_version()}",
    }
    return Section(
        "Settings to reproduce this report",
        [Facts(facts), *_selection(view), Folded("Priors", [view.spec.describe_priors()]), *command_blocks(command)],
        "Settings",
    )


def _selection(view: View) -> list[Block]:
    # Its figures describe every group, the smallest too.
    if not view.spec.selection.choices or view.small.groups:
        return []
    table = view.spec.selection.to_frame()
    table["feature"] = table["feature"].str.replace("_", " ").str.capitalize()
    columns = [Column("feature", "Looked for"), Column("text", "Found"), Column("note", "Decision")]
    return [
        Folded("How the model was chosen", [Table(table.rename(columns={"found": "text", "why": "note"}), columns)])
    ]
