//! The model of every gene.

use ndarray::Array2;

use super::{Data, Dispersion, Glm, Loader, Means, Prior};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// The deviance that Newton's method may leave ungained, before its last step.
const NEWTON_TOLERANCE: f64 = 1e-10;

#[derive(Clone, Copy, Debug)]
pub enum Algorithm {
    /// The maximum of the likelihood or the posterior. The information is the observed one if `observed`.
    Newton { observed: bool },
    /// [`Glm::scoring`], and Newton's method for the genes on which that fails. The information is the expected one,
    /// with the means raised to `floor`.
    Scoring { tolerance: f64, floor: f64 },
    /// No search: the start is evaluated as it is.
    Stay,
}

/// Fits each gene at its dispersion, from `start` or, if that is [absent](Matrix::absent), from the counts.
///
/// The columns of the result are the sum of [`Dispersion::mean_part`], whether the fit converged, the coefficients (on
/// the natural log scale), and `X' W X` by slot.
///
/// ```
/// use foldwise_core::negbin::{Algorithm, Data, Prior, fit};
/// use foldwise_core::{Matrix, Runner, design::Design, ndarray::array};
///
/// let (counts, offsets) = (array![[9, 11, 35, 45]], array![[0.0, 0.0, 0.0, 0.0]]);
/// let design = Design::new(array![[1.0, 0.0], [1.0, 0.0], [1.0, 1.0], [1.0, 1.0]].view())?;
/// let absent = Matrix::absent(1);
/// let data = Data { counts: counts.view().into(), offsets: offsets.view().into(), weights: absent, design: &design };
/// let algorithm = Algorithm::Newton { observed: false };
/// let fitted = fit(&Runner::default(), data, Matrix::from_column(&[0.1]), absent, Prior::default(), algorithm)?;
/// assert!((fitted[[0, 3]] - 4f64.ln()).abs() < 1e-9);
/// # Ok::<(), foldwise_core::Error>(())
/// ```
pub fn fit(
    runner: &Runner,
    data: Data,
    dispersions: Matrix,
    start: Matrix,
    prior: Prior,
    algorithm: Algorithm,
) -> Result<Array2<f64>> {
    Fit { data, prior, algorithm, summarised: true }.run(runner, dispersions, start)
}

/// Only the coefficients of [`fit`].
pub fn coefficients(
    runner: &Runner,
    data: Data,
    dispersions: Matrix,
    start: Matrix,
    prior: Prior,
    algorithm: Algorithm,
) -> Result<Array2<f64>> {
    Fit { data, prior, algorithm, summarised: false }.run(runner, dispersions, start)
}

struct Fit<'a> {
    data: Data<'a>,
    prior: Prior<'a>,
    algorithm: Algorithm,
    summarised: bool,
}

impl Fit<'_> {
    fn run(&self, runner: &Runner, dispersions: Matrix, start: Matrix) -> Result<Array2<f64>> {
        let Data { counts, offsets, weights, .. } = self.data;
        self.data.check((start.columns() > 0).then_some(start))?;
        require(dispersions.columns() == 1, Error::Shape("each gene needs one dispersion"))?;
        genewise::run(runner, [counts, offsets, weights, dispersions, start], self)
    }
}

impl Kernel<5> for Fit<'_> {
    type Workspace<S: Simd> = (Loader<S>, Glm<S>, Means<S>);

    fn outputs(&self) -> usize {
        self.data.design.coefficients() + if self.summarised { 2 + self.data.design.system().slots() } else { 0 }
    }

    fn is_uneven(&self) -> bool {
        matches!(self.algorithm, Algorithm::Scoring { .. })
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.data.loader(simd), Glm::new(simd, self.data.design), Means::new(simd, self.data.design.samples()))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 5],
        (loader, glm, means): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let ([counts, offsets, weights, dispersion, start], design) = (inputs, self.data.design);
        let (block, dispersion) = (loader.load(counts, offsets, weights), Dispersion::new(dispersion[0]));
        let (summary, rest) = outputs.split_at_mut(if self.summarised { 2 } else { 0 });
        let (coefficients, information) = rest.split_at_mut(design.coefficients());
        if start.is_empty() {
            glm.start(design, block);
        } else {
            glm.coefficients.copy_from_slice(start);
        }
        let (mut unsettled, mut floor, mut observed) = (Mask::splat(simd, true), 0.0, false);
        match self.algorithm {
            Algorithm::Stay => unsettled = !unsettled,
            Algorithm::Newton { observed: wanted } => observed = wanted,
            Algorithm::Scoring { tolerance, floor: least } => {
                coefficients.copy_from_slice(&glm.coefficients);
                (unsettled, floor) = (glm.scoring(design, block, dispersion, self.prior, tolerance, least), least);
                for (reached, &started) in glm.coefficients.iter_mut().zip(&*coefficients) {
                    *reached = unsettled.select(started, *reached);
                }
            }
        }
        // Scoring ends on an evaluation at its answer.
        let scored = floor > 0.0 && !unsettled.any();
        if unsettled.any() {
            unsettled = glm.newton(design, block, dispersion, self.prior, NEWTON_TOLERANCE, unsettled);
        }
        coefficients.copy_from_slice(&glm.coefficients);
        if !self.summarised {
            return;
        }
        if observed {
            glm.evaluate::<true, false>(design, block, dispersion, floor);
        } else if !scored {
            glm.evaluate::<false, false>(design, block, dispersion, floor);
        }
        summary.copy_from_slice(&[glm.value(design, block, dispersion, means), (!unsettled).count()]);
        glm.information(design, information);
    }
}
