//! Repeated measures: the weighted values of a block share one correlation (Smyth et al., 2005).
//!
//! With `ratio = correlation / (1 - correlation)`, the inverse covariance of a block of `s` samples is a multiple of
//! `I - 1 1' ratio / (1 + s ratio)`. So all that is needed of a gene is the products of `[X y]`, and those of the blocks'
//! totals for each size of block. Missing values make a block smaller for that gene.

use std::collections::BTreeSet;

use super::{LinearFit, Observations, Solver};
use crate::design::{Cell, Number, System};
use crate::fields::{Column, Fields};
use crate::genewise::{self, Kernel};
use crate::negbin::jet::Jet;
use crate::simd::{Lanes, Simd};
use crate::{Error, Result, Runner, require};

/// Correlations stay this far from those that would make a block's covariance singular.
const MARGIN: f64 = 0.01;
const TOLERANCE: f64 = 1e-7;
const MAX_STEPS: usize = 60;

/// Each gene's correlation within blocks, by restricted maximum likelihood. NaN where the design fits exactly, or too
/// few values are left.
pub fn correlations(runner: &Runner, observations: &Observations, blocks: &[Vec<usize>]) -> Result<Column> {
    let layout = Layout::new(observations, blocks)?;
    require(layout.largest() > 1.0, Error::Domain("a correlation needs a block of two samples or more"))?;
    Ok(Fields::from(genewise::run(runner, observations.inputs()?, &Correlations(layout))?).column())
}

/// As [`super::fit`], by generalised least squares. The information has the slots of a design with no zeros.
pub fn fit(runner: &Runner, observations: &Observations, blocks: &[Vec<usize>], correlation: f64) -> Result<LinearFit> {
    let (layout, system) = (Layout::new(observations, blocks)?, System::dense(observations.design.coefficients()));
    let table = genewise::run(runner, observations.inputs()?, &Generalised { layout, system, correlation })?;
    Ok(LinearFit::new(table, observations.design, observations.incomplete))
}

struct Layout<'a> {
    observations: &'a Observations<'a>,
    /// Each block's samples.
    blocks: Vec<Vec<(usize, &'a Cell)>>,
    /// The sizes that a block can have, rising.
    sizes: Vec<f64>,
    /// Of the coefficients and, last, the values.
    joint: System,
    /// For each of its slots, that of the same product in the design's own system.
    sources: Vec<Option<usize>>,
}

struct Products<S: Simd> {
    read: Solver<S>,
    totals: Vec<Lanes<S>>,
    of_samples: Vec<Lanes<S>>,
    /// The number of blocks of each size, and the sum of the products of their totals.
    by_size: Vec<(Lanes<S>, Vec<Lanes<S>>)>,
}

impl<'a> Layout<'a> {
    fn new(observations: &'a Observations<'a>, blocks: &[Vec<usize>]) -> Result<Self> {
        let design = observations.design;
        let mut listed = blocks.concat();
        listed.sort_unstable();
        require(listed.into_iter().eq(0..design.samples()), Error::Domain("each sample needs one block"))?;
        let mut cells = vec![&design.cells()[0]; design.samples()];
        design.cells().iter().for_each(|cell| cell.samples.iter().for_each(|&sample| cells[sample] = cell));
        let possible = |block: &Vec<usize>| if observations.incomplete { 1 } else { block.len() }..=block.len();
        let sizes = BTreeSet::from_iter(blocks.iter().flat_map(possible)).into_iter().map(|size| size as f64).collect();
        let blocks = blocks.iter().map(|block| block.iter().map(|&sample| (sample, cells[sample])).collect()).collect();
        let (system, joint) = (design.system(), System::dense(design.coefficients() + 1));
        let mut sources = vec![None; joint.slots()];
        for a in 0..system.size() {
            (0..=a).for_each(|b| sources[joint.slot(a, b)] = system.find(a, b));
        }
        Ok(Self { observations, blocks, sizes, joint, sources })
    }

