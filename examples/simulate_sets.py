"""Writes 60 sets of the example's genes. Three are rich in genes that respond to treatment, and the rest are random."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent

rng = np.random.default_rng(2)
logs = np.log2(pd.read_csv(HERE / "counts.csv", index_col=0) + 1)
logs -= logs.mean()
changes = (logs.iloc[:, 6:].mean(axis=1) - logs.iloc[:, :6].mean(axis=1))[9::10]
up, down = (rng.permutation(changes.index[side]) for side in (changes > 0.5, changes < -0.5))
others = rng.permutation(logs.index.difference(changes.index))
sets = {
    "induced": [*up[:25], *others[:15]],
    "induced_early": [*up[:14], *others[:6]],
    "repressed": [*down[:20], *others[15:35]],
}
sets |= {f"random_{i:02}": rng.choice(logs.index, rng.integers(15, 50), replace=False) for i in range(1, 58)}
lines = ("\t".join([name, "na", *sorted(genes)]) + "\n" for name, genes in sets.items())
(HERE / "sets.gmt").write_text("".join(lines))
