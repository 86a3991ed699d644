"""A fit on disk: a zip of one JSON document and NumPy arrays.

It holds what the fit was made from, and no method's estimates, so it does not change as methods do. Loading fits again.
The design is stored as its matrix and terms as well as its formula, and nothing in the file is run.

Version 2 adds the order of levels, control genes, weights, the search for hidden factors and `independent`.
"""

import json
import zipfile
from dataclasses import fields
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foldwise._base import limits
from foldwise._base.paths import as_path
from foldwise._core import __version__
from foldwise._design import Term
from foldwise._design.building import saved_design
from foldwise._io.experiment import Experiment
from foldwise._io.reading.files import explained
from foldwise._io.writing import whole_file
from foldwise._methods import method_class
from foldwise._methods.base import Method
from foldwise._study.study import Study, align
from foldwise.errors import InputError, listing

if TYPE_CHECKING:
    from foldwise._study.hidden import Hidden

FORMAT, VERSION = "foldwise fit", 2
_DOCUMENT = "fit.json"
_ARRAYS = ("values", "matrix", "centres", "keep", "lengths", "factors", "control_genes", "weights")
_MALFORMED = (
    zipfile.BadZipFile,
    TokenError,
    SyntaxError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    MemoryError,
)


def save(
    path: str | PathLike[str], study: Study, method: Method[Any] | None, hidden: "Hidden | None", independent: bool
) -> None:
    study.require_unchanged()
    design, values = study.design, study.values.dense()
    if not study.fractional and study.scale == "counts" and values.max() <= np.iinfo(np.uint32).max:
        values = values.astype(np.uint32)
    keep = study.of_interest if study.keep is None else study.keep
    weights = None if study.weights is None else study.weights.one_or_all_rows()
    every = (values, design.matrix, design.centres, keep, study.lengths, study.factors, study.control_genes, weights)
    arrays = {name: array for name, array in zip(_ARRAYS, every, strict=True) if array is not None}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "method": None if method is None else _describe_method(method),
        "hidden": hidden and {"hidden": _scalar(hidden.n), "hidden_method": hidden.method},
        "independent": independent,
        "scale": study.scale,
        "arrays": list(arrays),
        "genes": _describe_table(pd.DataFrame(index=study.genes) if study.annotation is None else study.annotation),
        "samples": _describe_table(design.sheet),
        "design": {
            "formula": design.formula,
            "coefficients": design.coefficients,
            "terms": [[term.name, term.columns, term.coefficients] for term in design.terms],
            "factors": list(design.factors),
            "variable": design.variable,
        },
    }
    with whole_file(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_DOCUMENT, json.dumps(document))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | PathLike[str], strict: bool) -> tuple[Study, dict[str, Any]]:
    """The study, and the settings of its `Fit`."""
    path = as_path(path, "a saved fit")
    with explained(path, *_MALFORMED), path.open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not a fit that foldwise saved.")
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                most = 8 * limits.MAX_VALUES if member.filename.endswith(".npy") else limits.MAX_SHEET_CHARACTERS
                limits.require_within(member.file_size, most, "bytes in a part of a saved fit", path)
                # This checks the name in the zip's list, so that no part is missed for a damaged one.
                archive.open(member).close()
            document = json.loads(archive.read(_DOCUMENT)) if _DOCUMENT in archive.namelist() else {}
            if document.get("format") != FORMAT:
                raise InputError(f"{path} is not a fit that foldwise saved.")
            if document["version"] > VERSION:
                raise InputError(f"{path} was saved by foldwise {document['written_by']}. Upgrade to read it.")
            stored = document.get("arrays") or [name for name in _ARRAYS if f"{name}.npy" in archive.namelist()]
            arrays = {name: _array(archive, name) for name in stored}
        settings = {
            "method": _method(document["method"], path) or "auto",
            "independent": document.get("independent", False),
        }
        if hidden := document.get("hidden"):
            settings |= {name: hidden[name] for name in ("hidden", "hidden_method")}
        return _study(document, arrays, strict), settings


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # The checksum is compared only at a member's end.
        if member.read(1):
            raise ValueError(f"{name} is longer than its shape")
    return array


def _study(document: dict[str, Any], arrays: dict[str, Any], strict: bool) -> Study:
    genes, sheet, described = _table(document["genes"]), _table(document["samples"]), document["design"]
    counts = pd.DataFrame(arrays["values"], genes.index, sheet.index, copy=False)
    described["terms"] = [Term(name, tuple(columns), tuple(places)) for name, columns, places in described["terms"]]
    design = saved_design(
        sheet, matrix=arrays["matrix"], centres=arrays["centres"], **described, sorted_levels=document["version"] == 1
    )
    given = {name: arrays[name] for name in _ARRAYS[3:] if name in arrays}
    experiment = Experiment(counts, annotation=genes if genes.shape[1] else None)
    return align(experiment, design.sheet, design, **given, scale=document["scale"], strict=strict)


def _describe_method(method: Any) -> dict[str, Any]:
    name = type(method).__name__.lower()
    if type(method) not in [method_class(name)]:
        raise InputError(f"Only fits of foldwise's own methods can be saved, and {method!r} is not one.")
    options = {field.name: _option(getattr(method, field.name)) for field in fields(method) if field.init}
    return {"name": name, "options": options}


def _method(described: dict[str, Any] | None, path: Path) -> Method[Any] | None:
    if described is None:
        return None
    kind: Any = method_class(described["name"])
    if kind is None or not set(described["options"]) <= {field.name for field in fields(kind)}:
        raise InputError(
            f"{path} needs the method {described['name']!r} with the options {listing(described['options'])}, which "
            "this version of foldwise does not have."
        )
    return kind(**{name: tuple(x) if isinstance(x, list) else x for name, x in described["options"].items()})


def _option(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_option, value))
    if not (value is None or isinstance(value, str | int | float | np.generic)):
        raise InputError(f"A method's option cannot be saved unless it is a number or text, and one is {value!r}.")
    return _scalar(value)


def _scalar(value: Any) -> Any:
    """A value as JSON can hold it: missing ones are null, and dates and other objects become text."""
    value = value.item() if isinstance(value, np.generic) else value
    if pd.isna(value) is True:
        return None
    return value if isinstance(value, str | int | float) else str(value)


def _scalars(values: Any) -> list[Any]:
    return list(map(_scalar, values.tolist()))


def _describe_table(table: pd.DataFrame) -> dict[str, Any]:
    def kind(column: pd.Series) -> str:
        return "groups" if column.dtype == "category" else "numbers" if column.dtype.kind in "iuf" else "text"

    return {
        "heading": _scalar(table.index.name),
        "names": _scalars(table.index),
        "columns": [[str(name), kind(column), _scalars(column)] for name, column in table.items()],
        "levels": {
            str(name): {"order": _scalars(column.cat.categories), "ordered": bool(column.cat.ordered)}
            for name, column in table.items()
            if kind(column) == "groups"
        },
    }


def _table(described: dict[str, Any]) -> pd.DataFrame:
    index = pd.Index(described["names"], name=described["heading"])
    dtypes = {"groups": "category", "numbers": None, "text": object}
    columns = {
        name: pd.Series([np.nan if value is None else value for value in values], index, dtype=dtypes[kind])
        for name, kind, values in described["columns"]
    }
    for name, levels in described.get("levels", {}).items():
        columns[name] = columns[name].cat.set_categories(levels["order"], ordered=levels["ordered"])
    return pd.DataFrame(columns, index)
