"""The sections of a report that any fit may have: impact, items, features, convergence, the data and the settings."""

import platform
from collections.abc import Sequence

import numpy as np

from itemfair.diagnostics.convergence import Convergence
from itemfair.models.description import describe
from itemfair.report.page import Bullets, Column, Facts, Section, Table
from itemfair.report.privacy import FEWEST, command_blocks
from itemfair.report.view import View
from itemfair.report.wording import decimals, estimate, names, sentence
from itemfair.results import parameters

_CHECKS = {
    "r_hat": ("R-hat", "Independent runs give the same answer", "at most"),
    "ess_bulk": ("Bulk ESS", "Enough draws for the estimates", "at least"),
    "ess_tail": ("Tail ESS", "Enough draws for the intervals", "at least"),
    "mcse": ("MCSE over SD", "Simulation error is small beside the uncertainty", "at most"),
    "divergences": ("Divergences", "The sampler never broke down", "at most"),
    "tree_depth": ("Tree depth hits", "The sampler was never cut short", "at most"),
    "bfmi": ("BFMI", "Unlikely values were explored too", "at least"),
    "pareto_k": ("Pareto k", "The quick approximation is close enough", "at most"),
    "quadrature": ("Quadrature error", "The grid of abilities is fine enough", "at most"),
}


def impact_section(view: View) -> Section:
    grouped, settings, table, ci_prob = view.grouped, view.settings, view.impact, view.ci_prob
    columns = [Column("focal", "Focal group"), Column("people", "People", ",d")]
    columns.append(estimate("impact", "Difference in average", ci_prob, f"+.{decimals(table['sd'])}f"))
    if not settings.equal_variance:
        columns.append(estimate("ability_sd", "Ratio of spreads", ci_prob, ".2f", "ability_sd_"))
    text = (
        "Impact is a real difference between groups in what the test measures, "
        + ("after allowing for DIF. " if settings.dif else "assuming that no item has DIF. ")
        + f"It is not in itself unfair. Figures are in standard deviations of group {grouped.reference}, and a "
        "positive difference means that the focal group is higher."
    )
    if settings.covariates:
        text += f" They compare people who are alike in {settings.covariates}, and are in residual standard deviations."
    shown = Table(table.assign(people=table["focal"].map(grouped.sizes)), [*columns, Column("note", "Note")])
    return Section("How much the groups differ (impact)", [text, shown], "Impact")


def regression_section(view: View) -> Section:
    spec, ci_prob, table = view.spec, view.ci_prob, parameters.regression_table(view.posterior, view.ci_prob)
    assert spec.covariate_design is not None
    # A term that sets a few people apart, such as a rare category, estimates those people's ability.
    apart = [len(column) - np.unique(column, return_counts=True)[1].max() for column in spec.covariate_design.matrix.T]
    table, hidden = table[np.array(apart) >= FEWEST], sum(n < FEWEST for n in apart)
    columns = [Column("term", "Covariate"), estimate("estimate", "Effect", ci_prob, f"+.{decimals(table['sd'])}f")]
    caption = f"Terms that concern fewer than {FEWEST} people are not shown ({hidden} here)." if hidden else ""
    text = "The change in ability, in residual standard deviations, for one unit of each covariate."
    return Section("Ability and the covariates", [text, Table(table, columns, caption)], "Covariates")


def parameter_section(view: View) -> Section:
    posterior, ci_prob = view.posterior, view.ci_prob
    table, sampled = parameters.item_table(posterior, ci_prob), posterior.sampled
    titles = {"easiness": "Easiness", "discrimination": "Slope", "guessing": "Guessing floor"}
    columns = [estimate(name, title, ci_prob, ".2f", f"{name}_") for name, title in titles.items() if name in sampled]
    columns += [Column("guessing", "Guessing floor", ".2f")] * ("guessing" in posterior.spec.constants)
    text = (
        f"Easiness is in {posterior.spec.settings.link}s: at 0, a person of average ability has an even chance of the "
        "higher score. The slope is how sharply the item separates stronger people from weaker ones."
    )
    columns = [Column("item", "Item"), Column("answers", "Answers", ",d"), *columns, Column("note", "Note")]
    return Section("The items", [text, Table(table, columns)], "Items")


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
    lines = view.grouped.summary().splitlines()
    if small := [name for name in view.grouped.focal if name not in view.focal]:
        lines.append(f"No figures are shown for {names(small)}, as one of the groups has fewer than {FEWEST} people.")
    return Section("The data", [Bullets(lines)], "Data")


def settings_section(view: View, command: str | Sequence[str] | None) -> Section:
    run, (model, _, priors) = view.posterior.run, describe(view.spec).rpartition("\nPriors: ")
    method = {"nuts": "NUTS", "laplace": "Laplace approximation", "gibbs": "Gibbs sampler"}[run["method"]]
    facts = {
        "Model": sentence(model),
        "Priors": priors,
        "Intervals": f"{100 * view.ci_prob:g}%, equal-tailed",
        "Method": f"{method}, {run['chains']} × {run['draws']:,} draws",  # noqa: RUF001
        "Seed": run["seed"],
        "Versions": ", ".join(f"{name} {version}" for name, version in run["versions"].items())
        + f", Python {platform.python_version()}",
    }
    return Section("Settings to reproduce this report", [Facts(facts), *command_blocks(command)], "Settings")
