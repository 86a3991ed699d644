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
    /// Each gene's coefficients from an earlier fit.
    pub coefficients: Matrix<'a>,
    /// For each sample, what turns a log2 count into the scale of the fit.
    pub offsets: &'a [f64],
}

pub struct Observations<'a> {
    pub values: Matrix<'a>,
    pub transform: Transform<'a>,
    pub design: &'a Design,
    pub voom: Option<Voom<'a>>,
    /// These multiply voom's weights, if there are any.
    pub sample_weights: &'a [f64],
}

impl<'a> Observations<'a> {
    /// The checked inputs of a kernel that calls [`read`](Self::read).
    pub(super) fn inputs(&self) -> Result<[Matrix<'a>; 2]> {
        let (samples, coefficients) = (self.design.samples(), self.design.coefficients());
        require(self.values.columns() == samples, Error::Shape("the design needs a row for each sample"))?;
        self.transform.check(samples)?;
        let matches = |voom: &Voom| voom.coefficients.columns() == coefficients && voom.offsets.len() == samples;
        let fitting = self.voom.as_ref().is_none_or(matches) && self.sample_weights.len() == samples;
        require(fitting, Error::Shape("the weights are not of this design"))?;
        Ok([self.values, self.voom.as_ref().map_or(Matrix::absent(self.values.rows()), |voom| voom.coefficients)])
    }

    #[inline(always)]
    pub(super) fn read<S: Simd>(
        &self,
        [given, earlier]: [&[Lanes<S>]; 2],
        values: &mut [Lanes<S>],
        weights: &mut [Lanes<S>],
    ) {
        self.transform.apply(given, values);
        let Some(voom) = &self.voom else {
            for (weight, &own) in weights.iter_mut().zip(self.sample_weights) {
                *weight = weight.like(own);
            }
            return;
        };
        for cell in self.design.cells() {
            let fitted = cell.predict(earlier);
            for &sample in &cell.samples {
                let height = voom.trend.at(fitted - voom.offsets[sample]);
                weights[sample] = self.sample_weights[sample] / height.square().square();
            }
        }
    }

    /// For each of these genes, its values and then its weights.
    pub(super) fn table(&self, runner: &Runner, genes: &[usize]) -> Result<Array2<f64>> {
        let ([values, earlier], [first, second]) = (self.inputs()?, &mut [Vec::new(), Vec::new()]);
        genewise::run(runner, [values.reordered(genes, first), earlier.reordered(genes, second)], self)
    }
}

impl Kernel<2> for Observations<'_> {
    type Workspace<S: Simd> = ();

    fn outputs(&self) -> usize {
        2 * self.design.samples()
    }

    fn workspace<S: Simd>(&self, _: S) {}

    #[inline(always)]
    fn block<S: Simd>(&self, _: S, inputs: [&[Lanes<S>]; 2], (): &mut (), outputs: &mut [Lanes<S>]) {
        let (values, weights) = outputs.split_at_mut(self.design.samples());
        self.read(inputs, values, weights);
    }
}
