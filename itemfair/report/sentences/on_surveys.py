"""How the people were sampled."""

from itemfair.data.uneven_weights import describe
from itemfair.findings import Finding
from itemfair.report.wording import Words, names


def _survey_design(f: Finding, w: Words) -> str:
    targets = {"a typical item's DIF": f["dif"], "the difference between groups": f["impact"]}
    if f["impact"] is None:
        targets = {"a typical item's estimates": f["easiness"]}
    effects = " and ".join(f"{effect:.1f} for {target}" for target, effect in targets.items() if effect is not None)
    return (
        f"The results allow for how people were sampled: {f['description']}. The design effect is {effects}. "
        "At 2, a sample tells as much as half as many people drawn one by one."
    )


SENTENCES = {
    "survey_design": _survey_design,
    "uneven_weights": lambda f, w: (
        f"{describe(f['weights'])} Intervals are as wide as that leaves them. Check the largest weights, and if they "
        "are right, consider trimming them."
    ),
    "few_clusters": lambda f, w: (
        f"Comparisons with {names(f.groups[:-1])} rest on few clusters, with as little as {f['freedom']:.1f} degrees "
        "of freedom. Their intervals are widened for that, and only large differences can show."
    ),
    "undeclared_weights": "The column {column} looks like a sampling weight, and was not used. If it is one, these "
    "results describe the sample and not the population: run again with it as the weights.",
    "undeclared_cluster": "The column {column} looks like a school or other cluster, and was not used. If people were "
    "sampled by it, intervals are too narrow and fair items may be flagged: run again with it as the cluster.",
}
