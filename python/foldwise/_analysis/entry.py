"""The calls that start an analysis."""

from os import PathLike
from typing import Any, Literal, Unpack

import pandas as pd

from foldwise._analysis.fit import Fit
from foldwise._analysis.inputs import take_comparison, take_study
from foldwise._analysis.options import CompareOptions, FitOptions, RunOptions, StudyOptions
from foldwise._analysis.result import Result
from foldwise._base import thread_pool
from foldwise._base.keywords import spelled_out
from foldwise._design import ContrastLike, DesignLike, Question
from foldwise.errors import InputError, muted, notify


@spelled_out
def fit(counts: Any, samples: Any = None, design: DesignLike | None = None, **options: Unpack[FitOptions]) -> Fit:
    """Fit a design to every gene, to test contrasts afterwards.

    In R this is ``DESeq``, ``glmQLFit`` or ``lmFit``, with the filtering and normalisation before it.

    Parameters
    ----------
    counts
        A DataFrame in either orientation, an `Experiment`, AnnData, a path, or an array of genes x samples.
    samples
        The sample sheet, indexed by sample, or its path. It says which samples are used, and is matched by name.
    design
        An R-style formula such as ``"~ batch + group"``, or a design matrix.

    Returns
    -------
    Fit
        Its `Fit.test` gives a result for each contrast.

    Examples
    --------
    >>> import foldwise as fw
    >>> fitted = fw.fit("examples/counts.csv", "examples/samples.csv", "~ batch + group")
    >>> fitted.coefficients
    ['Intercept', 'batch[T.b]', 'group[T.treated]']
    """
    rest = dict[str, Any](options)
    return Fit(take_study(counts, samples, design, rest), **rest).run()


@spelled_out
def compare(
    counts: Any, samples: Any = None, contrast: ContrastLike | None = None, **options: Unpack[CompareOptions]
) -> Result:
    """Find the genes that differ: `fit` followed by `Fit.test`.

    Parameters
    ----------
    counts
        A DataFrame in either orientation, an `Experiment`, AnnData, a path, or an array of genes x samples.
    samples
        The sample sheet, indexed by sample, or its path. It says which samples are used, and is matched by name.
    contrast
        ``(column, numerator, denominator)``, arithmetic on groups such as ``"b - (a + c) / 2"``, or any other form
        that `Fit.test` takes.

    Returns
    -------
    Result
        A table with a row for each gene. Print it for a summary.

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> len(result.table)
    2000
    """
    fitted, question = fit_for(counts, samples, contrast, **options)
    return fitted.answer(question)


def fit_for(
    counts: Any, samples: Any, contrast: ContrastLike | None, *, groups: str | None = None, **options: Any
) -> tuple[Fit, Question]:
    """Split the arguments of `compare` into a fit and the question for it."""
    study, question = take_comparison(counts, samples, contrast, options, groups)
    return Fit(study, **options), question


@spelled_out
def hidden_factors(
    counts: Any,
    samples: Any = None,
    design: DesignLike | None = None,
    *,
    method: Literal["sva", "ruv"] = "sva",
    n: int | Literal["auto"] = "auto",
    threads: int | None = None,
    **options: Unpack[StudyOptions],
) -> pd.DataFrame:
    """Estimate the batches and other sources of variation that nobody recorded.

    To test with them in the design, give `compare` or `fit` the option ``hidden=``.

    Parameters
    ----------
    counts, samples, design
        As for `fit`. The effect of the design's `variable` is kept out of the factors.
    method
        ``"sva"`` is R's ``svaseq`` (Leek, 2014). ``"ruv"`` is ``RUVg`` if there are `control_genes`, and else
        ``RUVr`` (Risso et al., 2014), plus each factor's part that goes with the variable.
    n
        The number of factors. By default the data decide, and may give none.
    threads
        By default all cores.

    Returns
    -------
    pandas.DataFrame
        Samples x factors.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.hidden_factors("examples/counts.csv", "examples/samples.csv", "~ group", n=2).shape
    (12, 2)
    """
    from foldwise._study.hidden import Hidden

    hidden, study = Hidden(method, n), take_study(counts, samples, design, {**options, "threads": threads})
    with thread_pool.using(threads):
        return hidden.estimate(study).table


@spelled_out
def load_fit(path: str | PathLike[str], *, independent: bool = False, **options: Unpack[RunOptions]) -> Fit:
    """Open what `Fit.save` wrote, to test more contrasts. No code in the file is run.

    Parameters
    ----------
    path
        The file, from this or any earlier version of foldwise.
    independent
        As for `fit`, if the fit was saved without it.

    Returns
    -------
    Fit
        It is fitted again from the saved inputs, which `Fit.experiment` gives.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.fit("examples/counts.csv", "examples/samples.csv", "~ group").save("study.fit")
    >>> fw.load_fit("study.fit").coefficients
    ['Intercept', 'group[T.treated]']
    """
    from foldwise._analysis.saving import load

    def opened(strict: bool) -> Fit:
        with thread_pool.using(options.get("threads")):
            study, settings = load(path, strict)
        if independent:
            settings["independent"] = True
        return Fit(study, **settings, **options)

    try:
        return opened(strict=True).run()
    except InputError as error:
        with muted():
            fitted = opened(strict=False)
        notify(f"{path} holds an analysis that foldwise now refuses, so do not trust its results. {error}")
        return fitted
