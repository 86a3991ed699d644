"""One small study with a column for every kind of design, and each method with the questions that it answers."""

import numpy as np
import pandas as pd

import foldwise as fw

B_VS_A, A_VS_B = ("group", "b", "a"), ("group", "a", "b")

QUESTIONS = {
    "groups": {"contrast": B_VS_A},
    "pairs": {"contrast": B_VS_A, "design": "~ pair + group"},
    "blocks": {"contrast": B_VS_A, "design": "~ cell + group"},
    "covariate": {"contrast": B_VS_A, "design": "~ age + group"},
    "at": {"contrast": B_VS_A, "design": "~ cell * group", "at": {"cell": "y"}},
    "term": {"contrast": "group", "design": "~ cell + group"},
    "interaction": {"contrast": "cell:group", "design": "~ cell * group"},
    "slope": {"contrast": "age", "design": "~ group + age"},
    "reduced": {"contrast": B_VS_A, "design": "~ age + group", "reduced": "~ age"},
    "threshold": {"contrast": B_VS_A, "lfc_threshold": 0.5},
    "within": {"contrast": B_VS_A, "lfc_threshold": 1, "alternative": "within"},
    "greater": {"contrast": B_VS_A, "alternative": "greater"},
    "normal": {"contrast": B_VS_A, "design": "~ cell + group", "shrink": "normal"},
    "apeglm": {"contrast": B_VS_A, "design": "~ cell + group", "shrink": "apeglm"},
    "lengths": {"contrast": B_VS_A, "lengths": "by cell"},
    "factors": {"contrast": B_VS_A, "factors": "by cell"},
    "sizes": {"contrast": B_VS_A, "factors": "by sample"},
}
_ANY_DESIGN = "groups pairs blocks covariate at term interaction slope reduced lengths factors sizes"
_LINEAR = f"{_ANY_DESIGN} threshold within greater"

ANSWERS = {
    "auto": _LINEAR,
    fw.Wilcoxon(): "groups pairs blocks covariate term greater lengths factors sizes",
    fw.DESeq2(): f"{_LINEAR} normal apeglm",
    fw.DESeq2(trend="local", size_factors="poscounts"): "groups lengths",
    fw.DESeq2(trend="mean", beta_prior=True): "groups blocks slope",
    fw.EdgeR(): _LINEAR,
    fw.EdgeR(test="ql-legacy", robust=True): "groups pairs term threshold",
    fw.EdgeR(test="lrt"): "groups pairs interaction threshold lengths",
    fw.EdgeR(test="exact"): "groups greater lengths",
    fw.EdgeR(test="exact", classic=True): "groups",
    fw.EdgeR(robust=True, normalization="tmmwsp"): "groups",
    fw.EdgeR(test="lrt", outlier_weights=True): "blocks",
    fw.Voom(robust=True, sample_weights=True): "groups term",
    fw.Voom(block="pair"): "groups covariate interaction",
    fw.Limma(): "groups pairs term threshold",
    fw.Limma(trend=True, robust=True, block="pair"): "groups slope",
    fw.TTest(): "groups pairs threshold within greater lengths",
    fw.SAM(): "groups pairs blocks factors",
    fw.NOISeq(): "groups sizes",
    fw.NOISeq(bio=False): "groups sizes",
    fw.NOISeq(bio=False, technical=True): "sizes",
    fw.Dearseq(): _ANY_DESIGN,
    fw.Dearseq(test="permutation", block="pair"): "groups term",
}
CASES = [(method, question) for method, questions in ANSWERS.items() for question in questions.split()]


def sheet_of(pairs, groups="abc"):
    """Each of the `pairs` is a donor with a sample in every group."""
    donors = np.repeat(np.arange(pairs), len(groups))
    columns = {
        "group": list(groups) * pairs,
        "pair": [f"p{donor}" for donor in donors],
        "cell": np.where(donors % 2, "y", "x"),
        "age": np.arange(len(donors)) * 7.5 % 31,
    }
    return pd.DataFrame(columns, [f"s{sample:02}" for sample in range(len(donors))])


def simulated(genes=300, pairs=6, seed=0):
    random, sheet = np.random.default_rng(seed), sheet_of(pairs)
    logs = random.normal(4, 2, (genes, 1)) + random.normal(0, 0.2, len(sheet))
    for column, spread in [("group", 0.5), ("pair", 0.2), ("cell", 0.3)]:
        codes = pd.factorize(sheet[column])[0]
        logs += random.normal(0, spread, (genes, codes.max() + 1))[:, codes] * (random.random((genes, 1)) < 0.4)
    shapes = 1 / (0.05 + np.exp(-logs.mean(axis=1, keepdims=True))) * random.lognormal(0, 0.5, (genes, 1))
    counts = random.negative_binomial(shapes, shapes / (shapes + np.exp(logs)))
    return pd.DataFrame(counts, [f"g{gene // 3:03}:{gene % 3}" for gene in range(genes)], sheet.index), sheet


def arguments(question, counts):
    """Those of `fw.compare`, with lengths or factors made up for these counts."""
    cells = np.exp(0.3 * np.sin(np.outer(np.arange(len(counts)) + 1, np.arange(counts.shape[1]) + 1)))
    table = pd.DataFrame(cells, counts.index, counts.columns)
    made_up = {"by cell": table, "by sample": table.iloc[0].rename("size_factor")}
    given = QUESTIONS[question]
    return given | {name: made_up[given[name]] for name in ("lengths", "factors") if name in given}


def assert_alike(first, second, method=None, sign=1, tolerance=1e-4):
    # Rounding can flip one step of DESeq2's dispersion search, as it does in R. That gene then ends elsewhere, and
    # moves the trend a little.
    tolerance, strays = (2e-3, 2) if isinstance(method, fw.DESeq2) else (tolerance, 0)
    first = first.loc[second.index]
    skipped = ["statistic", "log2fc_low", "log2fc_high", *["padj"] * strays]
    for column in second.select_dtypes(float).columns.difference(skipped):
        ours, theirs = first[column], second[column]
        if column in ("pvalue", "padj"):
            ours, theirs = np.log(ours + 1e-300), np.log(theirs + 1e-300)
        elif column.endswith(("log2fc", "difference")):
            theirs = sign * theirs
        assert (~np.isclose(ours, theirs, tolerance, tolerance, equal_nan=True)).sum() <= strays, column
    assert first["status"].equals(second["status"])
