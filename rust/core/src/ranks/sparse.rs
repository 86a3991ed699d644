//! Rank tests of sparse genes. Only the values that are not zero are sorted; the zeros are one run of ties.

use ndarray::Array2;

use super::{ChiSquared, Conditional, Null, Options, RankTest, signed_ranks};
use crate::order::{Sorter, Ties};
use crate::sparse::{Gene, Source, for_each_gene};
use crate::{Error, Result, Runner, require};

/// One gene's values that are not zero, with the group of each, and every group's number of cells.
#[derive(Clone, Copy)]
pub(crate) struct Grouped<'a> {
    pub values: &'a [f64],
    pub groups: &'a [u32],
    pub sizes: &'a [f64],
}

/// Every group's rank-sum statistic, from one ranking of a gene.
#[derive(Default)]
pub(crate) struct RankSums {
    sorter: Sorter,
    /// Each group's U, less its mean under the null.
    pub excess: Vec<f64>,
    /// The ties in each group's comparison.
    pub ties: Vec<Ties>,
    /// For each group: the last run of ties that it was seen in, that run's length so far, and its zeros.
    seen: Vec<(usize, f64, f64)>,
}

impl RankSums {
    /// Compares each group with all other cells.
    pub fn against_rest(&mut self, Grouped { values, groups, sizes }: Grouped) {
        let cells: f64 = sizes.iter().sum();
        let (zeros, negative) = (cells - values.len() as f64, values.iter().filter(|&&value| value < 0.0).count());
        let zero_rank = negative as f64 + (zeros + 1.0) / 2.0;
        // Start as if every cell were zero, then move those that are not.
        self.excess.clear();
        self.excess.extend(sizes.iter().map(|size| size * (zero_rank - (cells + 1.0) / 2.0)));
        let (excess, standings) = (&mut self.excess[..], self.sorter.standings(values));
        for ((standing, &group), &value) in standings.iter().zip(groups).zip(values) {
            excess[group as usize] += standing.rank() + (f64::from(value > 0.0) * zeros - zero_rank);
        }
        let ties = Ties { excess: Ties::among(standings).excess + Ties::of_run(zeros).excess };
        self.ties.clear();
        self.ties.resize(sizes.len(), ties);
    }

    /// Compares each group with the last alone.
    pub fn against_last(&mut self, Grouped { values, groups, sizes }: Grouped) {
        let Self { sorter, excess, ties, seen } = self;
        let last = sizes.len() - 1;
        let in_last = |position: usize| groups[position] as usize == last;
        let (mut stored, mut negative) = (0, 0);
        for (position, &value) in values.iter().enumerate() {
            stored += usize::from(in_last(position));
            negative += usize::from(in_last(position) & (value < 0.0));
        }
        let zeros = sizes[last] - stored as f64;
        // A value scores the reference's cells below it, and half of those equal to it.
        let zero_score = negative as f64 + zeros / 2.0;
        excess.clear();
        excess.extend(sizes.iter().map(|size| size * (zero_score - sizes[last] / 2.0)));
        ties.clear();
        ties.resize(sizes.len(), Ties { excess: 0.0 });
        seen.clear();
        seen.extend(sizes.iter().map(|&size| (usize::MAX, 0.0, size)));
        let (mut below, mut reference_ties) = (0.0, 0.0);
        for (number, run) in sorter.sort(values).chunk_by(|a, b| a.0 == b.0).enumerate() {
            let equal = run.iter().filter(|entry| in_last(entry.1 as usize)).count() as f64;
            let score = below + equal / 2.0 + f64::from(run[0].0 > 0.0) * zeros - zero_score;
            for &(_, position) in run {
                let group = groups[position as usize] as usize;
                let (latest, length, own_zeros) = seen[group];
                let length = std::hint::select_unpredictable(latest == number, length, equal);
                excess[group] += score;
                // What one more member adds to t³ - t.
                ties[group].excess += 3.0 * length * (length + 1.0);
                seen[group] = (number, length + 1.0, own_zeros - 1.0);
            }
            below += equal;
            reference_ties += Ties::of_run(equal).excess;
        }
        for (ties, &(.., own_zeros)) in ties.iter_mut().zip(&*seen) {
            ties.excess += reference_ties + Ties::of_run(zeros + own_zeros).excess;
        }
    }
}