    fn largest(&self) -> f64 {
        self.sizes[self.sizes.len() - 1]
    }

    fn products<S: Simd>(&self, simd: S) -> Products<S> {
        let matrix = Lanes::zeros(simd, self.joint.slots());
        Products {
            read: Solver::of(simd, self.observations),
            totals: Lanes::zeros(simd, self.joint.size()),
            by_size: vec![(matrix[0], matrix.clone()); self.sizes.len()],
            of_samples: matrix,
        }
    }

    #[inline(always)]
    fn multiply<S: Simd>(&self, inputs: [&[Lanes<S>]; 3], products: &mut Products<S>) {
        let (Products { read, totals, of_samples, by_size }, joint) = (products, &self.joint);
        let (zero, last) = (totals[0].like(0.0), joint.size() - 1);
        read.read(self.observations, inputs);
        for (entry, slot) in of_samples.iter_mut().zip(&self.sources) {
            *entry = slot.map_or(zero, |slot| read.information[slot]);
        }
        for (column, &total) in read.coefficients.iter().enumerate() {
            of_samples[joint.slot(last, column)] = total;
        }
        for (count, matrix) in by_size.iter_mut() {
            *count = zero;
            matrix.fill(zero);
        }
        for samples in &self.blocks {
            let mut present = zero;
            totals.fill(zero);
            for &(sample, cell) in samples {
                let (value, weight) = (read.values[sample], read.weights[sample]);
                let root = weight.sqrt();
                for &(column, x) in &cell.entries {
                    totals[column] = root.mul_add(x, totals[column]);
                }
                totals[last] += root * value;
                of_samples[last] += weight * value.square();
                present += weight.gt(0.0).count();
            }
            for (&size, (count, matrix)) in self.sizes.iter().zip(by_size.iter_mut()) {
                let of_this_size = present.eq(size);
                if of_this_size.any() {
                    *count += of_this_size.count();
                    for a in 0..=last {
                        let total = of_this_size.select(totals[a], 0.0);
                        for b in 0..=a {
                            matrix[joint.slot(a, b)] += total * totals[b];
                        }
                    }
                }
            }
        }
    }
}

struct Generalised<'a> {
    layout: Layout<'a>,
    system: System,
    correlation: f64,
}

impl Kernel<3> for Generalised<'_> {
    type Workspace<S: Simd> = (Products<S>, [Vec<Lanes<S>>; 2]);

    fn outputs(&self) -> usize {
        LinearFit::width(self.layout.observations.design, self.layout.observations.incomplete) + self.system.slots()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.layout.products(simd), [(); 2].map(|()| Lanes::zeros(simd, self.system.slots())))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        _: S,
        inputs: [&[Lanes<S>]; 3],
        (products, [information, factors]): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (Self { layout, system, correlation }, last) = (self, self.system.size());
        layout.multiply(inputs, products);
        let (Products { read, of_samples: matrix, by_size, .. }, scale) = (products, 1.0 / (1.0 - correlation));
        for (&size, (_, totals)) in layout.sizes.iter().zip(&*by_size) {
            let share = correlation / (1.0 + (size - 1.0) * correlation);
            for (entry, &total) in matrix.iter_mut().zip(totals) {
                *entry -= total * share;
            }
        }
        for (a, coefficient) in read.coefficients.iter_mut().enumerate() {
            *coefficient = matrix[layout.joint.slot(last, a)] * scale;
            for b in 0..=a {
                information[system.slot(a, b)] = matrix[layout.joint.slot(a, b)] * scale;
            }
        }
        factors.copy_from_slice(information);
        system.factor(factors);
        system.solve(factors, &mut read.coefficients);
        let mut squares = matrix[last];
        for (a, &coefficient) in read.coefficients.iter().enumerate() {
            squares -= coefficient * matrix[layout.joint.slot(last, a)];
        }
        LinearFit::write(read, squares.max(0.0) * scale, outputs).copy_from_slice(information);
    }
}

struct Correlations<'a>(Layout<'a>);

