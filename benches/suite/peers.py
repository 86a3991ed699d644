"""How other Python libraries do the jobs. Run as a module with a library's name, it is that library's worker.

It imports nothing of foldwise, since a peer may live in an environment of its own.
"""

import os
import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .studies import CONTRAST, Study
from .worker import NoSuchTest, Task, serve

Tasks = dict[str, Task]


def _per_million(counts: pd.DataFrame, study: Study) -> np.ndarray:
    """For libraries that only test, the steps before the test in plain NumPy: a filter like edgeR's, and TMM."""
    values = counts.to_numpy()
    sizes = values.sum(axis=0)
    values = values[(values >= 10 * sizes / np.median(sizes)).sum(axis=1) >= 0.7 * study.among("g00").sum()]
    scaled = np.asfortranarray(values * (1e6 / sizes))
    reference = scaled[:, :1]
    level = scaled * reference
    level[level == 0] = np.nan
    ratio = np.log2(level / reference**2)
    inner = _middle(ratio, 0.3) & _middle(level, 0.05)
    weights = level / (scaled + reference)
    return scaled / 2 ** (np.sum(ratio * weights, axis=0, where=inner) / np.sum(weights, axis=0, where=inner))


def _middle(values: np.ndarray, trim: float) -> np.ndarray:
    """Marks what is left of each column without its NaNs, and without a share at each end."""
    last = np.count_nonzero(values == values, axis=0) - 1
    cut = (trim * last).astype(int)
    low, high = np.take_along_axis(np.sort(values, axis=0), np.array([cut, last - cut]), axis=0)
    return (low <= values) & (values <= high)


def _table(first: np.ndarray, second: np.ndarray, pvalues: Any) -> pd.DataFrame:
    """And the steps after it."""
    adjusted = stats.false_discovery_control(np.nan_to_num(pvalues, nan=1))
    return pd.DataFrame({"first": first.mean(axis=1), "second": second.mean(axis=1), "p": pvalues, "padj": adjusted})


def _scipy() -> Tasks:
    def halves(values: np.ndarray, study: Study) -> tuple[np.ndarray, np.ndarray]:
        return values[:, study.among("g01")], values[:, study.among("g00")]

    def wilcoxon(counts: pd.DataFrame, study: Study) -> Any:
        if "x0" in study.sheet:
            raise NoSuchTest
        if "pair" in study.sheet:
            groups = halves(np.log2(_per_million(counts, study) + 1), study)
            return _table(*groups, stats.wilcoxon(*groups, axis=1).pvalue)
        groups = halves(_per_million(counts, study), study)
        return _table(*groups, stats.mannwhitneyu(*groups, axis=1).pvalue)

    def t_test(counts: pd.DataFrame, study: Study) -> Any:
        groups = halves(np.log2(_per_million(counts, study) + 1), study)
        return _table(*groups, stats.ttest_ind(*groups, axis=1, equal_var=False).pvalue)

    rank_sum = Task(lambda halves, _: stats.mannwhitneyu(*halves, axis=1), Study.halves)
    return {"wilcoxon": Task(wilcoxon), "ttest": Task(t_test), "rank-sum": rank_sum, "mannwhitneyu": rank_sum}


def _illico() -> Tasks:
    import anndata
    import illico

    def test(cells: Any, _: Study) -> Any:
        return illico.asymptotic_wilcoxon(cells, True, "group", n_threads=os.cpu_count())

    def wilcoxon(counts: pd.DataFrame, study: Study) -> Any:
        if study.formula != "~ group":
            raise NoSuchTest
        values, used = _per_million(counts, study).T, study.among("g00") | study.among("g01")
        cells = anndata.AnnData(values if used.all() else values[used], obs=study.sheet.loc[used, ["group"]])
        table = illico.asymptotic_wilcoxon(cells, False, "group", n_threads=os.cpu_count()).loc["g01"]
        return table.assign(padj=stats.false_discovery_control(table["p_value"].fillna(1)))

    rank_sum = Task(test, lambda study: anndata.AnnData(study.logged().to_numpy().T, obs=study.groups))
    markers = Task(test, Study.cells)
    return {"wilcoxon": Task(wilcoxon), "rank-sum": rank_sum, "mannwhitneyu": rank_sum, "markers": markers}


def _inmoose() -> Tasks:
    from inmoose import deseq2

    def analyse(counts: pd.DataFrame, study: Study) -> Any:
        data = deseq2.DESeqDataSet(counts.T, study.sheet.iloc[:, 1:], study.formula)
        return deseq2.DESeq(data, quiet=True).results()

    return {"deseq2": Task(analyse)}


def with_pydeseq2(counts: pd.DataFrame, study: Study, inference: Any = None) -> None:
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    data = DeseqDataSet(counts=counts.T, metadata=study.sheet, design=study.formula, inference=inference, quiet=True)
    data.deseq2()
    DeseqStats(data, list(CONTRAST), inference=inference, quiet=True).summary()


def _pydeseq2() -> Tasks:
    from pydeseq2.preprocessing import deseq2_norm

    return {
        "inference": Task(with_pydeseq2),
        "size-factors": Task(lambda counts, _: deseq2_norm(counts.to_numpy().T)),
    }


def _pyarrow() -> Tasks:
    import pyarrow
    from pyarrow import csv

    def write(table: Any, study: Study) -> None:
        csv.write_csv(table, study.folder / "out.tsv", csv.WriteOptions(delimiter="\t"))

    return {
        "reading": Task(lambda path, _: csv.read_csv(path, parse_options=csv.ParseOptions(delimiter="\t")), Study.text),
        "writing": Task(write, lambda study: pyarrow.table(study.logged())),
    }


def _polars() -> Tasks:
    import polars

    def write(table: Any, study: Study) -> None:
        table.write_csv(study.folder / "out.tsv", separator="\t")

    return {
        "reading": Task(lambda path, _: polars.read_csv(path, separator="\t"), Study.text),
        "writing": Task(write, lambda study: polars.from_pandas(study.logged(), include_index=True)),
    }


# The likelier to be fastest come first, since the later ones are stopped once they are behind.
LIBRARIES = {
    "illico": _illico,
    "scipy": _scipy,
    "inmoose": _inmoose,
    "pydeseq2": _pydeseq2,
    "polars": _polars,
    "pyarrow": _pyarrow,
}

if __name__ == "__main__":
    serve(sys.argv[1], LIBRARIES[sys.argv[1]]())
