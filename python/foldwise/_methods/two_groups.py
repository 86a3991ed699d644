"""The samples of a comparison of two groups, for methods that fit no model."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from foldwise._base.arrays import AnyMatrix, Floats, Positions
from foldwise._base.codes import members, renumbered
from foldwise._design import Design, Hypothesis
from foldwise._kernels.splits import Moments, group_moments
from foldwise._kernels.sums import Transform
from foldwise._methods.randomness import shuffled_orders
from foldwise.errors import InputError, listing

_INSTEAD = "Use Voom, Limma, EdgeR or DESeq2."


@dataclass(frozen=True, eq=False)
class TwoGroups:
    samples: Positions
    """Those of the later level in sorted order, and then those of the earlier: by name, or pair by pair.

    So random draws follow neither the contrast's direction nor the order of the sheet.
    """
    first: int
    """The size of the first group."""
    sign: int
    """1 if the first group is the numerator, and otherwise -1."""
    strata: Positions
    """For each of `samples`, its combination of the design's other factors."""
    paired: bool

    @classmethod
    def of(
        cls, method: str, design: Design, hypothesis: Hypothesis, takes: Literal["nothing", "pairs", "blocks"]
    ) -> Self:
        """`takes` is how much more than the groups the method can allow for. Samples with no partner are left out."""
        contrast = hypothesis.contrast
        factor = design.factors.get(contrast.columns[0]) if len(contrast.columns) == 1 else None
        if factor is None or contrast.at or not (contrast.levels or len(factor.levels) == 2):
            raise InputError(f"{method} compares two groups of one column, and not {contrast.label!r}. {_INSTEAD}")
        others = [column for column in design.columns if column not in contrast.columns]
        refusal = InputError(f"{method} cannot adjust for {listing(others)}. {_INSTEAD}")
        if others and (takes == "nothing" or not set(others) <= set(design.factors)):
            raise refusal
        levels, by_name = contrast.levels or (1, 0), design.sheet.index.astype(str).argsort()
        above, below = (by_name[factor.codes[by_name] == level] for level in sorted(levels, reverse=True))
        strata = design.groups(others)
        paired = bool(others) and all(np.bincount(strata[side]).max() == 1 for side in (above, below))
        if paired:
            _, in_above, in_below = np.intersect1d(strata[above], strata[below], return_indices=True)
            above, below = above[in_above], below[in_below]
        elif others and not np.isin(strata[above], strata[below]).any():
            raise refusal
        elif others and takes == "pairs":
            alike = np.concatenate([side[np.bincount(strata[side])[strata[side]] > 1] for side in (above, below)])
            raise InputError(
                f"{method} cannot adjust for {listing(others)}, which would have to mark pairs: "
                f"{listing(design.sheet.index[alike])} share a value within their group. {_INSTEAD}"
            )
        samples = np.concatenate([above, below])
        return cls(samples, len(above), 1 if levels[0] > levels[1] else -1, strata[samples], paired)

    @property
    def sizes(self) -> tuple[int, int]:
        return self.first, len(self.samples) - self.first

    def require_replicates(self, method: str, *, in_both: bool, advice: str = "") -> None:
        if (min if in_both or self.paired else max)(self.sizes) < 2:
            need = "two pairs" if self.paired else f"two samples in {'each' if in_both else 'a'} group"
            have = self.first if self.paired else " and ".join(map(str, self.sizes[:: self.sign]))
            raise InputError(f"{method} needs at least {need}, and this comparison has {have}.{advice}")

    def shuffles(self, count: int, seed: int) -> Positions:
        """Shuffles x samples: `samples`, with those of each stratum in random order."""
        pools = [own[:, None] for own in members(renumbered(self.strata))]
        orders = shuffled_orders(pools, len(self.samples), count, np.random.PCG64(seed))
        if not self.paired:
            # Equal splits then give equal sums, to the last bit.
            orders[:, : self.first].sort()
            orders[:, self.first :].sort()
        return self.samples[orders]

    def moments(self, values: AnyMatrix, transform: Transform, orders: Positions | None = None) -> Moments:
        """For the real groups, or for each of the `orders`."""
        return group_moments(values, transform, self.samples if orders is None else orders, self.first, self.paired)

    def student(self, moments: Moments) -> tuple[Floats, Floats, int]:
        """The difference in means, its standard error from the pooled variance, and the degrees of freedom."""
        (mean, variance, other_mean, other_variance), (first, second) = moments, self.sizes
        if self.paired:
            return mean, np.sqrt(variance / first), first - 1
        pooled = (variance * (first - 1) + other_variance * (second - 1)) / (first + second - 2)
        return mean - other_mean, np.sqrt(pooled * (1 / first + 1 / second)), first + second - 2
