//! Independent filtering (Bourgon, Gentleman and Huber, 2010): how many calls are left above each mean count.

use crate::adjust::Correction;
use crate::order::Sorter;
use crate::{Error, Result, require};

/// For each of the rising `cutoffs`, the number of adjusted p-values below `level` among genes whose mean reaches it.
///
/// Only p-values below the level can be called, so they alone are sorted, once.
pub fn rejections_by_cutoff(
    pvalues: &[f64],
    means: &[f64],
    cutoffs: &[f64],
    correction: Correction,
    level: f64,
) -> Result<Vec<usize>> {
    require(pvalues.len() == means.len(), Error::Shape("each gene needs a mean"))?;
    let (mut tested, mut small, mut their_means) = (vec![0usize; cutoffs.len() + 1], Vec::new(), Vec::new());
    for (&p, &mean) in pvalues.iter().zip(means).filter(|(p, _)| !p.is_nan()) {
        tested[cutoffs.partition_point(|&cutoff| cutoff <= mean)] += 1;
        if p < level {
            small.push(p);
            their_means.push(mean);
        }
    }
    let sorted: Vec<_> = Sorter::default().sort(&small).iter().map(|&(p, i)| (p, their_means[i as usize])).collect();
    let calls = cutoffs.iter().enumerate().map(|(position, &cutoff)| {
        let count: usize = tested[position + 1..].iter().sum();
        let step_up = |factor: f64| {
            let (mut rank, mut calls) = (0u32, 0);
            for &(p, mean) in &sorted {
                rank += u32::from(mean >= cutoff);
                calls = if (mean >= cutoff) & (factor * p < level * f64::from(rank)) { rank } else { calls };
            }
            calls as usize
        };
        let passing = sorted.iter().filter(|gene| gene.1 >= cutoff).map(|gene| gene.0).enumerate();
        match correction {
            Correction::BenjaminiHochberg => step_up(count as f64),
            Correction::BenjaminiYekutieli => step_up((1..=count).map(|i| count as f64 / i as f64).sum()),
            Correction::Holm => passing.take_while(|(below, p)| (count - below) as f64 * p < level).count(),
            Correction::Bonferroni => passing.take_while(|(_, p)| count as f64 * p < level).count(),
        }
    });
    Ok(calls.collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::adjust::Correction::*;
    use crate::adjust::adjust;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn calls_agree_with_adjusting_each_subset(
            genes in prop::collection::vec((prop_oneof![0.0..0.02, 0.0..1.0, Just(f64::NAN)], (0..9).prop_map(f64::from)), 0..60),
            correction in prop::sample::select(vec![BenjaminiHochberg, BenjaminiYekutieli, Holm, Bonferroni]),
        ) {
            let ((pvalues, means), cutoffs): ((Vec<_>, Vec<_>), _) = (genes.iter().copied().unzip(), [0.0, 2.0, 2.0, 6.5]);
            let slow = cutoffs.map(|cutoff| {
                let mut kept: Vec<f64> = genes.iter().filter(|gene| gene.1 >= cutoff).map(|gene| gene.0).collect();
                adjust(&mut kept, correction, &mut Sorter::default());
                kept.iter().filter(|&&p| p < 0.1).count()
            });
            prop_assert_eq!(rejections_by_cutoff(&pvalues, &means, &cutoffs, correction, 0.1)?, slow);
        }
    }
}
