"""The keywords that the entry points share."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from foldwise._base.keywords import Option
from foldwise._design import DesignLike
from foldwise._io.reading.options import Keywords
from foldwise._methods import MethodLike


class DesignOptions(TypedDict, total=False):
    design: Annotated[
        DesignLike | None,
        Option(
            None, 'An R-style formula such as ``"~ batch + group"``, or a matrix. By default the contrast\'s column.'
        ),
    ]


class AlignOptions(TypedDict, total=False):
    """Those of `align`."""

    variable: Annotated[
        str | None,
        Option(
            None,
            "The term that the study is about, whose groups the gene filter goes by. By default the contrast's, or "
            "else the design's last.",
        ),
    ]
    levels: Annotated[
        Mapping[str, Sequence[Any]] | None,
        Option(
            None, 'The order of a column\'s groups, with the reference first, as in ``{"genotype": ["WT", "KO"]}``.'
        ),
    ]
    missing: Annotated[
        Literal["refuse", "drop"], Option("refuse", "What to do with samples that lack a value which the design needs.")
    ]
    keep: Annotated[
        Any,
        Option(
            "auto",
            'The genes to test: ``"auto"`` for the method\'s own filter, ``"all"``, a mask or ids. A short list gets '
            "the estimates that it has in the whole analysis, and is adjusted by itself.",
        ),
    ]
    scale: Annotated[
        Literal["counts", "linear", "log2"],
        Option("counts", 'What the values are. ``"linear"`` and ``"log2"`` are for those that are already normalised.'),
    ]
    lengths: Annotated[
        Any,
        Option(
            None,
            "Effective lengths, genes x samples. By default the quantifier's; False leaves those out, for 3' tags.",
        ),
    ]
    factors: Annotated[
        Any, Option(None, "What to divide the counts by, for each sample or cell, in place of estimated size factors.")
    ]
    control_genes: Annotated[Any, Option(None, "The genes to normalise by, such as spike-ins: a mask or ids.")]
    weights: Annotated[Any, Option(None, "Precision weights, for each sample or cell, for the linear models.")]


class StudyOptions(AlignOptions, Keywords, total=False):
    annotation: Annotated[
        Any, Option(None, "The genes' names and the like: a table, a mapping or a GTF file. Results carry its columns.")
    ]


class MethodOptions(TypedDict, total=False):
    method: Annotated[
        MethodLike,
        Option(
            "auto",
            'A method object or its lower-case name. ``"auto"`` takes `Steady`, or `Mixed` for a design with random '
            "terms.",
        ),
    ]


class ModelOptions(TypedDict, total=False):
    hidden: Annotated[
        int | Literal["auto"] | None,
        Option(
            None, 'Estimate so many hidden factors, or ``"auto"``, and add them to the design; see `hidden_factors`.'
        ),
    ]
    hidden_method: Annotated[Literal["sva", "ruv"], Option("sva", "How to estimate them.")]
    independent: Annotated[
        bool,
        Option(
            False,
            'Say that the samples are independent replicates. Otherwise ``"auto"`` stops if they look like cells or '
            "lanes of a few donors.",
        ),
    ]


class RunOptions(TypedDict, total=False):
    threads: Annotated[int | None, Option(None, "By default all cores, or what ``OMP_NUM_THREADS`` allows.")]
    progress: Annotated[bool | None, Option(None, "Show a bar. By default on long work, in a terminal or notebook.")]


class QuestionOptions(TypedDict, total=False):
    """Those of `Question`."""

    at: Annotated[
        Mapping[str, Any] | None,
        Option(None, 'Where to compare a column that is part of an interaction, as in ``{"cell": "luminal"}``.'),
    ]
    reduced: Annotated[
        DesignLike | None,
        Option(
            None, "A nested design to test the full one against. A contrast then only picks the fold change to show."
        ),
    ]
    lfc_threshold: Annotated[
        float, Option(0.0, "Test whether the log2 fold change lies beyond this, not merely off zero.")
    ]
    alternative: Annotated[
        Literal["two-sided", "greater", "less", "within"], Option("two-sided", "The side of the threshold to test for.")
    ]
    shrink: Annotated[
        Literal["ash", "normal", "apeglm"] | None,
        Option(None, "Shrink the fold changes: adaptively, which adds ``svalue``, or by one of DESeq2's two priors."),
    ]
    adjust: Annotated[
        Literal["bh", "by", "holm", "bonferroni", "qvalue"],
        Option("bh", "The correction for the number of genes; see `foldwise.stats.adjust`."),
    ]


class FitOptions(MethodOptions, ModelOptions, StudyOptions, RunOptions, total=False):
    pass


class CompareOptions(DesignOptions, QuestionOptions, FitOptions, total=False):
    pass


class AuditOptions(DesignOptions, QuestionOptions, ModelOptions, StudyOptions, RunOptions, total=False):
    """For work that describes its `method` itself."""


class TrialOptions(DesignOptions, QuestionOptions, StudyOptions, RunOptions, total=False):
    """For work that brings several methods."""


class SetOptions(TypedDict, total=False):
    """Those of a test of gene sets."""

    method: Annotated[
        Literal["auto", "camera", "camera_preranked", "fry", "roast", "gsea", "ora"],
        Option("auto", "The test. The default allows for the correlation between a set's genes, in any design."),
    ]
    min_size: Annotated[int, Option(10, "Test the sets with at least so many tested genes.")]
    max_size: Annotated[int, Option(500, "And with at most so many.")]
    annotation: Annotated[Any, Option(None, "Other ids of the genes, to match the sets by, if the fit has none.")]
    correlation: Annotated[
        float | Literal["estimate"], Option(0.01, 'For camera: the correlation within sets, or ``"estimate"``.')
    ]
    rank_by: Annotated[
        Literal["pvalue", "statistic"] | None, Option(None, "For the preranked tests: what orders the genes.")
    ]
    gene_fdr: Annotated[float, Option(0.05, "For over-representation: the rate at which genes are called.")]
    undirected: Annotated[
        bool, Option(False, "For fry and roast: add limma's mixed p-value, for changes in either direction.")
    ]
    resamples: Annotated[int, Option(1999, "The number of rotations or random sets.")]
    seed: Annotated[int, Option(0, "Fixes them.")]
    threads: Annotated[int | None, Option(None, "By default all cores.")]
