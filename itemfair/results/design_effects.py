"""What a survey design did to a fit's intervals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemfair.data.survey_columns import undeclared
from itemfair.findings import Finding
from itemfair.results.posterior import Posterior

_FEW_DEGREES = 8  # from here down, the allowance for them widens an interval by more than a sixth


def with_design_effect(table: pd.DataFrame, posterior: Posterior, variable: str) -> pd.DataFrame:
    """Under a design, the table with a column `design_effect` after `sd`, matched on the variable's dims.

    It is the factor by which the design, with its allowance for few clusters, multiplies the variable's variance.
    """
    if not posterior.spec.data.design:
        return table
    effects = posterior.idata["design_effect"][variable].to_series().rename("design_effect")
    keys = ["term" if dim == "by" else dim for dim in effects.index.names]
    found = table.join(effects.rename_axis(keys), on=keys)["design_effect"].where(table["sd"].notna())
    table = table.copy()
    table.insert(list(table.columns).index("sd") + 1, "design_effect", found)
    return table


def design_findings(posterior: Posterior) -> Iterator[Finding]:
    """The design and its typical effects, groups that lie in few clusters, and columns that look like a design's."""
    grouped, design = posterior.spec.grouped, posterior.spec.data.design
    for role, column in undeclared(grouped.data.covariates.drop(columns=list(grouped.columns)), design).items():
        yield Finding(f"undeclared_{role}", "caution", column=column)
    if not design:
        return
    effects = posterior.idata["design_effect"]
    typical = {
        role: float(np.nanmedian(effects[name])) if name in effects else None
        for role, name in (("dif", "dif_centred"), ("impact", "impact_centred"), ("easiness", "easiness"))
    }
    yield Finding("survey_design", description=design.description, **typical)  # type: ignore[arg-type]
    freedom = design.group_degrees_of_freedom[1:]
    if design.is_clustered and (few := freedom <= _FEW_DEGREES).any():
        names = np.array(grouped.focal)[few].tolist()
        yield Finding("few_clusters", "caution", groups=[*names, grouped.reference], freedom=float(freedom.min()))
