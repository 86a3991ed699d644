//! The Cox-Reid adjusted log-likelihood of a dispersion at fixed means (McCarthy, Chen and Smyth, 2012).

use super::jet::Jet;
use super::{Block, Dispersion, Means};
use crate::design::Design;
use crate::simd::{Lanes, Simd};
use crate::vectorized;

/// The profile's first two derivatives by the log of the dispersion.
#[derive(Clone, Copy)]
pub struct Point<S: Simd> {
    pub slope: Lanes<S>,
    pub curvature: Lanes<S>,
}

/// The workspace for one vector of genes. Set [`means`](Self::means) first.
pub struct Profile<S: Simd> {
    pub means: Means<S>,
    /// After [`value`](Self::value), the factors of `X' W X`.
    pub factors: Vec<Lanes<S>>,
    /// Whether to allow for the coefficients having been estimated, by taking off half the log determinant of `X' W X`.
    pub cox_reid: bool,
    jets: Vec<Jet<S>>,
}

impl<S: Simd> Profile<S> {
    pub fn new(simd: S, design: &Design) -> Self {
        let factors = Lanes::zeros(simd, design.system().slots());
        let jets = factors.iter().map(|&zero| Jet([zero; 3])).collect();
        Self { means: Means::new(simd, design.samples()), factors, cox_reid: true, jets }
    }

    /// The profile, without the log factorials of the counts.
    pub fn value(&mut self, design: &Design, block: Block<S>, dispersion: Dispersion<S>) -> Lanes<S> {
        vectorized!(dispersion.value.simd(), {
            let (zero, system, baseline) = (dispersion.value.like(0.0), design.system(), dispersion.baseline());
            let mut total = dispersion.mean_parts(block, &self.means);
            for (&count, &weight) in block.counts.iter().zip(block.weights) {
                total = dispersion.count_part(&baseline, count).mul_add(weight, total);
            }
            if self.cox_reid {
                self.factors.fill(zero);
                for cell in design.cells() {
                    let mut information = zero;
                    for &sample in &cell.samples {
                        let mean = self.means.values[sample];
                        information =
                            (mean * dispersion.poisson_share(mean)).mul_add(block.weights[sample], information);
                    }
                    system.add(&mut self.factors, cell, information);
                }
                system.factor(&mut self.factors);
                for inverse_pivot in &self.factors[..system.size()] {
                    total = inverse_pivot.ln().mul_add(0.5, total);
                }
            }
            total
        })
    }

    pub fn derivatives(&mut self, design: &Design, block: Block<S>, dispersion: Dispersion<S>) -> Point<S> {
        vectorized!(dispersion.value.simd(), {
            let (zero, system, baseline) = (dispersion.value.like(0.0), design.system(), dispersion.baseline());
            let [mut slope, mut curvature] = [zero; 2];
            self.jets.fill(Jet([zero; 3]));
            for cell in design.cells() {
                // Sums of w, w e and w e², for the information w of a count and the extra-Poisson share e of its variance.
                let mut sums = [zero; 3];
                for &sample in &cell.samples {
                    let (mean, weight) = (self.means.values[sample], block.weights[sample]);
                    let [first, second] = dispersion.derivatives(&baseline, block.counts[sample], mean);
                    (slope, curvature) = (first.mul_add(weight, slope), second.mul_add(weight, curvature));
                    let unweighted = mean * dispersion.poisson_share(mean);
                    let (information, extra) = (unweighted * weight, unweighted * dispersion.value);
                    sums = [
                        sums[0] + information,
                        information.mul_add(extra, sums[1]),
                        information.mul_add(extra.square(), sums[2]),
                    ];
                }
                system.add(&mut self.jets, cell, Jet([sums[0], -sums[1], sums[2] * 2.0 - sums[1]]));
            }
            if self.cox_reid {
                system.factor(&mut self.jets);
                for &Jet([inverse_pivot, first, second]) in &self.jets[..system.size()] {
                    let pivot = inverse_pivot.recip();
                    slope = (first * pivot).mul_add(0.5, slope);
                    curvature = (second * pivot - (first * pivot).square()).mul_add(0.5, curvature);
                }
            }
            Point { slope, curvature }
        })
    }
}
