//! Exact p-values of genes with ties: the share of all labellings of the midranks that is as extreme.
//!
//! Statistics are doubled here, so that they are whole numbers.

use std::collections::HashMap;
use std::sync::Arc;

use super::null::{Null, Samples, cumulative_shares, subset_sums};
use crate::autovectorized;
use crate::order::Sorter;

/// Tables of signed ranks are kept for this many patterns of ties. Most genes differ only in their number of zeros.
const MAX_PATTERNS: usize = 64;

/// The null distribution given one gene's ties, and the room to work it out.
pub struct Conditional<'a> {
    null: &'a Null,
    sorter: Sorter,
    /// The lower and the upper values of a rank-sum test. The upper part is empty if it has no ties.
    parts: [Splits; 2],
    /// Of a signed-rank test: the chance of each doubled statistic or less.
    signed: Arc<[f64]>,
    patterns: HashMap<Vec<usize>, Arc<[f64]>>,
}

impl<'a> Conditional<'a> {
    pub fn new(null: &'a Null) -> Self {
        Self { null, sorter: Sorter::default(), parts: Default::default(), signed: [].into(), patterns: HashMap::new() }
    }

    /// As [`Null::pvalue`], but exact with ties too where the test is exact.
    pub fn pvalue(&mut self, scores: &[f64], excess: f64, variance: f64, tied: bool) -> f64 {
        if tied && variance > 0.0 && self.null.is_exact_with_ties() {
            self.condition_on(scores);
            return self.exact_pvalue(excess);
        }
        self.null.pvalue(excess, variance, tied)
    }

    /// Takes the ties of a gene: for groups from any values in its order, and for pairs from half their signed ranks.
    pub(crate) fn condition_on(&mut self, scores: &[f64]) {
        let Samples::Groups { first, second } = self.null.samples else {
            let mut ranks: Vec<usize> = scores.iter().map(|x| (4.0 * x.abs()) as usize).filter(|&x| x > 0).collect();
            ranks.sort_unstable();
            if self.patterns.len() == MAX_PATTERNS {
                self.patterns.clear();
            }
            let table = |ranks: &Vec<usize>| cumulative_shares(subset_sums(ranks.iter().copied())).into();
            self.signed = self.patterns.entry(ranks).or_insert_with_key(table).clone();
            return;
        };
        let runs: Vec<usize> = self.sorter.sort(scores).chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).collect();
        // Counting costs as the fourth power of a part's size, so the parts meet in the middle, unless the ties end
        // sooner. They mostly do, since the zeros come first.
        let (tied, mut count) = (runs.iter().rposition(|&run| run > 1).map_or(0, |last| last + 1), 0);
        let ([lower, upper], smaller) = (&mut self.parts, first.min(second));
        lower.clear();
        upper.clear();
        while count < tied && 2 * lower.size < scores.len() {
            lower.add_run(runs[count], smaller);
            count += 1;
        }
        if count < tied {
            runs[count..].iter().for_each(|&run| upper.add_run(run, smaller));
            upper.accumulate();
        }
    }

    /// The p-value of a statistic that lies `excess` above its mean, given those ties.
    pub(crate) fn exact_pvalue(&self, excess: f64) -> f64 {
        let (less, greater) = match self.null.samples {
            Samples::Groups { first, second } => {
                let (mean, all) = ((first * second) as f64, self.null.untied(first, second).total(first, second));
                let [own, other] = [excess, -excess].map(|excess| (mean + 2.0 * excess) as usize);
                (self.at_most(first, second, own) / all, self.at_most(second, first, other) / all)
            }
            Samples::Pairs(_) => {
                let tail = |excess: f64| self.signed[((self.signed.len() - 1) as f64 / 2.0 + 2.0 * excess) as usize];
                (tail(excess), tail(-excess))
            }
        };
        self.null.options.alternative.of_tails(less, greater)
    }

    /// The splits into groups of these sizes in which the first's doubled U is no more than `limit`.
    fn at_most(&self, first: usize, second: usize, limit: usize) -> f64 {
        let ([lower, upper], untied, mut total) = (&self.parts, self.null.untied(first, second), 0.0);
        for chosen in lower.size.saturating_sub(second)..=lower.size.min(first) {
            let (Row { start, ways }, others) = (&lower.rows[chosen], lower.size - chosen);
            let (a, b) = (first - chosen, second - others);
            // The first group's upper values beat all the second's lower ones.
            let Some(limit) = limit.checked_sub(2 * a * others + start) else { continue };
            let sums = (upper.size > 0).then(|| &upper.rows[a].ways);
            for (ways, left) in ways[*start..].iter().zip((0..=limit).rev()) {
                total +=
                    ways * sums.map_or_else(|| untied.at_most(a, b, left / 2), |sums| sums[left.min(sums.len() - 1)]);
            }
        }
        total
    }
}

