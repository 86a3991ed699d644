"""Steady, the default method: its options, and the linear model that it starts from."""

from dataclasses import dataclass, fields, replace

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._base.citations import cite
from foldwise._design import Design
from foldwise._kernels.linear import LinearFit, Observations, VoomWeights
from foldwise._kernels.smooth import adaptive_span, lowess
from foldwise._kernels.steady import effective_df, equalised_logs
from foldwise._kernels.sums import gene_support
from foldwise._methods.base import Method, require_flags, the
from foldwise._methods.limma import papers
from foldwise._methods.limma.log_scale import log_scale, observed
from foldwise._methods.limma.moderated import require_residual_df
from foldwise._methods.limma.repeated import correlated_blocks, require_block_name
from foldwise._methods.steady.centring import why_not_centre
from foldwise._methods.steady.geometry import Geometry
from foldwise._methods.steady.model import SteadyModel
from foldwise._methods.steady.variance import Variances
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study

_SANDWICH_PAPER = cite(
    "Bell and McCaffrey, 2002",
    "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression with multi-stage samples. "
    "Survey Methodology 28:169-181.",
)
# What all genes share is learnt from this many. More would take longer and add little.
_MAX_CROWD = 5000
_MAX_TYPICAL = 300
_ROBUST_ITERATIONS = 3
# Where the counts do not vary at all, these keep the weights finite, and near enough to each other to solve with.
_MIN_HEIGHT = 1e-4
_MIN_SHARE_OF_HIGHEST = 0.01


@dataclass(frozen=True, eq=False)
class LogLibraries(Libraries):
    logs: Matrix | None = None
    """For counts, the kept genes' `equalised_logs`."""
    has_zeros: Mask | None = None


@dataclass(frozen=True)
class Steady(Method[LogLibraries]):
    """The default: a moderated linear model that is built to hold its FDR in any kind of study.

    It starts as voom does (Law et al., 2014), from log counts that are equalised for depth. Each contrast gets the
    variance of the samples that it rests on. The fold changes are centred on their mode, and the differences that
    arise by chance along the residuals' principal components are taken out (Wang et al., 2017). It takes any design,
    contrast and scale, missing values and weights. The manual's page on the default gives every step, and the limits.

    Parameters
    ----------
    block
        The column that marks repeated samples of one donor. They share a correlation, and donors count as the
        replicates of a comparison between donors.
    centre
        Take it that the most common change is no change, and centre the fold changes on it. Without this, or with
        ``factors=``, ``control_genes=`` or fewer than 600 genes, they stay as normalised and no component is taken out.
    components
        Take out chance differences along the residuals' principal components.

    Examples
    --------
    >>> import foldwise as fw
    >>> treated = ("group", "treated", "control")
    >>> fw.compare("examples/counts.csv", "examples/samples.csv", treated, method=fw.Steady()).test
    'moderated t test'
    """

    block: str | None = None
    centre: bool = True
    components: bool = True

    takes_weights = True

    def __post_init__(self) -> None:
        require_flags(self, "centre", "components")
        require_block_name(self.block)

    def describe(self, test: str) -> list[str]:
        return [
            f"Genes were tested with foldwise's Steady method, by {the(test)}. It fits a linear model to log "
            f"expression, moderates the variances as limma does ({papers.LIMMA}), and gives each contrast the variance "
            f"of the samples that it rests on ({_SANDWICH_PAPER}).",
            *papers.describe_options(False, False, self.block),
        ]

    def prepare(self, study: Study) -> LogLibraries:
        study.design.require_replicates()
        correlated_blocks(study.design, self.block, tell=True)
        libraries = prepare_libraries(study)
        prepared = LogLibraries(**{field.name: getattr(libraries, field.name) for field in fields(libraries)})
        if (sizes := libraries.sizes) is None:
            return prepared
        # Enough libraries are this shallow to bias a group. One failed library alone never sets the depth.
        depth = np.sort(sizes)[max(int(np.ceil(study.design.smallest_group() / 4 - 1e-9)), 2) - 1]
        sentence = (
            "Counts were turned into the log counts per million that are expected at one common depth, and given "
            f"precision weights as in voom ({papers.VOOM})."
        )
        return replace(
            prepared,
            logs=Matrix(equalised_logs(libraries.values, sizes, depth)),
            has_zeros=gene_support(libraries.values, sizes, 0).exceeding < len(sizes),
            record=(*libraries.record, sentence),
        )

    def fit(self, prepared: LogLibraries, design: Design) -> SteadyModel:
        ranked = np.argsort(prepared.mean[prepared.kept], kind="stable")
        crowd = _evenly(ranked, _MAX_CROWD)
        observations = weighted_logs(prepared, design, crowd)
        if members := correlated_blocks(design, self.block):
            observations = replace(observations, blocks=observations.take(crowd).consensus(members))
        fit = observations.fit()
        require_residual_df(fit)
        geometry = Geometry.of(observations.take(_evenly(ranked, _MAX_TYPICAL)))
        why_uncentred = why_not_centre(prepared.study, len(ranked)) if self.centre else "centre=False"
        variances = _variances(fit, geometry, prepared.has_zeros)
        return SteadyModel(fit, variances, geometry, crowd, why_uncentred, self.components)


def _evenly(ranked: Positions, count: int) -> Positions:
    """At most so many of these genes, from all along the ranking."""
    return ranked[np.linspace(0, len(ranked) - 1, min(count, len(ranked))).round().astype(np.intp)]


def weighted_logs(prepared: LogLibraries, design: Design, crowd: Positions) -> Observations:
    """The log values, with voom's weights if they are of counts."""
    if prepared.logs is None or prepared.sizes is None:
        return observed(prepared, log_scale(prepared), design.matrix)
    plain = replace(observed(prepared, None, design.matrix), values=prepared.logs)
    fit, offsets = plain.fit(), -np.log2(prepared.sizes / 1e6)
    require_residual_df(fit)
    replicated = np.isfinite(fit.variance)
    genes = crowd[replicated[crowd]] if replicated[crowd].any() else np.flatnonzero(replicated)
    counts, spreads = fit.mean[genes] - offsets.mean(), fit.variance[genes] ** 0.25
    knots, heights = lowess(counts, spreads, adaptive_span(len(genes)), _ROBUST_ITERATIONS)
    heights = np.maximum(heights, max(_MIN_HEIGHT, _MIN_SHARE_OF_HIGHEST * heights.max()))
    return replace(plain, voom=VoomWeights(knots, heights, design.matrix, fit.coefficients, offsets))


def _variances(fit: LinearFit, geometry: Geometry, has_zeros: Mask | None) -> Variances:
    """A group with no reads is fitted exactly, and adds no degrees of freedom (Lun and Smyth, 2017)."""
    df: Floats = np.full(len(fit.mean), fit.df, dtype=float)
    own = np.nan_to_num(fit.variance)
    if has_zeros is not None and has_zeros.any():
        left = df.copy()
        left[has_zeros] = np.minimum(effective_df(fit, has_zeros, geometry.leverages).round(6), df[has_zeros])
        if left.any():
            own, df = own * np.divide(df, left, out=np.zeros_like(df), where=left > 0), left
    # A gene with no values has no mean, and no say in the trend.
    return Variances.of(own, df, np.where(np.isnan(fit.mean), np.nanmax(fit.mean), fit.mean))
