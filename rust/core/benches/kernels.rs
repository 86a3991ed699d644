//! How far each main kernel is from the cost of its arithmetic, on one thread. Run both of these, in order:
//!
//!     FOLDWISE_SIMD=scalar cargo bench -p foldwise-core --bench kernels --features tally
//!     cargo bench -p foldwise-core --bench kernels
//!
//! The first counts the operations of each kernel, one gene at a time so that no lane waits for another. The second
//! times the kernels, and this processor's additions, multiplications and divisions. Those three run side by side, so a
//! kernel's floor is the time of whichever kind takes longest.

use std::error::Error;
use std::hint::black_box;
use std::ops::{Add, Div, Mul};
use std::time::Instant;

use foldwise_core::deseq::{self, Cooks};
use foldwise_core::design::Design;
use foldwise_core::linear::{self, Observations};
use foldwise_core::ndarray::{Array1, Array2, ShapeBuilder};
use foldwise_core::negbin::{self, Data, Irls, Prior, Report, Solver};
use foldwise_core::normalize::{self, Transform};
use foldwise_core::simd::{self, Lanes, Simd, WithSimd, tally};
use foldwise_core::{Matrix, Runner, edger, ranks};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Gamma, LogNormal, Poisson, StandardNormal};

type Outcome<T> = Result<T, Box<dyn Error>>;
/// For each kernel, its name and what was measured.
type Figures<T> = Vec<(String, T)>;

const GENES: usize = 4000;
const SAMPLES: usize = 120;
/// These mostly compare and count, which is not tallied.
const ORDERING: [&str; 2] = ["TMM", "Rank sum"];
const COUNTS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/operations.txt");

struct Study {
    counts: Array2<f64>,
    depths: Array1<f64>,
    dispersions: Array2<f64>,
    design: Design,
}

impl Study {
    /// Two groups that do not differ.
    fn simulate(covariates: usize) -> Outcome<Self> {
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        let mut draw = |centre, spread, count| -> Outcome<Array1<f64>> {
            Ok(LogNormal::new(centre, spread)?.sample_iter(&mut *random).take(count).collect())
        };
        let (depths, levels) = (draw(0.0, 0.3, SAMPLES)?, draw(4.0, 2.0, GENES)?);
        let dispersion = draw(0.0, 0.6, GENES)? * (0.1 + 1.0 / (1.0 + &levels));
        let mut counts = Array2::zeros((GENES, SAMPLES).f());
        for ((gene, sample), count) in counts.indexed_iter_mut() {
            let rate = Gamma::new(1.0 / dispersion[gene], dispersion[gene] * levels[gene] * depths[sample])?;
            *count = Poisson::new(rate.sample(random).max(1e-9))?.sample(random);
        }
        let design = Array2::from_shape_fn((SAMPLES, 2 + covariates), |(sample, column)| match column {
            0 => 1.0,
            1 => (sample % 2) as f64,
            _ => StandardNormal.sample(random),
        });
        let dispersions = Array2::from_shape_fn((GENES, 1), |(gene, _)| dispersion[gene]);
        Ok(Self { counts, depths, dispersions, design: Design::new(design.view())? })
    }
}

