//! Runs the simulation by which DESeq2 picks its prior variance at three residual degrees of freedom or fewer.
//!
//! It depends on no data, and takes longer than most analyses, so it is run once, here. `src/deseq/simulation.rs` says
//! what the result holds.

mod grid;
mod stream;

use std::path::Path;
use std::{env, fs, io};

use grid::{BINS, MAX_DF, MAX_RESIDUAL, MAX_VARIANCE, VARIANCES};
use stream::{DRAWS, SEED, Stream};

fn histograms(df: usize) -> Vec<[u16; BINS]> {
    let (mut stream, shape) = (Stream::new(SEED), df as f64 / 2.0);
    let histogram = |step: usize| {
        let spread = (step as f64 * MAX_VARIANCE / (VARIANCES - 1) as f64).sqrt();
        let (logs, mut counts): (Vec<f64>, _) =
            ((0..DRAWS).map(|_| (stream.gamma(shape) / shape).ln()).collect(), [0; BINS]);
        for log in logs {
            let residual = if step > 0 { log + spread * stream.normal() } else { log };
            if residual.abs() < MAX_RESIDUAL {
                counts[((residual / MAX_RESIDUAL + 1.0) * (BINS / 2) as f64) as usize] += 1;
            }
        }
        counts
    };
    (0..VARIANCES).map(histogram).collect()
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    let tables: Vec<_> = (1..=MAX_DF).map(histograms).collect();
    let folder = env::var_os("OUT_DIR").expect("cargo names the folder");
    fs::write(Path::new(&folder).join("simulated.rs"), format!("{tables:?}"))
}
