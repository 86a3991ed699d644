//! The variance component score test of dearseq (Gauthier et al., 2020).

use ndarray::{Array2, ArrayView2, ArrayView3};

use crate::design::Design;
use crate::fields::{Block, Fields};
use crate::genewise::{self, Kernel};
use crate::linear::Solver;
use crate::normalize::Transform;
use crate::simd::{Lanes, Simd};
use crate::smooth::Curve;
use crate::{Error, Matrix, Result, Runner, require};

/// A squared residual below this is rounding, and its logarithm would mean nothing.
const MIN_SQUARE: f64 = 1e-22;
/// Shuffles scored side by side, to keep the processor busy.
const CHAINS: usize = 8;

/// What the trend of the variance is fitted to. All but the coefficients have a column for each cell of the design.
pub struct LogResiduals {
    pub coefficients: Block,
    pub fitted: Block,
    /// The number of residuals that are not zero.
    pub counts: Block,
    /// The sum of the logs of their squares.
    pub logs: Block,
}

pub fn log_residuals(runner: &Runner, values: Matrix, transform: Transform, design: &Design) -> Result<LogResiduals> {
    require(values.columns() == design.samples(), Error::Shape("the design needs a row for each sample"))?;
    transform.check(design.samples())?;
    let mut fields = Fields::from(genewise::run(runner, [values], &Unweighted { transform, design })?);
    let coefficients = fields.block(design.coefficients());
    let [fitted, counts, logs] = [(); 3].map(|()| fields.block(design.cells().len()));
    Ok(LogResiduals { coefficients, fitted, counts, logs })
}

struct Unweighted<'a> {
    transform: Transform<'a>,
    design: &'a Design,
}

impl Kernel<1> for Unweighted<'_> {
    type Workspace<S: Simd> = Solver<S>;

    fn outputs(&self) -> usize {
        self.design.coefficients() + 3 * self.design.cells().len()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Solver<S> {
        Solver::new(simd, self.design)
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, [given]: [&[Lanes<S>]; 1], solver: &mut Solver<S>, outputs: &mut [Lanes<S>]) {
        self.transform.apply(given, &mut solver.values);
        solver.take_residuals(self.design);
        let (coefficients, rest) = outputs.split_at_mut(self.design.coefficients());
        coefficients.copy_from_slice(&solver.coefficients);
        let cells = self.design.cells();
        for (i, cell) in cells.iter().enumerate() {
            let [mut count, mut logs] = [Lanes::splat(simd, 0.0); 2];
            // A few squares can be multiplied safely, which saves most of the logarithms.
            for samples in cell.samples.chunks(4) {
                let mut product = Lanes::splat(simd, 1.0);
                for &sample in samples {
                    let square = solver.values[sample].square();
                    count += square.gt(MIN_SQUARE).count();
                    product *= square.gt(MIN_SQUARE).select(square, 1.0);
                }
                logs += product.ln();
            }
            (rest[i], rest[cells.len() + i], rest[2 * cells.len() + i]) = (cell.predict(coefficients), count, logs);
        }
    }
}

/// The residuals of the null model, and their precision weights.
pub struct Weighted<'a> {
    pub values: Matrix<'a>,
    pub transform: Transform<'a>,
    pub null: &'a Design,
    /// The log variance, by the fitted value of `design` and `coefficients`.
    pub trend: &'a Curve,
    pub design: &'a Design,
    pub coefficients: Matrix<'a>,
    /// The independent units: single samples, or the repeated samples of a donor.
    pub units: &'a [Vec<usize>],
}

pub struct Scores {
    /// Of each tested column. With none, each unit's sum of weighted residuals, from which any shuffle's score follows.
    pub scores: Block,
    /// Their covariance matrix, row by row.
    pub covariance: Block,
}

impl Weighted<'_> {
    pub fn scores(&self, runner: &Runner, tested: Option<ArrayView2<f64>>) -> Result<Scores> {
        let samples = self.values.columns();
        self.transform.check(samples)?;
        let rows = [self.null.samples(), self.design.samples(), tested.map_or(samples, |tested| tested.nrows())];
        let listed = self.units.iter().flatten().all(|&sample| sample < samples);
        require(rows == [samples; 3] && listed, Error::Shape("the designs need a row for each sample"))?;
        require(
            self.coefficients.columns() == self.design.coefficients(),
            Error::Shape("the fit is not of this design"),
        )?;
        let count = tested.map_or(self.units.len(), |tested| tested.ncols());
        let tested = tested.map(|tested| tested.columns().into_iter().map(|column| column.to_vec()).collect());
        let kernel = Scoring { weighted: self, tested };
        let mut fields = Fields::from(genewise::run(runner, [self.values, self.coefficients], &kernel)?);
        Ok(Scores { scores: fields.block(count), covariance: fields.rest() })
    }
}

struct Scoring<'a> {
    weighted: &'a Weighted<'a>,
    tested: Option<Vec<Vec<f64>>>,
}

