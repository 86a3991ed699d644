"""A paragraph for a paper, on what was done."""

import platform
from dataclasses import MISSING, fields, is_dataclass
from importlib.metadata import version
from typing import Any

from foldwise._analysis.result import Result
from foldwise._core import __version__

# By the method's class. Each ends the sentence "Genes were tested ...".
TESTS = {
    "DESeq2": "as in DESeq2 1.46 (Love et al., 2014), by {test}",
    "Dearseq": "as in dearseq (Gauthier et al., 2020), by {test}",
    "EdgeR": "as in edgeR 4.4 (Chen et al., 2025), by {test}",
    "Limma": "as in limma 3.62 (Ritchie et al., 2015), by {test}",
    "NOISeq": "as in NOISeq 2.50 (Tarazona et al., 2015)",
    "SAM": "by significance analysis of microarrays (Tusher et al., 2001)",
    "TTest": "on a log2 scale, by {test}",
    "Voom": "as in limma 3.62 (Ritchie et al., 2015) with voom's precision weights (Law et al., 2014), by {test}",
    "Wilcoxon": "by {test}, on the normalised values (Li et al., 2022)",
}
_OPTIONS = {
    "robust": "The prior was estimated robustly (Phipson et al., 2016).",
    "sample_weights": "Samples were weighted by their estimated quality (Liu et al., 2015).",
    "outlier_weights": "Outlying counts were weighted down (Zhou et al., 2014).",
    "block": "Samples with the same {value} were modelled as correlated.",
}
_SAID_ELSEWHERE = ("test", "equal_var", "normalization", "size_factors")
_SHRINKAGE = {"normal": "a normal prior (Love et al., 2014)", "apeglm": "a heavy-tailed prior (Zhu et al., 2019)"}
_ADJUSTMENTS = {
    "bh": "P-values were adjusted for the false discovery rate (Benjamini and Hochberg, 1995)",
    "by": "P-values were adjusted for the false discovery rate under dependence (Benjamini and Yekutieli, 2001)",
    "holm": "P-values were adjusted for the family-wise error rate (Holm, 1979)",
    "bonferroni": "P-values were adjusted for the family-wise error rate by Bonferroni's method",
    "qvalue": "P-values were converted to q-values (Storey and Tibshirani, 2003)",
}
_OWN_ADJUSTMENTS = {
    "NOISeq": "One minus the probability of differential expression served as the adjusted value",
    "SAM": "The false discovery rate was estimated by permutation",
}
_EXCLUSIONS = {"filtered": "by the method's filter of low counts", "outlier": "as outliers by Cook's distance"}
_SIZINGS = {
    "tmm": "the trimmed mean of M-values (Robinson and Oshlack, 2010)",
    "tmmwsp": "the trimmed mean of M-values (Robinson and Oshlack, 2010) with singleton pairing",
    "upperquartile": "upper quartiles",
    "rle": "the median of ratios",
    "ratio": "the median of ratios",
    "poscounts": "the median of ratios of positive counts",
    "none": "library sizes alone",
}


def software() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "pandas", "formulaic"))
    return f"The analysis used foldwise {__version__} (Python {platform.python_version()}, {libraries})."


def comparison_sentences(result: Result, fdr: float) -> list[str]:
    method, question, name = result.method, result.hypothesis.question, type(result.method).__name__
    design = f"the design {result.design.formula}" if result.design.formula else "a given design matrix"
    against = f", against the reduced design {question.reduced}" if isinstance(question.reduced, str) else ""
    test = TESTS.get(name, "by the function {function}").format(
        test=result.test if "'s " in result.test else f"the {result.test}", function=getattr(method, "name", name)
    )
    changed = _changed_options(method)
    others = [f"{option}={value!r}" for option, value in changed.items() if option not in (*_OPTIONS, *_SAID_ELSEWHERE)]
    return [
        f"Differential expression ({result.hypothesis.contrast.label}) was analysed in "
        f"{len(result.design.matrix):,} samples with {design}{against}.",
        _filtering(result),
        _normalisation(result) if name in TESTS else "",
        f"Genes were tested {test}{', with ' + ', '.join(others) if others else ''}.",
        *(text.format(value=changed[option]) for option, text in _OPTIONS.items() if option in changed),
        "Their correlation was estimated from all genes (Smyth et al., 2005)."
        if "block" in changed and name != "Dearseq"
        else "",
        _alternative(result),
        _exclusions(result),
        f"Fold changes were shrunk with {_SHRINKAGE[question.shrink]}." if question.shrink else "",
        f"{_OWN_ADJUSTMENTS.get(name) or _ADJUSTMENTS[question.adjust]}, and genes with an adjusted value below "
        f"{fdr:g} were called differentially expressed.",
    ]


def _changed_options(method: Any) -> dict[str, Any]:
    options = fields(method) if is_dataclass(method) else ()
    values = {one.name: getattr(method, one.name) for one in options if one.default is not MISSING}
    changed = {one.name: values[one.name] for one in options if values.get(one.name, MISSING) != one.default}
    return {name: f"{len(value):,} given" if isinstance(value, tuple) else value for name, value in changed.items()}


def _filtering(result: Result) -> str:
    study, kept = result.prepared.study, int(result.prepared.kept.sum())
    if kept == len(study.genes):
        return f"All {kept:,} genes were kept."
    if study.keep is not None and not study.keep.all():
        rule = "were chosen beforehand"
    elif study.keep is not None or study.scale != "counts" or type(result.method).__name__ in ("DESeq2", "NOISeq"):
        rule = "had any reads" if study.scale == "counts" else "had values to test"
    else:
        rule = "had enough reads by the rule of filterByExpr (Chen et al., 2016)"
    return f"Of {len(study.genes):,} genes, the {kept:,} that {rule} were kept."


def _normalisation(result: Result) -> str:
    study, method = result.prepared.study, result.method
    if study.scale != "counts":
        return f"The values were already normalised, on a {study.scale} scale."
    if study.factors is not None:
        return "Counts were normalised by given factors."
    sizing = getattr(method, "size_factors", getattr(method, "normalization", "tmm"))
    if sizing == "ratio" and not (study.values.dense().min(axis=1) > 0.5).any():
        sizing = "poscounts"
    lengths = "" if study.lengths is None else " for each gene's effective length in each sample, and"
    return f"Counts were normalised{lengths} by {_SIZINGS.get(sizing, sizing)}."


def _alternative(result: Result) -> str:
    question = result.hypothesis.question
    if question.alternative == "two-sided" and not question.lfc_threshold:
        return ""
    size = question.lfc_threshold
    claim = {
        "two-sided": f"beyond {size:g} in either direction (McCarthy and Smyth, 2009)",
        "greater": f"above {size:g}",
        "less": f"below {0 - size:g}",
        "within": f"within {size:g} of zero",
    }
    return f"The test was for a log2 fold change {claim[question.alternative]}."


def _exclusions(result: Result) -> str:
    table = result.table[result.prepared.kept]
    reasons = table["status"][table["padj"].isna()].value_counts()
    listed = "; ".join(f"{count:,} {_EXCLUSIONS.get(status, f'for {status}')}" for status, count in reasons.items())
    sentences = [f"Some kept genes were left out of the adjustment: {listed}."] * bool(listed)
    if (replaced := result.model.genes.get("replaced")) is not None and replaced.any():
        sentences.insert(
            0, f"In {replaced.sum():,} genes, outlying counts were replaced and the gene was fitted again."
        )
    return " ".join(sentences)
