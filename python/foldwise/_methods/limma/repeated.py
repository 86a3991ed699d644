"""Repeated samples of one donor."""

import numpy as np

from foldwise._base import codes
from foldwise._design import Design
from foldwise._io.columns import as_factor, find_column, require_complete, require_distinct_levels
from foldwise.errors import InputError, notify


def require_block_name(block: object) -> None:
    if not (block is None or isinstance(block, str)):
        raise InputError(f"block must name a column of the sample sheet, as in block='donor', not {block!r}.")


def block_members(design: Design, block: str) -> list[list[int]]:
    """The samples that share each value of a column."""
    column = design.sheet[find_column(design.sheet, block)]
    require_complete(column)
    factor = as_factor(column)
    require_distinct_levels(column, factor)
    return [own.tolist() for own in codes.members(factor.codes)]


def correlated_blocks(design: Design, block: str | None, *, tell: bool = False) -> list[list[int]] | None:
    """The members of each block, or None if there is no correlation to estimate. `tell` gives notice of why."""
    if block is None:
        return None
    members, samples = block_members(design, block), len(design.matrix)
    basis = np.linalg.qr(design.matrix)[0]
    if len(members) == samples:
        reason = f"No two samples share a value of {block!r}"
    elif all(np.square(basis[own].sum(axis=0)).sum() > len(own) * (1 - 1e-10) for own in members):
        reason = f"The design already tells the values of {block!r} apart"
    elif design.residual_df > 2 and 1 < len(members) < samples - 1:
        return members
    else:
        raise InputError(
            f"The correlation within {block!r} cannot be estimated from {samples} samples in {len(members)} blocks. "
            f"It takes two blocks, two repeats and three samples more than the {len(design.coefficients)} coefficients."
        )
    if tell:
        notify(f"{reason}, so block={block!r} changes nothing.")
    return None
