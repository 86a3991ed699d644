//! How to scale a count's deviance so that it is nearly chi-squared, however small the mean (Chen et al., 2025).
//!
//! If the deviance has mean `E` and variance `V`, then `2 E / V` times it has the first two moments of a chi-squared
//! variable on `2 E² / V` degrees of freedom. `E` and `V` are summed over the distribution, on a grid of means.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::sums::{factorial_rest, gamma_rest, quadrature};
use crate::genewise::{self, Kernel};
use crate::negbin::Dispersion;
use crate::simd::{Lanes, Simd};
use crate::{Error, Result, Runner, require};

/// The grid's log means. Below it a count is surely zero; above it the moments have reached their limits.
const MIN_LOG: f64 = -16.0;
const STEPS_PER_UNIT: f64 = 32.0;
const KNOTS: usize = 1024;
/// Counts up to this are summed one by one. The rest of the sum is an integral over the log count.
const SUMMED: usize = 48;
const PANELS: usize = 14;
/// The integral leaves out counts whose deviance is above about this.
const REACH: f64 = 44.0;

/// The scale and the degrees of freedom at one dispersion, joined by straight lines.
pub struct Moments {
    /// At each knot: the two values, and their rises to the next.
    knots: Box<[[f64; 4]; KNOTS]>,
}

impl Moments {
    /// The two values at each knot, for [`new`](Self::new).
    pub fn tabulate(runner: &Runner, dispersion: f64) -> Result<Array2<f64>> {
        let logs = Array1::from_shape_fn(KNOTS, |knot| MIN_LOG + knot as f64 / STEPS_PER_UNIT).insert_axis(Axis(1));
        let mut table = genewise::run(runner, [logs.view().into()], &Summation { dispersion, rule: quadrature() })?;
        table[[0, 1]] = 0.0;
        Ok(table)
    }

    pub fn new(table: ArrayView2<f64>) -> Result<Self> {
        require(table.dim() == (KNOTS, 2), Error::Shape("this is no table of moments"))?;
        let rise = |knot: usize, column| table[[(knot + 1).min(KNOTS - 1), column]] - table[[knot, column]];
        Ok(Self { knots: Box::new(std::array::from_fn(|k| [table[[k, 0]], table[[k, 1]], rise(k, 0), rise(k, 1)])) })
    }

    /// Replaces each log mean by the scale there, and gives the degrees of freedom in `df`.
    #[inline(always)]
    pub fn look_up(&self, logs: &mut [f64], df: &mut [f64]) {
        for (value, df) in logs.iter_mut().zip(df) {
            let position = (*value - MIN_LOG) * STEPS_PER_UNIT;
            let position = if position > 0.0 { position } else { 0.0 };
            // The last knot rises no further.
            let knot = (position as u32).min(KNOTS as u32 - 1);
            let ([scale, freedom, scale_rise, freedom_rise], along) =
                (self.knots[knot as usize], position - f64::from(knot));
            (*value, *df) = (scale + scale_rise * along, freedom + freedom_rise * along);
        }
    }
}

struct Summation {
    dispersion: f64,
    rule: [(f64, f64); 5],
}

impl Kernel<1> for Summation {
    type Workspace<S: Simd> = Vec<(Lanes<S>, Lanes<S>)>;

    fn outputs(&self) -> usize {
        2
    }

    fn workspace<S: Simd>(&self, _: S) -> Self::Workspace<S> {
        Vec::new()
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [log]: [&[Lanes<S>]; 1],
        nodes: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (log, dispersion) = (log[0], Dispersion::new(Lanes::splat(simd, self.dispersion)));
        let (mean, edge) = (log.exp(), SUMMED as f64 - 0.5);
        let variance = mean.recip() + dispersion.value;
        // Bounds from the gamma distribution with this relative variance.
        let (spread, skew) = ((variance * REACH).sqrt(), variance * REACH * 0.5);
        let (from, to) = ((log - spread - skew).max(edge.ln()), log + (spread + skew).ln_1p());
        let width = (to - from).max(0.0) * (1.0 / PANELS as f64);
        nodes.clear();
        for count in 0..=SUMMED {
            // The last two weights hold Euler and Maclaurin's correction to the integral.
            let weight = [1.0 / 24.0, 23.0 / 24.0, 1.0][(SUMMED - count).min(2)];
            nodes.push((log.like(count as f64), log.like(weight)));
        }
        for panel in 0..if width.gt(0.0).any() { PANELS } else { 0 } {
            for (node, weight) in self.rule {
                let count = width.mul_add(panel as f64 + node, from).exp();
                nodes.push((count, count * width * weight));
            }
        }
        let mut sums = [log.like(0.0); 3];
        for &(count, weight) in &*nodes {
            // A count's probability is what it would be if the count were the mean, times exp(-deviance / 2).
            let deviance = dispersion.deviance(count, mean);
            let saturated = gamma_rest(count + dispersion.size) - factorial_rest(count);
            let mass = deviance.mul_add(-0.5, saturated).exp() * weight;
            sums = [sums[0] + mass, mass.mul_add(deviance, sums[1]), mass.mul_add(deviance.square(), sums[2])];
        }
        let expected = sums[1] / sums[0];
        let scale = expected * 2.0 / (sums[2] / sums[0] - expected.square());
        outputs.copy_from_slice(&[scale, scale * expected]);
    }
}
