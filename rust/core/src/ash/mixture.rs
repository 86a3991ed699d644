//! The weights of a mixture by maximum likelihood, by sequential quadratic programming (Kim et al., 2020).
//!
//! With the sum of the weights subtracted from the mean log likelihood, they need only be held positive: at the
//! maximum they add up to one.

use crate::simd::{Function, apply, dot, extremes, sum_by};
use crate::{Result, Runner, autovectorized};

/// The rows of a block stay in the cache while every pair of columns is multiplied.
const BLOCK: usize = 512;
const EM_STEPS: usize = 5;
const MAX_STEPS: usize = 200;
/// The steepest ascent that is left bounds how far the mean log likelihood is from its maximum.
const TOLERANCE: f64 = 1e-9;
/// Neighbouring components are nearly collinear.
const RIDGE: f64 = 1e-10;
/// A step may cut no gene's likelihood by more than this share, since Newton's method is slow to come back from zero.
const MAX_LOSS: f64 = 0.9;

/// Each column has every gene's likelihood under one component. `pseudogenes` more belong to the first for certain.
pub fn fit(runner: &Runner, columns: &[Vec<f64>], pseudogenes: f64) -> Result<Vec<f64>> {
    let (size, total) = (columns.len(), columns[0].len() as f64 + pseudogenes);
    let mut weights = vec![(size as f64).recip(); size];
    for step in 0..MAX_STEPS {
        let mixed = mix(columns, &weights);
        let (mut ascent, mut curvature) = derivatives(runner, columns, &mixed, step >= EM_STEPS)?;
        ascent[0] += pseudogenes / weights[0];
        curvature[0] += pseudogenes / weights[0].powi(2);
        ascent.iter_mut().for_each(|slope| *slope = *slope / total - 1.0);
        curvature.iter_mut().for_each(|entry| *entry /= total);
        if step < EM_STEPS {
            weights.iter_mut().zip(&ascent).for_each(|(weight, slope)| *weight *= slope + 1.0);
            continue;
        }
        if weights.iter().zip(&ascent).all(|(&weight, &slope)| slope.max(-slope * weight) < TOLERANCE) {
            break;
        }
        (0..size).for_each(|k| curvature[k * size + k] += RIDGE * (1.0 + curvature[k * size + k]));
        let linear: Vec<f64> = (0..size).map(|k| ascent[k] + dot(&weights, &curvature[k * size..])).collect();
        let goal = nonnegative_maximum(&curvature, &linear);
        let change: Vec<f64> = goal.iter().zip(&weights).map(|(goal, weight)| goal - weight).collect();
        let growth: Vec<f64> = mix(columns, &change).iter().zip(&mixed).map(|(change, now)| change / now).collect();
        let null_growth = change[0] / weights[0];
        let gain = |length: f64| {
            let mut logs: Vec<f64> = growth.iter().map(|growth| length.mul_add(*growth, 1.0)).collect();
            apply(Function::Ln, &mut logs);
            let likelihood = sum_by(&logs, |ln| ln) + pseudogenes * (length * null_growth).ln_1p();
            likelihood / total - length * sum_by(&change, |change| change)
        };
        let longest = MAX_LOSS / (-extremes(&growth).0).max(-null_growth).max(MAX_LOSS);
        let mut lengths = (0..30).map(|halvings| longest / 2f64.powi(halvings));
        let Some(length) = lengths.find(|&length| gain(length) > 0.01 * length * dot(&ascent, &change).max(0.0)) else {
            break;
        };
        weights.iter_mut().zip(&change).for_each(|(weight, change)| *weight += length * change);
    }
    let sum = sum_by(&weights, |weight| weight);
    Ok(weights.iter().map(|weight| weight / sum).collect())
}

fn mix(columns: &[Vec<f64>], weights: &[f64]) -> Vec<f64> {
    let mut mixed = vec![0.0; columns[0].len()];
    for (column, &weight) in columns.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
        autovectorized!(for (sum, likelihood) in mixed.iter_mut().zip(column) {
            *sum += weight * likelihood;
        });
    }
    mixed
}

/// The gradient of the log likelihood and, if `second`, minus its Hessian.
fn derivatives(runner: &Runner, columns: &[Vec<f64>], mixed: &[f64], second: bool) -> Result<(Vec<f64>, Vec<f64>)> {
    let size = columns.len();
    let blocks = runner.map(
        mixed.len().div_ceil(BLOCK),
        || vec![[0.0; BLOCK]; size],
        |ratios, block| {
            let (mut sums, mixed) = (vec![0.0; size + size * size], &mixed[block * BLOCK..]);
            let rows = mixed.len().min(BLOCK);
            autovectorized!(for k in 0..size {
                for ((ratio, likelihood), mixed) in ratios[k].iter_mut().zip(&columns[k][block * BLOCK..]).zip(mixed) {
                    // Products of anything smaller would be subnormal, and slow.
                    *ratio = if *likelihood > 1e-150 { *likelihood } else { 0.0 } / mixed;
                }
                sums[k] = sum_by(&ratios[k][..rows], |ratio| ratio);
                for other in (0..=k).filter(|_| second) {
                    let product = dot(&ratios[k][..rows], &ratios[other]);
                    (sums[size + k * size + other], sums[size + other * size + k]) = (product, product);
                }
            });
            sums
        },
    )?;
    let mut gradient: Vec<f64> = (0..size + size * size).map(|i| blocks.iter().map(|sums| sums[i]).sum()).collect();
    let hessian = gradient.split_off(size);
    Ok((gradient, hessian))
}

/// Maximises `linear · x - x' curvature x / 2` over `x >= 0`, by the active sets of Lawson and Hanson (1974).
fn nonnegative_maximum(curvature: &[f64], linear: &[f64]) -> Vec<f64> {
    let size = linear.len();
    let (mut x, mut free) = (vec![0.0; size], Vec::new());
    for _ in 0..10 * size {
        let slopes = (0..size).filter(|k| !free.contains(k)).map(|k| (k, linear[k] - dot(&x, &curvature[k * size..])));
        match slopes.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((k, slope)) if slope > TOLERANCE / 10.0 => free.push(k),
            _ => break,
        }
        loop {
            let goal = solve(curvature, linear, &free);
            let walls = free.iter().zip(&goal).filter(|(_, goal)| **goal < 0.0);
            let wall = walls.map(|(&k, goal)| (k, x[k] / (x[k] - goal))).min_by(|a, b| a.1.total_cmp(&b.1));
            for (&k, goal) in free.iter().zip(&goal) {
                x[k] = (x[k] + wall.map_or(1.0, |(_, length)| length) * (goal - x[k])).max(0.0);
            }
            let Some((stopped, _)) = wall else { break };
            x[stopped] = 0.0;
            free.retain(|&k| k != stopped);
        }
    }
    x
}

/// Solves the `free` rows and columns of a positive definite system, which needs no pivoting.
fn solve(matrix: &[f64], right: &[f64], free: &[usize]) -> Vec<f64> {
    let row = |&i: &usize| free.iter().map(|&j| matrix[i * right.len() + j]).chain([right[i]]).collect();
    let mut rows: Vec<Vec<f64>> = free.iter().map(row).collect();
    for step in 0..free.len() {
        let pivot: Vec<f64> = rows[step].iter().map(|entry| entry / rows[step][step]).collect();
        for row in &mut rows {
            let factor = row[step];
            row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
        rows[step] = pivot;
    }
    rows.iter().map(|row| row[free.len()]).collect()
}
