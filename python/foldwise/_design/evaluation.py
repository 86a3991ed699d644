"""The values of a formula's variables. An expression can use arithmetic and the functions here, and nothing else."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design import groups, splines
from foldwise._design.groups import CODINGS, Groups
from foldwise._design.syntax import METHODS, Variable, unquoted
from foldwise._io.columns import suggestion
from foldwise.errors import InputError

Value = Groups | Floats
"""Groups, or samples x columns of numbers."""

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.Invert: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.In: np.isin,
}
_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(["TRUE", "True", "T"], True),
    **dict.fromkeys(["FALSE", "False", "F"], False),
    **dict.fromkeys(["None", "NULL"]),
    **dict.fromkeys(["Inf", "inf", "np.inf"], np.inf),
    **dict.fromkeys(["pi", "np.pi"], np.pi),
    **CODINGS,
}


def _scale(x: Floats, fitted: Floats, center: Any = True, scale: Any = True, ddof: Any = 1) -> Floats:
    centre = fitted.mean() * center if isinstance(center, bool) else center
    if isinstance(scale, bool):
        scale = np.sqrt(np.square(fitted - centre).sum() / (len(fitted) - ddof)) if scale else 1
    return np.asarray((x - centre) / scale)


def _as_numeric(x: Any) -> Floats:
    """Groups whose names are not numbers give their places, from one, as R's factors do."""
    if not isinstance(x, Groups):
        return np.asarray(x, dtype=float)
    try:
        return np.asarray(x.values(), dtype=float)
    except ValueError:
        return (x.codes + 1).astype(float)


# These take a column as groups, even if it holds numbers.
_OF_GROUPS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["C", "factor", "as.character", "droplevels"], groups.factor),
    "relevel": groups.relevel,
    "interaction": groups.interaction,
    "paste": partial(groups.interaction, sep=" "),
    "paste0": partial(groups.interaction, sep=""),
}
# These learn from the fitted samples' values, which they get as their second argument.
_LEARNING: dict[str, Callable[..., Any]] = {
    "ns": splines.natural_spline,
    "bs": splines.b_spline,
    "poly": splines.polynomial,
    "cut": groups.cut,
    "scale": _scale,
    "center": partial(_scale, scale=False),
    "standardize": partial(_scale, ddof=0),
    "mean": lambda x, fitted: fitted.mean(),
    "median": lambda x, fitted: np.median(fitted),
    "min": lambda x, fitted: fitted.min(),
    "max": lambda x, fitted: fitted.max(),
    "std": lambda x, fitted, ddof=1: fitted.std(ddof=ddof),
    "sd": lambda x, fitted: fitted.std(ddof=1),
    "quantile": lambda x, fitted, probs=(0, 0.25, 0.5, 0.75, 1): np.quantile(fitted, probs),
}
_PLAIN: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "c": lambda *values: np.hstack(values).tolist(),
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "round": lambda x, digits=0: np.round(x, int(digits)),
    "clip": lambda x, lowest, highest: np.clip(x, lowest, highest),
    **dict.fromkeys(["ifelse", "where"], lambda test, yes, no: np.where(test, _cells(yes), _cells(no))),
    **dict.fromkeys(["as.numeric", "as.integer"], _as_numeric),
    **CODINGS,
}
_NUMPY_NAMES = {"ceiling": "ceil", "pmin": "minimum", "pmax": "maximum"}
_KEYWORDS = {"include_intercept": "intercept", "rescale": "scale"}


