"""A paragraph for a paper, from what each step of the analysis recorded."""

import platform
from importlib.metadata import version

from foldwise._analysis.result import Result
from foldwise._analysis.testing import shown_genes
from foldwise._core import __version__
from foldwise._report.references import BENJAMINI_HOCHBERG, BENJAMINI_YEKUTIELI, HOLM, MCCARTHY_SMYTH, STOREY

_ADJUSTMENTS = {
    "bh": f"P-values were adjusted for the false discovery rate ({BENJAMINI_HOCHBERG})",
    "by": f"P-values were adjusted for the false discovery rate under dependence ({BENJAMINI_YEKUTIELI})",
    "holm": f"P-values were adjusted for the family-wise error rate ({HOLM})",
    "bonferroni": "P-values were adjusted for the family-wise error rate by Bonferroni's method",
    "qvalue": f"P-values were converted to q-values ({STOREY})",
}
_EXCLUSIONS = {"filtered": "by the method's filter of low counts", "outlier": "as outliers by Cook's distance"}


def software() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "pandas"))
    return f"The analysis used foldwise {__version__} (Python {platform.python_version()}, {libraries})."


def comparison_sentences(result: Result, fdr: float) -> list[str]:
    method, question, contrast = result.method, result.hypothesis.question, result.hypothesis.contrast
    design = f"the design {result.design.formula}" if result.design.formula else "a given design matrix"
    against = f", against the reduced design {question.reduced}" if isinstance(question.reduced, str) else ""
    total, compared = len(result.design.matrix), sum(contrast.group_sizes(result.design).values())
    samples = f"{total:,} samples" + (f", of which {compared:,} are compared," if 0 < compared < total else "")
    return [
        f"Differential expression ({contrast.label}) was analysed in {samples} with {design}{against}.",
        *result.prepared.record,
        *(result.hidden.record if result.hidden else ()),
        *method.describe(result.test),
        _alternative(result),
        *result.record,
        _exclusions(result),
        f"{method.own_adjustment or _ADJUSTMENTS[question.adjust]}, and genes with an adjusted value below {fdr:g} "
        "were called differentially expressed.",
    ]


def _alternative(result: Result) -> str:
    question = result.hypothesis.question
    if question.alternative == "two-sided" and not question.lfc_threshold:
        return ""
    size = question.lfc_threshold
    claim = {
        "two-sided": f"beyond {size:g} in either direction ({MCCARTHY_SMYTH})",
        "greater": f"above {size:g}",
        "less": f"below {0 - size:g}",
        "within": f"within {size:g} of zero",
    }
    return f"The test was for a log2 fold change {claim[question.alternative]}."


def _exclusions(result: Result) -> str:
    table = result.table[shown_genes(result.prepared)]
    reasons = table["status"][table["padj"].isna()].value_counts()
    listed = "; ".join(f"{count:,} {_EXCLUSIONS.get(status, f'for {status}')}" for status, count in reasons.items())
    return f"Some kept genes were left out of the adjustment: {listed}." if listed else ""
