//! GSEA's running score (Subramanian et al., 2005). It goes down the ranked genes, rising by a member's share of the
//! set's weight and falling by equal steps at other genes, from zero to zero.

use super::Sets;
use crate::{Error, Result, require};

/// The extremes of each set's running score.
#[derive(Default)]
pub struct Walks {
    pub top: Vec<f64>,
    pub bottom: Vec<f64>,
    /// The members up to the top: the leading edge of a set that is up.
    pub before_top: Vec<u32>,
    /// The members after the bottom.
    pub after_bottom: Vec<u32>,
}

/// Genes are numbered by rank, and the members of each set ascend.
pub fn walk(sets: Sets, weights: &[f64]) -> Result<Walks> {
    sets.require_rows(weights.len())?;
    require(weights.iter().all(|w| w.is_finite() && *w >= 0.0), Error::Domain("weights must be finite, not negative"))?;
    require(sets.iter().all(|set| set.is_sorted_by(|a, b| a < b)), Error::Domain("a set's members must ascend"))?;
    let mut walks = Walks::default();
    for members in sets.iter() {
        let total: f64 = members.iter().map(|&gene| weights[gene as usize]).sum();
        let fall = fall(weights.len(), members.len());
        let (mut top, mut bottom, mut risen) = ((f64::NEG_INFINITY, 0), (f64::INFINITY, 0), 0.0);
        for (hits, &gene) in members.iter().enumerate() {
            let fallen = (gene as usize - hits) as f64 * fall;
            if risen - fallen < bottom.0 {
                bottom = (risen - fallen, members.len() - hits);
            }
            risen += if total > 0.0 { weights[gene as usize] / total } else { (members.len() as f64).recip() };
            if risen - fallen > top.0 {
                top = (risen - fallen, hits + 1);
            }
        }
        walks.top.push(top.0.max(0.0));
        walks.bottom.push(bottom.0.min(0.0));
        walks.before_top.push(top.1 as u32);
        walks.after_bottom.push(bottom.1 as u32);
    }
    Ok(walks)
}

/// The step down at a gene outside the set.
pub(super) fn fall(genes: usize, size: usize) -> f64 {
    ((genes - size).max(1) as f64).recip()
}

/// The extreme that is further from zero.
#[inline(always)]
pub(super) fn enrichment_score(top: f64, bottom: f64) -> f64 {
    if top > -bottom {
        top
    } else if top < -bottom {
        bottom
    } else {
        0.0
    }
}
