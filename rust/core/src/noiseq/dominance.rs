//! Counting the points that lie below and to the left of others.

use crate::order::Sorter;
use crate::{Error, Result, require};

/// For each of `points`, how many of `noise` exceed it in neither level nor value. Levels are small whole numbers.
pub fn dominated(points: (&[u32], &[f64]), noise: (&[u32], &[f64])) -> Result<Vec<f64>> {
    require(
        points.0.len() == points.1.len() && noise.0.len() == noise.1.len(),
        Error::Shape("each level needs a value"),
    )?;
    let top = points.0.iter().max().map_or(0, |&level| level as usize + 1);
    // A Fenwick tree of the levels of the noise seen so far.
    let (mut tree, mut counts) = (vec![0u32; top + 1], vec![0.0; points.0.len()]);
    let mut sorter = Sorter::default();
    let mut rising = sorter.sort(noise.1).iter().peekable();
    for &(value, point) in Sorter::default().sort(points.1) {
        while let Some(&(_, seen)) = rising.next_if(|other| other.0 <= value) {
            let mut node = noise.0[seen as usize] as usize + 1;
            while node <= top {
                tree[node] += 1;
                node += 1 << node.trailing_zeros();
            }
        }
        let mut node = points.0[point as usize] as usize + 1;
        while node > 0 {
            counts[point as usize] += f64::from(tree[node]);
            node &= node - 1;
        }
    }
    Ok(counts)
}
