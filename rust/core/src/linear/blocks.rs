//! Repeated measures: the weighted values of a block share one correlation (Smyth et al., 2005).
//!
//! With `ratio = correlation / (1 - correlation)`, the inverse covariance of a block of `s` samples is a multiple of
//! `I - 1 1' ratio / (1 + s ratio)`. So all that is needed of a gene is the products of `[X y]`, and those of the blocks'
//! totals for each size of block.

use ndarray::Array2;

use super::{Observations, Solver};
use crate::design::{Cell, Number, System};
use crate::genewise::{self, Kernel};
use crate::negbin::jet::Jet;
use crate::simd::{Lanes, Simd};
use crate::{Error, Result, Runner, require};

/// Correlations stay this far from those that would make a block's covariance singular.
const MARGIN: f64 = 0.01;
const TOLERANCE: f64 = 1e-7;
const MAX_STEPS: usize = 60;

/// Each gene's correlation within blocks, by restricted maximum likelihood. NaN where the design fits exactly.
pub fn correlations(runner: &Runner, observations: &Observations, blocks: &[Vec<usize>]) -> Result<Array2<f64>> {
    let layout = Layout::new(observations, blocks)?;
    require(
        layout.sizes.iter().any(|&(size, _)| size > 1.0),
        Error::Domain("a correlation needs a block of two samples or more"),
    )?;
    genewise::run(runner, observations.inputs()?, &Correlations(layout))
}

/// As [`super::fit`], by generalised least squares. The information has the slots of a design with no zeros.
pub fn fit(
    runner: &Runner,
    observations: &Observations,
    blocks: &[Vec<usize>],
    correlation: f64,
) -> Result<Array2<f64>> {
    let (layout, system) = (Layout::new(observations, blocks)?, System::dense(observations.design.coefficients()));
    genewise::run(runner, observations.inputs()?, &Generalised { layout, system, correlation })
}

