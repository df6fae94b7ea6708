"""The section on DIF by the covariates of `dif_by`."""

from itemfair.findings import REVIEW
from itemfair.report.cards import MOST_CARDS
from itemfair.report.dif_sections import MOST_ROWS
from itemfair.report.page import Block, Card, Column, Folded, Section, Table, Text
from itemfair.report.view import View, by_verdict
from itemfair.report.wording import decimals, estimate, verdict_column
from itemfair.results.covariate_effects import covariate_impact
from itemfair.results.verdicts import VERDICTS


def covariate_section(view: View, *, plots: bool) -> Section:
    words, rows = view.words, by_verdict(view.by_terms, view.by_terms["points"].abs())
    text = (
        f"Each covariate is tested among people who are alike in {words.trait} and in the other covariates"
        f"{' and their group' * bool(view.focal)}. A term such as school[rural] compares that category with the "
        "first. Only a steady shift is tested, so an item can go to review here, but cannot be shown to be fair."
    )
    columns = [Column("item", "Item"), Column("text", "Text"), Column("term", "Covariate"), verdict_column(VERDICTS)]
    columns += [Column("points", "Gap in points", "+.2f"), Column("span", "Over a rise of", ".3g")]
    columns += [estimate("dif", "Shift per unit", view.ci_prob, f"+.{decimals(rows['sd'])}f")]
    columns += [Column("p_negligible", "Chance negligible", "chance"), Column("note", "Note")]
    caption = (
        "The gap is the change in score from one value of the covariate to the other or, if it has more, over two of "
        f"its standard deviations. The shift is in {view.settings.link}s, and is positive if the item "
        f"is then {words.harder}."
        + f" These are the {MOST_ROWS} most pressing rows. dif_by.csv has them all."
        * (len(rows) > MOST_ROWS)
    )
    table = Table(view.labelled(rows.head(MOST_ROWS)), columns, caption)
    if not plots:
        return Section("DIF by covariates", [text, table], "Covariates")
    from itemfair.report.covariate_plots import along_covariates
    from itemfair.report.overview import term_plots

    review = rows[rows["verdict"] == REVIEW]
    blocks: list[Block] = [
        text,
        *term_plots(view),
        *[Table(view.labelled(review), columns, caption)] * bool(len(review)),
    ]
    blocks.append(Folded("Open the table of every item", [table]))
    for place, ((item, term), plot) in enumerate(along_covariates(view, review, MOST_CARDS).items(), 1):
        guide = (
            f"The line is how the model expects the score to change with {term} among people of equal {words.trait}, "
            "shaded by its interval. Dots are the observed averages in bands. On a fair item both would be level."
        )
        blocks.append(
            Card(
                f"{item} by {term}",
                f"term-{place}",
                plot,
                [*[Text(words.texts.get(item, ""), "quote")] * (item in words.texts), guide],
            )
        )
    impact = covariate_impact(view.posterior, view.anchor, view.ci_prob)
    effect = estimate("estimate", f"Effect on {words.trait}", view.ci_prob, f"+.{decimals(impact['sd'].nsmallest(1))}f")
    caption = "A real difference, in standard deviations for one unit of the covariate. It is not in itself unfair."
    blocks.append(Table(impact[impact["term"].isin(rows["term"])], [Column("term", "Covariate"), effect], caption))
    return Section("DIF by covariates", blocks, "DIF by covariates")
