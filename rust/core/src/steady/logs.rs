//! A logarithm of counts whose expectation does not depend on the depth of sequencing.

use ndarray::{Array2, Axis};

use crate::simd::{Function, apply};
use crate::{Error, Matrix, Result, Runner, autovectorized, require};

const DIGAMMA_OF_ONE: f64 = -0.577_215_664_901_532_9;
/// With this many reads left after thinning, the asymptotic series is right to 1e-7.
const ASYMPTOTIC_READS: f64 = 16.0;
/// This bounds the table of small counts.
const MIN_SHARE: f64 = 1e-4;
/// The samples of one job, which share cache lines if the counts are stored by gene.
const SAMPLES: usize = 4;

/// Genes x samples: the expected `digamma(1 + K)`, where `K` is the count thinned to its sample's share of the reads.
///
/// Fractional counts are interpolated. Each value then gets its sample's offset, and its gene's scale and origin.
pub fn thinned_logs(
    runner: &Runner,
    counts: Matrix,
    [shares, offsets]: [&[f64]; 2],
    [scales, origins]: [&[f64]; 2],
) -> Result<Array2<f64>> {
    let (genes, samples) = (counts.rows(), counts.columns());
    let fitting = [shares.len(), offsets.len(), scales.len(), origins.len()] == [samples, samples, genes, genes];
    require(fitting, Error::Shape("the constants are not of these genes and samples"))?;
    require(shares.iter().all(|q| (MIN_SHARE..=1.0).contains(q)), Error::Domain("a share must be from 1e-4 to 1"))?;
    let mut results = Array2::zeros((samples, genes));
    let jobs = results.axis_chunks_iter_mut(Axis(0), SAMPLES).enumerate();
    runner.for_each(jobs, <(Vec<f64>, Vec<f64>)>::default, |(table, logs), (job, mut part)| {
        let chosen = job * SAMPLES..job * SAMPLES + part.nrows();
        let part = part.as_slice_mut().expect("the results are row-major");
        counts.transposed().read(chosen.clone(), 1, part);
        for (sample, values) in chosen.zip(part.chunks_exact_mut(genes.max(1))) {
            let share = shares[sample];
            logs.clear();
            autovectorized!(
                logs.extend(values.iter().map(|count| share * (count + 0.5 + 1.0 / (24.0 * count + 12.0))))
            );
            apply(Function::Ln, logs);
            tabulate(share, table);
            let end = (table.len() - 1) as f64;
            for (log, &count) in logs.iter_mut().zip(&*values).filter(|&(_, &count)| count < end) {
                let whole = count as usize;
                *log = table[whole] + (count - whole as f64) * (table[whole + 1] - table[whole]);
            }
            for ((value, log), (scale, origin)) in values.iter_mut().zip(&*logs).zip(scales.iter().zip(origins)) {
                *value = (log + offsets[sample]) * scale + origin;
            }
        }
    })?;
    Ok(results.reversed_axes())
}

/// The values for whole counts from zero. The `j`th read adds the chance that any of `j` reads is kept, over `j`.
fn tabulate(share: f64, table: &mut Vec<f64>) {
    let (mut sum, mut none_kept) = (DIGAMMA_OF_ONE, 1.0);
    table.clear();
    table.push(sum);
    for reads in 1..=(ASYMPTOTIC_READS / share) as usize {
        none_kept *= 1.0 - share;
        sum += (1.0 - none_kept) / reads as f64;
        table.push(sum);
    }
}