/// For a run of sorted values, the ways to put each number of them in the first group.
#[derive(Default)]
struct Splits {
    size: usize,
    rows: Vec<Row>,
}

/// By doubled U, which is never below `start`.
#[derive(Default, Clone)]
struct Row {
    start: usize,
    ways: Vec<f64>,
}

impl Splits {
    fn clear(&mut self) {
        self.size = 0;
        self.rows.resize(self.rows.len().max(1), Row::default());
        self.rows.iter_mut().for_each(|row| row.ways.clear());
        self.rows[0].ways.push(1.0);
    }

    /// Adds so many equal values, above all the others. Splits with both sides above `smaller` are never needed.
    fn add_run(&mut self, run: usize, smaller: usize) {
        let (before, size) = (self.size, self.size + run);
        self.size = size;
        self.rows.resize(self.rows.len().max(size + 1), Row::default());
        for chosen in (1..=size).rev().filter(|&chosen| chosen.min(size - chosen) <= smaller) {
            let (earlier, [row, ..]) = self.rows.split_at_mut(chosen) else { unreachable!("the rows were extended") };
            let mut choices = 1.0;
            for joining in 1..=run.min(chosen) {
                choices *= (run + 1 - joining) as f64 / joining as f64;
                let Some(others) = before.checked_sub(chosen - joining) else { continue };
                // Each that joins beats the second group's earlier values, and ties with the rest of its run.
                let (source, gain) = (&earlier[chosen - joining], joining * (2 * others + run - joining));
                let start = source.start + gain;
                row.start = if row.ways.is_empty() { start } else { row.start.min(start) };
                row.ways.resize(row.ways.len().max(source.ways.len() + gain), 0.0);
                autovectorized!(for (ways, from) in row.ways[start..].iter_mut().zip(&source.ways[source.start..]) {
                    *ways += choices * from;
                });
            }
        }
    }

    fn accumulate(&mut self) {
        for Row { ways, .. } in &mut self.rows {
            (1..ways.len()).for_each(|u| ways[u] += ways[u - 1]);
        }
    }
}

/// For all groups up to two sizes, the number of splits of distinct values with each U or less.
pub(super) struct Untied {
    /// By the larger size and then the smaller: the number of splits, and the lower half of the symmetric table.
    tables: Vec<Vec<(f64, Vec<f64>)>>,
}

impl Untied {
    pub fn new(first: usize, second: usize) -> Self {
        let mut all = Self { tables: Vec::new() };
        for b in 0..=first.max(second) {
            all.tables.push(vec![(1.0, vec![1.0])]);
            for a in 1..=b.min(first).min(second) {
                // The highest value is in the second group, or else beats all of it.
                let ways =
                    |u: usize| all.at_most(a, b - 1, u) + u.checked_sub(b).map_or(0.0, |u| all.at_most(a - 1, b, u));
                let table = (all.total(a, b - 1) + all.total(a - 1, b), (0..=a * b / 2).map(ways).collect());
                all.tables[b].push(table);
            }
        }
        all
    }

    fn total(&self, a: usize, b: usize) -> f64 {
        self.tables[a.max(b)][a.min(b)].0
    }

    #[inline]
    fn at_most(&self, a: usize, b: usize, u: usize) -> f64 {
        let (total, lower) = &self.tables[a.max(b)][a.min(b)];
        lower.get(u).copied().unwrap_or_else(|| total - (a * b).checked_sub(u + 1).map_or(0.0, |mirror| lower[mirror]))
    }
}
