"""PyDESeq2's ``Inference`` interface. Its matrices are samples x genes, and its coefficients natural logarithms."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from foldwise._base import thread_pool
from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._base.optional import optional
from foldwise._kernels import negbin
from foldwise._kernels.deseq import moments
from foldwise._kernels.negbin import CountData, Irls, Search, Solver
from foldwise._kernels.smooth import gamma_line
from foldwise._methods.deseq2.shrink import cauchy_prior
from foldwise._methods.deseq2.trend import MIN_DISPERSION
from foldwise.errors import InputError, listing, require_choice

if TYPE_CHECKING:
    Interface = object
else:
    Interface = optional("pydeseq2.inference", "pydeseq2", "foldwise.dropin.Inference").Inference

# PyDESeq2's penalty on every coefficient.
_RIDGE = 1e-6
# A slope by the log dispersion along which the first step of PyDESeq2's optimiser gains too little to go on.
_FLAT_SLOPE = 1e-4

_Options = ParamSpec("_Options")
_Result = TypeVar("_Result")


def _on_own_threads(
    method: Callable[Concatenate["Inference", _Options], _Result],
) -> Callable[Concatenate["Inference", _Options], _Result]:
    @wraps(method)
    def threaded(self: "Inference", /, *args: _Options.args, **kwargs: _Options.kwargs) -> _Result:
        # PyDESeq2 hands n_cpus on to joblib, where a negative number counts back from all cores.
        wanted = self.n_cpus
        with thread_pool.using(max(1, thread_pool.current() + 1 + wanted) if wanted and wanted < 0 else wanted):
            return method(self, *args, **kwargs)

    return threaded


class Inference(Interface):
    """A backend for PyDESeq2, on foldwise's negative binomial engine.

    Give it as ``inference=`` to both ``DeseqDataSet`` and ``DeseqStats``. Its methods are those of
    ``pydeseq2.inference.Inference``. It has solvers of its own, so it accepts and ignores the arguments that tune
    SciPy's optimisers: `optimizer` and `maxiter`. A fit that runs away past `min_beta` or `max_beta` is made again
    under a weak prior.

    Parameters
    ----------
    n_cpus
        The number of threads; all cores by default. PyDESeq2 overrides it with its own `n_cpus`.

    Examples
    --------
    >>> import foldwise as fw
    >>> from pydeseq2.dds import DeseqDataSet
    >>> counts, samples = fw.read_counts("examples/counts.csv"), fw.read_samples("examples/samples.csv")
    >>> backend = fw.dropin.Inference()
    >>> dds = DeseqDataSet(counts=counts.T, metadata=samples, design="~ group", inference=backend, quiet=True)
    >>> dds.deseq2()
    >>> dds.varm["LFC"].shape
    (2000, 2)
    """

    def __init__(self, n_cpus: int | None = None) -> None:
        self.n_cpus = n_cpus

    @_on_own_threads
    def fit_rough_dispersions(self, normed_counts: ArrayLike, design_matrix: ArrayLike) -> Floats:
        """The dispersion of each gene about its least squares fit."""
        data = _data(normed_counts, 0.0, design_matrix)
        if data.design.shape[0] == data.design.shape[1]:
            raise InputError(
                "The number of samples and the number of design variables are equal, so there are no replicates and "
                "variability cannot be estimated. Use a design with fewer variables."
            )
        return np.maximum(moments(data).rough_dispersion, 0)

    @_on_own_threads
    def fit_moments_dispersions(self, normed_counts: ArrayLike, size_factors: ArrayLike) -> Floats:
        """The dispersion of each gene about its mean. As in PyDESeq2, genes with no reads are left out."""
        poisson = 1 / np.asarray(size_factors, float)
        found = moments(_data(normed_counts, 0.0, np.ones((len(poisson), 1))))
        mean, variance = found.mean[found.mean != 0], found.variance[found.mean != 0]
        return np.nan_to_num((variance - poisson.mean() * mean) / mean**2)

    @_on_own_threads
    def lin_reg_mu(self, counts: ArrayLike, size_factors: ArrayLike, design_matrix: ArrayLike, min_mu: float) -> Floats:
        """The means by least squares on the normalised counts."""
        data = _data(counts, np.log(size_factors), design_matrix)
        means = _predict(data, moments(data).coefficients, np.asarray, size_factors)
        return np.maximum(means, min_mu, out=means)

    @_on_own_threads
    def irls(
        self,
        counts: ArrayLike,
        size_factors: ArrayLike,
        design_matrix: ArrayLike,
        disp: ArrayLike,
        min_mu: float,
        beta_tol: float,
        min_beta: float = -30,
        max_beta: float = 30,
        optimizer: str = "L-BFGS-B",
        maxiter: int = 250,
    ) -> tuple[Floats, Floats, Floats, Mask]:
        """Each gene's coefficients, its means, its leverages, and whether it converged."""
        data, dispersions = _data(counts, np.log(size_factors), design_matrix), np.asarray(disp, float)
        fit = data.fit(dispersions, Solver([_RIDGE] * data.design.shape[1], irls=Irls(min_mu, beta_tol)))
        outside = ((fit.coefficients < min_beta) | (fit.coefficients > max_beta)).any(axis=1)
        # A covariate on a small scale has a large coefficient and no large effect.
        if (far := outside & (fit.max_effect() > max_beta)).any():
            fit.coefficients[far] = data.take(far).bounded_fit(dispersions[far]).coefficients
        means = _predict(data, fit.coefficients, np.exp, size_factors)
        leverages = negbin.leverages(data.design, np.maximum(means, min_mu).T, dispersions[:, None], _RIDGE)
        return fit.coefficients, means, leverages.T, fit.converged

    @_on_own_threads
    def alpha_mle(
        self,
        counts: ArrayLike,
        design_matrix: ArrayLike,
        mu: ArrayLike,
        alpha_hat: ArrayLike,
        min_disp: float,
        max_disp: float,
        prior_disp_var: float | None = None,
        cr_reg: bool = True,
        prior_reg: bool = False,
        optimizer: str = "L-BFGS-B",
    ) -> tuple[Floats, Mask]:
        """Each gene's most likely dispersion at the given means, and whether it was found."""
        if prior_reg and prior_disp_var is None:
            raise InputError("prior_reg=True needs prior_disp_var.")
        variance = prior_disp_var if prior_reg and prior_disp_var is not None else np.inf
        data, start = _data(counts, np.log(mu).T, design_matrix), np.asarray(alpha_hat, float)
        # The means are all in the offsets.
        coefficients = np.broadcast_to(0.0, (len(start), data.design.shape[1]))
        search = Search((min_disp, max_disp), prior_variance=variance, cox_reid=cr_reg)
        found = data.dispersions(coefficients, start, search, start)
        if not prior_reg:
            # PyDESeq2 does not leave the floor where the likelihood is flat, which keeps those genes out of the trend.
            low = np.flatnonzero(start <= MIN_DISPERSION)
            reads, means = np.asarray(counts)[:, low], np.asarray(mu)[:, low]
            flat = low[start[low] * (np.square(reads - means) - reads).sum(axis=0) / 2 < _FLAT_SLOPE]
            found[flat] = np.maximum(start[flat], min_disp)
        return found, np.isfinite(found)

    def dispersion_trend_gamma_glm(self, covariates: pd.Series, targets: pd.Series) -> tuple[Floats, Floats, bool]:
        """A straight line through the dispersions: its two coefficients, its fitted values, and whether it settled."""
        x, y = np.asarray(covariates, float), np.asarray(targets, float)
        known = ~np.isnan(x + y)
        if not known.any():
            return np.full(2, np.nan), np.full(len(x), np.nan), False
        coefficients, converged = gamma_line(x[known], y[known], np.ones(2))
        return coefficients, coefficients[0] + coefficients[1] * x, converged

    @_on_own_threads
    def wald_test(
        self,
        design_matrix: ArrayLike,
        disp: ArrayLike,
        lfc: ArrayLike,
        mu: ArrayLike,
        ridge_factor: ArrayLike,
        contrast: ArrayLike,
        lfc_null: float,
        alt_hypothesis: str | None = None,
    ) -> tuple[Floats, Floats, Floats]:
        """Each gene's p-value, statistic and standard error. `lfc_null` applies to the contrast's own estimate."""
        require_choice("alt_hypothesis", alt_hypothesis, (None, "greaterAbs", "lessAbs", "greater", "less"))
        design, ridge = _design(design_matrix), np.asarray(ridge_factor, float)
        if np.count_nonzero(ridge - np.diag(ridge.diagonal())):
            raise InputError("ridge_factor must be a diagonal matrix.")
        information = negbin.information(design, Matrix.of(np.transpose(mu)), np.asarray(disp, float)[:, None])
        weights = np.atleast_2d(np.asarray(contrast, float))
        found = negbin.contrast_estimates(design, Matrix.of(lfc), information, weights, ridge.diagonal())
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.sqrt(found.variance[:, 0])
            return *_wald(found.estimate[:, 0], error, lfc_null, alt_hypothesis), error

    @_on_own_threads
    def lfc_shrink_nbinom_glm(
        self,
        design_matrix: ArrayLike,
        counts: ArrayLike,
        size: ArrayLike,
        offset: ArrayLike,
        prior_no_shrink_scale: float,
        prior_scale: float,
        optimizer: str,
        shrink_index: int,
    ) -> tuple[Floats, Floats, Mask]:
        """Each gene's coefficients under apeglm's prior, their covariance matrix, and whether it converged."""
        data, dispersions = _data(counts, offset, design_matrix), 1 / np.asarray(size, float)
        width = data.design.shape[1]
        plain = data.coefficients(dispersions, Solver([prior_no_shrink_scale**-2.0] * width))
        mode = data.fit(dispersions, cauchy_prior(width, shrink_index, prior_scale, prior_no_shrink_scale), plain)
        covariances = negbin.covariances(data.design, mode.information).reshape(-1, width, width)
        return mode.coefficients, covariances, mode.converged


