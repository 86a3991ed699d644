//! Corrections for the number of genes tested, as R's `p.adjust`.

use crate::order::Sorter;

#[derive(Clone, Copy, Debug)]
pub enum Correction {
    BenjaminiHochberg,
    BenjaminiYekutieli,
    Holm,
    Bonferroni,
}

/// Adjusts `pvalues` in place. NaN marks an untested gene: it stays NaN and is not counted.
///
/// ```
/// use foldwise_core::{adjust::{Correction, adjust}, order::Sorter};
///
/// let mut pvalues = [0.01, 0.04];
/// adjust(&mut pvalues, Correction::BenjaminiHochberg, &mut Sorter::default());
/// assert_eq!(pvalues, [0.02, 0.04]);
/// ```
pub fn adjust(pvalues: &mut [f64], correction: Correction, sorter: &mut Sorter) {
    let mut tested: Vec<f64> = pvalues.iter().copied().filter(|p| !p.is_nan()).collect();
    let count = tested.len() as f64;
    let mut step_up = |tested: &mut [f64], factor: f64| {
        let mut least = 1f64;
        for (below, &(p, position)) in sorter.sort(tested).iter().enumerate().rev() {
            least = least.min(factor / (below + 1) as f64 * p);
            tested[position as usize] = least;
        }
    };
    match correction {
        Correction::BenjaminiHochberg => step_up(&mut tested, count),
        Correction::BenjaminiYekutieli => {
            let harmonic: f64 = (1..=tested.len()).map(|i| 1.0 / i as f64).sum();
            step_up(&mut tested, harmonic * count);
        }
        Correction::Holm => {
            let mut most = 0f64;
            for (below, &(p, position)) in sorter.sort(&tested).iter().enumerate() {
                most = most.max((count - below as f64) * p);
                tested[position as usize] = most.min(1.0);
            }
        }
        Correction::Bonferroni => tested.iter_mut().for_each(|p| *p = (*p * count).min(1.0)),
    }
    pvalues.iter_mut().filter(|p| !p.is_nan()).zip(tested).for_each(|(p, adjusted)| *p = adjusted);
}
