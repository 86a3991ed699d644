//! How sets overlap with a list of genes, and with each other.

use libm::lgamma;

use super::Sets;
use crate::{Error, Result, require};

/// For each set, the chance of as many `hits` or more among `listed` genes drawn from `universe`.
pub fn hypergeometric(hits: &[usize], sizes: &[usize], listed: usize, universe: usize) -> Result<Vec<f64>> {
    let possible = |(&hits, &size): (&usize, &usize)| hits <= size.min(listed) && size + listed <= universe + hits;
    require(hits.len() == sizes.len() && hits.iter().zip(sizes).all(possible), Error::Domain("impossible overlap"))?;
    let (listed, universe) = (listed as f64, universe as f64);
    let tail = |(&hits, &size): (&usize, &usize)| {
        let (hits, size) = (hits as f64, size as f64);
        // Sums run away from the mean, where the terms fall.
        if hits * universe > size * listed {
            falling_tail(hits, size, listed, universe)
        } else {
            1.0 - falling_tail(size - hits + 1.0, size, universe - listed, universe)
        }
    };
    Ok(hits.iter().zip(sizes).map(tail).collect())
}

fn falling_tail(mut hits: f64, size: f64, listed: f64, universe: f64) -> f64 {
    if hits > size.min(listed) {
        return 0.0;
    }
    let ln_choose = |n: f64, k: f64| lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0);
    let ln_first = ln_choose(listed, hits) + ln_choose(universe - listed, size - hits) - ln_choose(universe, size);
    let (mut term, mut sum) = (1.0, 0.0);
    while term > sum * f64::EPSILON {
        sum += term;
        term *= (size - hits) * (listed - hits) / ((hits + 1.0) * (universe - listed - size + hits + 1.0));
        hits += 1.0;
    }
    (ln_first.exp() * sum).min(1.0)
}

/// The head of each set's group. In `order`, a set joins the head with which it shares most, or becomes a head.
///
/// To join, it must share half of its genes, or half of the geometric mean of the two sizes if the head is smaller.
pub fn group(sets: Sets, order: &[usize]) -> Result<Vec<usize>> {
    require(order.iter().all(|&set| set < sets.count()), Error::Domain("the order names an unknown set"))?;
    let mut heads: Vec<usize> = (0..sets.count()).collect();
    let mut heads_with = vec![Vec::new(); sets.universe];
    let (mut shared, mut met) = (vec![0_usize; order.len()], Vec::new());
    for (rank, &set) in order.iter().enumerate() {
        let members = sets.members(set);
        for &head in members.iter().flat_map(|&gene| &heads_with[gene as usize]) {
            if shared[head] == 0 {
                met.push(head);
            }
            shared[head] += 1;
        }
        let candidates = met.drain(..).filter_map(|head: usize| {
            let (count, smaller) = (std::mem::take(&mut shared[head]), sets.members(order[head]).len());
            (4 * count * count >= members.len() * smaller.min(members.len())).then_some((usize::MAX - count, head))
        });
        match candidates.min() {
            Some((_, head)) => heads[set] = order[head],
            None => members.iter().for_each(|&gene| heads_with[gene as usize].push(rank)),
        }
    }
    Ok(heads)
}
