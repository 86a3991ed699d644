//! The median of ratios (Anders and Huber, 2010).

use crate::fields::{Column, Fields};
use crate::genewise::{self, Kernel, map_rows};
use crate::order::Selector;
use crate::simd::{Lanes, LogSum, Simd};
use crate::{Error, Matrix, Result, Runner, require};

pub struct GeometricMeans {
    /// The mean log of a gene's counts, with zeros taken as ones.
    pub log_mean: Column,
    /// The number of its counts above zero.
    pub positive: Column,
}

pub fn log_geometric_means(runner: &Runner, counts: Matrix) -> Result<GeometricMeans> {
    struct Logs;

    impl Kernel<1> for Logs {
        type Workspace<S: Simd> = ();

        fn outputs(&self) -> usize {
            2
        }

        fn workspace<S: Simd>(&self, _: S) {}

        #[inline(always)]
        fn block<S: Simd>(&self, simd: S, [counts]: [&[Lanes<S>]; 1], (): &mut (), outputs: &mut [Lanes<S>]) {
            let (mut logs, mut positive) = (LogSum::new(simd), Lanes::splat(simd, 0.0));
            for &count in counts {
                logs.add(count.gt(0.0).select(count, 1.0));
                positive += count.gt(0.0).count();
            }
            outputs.copy_from_slice(&[logs.total() / counts.len() as f64, positive]);
        }
    }

    let mut table = Fields::from(genewise::run(runner, [counts], &Logs)?);
    Ok(GeometricMeans { log_mean: table.column(), positive: table.column() })
}

/// For each sample, the median ratio of its counts above zero to `typical`, on the log scale. NaN if it has none.
pub fn median_ratios(runner: &Runner, counts: Matrix, typical: &[f64]) -> Result<Column> {
    require(typical.len() == counts.rows(), Error::Shape("each gene needs a typical count"))?;
    let inverses: Vec<f64> = typical.iter().map(|count| count.recip()).collect();
    let medians = map_rows(runner, &[counts.transposed()], 1, Selector::default, |selector, _, ratios, median| {
        let mut positive = 0;
        for (gene, inverse) in inverses.iter().enumerate() {
            let ratio = ratios[gene] * inverse;
            ratios[positive] = ratio;
            positive += usize::from(ratio > 0.0);
        }
        median[0] = if positive == 0 {
            f64::NAN
        } else {
            selector.select(&ratios[..positive], [(positive - 1) / 2, positive / 2]).iter().product::<f64>().sqrt()
        };
    })?;
    Ok(Fields::from(medians).column())
}
