//! Two groups' means and variances, for many ways to split the samples.

use ndarray::{Array2, ArrayView2};

use crate::fields::{Block, Fields};
use crate::genewise::{self, Kernel};
use crate::normalize::Transform;
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

pub struct Splits<'a> {
    /// Each row lists the samples of the first group, and then those of the second.
    pub orders: ArrayView2<'a, usize>,
    /// The size of the first group.
    pub first: usize,
    /// Whether the groups list the members of pairs in the same order.
    pub paired: bool,
}

/// Of the two groups, each with a column for each split. With pairs, the first stands for their differences and the
/// other is zero.
pub struct Moments {
    pub mean: Block,
    pub variance: Block,
    pub other_mean: Block,
    pub other_variance: Block,
}

pub fn group_moments(runner: &Runner, values: Matrix, transform: Transform, splits: &Splits) -> Result<Moments> {
    let mut fields = Fields::from(summarise(runner, values, transform, splits, None)?);
    let [mean, variance, other_mean, other_variance] = [(); 4].map(|()| fields.block(splits.orders.nrows()));
    Ok(Moments { mean, variance, other_mean, other_variance })
}

/// Genes x splits: the difference in means over the `fudge` plus its pooled standard error (Tusher et al., 2001).
pub fn sam_scores(
    runner: &Runner,
    values: Matrix,
    transform: Transform,
    splits: &Splits,
    fudge: f64,
) -> Result<Array2<f64>> {
    summarise(runner, values, transform, splits, Some(fudge))
}

fn summarise(
    runner: &Runner,
    values: Matrix,
    transform: Transform,
    splits: &Splits,
    fudge: Option<f64>,
) -> Result<Array2<f64>> {
    let (&Splits { first, paired, .. }, used) = (splits, splits.orders.ncols());
    transform.check(values.columns())?;
    require(0 < first && first < used && (!paired || used == 2 * first), Error::Domain("a split needs two groups"))?;
    let orders: Vec<usize> = splits.orders.iter().copied().collect();
    require(
        orders.iter().all(|&sample| sample < values.columns()),
        Error::Domain("a split names a sample that is not there"),
    )?;
    let kernel = Summaries { transform, samples: values.columns(), orders, used, first, paired, fudge };
    genewise::run(runner, [values], &kernel)
}

struct Summaries<'a> {
    transform: Transform<'a>,
    samples: usize,
    orders: Vec<usize>,
    used: usize,
    first: usize,
    paired: bool,
    fudge: Option<f64>,
}

impl Kernel<1> for Summaries<'_> {
    type Workspace<S: Simd> = Vec<Lanes<S>>;

    fn outputs(&self) -> usize {
        self.orders.len() / self.used * if self.fudge.is_some() { 1 } else { 4 }
    }

    fn workspace<S: Simd>(&self, simd: S) -> Vec<Lanes<S>> {
        Lanes::zeros(simd, self.samples)
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, [given]: [&[Lanes<S>]; 1], values: &mut Vec<Lanes<S>>, outputs: &mut [Lanes<S>]) {
        self.transform.apply(given, values);
        let (zero, sizes) = (Lanes::splat(simd, 0.0), [self.first as f64, (self.used - self.first) as f64]);
        for (split, order) in self.orders.chunks_exact(self.used).enumerate() {
            let (first, second) = order.split_at(self.first);
            let ([mean, variance], [other_mean, other_variance]) = if self.paired {
                (moments::<S, true>(values, first, second), [zero; 2])
            } else {
                (moments::<S, false>(values, first, first), moments::<S, false>(values, second, second))
            };
            let Some(fudge) = self.fudge else {
                for (part, moment) in [mean, variance, other_mean, other_variance].into_iter().enumerate() {
                    outputs[part * (outputs.len() / 4) + split] = moment;
                }
                continue;
            };
            let square = if self.paired {
                variance / sizes[0]
            } else {
                (variance * (sizes[0] - 1.0) + other_variance * (sizes[1] - 1.0))
                    * ((1.0 / sizes[0] + 1.0 / sizes[1]) / (sizes[0] + sizes[1] - 2.0))
            };
            outputs[split] = (mean - other_mean) / (square.sqrt() + fudge);
        }
    }
}

/// The mean and variance of some samples, less their partners if `PAIRED`. One sample has a variance of zero.
#[inline(always)]
fn moments<S: Simd, const PAIRED: bool>(values: &[Lanes<S>], samples: &[usize], partners: &[usize]) -> [Lanes<S>; 2] {
    // Measuring from a member keeps the digits, and gives equal values no variance at all.
    let origin = if PAIRED { values[samples[0]] - values[partners[0]] } else { values[samples[0]] };
    let [mut sum, mut squares] = [origin.like(0.0); 2];
    for (&sample, &partner) in samples.iter().zip(partners) {
        let offset = if PAIRED { values[sample] - values[partner] } else { values[sample] } - origin;
        (sum, squares) = (sum + offset, offset.mul_add(offset, squares));
    }
    let (count, mean) = (samples.len() as f64, sum * (1.0 / samples.len() as f64));
    [origin + mean, (squares - sum * mean).max(0.0) * (1.0 / (count - 1.0).max(1.0))]
}
