//! The mixed model equations, bordered by the values: `[Z Λ, X, y]' W [Z Λ, X, y]`, plus one for each random effect.
//!
//! Their pattern and order of elimination are found once for all genes. The levels of the finest grouping go first and
//! fill nothing in, so one grouping or nested ones cost time linear in the samples.

use super::{INPUTS, Model, packed};
use crate::design::{Cell, Number, System};
use crate::linear::Observations;
use crate::negbin::jet::Jet;
use crate::simd::{Lanes, LogSum, Simd};
use crate::vectorized;

/// Keeps the logarithm finite for a gene that the fixed terms fit exactly.
const MIN_SQUARES: f64 = 1e-40;

/// What all genes share.
pub struct Equations<'a> {
    observations: &'a Observations<'a>,
    system: System,
    /// For each sample, its non-zero values by unknown: random effects, then coefficients, then the border.
    rows: Vec<Cell>,
    scalings: Vec<Scaling>,
    /// The number of random effects, and so the place of the first coefficient.
    random: usize,
    /// For each term, its number of effects and the place of its first parameter.
    pub blocks: Vec<(usize, usize)>,
    /// The number of entries in the terms' triangular factors.
    pub parameters: usize,
}

/// One part of an entry of the equations: a cross-product times a pair of entries of `Λ`.
struct Scaling {
    target: usize,
    source: usize,
    pair: usize,
}

/// One vector of genes.
pub struct Workspace<S: Simd> {
    values: Vec<Lanes<S>>,
    weights: Vec<Lanes<S>>,
    cross_products: Vec<Lanes<S>>,
    /// The entries of `Λ` along a path, to be set before [`Equations::factor`]. A last one stays one, for `X` and `y`.
    pub lambda: Vec<Jet<S>>,
    pairs: Vec<Jet<S>>,
    factors: Vec<Jet<S>>,
    solution: Vec<Jet<S>>,
}

/// The two parts of the REML criterion, `log_determinant + df * log_squares`, along a path.
pub struct Criterion<S: Simd> {
    pub log_determinant: [Lanes<S>; 3],
    pub log_squares: [Lanes<S>; 3],
}

#[inline(always)]
pub fn constant<S: Simd>(value: Lanes<S>) -> Jet<S> {
    Jet([value, value.like(0.0), value.like(0.0)])
}

impl<'a> Equations<'a> {
    pub fn new(model: &Model<'a, '_>) -> Self {
        let design = model.observations.design;
        let mut rows: Vec<_> = (0..design.samples()).map(|i| Cell { entries: Vec::new(), samples: vec![i] }).collect();
        // For each unknown, its row of `Λ`: the unknowns that it is made of, each with its parameter.
        let (mut lambda, mut blocks, mut parameters) = (Vec::<Vec<(usize, usize)>>::new(), Vec::new(), 0);
        for term in model.terms {
            let (width, start) = (term.effects.ncols(), lambda.len());
            for ((row, &level), effects) in rows.iter_mut().zip(term.levels).zip(term.effects.rows()) {
                row.entries.extend((start + level * width..).zip(effects.iter().copied()));
            }
            for level in 0..term.levels.iter().max().map_or(0, |last| last + 1) {
                let entry = |i, j| (start + level * width + j, parameters + packed(i, j));
                lambda.extend((0..width).map(|i| (0..=i).map(|j| entry(i, j)).collect()));
            }
            blocks.push((width, parameters));
            parameters += packed(width, 0);
        }
        let (random, border) = (lambda.len(), lambda.len() + design.coefficients());
        lambda.extend((random..=border).map(|unknown| vec![(unknown, parameters)]));
        for cell in design.cells() {
            for &sample in &cell.samples {
                let fixed = cell.entries.iter().map(|&(column, x)| (random + column, x));
                rows[sample].entries.extend(fixed.chain([(border, 1.0)]));
            }
        }
        // The border is tied to every unknown and comes last, so it is eliminated last.
        let system = System::new(border + 1, &rows);
        let scalings = scalings(&system, &rows, &lambda, parameters + 1);
        Self { observations: model.observations, system, rows, scalings, random, blocks, parameters }
    }

    pub fn coefficients(&self) -> usize {
        self.border() - self.random
    }

    #[inline(always)]
    fn border(&self) -> usize {
        self.system.size() - 1
    }

    pub fn workspace<S: Simd>(&self, simd: S) -> Workspace<S> {
        let ones = |count| vec![constant(Lanes::splat(simd, 1.0)); count];
        Workspace {
            values: Lanes::zeros(simd, self.rows.len()),
            weights: Lanes::zeros(simd, self.rows.len()),
            cross_products: Lanes::zeros(simd, self.system.slots()),
            lambda: ones(self.parameters + 1),
            pairs: ones((self.parameters + 1).pow(2)),
            factors: ones(self.system.slots()),
            solution: ones(self.system.size()),
        }
    }

