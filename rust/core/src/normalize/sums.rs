//! Totals and other summaries of each sample or gene.

use ndarray::{Array2, ArrayView2};

use crate::fields::{Column, Fields};
use crate::genewise::{self, Kernel, map_rows};
use crate::order::Selector;
use crate::simd::{Lanes, Simd, extremes, sum_by};
use crate::{Error, Matrix, Result, Runner, autovectorized, require};

pub struct SampleSummaries {
    /// NaN if a value is.
    pub total: Column,
    pub min: Column,
    pub max: Column,
    /// The number of values that are not whole.
    pub fractional: Column,
}

pub fn sample_summaries(runner: &Runner, values: Matrix) -> Result<SampleSummaries> {
    let table = map_rows(
        runner,
        &[values.transposed()],
        4,
        || (),
        |(), _, values, summary| {
            autovectorized!({
                let (least, most) = extremes(values);
                let fractional = sum_by(values, |x| if x.floor() < x { 1.0 } else { 0.0 });
                summary.copy_from_slice(&[sum_by(values, |x| x), least, most, fractional]);
            })
        },
    )?;
    let mut table = Fields::from(table);
    Ok(SampleSummaries { total: table.column(), min: table.column(), max: table.column(), fractional: table.column() })
}

pub struct SampleQuantiles {
    pub total: Column,
    pub quantile: Column,
}

pub fn sample_quantiles(runner: &Runner, values: Matrix, probability: f64) -> Result<SampleQuantiles> {
    let table = map_rows(runner, &[values.transposed()], 2, Selector::default, |selector, _, values, summary| {
        summary.copy_from_slice(&[sum_by(values, |x| x), selector.quantile(values, probability)]);
    })?;
    let mut table = Fields::from(table);
    Ok(SampleQuantiles { total: table.column(), quantile: table.column() })
}

/// Each gene's total, and the numbers of samples whose counts per million reach and exceed a cutoff.
pub struct GeneSupport {
    pub total: Column,
    pub reaching: Column,
    pub exceeding: Column,
}

pub fn gene_support(runner: &Runner, counts: Matrix, sizes: &[f64], cutoff: f64) -> Result<GeneSupport> {
    struct Support<'a>(&'a [f64], f64);

    impl Kernel<1> for Support<'_> {
        type Workspace<S: Simd> = ();

        fn outputs(&self) -> usize {
            3
        }

        fn workspace<S: Simd>(&self, _: S) {}

        #[inline(always)]
        fn block<S: Simd>(&self, simd: S, [counts]: [&[Lanes<S>]; 1], (): &mut (), outputs: &mut [Lanes<S>]) {
            let [mut total, mut reach, mut exceed] = [Lanes::splat(simd, 0.0); 3];
            for (&count, &size) in counts.iter().zip(self.0) {
                // In R's order of operations: in the median library, ten reads fall on the cutoff itself.
                let cpm = count * 1e6 / size;
                total += count;
                reach += cpm.ge(self.1).count();
                exceed += cpm.gt(self.1).count();
            }
            outputs.copy_from_slice(&[total, reach, exceed]);
        }
    }

    require(sizes.len() == counts.columns(), Error::Shape("each sample needs a library size"))?;
    let mut table = Fields::from(genewise::run(runner, [counts], &Support(sizes, cutoff))?);
    Ok(GeneSupport { total: table.column(), reaching: table.column(), exceeding: table.column() })
}

/// For each gene, a weighted sum over the samples for each row of `weights`.
pub fn weighted_sums(runner: &Runner, values: Matrix, weights: ArrayView2<f64>) -> Result<Array2<f64>> {
    /// For each sum, the samples that it counts and their weights.
    struct Sums(Vec<Vec<(usize, f64)>>);

    impl Kernel<1> for Sums {
        type Workspace<S: Simd> = ();

        fn outputs(&self) -> usize {
            self.0.len()
        }

        fn workspace<S: Simd>(&self, _: S) {}

        #[inline(always)]
        fn block<S: Simd>(&self, simd: S, [values]: [&[Lanes<S>]; 1], (): &mut (), outputs: &mut [Lanes<S>]) {
            for (terms, output) in self.0.iter().zip(outputs) {
                // Several sums hide the latency of an addition.
                let (mut sums, (whole, rest)) = ([Lanes::splat(simd, 0.0); 4], terms.as_chunks::<4>());
                for four in whole {
                    for (sum, &(sample, weight)) in sums.iter_mut().zip(four) {
                        *sum = values[sample].mul_add(weight, *sum);
                    }
                }
                *output = Lanes::sum(&sums);
                for &(sample, weight) in rest {
                    *output = values[sample].mul_add(weight, *output);
                }
            }
        }
    }

    require(weights.ncols() == values.columns(), Error::Shape("each sample needs a weight"))?;
    let terms = weights.outer_iter().map(|row| row.iter().copied().enumerate().filter(|term| term.1 != 0.0).collect());
    genewise::run(runner, [values], &Sums(terms.collect()))
}
