//! Sorting, ranking and order statistics in about linear time, by first spreading the values over ordered buckets.
//!
//! Values must not be NaN: nothing panics if they are, but the results mean nothing.

mod buckets;
mod select;
mod sort;
mod standing;

pub use select::Selector;
pub use sort::{Sorter, Ties};
pub use standing::Standing;

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Lists with many ties, or of every magnitude, or crowded beside an outlier.
    pub(crate) fn awkward_values() -> impl Strategy<Value = Vec<f64>> {
        use prop::num::f64::{INFINITE, NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
        let list = |values: BoxedStrategy<f64>| prop::collection::vec(values, 1..300);
        prop_oneof![
            list((0..6).prop_map(f64::from).boxed()),
            list((-5.0..5.0).boxed()),
            list((-300..300).prop_map(f64::from).boxed()),
            list(prop_oneof![40 => (0..9).prop_map(f64::from), 1 => Just(2.5), 1 => Just(1e-300)].boxed()),
            list((POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO | INFINITE).boxed()),
            list(prop_oneof![30 => 1.0..1.000_000_1, 5 => Just(0.0), 1 => Just(-0.0), 1 => Just(1e300)].boxed()),
        ]
    }

    #[test]
    fn a_long_constant_list_has_no_spread() {
        let count = 1_000_003;
        assert_eq!(Sorter::default().rank(&mut vec![0.1; count]).spread(count), 0.0);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn ranks_agree_with_counting(lists in prop::collection::vec(awkward_values(), 3)) {
            let mut sorter = Sorter::default();
            for values in lists {
                let count = |keep: &dyn Fn(f64) -> bool| values.iter().filter(|&&other| keep(other)).count() as f64;
                let mut ranks = values.clone();
                let ties = sorter.rank(&mut ranks);
                let mut excess = 0.0;
                for (&value, rank) in values.iter().zip(ranks) {
                    let equal = count(&|other| other == value);
                    prop_assert_eq!(rank, count(&|other| other < value) + (equal + 1.0) / 2.0);
                    excess += equal * equal - 1.0;
                }
                prop_assert_eq!(ties.excess, excess);
            }
        }

        #[test]
        fn sorting_agrees_with_a_stable_sort(values in awkward_values()) {
            let mut expected: Vec<_> = values.iter().copied().zip(0..).collect();
            expected.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap());
            let mut sorter = Sorter::default();
            prop_assert_eq!(sorter.sort(&values), expected);
        }

        #[test]
        fn nan_leaves_positions_inside_the_list(mut values in awkward_values(), step in 1..9usize) {
            values.iter_mut().step_by(step).for_each(|value| *value = f64::NAN);
            let mut sorter = Sorter::default();
            prop_assert!(sorter.sort(&values).iter().all(|entry| (entry.1 as usize) < values.len()));
        }

        #[test]
        fn selection_agrees_with_sorting(values in awkward_values(), first: prop::sample::Index, second: prop::sample::Index) {
            let positions = [first.index(values.len()), second.index(values.len())];
            let mut sorted = values.clone();
            sorted.sort_by(f64::total_cmp);
            prop_assert_eq!(Selector::default().select(&values, positions), positions.map(|i| sorted[i]));
        }
    }
}
