"""A fit on disk: a zip of one JSON document and NumPy arrays.

It holds what the fit was made from, and no method's estimates, so it does not change as methods do. Loading fits again.
A formula is Python code, so the design is stored as its matrix and terms, and nothing in the file is run.
"""

import json
import re
import zipfile
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base import limits
from foldwise._base.paths import as_path
from foldwise._core import __version__
from foldwise._design import Design, Term
from foldwise._design.formula import InertFormula, from_formula
from foldwise._io.columns import as_factor
from foldwise._io.experiment import Experiment
from foldwise._io.reading.files import explained
from foldwise._io.writing import whole_file
from foldwise._methods import method_class
from foldwise._methods.base import Method
from foldwise._study.study import Study, align
from foldwise.errors import InputError, listing

FORMAT, VERSION = "foldwise fit", 1
_DOCUMENT = "fit.json"
_ARRAYS = ("values", "matrix", "centres", "keep", "lengths", "factors")
# Columns, operators, and a few known functions of one column: nothing with which a formula could name other code.
_COLUMN = r"(?:\w++|`[\w .-]++`)"
_OPERAND = rf"(?:(?:C|factor|log|log2|log10|scale|center)\({_COLUMN}\)|[\w.]++|`[\w .-]++`|\))(?= *(?:[~+*:/)-]|$))"
_PLAIN_FORMULA = re.compile(rf"(?:{_OPERAND}|[ ~+:/(-]|\*(?! *\*))*+")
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


def save(path: str | PathLike[str], study: Study, method: Method[Any] | None) -> None:
    study.require_unchanged()
    design, values = study.design, study.values.dense()
    if not study.fractional and study.scale == "counts" and values.max() <= np.iinfo(np.uint32).max:
        values = values.astype(np.uint32)
    every = (values, design.matrix, design.centres, study.keep, study.lengths, study.factors)
    arrays = {name: array for name, array in zip(_ARRAYS, every, strict=True) if array is not None}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "method": None if method is None else _describe_method(method),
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


def load(path: str | PathLike[str]) -> tuple[Study, Method[Any] | None]:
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
        return _study(document, arrays), _method(document["method"], path)


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # The checksum is compared only at a member's end.
        if member.read(1):
            raise ValueError(f"{name} is longer than its shape")
    return array


def _study(document: dict[str, Any], arrays: dict[str, Any]) -> Study:
    genes, sheet, described = _table(document["genes"]), _table(document["samples"]), document["design"]
    counts = pd.DataFrame(arrays["values"], genes.index, sheet.index, copy=False)
    study = align(
        Experiment(counts, annotation=genes if genes.shape[1] else None),
        sheet,
        pd.DataFrame(arrays["matrix"], columns=described["coefficients"]),
        keep=arrays.get("keep", "auto"),
        lengths=arrays.get("lengths"),
        factors=arrays.get("factors"),
        scale=document["scale"],
    )
    formula = described["formula"]
    plain = formula is not None and _PLAIN_FORMULA.fullmatch(formula)
    design = replace(
        study.design,
        matrix=np.ascontiguousarray(arrays["matrix"], dtype=float),
        centres=arrays["centres"].astype(float).reshape(len(described["coefficients"])),
        formula=formula if plain or formula is None else InertFormula(formula),
        terms=tuple(Term(name, tuple(columns), tuple(places)) for name, columns, places in described["terms"]),
        factors={name: as_factor(sheet[name]) for name in described["factors"]},
        variable=tuple(described["variable"]),
        evaluate=_LaterRows(formula, sheet, study.design.coefficients) if plain else None,
    )
    for term in design.terms:
        known = set(term.columns) <= set(sheet.columns) and set(term.coefficients) <= set(range(len(design.centres)))
        if not (known and isinstance(term.name, str)):
            raise ValueError(f"the term {term.name} does not fit the design")
    return replace(study, design=design)


class _LaterRows:
    """Evaluates a plain formula when a contrast first needs a row that no sample has."""

    def __init__(self, formula: str, sheet: pd.DataFrame, coefficients: tuple[str, ...]) -> None:
        self.formula, self.sheet, self.coefficients = formula, sheet, coefficients
        self.design: Design | None = None

    def __call__(self, samples: pd.DataFrame) -> Any:
        self.design = self.design or from_formula(self.formula, self.sheet)
        if self.design.coefficients != self.coefficients:
            raise InputError(f"The saved formula {self.formula!r} does not give the saved design. Fit again.")
        assert self.design.evaluate is not None
        return self.design.evaluate(samples)


def _describe_method(method: Any) -> dict[str, Any]:
    name = type(method).__name__.lower()
    if method_class(name) is not type(method):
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


def _describe_table(table: pd.DataFrame) -> dict[str, Any]:
    def kind(column: pd.Series) -> str:
        return "groups" if column.dtype == "category" else "numbers" if column.dtype.kind in "iuf" else "text"

    columns = [[str(name), kind(column), list(map(_scalar, column.tolist()))] for name, column in table.items()]
    return {"heading": _scalar(table.index.name), "names": list(map(_scalar, table.index.tolist())), "columns": columns}


def _table(described: dict[str, Any]) -> pd.DataFrame:
    index = pd.Index(described["names"], name=described["heading"])
    dtypes = {"groups": "category", "numbers": None, "text": object}
    columns = {
        name: pd.Series([np.nan if value is None else value for value in values], index, dtype=dtypes[kind])
        for name, kind, values in described["columns"]
    }
    return pd.DataFrame(columns, index)