impl Correlations<'_> {
    /// The first two derivatives, by `ratio`, of the log determinant and of the log residual sum of squares.
    #[inline(always)]
    fn derivatives<S: Simd>(
        &self,
        ratio: Lanes<S>,
        products: &Products<S>,
        matrix: &mut [Jet<S>],
    ) -> [[Lanes<S>; 2]; 2] {
        let (Layout { sizes, joint, .. }, zero) = (&self.0, ratio.like(0.0));
        for (entry, &product) in matrix.iter_mut().zip(&products.of_samples) {
            *entry = Jet([product, zero, zero]);
        }
        let mut sums = [[zero; 2]; 2];
        for (&size, &(count, ref totals)) in sizes.iter().zip(&products.by_size) {
            let inverse = ratio.mul_add(size, 1.0).recip();
            let share = Jet([ratio * inverse, inverse.square(), inverse.square() * inverse * (-2.0 * size)]);
            for (entry, &total) in matrix.iter_mut().zip(totals) {
                *entry = entry.minus_product(share, Jet([total, zero, zero]));
            }
            sums[0] = [sums[0][0] + inverse * (count * size), sums[0][1] - (inverse * size).square() * count];
        }
        joint.factor(matrix);
        for (column, &Jet([inverse, slope, curvature])) in matrix[..joint.size()].iter().enumerate() {
            let (sum, rate) = (&mut sums[usize::from(column + 1 == joint.size())], slope / inverse);
            *sum = [sum[0] - rate, sum[1] + rate.square() - curvature / inverse];
        }
        sums
    }
}

impl Kernel<3> for Correlations<'_> {
    type Workspace<S: Simd> = (Products<S>, Vec<Jet<S>>);

    fn outputs(&self) -> usize {
        1
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.0.products(simd), vec![Jet([Lanes::splat(simd, 0.0); 3]); self.0.joint.slots()])
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        inputs: [&[Lanes<S>]; 3],
        (products, matrix): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        self.0.multiply(inputs, products);
        let (Solver { weights, df, .. }, last) = (&products.read, self.0.joint.size() - 1);
        let (df, [mut values, mut blocks]) = (*df, [df.like(0.0); 2]);
        for &weight in weights {
            values += weight.gt(0.0).count();
        }
        for &(count, _) in &products.by_size {
            blocks += count;
        }
        let enough = values.gt(last as f64 + 2.0) & blocks.gt(1.0) & blocks.lt(values - 1.0);
        let (mut low, mut high) = (Lanes::splat(simd, 1.0 / (1.0 - self.0.largest()) + MARGIN), df.like(1.0 - MARGIN));
        let (mut correlation, mut open) = (low.max(0.0), low.lt(high));
        for step in 0..MAX_STEPS {
            let ratio = correlation / (1.0 - correlation);
            let [determinant, squares] = self.derivatives(ratio, products, matrix);
            if step == 0 {
                // What is left of the values' squares may be no more than rounding.
                open = enough & (matrix[last].0[0] * products.of_samples[last]).abs().lt(1e13);
                correlation = open.select(correlation, f64::NAN);
            }
            let (slope, curvature) = (determinant[0] + squares[0] * df, determinant[1] + squares[1] * df);
            let expected = -determinant[1] - determinant[0].square() / df;
            // A step in both variances, seen in their ratio. With the expected curvature it solves a balanced design.
            let change = -slope / if step == 0 { expected } else { curvature.gt(0.0).select(curvature, expected) };
            let proposed = ratio + change / (1.0 - change * determinant[0] / df);
            let (proposed, rising) = (proposed / (1.0 + proposed), slope.gt(0.0));
            (low, high) = (rising.select(low, correlation), rising.select(correlation, high));
            let next = (proposed.ge(low) & proposed.le(high)).select(proposed, (low + high) * 0.5);
            (correlation, open) = (open.select(next, correlation), open & (next - correlation).abs().gt(TOLERANCE));
            if !open.any() {
                break;
            }
        }
        outputs[0] = correlation;
    }
}
