//! Trimmed means of a vector of genes at once, by a sorting network.

use crate::simd::{Lanes, Simd};

/// Batcher's merge exchange (Knuth, volume 3, 5.2.2): fixed comparisons that sort any list of one length.
pub struct Network {
    pairs: Vec<(u32, u32)>,
}

impl Network {
    pub fn new(length: usize) -> Self {
        let (mut pairs, half) = (Vec::new(), length.next_power_of_two() / 2);
        let halvings =
            |from: usize| std::iter::successors(Some(from), |size| Some(size / 2)).take_while(|&size| size > 0);
        for bit in halvings(half) {
            let merges = halvings(half).take_while(|&size| size > bit).map(|size| (size - bit, bit));
            for (distance, wanted) in [(bit, 0)].into_iter().chain(merges) {
                let firsts = (0..length.saturating_sub(distance)).filter(|i| i & bit == wanted);
                pairs.extend(firsts.map(|i| (i as u32, (i + distance) as u32)));
            }
        }
        Self { pairs }
    }

    /// The mean without the outer `share` at each end, as R's `mean(trim =)`. Leaves `values` sorted.
    #[inline(always)]
    pub fn trimmed_mean<S: Simd>(&self, values: &mut [Lanes<S>], share: f64) -> Lanes<S> {
        for &(low, high) in &self.pairs {
            let (a, b) = (values[low as usize], values[high as usize]);
            (values[low as usize], values[high as usize]) = (a.min(b), a.max(b));
        }
        let dropped = (values.len() as f64 * share) as usize;
        Lanes::sum(&values[dropped..values.len() - dropped]) / (values.len() - 2 * dropped) as f64
    }
}

/// The trimmed mean of the squared distances of `sorted` values from `centre`. Overwrites the values.
#[inline(always)]
pub fn trimmed_variance<S: Simd>(sorted: &mut [Lanes<S>], centre: Lanes<S>, share: f64) -> Lanes<S> {
    let (count, mut total) = (sorted.len(), centre.like(0.0));
    for value in sorted.iter_mut() {
        total += (*value - centre).square();
        *value = total;
    }
    // The values nearest to the centre are neighbours, so no second sort is needed: their run has the least sum.
    let dropped = (count as f64 * share) as usize;
    let mut sums = [centre.like(0.0); 2];
    for (sum, length) in sums.iter_mut().zip([dropped, count - dropped]).filter(|run| run.1 > 0) {
        *sum = sorted[length - 1];
        for (&before, &last) in sorted.iter().zip(&sorted[length..]) {
            *sum = sum.min(last - before);
        }
    }
    (sums[1] - sums[0]) / (count - 2 * dropped) as f64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulp::Scalar;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_network_sorts_any_length(mut values in prop::collection::vec((0..50).prop_map(f64::from), 1..150)) {
            let mut lanes: Vec<_> = values.iter().map(|&value| Lanes::splat(Scalar, value)).collect();
            let mean = Network::new(values.len()).trimmed_mean(&mut lanes, 0.25).total();
            values.sort_by(f64::total_cmp);
            prop_assert_eq!(Lanes::flatten_mut(&mut lanes), &values[..]);
            let middle = &values[values.len() / 4..values.len() - values.len() / 4];
            prop_assert_eq!(mean, middle.iter().sum::<f64>() / middle.len() as f64);
            let mut squares: Vec<_> = lanes.iter().map(|&value| (value - mean).square()).collect();
            let slow = Network::new(values.len()).trimmed_mean(&mut squares, 0.25).total();
            prop_assert!((trimmed_variance(&mut lanes, Lanes::splat(Scalar, mean), 0.25).total() - slow).abs() < 1e-10);
        }
    }
}
