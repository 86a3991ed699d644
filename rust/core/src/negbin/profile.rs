//! The Cox-Reid adjusted log-likelihood of a dispersion at fixed means (McCarthy, Chen and Smyth, 2012).

use super::jet::Jet;
use super::{Block, Dispersion, Means};
use crate::design::Design;
use crate::simd::{Lanes, LogSum, Simd};
use crate::vectorized;

/// The profile's first two derivatives by the log of the dispersion.
#[derive(Clone, Copy)]
pub struct Point<S: Simd> {
    pub slope: Lanes<S>,
    pub curvature: Lanes<S>,
}

/// How to allow for the coefficients having been estimated.
#[derive(Clone, Copy, PartialEq)]
pub enum Adjustment {
    None,
    /// Takes off half the log determinant of `X' W X`.
    CoxReid,
    /// The derivatives of that if all samples had the same leverage. They need no matrix, and are exact for large counts.
    EqualLeverages,
}

/// The workspace for one vector of genes. Set [`means`](Self::means) first.
pub struct Profile<S: Simd> {
    pub means: Means<S>,
    pub adjustment: Adjustment,
    terms: Terms<S>,
    plain: Vec<Jet<S, 1>>,
    sloped: Vec<Jet<S, 2>>,
    curved: Vec<Jet<S, 3>>,
}

/// Room for the parts of one evaluation.
struct Terms<S: Simd> {
    /// The weight of each cell in `X' W X`, and in its two derivatives.
    weights: [Vec<Lanes<S>>; 3],
    matrix: Vec<Lanes<S>>,
    /// For each sample.
    logs: Vec<[Lanes<S>; 2]>,
}

impl<S: Simd> Profile<S> {
    pub fn new(simd: S, design: &Design) -> Self {
        let (zero, slots) = (Lanes::splat(simd, 0.0), design.system().slots());
        let (plain, sloped, curved) =
            (vec![Jet([zero]); slots], vec![Jet([zero; 2]); slots], vec![Jet([zero; 3]); slots]);
        let terms = Terms {
            weights: [(); 3].map(|()| vec![zero; design.cells().len()]),
            matrix: vec![zero; slots],
            logs: vec![[zero; 2]; design.samples()],
        };
        Self {
            means: Means::new(simd, design.samples()),
            adjustment: Adjustment::CoxReid,
            terms,
            plain,
            sloped,
            curved,
        }
    }

    /// The profile, without the log factorials of the counts.
    pub fn value(&mut self, design: &Design, block: Block<S>, dispersion: Dispersion<S>) -> Lanes<S> {
        evaluate::<S, 1>(design, block, &self.means, dispersion, self.adjustment, &mut self.terms, &mut self.plain)[0]
    }

    /// The block must have no weights.
    pub fn value_and_slope(&mut self, design: &Design, block: Block<S>, dispersion: Dispersion<S>) -> [Lanes<S>; 2] {
        evaluate::<S, 2>(design, block, &self.means, dispersion, self.adjustment, &mut self.terms, &mut self.sloped)
    }

    pub fn derivatives(&mut self, design: &Design, block: Block<S>, dispersion: Dispersion<S>) -> Point<S> {
        let [_, slope, curvature] = evaluate::<S, 3>(
            design,
            block,
            &self.means,
            dispersion,
            self.adjustment,
            &mut self.terms,
            &mut self.curved,
        );
        Point { slope, curvature }
    }
}

/// The first `N` of the value, the slope and the curvature. With all three, the value is left out.
fn evaluate<S: Simd, const N: usize>(
    design: &Design,
    block: Block<S>,
    means: &Means<S>,
    dispersion: Dispersion<S>,
    adjustment: Adjustment,
    terms: &mut Terms<S>,
    matrix: &mut [Jet<S, N>],
) -> [Lanes<S>; N] {
    vectorized!(dispersion.value.simd(), {
        let (zero, system) = (dispersion.value.like(0.0), design.system());
        let [mut value, mut slope, mut curvature] = [zero; 3];
        match N {
            1 => value = dispersion.mean_parts(block, means) + dispersion.count_parts(&dispersion.baseline(), block),
            2 => [value, slope] = dispersion.value_and_slope(&dispersion.baseline(), block, means, &mut terms.logs),
            _ => [slope, curvature] = dispersion.derivatives(block, means),
        }
        if adjustment == Adjustment::EqualLeverages {
            let half_leverage = 0.5 * system.size() as f64 / design.samples() as f64;
            for &mean in &means.values {
                let share = dispersion.poisson_share(mean);
                slope = (1.0 - share).mul_add(half_leverage, slope);
                curvature = ((1.0 - share) * share).mul_add(half_leverage, curvature);
            }
        }
        if adjustment == Adjustment::CoxReid {
            for (number, cell) in design.cells().iter().enumerate() {
                // Sums of w, w e and w e², for the information w of a count and the extra-Poisson share e of its variance.
                let mut sums = [zero; 3];
                for &sample in &cell.samples {
                    let unweighted = dispersion.information(means.values[sample]);
                    let (information, extra) = (unweighted * block.weights[sample], unweighted * dispersion.value);
                    sums = [
                        sums[0] + information,
                        information.mul_add(extra, sums[1]),
                        information.mul_add(extra.square(), sums[2]),
                    ];
                }
                let jet = Jet::<S, N>::new([sums[0], -sums[1], sums[2] * 2.0 - sums[1]]);
                for term in 0..N {
                    terms.weights[term][number] = jet.0[term];
                }
            }
            for term in 0..N {
                design.products().information(&terms.weights[term], &mut terms.matrix);
                for (entry, &sum) in matrix.iter_mut().zip(&terms.matrix) {
                    entry.0[term] = sum;
                }
            }
            system.factor(matrix);
            let mut logs = LogSum::new(zero.simd());
            for entry in &matrix[..system.size()] {
                let [inverse_pivot, first, second] = entry.terms();
                let pivot = inverse_pivot.recip();
                logs.add(inverse_pivot);
                slope = (first * pivot).mul_add(0.5, slope);
                curvature = (second * pivot - (first * pivot).square()).mul_add(0.5, curvature);
            }
            if N < 3 {
                value = logs.total().mul_add(0.5, value);
            }
        }
        Jet::new([value, slope, curvature]).0
    })
}
