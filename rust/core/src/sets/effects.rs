//! Each gene's weighted values in an orthonormal basis: one effect for the contrast, and the rest residual.
//!
//! With weights the residual basis differs by gene, and tests that add up genes depend on it. It is that of
//! Householder's reflections with the usual signs, and so R's.

use ndarray::{Array2, ArrayView2};

use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// Genes x (1 + residual df). The last column of `design` is the contrast's, and weights must be positive.
///
/// `whitening`, a lower triangle, takes the correlation between samples out of the weighted values.
pub fn weighted(
    runner: &Runner,
    values: Matrix,
    weights: Matrix,
    design: ArrayView2<f64>,
    whitening: Option<ArrayView2<f64>>,
) -> Result<Array2<f64>> {
    let (samples, coefficients) = design.dim();
    let fits = values.columns() == samples
        && weights.columns() == samples
        && (1..samples).contains(&coefficients)
        && whitening.is_none_or(|matrix| matrix.dim() == (samples, samples));
    require(fits, Error::Shape("effects need a value, a weight and a row of the design for each sample"))?;
    let entries = |row: ndarray::ArrayView1<f64>| row.iter().copied().enumerate().filter(|e| e.1 != 0.0).collect();
    let whitening = whitening.map(|matrix| matrix.rows().into_iter().map(entries).collect()).unwrap_or_default();
    let columns = design.t().iter().copied().collect();
    genewise::run(runner, [values, weights], &Effects { columns, samples, whitening })
}

struct Effects {
    /// The design's, end to end.
    columns: Vec<f64>,
    samples: usize,
    /// The entries of each row that are not zero.
    whitening: Vec<Vec<(usize, f64)>>,
}

impl Kernel<2> for Effects {
    /// The weighted design's columns, and then the weighted values.
    type Workspace<S: Simd> = Vec<Lanes<S>>;

    fn outputs(&self) -> usize {
        self.samples + 1 - self.columns.len() / self.samples
    }

    fn workspace<S: Simd>(&self, simd: S) -> Vec<Lanes<S>> {
        Lanes::zeros(simd, self.columns.len() + self.samples)
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [values, weights]: [&[Lanes<S>]; 2],
        table: &mut Vec<Lanes<S>>,
        outputs: &mut [Lanes<S>],
    ) {
        let (samples, last) = (self.samples, self.columns.len());
        for sample in 0..samples {
            let root = weights[sample].sqrt();
            for cell in (sample..last).step_by(samples) {
                table[cell] = root * self.columns[cell];
            }
            table[last + sample] = root * values[sample];
        }
        for column in table.chunks_exact_mut(samples) {
            for (sample, entries) in self.whitening.iter().enumerate().rev() {
                let mut sum = Lanes::splat(simd, 0.0);
                for &(other, factor) in entries {
                    sum = column[other].mul_add(factor, sum);
                }
                column[sample] = sum;
            }
        }
        for step in 0..last / samples {
            let (done, rest) = table.split_at_mut((step + 1) * samples);
            let normal = &mut done[step * samples + step..];
            let sign = normal[0].lt(0.0).select(-1.0, 1.0);
            let length = dot(normal, normal).sqrt() * sign;
            normal[0] += length;
            let scale = -(length * normal[0]).recip();
            for column in rest.chunks_exact_mut(samples) {
                let factor = dot(normal, &column[step..]) * scale;
                for (value, &part) in column[step..].iter_mut().zip(normal.iter()) {
                    *value = part.mul_add(factor, *value);
                }
                column[step] *= -sign;
            }
        }
        outputs.copy_from_slice(&table[last + last / samples - 1..]);
    }
}

#[inline(always)]
fn dot<S: Simd>(first: &[Lanes<S>], second: &[Lanes<S>]) -> Lanes<S> {
    let ((whole, rest), (other, other_rest)) = (first.as_chunks::<4>(), second.as_chunks::<4>());
    let mut sums = [first[0].like(0.0); 4];
    for (first, second) in whole.iter().zip(other) {
        for i in 0..sums.len() {
            sums[i] = first[i].mul_add(second[i], sums[i]);
        }
    }
    for (&first, &second) in rest.iter().zip(other_rest) {
        sums[0] = first.mul_add(second, sums[0]);
    }
    Lanes::sum(&sums)
}
