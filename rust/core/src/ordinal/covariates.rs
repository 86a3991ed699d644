//! Products with the covariates, which are in the samples' order, of amounts that are in each gene's own.

use ndarray::ArrayView2;

use crate::order::Sorter;
use crate::ranks::Scale;
use crate::simd::{Lanes, Simd};

/// This many sums run in registers at once.
const PANEL: usize = 4;

/// The order of the values of one vector of genes.
pub struct Ranking<S: Simd> {
    /// For each rank, one if it is the last of a run of equal values, and otherwise zero.
    pub ends: Vec<Lanes<S>>,
    /// For each rank and lane, where its sample lies among the flattened lanes.
    places: Vec<u32>,
    by_sample: Vec<Lanes<S>>,
    gene: Vec<f64>,
    sorter: Sorter,
}

impl<S: Simd> Ranking<S> {
    pub fn new(simd: S, samples: usize) -> Self {
        let (ends, places) = (Lanes::zeros(simd, samples), vec![0; samples * Lanes::<S>::WIDTH]);
        Self { by_sample: ends.clone(), ends, places, gene: Vec::new(), sorter: Sorter::default() }
    }

    /// Gives one for each gene that has no NaN. The others are taken as constant.
    pub fn sort(&mut self, values: &[Lanes<S>], scale: Scale) -> Lanes<S> {
        let (width, ends, mut complete) = (Lanes::<S>::WIDTH, Lanes::flatten_mut(&mut self.ends), values[0].like(1.0));
        for lane in 0..width {
            self.gene.clear();
            self.gene.extend(Lanes::flatten(values)[lane..].iter().step_by(width));
            if !scale.apply(&mut self.gene) {
                self.gene.fill(0.0);
                complete.values_mut()[lane] = 0.0;
            }
            let sorted = self.sorter.sort(&self.gene);
            for (rank, &(value, sample)) in sorted.iter().enumerate() {
                self.places[rank * width + lane] = sample * width as u32 + lane as u32;
                ends[rank * width + lane] = f64::from(sorted.get(rank + 1).is_none_or(|next| next.0 != value));
            }
        }
        complete
    }

    #[inline(always)]
    pub fn unsort(&self, by_rank: &[Lanes<S>], by_sample: &mut [Lanes<S>]) {
        scatter(&self.places, by_rank, by_sample);
    }
}

#[inline(always)]
fn scatter<S: Simd>(places: &[u32], by_rank: &[Lanes<S>], by_sample: &mut [Lanes<S>]) {
    let by_sample = Lanes::flatten_mut(by_sample);
    for (&place, &amount) in places.iter().zip(Lanes::flatten(by_rank)) {
        by_sample[place as usize] = amount;
    }
}

pub struct Covariates {
    pub samples: usize,
    pub count: usize,
    matrix: Vec<Vec<[f64; PANEL]>>,
    transposed: Vec<Vec<[f64; PANEL]>>,
}

impl Covariates {
    pub fn new(matrix: ArrayView2<f64>) -> Self {
        let panels = |matrix: ArrayView2<f64>| {
            let part = |first: usize, column| std::array::from_fn(|i| *matrix.get([first + i, column]).unwrap_or(&0.0));
            let panel = |first| (0..matrix.ncols()).map(|column| part(first, column)).collect();
            (0..matrix.nrows()).step_by(PANEL).map(panel).collect()
        };
        Self { samples: matrix.nrows(), count: matrix.ncols(), matrix: panels(matrix), transposed: panels(matrix.t()) }
    }

    /// Sets `by_rank` to `X slopes`.
    #[inline(always)]
    pub fn predict<S: Simd>(&self, ranking: &mut Ranking<S>, slopes: &[Lanes<S>], by_rank: &mut [Lanes<S>]) {
        multiply(&self.matrix, slopes, &mut ranking.by_sample);
        let by_sample = Lanes::flatten(&ranking.by_sample);
        for (&place, amount) in ranking.places.iter().zip(Lanes::flatten_mut(by_rank)) {
            *amount = by_sample[place as usize];
        }
    }

    /// Sets `totals` to `X' by_rank`.
    #[inline(always)]
    pub fn totals<S: Simd>(&self, ranking: &mut Ranking<S>, by_rank: &[Lanes<S>], totals: &mut [Lanes<S>]) {
        scatter(&ranking.places, by_rank, &mut ranking.by_sample);
        multiply(&self.transposed, &ranking.by_sample, totals);
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "plain loops of a fixed length keep the sums in registers")]
fn multiply<S: Simd>(panels: &[Vec<[f64; PANEL]>], vector: &[Lanes<S>], product: &mut [Lanes<S>]) {
    for (panel, part) in panels.iter().zip(product.chunks_mut(PANEL)) {
        let mut sums = [part[0].like(0.0); PANEL];
        for (column, factor) in panel.iter().zip(vector) {
            for i in 0..PANEL {
                sums[i] = factor.mul_add(column[i], sums[i]);
            }
        }
        for i in 0..PANEL {
            if let Some(entry) = part.get_mut(i) {
                *entry = sums[i];
            }
        }
    }
}
