//! Tests of independent groups, within blocks or not: rank-sum, van Elteren and Kruskal-Wallis.

use ndarray::Array2;

use super::{Alternative, ChiSquared, Conditional, Null, Options, RankTest, Scale};
use crate::genewise::map_rows;
use crate::order::Sorter;
use crate::simd::sum_by;
use crate::{Error, Matrix, Result, Runner, autovectorized, require};

const LONG_RUN: usize = 16;

/// Which group each sample is in. Samples are ranked within blocks, each a run of neighbouring columns.
pub struct Layout {
    groups: Vec<usize>,
    group_count: usize,
    blocks: Vec<Block>,
    /// The lengths of the runs of neighbours in one group, if they are long enough to sum as vectors.
    runs: Option<Vec<usize>>,
}

struct Block {
    size: usize,
    /// Each group that is present, with its number of samples.
    members: Vec<(usize, f64)>,
}

impl Layout {
    /// Groups are numbered from zero, with no gaps.
    pub fn new(groups: &[usize], block_sizes: &[usize]) -> Result<Self> {
        require(block_sizes.iter().sum::<usize>() == groups.len(), Error::Shape("the blocks must hold every sample"))?;
        let tally = |groups: &[usize]| -> Vec<(usize, f64)> {
            let mut sorted = groups.to_vec();
            sorted.sort_unstable();
            sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64)).collect()
        };
        let group_count = tally(groups).len();
        require(
            group_count >= 2 && groups.iter().all(|&group| group < group_count),
            Error::Domain("two groups or more need samples"),
        )?;
        let mut rest = groups;
        let block = |&size: &usize| Block { size, members: tally(rest.split_off(..size).unwrap_or_default()) };
        let runs: Vec<usize> = groups.chunk_by(|a, b| a == b).map(<[usize]>::len).collect();
        let runs = (groups.len() >= LONG_RUN * runs.len()).then_some(runs);
        Ok(Self { groups: groups.to_vec(), group_count, blocks: block_sizes.iter().map(block).collect(), runs })
    }

    pub(crate) fn check(&self, samples: usize) -> Result<()> {
        require(samples == self.groups.len(), Error::Shape("each sample needs a group"))
    }
}

/// One gene's rank scores, summed by group.
pub struct Scores<'a> {
    layout: &'a Layout,
    sorter: Sorter,
    /// Each group's sum of scores, less its mean under the null.
    pub sums: Vec<f64>,
    /// Each block's variance of scores.
    variances: Vec<f64>,
    covariance: Vec<f64>,
    pub tied: bool,
}

impl<'a> Scores<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let (sums, variances) = (vec![0.0; layout.group_count], vec![0.0; layout.blocks.len()]);
        Self { layout, sorter: Sorter::default(), sums, variances, covariance: Vec::new(), tied: false }
    }

    /// Replaces `values` by their scores: ranks less their mean and, if there are several blocks, over one more than
    /// the block's size (van Elteren, 1960).
    pub fn fill(&mut self, values: &mut [f64]) {
        let Layout { groups, blocks, runs, .. } = self.layout;
        self.tied = false;
        let mut start = 0;
        for (block, variance) in blocks.iter().zip(&mut self.variances) {
            let (scores, size) = (&mut values[start..start + block.size], block.size as f64);
            let ties = self.sorter.rank(scores);
            let weight = if blocks.len() == 1 { 1.0 } else { 1.0 / (size + 1.0) };
            autovectorized!(scores.iter_mut().for_each(|score| *score = (*score - (size + 1.0) / 2.0) * weight));
            *variance = ties.spread(block.size) * weight * weight / (size - 1.0).max(1.0);
            self.tied |= ties.any();
            start += block.size;
        }
        self.sums.fill(0.0);
        let Some(runs) = runs else {
            return groups.iter().zip(&*values).for_each(|(&group, score)| self.sums[group] += score);
        };
        let mut start = 0;
        autovectorized!(for run in runs {
            self.sums[groups[start]] += sum_by(&values[start..start + run], |score| score);
            start += run;
        });
    }

    /// The variance of the first group's sum.
    pub fn first_variance(&self) -> f64 {
        let share = |block: &Block| match block.members.first() {
            Some(&(0, count)) => count * (block.size as f64 - count) / block.size as f64,
            _ => 0.0,
        };
        self.layout.blocks.iter().zip(&self.variances).map(|(block, variance)| variance * share(block)).sum()
    }

    /// The quadratic form of the sums in the generalised inverse of their covariance, and its rank. Spoils `sums`.
    pub fn chi_squared(&mut self) -> [f64; 2] {
        let Self { layout, sums, variances, covariance, .. } = self;
        let groups = layout.group_count;
        if let ([block], [variance]) = (&layout.blocks[..], &variances[..]) {
            let between: f64 = block.members.iter().map(|&(group, count)| sums[group] * sums[group] / count).sum();
            return if *variance > 0.0 { [between / variance, (groups - 1) as f64] } else { [0.0, 0.0] };
        }
        covariance.clear();
        covariance.resize(groups * groups, 0.0);
        for (block, variance) in layout.blocks.iter().zip(&*variances) {
            for &(a, in_a) in &block.members {
                for &(b, in_b) in &block.members {
                    covariance[a * groups + b] += variance * in_a * (f64::from(a == b) - in_b / block.size as f64);
                }
            }
        }
        // Far above rounding error, far below what one informative block adds.
        let negligible = 1e-10 * (0..groups).map(|a| covariance[a * groups + a]).sum::<f64>();
        let [mut statistic, mut rank] = [0.0; 2];
        for a in 0..groups {
            let pivot = covariance[a * groups + a];
            if pivot > negligible {
                statistic += sums[a] * sums[a] / pivot;
                rank += 1.0;
                for b in a + 1..groups {
                    let ratio = covariance[a * groups + b] / pivot;
                    sums[b] -= ratio * sums[a];
                    (b..groups).for_each(|c| covariance[b * groups + c] -= ratio * covariance[a * groups + c]);
                }
            }
        }
        [statistic, rank]
    }
}