def _design(given: ArrayLike) -> Floats:
    design = np.asarray(given, float)
    _, sizes, directions = np.linalg.svd(design, full_matrices=len(design) < design.shape[1])
    redundant = directions[np.count_nonzero(sizes > sizes[0] * max(design.shape) * np.finfo(float).eps) :]
    if len(redundant):
        columns = listing(np.flatnonzero(np.abs(redundant).max(axis=0) > 1e-8))
        raise InputError(
            f"Columns {columns} of dds.obsm['design_matrix'], counted from zero, are empty or cannot be told apart. "
            "Drop unused categories, or a variable that is confounded with another."
        )
    return design


def _data(counts: ArrayLike, offsets: ArrayLike, design: ArrayLike) -> CountData:
    return CountData.of(Matrix.of(np.transpose(counts)), np.asarray(offsets, float), _design(design))


def _predict(data: CountData, coefficients: Floats, link: Callable[[Floats], Any], size_factors: ArrayLike) -> Floats:
    rows, cells = np.unique(data.design, axis=0, return_inverse=True)
    means = link(np.einsum("ci,gi->cg", rows, coefficients, order="C"))[cells.ravel()]
    means *= np.asarray(size_factors, float)[:, None]
    return means


def _wald(estimate: Floats, error: Floats, null: float, alternative: str | None) -> tuple[Floats, Floats]:
    """The p-value and the statistic. As in PyDESeq2, an estimate on the null's side of a threshold counts as on it."""
    if alternative == "greater":
        statistic = np.maximum(estimate - null, 0) / error
    elif alternative == "less":
        statistic = np.minimum(estimate - null, 0) / error
    elif alternative == "greaterAbs":
        statistic = np.sign(estimate) * np.maximum(np.abs(estimate) - null, 0) / error
    elif alternative == "lessAbs":
        statistic = np.where(estimate > 0, -1, 1) * np.maximum(abs(null) - np.abs(estimate), 0) / error
    else:
        statistic = (estimate - null) / error
    return special.ndtr(-np.abs(statistic)) * (2 if alternative in (None, "greaterAbs") else 1), statistic
