//! The weighted residuals of a linear model, and the sums of them that give a contrast its variance.

use ndarray::{Array2, ArrayView2};

use crate::fields::{Block, Column, Fields};
use crate::genewise::{self, Kernel};
use crate::linear::Observations;
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// A smaller residual, on the log2 scale, is rounding error: the design fits that value exactly.
const MIN_RESIDUAL: f64 = 1e-9;
/// Sums that are formed side by side, so that none waits for its last addition.
const ABREAST: usize = 8;

/// Each value less its fit, times the root of its weight. A missing value has zero.
pub struct Residuals<'a> {
    pub observations: &'a Observations<'a>,
    pub coefficients: Matrix<'a>,
}

/// Orthonormal directions among the samples, and how much of each is taken out of the residuals.
pub struct Components<'a> {
    /// Components x samples.
    pub directions: ArrayView2<'a, f64>,
    pub shares: &'a [f64],
}

/// Weighted sums of residuals within units, such as samples or donors.
pub struct Sandwich<'a> {
    /// Contrasts x samples.
    pub weights: ArrayView2<'a, f64>,
    /// So many of the first rows weigh the whole residuals. The others weigh what the components leave.
    pub whole: usize,
    /// Each sample's unit, from zero.
    pub units: &'a [usize],
}

pub struct Spread {
    /// Genes x components: the residuals along each direction.
    pub loadings: Block,
    /// The share of the residual sum of squares that the components leave.
    pub left: Column,
    /// Genes x contrasts: the sum over units of the squared weighted sum.
    pub squares: Block,
    /// Genes x contrasts: the sum of the squared weights. Both sums skip values that are missing or fitted exactly.
    pub support: Block,
}

impl Residuals<'_> {
    /// Genes x samples.
    pub fn table(&self, runner: &Runner) -> Result<Array2<f64>> {
        genewise::run(runner, self.inputs()?, self)
    }

    pub fn spread(&self, runner: &Runner, components: &Components, sandwich: &Sandwich) -> Result<Spread> {
        let (samples, (count, contrasts)) =
            (self.observations.design.samples(), (components.shares.len(), sandwich.weights.nrows()));
        let fitting = components.directions.dim() == (count, samples)
            && [sandwich.weights.ncols(), sandwich.units.len()] == [samples; 2]
            && sandwich.units.iter().all(|&unit| unit < samples);
        require(fitting, Error::Shape("the components and the weights are not of these samples"))?;
        let direction = |component, sample| components.directions.get((component, sample)).copied().unwrap_or(0.0);
        let panels = (0..count)
            .step_by(ABREAST)
            .flat_map(|first| (0..samples).map(move |sample| std::array::from_fn(|j| direction(first + j, sample))))
            .collect();
        let kernel = Sums { residuals: self, panels, shares: components.shares, sandwich };
        let mut fields = Fields::from(genewise::run(runner, self.inputs()?, &kernel)?);
        Ok(Spread {
            loadings: fields.block(count),
            left: fields.column(),
            squares: fields.block(contrasts),
            support: fields.rest(),
        })
    }

    fn inputs(&self) -> Result<[Matrix<'_>; 4]> {
        let fitting = self.coefficients.columns() == self.observations.design.coefficients();
        require(fitting, Error::Shape("the coefficients are not of this design"))?;
        let [values, earlier, weights] = self.observations.inputs()?;
        Ok([values, earlier, weights, self.coefficients])
    }
}

