"""A flag for each field of the method objects. They are listed by hand so that --help need not import the methods."""

import click

from foldwise._cli.kinds import number_or_name

METHOD_NAMES = [
    "auto",
    "steady",
    "edger",
    "deseq2",
    "dearseq",
    "limma",
    "mixed",
    "noiseq",
    "sam",
    "ttest",
    "voom",
    "wilcoxon",
]


# Each defaults to None, which leaves the method's own default.
METHOD_OPTIONS: list[click.Option] = [
    click.Option(["--centre/--no-centre"], default=None, help="Steady, mixed: centre fold changes.  [default: on]"),
    click.Option(["--components/--no-components"], default=None, help="Steady: take out shared noise.  [default: on]"),
    click.Option(
        ["--test"],
        metavar="NAME",
        help="edgeR: ql (the default), ql-legacy, lrt or exact. Dearseq: asymptotic (the default) or permutation.",
    ),
    click.Option(["--size-factors"], type=click.Choice(["ratio", "poscounts"]), help="DESeq2.  [default: ratio]"),
    click.Option(["--beta-prior"], is_flag=True, default=None, help="DESeq2: test the shrunken fold change."),
    click.Option(["--filter-alpha"], type=float, help="DESeq2: the FDR that filtering aims at.  [default: 0.1]"),
    click.Option(["--independent-filter/--no-independent-filter"], default=None, help="DESeq2.  [default: on]"),
    click.Option(["--cooks-filter/--no-cooks-filter"], default=None, help="DESeq2.  [default: on]"),
    click.Option(["--replace-outliers/--no-replace-outliers"], default=None, help="DESeq2.  [default: on]"),
    click.Option(["--robust"], is_flag=True, default=None, help="Keep outlying genes from swaying the prior."),
    click.Option(
        ["--trend"],
        is_flag=False,
        flag_value=True,
        type=click.UNPROCESSED,
        metavar="[parametric|local|mean|none]",
        help="Limma, with no value: the prior variance follows expression. DESeq2, edgeR: the dispersion trend.",
    ),
    click.Option(["--sample-weights"], is_flag=True, default=None, help="Voom, limma: weight down noisy samples."),
    click.Option(["--structural-zeros"], is_flag=True, default=None, help="Voom: as voomLmFit."),
    click.Option(["--moderate/--no-moderate"], default=None, help="Mixed: without it, lmerTest.  [default: on]"),
    click.Option(["--block"], metavar="COLUMN", help="The donor of repeated samples."),
    click.Option(["--equal-var"], is_flag=True, default=None, help="t test: Student's in place of Welch's."),
    click.Option(["--bio/--no-bio"], default=None, help="NOISeqBIO (the default) or plain NOISeq."),
    click.Option(["--technical"], is_flag=True, default=None, help="Plain NOISeq: the replicates are technical."),
    click.Option(["--method-seed", "--seed"], type=int, help="SAM, NOISeq, dearseq: fixes the draws.  [default: 0]"),
    click.Option(["--method-permutations", "--permutations"], type=int, help="SAM: its shuffles.  [default: 100]"),
    click.Option(["--outlier-weights"], is_flag=True, default=None, help="edgeR: weight down outlying counts."),
    click.Option(
        ["--dispersion"],
        type=number_or_name(float),
        metavar="auto|common|trended|tagwise|NUMBER",
        help="edgeR: the dispersion to test with.",
    ),
    click.Option(["--classic"], is_flag=True, default=None, help="edgeR: dispersions by conditional likelihood."),
    click.Option(
        ["--normalization"],
        type=click.Choice(["tmm", "tmmwsp", "upperquartile", "rle", "none"], case_sensitive=False),
        help="edgeR: how libraries are sized.  [default: tmm]",
    ),
    click.Option(["--prior-count"], type=float, help="edgeR: reads added for the fold changes.  [default: 0.125]"),
    click.Option(
        ["--approximate-above"], type=float, help="edgeR: the largest sum tested exactly, or inf.  [default: 900]"
    ),
]
