"""A survey design as plain arrays in a saved fit. Clusters and strata are kept as numbers, without their names."""

import xarray as xr

from itemfair.data.survey import SurveyDesign

_PERSON = ("person_number",)
_DIMS = {
    **dict.fromkeys(("weights", "clusters", "strata", "groups"), _PERSON),
    "sampled": ("stratum",),
    "replicates": (*_PERSON, "replicate"),
}


def put_design(tree: xr.DataTree, design: SurveyDesign | None) -> None:
    if design:
        arrays = {name: (dims, values) for name, dims in _DIMS.items() if (values := getattr(design, name)) is not None}
        tree["survey_design"] = xr.Dataset(arrays, attrs={"description": design.description})


def take_design(tree: xr.DataTree, labels: tuple[str, ...]) -> SurveyDesign | None:
    """The design for comparing the groups with these labels, which is removed from the tree."""
    if "survey_design" not in tree.children:
        return None
    saved = tree["survey_design"].to_dataset()
    del tree["survey_design"]
    arrays = {name: saved[name].to_numpy() if name in saved else None for name in _DIMS}
    return SurveyDesign(**arrays, description=saved.attrs["description"], labels=labels)  # type: ignore[arg-type]
