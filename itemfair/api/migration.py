"""Bringing a fit that was saved in an earlier format up to date. The curves of every draw stay exactly as they were."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from itemfair.data.direction import ItemRest
from itemfair.data.groups import Grouped
from itemfair.models.settings import Settings
from itemfair.models.specification import Specification
from itemfair.models.terms.shifts import centre
from itemfair.selection.features import FEATURES
from itemfair.selection.record import Choice, Selection
from itemfair.selection.selecting import structure_beside


def from_format_2(grouped: Grouped, saved: Mapping[str, Any]) -> Specification:
    """The model of a file in format 1 or 2, which held no selection but for the options that the data switched on.

    Its items were never turned, and their directions were found by starting from the plain total.
    """
    settings = Settings(**{name: each for name, each in saved.items() if name != "detected"}, before_format_3=True)
    added = {name: getattr(settings, name) for name in saved["detected"]}
    absent = {name: False for name in ("testlets", *FEATURES) if not getattr(settings, name)}
    signs = ItemRest(grouped.data.scores, votes=np.ones(len(grouped.data.items))).directions
    selection = Selection(
        choices=tuple(Choice(name, "found", True, "This fit's file does not say why.") for name in added),
        backwards=tuple(item for item, sign in zip(grouped.data.items, signs, strict=True) if sign < 0),
        structure=structure_beside(grouped, replace(settings, testlets=False) if "testlets" in added else settings),
        settled=added | absent | {"dif": settings.dif},
    )
    return Specification(grouped, settings, selection)


def from_format_1(spec: Specification, idata: xr.DataTree) -> Specification:
    """Changes `idata` in place.

    Format 1 held slope DIF as log ratios and had no threshold DIF. Its sums to zero ignored the items' directions, and
    its grids had another reach.
    """
    run = json.loads(idata.attrs["itemfair_run"])
    idata.attrs["itemfair_run"] = json.dumps({name: each for name, each in run.items() if not name.startswith("grid_")})
    curves = spec.settings.dif == "nonuniform"
    if not spec.settings.dif or (not curves and (spec.directions > 0).all()):
        return spec
    saved = {str(name): each.to_numpy() for name, each in idata["posterior"].data_vars.items()}
    seen, sign = spec.grouped.testable, spec.directions * spec.grouped.testable
    slope = reference = saved["discrimination"][..., None, :]
    new = {"impact_centred": saved["impact_centred"]}
    if curves:
        slope = reference * np.exp(centre(saved["slope_dif_centred"], seen))
        factor = np.vecdot(slope, sign) / np.vecdot(reference, sign)
        slope = slope / factor[..., None]
        new = {name: saved[name] * factor for name in ("impact_centred", "ability_sd_centred")}
        new["slope_dif_centred"] = (
            (slope - reference) * sign / (reference * spec.directions).mean(axis=-1, keepdims=True)
        )
    shifts = centre(saved["dif_centred"], seen)
    origin = np.vecdot(shifts, sign) / np.vecdot(slope, sign)
    new |= {
        "dif_centred": (shifts - slope * origin[..., None]) * sign,
        "impact_centred": new["impact_centred"] - origin,
    }
    for name, values in new.items():
        idata["posterior"][name] = xr.Variable(idata["posterior"][name].dims, values)
    return Specification(spec.grouped, replace(spec.settings, slopes_alone=curves), spec.selection)
