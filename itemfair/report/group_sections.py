"""The sections on the groups themselves: how much they differ and, with many, which items travel badly."""

from collections.abc import Mapping

from itemfair.findings import FAIR, REVIEW
from itemfair.report.page import Block, Column, Folded, Section, Table
from itemfair.report.view import View
from itemfair.report.wording import decimals, estimate, names
from itemfair.results.verdicts import WHOLE_SET

_MOST_ITEMS = 100


def impact_section(view: View) -> Section:
    grouped, settings, words, table = view.grouped, view.settings, view.words, view.impact
    places = f".{decimals(table['sd'])}f"
    columns = [Column("focal", "Group"), Column("people", "People", ",d")]
    columns.append(estimate("impact", "Difference in average", view.ci_prob, f"+{places}"))
    columns += [Column("unadjusted", "Ignoring DIF", f"+{places}")] * ("unadjusted" in table)
    columns += [Column("link_error", "Linking error", places)] * ("link_error" in table)
    columns += [estimate("ability_sd", "Ratio of spreads", view.ci_prob, ".2f", "ability_sd_")] * (
        not settings.equal_variance
    )
    text = (
        f"Impact is a real difference between groups in {words.noun}, "
        + ("after allowing for DIF. " if settings.dif else "assuming that no item has DIF. ")
        + f"It is not in itself unfair. Figures are in standard deviations of "
        f"{words.called(words.group(grouped.reference))}, and a positive difference means that the group "
        "named is higher."
    )
    if settings.covariates:
        text += f" They compare people who are alike in {settings.covariates}, and are in residual standard deviations."
    caption = (
        "The linking error is the doubt that comes from having these items and not others. The interval includes it."
    )
    table = view.labelled(table.assign(people=table["focal"].map(grouped.sizes)))
    blocks: list[Block] = [Table(table, [*columns, Column("note", "Note")], caption * ("link_error" in table))]
    if view.many:
        from itemfair.report.many_groups import means_plot

        blocks = [means_plot(table, words, view.ci_prob), Folded("Open the table", blocks)]
    return Section("How much the groups differ (impact)", [text, *blocks], "Impact")


def travel_section(view: View, links: Mapping[str, str]) -> Section:
    """A row per item, over all groups."""
    rows = view.labelled(view.pressing.dropna(subset="points"))
    review = rows[rows["verdict"] == REVIEW]
    table = (
        rows.assign(review=rows["verdict"] == REVIEW, in_set=rows["verdict"] == WHOLE_SET, fair=rows["verdict"] == FAIR)
        .groupby("item", sort=False)
        .agg(
            text=("text", "first"),
            tested=("focal", "size"),
            review=("review", "sum"),
            in_set=("in_set", "sum"),
            fair=("fair", "sum"),
            size=("size", "mean"),
        )
    )
    table = table.assign(note=review.groupby("item")["focal"].agg(names), card=table.index.map(links.get))
    columns = [Column("item", "Item", link="card"), Column("text", "Text"), Column("tested", "Groups tested", ",d")]
    with_set = [Column("in_set", "Leans with its set", ",d")] if table["in_set"].any() else []
    columns += [Column("review", "For review", ",d"), *with_set, Column("fair", "Shown fair", ",d")]
    caption = "Groups are named with the largest gap first."
    if not view.spec.dif_by:
        fit = view.group_fit.dropna(subset="rmsd").groupby("item")
        rmsd, md = fit["rmsd"], fit["md"]
        table = table.assign(median=rmsd.median(), worst=rmsd.max(), lowest=md.min(), highest=md.max())
        columns += [Column("median", "Median RMSD", ".3f"), Column("worst", "Largest RMSD", ".3f")]
        columns += [Column("lowest", "Lowest MD", "+.3f"), Column("highest", "Highest MD", "+.3f")]
        caption += (
            " RMSD is the typical distance between a group's observed curve and the common one, and MD is the average "
            "difference with its sign. Small groups inflate RMSD. group_fit.csv has both for every group."
        )
    table = table.sort_values(["review", "in_set", "size"], ascending=False).reset_index()
    if len(table) > _MOST_ITEMS:
        caption += f" These are the {_MOST_ITEMS} worst of {len(table):,} items."
    shown = Table(table.head(_MOST_ITEMS).fillna({"note": ""}), [*columns, Column("note", "For review in")], caption)
    return Section("Which items travel badly", [shown], "Across groups")
