"""Writes the simulated exon counts, salmon folders and Bismark files beside this script, for samples.csv."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def features(rng: np.random.Generator, treated: np.ndarray, genes: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The gene of each feature, and its counts. Every tenth gene changes the use of its first feature."""
    gene = np.repeat(np.arange(genes), rng.integers(1, most + 1, genes))
    switched = (gene % 10 == 0) & (np.diff(gene, prepend=-1) > 0)
    change = np.where(rng.random(genes) < 0.2, rng.normal(0, 1, genes), 0)[gene] + 1.2 * switched
    level = rng.normal(4, 1.5, genes)[gene] + rng.normal(0, 0.8, len(gene))
    means = np.exp(level[:, None] + np.outer(change, treated) + rng.normal(0, 0.2, len(treated)))
    size = 1 / rng.lognormal(-3.2, 0.7, (genes, 1))[gene]
    return gene, rng.poisson(rng.gamma(size, means / size))


def write_exons(path: Path, treated: pd.Series, rng: np.random.Generator) -> None:
    gene, counts = features(rng, treated.to_numpy(), 150, 8)
    ids = [f"gene{g:03}:{i - np.searchsorted(gene, g) + 1:03}" for i, g in enumerate(gene)]
    pd.DataFrame(counts, pd.Index(ids, name="exon"), treated.index).to_csv(path)


def write_salmon(folder: Path, treated: pd.Series, rng: np.random.Generator, draws: int = 10) -> None:
    gene, truth = features(rng, treated.to_numpy(), 100, 4)
    names, lengths = [f"tx{i:03}" for i in range(len(gene))], rng.integers(500, 5000, len(gene))
    # The more isoforms a gene has, the less sure it is which one a read came from.
    ambiguity = 1 + rng.exponential(1.5, len(gene)) * (np.bincount(gene)[gene] - 1)
    for sample, true in zip(treated.index, truth.T, strict=True):
        counts = rng.gamma(true / ambiguity, ambiguity).round(3)
        resamples = rng.gamma(counts / ambiguity, ambiguity, (draws, len(gene))).round()
        rates, aux = counts / (lengths - 180), folder / sample / "aux_info"
        (aux / "bootstrap").mkdir(parents=True, exist_ok=True)
        columns = {"Name": names, "Length": lengths, "EffectiveLength": lengths - 180.0}
        quant = pd.DataFrame(columns | {"TPM": (rates / rates.sum() * 1e6).round(2), "NumReads": counts})
        quant.to_csv(folder / sample / "quant.sf", sep="\t", index=False)
        meta = {"samp_type": "gibbs", "num_valid_targets": len(gene), "num_bootstraps": draws}
        (aux / "meta_info.json").write_text(json.dumps(meta) + "\n")
        (aux / "bootstrap/bootstraps.gz").write_bytes(gzip.compress(resamples.astype("<f8").tobytes(), mtime=0))
    pd.DataFrame({"transcript": names, "gene": [f"gene{g:03}" for g in gene]}).to_csv(
        folder.with_name("tx2gene.csv"), index=False
    )


def write_bismark(folder: Path, treated: pd.Series, rng: np.random.Generator, sites: int, depth: float = 25) -> None:
    """In every tenth run of ten sites, treatment raises the methylation."""
    site = np.arange(sites)
    chromosome, position = np.char.add("chr", (1 + site * 3 // sites).astype(str)), 100 * site + 51
    odds = rng.normal(0, 1.8, sites)[:, None] + np.outer(1.5 * (site // 10 % 10 == 0), treated)
    level = 1 / (1 + np.exp(-odds - rng.normal(0, 1, odds.shape) * rng.lognormal(-1.2, 0.4, (sites, 1))))
    coverage = rng.poisson(rng.gamma(12, depth / 12, odds.shape) * rng.lognormal(0, 0.4, (sites, 1)))
    methylated = rng.binomial(coverage, level)
    folder.mkdir(parents=True, exist_ok=True)
    for sample, reads, total in zip(treated.index, methylated.T, coverage.T, strict=True):
        columns = [chromosome, position, position, (100 * reads / np.maximum(total, 1)).round(4), reads, total - reads]
        text = pd.DataFrame(dict(enumerate(columns)))[total > 0].to_csv(sep="\t", header=False, index=False)
        (folder / f"{sample}.bismark.cov.gz").write_bytes(gzip.compress(text.encode(), 1, mtime=0))


if __name__ == "__main__":
    generator = np.random.default_rng(9)
    is_treated = pd.read_csv(HERE / "samples.csv", index_col=0)["group"] == "treated"
    write_exons(HERE / "exons.csv", is_treated, generator)
    write_salmon(HERE / "salmon", is_treated, generator)
    write_bismark(HERE / "bismark", is_treated, generator, 500)
    (HERE / "regions.bed").write_text(
        "".join(f"chr{1 + i * 3 // 50}\t{1000 * i}\t{1000 * i + 1000}\tregion{i:02}\n" for i in range(50))
    )
