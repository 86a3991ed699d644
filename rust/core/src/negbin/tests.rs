//! The engine against the textbook formulas.

use ndarray::{Array1, Array2, array};
use proptest::prelude::*;
use pulp::Scalar;

use super::*;
use crate::design::Design;
use crate::simd::Lanes;
use crate::{Matrix, Runner};

const SAMPLES: usize = 6;
const OFFSETS: [f64; SAMPLES] = [0.0, 0.3, -0.2, 0.1, -0.4, 0.2];
const WEIGHTS: [f64; SAMPLES] = [1.0, 0.5, 1.0, 0.9, 1.0, 0.7];

fn design_matrix() -> Array2<f64> {
    array![[1.0, 0.0], [1.0, 0.0], [1.0, 0.5], [1.0, 1.0], [1.0, 1.0], [1.0, 2.0]]
}

fn plain_means(coefficients: [f64; 2]) -> Array1<f64> {
    (design_matrix().dot(&Array1::from_iter(coefficients)) + Array1::from_iter(OFFSETS)).exp()
}

fn plain_profile(counts: &[f64], means: &Array1<f64>, log_dispersion: f64) -> f64 {
    let (size, x) = ((-log_dispersion).exp(), design_matrix());
    let term = |j: usize| {
        let chance = means[j] / (means[j] + size);
        libm::lgamma(counts[j] + size) - libm::lgamma(size) + counts[j] * chance.ln() + size * (-chance).ln_1p()
    };
    let entry = |a: usize, b: usize| -> f64 {
        (0..SAMPLES).map(|j| WEIGHTS[j] * x[[j, a]] * x[[j, b]] / (1.0 / means[j] + 1.0 / size)).sum()
    };
    (0..SAMPLES).map(|j| WEIGHTS[j] * term(j)).sum::<f64>()
        - 0.5 * (entry(0, 0) * entry(1, 1) - entry(0, 1).powi(2)).ln()
}

fn row(values: &[f64]) -> Matrix<'_> {
    Matrix::from_column(values).transposed()
}

fn any_counts() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(prop_oneof![Just(0u32), 0..10u32, 0..5000u32].prop_map(f64::from), SAMPLES)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_profile_and_its_derivatives_are_the_textbook_ones(counts in any_counts(), at in -8.0..4.0, level in -2.0..7.0) {
        let design = Design::new(design_matrix().view())?;
        let data = Data { counts: row(&counts), offsets: row(&OFFSETS), weights: row(&WEIGHTS), design: &design };
        let lanes = |values: &[f64]| values.iter().map(|&x| Lanes::splat(Scalar, x)).collect::<Vec<_>>();
        let (mut loader, mut profile) = (data.loader(Scalar), Profile::new(Scalar, &design));
        let given = [&counts[..], &OFFSETS, &WEIGHTS].map(lanes);
        let (block, dispersion) = (loader.load(&given[0], &given[1], &given[2]), Dispersion::from_log(Lanes::splat(Scalar, at)));
        profile.means.set(&design, block, &lanes(&[level, 0.4]), 0.0);
        let step = 3e-3;
        let [before, here, after] = [-step, 0.0, step].map(|by| plain_profile(&counts, &plain_means([level, 0.4]), at + by));
        let point = profile.derivatives(&design, block, dispersion);
        let scale = 1.0 + point.slope.total().abs() + point.curvature.total().abs();
        prop_assert!((profile.value(&design, block, dispersion).total() - here).abs() < 1e-9);
        prop_assert!((point.slope.total() - (after - before) / (2.0 * step)).abs() < 1e-5 * scale);
        let unweighted = Block { weighted: false, weights: &lanes(&[1.0; SAMPLES]), ..block };
        let [value, slope] = profile.value_and_slope(&design, unweighted, dispersion);
        prop_assert!((value - profile.value(&design, unweighted, dispersion)).total().abs() < 1e-9);
        prop_assert!((slope - profile.derivatives(&design, unweighted, dispersion).slope).total().abs() < 1e-7 * scale);
        prop_assert!((point.curvature.total() - (after - 2.0 * here + before) / (step * step)).abs() < 1e-5 * scale);
    }

    #[test]
    fn newton_zeroes_the_score_from_any_start(counts in any_counts(), dispersion in 0.0..20.0, start in [-20.0..20.0, -9.0..9.0]) {
        let design = Design::new(design_matrix().view())?;
        let data = Data { counts: row(&counts), offsets: row(&OFFSETS), weights: row(&WEIGHTS), design: &design };
        let solver = Solver { prior: Prior { ridge: &[1e-3; 2], cauchy: None }, ..Solver::default() };
        let fitted = fit(&Runner::new(1), data, row(&[dispersion]), row(&start), solver, Report::Coefficients)?;
        let coefficients = [0, 1].map(|i| fitted.coefficients[[0, i]]);
        let means = plain_means(coefficients);
        let residuals = Array1::from_shape_fn(SAMPLES, |j| WEIGHTS[j] * (counts[j] - means[j]) / (1.0 + dispersion * means[j]));
        let score = design_matrix().t().dot(&residuals) - Array1::from_iter(coefficients) * 1e-3;
        prop_assert!(fitted.converged[0] == 1.0 && score.iter().all(|score| score.abs() < 1e-7), "{score}");
    }

    #[test]
    fn the_search_ends_on_a_maximum(counts in any_counts(), start in -18.0..9f64, level in -2.0..7.0, has_prior: bool) {
        let design = Design::new(design_matrix().view())?;
        let data = Data { counts: row(&counts), offsets: row(&OFFSETS), weights: row(&WEIGHTS), design: &design };
        let prior_variance = if has_prior { 0.5 } else { f64::INFINITY };
        let search = Search { prior_variance, bounds: [1e-5, 100.0], ..Search::default() };
        let best = dispersions(&Runner::new(1), data, row(&[level, 0.4]), [row(&[start.exp()]), row(&[1.0])], search)?[0];
        let log_posterior = |at: f64| plain_profile(&counts, &plain_means([level, 0.4]), at.ln()) - at.ln().powi(2) / (2.0 * prior_variance);
        for nearby in [best * 0.998, best * 1.002] {
            prop_assert!(log_posterior(nearby.clamp(1e-5, 100.0)) <= log_posterior(best) + 1e-8);
        }
    }
}
