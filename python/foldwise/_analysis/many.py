"""The calls that make several comparisons at once."""

from dataclasses import replace
from typing import Any, Unpack

from foldwise._analysis.comparisons import Comparisons
from foldwise._analysis.entry import fit_for
from foldwise._analysis.fit import Fit
from foldwise._analysis.inputs import take_inputs, take_question, take_study
from foldwise._analysis.options import CompareOptions
from foldwise._analysis.plans import read_plans
from foldwise._base.keywords import spelled_out
from foldwise._design import ContrastLike, Question
from foldwise._design.formula import without_constant_terms
from foldwise._design.settling import settle_design
from foldwise._io.columns import as_factor, declare_levels, find_column, require_complete, require_distinct_levels
from foldwise._io.matching import match_samples
from foldwise.errors import once


@spelled_out
def compare_many(
    counts: Any,
    samples: Any = None,
    contrasts: Any = None,
    *,
    adjust_across: bool = False,
    **options: Unpack[CompareOptions],
) -> Comparisons:
    """Test many contrasts of one study. Each gets the result of `compare`, and those of one design share its fit.

    Parameters
    ----------
    counts, samples
        As for `compare`.
    contrasts
        A mapping from names to contrasts, or a list of contrasts. Or a table or its path, with the columns ``name``
        and ``contrast``, or with nf-core's ``id``, ``variable``, ``reference``, ``target`` and ``blocking``.
    adjust_across
        Adjust the p-values of all the contrasts together, as limma's ``decideTests(method="global")``.

    Returns
    -------
    Comparisons
        A result for each name.

    Examples
    --------
    >>> import foldwise as fw
    >>> contrasts = {"treatment": "treated - control", "batch": ("batch", "b", "a")}
    >>> study = fw.compare_many("examples/counts.csv", "examples/samples.csv", contrasts, design="~ batch + group")
    >>> list(study), study.calls().shape
    (['treatment', 'batch'], (2000, 2))
    """
    rest, plans = dict[str, Any](options), read_plans(contrasts)
    experiment, sheet = take_inputs(counts, samples, rest)
    sheet, shared = declare_levels(sheet, rest.pop("levels", None)), rest.pop("design", None)
    fits: dict[object, Fit] = {}

    def pose(name: str) -> tuple[Fit, Question]:
        plan, own = plans[name], dict(rest)
        question = take_question(plan.contrast, own)
        chosen, design, variable = settle_design(plan.samples(sheet), plan.design(sheet, shared), question)
        own["variable"] = own.get("variable") or variable
        asked = design if isinstance(design, str) else None, own["variable"], *chosen.index, *map(repr, chosen.dtypes)
        if asked not in fits:
            fitted = Fit(take_study(experiment, chosen, design, own), **own)
            fits[asked] = next((other for other in fits.values() if _estimate_alike(fitted, other)), fitted)
        return fits[asked], question

    with once():
        return Comparisons.of(("contrast",), plans, pose, adjust_across, skip=False)


def _estimate_alike(first: Fit, second: Fit) -> bool:
    """For one design, the variable counts only through the gene filter and hidden factors."""
    one, other = first.study.design, second.study.design
    same = (one.formula, one.coefficients) == (other.formula, other.coefficients) and one.sheet.equals(other.sheet)
    return same and not first.search and one.smallest_group() == other.smallest_group()


@spelled_out
def compare_pairs(
    counts: Any, samples: Any = None, *, column: str, adjust_across: bool = False, **options: Unpack[CompareOptions]
) -> Comparisons:
    """Compare every pair of a column's groups, from one fit.

    Parameters
    ----------
    counts, samples
        As for `compare`.
    column
        The column of the sample sheet.
    adjust_across
        Adjust the p-values of all the pairs together.

    Returns
    -------
    Comparisons
        By ``(numerator, denominator)``, where the denominator is the earlier level. The other order works as a key too.

    Examples
    --------
    >>> import foldwise as fw
    >>> list(fw.compare_pairs("examples/counts.csv", "examples/samples.csv", column="group"))
    [('treated', 'control')]
    """
    fitted, question = fit_for(counts, samples, column, groups=column, **options)
    return fitted.answer_pairs(question, adjust_across)


@spelled_out
def compare_each(
    counts: Any,
    samples: Any = None,
    contrast: ContrastLike | None = None,
    *,
    by: str,
    adjust_across: bool = False,
    **options: Unpack[CompareOptions],
) -> Comparisons:
    """Run `compare` separately within each level of `by`, such as each cell type of a `pseudobulk`.

    A level whose samples are too few is named with the reason, and the others are tested. A covariate that is constant
    within a level is dropped from the design there.

    Parameters
    ----------
    counts, samples, contrast
        As for `compare`.
    by
        The column of the sample sheet.
    adjust_across
        Adjust the p-values of all the levels together.

    Returns
    -------
    Comparisons
        A result for each level.

    Examples
    --------
    >>> import foldwise as fw
    >>> contrast = ("group", "treated", "control")
    >>> list(fw.compare_each("examples/counts.csv", "examples/samples.csv", contrast, by="batch"))
    ['a', 'b']
    """
    rest = dict[str, Any](options)
    experiment, sheet = take_inputs(counts, samples, rest)
    sheet = declare_levels(sheet, rest.pop("levels", None))
    by = find_column(sheet, by)
    require_complete(sheet[by])
    table, columns = match_samples(experiment.counts, sheet)
    factor = as_factor(sheet[by])
    require_distinct_levels(sheet[by], factor)
    sheet, design, variable = settle_design(sheet, rest.get("design"), take_question(contrast, dict(rest)))
    formulas = {"design": design, "reduced": rest.get("reduced")}

    def pose(level: Any) -> tuple[Fit, Question]:
        chosen = factor.codes == factor.levels.index(level)
        subset = replace(experiment, counts=table.iloc[:, columns[chosen]].set_axis(sheet.index[chosen], axis=1))
        keep = (variable or "").split(":")
        designs = {name: without_constant_terms(given, sheet[chosen], keep) for name, given in formulas.items()}
        return fit_for(subset, sheet[chosen], contrast, **rest | designs)

    with once():
        return Comparisons.of((by,), factor.levels, pose, adjust_across)