@dataclass(frozen=True)
class Evaluator:
    columns: Mapping[str, Any]
    """Each as `Groups` or as an array of numbers."""
    fitted: int
    """The samples of the study come first, and only they place knots and centres. Any others are made up."""

    def value(self, variable: Variable) -> Value:
        if variable.tree is None:
            value = self.columns[variable.columns[0]]
        else:
            try:
                with np.errstate(all="ignore"):
                    value = self._node(variable.tree)
            except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError) as error:
                raise InputError(
                    f"The term {variable.source} cannot be evaluated: {str(error).rstrip('.')}."
                ) from error
        samples = max((len(_cells(self.columns[column])) for column in variable.columns), default=-1)
        if not isinstance(value, Groups | np.ndarray) or np.shape(_cells(value))[:1] != (samples,):
            raise InputError(f"The term {variable.source} does not give a value for each sample.")
        if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
            return value.reshape(samples, -1).astype(float)
        made = Groups.of(value)
        made = made.reordered([code for code in np.unique(made.codes[: self.fitted]).tolist() if code >= 0])
        is_bare = variable.tree is None or not isinstance(value, Groups)
        is_logical = made.levels == (False, True) and isinstance(made.levels[0], bool)
        return replace(made, coding="logical") if is_bare and is_logical else made

    def _node(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=bool() | str() as constant):
                return constant
            case ast.Constant(value=int() | float() as number):
                return np.float64(number)
            case ast.Name(id=name) if unquoted(name) in self.columns:
                column = self.columns[unquoted(name)]
                # Whole numbers would overflow in arithmetic.
                return column if isinstance(column, Groups) else column.astype(float)
            case ast.Name(id=name) if name in _CONSTANTS:
                return _CONSTANTS[name]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self._node(item) for item in items]
            case ast.UnaryOp(op=op, operand=operand):
                return _OPERATORS[type(op)](_numbers(self._node(operand)))
            case ast.BinOp(op=op, left=left, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](_numbers(self._node(left)), _numbers(self._node(right)))
            case ast.BoolOp(op=op, values=values):
                return reduce(_OPERATORS[type(op)], (_numbers(self._node(value)) for value in values))
            case ast.Compare(ops=[op], left=left, comparators=[right]) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](_cells(self._node(left)), _cells(self._node(right)))
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(column))]):
                return self.columns[column]
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node)
        raise ValueError(f"a formula takes only columns, arithmetic and known functions, and not {ast.unparse(node)}")

    def _call(self, spelled: str, call: ast.Call) -> Any:
        name = spelled.rpartition("::")[2].removeprefix("np.")
        arguments = [(self._groups if name in _OF_GROUPS else self._node)(argument) for argument in call.args]
        keywords = {str(keyword.arg).lower().replace(".", "_"): self._node(keyword.value) for keyword in call.keywords}
        keywords = {_KEYWORDS.get(keyword, keyword): value for keyword, value in keywords.items()}
        owner, _, method = name.rpartition(".")
        if owner in self.columns and method in METHODS:
            name, arguments = method, [self.columns[owner], *arguments]
        if name in _LEARNING:
            x = _numbers(arguments[0] if arguments else keywords.pop("x"))
            if spelled == "np.std":
                keywords.setdefault("ddof", 0)
            if "lower_bound" in keywords or "upper_bound" in keywords:
                ends = x[: self.fitted].min(), x[: self.fitted].max()
                keywords["boundary_knots"] = keywords.pop("lower_bound", ends[0]), keywords.pop("upper_bound", ends[1])
            return _LEARNING[name](x, x[: self.fitted], *arguments[1:], **keywords)
        if function := _OF_GROUPS.get(name) or _PLAIN.get(name):
            return function(*(map(_numbers, arguments) if name in ("log", "round") else arguments), **keywords)
        # NumPy's elementwise functions only compute, as long as they get no array to write to.
        if isinstance(ufunc := vars(np).get(_NUMPY_NAMES.get(name, name)), np.ufunc):
            if keywords or len(arguments) != ufunc.nin:
                raise ValueError(f"{spelled} takes {ufunc.nin} value{'s' * (ufunc.nin > 1)}, and no options")
            return ufunc(*map(_numbers, arguments))
        raise ValueError(
            f"there is no function {spelled}.{suggestion(name, [*_OF_GROUPS, *_LEARNING, *_PLAIN])} A formula can use "
            "C, factor, relevel, interaction, cut, ns, bs, poly, scale, I, log, sqrt and the like. Put anything else "
            "in a column of the sample sheet"
        )

    def _groups(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and (name := unquoted(node.id)) in self.columns:
            return replace(Groups.of(self.columns[name]), column=name)
        return self._node(node)


def _cells(value: Any) -> Any:
    return value.values() if isinstance(value, Groups) else value


def _numbers(value: Any) -> Any:
    if isinstance(value, Groups) and not all(isinstance(level, bool) for level in value.levels):
        raise ValueError(f"it needs numbers, and {value.column or 'its argument'} holds groups")
    return np.asarray(_cells(value), dtype=float)
