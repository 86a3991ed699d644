//! The neighbourhood of a place among points in rising order.

use std::ops::Range;

/// The least distance from `centre` within which there are enough points.
///
/// `last(first)` ends the shortest run of points from `first` that is enough, or lies past the points if none is. As a
/// run moves right, its reach to the left of `centre` shrinks and that to the right grows, so the best is where they cross.
pub(super) fn radius(x: &[f64], centre: f64, last: impl Fn(usize) -> usize) -> f64 {
    let left = |first: usize| centre - x[first];
    let right = |first: usize| x.get(last(first)).map_or(f64::INFINITY, |end| end - centre);
    let (mut crossing, mut best) = (0..x.len(), f64::INFINITY);
    while !crossing.is_empty() {
        let first = crossing.start.midpoint(crossing.end);
        let (left, right) = (left(first), right(first));
        best = best.min(left.max(right));
        crossing = if left > right { first + 1..crossing.end } else { crossing.start..first };
    }
    best
}

/// The points no further than `radius` from `centre`.
pub(super) fn within(x: &[f64], centre: f64, radius: f64) -> Range<usize> {
    x.partition_point(|&other| centre - other > radius)..x.partition_point(|&other| other - centre <= radius)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_radius_reaches_the_last_neighbour(x in prop::collection::vec(0..20u8, 1..40), centre in -5.0..25.0) {
            let mut x: Vec<f64> = x.into_iter().map(f64::from).collect();
            x.sort_by(f64::total_cmp);
            let mut distances: Vec<f64> = x.iter().map(|x| f64::abs(x - centre)).collect();
            distances.sort_by(f64::total_cmp);
            for (others, &distance) in distances.iter().enumerate() {
                prop_assert_eq!(radius(&x, centre, |first| first + others), distance);
                prop_assert_eq!(within(&x, centre, distance).len(), distances.partition_point(|&d| d <= distance));
            }
        }
    }
}
