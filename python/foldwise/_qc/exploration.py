"""A first look at a study's samples."""

from dataclasses import dataclass
from os import PathLike

import pandas as pd

from foldwise._qc.components import pair_distances
from foldwise._qc.expression import Expression

CHANCE = 0.01
_SUMMARISED_COMPONENTS, _SUMMARISED_COLUMNS, _SUMMARISED_FLAGS = 3, 8, 10


@dataclass(frozen=True, eq=False, repr=False)
class Exploration:
    """Which samples are alike, and why. Made by `foldwise.explore`; print it for a summary.

    The figures of the samples in `foldwise.plot` take it as they take a fit.

    Attributes
    ----------
    samples
        A row for each sample, as from `foldwise.sample_quality`.
    components
        Samples x the first principal components, ``PC1`` onwards, of the 500 most variable genes.
    variance
        Each component's share of those genes' variance.
    associations
        Columns of the sheet x components: the share of the component that the column alone explains. It is an adjusted
        R², so a column gains nothing by having many groups. Columns of ids, and constant ones, are left out.
    association_pvalues
        The p-values of those shares, by F tests.
    explained
        The same share of the variance of all expressed genes, for each column, from the largest down.
    by, shape
        The columns that give the figures their colours and markers.

    Examples
    --------
    >>> import foldwise as fw
    >>> look = fw.explore("examples/counts.csv", "examples/samples.csv")
    >>> look.associations["PC1"].idxmax()
    'group'
    """

    samples: pd.DataFrame
    components: pd.DataFrame
    variance: pd.Series
    associations: pd.DataFrame
    association_pvalues: pd.DataFrame
    explained: pd.Series
    by: str | None
    shape: str | None
    expression: Expression
    normalisation: str

    def distances(self) -> pd.DataFrame:
        """Samples x samples: the root mean square of the differences between the expressed genes' log2 values."""
        return pd.DataFrame(pair_distances(self.expression.centred), self.samples.index, self.samples.index)

    def report(self, path: str | PathLike[str], *, title: str | None = None) -> None:
        """Write one HTML file that works offline, with the figures of the samples and their table.

        Parameters
        ----------
        path
            Where to write.
        title
            The heading of the page.
        """
        from foldwise._report.exploration import exploration_page

        exploration_page(self, title).write(path)

    def summary(self) -> str:
        """The depths, what goes with the first components, and the samples that look odd."""
        return "\n".join(f"{title:9}{text}" for title, text in self.facts())

    def facts(self) -> list[tuple[str, str]]:
        """The lines of `summary`, each as a title and a text."""
        genes = f"{len(self.expression.expressed):,} of {len(self.expression.genes):,} expressed"
        facts = [("Samples", f"{len(self.samples):,}"), ("Genes", genes)]
        if "reads" in self.samples:
            least, median, most = self.samples["reads"].quantile([0, 0.5, 1])
            facts.append(("Reads", f"from {least:,.0f} to {most:,.0f}, with a median of {median:,.0f}"))
        for name, share in self.variance.head(_SUMMARISED_COMPONENTS).items():
            facts.append((str(name), f"{share:.0%} of the variance{self._partners(str(name))}"))
        if len(self.explained):
            facts.append(("Columns", f"{_shares(self.explained)} of the variance of all expressed genes"))
        flags = self.samples["flag"][self.samples["flag"] != ""]
        facts += [("Check", f"{str(name)!r} {flag}.") for name, flag in flags.head(_SUMMARISED_FLAGS).items()]
        if len(flags) > _SUMMARISED_FLAGS:
            facts.append(("Check", f"{len(flags) - _SUMMARISED_FLAGS:,} more samples are flagged."))
        return facts

    @property
    def finding(self) -> str:
        """One sentence on the largest difference between the samples."""
        if self.variance.empty:
            return "The samples do not differ."
        return f"The largest difference between the samples, PC1, has {dict(self.facts())['PC1']}."

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from foldwise._report.notebook import display

        return display(self.facts(), self.samples, "The samples")

    def _partners(self, component: str) -> str:
        if self.associations.empty:
            return ""
        clear = self.associations[component][self.association_pvalues[component] < CHANCE]
        return f", and goes with {_shares(clear) or 'no column of the sheet'}"


def _shares(shares: pd.Series) -> str:
    return ", ".join(f"{name} ({share:.0%})" for name, share in shares.nlargest(_SUMMARISED_COLUMNS).items())
