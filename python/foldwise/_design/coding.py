"""From terms to the columns of a matrix, without those that earlier terms span."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._base.codes import determines
from foldwise._design.evaluation import Value
from foldwise._design.groups import Groups
from foldwise._design.matrix import require_size
from foldwise._design.syntax import Formula, Product, Variable

Block = tuple[list[str], Floats]
"""The names of a term's coefficients, and samples x coefficients."""

# Variables, each with whether all its levels get a column, or all but one.
_Piece = dict[Variable, bool]


def term_blocks(formula: Formula, values: Mapping[Variable, Value], fitted: int) -> list[Block]:
    """The columns of each term. The first `fitted` samples are the study's."""

    def width(variable: Variable, full: bool) -> int:
        value = values[variable]
        return len(value.levels) - (not full) if isinstance(value, Groups) else value.shape[1]

    # Crossed factors could fill the memory, so their coefficients are counted first.
    for term in formula.terms:
        require_size(prod(width(variable, full=True) for variable in term))
    spanned = _spanned_already(formula, values, fitted)
    pieces, count = [], int(formula.intercept)
    for term in formula.terms:
        pieces.append(_pieces(term, values, spanned))
        count += sum(prod(width(*part) for part in piece.items()) for piece in pieces[-1])
        require_size(max(count, 1))
    with np.errstate(invalid="ignore", over="ignore"):  # Callers refuse what is not finite.
        blocks = [[_columns(piece, values) for piece in own] for own in pieces]
    return [
        ([name for names, _ in own for name in names], np.hstack([columns for _, columns in own] or [np.empty((0, 0))]))
        for own in blocks
    ]


def _spanned_already(formula: Formula, values: Mapping[Variable, Value], fitted: int) -> set[frozenset[Variable]]:
    """The mean; and groups without a term of their own that another's refine, as in ``~ donor + arm:visit``."""
    codes = {variable: value.codes[:fitted] for variable, value in values.items() if isinstance(value, Groups)}
    main = [term[0] for term in formula.terms if len(term) == 1 and term[0] in codes]
    refined = (one for one in codes if one not in main and any(determines(codes[own], codes[one]) for own in main))
    return {frozenset([variable]) for variable in refined} | ({frozenset()} if formula.intercept else set())


def _pieces(term: Product, values: Mapping[Variable, Value], spanned: set[frozenset[Variable]]) -> list[_Piece]:
    """What a term adds to `spanned`, which is updated, in as few pieces as can be.

    A factor spans the mean and its contrasts, so a term spans one piece for each subset of its factors. A piece with a
    factor's contrasts and the same piece without that factor together make one with all the factor's levels.
    """
    choices = [[(variable,), ()] if isinstance(values[variable], Groups) else [(variable,)] for variable in term]
    subsets = [subset for parts in product(*choices) if frozenset(subset := sum(parts, ())) not in spanned]
    spanned.update(map(frozenset, subsets))
    pieces: dict[frozenset[tuple[Variable, bool]], int] = {}
    for number, subset in enumerate(sorted(subsets, key=len)):
        piece = frozenset((variable, not isinstance(values[variable], Groups)) for variable in subset)
        while joinable := [(pieces[rest], rest, variable) for variable, rest in _smaller(piece) if rest in pieces]:
            _, rest, variable = min(joinable, key=lambda found: found[0])
            del pieces[rest]
            piece = rest | {(variable, True)}
        pieces[piece] = number
    return [{variable: full[variable] for variable in term if variable in full} for full in map(dict, pieces)]


def _smaller(piece: frozenset[tuple[Variable, bool]]) -> Iterator[tuple[Variable, frozenset[tuple[Variable, bool]]]]:
    return ((variable, piece - {(variable, full)}) for variable, full in piece if not full)


def _columns(piece: _Piece, values: Mapping[Variable, Value]) -> Block:
    """Every product of one column of each variable. The first variable varies fastest, as in R."""
    names, columns = [""], np.ones((1, 1))
    for variable, full in piece.items():
        value = values[variable]
        if isinstance(value, Groups):
            endings, by_level = value.coded(full)
            own = np.vstack([by_level, np.full(len(endings), np.nan)])[value.codes]
        else:
            is_basis = value.shape[1] > 1 or variable.name.rpartition("::")[2].startswith(("ns(", "bs(", "poly("))
            endings, own = [f"[{place + 1}]" for place in range(value.shape[1])] if is_basis else [""], value
        names = [f"{name}{':' * bool(name)}{variable.name}{ending}" for ending in endings for name in names]
        columns = (own[:, :, None] * columns[:, None, :]).reshape(len(own), -1)
    return names, columns
