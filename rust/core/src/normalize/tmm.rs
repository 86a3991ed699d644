//! The trimmed mean of M-values (Robinson and Oshlack, 2010).

use crate::genewise::map_rows;
use crate::order::{Selector, Sorter};
use crate::simd::{self, Function, extremes, sum_by};
use crate::{Matrix, Result, Runner, autovectorized, require};

/// The shares trimmed from each end of the log ratios, and of the mean log abundances.
pub(super) const RATIO_TRIM: f64 = 0.3;
pub(super) const ABUNDANCE_TRIM: f64 = 0.05;
/// Values this close, relatively, may tie or swap once their logarithms are rounded.
const ROUNDING: f64 = 1e-12;

/// Each sample's factor against the `reference` sample, before the factors are scaled to multiply to one.
pub fn tmm(runner: &Runner, counts: Matrix, totals: &[f64], reference: usize) -> Result<Vec<f64>> {
    require(totals.len() == counts.columns() && reference < totals.len(), "each sample needs a library size")?;
    let baseline = counts.column(reference);
    let factors = map_rows(runner, &[counts.transposed()], 1, Workspace::default, |own, sample, counts, factor| {
        factor[0] = own.factor(counts, totals[sample], &baseline, totals[reference]);
    })?;
    Ok(factors.into_raw_vec_and_offset().0)
}

#[derive(Default)]
struct Workspace {
    baseline: Vec<f64>,
    ratios: Vec<f64>,
    weights: Vec<f64>,
    trimmer: Trimmer,
}

impl Workspace {
    fn factor(&mut self, counts: &mut [f64], total: f64, all_baseline: &[f64], baseline_total: f64) -> f64 {
        let Self { baseline, ratios, weights, trimmer } = self;
        baseline.resize(counts.len(), 0.0);
        let mut shared = 0;
        for (gene, &base) in all_baseline.iter().enumerate() {
            let count = counts[gene];
            (counts[shared], baseline[shared]) = (count, base);
            shared += usize::from((count > 0.0) & (base > 0.0));
        }
        let (counts, baseline, depth) = (&counts[..shared], &baseline[..shared], baseline_total / total);
        ratios.resize(shared, 0.0);
        weights.resize(shared, 0.0);
        let (least, most) = autovectorized!({
            for (((ratio, product), count), base) in ratios.iter_mut().zip(weights.iter_mut()).zip(counts).zip(baseline)
            {
                (*ratio, *product) = (count / base * depth, count * base);
            }
            extremes(ratios)
        });
        if shared == 0 || most.log2().max(-least.log2()) < 1e-6 {
            return 1.0;
        }
        let shares = |gene: usize| (counts[gene] / total, baseline[gene] / baseline_total);
        trimmer.kept.clear();
        trimmer.kept.resize(shared, 1.0);
        trimmer.trim(ratios, RATIO_TRIM, |gene| (shares(gene).0 / shares(gene).1).log2());
        trimmer.trim(weights, ABUNDANCE_TRIM, |gene| shares(gene).0.log2() + shares(gene).1.log2());
        simd::apply(Function::Ln, ratios);
        let mean = autovectorized!({
            let sampling = 1.0 / total + 1.0 / baseline_total;
            let genes = counts.iter().zip(baseline).zip(&trimmer.kept);
            for ((log_ratio, weight), ((count, base), kept)) in ratios.iter_mut().zip(weights.iter_mut()).zip(genes) {
                // The inverse of the log ratio's binomial variance.
                *weight = kept * *weight / (count + base - *weight * sampling);
                *log_ratio *= *weight;
            }
            sum_by(ratios, |x| x) / sum_by(weights, |x| x)
        });
        if mean.is_finite() { mean.exp() } else { 1.0 }
    }
}

#[derive(Default)]
struct Trimmer {
    /// One for each gene still in, zero for the trimmed.
    kept: Vec<f64>,
    selector: Selector,
    sorter: Sorter,
    borderline: Vec<usize>,
    ranks: Vec<f64>,
}

impl Trimmer {
    /// Drops the genes whose mid-rank by `logarithm` lies in the outer `share` at either end.
    ///
    /// `values` has the same order up to rounding, so only the genes at a cut need their logarithm. It must be rounded
    /// as R's is: counts tie often, and a tie at the cut stays or goes as a whole.
    fn trim(&mut self, values: &[f64], share: f64, logarithm: impl Fn(usize) -> f64) {
        const STRIDE: usize = 32;
        let dropped = (values.len() as f64 * share) as usize;
        let wanted = (dropped + 1) as f64..=(values.len() - dropped) as f64;
        let cuts = self.selector.select(values, [dropped, values.len() - 1 - dropped]);
        let [low, high] = cuts.map(|cut| (cut * (1.0 - ROUNDING), cut * (1.0 + ROUNDING)));
        let Self { kept, borderline, ranks, sorter, .. } = self;
        for (from, to) in [low, high] {
            borderline.clear();
            let near = |value: f64| (from <= value) & (value <= to);
            let below = autovectorized!({
                for (start, values) in (0..).step_by(STRIDE).zip(values.chunks(STRIDE)) {
                    if values.iter().map(|&value| u64::from(near(value))).sum::<u64>() > 0 {
                        borderline.extend((0..values.len()).filter(|&i| near(values[i])).map(|i| start + i));
                    }
                }
                values.iter().filter(|&&value| value < from).count()
            });
            ranks.clear();
            ranks.extend(borderline.iter().map(|&gene| logarithm(gene)));
            sorter.rank(ranks);
            for (&gene, rank) in borderline.iter().zip(&*ranks) {
                kept[gene] *= f64::from(wanted.contains(&(below as f64 + rank)));
            }
        }
        autovectorized!(for (kept, &value) in kept.iter_mut().zip(values) {
            *kept = if (low.0 <= value) & (value <= high.1) { *kept } else { 0.0 };
        });
    }
}