/// As [`rank_sum`](super::rank_sum), of the first `first` cells against the others.
pub fn rank_sum(runner: &Runner, source: &dyn Source, first: usize, options: Options) -> Result<RankTest> {
    let (cells, second) = (source.shape().1, source.shape().1.saturating_sub(first));
    let (groups, null) = (Labels::new(source, &[first, second])?, Null::rank_sum(first, second, options)?);
    let workspace = || (RankSums::default(), Conditional::new(&null));
    let table = test_genes(runner, source, workspace, |(sums, conditional), gene| {
        groups.rank(gene, sums);
        let (excess, ties) = (sums.excess[0], sums.ties[0]);
        let variance = ties.variance_of_u(first as f64, second as f64);
        if null.is_exact_with_ties() {
            gene.values.resize(cells, 0.0);
        }
        let pvalue = conditional.pvalue(&gene.values, excess, variance, ties.any());
        RankTest::row(excess + (first * second) as f64 / 2.0, pvalue, excess, variance)
    })?;
    Ok(table.into())
}

/// As [`compare_groups`](super::compare_groups), for groups of neighbouring cells of these sizes.
pub fn kruskal(runner: &Runner, source: &dyn Source, sizes: &[usize]) -> Result<ChiSquared> {
    let (cells, groups) = (source.shape().1, Labels::new(source, sizes)?);
    let table = test_genes(runner, source, RankSums::default, |sums, gene| {
        groups.rank(gene, sums);
        let between: f64 = sums.excess.iter().zip(&groups.sizes).map(|(sum, size)| sum * sum / size).sum();
        let variance = sums.ties[0].spread(cells) / (cells - 1) as f64;
        if variance > 0.0 { [between / variance, (sizes.len() - 1) as f64] } else { [0.0, 0.0] }
    })?;
    Ok(table.into())
}

/// As [`signed_rank`](super::signed_rank), where the first half of the cells is paired with the second.
pub fn signed_rank(runner: &Runner, source: &dyn Source, options: Options) -> Result<RankTest> {
    let pairs = source.shape().1 / 2;
    require(2 * pairs == source.shape().1, Error::Shape("each sample needs a partner"))?;
    let null = Null::signed_rank(pairs, options)?;
    let workspace = || (Sorter::default(), Conditional::new(&null), Vec::new(), Vec::new());
    let table = test_genes(runner, source, workspace, |(sorter, conditional, firsts, seconds), gene| {
        let split = gene.cells.partition_point(|&cell| (cell as usize) < pairs);
        let side = |entries: std::ops::Range<usize>| {
            entries.map(|entry| (gene.cells[entry] as usize % pairs, gene.values[entry])).peekable()
        };
        let mut sides = [side(0..split), side(split..gene.cells.len())];
        firsts.clear();
        seconds.clear();
        while let Some(pair) = sides.iter_mut().filter_map(|side| Some(side.peek()?.0)).min() {
            let [first, second] = sides.each_mut().map(|side| side.next_if(|e| e.0 == pair).map_or(0.0, |e| e.1));
            firsts.push(first);
            seconds.push(second);
        }
        signed_ranks(firsts, seconds, pairs, &null, sorter).test(firsts, conditional)
    })?;
    Ok(table.into())
}

/// Groups of neighbouring cells.
struct Labels {
    labels: Vec<u32>,
    sizes: Vec<f64>,
}

impl Labels {
    fn new(source: &dyn Source, sizes: &[usize]) -> Result<Self> {
        require(sizes.iter().sum::<usize>() == source.shape().1, Error::Shape("each sample needs a group"))?;
        require(sizes.len() >= 2 && !sizes.contains(&0), Error::Domain("two groups or more need samples"))?;
        let labels = (0..).zip(sizes).flat_map(|(group, &size)| std::iter::repeat_n(group, size)).collect();
        Ok(Self { labels, sizes: sizes.iter().map(|&size| size as f64).collect() })
    }

    fn rank(&self, gene: &mut Gene, sums: &mut RankSums) {
        gene.cells.iter_mut().for_each(|cell| *cell = self.labels[*cell as usize]);
        sums.against_rest(Grouped { values: &gene.values, groups: &gene.cells, sizes: &self.sizes });
    }
}

fn test_genes<const N: usize, W>(
    runner: &Runner,
    source: &dyn Source,
    workspace: impl Fn() -> W + Sync,
    test: impl Fn(&mut W, &mut Gene) -> [f64; N] + Sync,
) -> Result<Array2<f64>> {
    let genes: Vec<usize> = (0..source.shape().0).collect();
    let mut results = vec![[f64::NAN; N]; genes.len()];
    for_each_gene(runner, source, &genes, results.iter_mut(), workspace, |own, gene, results| {
        if super::Scale::Given.apply(&mut gene.values) {
            *results = test(own, gene);
        }
    })?;
    Ok(results.into())
}
