"""Draws the figure of the tutorial and the README. Usage: python docs/figures/make.py"""

from pathlib import Path

from matplotlib.figure import Figure

import foldwise as fw

simulated = fw.evaluate.simulate(5000, 6)
samples = simulated.samples.assign(batch=["a", "b"] * 6)
result = fw.compare(simulated.counts, samples, ("group", "treated", "control"), design="~ batch + group")

figure = Figure(figsize=(13, 3.8), layout="constrained")
left, middle, right = figure.subplots(1, 3, width_ratios=[4, 5, 3])
fw.plot.pca(result, ax=left)
fw.plot.volcano(result, ax=middle)
fw.plot.gene_counts(result, result.significant().index[0], ax=right)
figure.savefig(Path(__file__).with_name("tutorial.png"), dpi=100)
