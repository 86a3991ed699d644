//! The Mann-Whitney statistic of the values that are present.

use ndarray::Array2;

use super::Scale;
use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::simd::sum_by;
use crate::{Matrix, Result, Runner, autovectorized};

/// Leaves out each gene's NaN. The columns of the result are the first group's U, its null variance, whether any values
/// tie (one or zero), and the sizes of the two groups.
pub fn u_statistics(runner: &Runner, groups: [Matrix; 2]) -> Result<Array2<f64>> {
    map_rows(runner, &groups, 5, Sorter::default, |sorter, _, values, results| {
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
    })
}
