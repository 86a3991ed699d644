//! A cheap map from values to buckets that never puts a larger value in an earlier bucket.

use crate::autovectorized;
use crate::simd::extremes;

#[derive(Default)]
pub(super) struct Buckets {
    /// The bucket of each value.
    pub keys: Vec<u32>,
    /// The number of values in each bucket.
    pub sizes: Vec<u32>,
    /// How many values reached each value's bucket before it.
    pub arrivals: Vec<u32>,
}

impl Buckets {
    /// Spreads `values` over at most `count` buckets, and one more for zero.
    ///
    /// The leading bits of a float grow as its logarithm, which suits expression values. Where some are negative, all
    /// are moved into one octave, in which the bits grow linearly.
    pub fn fill(&mut self, values: &[f64], count: usize) {
        let keys = &mut self.keys;
        keys.resize(values.len(), 0);
        let used = autovectorized!({
            let (least, most) = extremes(values);
            let offset = if least < 0.0 { most.abs() - 2.0 * least } else { 0.0 };
            let (mut below_lowest, mut highest) = (u32::MAX, 0);
            for (key, &value) in keys.iter_mut().zip(values) {
                *key = if offset.is_finite() { ((value + offset).to_bits() >> 32) as u32 & (u32::MAX >> 1) } else { 0 };
                below_lowest = below_lowest.min(key.wrapping_sub(1));
                highest = highest.max(*key);
            }
            let span = highest.saturating_sub(below_lowest);
            // In fixed point, and rounded up so that only zero falls in the first bucket.
            let slope = (((count.clamp(2, 1 << 24) as u64) << 32) / u64::from(span.max(1))).min(u32::MAX.into()) as u32;
            let bucket = |above: u32| ((u64::from(above) * u64::from(slope) + u64::from(u32::MAX)) >> 32) as u32;
            for key in keys.iter_mut() {
                *key = bucket(key.saturating_sub(below_lowest));
            }
            bucket(span) as usize + 1
        });
        self.count(used);
    }

    /// Gives each whole number from the least to the greatest a bucket of its own, if the values are all whole and
    /// `most` buckets are enough. Returns whether it did.
    pub fn fill_whole(&mut self, values: &[f64], most: usize) -> bool {
        /// Adding this to a small whole number puts it in the low bits of the sum, and rounds any other.
        const SHIFT: f64 = (3u64 << 51) as f64;
        let keys = &mut self.keys;
        keys.resize(values.len(), 0);
        let used = autovectorized!({
            let all_whole = |values: &[f64]| values.iter().fold(true, |all, &x| all & (x + SHIFT - SHIFT == x));
            // Most other lists show it at once.
            if !all_whole(&values[..values.len().min(16)]) || !all_whole(values) {
                return None;
            }
            let (least, greatest) = extremes(values);
            (greatest - least < most as f64 && greatest.abs() < SHIFT / 4.0).then_some(())?;
            keys.iter_mut().zip(values).for_each(|(key, value)| *key = (value - least + SHIFT).to_bits() as u32);
            Some((greatest - least) as usize + 1)
        });
        used.map(|used| self.count(used)).is_some()
    }

    fn count(&mut self, used: usize) {
        self.sizes.clear();
        self.sizes.resize(used, 0);
        self.arrivals.resize(self.keys.len(), 0);
        let sizes = &mut self.sizes[..];
        for (&key, arrival) in self.keys.iter().zip(&mut self.arrivals) {
            *arrival = sizes[key as usize];
            sizes[key as usize] = *arrival + 1;
        }
    }
}
