//! The trimmed mean of M-values (Robinson and Oshlack, 2010).

mod trim;

use self::trim::Trim;
use crate::genewise::map_rows;
use crate::simd::{self, Function, sum_by};
use crate::{Error, Matrix, Result, Runner, autovectorized, require};

/// The shares trimmed from each end of the log ratios, and of the mean log abundances.
pub(super) const RATIO_TRIM: f64 = 0.3;
pub(super) const ABUNDANCE_TRIM: f64 = 0.05;
/// A sample whose ratios are all this close to one is a copy of the reference.
const ALIKE: f64 = 1e-6 * std::f64::consts::LN_2;

/// Each sample's factor against the `reference` sample, before the factors are scaled to multiply to one.
pub fn tmm(runner: &Runner, counts: Matrix, totals: &[f64], reference: usize) -> Result<Vec<f64>> {
    require(
        totals.len() == counts.columns() && reference < totals.len(),
        Error::Shape("each sample needs a library size"),
    )?;
    let baseline = counts.column(reference);
    let inverses = baseline.iter().map(|&count| if count > 0.0 { count.recip() } else { 0.0 }).collect();
    let reference = Reference { counts: baseline, inverses, total: totals[reference] };
    let factors = map_rows(runner, &[counts.transposed()], 1, Workspace::new, |own, sample, counts, factor| {
        own.choose(counts, totals[sample], &reference);
        let mean = own.mean_log_ratio(counts, totals[sample], &reference);
        factor[0] = if mean.is_finite() { mean.exp() } else { 1.0 };
    })?;
    Ok(factors.into_raw_vec_and_offset().0)
}

struct Reference {
    counts: Vec<f64>,
    /// Zero where the count is.
    inverses: Vec<f64>,
    total: f64,
}

struct Workspace {
    /// By the ratio of a gene's shares of the two samples, and by their product.
    trims: [Trim; 2],
    kept: Vec<bool>,
    genes: Vec<u32>,
    ratios: Vec<f64>,
    weights: Vec<f64>,
}

impl Workspace {
    fn new() -> Self {
        let trims = [Trim::new(2f64.powi(-4), 8), Trim::new(2f64.powi(-64), 64)];
        Self { trims, kept: Vec::new(), genes: Vec::new(), ratios: Vec::new(), weights: Vec::new() }
    }

    /// Lists the genes that trimming leaves: none, if the sample is a copy of the reference.
    fn choose(&mut self, counts: &[f64], total: f64, reference: &Reference) {
        let Self { trims: [by_ratio, by_product], kept, genes, .. } = self;
        let (depth, scale) = (reference.total / total, (reference.total * total).recip());
        let ratios = counts.iter().zip(&reference.inverses).map(move |(count, inverse)| count * inverse * depth);
        let products = counts.iter().zip(&reference.counts).map(move |(count, base)| count * base * scale);
        let shares = |gene: usize| (counts[gene] / total, reference.counts[gene] / reference.total);
        if ratios.clone().all(|ratio| ratio == 0.0 || (ratio - 1.0).abs() < ALIKE) {
            return genes.clear();
        }
        kept.clear();
        kept.resize(counts.len(), true);
        by_ratio.trim(ratios, RATIO_TRIM, |gene| (shares(gene).0 / shares(gene).1).log2(), kept);
        by_product.trim(products, ABUNDANCE_TRIM, |gene| shares(gene).0.log2() + shares(gene).1.log2(), kept);
        genes.resize(counts.len(), 0);
        let mut count = 0;
        for (gene, &kept) in kept.iter().enumerate() {
            genes[count] = gene as u32;
            count += usize::from(kept);
        }
        genes.truncate(count);
    }

    fn mean_log_ratio(&mut self, counts: &[f64], total: f64, reference: &Reference) -> f64 {
        let Self { genes, ratios, weights, .. } = self;
        for (values, source) in [(&mut *ratios, counts), (&mut *weights, &reference.counts)] {
            values.clear();
            values.extend(genes.iter().map(|&gene| source[gene as usize]));
        }
        let (depth, sampling) = (reference.total / total, total.recip() + reference.total.recip());
        autovectorized!(for (ratio, weight) in ratios.iter_mut().zip(weights.iter_mut()) {
            let (count, base) = (*ratio, *weight);
            // The weight is the inverse of the log ratio's binomial variance.
            (*ratio, *weight) = (count / base * depth, count * base / (count + base - count * base * sampling));
        });
        simd::apply(Function::Ln, ratios);
        autovectorized!(simd::dot(ratios, weights) / sum_by(weights, |x| x))
    }
}
