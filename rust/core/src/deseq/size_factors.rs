//! The median of ratios (Anders and Huber, 2010).

use ndarray::Array2;

use crate::genewise::{self, Kernel, map_rows};
use crate::order::Selector;
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// For each gene: the mean log of its counts, with zeros taken as ones, and the number of its counts above zero.
pub fn log_geometric_means(runner: &Runner, counts: Matrix) -> Result<Array2<f64>> {
    /// This many counts can be multiplied before a logarithm, without overflow.
    const BATCH: usize = 12;
    struct Logs;

    impl Kernel<1> for Logs {
        type Workspace<S: Simd> = ();

        fn outputs(&self) -> usize {
            2
        }

        fn workspace<S: Simd>(&self, _: S) {}

        #[inline(always)]
        fn block<S: Simd>(&self, simd: S, [counts]: [&[Lanes<S>]; 1], (): &mut (), outputs: &mut [Lanes<S>]) {
            let [mut logs, mut positive] = [Lanes::splat(simd, 0.0); 2];
            for batch in counts.chunks(BATCH) {
                let mut product = Lanes::splat(simd, 1.0);
                for &count in batch {
                    product *= count.gt(0.0).select(count, 1.0);
                    positive += count.gt(0.0).count();
                }
                logs += product.ln();
            }
            outputs.copy_from_slice(&[logs / counts.len() as f64, positive]);
        }
    }

    genewise::run(runner, [counts], &Logs)
}

/// For each sample, the median ratio of its counts above zero to `typical`, on the log scale. NaN if it has none.
pub fn median_ratios(runner: &Runner, counts: Matrix, typical: &[f64]) -> Result<Array2<f64>> {
    require(typical.len() == counts.rows(), Error::Shape("each gene needs a typical count"))?;
    let inverses: Vec<f64> = typical.iter().map(|count| count.recip()).collect();
    map_rows(runner, &[counts.transposed()], 1, Selector::default, |selector, _, ratios, median| {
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
    })
}
