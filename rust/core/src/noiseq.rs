//! The noise distributions of NOISeq (Tarazona et al., 2011 and 2015).

mod clusters;
mod dominance;

pub use dominance::dominated;
use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::fields::{Column, Fields};
use crate::{Error, Matrix, Result, Runner, require};

/// A cluster of this many genes is clustered again.
const LARGE_CLUSTER: usize = 1000;
const DRAWS_PER_GENE: usize = 50;
const MAX_DRAWS: usize = 1000;

/// The two groups of each deal, and the number of genes that it pooled.
pub struct Deals {
    pub mean: Column,
    pub variance: Column,
    pub other_mean: Column,
    pub other_variance: Column,
    pub genes: Column,
}

/// Noise for studies with too few samples to shuffle: genes of like expression pool their values, which are dealt at
/// random to two groups in the proportion of `first` samples to the rest.
pub fn pooled_noise(runner: &Runner, values: Matrix, first: usize, seed: u64) -> Result<Deals> {
    let samples = values.columns();
    require(0 < first && first < samples && values.rows() > 0, Error::Domain("noise needs genes and two groups"))?;
    let mut points = vec![0.0; values.rows() * samples];
    values.read(0..values.rows(), 1, &mut points);
    let mut pools = Vec::new();
    for (number, cluster) in (1..).zip(clusters::cluster(runner, &points, samples, seed, 0)?) {
        if cluster.len() >= LARGE_CLUSTER * samples {
            pools.extend(clusters::cluster(runner, &cluster, samples, seed, number)?);
        } else {
            pools.push(cluster);
        }
    }
    pools.retain(|pool| pool.len() > samples);
    let batches = |pool: &Vec<f64>| (pool.len() / samples).min(MAX_DRAWS / DRAWS_PER_GENE);
    let jobs: Vec<&Vec<f64>> = pools.iter().flat_map(|pool| std::iter::repeat_n(pool, batches(pool))).collect();
    let work = |(): &mut (), job: usize| {
        deal(jobs[job], jobs[job].len() / samples, first, &mut Draws::new(seed, [u32::MAX, job as u32]))
    };
    let mut fields = Fields::from(Array2::from(runner.map(jobs.len(), || (), work)?.concat()));
    let [mean, variance, other_mean, other_variance, genes] = [(); 5].map(|()| fields.column());
    Ok(Deals { mean, variance, other_mean, other_variance, genes })
}

fn deal(pool: &[f64], genes: usize, first: usize, draws: &mut Draws) -> Vec<[f64; 5]> {
    let centre = pool.iter().sum::<f64>() / pool.len() as f64;
    let mut deck: Vec<f64> = pool.iter().map(|value| value - centre).collect();
    let sums = |values: &[f64]| [crate::simd::sum_by(values, |x| x), crate::simd::sum_by(values, |x| x * x)];
    let (all, taken) = (sums(&deck), first * genes);
    let moments = |[sum, squares]: [f64; 2], count: usize| {
        [centre + sum / count as f64, (squares - sum * sum / count as f64).max(0.0) / (count - 1) as f64]
    };
    let once = |_| {
        draws.choose(&mut deck, taken);
        let own = sums(&deck[..taken]);
        let (first, second) = (moments(own, taken), moments([all[0] - own[0], all[1] - own[1]], pool.len() - taken));
        [first[0], first[1], second[0], second[1], genes as f64]
    };
    (0..DRAWS_PER_GENE).map(once).collect()
}

/// A random stream for one job, so that the number of threads cannot matter.
struct Draws(ChaCha8Rng);

impl Draws {
    fn new(seed: u64, job: [u32; 2]) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(u64::from(job[0]) << 32 | u64::from(job[1]));
        Self(generator)
    }

    /// Moves a random choice of `count` items to the front.
    fn choose<T>(&mut self, items: &mut [T], count: usize) {
        for i in 0..count {
            let step = (u64::from(self.0.next_u32()) * (items.len() - i) as u64) >> 32;
            items.swap(i, i + step as usize);
        }
    }
}
