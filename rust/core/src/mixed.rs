//! A linear mixed model for each gene, by restricted maximum likelihood (REML).
//!
//! The model is `y = X β + Z Λ u + e`, where `u` and the weighted `e` are independent with one variance, and `Λ` is the
//! Cholesky factor of the random effects' covariance relative to that variance (Bates et al., 2015). One sparse
//! factorisation gives the REML criterion. Done in jets, it gives the criterion's exact derivatives too.

mod derivatives;
mod eigen;
mod equations;
mod reml;
mod satterthwaite;

use ndarray::ArrayView2;
pub use reml::{Estimates, Prior, fit};
pub use satterthwaite::{Contrasts, Information, contrasts};

use crate::linear::Observations;
use crate::{Error, Matrix, Result, require};

/// Effects that vary between the levels of one grouping, with any covariance.
pub struct Term<'a> {
    /// Each sample's level, from zero.
    pub levels: &'a [usize],
    /// Samples x effects. The search goes best if these are orthogonal, with a mean square of one.
    pub effects: ArrayView2<'a, f64>,
}

/// The data and the terms, with each gene's least-squares fit of the fixed terms alone.
pub struct Model<'a, 't> {
    /// NaN marks a missing value.
    pub observations: &'a Observations<'a>,
    pub terms: &'a [Term<'t>],
    /// That fit's coefficients. Its residuals stand in for the values, which keeps the digits of the sums of squares.
    pub coefficients: Matrix<'a>,
    /// What it added to the diagonal for each coefficient that missing values leave undetermined.
    pub pinned: Matrix<'a>,
    /// Its residual degrees of freedom, in one column.
    pub df: Matrix<'a>,
}

/// The observations' three, then the coefficients, what was pinned, the degrees of freedom and the parameters.
const INPUTS: usize = 7;

impl<'a> Model<'a, '_> {
    fn inputs(&self, parameters: Matrix<'a>) -> Result<[Matrix<'a>; INPUTS]> {
        let (samples, size) = (self.observations.design.samples(), self.observations.design.coefficients());
        let fits = |term: &Term| term.levels.len() == samples && term.effects.nrows() == samples;
        require(self.terms.iter().all(fits), Error::Shape("a random term needs a level and effects for each sample"))?;
        require(
            self.terms.iter().flat_map(|term| term.levels).all(|&level| level < samples),
            Error::Domain("levels are numbered from zero"),
        )?;
        require(
            [self.coefficients.columns(), self.pinned.columns(), self.df.columns()] == [size, size, 1],
            Error::Shape("the least-squares fit is not of this design"),
        )?;
        let [values, earlier, weights] = self.observations.inputs()?;
        Ok([values, earlier, weights, self.coefficients, self.pinned, self.df, parameters])
    }
}

/// The place of an entry in a lower triangle that is packed row by row.
#[inline(always)]
fn packed(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}
