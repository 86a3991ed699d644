//! The Cox-Reid profile likelihood on a grid of dispersions, with the model refitted at each (McCarthy et al., 2012).

use ndarray::{Array1, Array2, Axis};

use super::zeros::{Information, TRACE, ZERO, Zeros};
use crate::genewise::{self, Kernel};
use crate::negbin::{Baseline, Block, Data, Dispersion, Glm, Loader, Means, Prior};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Matrix, Result, Runner, require, vectorized};

/// The dispersion of the fit that finds the fitted zeros.
const PILOT_DISPERSION: f64 = 0.05;
const PILOT_TOLERANCE: f64 = 1e-7;
/// Newton's method squares its error, so a last step that promised this leaves the profile right to about 1e-5.
const TOLERANCE: f64 = 1e-5;
/// Whole counts below this are looked up. A larger table would not stay in the cache.
const MOST_TABULATED: usize = 1 << 14;
/// A multiple of every vector width.
const ROW_STEP: usize = 8;

/// Each gene's profile at its centre times each of `steps`, which rise evenly in their logarithm, and then its residual
/// degrees of freedom.
///
/// A weight `w` makes a count the mean of `w` counts. Without `whole`, the terms of [`count_parts`] are left out.
pub fn profiles(runner: &Runner, data: Data, centres: Matrix, steps: &[f64], whole: bool) -> Result<Array2<f64>> {
    data.check(None)?;
    require(centres.columns() == 1, "each gene needs one dispersion")?;
    genewise::run(runner, [data.counts, data.offsets, data.weights, centres], &Profiles { data, steps, whole })
}

struct Profiles<'a> {
    data: Data<'a>,
    steps: &'a [f64],
    whole: bool,
}

struct Workspace<S: Simd> {
    loader: Loader<S>,
    glm: Glm<S>,
    means: Means<S>,
    zeros: Zeros<S>,
    information: Information<S>,
    /// The coefficients at the grid point before the last.
    earlier: Vec<Lanes<S>>,
}

impl Kernel<4> for Profiles<'_> {
    type Workspace<S: Simd> = Workspace<S>;

    fn outputs(&self) -> usize {
        self.steps.len() + 1
    }

    fn workspace<S: Simd>(&self, simd: S) -> Workspace<S> {
        let design = self.data.design;
        Workspace {
            loader: self.data.loader(simd),
            glm: Glm::new(simd, design),
            means: Means::new(simd, design.samples()),
            zeros: Zeros::new(simd, design),
            information: Information::new(simd, design),
            earlier: Lanes::zeros(simd, design.coefficients()),
        }
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, inputs: [&[Lanes<S>]; 4], own: &mut Workspace<S>, outputs: &mut [Lanes<S>]) {
        let ([counts, offsets, weights, centre], design) = (inputs, self.data.design);
        let Workspace { loader, glm, means, zeros, information, earlier } = own;
        let (block, all) = (loader.load(counts, offsets, weights), Mask::splat(simd, true));
        let mut has_zero = !all;
        for count in counts {
            has_zero = has_zero | count.lt(ZERO);
        }
        glm.start(design, block);
        if has_zero.any() {
            let pilot = Dispersion::new(Lanes::splat(simd, PILOT_DISPERSION));
            glm.newton(design, block, pilot, Prior::default(), PILOT_TOLERANCE, has_zero);
        }
        means.set(design, block, &glm.coefficients, 0.0);
        outputs[self.steps.len()] = zeros.find(design, block, means, information);
        for (point, (&step, output)) in self.steps.iter().zip(outputs).enumerate() {
            // The coefficients move smoothly along the grid, so their last move predicts the next.
            for (now, before) in glm.coefficients.iter_mut().zip(earlier.iter_mut()) {
                (*now, *before) = (if point < 2 { *now } else { *now + *now - *before }, *now);
            }
            let dispersion = Dispersion::new(centre[0] * step);
            glm.newton(design, block, dispersion, Prior::default(), TOLERANCE, all);
            *output = glm.value(design, block, dispersion, means);
            let (values, fitted) = (&means.values[..counts.len()], &zeros.fitted[..counts.len()]);
            information.factor(
                design,
                #[inline(always)]
                |i| fitted[i].select(TRACE, values[i] * dispersion.poisson_share(values[i]) * block.weights[i]),
            );
            *output -= information.log_determinant(design) * 0.5;
            if self.whole {
                *output += weighted_count_parts(block, dispersion);
            }
        }
    }
}

