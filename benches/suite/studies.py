"""The shapes of the studies, and a study as a folder that programs in any language can read."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

CONTRAST = ("group", "g01", "g00")
# Rows are named as exons are, so that any study serves for usage too.
FEATURES_PER_GENE = 8


@dataclass(frozen=True)
class Shape:
    name: str
    samples: int
    genes: int = 20_000
    groups: int = 2
    covariates: int = 0
    paired: bool = False
    log_level: float = 4.0
    log_spread: float = 2.0
    methylated: bool = False
    real: bool = False
    """The counts are those of the nivolumab study, and not simulated."""

    @property
    def miniature(self) -> "Shape":
        """A tiny study with the same kind of design, on which a program loads and compiles its code."""
        covariates = min(self.covariates, 1)
        return Shape("tiny", 12, 1_500, 2, covariates, self.paired, 4, 1, self.methylated)

    def scaled(self, share: float) -> "Shape":
        return replace(self, genes=round(self.genes * share))


SMALL = Shape("12 samples", 12)
MEDIUM = Shape("138 samples", 138)
LARGE = Shape("1,376 samples", 1_376)
HUGE = Shape("14,000 samples", 14_000)
LONG = Shape("138 samples, 200,000 genes", 138, 200_000)
EVERY_SHAPE = (
    Shape("nivolumab", 109, 22_187, real=True),
    Shape("nivolumab, 25 covariates", 109, 22_187, covariates=25, real=True),
    Shape("2 against 2", 4),
    Shape("6 samples, 60,000 genes", 6, 60_000),
    Shape("12 very deep samples", 12, log_level=12),
    Shape("100 samples, mostly zeros", 100, log_level=-2),
    Shape("20 groups of 5", 100, groups=20),
    Shape("120 samples, 30 covariates", 120, covariates=30),
    Shape("200 pairs", 400, paired=True),
    LARGE,
    HUGE,
)
EXONS = (SMALL, Shape("138 samples, 200,000 exons", 138, 200_000))
SITES = (
    Shape("6 samples, 20,000 sites", 6, log_spread=0.4, methylated=True),
    Shape("12 samples, 500,000 sites", 12, 500_000, log_spread=0.4, methylated=True),
)
CELLS = (
    Shape("2,000 cells, 2,000 genes", 2_000, 2_000, groups=8, log_level=-3, log_spread=1.4),
    Shape("20,000 cells, 8,000 genes", 20_000, 8_000, groups=20, log_level=-3, log_spread=1.4),
)


class Study:
    """A folder with ``samples.tsv``, ``design.tsv`` and ``counts.bin``: int64, one sample after another.

    The sheet's columns are ``donor`` and then the design's terms. The last column of the design matrix is the tested
    one. For methylation the counts are the coverage, and ``methylated.bin`` has their methylated part.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sheet = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
        self.design = pd.read_csv(folder / "design.tsv", sep="\t", index_col=0).to_numpy(float)
        self.formula = "~ " + " + ".join(self.sheet.columns[1:])
        self.genes = len(self._mapped("counts.bin"))

    def _mapped(self, name: str) -> np.ndarray:
        return np.memmap(self.folder / name, "<i8", "r").reshape(len(self.sheet), -1).T

    def table(self, name: str) -> pd.DataFrame:
        ids = [f"gene{row // FEATURES_PER_GENE}:{row % FEATURES_PER_GENE}" for row in range(self.genes)]
        values = np.fromfile(self.folder / name, "<i8").reshape(len(self.sheet), -1).T
        return pd.DataFrame(values, ids, self.sheet.index, copy=False)

    def among(self, group: str) -> np.ndarray:
        return (self.sheet["group"] == group).to_numpy()

    def first(self, genes: int) -> "Study":
        """The study of the first so many genes."""
        if genes == self.genes:
            return self
        folder = self.folder / str(genes)
        if not folder.exists():
            folder.mkdir()
            for name in "samples.tsv", "design.tsv":
                (folder / name).hardlink_to(self.folder / name)
            for path in self.folder.glob("*.bin"):
                np.ascontiguousarray(self._mapped(path.name)[:genes].T).tofile(folder / path.name)
        return Study(folder)

    # The forms in which a job can be given its input.

    def counts(self) -> pd.DataFrame:
        return self.table("counts.bin")

    def logged(self) -> pd.DataFrame:
        counts = self.counts()
        return np.log2(counts * (1e6 / counts.sum()) + 1)

    def halves(self) -> tuple[np.ndarray, np.ndarray]:
        values = self.logged().to_numpy()
        return values[:, self.among("g01")], values[:, self.among("g00")]

    def reads(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        methylated = self.table("methylated.bin")
        return methylated, self.counts() - methylated

    def sets(self) -> dict[str, list[str]]:
        """Random gene sets of 10 to 500 genes, most of them small, one for every four genes."""
        random, ids = np.random.default_rng(0), self.counts().index.to_numpy()
        sizes = np.minimum(10 + random.exponential(60, self.genes // 4).astype(int), min(500, self.genes))
        return {f"set{number}": list(random.choice(ids, size, replace=False)) for number, size in enumerate(sizes)}

    def text(self) -> Path:
        return self.folder / "counts.tsv"

    def cells(self) -> Any:
        import anndata

        values = sparse.csr_matrix(self._mapped("counts.bin").T, dtype=np.float32)
        depths = np.asarray(values.sum(axis=1)).ravel() + 1
        values.data = np.log1p(values.data * np.repeat(1e4 / depths, np.diff(values.indptr)))
        return anndata.AnnData(values, obs=self.groups)

    @cached_property
    def groups(self) -> pd.DataFrame:
        return self.sheet[["group"]].astype("category")


def simulate(shape: Shape, folder: Path) -> Study:
    """Negative binomial counts, in which a tenth of the genes differ in each group."""
    random = np.random.default_rng([shape.samples, shape.genes, shape.groups])
    folder.mkdir()
    _write_design(shape, random, folder, np.arange(shape.samples) % shape.groups)
    level = random.lognormal(shape.log_level, shape.log_spread, shape.genes)
    sizes = 1 / ((0.1 + 1 / (1 + level)) * random.lognormal(0, 0.6, shape.genes))
    effects = random.normal(0, 0.5, (shape.groups, shape.genes)) * (random.random(shape.genes) < 0.1)
    levels = level * np.exp(effects)

    def library(sample: int, stream: np.random.Generator) -> bytes:
        means = np.minimum(levels[sample % shape.groups] * stream.lognormal(0, 0.3), 1e8)
        return stream.negative_binomial(sizes, sizes / (sizes + means)).tobytes()

    with ThreadPoolExecutor() as pool, (folder / "counts.bin").open("wb") as file:
        file.writelines(pool.map(library, range(shape.samples), random.spawn(shape.samples)))
    study = Study(folder)
    if shape.methylated:
        coverage = study.counts().to_numpy().T
        odds = random.normal(0, 1.8, shape.genes) + effects[np.arange(shape.samples) % shape.groups]
        odds += random.normal(0, 0.3, odds.shape)
        random.binomial(coverage, 1 / (1 + np.exp(-odds))).tofile(folder / "methylated.bin")
    return study


def from_nivolumab(shape: Shape, data: Path, folder: Path) -> Study:
    """Biopsies before and on treatment, with random covariates."""
    counts, visits = (pd.read_csv(data / name, index_col=0) for name in ("counts.csv.gz", "samples.csv"))
    folder.mkdir()
    _write_design(shape, np.random.default_rng(0), folder, (visits["visit"] == "On").to_numpy(int))
    np.ascontiguousarray(counts[visits.index].head(shape.genes).T, "<i8").tofile(folder / "counts.bin")
    return Study(folder)


def _write_design(shape: Shape, random: np.random.Generator, folder: Path, groups: np.ndarray) -> None:
    position = np.arange(shape.samples)
    sheet = pd.DataFrame({"donor": [f"d{i}" for i in position // 2]}, pd.Index([f"s{i}" for i in position], name="id"))
    if shape.paired:
        sheet["pair"] = sheet["donor"]
    for covariate in range(shape.covariates):
        sheet[f"x{covariate}"] = random.normal(size=shape.samples)
    sheet["group"] = [f"g{i:02}" for i in groups]
    sheet.to_csv(folder / "samples.tsv", sep="\t")
    design = pd.get_dummies(sheet.drop(columns="donor"), drop_first=True, dtype=float)
    design.insert(0, "Intercept", 1.0)
    design["tested"] = design.pop("group_g01")
    design.to_csv(folder / "design.tsv", sep="\t")
