//! What a linear model is fitted to: values and weights, worked out as the genes are read.

use ndarray::Array2;

use crate::design::Design;
use crate::genewise::{self, Kernel};
use crate::normalize::Transform;
use crate::simd::{Lanes, Simd};
use crate::smooth::Curve;
use crate::{Error, Matrix, Result, Runner, require};

/// Voom's precision weights (Law et al., 2014): the inverse fourth power of a trend, read at each fitted log count.
pub struct Voom<'a> {
    /// The square root of the residual standard deviation, by log2 count.
    pub trend: Curve,
    pub design: &'a Design,
    /// Each gene's coefficients from an earlier fit of that design.
    pub coefficients: Matrix<'a>,
    /// For each sample, what turns a log2 count into the scale of the fit.
    pub offsets: &'a [f64],
}

/// Sets `weights` to those of [`Voom`] times the samples' own.
#[inline(always)]
pub(super) fn voom_weights<S: Simd>(
    trend: &Curve,
    design: &Design,
    coefficients: &[Lanes<S>],
    offsets: &[f64],
    sample_weights: &[f64],
    weights: &mut [Lanes<S>],
) {
    for cell in design.cells() {
        let fitted = cell.predict(coefficients);
        for &sample in &cell.samples {
            weights[sample] = fitted - offsets[sample];
        }
    }
    trend.evaluate(weights);
    for (height, &of_sample) in weights.iter_mut().zip(sample_weights) {
        *height = of_sample / height.square().square();
    }
}

/// A value's weight is the product of the three kinds.
pub struct Observations<'a> {
    pub values: Matrix<'a>,
    pub transform: Transform<'a>,
    pub design: &'a Design,
    pub voom: Option<Voom<'a>>,
    pub sample_weights: &'a [f64],
    pub weights: Option<Matrix<'a>>,
    /// Whether any value may be missing, which NaN or a weight of zero marks.
    pub incomplete: bool,
}

impl<'a> Observations<'a> {
    /// The checked inputs of a kernel that calls [`read`](Self::read).
    pub(crate) fn inputs(&self) -> Result<[Matrix<'a>; 3]> {
        let (samples, absent) = (self.design.samples(), Matrix::absent(self.values.rows()));
        require(self.values.columns() == samples, Error::Shape("the design needs a row for each sample"))?;
        self.transform.check(samples)?;
        let matches = |Voom { design, coefficients, offsets, .. }: &Voom| {
            coefficients.columns() == design.coefficients() && [design.samples(), offsets.len()] == [samples; 2]
        };
        let fitting = self.voom.as_ref().is_none_or(matches)
            && self.sample_weights.len() == samples
            && self.weights.is_none_or(|weights| weights.columns() == samples);
        require(fitting, Error::Shape("the weights are not of this design"))?;
        Ok([self.values, self.voom.as_ref().map_or(absent, |voom| voom.coefficients), self.weights.unwrap_or(absent)])
    }

    #[inline(always)]
    pub(crate) fn read<S: Simd>(&self, inputs: [&[Lanes<S>]; 3], values: &mut [Lanes<S>], weights: &mut [Lanes<S>]) {
        self.transform.apply(inputs[0], values);
        self.weigh(inputs[1], inputs[2], weights);
    }

    #[inline(always)]
    pub(super) fn start_weights<S: Simd>(&self, weights: &mut [Lanes<S>]) {
        for (weight, &of_sample) in weights.iter_mut().zip(self.sample_weights) {
            *weight = weight.like(of_sample);
        }
    }

    #[inline(always)]
    fn weigh<S: Simd>(&self, coefficients: &[Lanes<S>], given: &[Lanes<S>], weights: &mut [Lanes<S>]) {
        if let Some(Voom { trend, design, offsets, .. }) = &self.voom {
            voom_weights(trend, design, coefficients, offsets, self.sample_weights, weights);
        } else {
            self.start_weights(weights);
        }
        for (weight, &given) in weights.iter_mut().zip(given) {
            *weight *= given;
        }
    }

    /// Genes x samples: each value's weight.
    pub fn precisions(&self, runner: &Runner) -> Result<Array2<f64>> {
        genewise::run(runner, self.inputs()?, &Table { observations: self, with_values: false })
    }

    /// For each of these genes, its weights and then its values. Missing values stay NaN.
    pub(super) fn table(&self, runner: &Runner, genes: &[usize]) -> Result<Array2<f64>> {
        let ([values, coefficients, weights], [a, b, c]) = (self.inputs()?, &mut [const { Vec::new() }; 3]);
        let inputs = [values.reordered(genes, a), coefficients.reordered(genes, b), weights.reordered(genes, c)];
        genewise::run(runner, inputs, &Table { observations: self, with_values: true })
    }
}

struct Table<'a> {
    observations: &'a Observations<'a>,
    with_values: bool,
}

impl Kernel<3> for Table<'_> {
    type Workspace<S: Simd> = ();

    fn outputs(&self) -> usize {
        self.observations.design.samples() * (1 + usize::from(self.with_values))
    }

    fn workspace<S: Simd>(&self, _: S) {}

    #[inline(always)]
    fn block<S: Simd>(&self, _: S, inputs: [&[Lanes<S>]; 3], (): &mut (), outputs: &mut [Lanes<S>]) {
        let (weights, values) = outputs.split_at_mut(inputs[0].len());
        self.observations.weigh(inputs[1], inputs[2], weights);
        if self.with_values {
            self.observations.transform.apply(inputs[0], values);
            for (value, &given) in values.iter_mut().zip(inputs[0]) {
                *value = given.eq(given).select(*value, given);
            }
        }
    }
}
