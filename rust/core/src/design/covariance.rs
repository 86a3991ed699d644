//! The whole covariance matrix of a fit's coefficients.

use ndarray::Array2;

use super::Design;
use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// The inverse of each gene's `information`, which is by slot, laid out row after row.
pub fn covariances(runner: &Runner, design: &Design, information: Matrix) -> Result<Array2<f64>> {
    require(information.columns() == design.system().slots(), Error::Shape("the information is not of this design"))?;
    genewise::run(runner, [information], &Covariances(design))
}

struct Covariances<'a>(&'a Design);

impl Kernel<1> for Covariances<'_> {
    type Workspace<S: Simd> = Vec<Lanes<S>>;

    fn outputs(&self) -> usize {
        self.0.coefficients().pow(2)
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        Lanes::zeros(simd, self.0.system().slots())
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [information]: [&[Lanes<S>]; 1],
        factors: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let system = self.0.system();
        factors.copy_from_slice(information);
        system.factor(factors);
        for (coefficient, row) in outputs.chunks_exact_mut(system.size()).enumerate() {
            row.fill(Lanes::splat(simd, 0.0));
            row[coefficient] = Lanes::splat(simd, 1.0);
            system.solve(factors, row);
        }
    }
}
