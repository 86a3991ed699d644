//! K-means by moving one point at a time (Hartigan and Wong, 1979).

use super::Draws;
use crate::{Error, Result, Runner, autovectorized, require};

const CLUSTERS: usize = 15;
const STARTS: usize = 25;
const MAX_ROUNDS: usize = 45;
/// As in R, a start ends once its points have gone on trading between neighbours for this many sweeps. Expression is
/// so skewed that this is the usual end, so it shapes the clusters.
const MAX_SWEEPS: usize = 50;

/// The points of each cluster, from the best of several random starts. Points are `width` values, end to end.
pub(super) fn cluster(runner: &Runner, points: &[f64], width: usize, seed: u64, job: u32) -> Result<Vec<Vec<f64>>> {
    require(width <= 12, Error::Domain("genes are clustered only in small studies"))?;
    let assign = [assign::<4>, assign::<8>, assign::<12>][(width - 1) / 4];
    let mut clusters = vec![Vec::new(); CLUSTERS];
    for (point, own) in points.chunks_exact(width).zip(assign(runner, points, width, seed, job)?) {
        clusters[own].extend_from_slice(point);
    }
    Ok(clusters)
}

/// Each point's cluster. Points are padded with zeros to `N` values, which makes whole vectors.
fn assign<const N: usize>(runner: &Runner, points: &[f64], width: usize, seed: u64, job: u32) -> Result<Vec<usize>> {
    let padded = |point: &[f64]| std::array::from_fn(|i| point.get(i).copied().unwrap_or(0.0));
    let points: Vec<[f64; N]> = points.chunks_exact(width).map(padded).collect();
    let attempt = |(): &mut (), start: usize| {
        let mut state = State::new(&points, &mut Draws::new(seed, [job, start as u32]));
        autovectorized!(state.improve());
        let own: Vec<usize> = state.places.iter().map(|place| place.own.into()).collect();
        (points.iter().zip(&own).map(|(point, &own)| state.clusters[own].distance(point)).sum::<f64>(), own)
    };
    let best = runner.map(STARTS, || (), attempt)?.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    Ok(best.map_or(Vec::new(), |best| best.1))
}

struct Cluster<const N: usize> {
    centre: [f64; N],
    size: f64,
    /// By how much a point's squared distance counts when it leaves, and when it joins.
    leaving: f64,
    joining: f64,
    /// The length of the centre's path so far.
    travelled: f64,
}

impl<const N: usize> Cluster<N> {
    #[inline(always)]
    fn distance(&self, point: &[f64; N]) -> f64 {
        let mut sums = [0.0; 4];
        for i in 0..N {
            sums[i % 4] += (point[i] - self.centre[i]).powi(2);
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    }

    /// Adds the point or, with a `sign` of minus one, takes it out.
    #[inline(always)]
    fn shift(&mut self, point: &[f64; N], sign: f64) {
        self.size += sign;
        // The last point never leaves.
        self.leaving = if self.size > 1.0 { self.size / (self.size - 1.0) } else { 0.0 };
        self.joining = self.size / (self.size + 1.0);
        self.travelled += self.distance(point).sqrt() / self.size;
        for (centre, value) in self.centre.iter_mut().zip(point) {
            *centre += (value - *centre) * (sign / self.size);
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    own: u8,
    runner_up: u8,
    /// Until the two centres have travelled this far between them, the point need not be tried again.
    settled_until: f64,
}

struct State<'a, const N: usize> {
    points: &'a [[f64; N]],
    clusters: Vec<Cluster<N>>,
    places: Vec<Place>,
}

impl<'a, const N: usize> State<'a, N> {
    fn new(points: &'a [[f64; N]], draws: &mut Draws) -> Self {
        let (mut founders, count): (Vec<usize>, _) = ((0..points.len()).collect(), CLUSTERS.min(points.len()));
        draws.choose(&mut founders, count);
        founders.truncate(count);
        let found = |&i: &usize| Cluster { centre: points[i], size: 0.0, leaving: 1.0, joining: 1.0, travelled: 0.0 };
        let mut state = Self { points, clusters: founders.iter().map(found).collect(), places: Vec::new() };
        state.places =
            points.iter().map(|point| Place { own: state.cheapest(point, None), ..Place::default() }).collect();
        // Founders that are equal would otherwise leave a cluster empty.
        founders.iter().zip(0..).for_each(|(&i, cluster)| state.places[i].own = cluster);
        for (point, place) in points.iter().zip(&state.places) {
            state.clusters[usize::from(place.own)].shift(point, 1.0);
        }
        state
    }

    #[inline(always)]
    fn improve(&mut self) {
        for _ in 0..MAX_ROUNDS {
            let mut moved = false;
            for (i, point) in self.points.iter().enumerate() {
                self.places[i].runner_up = self.cheapest(point, Some(self.places[i].own));
                moved |= self.try_runner_up(i);
            }
            let mut sweeps = 0;
            while moved && sweeps < MAX_SWEEPS && self.sweep() {
                sweeps += 1;
            }
            if !moved || sweeps == MAX_SWEEPS {
                return;
            }
        }
    }

    /// Tries the points that may have come nearer to their runner-up, and says whether any moved.
    #[inline(always)]
    fn sweep(&mut self) -> bool {
        let mut moved = false;
        for i in 0..self.places.len() {
            let Place { own, runner_up, settled_until } = self.places[i];
            if self.clusters[usize::from(own)].travelled + self.clusters[usize::from(runner_up)].travelled
                > settled_until
            {
                moved |= self.try_runner_up(i);
            }
        }
        moved
    }

    /// The cluster that the point could join at the least cost.
    #[inline(always)]
    fn cheapest(&self, point: &[f64; N], other_than: Option<u8>) -> u8 {
        let mut best = (f64::INFINITY, 0);
        for (cluster, number) in self.clusters.iter().zip(0..) {
            let cost = cluster.distance(point) * cluster.joining;
            if cost < best.0 && Some(number) != other_than {
                best = (cost, number);
            }
        }
        best.1
    }

    #[inline(always)]
    fn try_runner_up(&mut self, i: usize) -> bool {
        let (point, place) = (&self.points[i], &mut self.places[i]);
        let Ok([from, to]) = self.clusters.get_disjoint_mut([place.own.into(), usize::from(place.runner_up)]) else {
            return false;
        };
        let margin = (to.distance(point) * to.joining).sqrt() - (from.distance(point) * from.leaving).sqrt();
        place.settled_until = from.travelled + to.travelled + margin.abs();
        if margin < 0.0 {
            from.shift(point, -1.0);
            to.shift(point, 1.0);
            (place.own, place.runner_up) = (place.runner_up, place.own);
        }
        margin < 0.0
    }
}
