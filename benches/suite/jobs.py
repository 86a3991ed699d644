"""What is timed, and how foldwise does it in Python and as a command. Run as a module, it is foldwise's worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import foldwise as fw

from .peers import with_pydeseq2
from .studies import CELLS, CONTRAST, EVERY_SHAPE, EXONS, LARGE, MEDIUM, SITES, SMALL, Shape, Study
from .worker import Task, serve


@dataclass(frozen=True)
class Job:
    """`command` is what follows ``foldwise``, less the files.

    Rivals get `fewest_genes` or more. `effort` is roughly how many plain analyses the job costs them.
    """

    key: str
    label: str
    task: Task
    command: str = ""
    shapes: Sequence[Shape] = (SMALL, LARGE)
    fewest_genes: int = 32
    effort: int = 1

    def input_file(self, study: Study) -> Path:
        """The job's input as text, which is written when it is first asked for."""
        if self.task.given is Study.reads:
            return _bismark_files(study)
        table = Study.logged if self.task.given is Study.logged else Study.counts
        path = study.folder / f"{table.__name__}.tsv"
        if not path.exists():
            fw.write_table(table(study), path)
        return path

    def arguments(self, study: Study) -> list[str]:
        name, *flags = self.command.split()
        if name == "export":
            return [name, str(Job.input_file(READING, study)), "-o", "out.tsv", *flags]
        question = ["--samples", "samples.tsv", "--contrast", *CONTRAST]
        question += [] if "--design" in flags else ["--design", study.formula]
        return [name, str(self.input_file(study)), *question, "-o", "out.tsv", *flags]

    def on_files(self) -> Task:
        """The job from files to a file, as a rival that is a program does it."""

        def run(path: Path, study: Study) -> None:
            result = self.task.run(fw.read_counts(path), Study(study.folder))
            fw.write_table(getattr(result, "table", result), study.folder / "out.tsv")

        return Task(run, self.input_file)


def _bismark_files(study: Study) -> Path:
    folder = study.folder / "bismark"
    if not folder.exists():
        folder.mkdir()
        methylated, unmethylated = study.reads()
        position = 100 * np.arange(1, study.genes + 1)
        for sample in study.sheet.index:
            yes, no = methylated[sample].to_numpy(), unmethylated[sample].to_numpy()
            columns = [position, position, (100 * yes / np.maximum(yes + no, 1)).round(2), yes, no]
            table = pd.DataFrame(dict(enumerate(columns)), ["chr1"] * study.genes)[yes + no > 0]
            table.to_csv(folder / f"{sample}.bismark.cov", sep="\t", header=False)
    return folder


def _asking(function: Callable[..., Any], given: Callable[[Study], Any] = Study.counts, **options: Any) -> Task:
    return Task(lambda data, study: function(data, study.sheet, CONTRAST, design=study.formula, **options), given)


def _comparing(key: str, label: str, method: Any, flags: str = "", **more: Any) -> Job:
    """The key starts with the method's name."""
    options = {name: more.pop(name) for name in ("shapes", "fewest_genes", "effort") if name in more}
    command = f"compare --method {key.partition('-')[0]} {flags}"
    return Job(key, label, _asking(fw.compare, method=method, **more), command, **options)


def _usage(counts: pd.DataFrame, study: Study) -> Any:
    return fw.fit(counts, study.sheet, study.formula, method="edger").test_usage(CONTRAST)


def _markers(cells: Any, _: Study) -> None:
    fw.dropin.rank_genes_groups(cells, "group", method="wilcoxon", tie_correct=True)


def _result(study: Study) -> fw.Result:
    return fw.compare(study.counts(), study.sheet, CONTRAST, method="voom")


def _mixed(counts: pd.DataFrame, study: Study) -> fw.Result:
    return fw.compare(counts, study.sheet, CONTRAST, design="~ group + (1 | donor)")


def _with_sets(study: Study) -> tuple[fw.Result, dict[str, list[str]]]:
    return fw.compare(study.counts(), study.sheet, CONTRAST), study.sets()


