"""A fit as a netCDF file: its DataTree, and a group "itemfair" with what rebuilds the model. Nothing in it is code."""

import io
import json
import os
from dataclasses import asdict
from typing import Any

import h5netcdf
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import H5NetCDFStore

from itemfair.api.migration import from_format_1, from_format_2
from itemfair.api.stored_design import put_design, take_design
from itemfair.data.groups import Grouped
from itemfair.data.names import label
from itemfair.data.responses import Exclusion, Responses
from itemfair.errors import InputError
from itemfair.models.priors import Priors
from itemfair.models.settings import Settings
from itemfair.models.specification import Specification
from itemfair.selection.record import Selection
from itemfair.writing import write_private

FORMAT_VERSION = 3
_ARRAYS = {"choices": ("person_number", "item_number"), "reached": ("person_number",), "positions": ("item_number",)}


def as_tree(spec: Specification, idata: xr.DataTree) -> xr.DataTree:
    grouped, data = spec.grouped, spec.data
    # A score file may hold names or addresses. Only the columns that the model reads are kept.
    designs = [each for each in (spec.covariate_design, spec.dif_by and spec.dif_by.design) if each]
    used = [*grouped.columns, *(column for design in designs for column in design.columns)]
    covariates = data.covariates[list(dict.fromkeys(used))]
    record = {
        "settings": asdict(spec.settings),
        "selection": spec.selection.to_dict(),
        "turned": sorted(data.turned),
        "categories": [np.array(scale).tolist() for scale in data.categories],
        "exclusions": [asdict(each) for each in data.exclusions],
        "options": dict(data.options),
        "key": dict(data.key),
        "declared": sorted(data.declared),
        "untested": grouped.untested.to_dict("list"),
        "person_column": None if data.persons.name is None else str(data.persons.name),
        **{name: getattr(grouped, name) for name in ("columns", "labels", "all_items", "notes")},
    }
    model = {
        "group": ("person_number", grouped.codes.astype(np.int8)),
        "testable": (("focal_number", "item_number"), grouped.testable),
        "covariates": ("covariates_byte", _to_parquet(covariates)),
        "features": ("features_byte", _to_parquet(data.features)),
        **{name: (dims, getattr(data, name)) for name, dims in _ARRAYS.items() if getattr(data, name) is not None},
    }
    tree = idata.copy()
    for group in tree.children.values():
        if "person" in group.coords and group["person"].dtype.kind not in "iuf":
            group.dataset = group.to_dataset().assign_coords(person=np.array(list(map(str, data.persons)), object))
    put_design(tree, data.design)
    tree["itemfair"] = xr.Dataset(model, attrs={"model": json.dumps(record)})
    return tree


def write_tree(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    tree.attrs["itemfair_format"] = FORMAT_VERSION
    # Made in memory, since HDF5 crashes on a full disk, and without to_netcdf, which on a Dask worker asks the
    # scheduler for a lock on that memory and fails.
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        for node in tree.subtree:
            store = H5NetCDFStore(file, group=None if node is tree else node.path, mode="w")
            node.to_dataset(inherit=node is tree).dump_to_store(store)
    write_private(content.getbuffer(), path)


def read_tree(path: str | os.PathLike[str]) -> xr.DataTree:
    try:
        idata = xr.load_datatree(path, engine="h5netcdf")
    except FileNotFoundError:
        raise InputError(f"There is no file {os.fspath(path)!r}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{os.fspath(path)!r} is not a saved fit, or is damaged ({error}).") from None
    version = idata.attrs.get("itemfair_format")
    if version is None:
        raise InputError(
            f"{os.fspath(path)!r} was not written by fit.save. For other netCDF files, use az.from_netcdf."
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"{os.fspath(path)!r} has format {version}, and this itemfair reads up to {FORMAT_VERSION}. "
            "Upgrade itemfair."
        )
    return idata


def from_tree(idata: xr.DataTree) -> tuple[Specification, xr.DataTree]:
    version = idata.attrs.pop("itemfair_format", FORMAT_VERSION)
    model, response = idata["itemfair"].to_dataset(), idata["observed_data"]["response"]
    del idata["itemfair"]
    record = json.loads(model.attrs["model"])
    persons = response.indexes["person"].rename(record["person_column"])
    items = tuple(map(str, response.indexes["item"]))
    kept: dict[str, Any] = {name: model[name].to_numpy() for name in _ARRAYS if name in model}
    kept |= {name: {item: tuple(each) for item, each in record.get(name, {}).items()} for name in ("options", "key")}
    data = Responses(
        scores=response.to_numpy(),
        items=items,
        persons=persons,
        categories=tuple(map(tuple, record["categories"])),
        covariates=_from_parquet(model["covariates"].to_numpy(), persons),
        features=_from_parquet(model["features"].to_numpy(), pd.Index(items, name="item")),
        exclusions=tuple(Exclusion(**each | {"names": tuple(each["names"])}) for each in record["exclusions"]),
        design=take_design(idata, tuple(record["labels"])),
        declared=frozenset(record.get("declared", ())),
        turned=frozenset(record.get("turned", ())),
        **kept,
    )
    grouped = Grouped(
        data=data,
        codes=model["group"].to_numpy().astype(np.int64),
        testable=model["testable"].to_numpy(),
        untested=pd.DataFrame(record["untested"], dtype="str"),
        **{name: tuple(record[name]) for name in ("columns", "labels", "all_items", "notes")},
    )
    saved = record["settings"] | {"priors": Priors(**record["settings"]["priors"])}
    if "selection" in record:
        return Specification(grouped, Settings(**saved), Selection.from_dict(record["selection"])), idata
    spec = from_format_2(grouped, saved)
    return from_format_1(spec, idata) if version == 1 else spec, idata


def _to_parquet(frame: pd.DataFrame) -> NDArray[np.uint8]:
    """Parquet keeps dtypes and the order of categories, which fixes a formula's baselines, if they are text."""
    frame = frame.rename(columns=str)
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            frame[name] = column.cat.rename_categories(label)
        elif column.dtype == object:
            frame[name] = (
                column.infer_objects() if column.infer_objects().dtype != object else column.map(label, "ignore")
            )
    return np.frombuffer(frame.to_parquet(index=False), np.uint8)


def _from_parquet(content: NDArray[np.uint8], index: pd.Index) -> pd.DataFrame:
    frame = pd.read_parquet(io.BytesIO(content.tobytes()))
    return frame.set_axis(index) if len(frame.columns) else pd.DataFrame(index=index)
