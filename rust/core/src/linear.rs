//! A linear model for each gene, by weighted least squares.

use ndarray::Array2;

use crate::design::Design;
use crate::genewise::{self, Kernel};
use crate::normalize::Transform;
use crate::simd::{Lanes, Simd};
use crate::smooth::Curve;
use crate::{Matrix, Result, Runner, require};

/// Voom's precision weights (Law et al., 2014): the inverse fourth power of a trend, read at each fitted log count.
pub struct Voom<'a> {
    /// The square root of the residual standard deviation, by log2 count.
    pub trend: &'a Curve,
    /// Each gene's coefficients from an earlier fit.
    pub coefficients: Matrix<'a>,
    /// For each sample, what turns a log2 count into the scale of the fit.
    pub offsets: &'a [f64],
}

/// Fits `design` to the transformed values of each gene.
///
/// The columns of the result are the mean value, the residual variance, the coefficients, and `X' W X` by slot.
pub fn fit(
    runner: &Runner,
    values: Matrix,
    transform: Transform,
    design: &Design,
    voom: Option<&Voom>,
) -> Result<Array2<f64>> {
    require(values.columns() == design.samples(), "the design needs a row for each sample")?;
    transform.check(design.samples())?;
    let matches =
        |voom: &Voom| voom.coefficients.columns() == design.coefficients() && voom.offsets.len() == design.samples();
    require(voom.is_none_or(matches), "the weights are not of this design")?;
    let earlier = voom.map_or(Matrix::absent(values.rows()), |voom| voom.coefficients);
    genewise::run(runner, [values, earlier], &LeastSquares { transform, design, voom })
}

struct LeastSquares<'a> {
    transform: Transform<'a>,
    design: &'a Design,
    voom: Option<&'a Voom<'a>>,
}

struct Workspace<S: Simd> {
    values: Vec<Lanes<S>>,
    weights: Vec<Lanes<S>>,
    factors: Vec<Lanes<S>>,
}

impl Kernel<2> for LeastSquares<'_> {
    type Workspace<S: Simd> = Workspace<S>;

    fn outputs(&self) -> usize {
        2 + self.design.coefficients() + self.design.system().slots()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Workspace<S> {
        Workspace {
            values: Lanes::zeros(simd, self.design.samples()),
            weights: vec![Lanes::splat(simd, 1.0); self.design.samples()],
            factors: Lanes::zeros(simd, self.design.system().slots()),
        }
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [given, earlier]: [&[Lanes<S>]; 2],
        own: &mut Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (Workspace { values, weights, factors }, design) = (own, self.design);
        let (zero, system) = (Lanes::splat(simd, 0.0), design.system());
        self.transform.apply(given, values);
        if let Some(voom) = self.voom {
            for cell in design.cells() {
                let fitted = cell.predict(earlier);
                for &sample in &cell.samples {
                    weights[sample] = voom.trend.at(fitted - voom.offsets[sample]).square().square().recip();
                }
            }
        }
        outputs.fill(zero);
        let (summary, rest) = outputs.split_at_mut(2);
        let (coefficients, information) = rest.split_at_mut(design.coefficients());
        let mut total = zero;
        for cell in design.cells() {
            let [mut weight, mut weighted] = [zero; 2];
            for &sample in &cell.samples {
                total += values[sample];
                weight += weights[sample];
                weighted = weights[sample].mul_add(values[sample], weighted);
            }
            system.add(information, cell, weight);
            cell.add_to(coefficients, weighted);
        }
        factors.copy_from_slice(information);
        system.factor(factors);
        system.solve(factors, coefficients);
        let mut squares = zero;
        for cell in design.cells() {
            let fitted = cell.predict(coefficients);
            for &sample in &cell.samples {
                squares = (values[sample] - fitted).square().mul_add(weights[sample], squares);
            }
        }
        let samples = design.samples() as f64;
        summary.copy_from_slice(&[total / samples, squares / (samples - design.coefficients() as f64)]);
    }
}
