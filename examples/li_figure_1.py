"""Redoes figure 1 of Li et al. (Genome Biology 2022, 23:79): what DESeq2 and edgeR call on shuffled labels.

Usage: python examples/li_figure_1.py FOLDER [--shuffles 668] [--gmt SETS.gmt] [--figure figure_1.png]

FOLDER holds the melanoma biopsies of Riaz et al. (2017; GEO GSE91061) as counts.csv.gz and samples.csv, whose column
`visit` is Pre or On. As in the paper, the design leaves out the patients.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

import foldwise as fw

CONTRAST = ("visit", "On", "Pre")
METHODS = {"DESeq2": fw.DESeq2(), "edgeR, legacy": fw.EdgeR(test="ql-legacy"), "Wilcoxon": fw.Wilcoxon()}
# A gene that this share of the shuffles calls is among the most called.
OFTEN = 0.1

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder", type=Path)
parser.add_argument("--shuffles", type=int, default=668)
parser.add_argument("--gmt", type=Path, help="gene sets in which to look for the most called genes")
parser.add_argument("--figure", type=Path, default="figure_1.png")
args = parser.parse_args()

counts, samples = fw.read_counts(args.folder / "counts.csv.gz"), fw.read_samples(args.folder / "samples.csv")
fits = fw.evaluate.goodness_of_fit(counts, samples, "~ visit", keep="all")
figure = Figure(figsize=(18, 11), layout="constrained")

for (name, method), panels in zip(METHODS.items(), figure.subplots(len(METHODS), 3), strict=True):
    check = fw.audit(counts, samples, CONTRAST, method=method, permutations=args.shuffles)
    fw.plot.shuffle_calls(check, ax=panels[0]).set_title(name)
    fw.plot.false_calls(check, ax=panels[1])
    fw.plot.goodness_of_fit(fits, check, null_rate=OFTEN, ax=panels[2])

    genes = check.genes.assign(size=check.genes["log2fc"].abs(), fit=fits["pvalue"]).dropna(subset="null_rate")
    often = genes["null_rate"] >= OFTEN
    print(check)
    for title, part in (f"called in {OFTEN:.0%} of shuffles or more", genes[often]), ("others", genes[~often]):
        if len(part):
            print(
                f"{len(part):8,} {title}: median |log2fc| {part['size'].median():.2f}, "
                f"median p-value of the negative binomial's fit {part['fit'].median():.1g}"
            )
    if args.gmt and often.any():
        print(fw.evaluate.enrichment(genes.index[often], args.gmt, check.result).drop(columns="genes").head())
    print(flush=True)

figure.savefig(args.figure, dpi=120)
