//! Counts with their offsets and weights, and the means that coefficients give them.

use crate::design::Design;
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, require};

/// Three matrices of genes by samples. Offsets that all genes share should be one broadcast row.
#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub counts: Matrix<'a>,
    /// Natural logarithms of the size factors.
    pub offsets: Matrix<'a>,
    /// Weights on each count's log-likelihood, or [`Matrix::absent`].
    pub weights: Matrix<'a>,
    pub design: &'a Design,
}

impl<'a> Data<'a> {
    /// The checked inputs of a kernel: the counts, offsets and weights, a dispersion, and coefficients, if not absent.
    pub fn inputs(&self, dispersions: Matrix<'a>, coefficients: Matrix<'a>) -> Result<[Matrix<'a>; 5]> {
        let Self { counts, offsets, weights, design } = *self;
        let samples = design.samples();
        require(
            [counts.columns(), offsets.columns()] == [samples; 2],
            Error::Shape("each sample needs counts and offsets"),
        )?;
        require([0, samples].contains(&weights.columns()), Error::Shape("each sample needs weights"))?;
        require(dispersions.columns() == 1, Error::Shape("each gene needs one dispersion"))?;
        require(
            [0, design.coefficients()].contains(&coefficients.columns()),
            Error::Shape("the coefficients are not of this design"),
        )?;
        Ok([counts, offsets, weights, dispersions, coefficients])
    }

    pub fn loader<S: Simd>(&self, simd: S) -> Loader<S> {
        let factors = Lanes::zeros(simd, self.design.samples());
        let ones = vec![Lanes::splat(simd, 1.0); factors.len()];
        Loader { factors, ones, shared: self.offsets.repeats_one_row(), loaded: false }
    }
}

/// The part of a kernel's workspace that turns its inputs into a [`Block`].
pub struct Loader<S: Simd> {
    factors: Vec<Lanes<S>>,
    ones: Vec<Lanes<S>>,
    shared: bool,
    loaded: bool,
}

impl<S: Simd> Loader<S> {
    #[inline(always)]
    pub fn load<'a>(
        &'a mut self,
        counts: &'a [Lanes<S>],
        offsets: &'a [Lanes<S>],
        weights: &'a [Lanes<S>],
    ) -> Block<'a, S> {
        if !(self.shared && self.loaded) {
            for (factor, offset) in self.factors.iter_mut().zip(offsets) {
                *factor = offset.exp();
            }
            self.loaded = true;
        }
        let weighted = !weights.is_empty();
        Block {
            counts,
            offsets,
            factors: &self.factors,
            weights: if weighted { weights } else { &self.ones },
            weighted,
        }
    }
}

/// One vector of genes, with a value for each sample.
#[derive(Clone, Copy)]
pub struct Block<'a, S: Simd> {
    pub counts: &'a [Lanes<S>],
    pub offsets: &'a [Lanes<S>],
    /// The exponentials of the offsets.
    pub factors: &'a [Lanes<S>],
    pub weights: &'a [Lanes<S>],
    /// False if the weights are all one.
    pub weighted: bool,
}

impl<S: Simd> Block<'_, S> {
    /// Fills `values` with the counts over their size factors, and returns their mean.
    #[inline(always)]
    pub fn normalize(self, values: &mut [Lanes<S>]) -> Lanes<S> {
        let mut total = self.counts[0].like(0.0);
        for ((value, &count), &factor) in values.iter_mut().zip(self.counts).zip(self.factors) {
            *value = count / factor;
            total += *value;
        }
        total / values.len() as f64
    }
}

/// Fitted means, by sample.
pub struct Means<S: Simd> {
    pub values: Vec<Lanes<S>>,
    pub logs: Vec<Lanes<S>>,
}

impl<S: Simd> Means<S> {
    pub fn new(simd: S, samples: usize) -> Self {
        Self { values: Lanes::zeros(simd, samples), logs: Lanes::zeros(simd, samples) }
    }

    /// Sets the means that `coefficients` give, raised to `min_mu` (which may be zero).
    #[inline(always)]
    pub fn set(&mut self, design: &Design, block: Block<S>, coefficients: &[Lanes<S>], min_mu: f64) {
        let log_min_mu = min_mu.ln();
        for cell in design.cells() {
            let linear = cell.predict(coefficients);
            let level = linear.exp();
            for &sample in &cell.samples {
                self.values[sample] = (level * block.factors[sample]).max(min_mu);
                self.logs[sample] = (linear + block.offsets[sample]).max(log_min_mu);
            }
        }
    }
}
