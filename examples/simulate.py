"""Writes the example experiment: 12 simulated samples, in which every tenth of 2,000 genes responds to treatment."""

from pathlib import Path

import numpy as np
import pandas as pd

GENES = 2000

rng = np.random.default_rng(1)
samples = pd.DataFrame(
    {"group": ["control"] * 6 + ["treated"] * 6, "batch": ["a", "b"] * 6, "age": rng.integers(25, 70, 12)},
    index=pd.Index([f"s{i:02}" for i in range(1, 13)], name="sample"),
)
level = rng.lognormal(4.5, 1.8, GENES)
log2fc = np.where(np.arange(1, GENES + 1) % 10 == 0, rng.choice([-1, 1], GENES) * rng.uniform(0.5, 3, GENES), 0)
effects = np.outer(log2fc, samples["group"] == "treated") + np.outer(rng.normal(0, 0.2, GENES), samples["batch"] == "b")
means = np.outer(level, rng.uniform(0.7, 1.4, 12)) * 2**effects
dispersions = ((0.04 + 1 / level) * rng.lognormal(0, 0.4, GENES))[:, None]
counts = rng.negative_binomial(1 / dispersions, 1 / (1 + dispersions * means))

genes = pd.Index([f"gene{i:04}" for i in range(1, GENES + 1)], name="gene")
pd.DataFrame(counts, genes, samples.index).to_csv(Path(__file__).with_name("counts.csv"))
samples.to_csv(Path(__file__).with_name("samples.csv"))
