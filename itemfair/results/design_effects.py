"""What a survey design did to a fit's intervals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from itemfair.data.survey_columns import undeclared
from itemfair.findings import Finding, Severity
from itemfair.models.specification import Specification
from itemfair.results.posterior import Posterior

_FEW_DEGREES = 8  # from here down, the allowance for them widens an interval by more than a sixth
_SMALL_SAMPLE = 100  # effective people in a group, with fewer of whom only large DIF can show


def of_discounting(spec: Specification, variances: xr.Dataset) -> xr.Dataset:
    """For each variable, the part of the design effect that the sampled draws already have, from uneven weights."""
    assert spec.data.design is not None
    discount, sizes = spec.data.design.discount, spec.grouped.sizes.to_numpy()
    overall = sizes.sum() / (sizes / discount).sum()
    by_focal = xr.DataArray(spec.data.design.discount_of_comparisons, dims="focal")
    return xr.Dataset({name: by_focal if "focal" in each.dims else overall for name, each in variances.items()})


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
    """The design and its typical effects, uneven weights, groups in few clusters, and columns like a design's."""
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
    if design.uneven:
        few_people = any(each.n_heavy or each.effective < _SMALL_SAMPLE for each in design.uneven.values())
        severity: Severity = "caution" if few_people else "note"
        yield Finding("uneven_weights", severity, groups=filter(None, design.uneven), weights=design.uneven)
    freedom = design.in_full.group_degrees_of_freedom[1:]
    if design.is_clustered and (few := freedom <= _FEW_DEGREES).any():
        names = np.array(grouped.focal)[few].tolist()
        yield Finding("few_clusters", "caution", groups=[*names, grouped.reference], freedom=float(freedom.min()))