impl Kernel<2> for Scoring<'_> {
    type Workspace<S: Simd> = (Solver<S>, [Vec<Lanes<S>>; 3]);

    fn outputs(&self) -> usize {
        self.tested.as_ref().map_or(self.weighted.units.len(), |tested| tested.len() * (1 + tested.len()))
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        let Weighted { null, units, .. } = self.weighted;
        let lengths = [null.samples(), null.samples(), units.len() * self.tested.as_ref().map_or(0, Vec::len)];
        (Solver::new(simd, null), lengths.map(|length| Lanes::zeros(simd, length)))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [given, coefficients]: [&[Lanes<S>]; 2],
        (solver, [residuals, weights, parts]): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let Weighted { transform, null, trend, design, units, .. } = *self.weighted;
        transform.apply(given, &mut solver.values);
        solver.take_residuals(null);
        for (residual, &value) in residuals.iter_mut().zip(&solver.values) {
            *residual = value.square().gt(MIN_SQUARE).select(value, 0.0);
        }
        for cell in design.cells() {
            let mut log_variance = [cell.predict(coefficients)];
            trend.evaluate(&mut log_variance);
            let weight = (-log_variance[0]).exp();
            for &sample in &cell.samples {
                weights[sample] = weight;
            }
        }
        let Some(tested) = &self.tested else { return sum_by_unit(units, residuals, weights, outputs) };
        let (scores, covariance) = outputs.split_at_mut(tested.len());
        let (zero, count) = (Lanes::splat(simd, 0.0), units.len() as f64);
        for ((column, parts), score) in tested.iter().zip(parts.chunks_exact_mut(units.len())).zip(&mut *scores) {
            for ((value, &weight), &x) in solver.values.iter_mut().zip(&*weights).zip(column) {
                *value = weight * x;
            }
            // Taking the null model out of both factors leaves the score as it is, and allows for its having been fitted.
            solver.take_residuals(null);
            sum_by_unit(units, residuals, &solver.values, parts);
            *score = Lanes::sum(parts);
        }
        for (a, first) in parts.chunks_exact(units.len()).enumerate() {
            for (b, second) in parts.chunks_exact(units.len()).enumerate() {
                let (mut sum, means) = (zero, [scores[a] / count, scores[b] / count]);
                for (&first, &second) in first.iter().zip(second) {
                    sum = (first - means[0]).mul_add(second - means[1], sum);
                }
                covariance[a * tested.len() + b] = sum * (count / (count - 1.0));
            }
        }
    }
}

#[inline(always)]
fn sum_by_unit<S: Simd>(units: &[Vec<usize>], first: &[Lanes<S>], second: &[Lanes<S>], sums: &mut [Lanes<S>]) {
    for (unit, sum) in units.iter().zip(sums) {
        *sum = sum.like(0.0);
        for &sample in unit {
            *sum = first[sample].mul_add(second[sample], *sum);
        }
    }
}

/// For each gene, how many shuffles give a sum of squared scores that reaches its `threshold`.
///
/// `shuffled` is shuffles x units x tested columns, and `sums` has the weighted residuals of each unit.
pub fn exceedances(runner: &Runner, sums: Matrix, threshold: Matrix, shuffled: ArrayView3<f64>) -> Result<Array2<f64>> {
    let (shuffles, units, columns) = shuffled.dim();
    let fitting = units == sums.columns() && units * columns > 0 && threshold.columns() == 1;
    require(fitting && shuffles % CHAINS == 0, Error::Shape("shuffles come in eights, with a row for each unit"))?;
    let entry = |i: usize| {
        std::array::from_fn(|chain| shuffled[[i / (units * columns) * CHAINS + chain, i % units, i / units % columns]])
    };
    let entries = (0..shuffled.len() / CHAINS).map(entry).collect();
    genewise::run(runner, [sums, threshold], &Exceedances { entries, columns })
}

struct Exceedances {
    /// By set of shuffles, column and unit.
    entries: Vec<[f64; CHAINS]>,
    columns: usize,
}

impl Kernel<2> for Exceedances {
    type Workspace<S: Simd> = ();

    fn outputs(&self) -> usize {
        1
    }

    fn workspace<S: Simd>(&self, _: S) {}

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, [sums, threshold]: [&[Lanes<S>]; 2], (): &mut (), outputs: &mut [Lanes<S>]) {
        let zero = Lanes::splat(simd, 0.0);
        outputs[0] = zero;
        for set in self.entries.chunks_exact(self.columns * sums.len()) {
            let mut statistics = [zero; CHAINS];
            for column in set.chunks_exact(sums.len()) {
                let mut scores = [zero; CHAINS];
                for (&sum, entries) in sums.iter().zip(column) {
                    for chain in 0..CHAINS {
                        scores[chain] = sum.mul_add(entries[chain], scores[chain]);
                    }
                }
                for chain in 0..CHAINS {
                    statistics[chain] += scores[chain].square();
                }
            }
            for statistic in statistics {
                outputs[0] += statistic.ge(threshold[0]).count();
            }
        }
    }
}
