//! Adaptive shrinkage (Stephens, 2017).
//!
//! True effects come from a mixture of a point at zero and of uniforms around it, whose weights are fitted to all the
//! estimates. An estimate is its effect plus its standard error times Student's t.

mod mixture;

use std::f64::consts::{PI, SQRT_2};

use libm::lgamma;

use crate::{Error, Matrix, Result, Runner, require, tails};

/// The point at zero counts as if this many more genes were known to be null, which keeps error rates conservative.
const NULL_PSEUDOGENES: f64 = 9.0;
/// Enough for effects of 1e18 times the least standard error.
const MAX_UNIFORMS: usize = 128;
/// Where the log density changes by less than this across a uniform, differences of tails lose digits.
const NARROW: f64 = 1e-3;
/// Beyond this, t is normal to the precision of `lgamma`.
const MAX_DF: f64 = 1e7;

pub struct Shrunken {
    pub mean: Vec<f64>,
    pub sd: Vec<f64>,
    /// The local false sign rate: the chance that the effect is zero or has the other sign.
    pub lfsr: Vec<f64>,
    /// The prior: the half-width of each component, from zero, and its weight.
    pub widths: Vec<f64>,
    pub weights: Vec<f64>,
}

/// Estimates must be finite, errors finite and positive, and `df` positive.
pub fn shrink(runner: &Runner, estimates: &[f64], errors: &[f64], df: &[f64]) -> Result<Shrunken> {
    let count = estimates.len();
    require(count > 0 && errors.len() == count && df.len() == count, Error::Shape("each estimate needs an error"))?;
    let usable = |i: usize| (estimates[i] / errors[i]).is_finite() && errors[i] > 0.0 && df[i] > 0.0;
    require((0..count).all(usable), Error::Domain("estimates must be finite, and errors and df positive"))?;
    let genes: Vec<Gene> = (0..count).map(|i| Gene::new(estimates[i], errors[i], df[i])).collect();
    let widths = grid(estimates, errors);
    let [df, ones] = [genes.iter().map(|gene| gene.df).collect(), vec![1.0; count]];
    let ln_tails = |runner: &Runner, shift: f64| -> Result<Vec<f64>> {
        let squares: Vec<f64> = genes.iter().map(|gene| (gene.z + shift / gene.error).powi(2)).collect();
        let both = tails::f_upper(runner, [&squares[..], &ones, &df].map(Matrix::from_column), true)?;
        Ok(both.iter().map(|ln| ln - 2f64.ln()).collect())
    };
    let component = |width: f64| -> Result<Vec<Component>> {
        let (near, far) = (ln_tails(&Runner::new(1), -width)?, ln_tails(&Runner::new(1), width)?);
        Ok((0..count).map(|i| genes[i].component(width, near[i], far[i])).collect())
    };
    let ln_likelihoods = |k: usize| Ok(component(widths[k])?.iter().map(|part| part.ln_likelihood).collect());
    let columns = runner.map(widths.len(), || (), |(), k| ln_likelihoods(k))?;
    let mut columns = columns.into_iter().collect::<Result<Vec<Vec<f64>>>>()?;
    let largest: Vec<f64> = (0..count).map(|i| columns.iter().fold(f64::MIN, |most, ln| most.max(ln[i]))).collect();
    runner.for_each(
        columns.iter_mut(),
        || (),
        |(), column| column.iter_mut().zip(&largest).for_each(|(cell, largest)| *cell = (*cell - largest).exp()),
    )?;
    let weights = mixture::fit(runner, &columns, NULL_PSEUDOGENES)?;

    let (used, beyond_zero): (Vec<_>, _) =
        ((0..widths.len()).filter(|&k| weights[k] > 0.0).collect(), ln_tails(runner, 0.0)?);
    let moments = |k: usize| -> Result<Vec<Moments>> {
        let parts = component(widths[k])?;
        Ok((0..count).map(|i| genes[i].moments(&parts[i], beyond_zero[i])).collect())
    };
    let moments = runner.map(used.len(), || (), |(), k| moments(used[k]))?.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut mean, mut sd, mut lfsr) = (Vec::new(), Vec::new(), Vec::new());
    for (i, gene) in genes.iter().enumerate() {
        let shares = used.iter().zip(&moments).map(|(&k, of)| (weights[k] * columns[k][i], &of[i]));
        let shares = shares.filter(|(share, _)| *share > 0.0);
        let total: f64 = shares.clone().map(|(share, _)| share).sum();
        let average = |of: &dyn Fn(&Moments) -> f64| shares.clone().map(|(s, part)| s * of(part)).sum::<f64>() / total;
        let centre = average(&|part| part.mean);
        mean.push(centre * gene.error.copysign(estimates[i]));
        sd.push(average(&|part| part.variance + (part.mean - centre).powi(2)).sqrt() * gene.error);
        lfsr.push(average(&|part| part.false_sign).min(1.0));
    }
    Ok(Shrunken { mean, sd, lfsr, widths, weights })
}

