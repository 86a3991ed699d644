"""Bases for curves: R's ``ns``, ``bs`` and ``poly``. Each is placed by the `fitted` values, and evaluated at `x`."""

from typing import Any

import numpy as np

from foldwise._base.arrays import Floats

_CUBIC = 3


def natural_spline(
    x: Floats, fitted: Floats, df: Any = None, knots: Any = None, intercept: Any = False, boundary_knots: Any = None
) -> Floats:
    """The cubic B-splines, turned so as to have no curvature at the boundary knots, and straight beyond them."""
    ends = _boundary(fitted, boundary_knots)
    splines = _b_splines(fitted, ends, None if df is None else df - 1 - intercept, knots, _CUBIC)
    inside = np.clip(x, *ends)
    basis = splines(inside) + (x - inside)[:, None] * splines(inside, 1)
    first = 0 if intercept else 1
    rotation = np.linalg.qr(splines(ends, 2)[:, first:].T, mode="complete").Q
    return np.asarray(basis[:, first:] @ rotation[:, 2:])


def b_spline(
    x: Floats,
    fitted: Floats,
    df: Any = None,
    knots: Any = None,
    degree: Any = _CUBIC,
    intercept: Any = False,
    boundary_knots: Any = None,
) -> Floats:
    ends, degree = _boundary(fitted, boundary_knots), _whole("degree", degree, 0, len(fitted))
    if ((x < ends[0]) | (x > ends[1])).any():
        raise ValueError(f"the spline covers only {ends[0]:g} to {ends[1]:g}")
    splines = _b_splines(fitted, ends, None if df is None else df - degree - intercept, knots, degree)
    return np.asarray(splines(x)[:, 0 if intercept else 1 :])


def polynomial(x: Floats, fitted: Floats, degree: Any = 1, raw: Any = False) -> Floats:
    """Powers of `x`; unless `raw`, made orthonormal over the fitted values."""
    powers = np.arange(_whole("degree", degree, 1, min(len(np.unique(fitted)) - 1, 30)) + 1)
    if raw:
        return np.asarray(x[:, None] ** powers[1:])
    at_x, at_fitted = (((values - fitted.mean()) / fitted.std())[:, None] ** powers for values in (x, fitted))
    triangle = np.linalg.qr(at_fitted).R
    return np.asarray((np.linalg.solve(triangle.T, at_x.T).T * np.sign(np.diag(triangle)))[:, 1:])


def _boundary(fitted: Floats, given: Any) -> Floats:
    ends = np.array([fitted.min(), fitted.max()]) if given is None else np.sort(np.asarray(given, dtype=float))
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise ValueError("a spline needs two different boundary knots")
    return ends


def _b_splines(fitted: Floats, ends: Floats, interior: Any, knots: Any, degree: int) -> Any:
    """All the B-splines as one function. Without `knots`, there are `interior` of them at quantiles."""
    from scipy.interpolate import BSpline

    if knots is None:
        count = 0 if interior is None else _whole("the number of knots that df leaves", interior, 0, len(fitted))
        within = fitted[(fitted >= ends[0]) & (fitted <= ends[1])]
        knots = _off_the_boundary(np.quantile(within, np.linspace(0, 1, count + 2)[1:-1]), ends)
    every = np.sort(np.concatenate([np.repeat(ends, degree + 1), np.ravel(knots)]))
    return BSpline(every, np.eye(len(every) - degree - 1), degree)


def _off_the_boundary(knots: Floats, ends: Floats) -> Floats:
    """Ties can put a quantile on a boundary knot. As in R, it moves an eighth of the way to the next knot."""
    for end in ends:
        if (on_end := knots == end).any():
            if on_end.all():
                raise ValueError(f"too many samples are at {end:g} to place a knot. Give knots=, or a smaller df")
            others = knots[~on_end]
            knots = np.where(on_end, end + (others[np.argmin(np.abs(others - end))] - end) / 8, knots)
    return knots


def _whole(name: str, value: Any, least: int, most: int) -> int:
    if not (least <= value <= most and value == int(value)):
        raise ValueError(f"{name} must be a whole number from {least} to {most} for these samples, not {value:g}")
    return int(value)