struct Layout<'a> {
    observations: &'a Observations<'a>,
    /// Each block's place in `sizes`, and its samples.
    blocks: Vec<(usize, Vec<(usize, &'a Cell)>)>,
    /// Each size, and how many blocks have it.
    sizes: Vec<(f64, f64)>,
    /// Of the coefficients and, last, the values.
    joint: System,
    /// For each of its slots, that of the same product in the design's own system.
    sources: Vec<Option<usize>>,
}

struct Products<S: Simd> {
    read: Solver<S>,
    totals: Vec<Lanes<S>>,
    of_samples: Vec<Lanes<S>>,
    by_size: Vec<Vec<Lanes<S>>>,
}

impl<'a> Layout<'a> {
    fn new(observations: &'a Observations<'a>, blocks: &[Vec<usize>]) -> Result<Self> {
        let design = observations.design;
        let mut listed = blocks.concat();
        listed.sort_unstable();
        require(listed.into_iter().eq(0..design.samples()), Error::Domain("each sample needs one block"))?;
        let mut cells = vec![&design.cells()[0]; design.samples()];
        design.cells().iter().for_each(|cell| cell.samples.iter().for_each(|&sample| cells[sample] = cell));
        let mut sizes: Vec<(f64, f64)> = Vec::new();
        let mut place = |size: f64| {
            let place = sizes.iter().position(|known| known.0 == size).unwrap_or(sizes.len());
            sizes.resize(sizes.len().max(place + 1), (size, 0.0));
            sizes[place].1 += 1.0;
            place
        };
        let members = |block: &[usize]| block.iter().map(|&sample| (sample, cells[sample])).collect();
        let blocks = blocks.iter().map(|block| (place(block.len() as f64), members(block))).collect();
        let (system, joint) = (design.system(), System::dense(design.coefficients() + 1));
        let mut sources = vec![None; joint.slots()];
        for a in 0..system.size() {
            (0..=a).for_each(|b| sources[joint.slot(a, b)] = system.find(a, b));
        }
        Ok(Self { observations, blocks, sizes, joint, sources })
    }

    fn products<S: Simd>(&self, simd: S) -> Products<S> {
        let matrix = Lanes::zeros(simd, self.joint.slots());
        Products {
            read: Solver::new(simd, self.observations.design),
            totals: Lanes::zeros(simd, self.joint.size()),
            by_size: vec![matrix.clone(); self.sizes.len()],
            of_samples: matrix,
        }
    }

    #[inline(always)]
    fn multiply<S: Simd>(&self, inputs: [&[Lanes<S>]; 2], products: &mut Products<S>) {
        let (Products { read, totals, of_samples, by_size }, joint) = (products, &self.joint);
        let (zero, last) = (totals[0].like(0.0), joint.size() - 1);
        self.observations.read(inputs, &mut read.values, &mut read.weights);
        read.accumulate(self.observations.design);
        for (entry, slot) in of_samples.iter_mut().zip(&self.sources) {
            *entry = slot.map_or(zero, |slot| read.information[slot]);
        }
        for (column, &total) in read.coefficients.iter().enumerate() {
            of_samples[joint.slot(last, column)] = total;
        }
        for matrix in by_size.iter_mut() {
            matrix.fill(zero);
        }
        for (size, samples) in &self.blocks {
            totals.fill(zero);
            for &(sample, cell) in samples {
                let (value, weight) = (read.values[sample], read.weights[sample]);
                let root = weight.sqrt();
                for &(column, x) in &cell.entries {
                    totals[column] = root.mul_add(x, totals[column]);
                }
                totals[last] += root * value;
                of_samples[last] += weight * value.square();
            }
            let matrix = &mut by_size[*size];
            for a in 0..=last {
                for b in 0..=a {
                    matrix[joint.slot(a, b)] += totals[a] * totals[b];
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

impl Kernel<2> for Generalised<'_> {
    type Workspace<S: Simd> = (Products<S>, Vec<Lanes<S>>);

    fn outputs(&self) -> usize {
        2 + self.system.size() + self.system.slots()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.layout.products(simd), Lanes::zeros(simd, self.system.slots()))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        _: S,
        inputs: [&[Lanes<S>]; 2],
        (products, factors): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (Self { layout, system, correlation }, last) = (self, self.system.size());
        layout.multiply(inputs, products);
        let (matrix, scale) = (&mut products.of_samples, 1.0 / (1.0 - correlation));
        for (&(size, _), totals) in layout.sizes.iter().zip(&products.by_size) {
            let share = correlation / (1.0 + (size - 1.0) * correlation);
            for (entry, &total) in matrix.iter_mut().zip(totals) {
                *entry -= total * share;
            }
        }
        let (summary, rest) = outputs.split_at_mut(2);
        let (coefficients, information) = rest.split_at_mut(last);
        for (a, coefficient) in coefficients.iter_mut().enumerate() {
            *coefficient = matrix[layout.joint.slot(last, a)] * scale;
            for b in 0..=a {
                information[system.slot(a, b)] = matrix[layout.joint.slot(a, b)] * scale;
            }
        }
        factors.copy_from_slice(information);
        system.factor(factors);
        system.solve(factors, coefficients);
        let mut squares = matrix[last];
        for (a, &coefficient) in coefficients.iter().enumerate() {
            squares -= coefficient * matrix[layout.joint.slot(last, a)];
        }
        let samples = products.read.values.len() as f64;
        summary.copy_from_slice(&[
            Lanes::sum(&products.read.values) / samples,
            squares.max(0.0) * scale / (samples - last as f64),
        ]);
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
        for (&(size, count), totals) in sizes.iter().zip(&products.by_size) {
            let inverse = ratio.mul_add(size, 1.0).recip();
            let share = Jet([ratio * inverse, inverse.square(), inverse.square() * inverse * (-2.0 * size)]);
            for (entry, &total) in matrix.iter_mut().zip(totals) {
                *entry = entry.minus_product(share, Jet([total, zero, zero]));
            }
            sums[0] = [sums[0][0] + inverse * (size * count), sums[0][1] - (inverse * size).square() * count];
        }
        joint.factor(matrix);
        for (column, &Jet([inverse, slope, curvature])) in matrix[..joint.size()].iter().enumerate() {
            let (sum, rate) = (&mut sums[usize::from(column + 1 == joint.size())], slope / inverse);
            *sum = [sum[0] - rate, sum[1] + rate.square() - curvature / inverse];
        }
        sums
    }
}

impl Kernel<2> for Correlations<'_> {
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
        inputs: [&[Lanes<S>]; 2],
        (products, matrix): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        self.0.multiply(inputs, products);
        let (last, largest) = (self.0.joint.size() - 1, self.0.sizes.iter().fold(2f64, |most, size| most.max(size.0)));
        let (df, least) = (products.read.values.len() as f64 - last as f64, 1.0 / (1.0 - largest) + MARGIN);
        let (mut low, mut high) = (Lanes::splat(simd, least), Lanes::splat(simd, 1.0 - MARGIN));
        let (mut correlation, mut open) = (low.max(0.0), low.lt(high));
        for step in 0..MAX_STEPS {
            let ratio = correlation / (1.0 - correlation);
            let [determinant, squares] = self.derivatives(ratio, products, matrix);
            if step == 0 {
                // What is left of the values' squares may be no more than rounding.
                open = (matrix[last].0[0] * products.of_samples[last]).abs().lt(1e13);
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
