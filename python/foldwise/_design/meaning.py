"""What a positive fold change means, as a clause that can follow "A positive log2 fold change means"."""

from collections.abc import Mapping, Sequence

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design.cells import Axis, Case, where
from foldwise._design.model import Design

Cells = Mapping[tuple[int, ...], float]
"""The weight on each cell, which is a code for each of some axes."""

# More cells than this are not worth putting into words.
_MAX_CELLS = 200


def of_cells(axes: Sequence[Axis], cells: Cells, at: Case) -> str:
    codes = [sorted({cell[place] for cell in cells}) for place in range(len(axes))]
    varied = [place for place, own in enumerate(codes) if len(own) > 1]
    fixed = {axis.name: axis.levels[own[0]] for axis, own in zip(axes, codes, strict=True) if len(own) == 1}

    def name(cell: tuple[int, ...], places: Sequence[int] = varied) -> str:
        return ":".join(axes[place].named(cell[place]) for place in places)

    above, below = ({cell: abs(x) for cell, x in cells.items() if sign * x > 0} for sign in (1, -1))
    ending = where({**fixed, **at})
    if len(above) == len(below) == 2 and len({*above.values(), *below.values()}) == 1:
        (first, last), (second, third) = above, below
        if len(varied) == 2 and all(len(codes[x]) == 2 and first[x] != last[x] for x in varied):
            outer, inner = varied[:1], varied[1:]
            return (
                f"a higher ratio of {name(first, inner)} to {name(last, inner)} in {name(first, outer)} than in "
                f"{name(last, outer)}{ending}"
            )
        if above[first] == 1:
            return f"a higher ratio of {name(first)} to {name(second)} than of {name(third)} to {name(last)}{ending}"

    def side(weights: Cells) -> str:
        *others, last = map(name, weights)
        kind = "mean" if min(weights.values()) > 0.999 * max(weights.values()) else "weighted mean"
        return f"the {kind} of {', '.join(others)} and {last}" if others else last

    return f"higher expression in {side(above)} than in {side(below)}{ending}"


def of_slope(numbers: Sequence[str], axes: Sequence[Axis], at: Case) -> str:
    """For numeric variables, or their interaction with factors of two levels each."""
    rise = " and ".join(numbers)
    if len(numbers) == 1 and not axes:
        return f"expression that rises with {rise}{where(at)}"
    if len(numbers) == 1 and len(axes) == 1:
        return f"a higher slope on {rise} in {axes[0].named(1)} than in {axes[0].named(0)}{where(at)}"
    steps = [*(f"higher {number}" for number in numbers), *(f"{x.named(1)} over {x.named(0)}" for x in axes)]
    return f"that {' and '.join(steps)} together raise expression by more than each does alone{where(at)}"


def of_weights(design: Design, weights: Floats, label: str) -> str:
    """For weights on coefficients that do not amount to a comparison of cells."""
    used = np.flatnonzero(weights)
    term = next((term for term in design.terms if term.coefficients == tuple(used)), None)
    alone = term and not any(set(term.columns) < set(other.columns) for other in design.terms)
    is_slope = design.formula is None or (term and alone and len(term.columns) == 1)
    if len(used) == 1 and used[0] != design.intercept and is_slope:
        return f"expression that {'rises' if weights[used[0]] > 0 else 'falls'} with {design.coefficients[used[0]]}"
    return f"that the coefficients, weighted as {label}, add up to more than zero"


def cells_compared(design: Design, weights: Floats) -> tuple[tuple[str, ...], dict[tuple[int, ...], float]]:
    """The factors and the weights on their cells that these weights on the coefficients amount to, if there are any."""
    touched = {column for term in design.terms if weights[list(term.coefficients)].any() for column in term.columns}
    crossed = (column for term in design.terms if touched.intersection(term.columns) for column in term.columns)
    columns = tuple(dict.fromkeys(crossed))
    if not columns or not set(columns) <= set(design.factors):
        return (), {}
    firsts = np.unique(design.groups(columns), return_index=True)[1]
    own = [place for term in design.terms if set(term.columns) <= set(columns) for place in term.coefficients]
    if len(firsts) > min(len(own) + 1, _MAX_CELLS) or np.delete(weights, own).any():
        return (), {}
    rows, wanted = (
        np.column_stack([design.matrix[firsts][:, own], np.ones(len(firsts))]),
        np.append(weights[own], 0),
    )
    scale = np.abs(wanted).max()
    by_cell = np.linalg.lstsq(rows.T, wanted / scale, rcond=None)[0].round(10)
    if not np.allclose(by_cell @ rows, wanted / scale):
        return (), {}
    cells = [tuple(int(design.factors[column].codes[first]) for column in columns) for first in firsts]
    return columns, {cell: weight for cell, weight in zip(cells[::-1], by_cell[::-1].tolist(), strict=True) if weight}
