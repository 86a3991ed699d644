//! Order statistics without a sort.

use super::buckets::Buckets;
use crate::autovectorized;

/// Finds order statistics. It keeps its buffers, so reuse it.
#[derive(Default)]
pub struct Selector {
    buckets: Buckets,
    members: Vec<f64>,
}

impl Selector {
    /// The values that would stand at `positions`, from zero, once sorted.
    pub fn select<const N: usize>(&mut self, values: &[f64], positions: [usize; N]) -> [f64; N] {
        self.buckets.fill(values, (values.len() / 4).min(2048));
        let mut gathered = None;
        positions.map(|mut position| {
            let mut bucket = 0;
            while position >= self.buckets.sizes[bucket] as usize {
                position -= self.buckets.sizes[bucket] as usize;
                bucket += 1;
            }
            if gathered.replace(bucket) != Some(bucket) {
                self.gather(values, bucket as u32);
            }
            *self.members.select_nth_unstable_by(position, f64::total_cmp).1
        })
    }

    /// As R's default `quantile`; NaN for no values.
    pub fn quantile(&mut self, values: &[f64], probability: f64) -> f64 {
        let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
        let position = probability.clamp(0.0, 1.0) * last as f64;
        let [low, high] = self.select(values, [position.floor() as usize, position.ceil() as usize]);
        if low == high { low } else { (1.0 - position.fract()) * low + position.fract() * high }
    }

    pub fn median(&mut self, values: &[f64]) -> f64 {
        self.quantile(values, 0.5)
    }

    fn gather(&mut self, values: &[f64], bucket: u32) {
        const STRIDE: usize = 16;
        let Self { buckets, members } = self;
        members.clear();
        let mut take = |keys: &[u32], values: &[f64]| {
            members.extend(keys.iter().zip(values).filter(|(key, _)| **key == bucket).map(|(_, value)| value));
        };
        let (whole, rest) = buckets.keys.as_chunks::<STRIDE>();
        autovectorized!(for (keys, values) in whole.iter().zip(values.chunks_exact(STRIDE)) {
            if keys.iter().fold(false, |found, &key| found | (key == bucket)) {
                take(keys, values);
            }
        });
        take(rest, &values[whole.len() * STRIDE..]);
    }
}
