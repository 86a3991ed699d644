//! The Mann-Whitney statistic of the values that are present.

use super::Scale;
use crate::fields::{Column, Fields};
use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::simd::sum_by;
use crate::{Matrix, Result, Runner, autovectorized};

pub struct UStatistics {
    /// Of the first group.
    pub u: Column,
    pub variance: Column,
    /// One if any values tie, and otherwise zero.
    pub tied: Column,
    pub first_size: Column,
    pub second_size: Column,
}

/// Leaves out each gene's NaN.
pub fn u_statistics(runner: &Runner, groups: [Matrix; 2]) -> Result<UStatistics> {
    let table = map_rows(runner, &groups, 5, Sorter::default, |sorter, _, values, results| {
        let (mut first, mut count) = (groups[0].columns(), values.len());
        if !Scale::Given.apply(values) {
            (first, count) = (values[..first].iter().filter(|value| !value.is_nan()).count(), 0);
            for position in 0..values.len() {
                values[count] = values[position];
                count += usize::from(!values[position].is_nan());
            }
        }
        let ties = sorter.rank(&mut values[..count]);
        let sum = autovectorized!(sum_by(&values[..first], |rank| rank));
        let (first, second) = (first as f64, (count - first) as f64);
        let u = sum - first * (first + 1.0) / 2.0;
        results.copy_from_slice(&[u, ties.variance_of_u(first, second), f64::from(ties.any()), first, second]);
    })?;
    let mut fields = Fields::from(table);
    let [u, variance, tied, first_size, second_size] = [(); 5].map(|()| fields.column());
    Ok(UStatistics { u, variance, tied, first_size, second_size })
}
