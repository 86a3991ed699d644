//! First estimates of the dispersion, by the method of moments.

use crate::fields::{Block, Column, Fields};
use crate::genewise::{self, Kernel};
use crate::negbin::{Data, Glm, Loader};
use crate::simd::{Lanes, Simd};
use crate::{Error, Result, Runner, require};

/// Of each gene's normalised counts.
pub struct Moments {
    pub mean: Column,
    pub variance: Column,
    /// The dispersion about their least squares fit, as DESeq2's `roughDispEstimate`.
    pub rough_dispersion: Column,
    /// Of that fit.
    pub coefficients: Block,
}

pub fn moments(runner: &Runner, data: Data) -> Result<Moments> {
    let sizes = [data.counts.columns(), data.offsets.columns()];
    require(sizes == [data.design.samples(); 2], Error::Shape("each sample needs counts and offsets"))?;
    let mut table = Fields::from(genewise::run(runner, [data.counts, data.offsets], &Sums(data))?);
    Ok(Moments {
        mean: table.column(),
        variance: table.column(),
        rough_dispersion: table.column(),
        coefficients: table.rest(),
    })
}

struct Sums<'a>(Data<'a>);

impl Kernel<2> for Sums<'_> {
    type Workspace<S: Simd> = (Loader<S>, Glm<S>, Vec<Lanes<S>>);

    fn outputs(&self) -> usize {
        3 + self.0.design.coefficients()
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        (self.0.loader(simd), Glm::new(simd, self.0.design), Lanes::zeros(simd, self.0.design.samples()))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [counts, offsets]: [&[Lanes<S>]; 2],
        (loader, glm, values): &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        let (design, samples) = (self.0.design, counts.len() as f64);
        let mean = loader.load(counts, offsets, &[]).normalize(values);
        glm.least_squares(
            design,
            #[inline(always)]
            |sample| values[sample],
        );
        let [mut squares, mut excess] = [Lanes::splat(simd, 0.0); 2];
        for cell in design.cells() {
            let (fitted, mut residuals) = (cell.predict(&glm.coefficients).max(1.0), squares.like(0.0));
            for &sample in &cell.samples {
                squares += (values[sample] - mean).square();
                residuals += (values[sample] - fitted).square() - fitted;
            }
            excess += residuals / fitted.square();
        }
        outputs[..3].copy_from_slice(&[
            mean,
            squares / (samples - 1.0),
            excess / (samples - design.coefficients() as f64),
        ]);
        outputs[3..].copy_from_slice(&glm.coefficients);
    }
}
