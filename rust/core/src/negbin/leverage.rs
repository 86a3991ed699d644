//! The information and the leverages of a model whose means are given.

use ndarray::Array2;

use super::Dispersion;
use crate::design::{Design, Information};
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// Each gene's expected `X' W X`, by slot.
pub fn information(runner: &Runner, design: &Design, means: Matrix, dispersions: Matrix) -> Result<Array2<f64>> {
    AtMeans { design, ridge: None }.run(runner, means, dispersions)
}

/// Each count's leverage, with a `ridge` on every coefficient.
pub fn leverages(
    runner: &Runner,
    design: &Design,
    means: Matrix,
    dispersions: Matrix,
    ridge: f64,
) -> Result<Array2<f64>> {
    AtMeans { design, ridge: Some(ridge) }.run(runner, means, dispersions)
}

impl AtMeans<'_> {
    fn run(&self, runner: &Runner, means: Matrix, dispersions: Matrix) -> Result<Array2<f64>> {
        require(means.columns() == self.design.samples(), Error::Shape("each sample needs a mean"))?;
        require(dispersions.columns() == 1, Error::Shape("each gene needs one dispersion"))?;
        genewise::run(runner, [means, dispersions], self)
    }
}

struct AtMeans<'a> {
    design: &'a Design,
    ridge: Option<f64>,
}

impl Kernel<2> for AtMeans<'_> {
    type Workspace<S: Simd> = Information<S>;

    fn outputs(&self) -> usize {
        if self.ridge.is_some() { self.design.samples() } else { self.design.system().slots() }
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        Information::new(simd, self.design)
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        _: S,
        [means, dispersion]: [&[Lanes<S>]; 2],
        information: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (design, dispersion) = (self.design, Dispersion::new(dispersion[0]));
        information.weigh(
            design,
            #[inline(always)]
            |_, sample| dispersion.information(means[sample]),
        );
        let Some(ridge) = self.ridge else { return outputs.copy_from_slice(&information.matrix) };
        for (cell, &spread) in design.cells().iter().zip(information.factor(design, ridge).spreads(design)) {
            for &sample in &cell.samples {
                outputs[sample] = dispersion.information(means[sample]) * spread;
            }
        }
    }
}
