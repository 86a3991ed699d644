//! Cook's distances, which find counts that sway a gene's fit, and the replacement of those counts.

use ndarray::Array2;

use super::MIN_MU;
use super::trimmed::{Network, trimmed_variance};
use crate::design::Information;
use crate::fields::{Column, Fields};
use crate::genewise::{self, Kernel};
use crate::negbin::{Block, Data, Dispersion, Loader, Means};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// With fewer replicates, no count can be told to be the odd one.
const MIN_TO_JUDGE: usize = 3;
const MIN_ROBUST_DISPERSION: f64 = 0.04;
const REPLACEMENT_TRIM: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
pub struct Cooks {
    /// The penalty that the fit had on every coefficient.
    pub ridge: f64,
    /// Counts can be replaced in cells with at least this many samples.
    pub min_to_replace: usize,
}

pub struct CooksDistances {
    /// The greatest distance among the samples that can only be flagged.
    pub flaggable: Column,
    /// The greatest among those that can be replaced.
    pub replaceable: Column,
    /// How many counts exceed the most distant one.
    pub larger_counts: Column,
}

/// Judges each count of a fit, given its `[coefficients, information, dispersions]`.
pub fn cooks_distances(runner: &Runner, data: Data, fit: [Matrix; 3], options: Cooks) -> Result<CooksDistances> {
    let mut table = Fields::from(run(runner, data, fit, options, None)?);
    Ok(CooksDistances { flaggable: table.column(), replaceable: table.column(), larger_counts: table.column() })
}

/// The counts, with a trimmed mean for the replaceable ones whose distance is above `cutoff`.
pub fn replace_outliers(
    runner: &Runner,
    data: Data,
    fit: [Matrix; 3],
    options: Cooks,
    cutoff: f64,
) -> Result<Array2<f64>> {
    run(runner, data, fit, options, Some(cutoff))
}

fn run(
    runner: &Runner,
    data: Data,
    fit: [Matrix; 3],
    options: Cooks,
    replace_above: Option<f64>,
) -> Result<Array2<f64>> {
    let ([coefficients, information, dispersions], design) = (fit, data.design);
    data.inputs(dispersions, coefficients)?;
    require(information.columns() == design.system().slots(), Error::Shape("the fit is not of this design"))?;
    let replicated = design.cells().iter().filter(|cell| cell.samples.len() >= MIN_TO_JUDGE);
    let mut groups: Vec<_> = replicated.map(|cell| Group::new(cell.samples.clone(), cell.samples.len())).collect();
    if groups.is_empty() {
        groups.push(Group::new((0..design.samples()).collect(), usize::MAX));
    }
    let everyone = replace_above.map(|_| Network::new(design.samples()));
    let inputs = [data.counts, data.offsets, coefficients, information, dispersions];
    genewise::run(runner, inputs, &Distances { data, options, replace_above, groups, everyone })
}

/// Samples whose spread is measured together, by trimmed means, so that an outlier cannot hide behind it.
struct Group {
    samples: Vec<usize>,
    network: Network,
    trim: f64,
    /// Makes up for the variance that is trimmed away.
    inflation: f64,
}

impl Group {
    fn new(samples: Vec<usize>, replicates: usize) -> Self {
        let (trim, inflation) = match replicates {
            ..=3 => (1.0 / 3.0, 2.04),
            4..=23 => (0.25, 1.86),
            _ => (0.125, 1.51),
        };
        Self { network: Network::new(samples.len()), samples, trim, inflation }
    }
}

struct Distances<'a> {
    data: Data<'a>,
    options: Cooks,
    /// If set, the outputs are the new counts.
    replace_above: Option<f64>,
    groups: Vec<Group>,
    everyone: Option<Network>,
}

struct Workspace<S: Simd> {
    loader: Loader<S>,
    means: Means<S>,
    /// The normalised counts, and room to sort them.
    values: [Vec<Lanes<S>>; 2],
    information: Information<S>,
}

impl Distances<'_> {
    #[inline(always)]
    fn robust_dispersion<S: Simd>(&self, block: Block<S>, [normalized, sorted]: &mut [Vec<Lanes<S>>; 2]) -> Lanes<S> {
        let mean = block.normalize(normalized);
        let mut variance = mean.like(0.0);
        for Group { samples, network, trim, inflation } in &self.groups {
            let values = &mut sorted[..samples.len()];
            for (value, &sample) in values.iter_mut().zip(samples) {
                *value = normalized[sample];
            }
            let centre = network.trimmed_mean(values, *trim);
            variance = variance.max(trimmed_variance(values, centre, *trim) * *inflation);
        }
        ((variance - mean) / mean.square()).max(MIN_ROBUST_DISPERSION)
    }
}

impl Kernel<5> for Distances<'_> {
    type Workspace<S: Simd> = Workspace<S>;

    fn outputs(&self) -> usize {
        if self.everyone.is_some() { self.data.design.samples() } else { 3 }
    }

    fn workspace<S: Simd>(&self, simd: S) -> Workspace<S> {
        let (design, samples) = (self.data.design, self.data.design.samples());
        Workspace {
            loader: self.data.loader(simd),
            means: Means::new(simd, samples),
            values: [(); 2].map(|()| Lanes::zeros(simd, samples)),
            information: Information::new(simd, design),
        }
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, inputs: [&[Lanes<S>]; 5], own: &mut Workspace<S>, outputs: &mut [Lanes<S>]) {
        let ([counts, offsets, coefficients, matrix, dispersion], design) = (inputs, self.data.design);
        let Workspace { loader, means, values, information } = own;
        let (block, dispersion) = (loader.load(counts, offsets, &[]), Dispersion::new(dispersion[0]));
        let robust = self.robust_dispersion(block, values);
        means.set(design, block, coefficients, 0.0);
        information.matrix.copy_from_slice(matrix);
        let spreads = information.factor(design, self.options.ridge).spreads(design);
        let zero = Lanes::splat(simd, 0.0);
        let mut typical = zero;
        if let Some(network) = &self.everyone {
            typical = network.trimmed_mean(&mut values[0], REPLACEMENT_TRIM);
            outputs.copy_from_slice(counts);
        }
        let (mut greatest, mut farthest, mut its_count) = ([zero; 2], zero, zero);
        for (cell, &spread) in design.cells().iter().zip(spreads) {
            let replaceable = cell.samples.len() >= self.options.min_to_replace;
            for &sample in &cell.samples {
                let (count, mean) = (counts[sample], means.values[sample]);
                let leverage = dispersion.information(mean.max(MIN_MU)) * spread;
                let variance = robust.mul_add(mean, 1.0) * mean;
                let distance = (count - mean).square() * leverage
                    / (variance * (1.0 - leverage).square() * design.coefficients() as f64);
                (its_count, farthest) =
                    (distance.gt(farthest).select(count, its_count), distance.gt(farthest).select(distance, farthest));
                if cell.samples.len() >= MIN_TO_JUDGE {
                    let greatest = &mut greatest[usize::from(replaceable)];
                    *greatest = distance.gt(*greatest).select(distance, *greatest);
                }
                if let Some(cutoff) = self.replace_above.filter(|_| replaceable) {
                    outputs[sample] =
                        distance.gt(cutoff).select((typical * block.factors[sample]).each(f64::floor), count);
                }
            }
        }
        if self.everyone.is_none() {
            let mut larger = zero;
            for count in counts {
                larger += count.gt(its_count).count();
            }
            outputs.copy_from_slice(&[greatest[0], greatest[1], larger]);
        }
    }
}