fn weighted_count_parts<S: Simd>(block: Block<S>, dispersion: Dispersion<S>) -> Lanes<S> {
    vectorized!(dispersion.value.simd(), {
        let (baseline, mut sum) = (dispersion.baseline(), dispersion.value.like(0.0));
        for (&count, &weight) in block.counts.iter().zip(block.weights) {
            sum += if (!weight.eq(1.0)).any() {
                let scaled = Dispersion::new(dispersion.value / weight);
                scaled.count_part(&scaled.baseline(), count * weight)
            } else {
                dispersion.count_part(&baseline, count)
            };
        }
        sum
    })
}

/// For each gene and each of `dispersions`, the sum of [`Dispersion::count_part`], which no design or label changes.
pub fn count_parts(runner: &Runner, counts: Matrix, dispersions: &[f64]) -> Result<Array2<f64>> {
    require(!dispersions.is_empty(), "a grid needs a dispersion")?;
    let mut padded = dispersions.to_vec();
    padded.resize(dispersions.len().next_multiple_of(ROW_STEP), 1.0);
    let whole = Array1::range(0.0, (counts.rows() * counts.columns() / 32).min(MOST_TABULATED) as f64, 1.0);
    let direct = CountParts { dispersions: &padded, outputs: padded.len(), table: &[] };
    let table = genewise::run(runner, [whole.view().insert_axis(Axis(1)).into()], &direct)?;
    let table = table.as_standard_layout();
    let table = table.as_slice().expect("the layout is standard");
    genewise::run(runner, [counts], &CountParts { outputs: dispersions.len(), table, ..direct })
}

/// Here the lanes run across the dispersions, so that a count's terms are one row of the table.
struct CountParts<'a> {
    dispersions: &'a [f64],
    outputs: usize,
    table: &'a [f64],
}

impl Kernel<1> for CountParts<'_> {
    type Workspace<S: Simd> = (Vec<(Dispersion<S>, Baseline<S>)>, Vec<Lanes<S>>);

    fn outputs(&self) -> usize {
        self.outputs
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        let grid = self.dispersions.chunks(Lanes::<S>::WIDTH).map(|part| Dispersion::new(Lanes::load(simd, part)));
        let grid: Vec<_> = grid.map(|dispersion| (dispersion, dispersion.baseline())).collect();
        (grid, Lanes::zeros(simd, self.outputs.div_ceil(Lanes::<S>::WIDTH)))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [counts]: [&[Lanes<S>]; 1],
        (grid, sums): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (width, length) = (Lanes::<S>::WIDTH, self.dispersions.len());
        let tabulated = self.table.len() / length;
        for lane in 0..width {
            sums.fill(Lanes::splat(simd, 0.0));
            for count in counts {
                let count = count.values()[lane];
                let row = count as u32;
                if f64::from(row) == count && (row as usize) < tabulated {
                    for (sum, terms) in sums.iter_mut().zip(self.table[row as usize * length..].chunks_exact(width)) {
                        *sum += Lanes::load(simd, terms);
                    }
                } else {
                    for (sum, (dispersion, baseline)) in sums.iter_mut().zip(&*grid) {
                        *sum += dispersion.count_part(baseline, Lanes::splat(simd, count));
                    }
                }
            }
            for (output, &sum) in outputs.iter_mut().zip(&*Lanes::flatten_mut(sums)) {
                output.values_mut()[lane] = sum;
            }
        }
    }
}
