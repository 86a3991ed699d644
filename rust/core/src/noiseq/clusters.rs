//! K-means by moving one point at a time (Hartigan and Wong, 1979).

use super::Draws;
use crate::{Result, Runner};

const CLUSTERS: usize = 15;
const STARTS: usize = 25;
const MOST_ROUNDS: usize = 45;
/// As in R, a start ends once its points have gone on trading between neighbours for this many sweeps. Expression is
/// so skewed that this is the usual end, so it shapes the clusters.
const MOST_SWEEPS: usize = 50;

/// The points of each cluster, from the best of several random starts. Points are `width` values, end to end.
pub(super) fn cluster(runner: &Runner, points: &[f64], width: usize, seed: u64, job: u32) -> Result<Vec<Vec<f64>>> {
    let attempt = |(): &mut (), start: usize| {
        let mut state = State::new(points, width, &mut Draws::new(seed, [job, start as u32]));
        state.improve();
        ((0..state.own.len()).map(|i| state.distance(i, state.own[i])).sum::<f64>(), state.own)
    };
    let best = runner.map(STARTS, || (), attempt)?.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    let mut clusters = vec![Vec::new(); CLUSTERS];
    for (point, own) in points.chunks_exact(width).zip(best.map_or(Vec::new(), |best| best.1)) {
        clusters[own].extend_from_slice(point);
    }
    Ok(clusters)
}

struct State<'a> {
    points: &'a [f64],
    width: usize,
    centres: Vec<f64>,
    sizes: Vec<f64>,
    /// By how much a point's squared distance counts when it leaves, and when it joins, each cluster.
    factors: Vec<[f64; 2]>,
    own: Vec<usize>,
    runner_up: Vec<usize>,
}

impl<'a> State<'a> {
    fn new(points: &'a [f64], width: usize, draws: &mut Draws) -> Self {
        let count = points.len() / width;
        let (mut founders, clusters): (Vec<usize>, _) = ((0..count).collect(), CLUSTERS.min(count));
        draws.choose(&mut founders, clusters);
        founders.truncate(clusters);
        let centres = founders.iter().flat_map(|&i| &points[i * width..][..width]).copied().collect();
        let (sizes, factors) = (vec![0.0; clusters], vec![[1.0; 2]; clusters]);
        let mut state = Self { points, width, centres, sizes, factors, own: vec![0; count], runner_up: vec![0; count] };
        state.own = (0..count).map(|i| state.cheapest(i, None)).collect();
        // Founders that are equal would otherwise leave a cluster empty.
        founders.iter().enumerate().for_each(|(cluster, &i)| state.own[i] = cluster);
        (0..count).for_each(|i| state.shift(i, state.own[i], 1.0));
        state
    }

    fn improve(&mut self) {
        for _ in 0..MOST_ROUNDS {
            let mut moved = false;
            for i in 0..self.own.len() {
                self.runner_up[i] = self.cheapest(i, Some(self.own[i]));
                moved |= self.try_runner_up(i);
            }
            let mut sweep = |_| (0..self.own.len()).fold(false, |moved, i| moved | self.try_runner_up(i));
            if !moved || (0..MOST_SWEEPS).all(&mut sweep) {
                return;
            }
        }
    }

    /// The cluster that the point could join at the least cost.
    fn cheapest(&self, point: usize, other_than: Option<usize>) -> usize {
        let others = (0..self.sizes.len()).filter(|&cluster| Some(cluster) != other_than);
        let costs = others.map(|cluster| (self.distance(point, cluster) * self.factors[cluster][1], cluster));
        costs.fold((f64::INFINITY, 0), |best, next| if next.0 < best.0 { next } else { best }).1
    }

    #[inline(always)]
    fn try_runner_up(&mut self, point: usize) -> bool {
        let (from, to) = (self.own[point], self.runner_up[point]);
        let gains = self.distance(point, to) * self.factors[to][1] < self.distance(point, from) * self.factors[from][0];
        if gains {
            self.shift(point, from, -1.0);
            self.shift(point, to, 1.0);
            (self.own[point], self.runner_up[point]) = (to, from);
        }
        gains
    }

    /// Adds the point to a cluster or, with a `sign` of minus one, takes it out.
    fn shift(&mut self, point: usize, cluster: usize, sign: f64) {
        let size = self.sizes[cluster] + sign;
        // A cluster's last point never leaves.
        self.factors[cluster] = [if size > 1.0 { size / (size - 1.0) } else { 0.0 }, size / (size + 1.0)];
        self.sizes[cluster] = size;
        let centre = &mut self.centres[cluster * self.width..][..self.width];
        for (centre, value) in centre.iter_mut().zip(&self.points[point * self.width..]) {
            *centre += (value - *centre) * (sign / size);
        }
    }

    #[inline(always)]
    fn distance(&self, point: usize, cluster: usize) -> f64 {
        let (point, centre) = (&self.points[point * self.width..], &self.centres[cluster * self.width..]);
        point[..self.width].iter().zip(&centre[..self.width]).map(|(a, b)| (a - b) * (a - b)).sum()
    }
}