    /// Sums the cross-products, with weights that average one. Gives the sum of squares about the fixed terms' own fit.
    pub fn read<S: Simd>(&self, simd: S, inputs: [&[Lanes<S>]; INPUTS], own: &mut Workspace<S>) -> Lanes<S> {
        vectorized!(simd, {
            let [given, earlier, weights, coefficients, pinned, ..] = inputs;
            let (observations, border, zero) = (self.observations, self.border(), Lanes::splat(simd, 0.0));
            observations.read([given, earlier, weights], &mut own.values, &mut own.weights);
            let [mut total, mut count] = [zero; 2];
            for cell in observations.design.cells() {
                let fitted = cell.predict(coefficients);
                for &sample in &cell.samples {
                    let (residual, weight) = (own.values[sample] - fitted, own.weights[sample]);
                    let known = residual.eq(residual) & weight.gt(0.0);
                    (own.values[sample], own.weights[sample]) =
                        (known.select(residual, 0.0), known.select(weight, 0.0));
                    total += own.weights[sample];
                    count += known.count();
                }
            }
            let (sums, scale) = (&mut own.cross_products, count.gt(0.0).select(count / total, 1.0));
            Lanes::clear(sums);
            for ((row, &value), &weight) in self.rows.iter().zip(&own.values).zip(&own.weights) {
                let (weight, entries) = (weight * scale, &row.entries[..row.entries.len() - 1]);
                for (i, &(a, x)) in entries.iter().enumerate() {
                    let weighted = weight * x;
                    for &(b, other) in &entries[..=i] {
                        let sum = &mut sums[self.system.slot(a, b)];
                        *sum = weighted.mul_add(other, *sum);
                    }
                    let sum = &mut sums[self.system.slot(border, a)];
                    *sum = weighted.mul_add(value, *sum);
                }
                sums[border] = (weight * value).mul_add(value, sums[border]);
            }
            for (diagonal, &added) in sums[self.random..].iter_mut().zip(pinned) {
                *diagonal += added;
            }
            sums[border] += MIN_SQUARES;
            sums[border]
        })
    }

    /// Factors the equations along the path in `own.lambda`.
    pub fn factor<S: Simd>(&self, simd: S, own: &mut Workspace<S>) -> Criterion<S> {
        vectorized!(simd, {
            let (zero, border) = (Lanes::splat(simd, 0.0), self.border());
            for (pairs, &first) in own.pairs.chunks_exact_mut(own.lambda.len()).zip(&own.lambda) {
                for (pair, &second) in pairs.iter_mut().zip(&own.lambda) {
                    *pair = first.times(second);
                }
            }
            let factors = &mut own.factors[..];
            for (slot, entry) in factors.iter_mut().enumerate() {
                *entry = constant(zero.like(f64::from(slot < self.random)));
            }
            for &Scaling { target, source, pair } in &self.scalings {
                let (sum, [f, df, ddf], [g, dg, ddg]) =
                    (own.cross_products[source], own.pairs[pair].0, factors[target].0);
                factors[target] = Jet([f.mul_add(sum, g), df.mul_add(sum, dg), ddf.mul_add(sum, ddg)]);
            }
            self.system.factor(factors);
            Criterion {
                log_determinant: log_pivots(&factors[..border]),
                log_squares: log_pivots(&factors[border..=border]),
            }
        })
    }

    /// Once factored: the coefficients' covariance over the residual variance, times `weights`.
    pub fn covariance_times<'w, S: Simd>(&self, simd: S, weights: &[f64], own: &'w mut Workspace<S>) -> &'w [Jet<S>] {
        // With no inverse pivot for the border, the solution is that of the equations without it.
        self.solve(simd, weights, 0.0, own)
    }

    /// Once factored: the least-squares coefficients less the generalised ones.
    pub fn corrections<'w, S: Simd>(&self, simd: S, own: &'w mut Workspace<S>) -> &'w [Jet<S>] {
        self.solve(simd, &[], 1.0, own)
    }

    fn solve<'w, S: Simd>(&self, simd: S, weights: &[f64], last: f64, own: &'w mut Workspace<S>) -> &'w [Jet<S>] {
        let border = self.border();
        vectorized!(simd, {
            own.solution.fill(constant(Lanes::splat(simd, 0.0)));
            for (entry, &weight) in own.solution[self.random..].iter_mut().zip(weights) {
                *entry = constant(Lanes::splat(simd, weight));
            }
            own.solution[border] = constant(Lanes::splat(simd, last));
            own.factors[border] = own.solution[border];
            self.system.solve(&own.factors, &mut own.solution);
        });
        &own.solution[self.random..border]
    }
}

/// What turns the cross-products `A` into `Λ' A Λ`, in the order of the slots.
fn scalings(system: &System, rows: &[Cell], lambda: &[Vec<(usize, usize)>], entries: usize) -> Vec<Scaling> {
    let (mut scalings, mut seen) = (Vec::new(), vec![[false; 2]; system.slots()]);
    for row in rows {
        for (a, b) in row.entries.iter().flat_map(|&(a, _)| row.entries.iter().map(move |&(b, _)| (a, b))) {
            let source = system.slot(a, b);
            if std::mem::replace(&mut seen[source][usize::from(a < b)], true) {
                continue;
            }
            for &(i, first) in &lambda[a] {
                for &(j, second) in lambda[b].iter().filter(|&&(j, _)| j <= i) {
                    scalings.push(Scaling { target: system.slot(i, j), source, pair: first * entries + second });
                }
            }
        }
    }
    scalings.sort_by_key(|scaling| scaling.target);
    scalings
}

/// The sum of the logarithms of the pivots whose inverses these are, with its derivatives.
#[inline(always)]
fn log_pivots<S: Simd>(inverses: &[Jet<S>]) -> [Lanes<S>; 3] {
    let zero = inverses[0].0[0].like(0.0);
    let (mut logs, mut slope, mut curvature) = (LogSum::new(zero.simd()), zero, zero);
    for &Jet([f, df, ddf]) in inverses {
        let pivot = f.recip();
        let rate = df * pivot;
        logs.add(pivot);
        slope -= rate;
        curvature += rate.square() - ddf * pivot;
    }
    // Rounding can leave a pivot negative. The criterion is then undefined, and the search steps back.
    let mut defined = zero.eq(0.0);
    for inverse in inverses {
        defined = defined & inverse.0[0].gt(0.0);
    }
    [defined.select(logs.total(), f64::NAN), slope, curvature]
}
