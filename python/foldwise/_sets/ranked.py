"""The tests that need only the genes' results: GSEA, preranked camera and over-representation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise._analysis.result import Result
from foldwise._base import special
from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._base.citations import cite
from foldwise._kernels.sets import Membership, preranked
from foldwise._sets.base import INDEPENDENT, SetStatistics, Settings
from foldwise._sets.limma import camera_of_scores
from foldwise._sets.matching import MatchedSets
from foldwise.errors import InputError

_GSEA = cite(
    "Subramanian et al., 2005",
    "Subramanian A, Tamayo P, Mootha VK, et al. (2005). Gene set enrichment analysis: a knowledge-based approach for "
    "interpreting genome-wide expression profiles. PNAS 102:15545-15550.",
)
_FGSEA = cite(
    "Korotkevich et al., 2021",
    "Korotkevich G, Sukhov V, Budin N, Shpak B, Artyomov MN, Sergushichev A (2021). Fast gene set enrichment analysis. "
    "bioRxiv 060012.",
)
_RANKINGS = {"pvalue": "their signed log p-values", "statistic": "their signed statistics"}


def gsea(result: Result, matched: MatchedSets, settings: Settings) -> SetStatistics:
    rank_by = settings.rank_by or "pvalue"
    genes, scores = _ranking(result, rank_by)
    sets = matched.among(genes)
    found = preranked(sets.members, np.abs(scores), settings.resamples, settings.seed)
    sentence = (
        f"Sets were tested by preranked GSEA ({_GSEA}) of the genes by {_RANKINGS[rank_by]}, against "
        f"{settings.resamples:,} random sets of each size and with multilevel splitting for small p-values ({_FGSEA})."
    )
    extra = {"es": found.score, "nes": found.normalized}
    statistic = np.where(np.isnan(found.normalized), found.score, found.normalized)
    return SetStatistics("preranked GSEA", sentence, sets, scores, statistic, found.pvalue, extra, caution=INDEPENDENT)


def camera_preranked(result: Result, matched: MatchedSets, settings: Settings) -> SetStatistics:
    if isinstance(settings.correlation, str):
        raise InputError("A ranking has no residuals to estimate a correlation from. Use method='camera'.")
    genes, scores = _ranking(result, settings.rank_by or "statistic")
    return camera_of_scores(matched.among(genes), scores, settings.correlation, "preranked camera")


def ora(result: Result, matched: MatchedSets, settings: Settings) -> SetStatistics:
    table = result.table[["padj", "log2fc"]].dropna(subset="padj")
    sets = matched.among(result.prepared.study.genes.get_indexer(table.index))
    directed, padj = len(result.hypothesis.constraints) == 1, table["padj"].to_numpy()
    signs = np.where(table["log2fc"] < 0, -1, 1) if directed else np.ones(len(table))
    columns = over_representation(sets.members, padj < settings.gene_fdr, signs if directed else None)
    pvalue, direction = columns.pop("pvalue"), columns.pop("direction", 1)
    sentence = (
        f"The genes called at an FDR of {100 * settings.gene_fdr:g}% were tested for over-representation in each set"
        f"{', up and down apart,' * directed} by the hypergeometric distribution, against all tested genes."
    )
    scores = -signs * np.log10(np.maximum(padj, np.finfo(float).tiny))
    statistic = direction * np.nan_to_num(columns["fold_enrichment"])
    return SetStatistics(
        "over-representation",
        sentence,
        sets,
        scores,
        statistic,
        pvalue,
        dict(columns),
        leading=columns["hits"].astype(np.intp),
        caution=INDEPENDENT,
        directed=directed,
    )


def over_representation(sets: Membership, listed: Mask, signs: Floats | None) -> dict[str, NDArray[Any]]:
    """With `signs`, the listed genes that are up and down are tested apart, and the smaller p-value is doubled."""
    if signs is None:
        (hits, pvalue), drawn, sides = sets.over_representation(listed), listed.sum(), {}
    else:
        up, down = listed & (signs > 0), listed & (signs < 0)
        (hits_up, pvalue_up), (hits_down, pvalue_down) = map(sets.over_representation, (up, down))
        is_down = pvalue_down < pvalue_up
        hits, drawn = np.where(is_down, hits_down, hits_up), np.where(is_down, down.sum(), up.sum())
        pvalue = np.minimum(2 * np.minimum(pvalue_up, pvalue_down), 1)
        sides = {"direction": np.where(is_down, -1, 1), "pvalue_up": pvalue_up, "pvalue_down": pvalue_down}
    expected = sets.sizes * drawn / sets.universe
    fold = hits / np.where(expected > 0, expected, np.nan)
    return {"hits": hits, "expected": expected, "fold_enrichment": fold, "pvalue": pvalue, **sides}


def _ranking(result: Result, rank_by: str) -> tuple[Positions, Floats]:
    """The tested genes from most up to most down, and their scores."""
    ranked = result.ranked()
    scores = ranked.to_numpy()
    if rank_by == "statistic" and result.method.own_adjustment is None:
        statistics = result.table["statistic"].reindex(ranked.index).to_numpy()
        # F, chi-squared and U have no sign, so the z with the same p-value stands in for them.
        signed = np.all(statistics * scores >= 0) and np.isfinite(statistics).all()
        scores = (
            statistics if signed else -np.sign(scores) * special.ndtri_exp(-np.abs(scores) * np.log(10) - np.log(2))
        )
    order = np.argsort(-scores, kind="stable")
    return result.prepared.study.genes.get_indexer(ranked.index)[order], scores[order]
