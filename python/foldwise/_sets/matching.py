"""Finding the sets' genes among those of a study."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from foldwise._base.arrays import Positions
from foldwise._io.headings import names_ids
from foldwise._io.ids import as_text, count_matches, match_ids
from foldwise._kernels.sets import Membership
from foldwise._sets.reading import GeneSets
from foldwise.errors import InputError, listing, notify

# Of the ids that could match. Ids of another kind or species match far fewer, and the right ones far more.
_MIN_SHARE, _USUAL_SHARE = 0.1, 0.5


@dataclass(frozen=True, eq=False)
class TestedSets:
    """The sets of an allowed size, among the genes that a test can use."""

    genes: Positions
    """In the study."""
    numbers: Positions
    """In the collection."""
    members: Membership
    """By place in `genes`."""


@dataclass(frozen=True, eq=False)
class MatchedSets:
    """A collection of sets, with the rows of one study as members."""

    names: pd.Index
    descriptions: list[str]
    members: Membership
    matching: str
    """How many ids were found, and where."""
    min_size: int
    max_size: int

    @classmethod
    def of(cls, sets: GeneSets, genes: pd.Index, annotation: pd.DataFrame | None, min_size: int, max_size: int) -> Self:
        """Match by the genes' ids, or by the column of `annotation` that has most of the sets' ids."""
        sizes = list(map(len, sets.values()))
        codes, ids = pd.factorize(np.fromiter(chain(*sets.values()), object, sum(sizes)))
        wanted, keys = pd.Index([name.strip() for name in as_text(ids).tolist()], object), _keys(genes, annotation)
        place = max(keys, key=lambda place: count_matches(wanted, keys[place])) if len(keys) > 1 else next(iter(keys))
        # Several genes may have one name, and are then all members.
        key_of_gene, known = pd.factorize(keys[place].to_numpy())
        key_of_id = match_ids(wanted, known)
        found, possible = key_of_id >= 0, min(len(wanted), len(known))
        matching = f"{found.sum():,} of the sets' {len(wanted):,} ids were found in {place}"
        if found.sum() < max(1, _MIN_SHARE * possible):
            has = "; ".join(f"{listing(key[key != ''][:3])} in {where}" for where, key in list(keys.items())[:4])
            raise InputError(
                f"Only {matching}. The sets have ids such as {listing(wanted[~found][:3])}, and the study has {has}. "
                "Use sets of the same species, and ids of the same kind or an annotation that has both kinds."
            )
        if found.sum() < _USUAL_SHARE * possible:
            notify(f"Only {matching}. Those missing, such as {listing(wanted[~found][:3])}, are left out.")
        genes_of_key = Membership.of(np.bincount(key_of_gene), np.argsort(key_of_gene), len(genes))
        genes_of_id = Membership.of(np.append(False, found), key_of_id[found], len(known)).translated(genes_of_key)
        # A missing id has the code -1.
        members = Membership.of(sizes, codes + 1, len(wanted) + 1).translated(genes_of_id)
        names = pd.Index(list(sets), name="set", tupleize_cols=False)
        return cls(names, [sets.descriptions.get(name, "") for name in sets], members, matching, min_size, max_size)

    def among(self, genes: Positions) -> TestedSets:
        members = self.members.among(genes)
        # A set needs other genes to be compared with.
        most = min(self.max_size, len(genes) - 2)
        if not (allowed := (members.sizes >= self.min_size) & (members.sizes <= most)).any():
            raise InputError(
                f"No gene set has from {self.min_size:,} to {most:,} of the {len(genes):,} tested genes: they have "
                f"{members.sizes.min():,} to {members.sizes.max():,} ({self.matching}). See min_size and max_size."
            )
        return TestedSets(genes, np.flatnonzero(allowed), members.take(allowed))


def _keys(genes: pd.Index, annotation: pd.DataFrame | None) -> dict[str, pd.Index]:
    """What the sets may call the genes, by where it is. Lengths and positions could be Entrez ids by chance."""
    keys = {"the gene ids": as_text(genes)}
    for heading, column in () if annotation is None else annotation.items():
        if names_ids(heading) or pd.to_numeric(column.dropna()[:100], errors="coerce").isna().any():
            keys[f"the column {heading!r}"] = as_text(column)
    return keys
