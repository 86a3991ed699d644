//! The Cox-Reid profile likelihood on a grid of dispersions, with the model refitted at each (McCarthy et al., 2012).

use super::zeros::{TRACE, Zeros, has_zero};
use crate::design::Information;
use crate::fields::{self, Column, Fields};
use crate::genewise::{self, Kernel};
use crate::negbin::{Block, Data, Dispersion, Glm, Loader, Means, Prior};
use crate::simd::{Lanes, Mask, Simd};
use crate::{Matrix, Result, Runner, vectorized};

/// The dispersion of the fit that finds the fitted zeros.
const PILOT_DISPERSION: f64 = 0.05;
const PILOT_TOLERANCE: f64 = 1e-7;
/// Newton's method squares its error, so a last step that promised this leaves the profile right to about 1e-5.
const TOLERANCE: f64 = 1e-5;

pub struct Profiles {
    /// Genes by dispersions.
    pub log_likelihood: fields::Block,
    /// The residual degrees of freedom, without the fitted zeros.
    pub df: Column,
}

/// Each gene's profile at its centre times each of `steps`, which rise evenly in their logarithm.
///
/// A weight `w` makes a count the mean of `w` counts. Without `whole`, the terms of [`count_parts`](super::count_parts)
/// are left out.
pub fn profiles(runner: &Runner, data: Data, centres: Matrix, steps: &[f64], whole: bool) -> Result<Profiles> {
    let [counts, offsets, weights, centres, _] = data.inputs(centres, Matrix::absent(0))?;
    let mut table =
        Fields::from(genewise::run(runner, [counts, offsets, weights, centres], &Grid { data, steps, whole })?);
    Ok(Profiles { log_likelihood: table.block(steps.len()), df: table.column() })
}

struct Grid<'a> {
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
    /// The coefficients at the two grid points before the last.
    earlier: Vec<[Lanes<S>; 2]>,
}

impl Kernel<4> for Grid<'_> {
    type Workspace<S: Simd> = Workspace<S>;

    fn outputs(&self) -> usize {
        self.steps.len() + 1
    }

    fn is_uneven(&self) -> bool {
        true
    }

    fn workspace<S: Simd>(&self, simd: S) -> Workspace<S> {
        let design = self.data.design;
        Workspace {
            loader: self.data.loader(simd),
            glm: Glm::new(simd, design),
            means: Means::new(simd, design.samples()),
            zeros: Zeros::new(simd, design),
            information: Information::new(simd, design),
            earlier: vec![[Lanes::splat(simd, 0.0); 2]; design.coefficients()],
        }
    }

    #[inline(always)]
    fn block<S: Simd>(&self, simd: S, inputs: [&[Lanes<S>]; 4], own: &mut Workspace<S>, outputs: &mut [Lanes<S>]) {
        let ([counts, offsets, weights, centre], design) = (inputs, self.data.design);
        let Workspace { loader, glm, means, zeros, information, earlier } = own;
        let (block, all) = (loader.load(counts, offsets, weights), Mask::splat(simd, true));
        let has_zero = has_zero(counts);
        glm.start_by_cells(design, block);
        if has_zero.any() {
            let pilot = Dispersion::new(Lanes::splat(simd, PILOT_DISPERSION));
            glm.newton(design, block, pilot, Prior::default(), PILOT_TOLERANCE, has_zero);
            means.set(design, block, &glm.coefficients, 0.0);
        }
        outputs[self.steps.len()] = zeros.find(design, block, means, information);
        for (point, (&step, output)) in self.steps.iter().zip(outputs).enumerate() {
            // The coefficients move smoothly along the grid, so their last moves predict the next.
            for (now, [before, earliest]) in glm.coefficients.iter_mut().zip(earlier.iter_mut()) {
                let next = match point {
                    0 | 1 => *now,
                    2 => *now + *now - *before,
                    _ => (*now - *before).mul_add(3.0, *earliest),
                };
                (*now, *before, *earliest) = (next, *now, *before);
            }
            let dispersion = Dispersion::new(centre[0] * step);
            glm.newton(design, block, dispersion, Prior::default(), TOLERANCE, all);
            *output = vectorized!(simd, {
                let ([linear, levels], mut value) = (glm.set_levels(design), Lanes::splat(simd, 0.0));
                information.weigh(
                    design,
                    #[inline(always)]
                    |cell, i| {
                        let (linear, level, weight) = (linear[cell], levels[cell], block.weights[i]);
                        let mean = level * block.factors[i];
                        value = dispersion.mean_part(counts[i], mean, linear + offsets[i]).mul_add(weight, value);
                        zeros.fitted[i].select(TRACE, dispersion.information(mean) * weight)
                    },
                );
                value - information.factor(design, 0.0).log_determinant(design) * 0.5
            });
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