fn test_genes<const N: usize, W>(
    runner: &Runner,
    parts: &[Matrix],
    scale: Scale,
    layout: &Layout,
    workspace: impl Fn() -> W + Sync,
    test: impl Fn(&mut Scores, &[f64], &mut W) -> [f64; N] + Sync,
) -> Result<Array2<f64>> {
    layout.check(parts.iter().map(Matrix::columns).sum())?;
    scale.check(layout.groups.len())?;
    let workspace = || (Scores::new(layout), workspace());
    map_rows(runner, parts, N, workspace, |(scores, own), _, values, results| {
        if !scale.apply(values) {
            return results.fill(f64::NAN);
        }
        scores.fill(values);
        results.copy_from_slice(&test(scores, values, own));
    })
}

/// The Wilcoxon rank-sum test. The statistic is the first group's U.
///
/// ```
/// use foldwise_core::ranks::{Options, Scale, rank_sum};
/// use foldwise_core::{Runner, ndarray::array};
///
/// let (treated, control) = (array![[7, 8, 9]], array![[1, 2, 3]]);
/// let groups = [treated.view().into(), control.view().into()];
/// assert_eq!(rank_sum(&Runner::default(), groups, Scale::Given, Options::default())?.pvalue[0], 0.1);
/// # Ok::<(), foldwise_core::Error>(())
/// ```
pub fn rank_sum(runner: &Runner, groups: [Matrix; 2], scale: Scale, options: Options) -> Result<RankTest> {
    let [first, second] = groups.map(|group| group.columns());
    let layout = Layout::new(&[vec![0; first], vec![1; second]].concat(), &[first + second])?;
    let null = Null::rank_sum(first, second, options)?;
    let test = |scores: &mut Scores, values: &[f64], null: &mut Conditional| {
        let (excess, variance) = (scores.sums[0], scores.first_variance());
        let pvalue = null.pvalue(values, excess, variance, scores.tied);
        RankTest::row(excess + (first * second) as f64 / 2.0, pvalue, excess, variance)
    };
    Ok(test_genes(runner, &groups, scale, &layout, || Conditional::new(&null), test)?.into())
}

/// Van Elteren's test of group 0 against the rest, within blocks. The statistic is z.
pub fn van_elteren(
    runner: &Runner,
    values: Matrix,
    scale: Scale,
    layout: &Layout,
    alternative: Alternative,
) -> Result<RankTest> {
    let test = |scores: &mut Scores, _: &[f64], (): &mut ()| match scores.first_variance() {
        0.0 => [0.0, 1.0, 0.0],
        variance => {
            let z = scores.sums[0] / variance.sqrt();
            [z, alternative.normal(z), z]
        }
    };
    Ok(test_genes(runner, &[values], scale, layout, || (), test)?.into())
}

/// The Kruskal-Wallis test, within blocks if there are several.
pub fn compare_groups(runner: &Runner, parts: &[Matrix], scale: Scale, layout: &Layout) -> Result<ChiSquared> {
    Ok(test_genes(runner, parts, scale, layout, || (), |scores, _, ()| scores.chi_squared())?.into())
}