/// What `measure` makes of each kernel.
fn survey<T>(measure: impl Fn(&dyn Fn()) -> T) -> Outcome<Figures<T>> {
    let (runner, absent, mut figures) = (&Runner::new(1), Matrix::absent(GENES), Vec::new());
    for (label, covariates) in [("two groups", 0), ("30 covariates", 30)] {
        let Study { counts, depths, dispersions, design } = &Study::simulate(covariates)?;
        let (logs, sizes, size) = (depths.ln(), (depths * 1e7).to_vec(), design.coefficients());
        let (counts, offsets) = (counts.view().into(), logs.broadcast((GENES, SAMPLES)).ok_or("no offsets")?.into());
        let data = Data { counts, offsets, weights: absent, design };
        let dispersion = dispersions.view().into();
        let irls = Irls { min_mu: deseq::MIN_MU, tolerance: 1e-8, newton_first: covariates > 0 };
        let prior = Prior { ridge: &vec![1e-6; size], cauchy: None };
        let (irls, newton) =
            (Solver { prior, irls: Some(irls), ..Solver::default() }, Solver { tolerance: 1e-7, ..Solver::default() });
        let fit = negbin::fit(runner, data, dispersion, absent, irls, Report::Information)?;
        let (fitted, information) =
            (fit.coefficients.view().into(), fit.information.as_ref().ok_or("no information")?.view().into());
        let cooks = Cooks { ridge: 1e-6, min_to_replace: 7 };
        let moments = edger::Moments::new(edger::Moments::tabulate(runner, 0.1)?.view())?;
        let grid: Vec<f64> = (-10..=10).map(|step| 2f64.powi(step)).collect();
        let transform = Transform::Log2 { priors: &[0.5; SAMPLES], offsets: &[0.0; SAMPLES] };
        let sample_weights = &[1.0; SAMPLES];
        let logged = Observations {
            values: counts,
            transform,
            design,
            voom: None,
            sample_weights,
            weights: None,
            incomplete: false,
        };
        macro_rules! add {
            ($name:literal, $kernel:expr) => {
                figures.push((
                    format!("{}, {label}", $name),
                    measure(&|| drop(black_box($kernel.expect("the input fits")))),
                ))
            };
        }
        add!("DESeq2's GLM", negbin::fit(runner, data, dispersion, absent, irls, Report::Information));
        add!("DESeq2's dispersion", deseq::dispersions(runner, data, fitted, [dispersion; 2], f64::INFINITY));
        add!("edgeR's GLM", negbin::fit(runner, data, dispersion, absent, newton, Report::Likelihood));
        add!("Adjusted deviances", edger::adjusted_deviances(runner, data, fitted, dispersion, &moments, 1.0));
        add!("Least squares of log counts", linear::fit(runner, &logged));
        if covariates == 0 {
            add!("Profile at 21 dispersions", edger::profiles(runner, data, dispersion, &grid, false));
            add!("Cook's distances", deseq::cooks_distances(runner, data, [fitted, information, dispersion], cooks));
            add!("TMM", normalize::tmm(runner, counts, &sizes, 0));
            let samples: Vec<usize> = (0..SAMPLES).collect();
            let groups = [counts.with_columns(&samples[..SAMPLES / 2])?, counts.with_columns(&samples[SAMPLES / 2..])?];
            add!("Rank sum", ranks::rank_sum(runner, groups, ranks::Scale::Cpm(&sizes), ranks::Options::default()));
        }
    }
    Ok(figures)
}

fn nanoseconds(work: &dyn Fn()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_nanos() as f64
    };
    (0..5).map(once).fold(f64::INFINITY, f64::min)
}

/// Nanoseconds for an addition, a multiplication and a division of one lane, with the processor kept full.
struct Rates;

impl WithSimd for Rates {
    type Output = [f64; 3];

    fn with_simd<S: Simd>(self, simd: S) -> [f64; 3] {
        const ROUNDS: usize = 1_000_000;
        const CHAINS: usize = 6;
        macro_rules! rate {
            ($operator:ident) => {
                nanoseconds(&|| {
                    foldwise_core::vectorized!(simd, {
                        let (mut values, other) =
                            black_box(([Lanes::splat(simd, 1.5); CHAINS], Lanes::splat(simd, 1.000_001)));
                        for _ in 0..ROUNDS {
                            for value in &mut values {
                                *value = (*value).$operator(other);
                            }
                        }
                        black_box(values);
                    })
                }) / (ROUNDS * CHAINS * Lanes::<S>::WIDTH) as f64
            };
        }
        [rate!(add), rate!(mul), rate!(div)]
    }
}

fn main() -> Outcome<()> {
    if cfg!(feature = "tally") {
        let figures = survey(|kernel| {
            tally::take();
            kernel();
            tally::take()
        })?;
        let lines = figures.iter().map(|(_, [added, multiplied, divided])| format!("{added} {multiplied} {divided}\n"));
        return Ok(std::fs::write(COUNTS, lines.collect::<String>())?);
    }
    let counts = std::fs::read_to_string(COUNTS).map_err(|_| "first run with --features tally")?;
    let (rates, cells) = (simd::dispatch(Rates), (GENES * SAMPLES) as f64);
    println!("{}: {rates:.3?} ns to add, multiply and divide.\n", simd::instructions());
    println!("| Kernel | Operations a count | Floor, ns | Taken, ns | Ratio |\n|---|---|---|---|---|");
    for ((name, taken), counts) in survey(nanoseconds)?.into_iter().zip(counts.lines()) {
        let counts: Vec<f64> = counts.split(' ').map(str::parse).collect::<Result<_, _>>()?;
        let floor = counts.iter().zip(rates).map(|(count, rate)| count * rate).fold(0.0, f64::max);
        let operations = counts.iter().sum::<f64>() / cells;
        if ORDERING.iter().any(|kernel| name.starts_with(kernel)) {
            println!("| {name} | | | {:.1} | |", taken / cells);
        } else {
            println!(
                "| {name} | {operations:.0} | {:.1} | {:.1} | {:.1} |",
                floor / cells,
                taken / cells,
                taken / floor
            );
        }
    }
    Ok(())
}
