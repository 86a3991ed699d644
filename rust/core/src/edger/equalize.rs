//! The counts that the samples would have had, had their libraries been of one size.

use ndarray::Array2;

use super::quantiles::Gamma;
use crate::genewise::{self, Kernel};
use crate::negbin::{Data, Loader};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// Stands in for the mean of a group with no reads.
const MIN_MU: f64 = 1e-30;

/// Maps each count to the same quantile at the geometric mean of the library sizes, and adds it to the column of the
/// result that `columns` gives for its sample. A result can be a little below zero.
pub fn equalized(
    runner: &Runner,
    data: Data,
    coefficients: Matrix,
    dispersions: Matrix,
    columns: &[usize],
) -> Result<Array2<f64>> {
    data.inputs(dispersions, coefficients)?;
    let samples = data.design.samples();
    require(
        columns.len() == samples && columns.iter().all(|&column| column < samples),
        Error::Shape("each sample needs a column"),
    )?;
    genewise::run(runner, [data.counts, data.offsets, coefficients, dispersions], &Equalize { data, columns })
}

struct Equalize<'a> {
    data: Data<'a>,
    columns: &'a [usize],
}

impl Kernel<4> for Equalize<'_> {
    type Workspace<S: Simd> = Loader<S>;

    fn outputs(&self) -> usize {
        self.columns.iter().max().map_or(0, |last| last + 1)
    }

    fn workspace<S: Simd>(&self, simd: S) -> Loader<S> {
        self.data.loader(simd)
    }

    #[inline(always)]
    fn block<S: Simd>(&self, _: S, inputs: [&[Lanes<S>]; 4], loader: &mut Loader<S>, outputs: &mut [Lanes<S>]) {
        let [counts, offsets, coefficients, dispersion] = inputs;
        let block = loader.load(counts, offsets, &[]);
        Lanes::clear(outputs);
        let common_size = (Lanes::sum(offsets) / offsets.len() as f64).exp();
        for cell in self.data.design.cells() {
            let level = cell.predict(coefficients).exp();
            let target = Gamma::new((level * common_size).max(MIN_MU), dispersion[0]);
            for &sample in &cell.samples {
                let own = Gamma::new((level * block.factors[sample]).max(MIN_MU), dispersion[0]);
                outputs[self.columns[sample]] += own.map_quantile(counts[sample], &target);
            }
        }
    }
}