impl Kernel<4> for Residuals<'_> {
    /// The weights.
    type Workspace<S: Simd> = Vec<Lanes<S>>;

    fn outputs(&self) -> usize {
        self.observations.design.samples()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Vec<Lanes<S>> {
        Lanes::zeros(simd, self.outputs())
    }

    #[inline(always)]
    fn block<S: Simd>(&self, _: S, inputs: [&[Lanes<S>]; 4], weights: &mut Vec<Lanes<S>>, values: &mut [Lanes<S>]) {
        let [given, earlier, given_weights, coefficients] = inputs;
        self.observations.read([given, earlier, given_weights], values, weights);
        for cell in self.observations.design.cells() {
            let fitted = cell.predict(coefficients);
            for &sample in &cell.samples {
                let residual = values[sample] - fitted;
                let weighted = residual.abs().gt(MIN_RESIDUAL).select(residual * weights[sample].sqrt(), 0.0);
                values[sample] = given[sample].eq(given[sample]).select(weighted, 0.0);
            }
        }
    }
}

struct Sums<'a, 'b> {
    residuals: &'a Residuals<'a>,
    /// The directions, a few components at a time: for each such panel, an entry for each sample.
    panels: Vec<[f64; ABREAST]>,
    shares: &'a [f64],
    sandwich: &'a Sandwich<'b>,
}

impl Kernel<4> for Sums<'_, '_> {
    /// The residuals, what the components leave of them, and room for a number for each sample.
    type Workspace<S: Simd> = [Vec<Lanes<S>>; 3];

    fn outputs(&self) -> usize {
        self.shares.len() + 1 + 2 * self.sandwich.weights.nrows()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        [(); 3].map(|()| self.residuals.workspace(simd))
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, inputs: [&[Lanes<S>]; 4], own: &mut Self::Workspace<S>, out: &mut [Lanes<S>]) {
        let ([residuals, rest, scratch], zero) = (own, Lanes::splat(simd, 0.0));
        let (loadings, out) = out.split_at_mut(self.shares.len());
        let (left, out) = out.split_at_mut(1);
        let (squares, support) = out.split_at_mut(self.sandwich.weights.nrows());
        self.residuals.block(simd, inputs, scratch, residuals);
        rest.copy_from_slice(residuals);
        self.take_out_components(residuals, rest, loadings);

        let [mut before, mut after] = [zero; 2];
        for (&residual, &rest) in residuals.iter().zip(&*rest) {
            (before, after) = (residual.mul_add(residual, before), residual.mul_add(rest, after));
        }
        left[0] = before.gt(0.0).select(after / before, 1.0);

        for (contrast, weights) in self.sandwich.weights.outer_iter().enumerate() {
            Lanes::clear(scratch);
            let values = if contrast < self.sandwich.whole { &*residuals } else { &*rest };
            let [mut seen, mut total] = [zero; 2];
            for (sample, (&weight, &unit)) in weights.iter().zip(self.sandwich.units).enumerate() {
                let weight = residuals[sample].eq(0.0).select(0.0, weight);
                scratch[unit] = values[sample].mul_add(weight, scratch[unit]);
                seen = weight.mul_add(weight, seen);
            }
            for &sum in &*scratch {
                total = sum.mul_add(sum, total);
            }
            (squares[contrast], support[contrast]) = (total, seen);
        }
    }
}

impl Sums<'_, '_> {
    #[inline(always)]
    fn take_out_components<S: Simd>(&self, residuals: &[Lanes<S>], rest: &mut [Lanes<S>], loadings: &mut [Lanes<S>]) {
        let panels = self.panels.chunks(residuals.len()).zip(self.shares.chunks(ABREAST));
        for ((panel, shares), loadings) in panels.zip(loadings.chunks_mut(ABREAST)) {
            let mut sums = [residuals[0].like(0.0); ABREAST];
            for (&residual, entries) in residuals.iter().zip(panel) {
                for j in 0..ABREAST {
                    sums[j] = residual.mul_add(entries[j], sums[j]);
                }
            }
            let mut taken = sums;
            for (j, (loading, &share)) in loadings.iter_mut().zip(shares).enumerate() {
                (*loading, taken[j]) = (taken[j], taken[j] * -share);
            }
            for (rest, entries) in rest.iter_mut().zip(panel) {
                for j in 0..ABREAST {
                    *rest = taken[j].mul_add(entries[j], *rest);
                }
            }
        }
    }
}