MAIN = (
    _comparing("steady", "The default", "steady", shapes=EVERY_SHAPE),
    _comparing("wilcoxon", "Wilcoxon", "wilcoxon", shapes=EVERY_SHAPE),
    _comparing("voom", "voom", "voom", shapes=EVERY_SHAPE),
    _comparing("edger", "edgeR", "edger", shapes=EVERY_SHAPE),
    _comparing("deseq2", "DESeq2", "deseq2", shapes=EVERY_SHAPE),
)
FEATURES = (
    Job("mixed", "A mixed model", Task(_mixed), "compare --design ~group+(1|donor)"),
    _comparing("steady-hidden", "The default, two hidden factors", "steady", "--hidden 2", hidden=2),
    _comparing("steady-ash", "The default, adaptive shrinkage", "steady", "--shrink ash", shrink="ash"),
    Job("sets", "5,000 gene sets", Task(lambda given, _: given[0].test_sets(given[1]), _with_sets)),
    Job("explore", "Exploring", Task(lambda counts, study: fw.explore(counts, study.sheet))),
)
READING = Job("reading", "Reading counts", Task(lambda path, _: fw.read_counts(path), Study.text))
JOBS = (
    *MAIN,
    *FEATURES,
    _comparing("voom-block", "voom, repeated measures", fw.Voom(block="donor"), "--block donor", effort=4),
    _comparing("voom-weights", "voom, sample weights", fw.Voom(sample_weights=True), "--sample-weights"),
    _comparing("edger-legacy", "edgeR, legacy", fw.EdgeR(test="ql-legacy"), "--test ql-legacy"),
    _comparing("edger-lrt", "edgeR, likelihood ratio", fw.EdgeR(test="lrt"), "--test lrt"),
    _comparing("edger-exact", "edgeR, exact", fw.EdgeR(test="exact"), "--test exact"),
    _comparing("edger-robust", "edgeR, robust", fw.EdgeR(robust=True), "--robust"),
    _comparing("deseq2-lrt", "DESeq2, likelihood ratio", "deseq2", "--reduced ~1", reduced="~ 1"),
    _comparing("deseq2-normal", "DESeq2, normal shrinkage", "deseq2", "--shrink normal", shrink="normal"),
    _comparing("deseq2-apeglm", "DESeq2, apeglm shrinkage", "deseq2", "--shrink apeglm", shrink="apeglm"),
    _comparing("limma", "limma", "limma"),
    _comparing("limma-log2", "limma, log2 values", "limma", "--scale log2", given=Study.logged, scale="log2"),
    _comparing("ttest", "t test", "ttest"),
    _comparing("sam", "SAM", "sam"),
    _comparing("noiseq", "NOISeq", "noiseq", fewest_genes=300),
    _comparing("dearseq", "dearseq", "dearseq"),
    Job(
        "audit-wilcoxon",
        "Audit, 100 shuffles of Wilcoxon",
        _asking(fw.audit, method="wilcoxon", permutations=100),
        "audit --method wilcoxon --permutations 100",
        effort=20,
    ),
    Job(
        "audit-voom",
        "Audit, 20 shuffles of voom",
        _asking(fw.audit, method="voom", permutations=20),
        "audit --method voom --permutations 20",
        effort=4,
    ),
    Job(
        "audit-steady",
        "Audit, 20 shuffles of the default",
        _asking(fw.audit, permutations=20),
        "audit --permutations 20",
        (SMALL, MEDIUM),
    ),
    Job(
        "benchmark",
        "Benchmark, 5 replicates",
        _asking(fw.benchmark, replicates=5),
        "benchmark --replicates 5",
        (SMALL, MEDIUM),
    ),
    Job("usage", "Exon usage, edgeR", Task(_usage), "usage --method edger", EXONS),
    Job(
        "methylation",
        "Methylation",
        _asking(lambda reads, *rest, design: fw.compare_methylation(fw.Methylation(*reads), *rest), Study.reads),
        "methylation",
        SITES,
    ),
    Job("tmm", "TMM", Task(lambda counts, _: fw.normalize.tmm(counts))),
    Job("size-factors", "Size factors", Task(lambda counts, _: fw.normalize.size_factors(counts))),
    # R's vst wants 1,000 genes with a mean above 5.
    Job("vst", "vst", Task(lambda counts, _: fw.normalize.vst(counts)), fewest_genes=1_200),
    READING,
    Job(
        "writing",
        "Writing log2 values",
        Task(lambda table, study: fw.write_table(table, study.folder / "out.tsv"), Study.logged),
        "export --values log-cpm",
    ),
    Job(
        "report",
        "Report",
        Task(lambda result, study: result.report(study.folder / "out.html"), _result),
        "compare --method voom --report out.html",
    ),
    Job("rank-sum", "`stats.rank_sum`", Task(lambda halves, _: fw.stats.rank_sum(*halves), Study.halves)),
    Job(
        "mannwhitneyu",
        "`dropin.mannwhitneyu`",
        Task(lambda halves, _: fw.dropin.mannwhitneyu(halves[0], halves[1], axis=1), Study.halves),
    ),
    Job("markers", "`dropin.rank_genes_groups`", Task(_markers, Study.cells), shapes=CELLS),
    Job(
        "inference",
        "`dropin.Inference`",
        Task(lambda counts, study: with_pydeseq2(counts, study, fw.dropin.Inference())),
        shapes=(SMALL, MEDIUM),
        effort=4,
    ),
)

if __name__ == "__main__":
    serve("foldwise", {job.key: job.task for job in JOBS} | {f"{job.key}/files": job.on_files() for job in JOBS})