/// Zero, then steps of √2 from a tenth of the least error to twice the largest effect, as the paper advises.
fn grid(estimates: &[f64], errors: &[f64]) -> Vec<f64> {
    let least = errors.iter().copied().fold(f64::INFINITY, f64::min) / 10.0;
    let excess = estimates.iter().zip(errors).fold(0.0, |most: f64, (b, s)| most.max((b - s) * (b + s)));
    let most = if excess > 0.0 { 2.0 * excess.sqrt() } else { 8.0 * least };
    let steps = ((2.0 * (most / least).log2()).ceil() as usize).min(MAX_UNIFORMS - 1);
    std::iter::once(0.0).chain((0..=steps).rev().map(|step| most / SQRT_2.powi(step as i32))).collect()
}

/// An estimate, turned positive and measured in its standard errors.
struct Gene {
    z: f64,
    error: f64,
    df: f64,
    ln_peak: f64,
}

/// A gene under the uniform on `-reach..reach` standard errors.
struct Component {
    reach: f64,
    ln_likelihood: f64,
    /// The log of the tail beyond `z + reach`, or none if the uniform is narrow.
    ln_far: Option<f64>,
}

/// Of the effect in standard errors, given its component.
struct Moments {
    mean: f64,
    variance: f64,
    false_sign: f64,
}

impl Gene {
    fn new(estimate: f64, error: f64, df: f64) -> Self {
        // The formulas for the moments are 0 / 0 at one and two degrees of freedom.
        let df = if (df - 1.0).abs() < 1e-5 || (df - 2.0).abs() < 1e-5 { df.round() + 1e-5 } else { df.min(MAX_DF) };
        let gammas =
            if df < 1e4 { lgamma(df / 2.0 + 0.5) - lgamma(df / 2.0) - (df / 2.0).ln() / 2.0 } else { -0.25 / df };
        Self { z: estimate.abs() / error, error, df, ln_peak: gammas - (2.0 * PI).ln() / 2.0 }
    }

    fn ln_density(&self, t: f64) -> f64 {
        self.ln_peak - (self.df + 1.0) / 2.0 * (t * t / self.df).ln_1p()
    }

    /// The log density falls by `z` times this at the estimate.
    fn steepness(&self) -> f64 {
        (self.df + 1.0) / (self.df + self.z * self.z)
    }

    /// Takes the logs of the smaller tails at `z - reach` and `z + reach`.
    fn component(&self, width: f64, ln_near: f64, ln_far: f64) -> Component {
        let reach = width / self.error;
        if reach * (self.z * self.steepness() + self.steepness().sqrt()) < NARROW {
            return Component { reach, ln_likelihood: self.ln_density(self.z), ln_far: None };
        }
        let ln_mass = if reach > self.z {
            (-ln_near.exp() - ln_far.exp()).ln_1p()
        } else {
            ln_near + (-(ln_far - ln_near).exp_m1()).ln()
        };
        Component { reach, ln_likelihood: ln_mass - (2.0 * reach).ln(), ln_far: Some(ln_far) }
    }

    /// The effect is `z` less a t variable that is cut to `z - reach..z + reach`.
    fn moments(&self, part: &Component, ln_beyond_zero: f64) -> Moments {
        let (reach, df) = (part.reach, self.df);
        let Some(ln_far) = part.ln_far else {
            let (variance, slope) = (reach * reach / 3.0, self.z * self.steepness());
            let false_sign = if reach > 0.0 { 0.5 - slope * reach / 4.0 } else { 1.0 };
            return Moments { mean: slope * variance, variance, false_sign };
        };
        let ln_mass = part.ln_likelihood + (2.0 * reach).ln();
        let (near, far) = (self.z - reach, self.z + reach);
        let [at_near, at_far] = [near, far].map(|t| (df + t * t) * (self.ln_density(t) - ln_mass).exp());
        let first = (at_near - at_far) / (df - 1.0);
        let second = (df + near * at_near - far * at_far) / (df - 2.0);
        Moments {
            mean: (self.z - first).clamp(0.0, reach),
            variance: (second - first * first).clamp(0.0, reach * reach),
            false_sign: (ln_beyond_zero - ln_mass).exp() * -(ln_far - ln_beyond_zero).exp_m1(),
        }
    }
}
