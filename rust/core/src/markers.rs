//! Marker genes of groups of cells, as scanpy's `rank_genes_groups` defines them.
//!
//! [`compare`] scores every group gene by gene, so it can take the genes in blocks. [`tabulate`] then orders each
//! group's genes.

mod moments;
mod table;

use std::f64::consts::LOG2_E;

use moments::Moments;
use ndarray::{ArrayViewMut1, ArrayViewMut2};
pub use table::{Ordering, Table, tabulate};

use crate::order::Ties;
use crate::ranks::sparse::{Grouped, RankSums};
use crate::simd::{self, Function};
use crate::sparse::{Gene, Source, for_each_gene};
use crate::{Error, Result, Runner, autovectorized, require};

/// The label of a cell that takes no part.
pub const LEFT_OUT: u32 = u32::MAX;
/// What scanpy adds to both sides of a fold change, to keep it finite.
const FLOOR: f64 = 1e-9;
/// Above this, `exp(x) - 1` is `exp(x)` to the last bit.
const LARGE_LOG: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    /// The rank-sum test by the normal approximation, with no correction for continuity.
    Wilcoxon { correct_ties: bool },
    /// Welch's t test. `overestimate` takes the other side to be as large as the group.
    Welch { overestimate: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub test: Test,
    /// Whether each group meets the last group alone, rather than all other cells.
    pub reference: bool,
    /// The natural logarithm of the base in which the values are `log(1 + x)`.
    pub log_base: f64,
    /// Whether fold changes are of the means of those logarithms, or else of the means of `x`.
    pub mean_in_log_space: bool,
}

/// Where [`compare`] writes. Each has a row for each gene and a column for each tested group.
pub struct Outputs<'a> {
    /// z or t. Zero for a gene that does not vary.
    pub scores: ArrayViewMut2<'a, f64>,
    pub log2fc: ArrayViewMut2<'a, f32>,
    /// The degrees of freedom of t. No columns for the Wilcoxon test.
    pub df: ArrayViewMut2<'a, f64>,
    /// The cells in which the gene is not zero, for the last group too. No columns if not wanted.
    pub expressing: ArrayViewMut2<'a, f64>,
}

/// What a gene's values look like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    Finite {
        min: f64,
        max: f64,
        whole: bool,
    },
    /// The gene has no results, since this cell's value is NaN or infinite.
    NotFinite(u32),
}

/// Tests `genes`, which must rise, in each of the groups below `tested`.
///
/// Each cell's label is a tested group; or `tested` itself, the last group, for the reference or for cells that only
/// join the rest; or [`LEFT_OUT`].
///
/// ```
/// use foldwise_core::markers::{Options, Outputs, Test, compare};
/// use foldwise_core::sparse::{Compressed, Lines};
/// use foldwise_core::{Runner, ndarray::Array2};
///
/// // Four cells and one gene, which only the first two cells express.
/// let matrix = Compressed::new(Lines::Cells, 1, &[0, 1, 2, 2, 2], &[0, 0], &[1.5f32, 2.5])?;
/// let (mut scores, mut log2fc) = (Array2::zeros((1, 1)), Array2::zeros((1, 1)));
/// let (mut df, mut expressing) = (Array2::zeros((1, 0)), Array2::zeros((1, 0)));
/// let outputs = Outputs {
///     scores: scores.view_mut(),
///     log2fc: log2fc.view_mut(),
///     df: df.view_mut(),
///     expressing: expressing.view_mut(),
/// };
/// let test = Test::Wilcoxon { correct_ties: false };
/// let options = Options { test, reference: false, log_base: 1.0, mean_in_log_space: true };
/// compare(&Runner::default(), &matrix, &[0], &[0, 0, 1, 1], options, outputs)?;
/// assert!((scores[[0, 0]] - 1.549).abs() < 1e-3);
/// # Ok::<(), foldwise_core::Error>(())
/// ```
pub fn compare(
    runner: &Runner,
    source: &dyn Source,
    genes: &[usize],
    labels: &[u32],
    options: Options,
    outputs: Outputs,
) -> Result<Vec<Look>> {
    let Outputs { mut scores, mut log2fc, mut df, mut expressing } = outputs;
    let (rows, tested) = (genes.len(), scores.ncols());
    let welch = matches!(options.test, Test::Welch { .. });
    let fitting = [scores.dim(), log2fc.dim()] == [(rows, tested); 2]
        && df.dim() == (rows, if welch { tested } else { 0 })
        && [(rows, 0), (rows, tested + 1)].contains(&expressing.dim());
    require(fitting, Error::Shape("the outputs need a row for each gene and a column for each group"))?;
    require(labels.len() == source.shape().1, Error::Shape("each cell needs a label"))?;
    let mut sizes = vec![0.0; tested + 1];
    for &label in labels.iter().filter(|&&label| label != LEFT_OUT) {
        require(label as usize <= tested, Error::Domain("a label is past the last group"))?;
        sizes[label as usize] += 1.0;
    }
    let cells: f64 = sizes.iter().sum();
    let others: Vec<f64> =
        sizes[..tested].iter().map(|size| if options.reference { sizes[tested] } else { cells - size }).collect();
    let enough = sizes[..tested].iter().chain(&others).all(|&size| size >= 1.0 + f64::from(welch));
    require(enough, Error::Domain("each side of a comparison needs cells, and two of them for a t test"))?;

    let comparison = Comparison { labels, sizes, others, all_labelled: cells == labels.len() as f64, options };
    let mut looks = vec![Look::NotFinite(0); rows];
    let extras = df.outer_iter_mut().zip(expressing.outer_iter_mut());
    let slots = scores.outer_iter_mut().zip(log2fc.outer_iter_mut()).zip(extras).zip(&mut looks);
    for_each_gene(
        runner,
        source,
        genes,
        slots,
        Workspace::default,
        |own, gene, (((scores, log2fc), extras), look)| {
            *look = comparison.run(own, gene, Row { scores, log2fc, df: extras.0, expressing: extras.1 });
        },
    )?;
    Ok(looks)
}

struct Row<'a> {
    scores: ArrayViewMut1<'a, f64>,
    log2fc: ArrayViewMut1<'a, f32>,
    df: ArrayViewMut1<'a, f64>,
    expressing: ArrayViewMut1<'a, f64>,
}

struct Comparison<'a> {
    labels: &'a [u32],
    sizes: Vec<f64>,
    /// The cells that each tested group is compared with.
    others: Vec<f64>,
    all_labelled: bool,
    options: Options,
}

#[derive(Default)]
struct Workspace {
    moments: Moments,
    rank_sums: RankSums,
    /// The tested groups' mean logarithms, then those of their other sides.
    means: Vec<f64>,
    logs: Vec<f64>,
}

impl Comparison<'_> {
    fn run(&self, own: &mut Workspace, gene: &mut Gene, mut row: Row) -> Look {
        if !self.all_labelled {
            gene.retain(|cell, _| self.labels[cell as usize] != LEFT_OUT);
        }
        if !autovectorized!(gene.values.iter().fold(true, |finite, value| finite & value.is_finite())) {
            return Look::NotFinite(gene.cells[gene.values.iter().take_while(|value| value.is_finite()).count()]);
        }
        gene.cells.iter_mut().for_each(|cell| *cell = self.labels[*cell as usize]);
        let grouped = Grouped { values: &gene.values, groups: &gene.cells, sizes: &self.sizes };
        own.moments.total(grouped);
        row.expressing.iter_mut().zip(&own.moments.totals).for_each(|(cells, total)| *cells = total.stored);
        if self.options.mean_in_log_space {
            self.fold_changes(own, row.log2fc);
        } else {
            self.ratios_of_means(own, grouped, row.log2fc);
        }
        match self.options.test {
            Test::Wilcoxon { correct_ties } => self.wilcoxon(&mut own.rank_sums, grouped, correct_ties, row.scores),
            Test::Welch { overestimate } => {
                let sides = own.moments.sides(grouped, self.options.reference);
                for ((score, df), (group, other)) in row.scores.iter_mut().zip(&mut row.df).zip(sides) {
                    (*score, *df) = group.welch(other, overestimate);
                }
            }
        }
        let (min, max) = simd::extremes(&gene.values);
        let whole = autovectorized!(gene.values.iter().fold(true, |whole, &x| whole & (x.trunc() == x)));
        Look::Finite { min, max, whole }
    }

    fn ratios_of_means(&self, own: &mut Workspace, gene: Grouped, mut log2fc: ArrayViewMut1<f32>) {
        let (Workspace { means: sums, logs: values, .. }, tested) = (own, log2fc.len());
        values.clear();
        values.extend(gene.values.iter().map(|value| value * self.options.log_base));
        simd::apply(Function::Exp, values);
        sums.clear();
        sums.resize(tested + 1, 0.0);
        gene.groups.iter().zip(&*values).for_each(|(&group, value)| sums[group as usize] += value - 1.0);
        let all: f64 = sums.iter().sum();
        for (group, log2fc) in log2fc.iter_mut().enumerate() {
            let other = if self.options.reference { sums[tested] } else { all - sums[group] };
            let means = [sums[group] / self.sizes[group], other / self.others[group]];
            *log2fc = libm::log2((means[0] + FLOOR) / (means[1] + FLOOR)) as f32;
        }
    }

    fn wilcoxon(&self, sums: &mut RankSums, gene: Grouped, correct_ties: bool, mut scores: ArrayViewMut1<f64>) {
        if self.options.reference {
            sums.against_last(gene)
        } else {
            sums.against_rest(gene)
        }
        for (group, score) in scores.iter_mut().enumerate() {
            let ties = if correct_ties { sums.ties[group] } else { Ties { excess: 0.0 } };
            let variance = ties.variance_of_u(self.sizes[group], self.others[group]);
            *score = if variance > 0.0 { sums.excess[group] / variance.sqrt() } else { 0.0 };
        }
    }

    /// The log2 ratio of `exp(mean) - 1 + FLOOR` on the two sides; NaN if their signs differ, as for scaled data.
    fn fold_changes(&self, Workspace { moments, means, logs, .. }: &mut Workspace, mut log2fc: ArrayViewMut1<f32>) {
        let (totals, tested, Options { reference, log_base, .. }) = (&moments.totals, log2fc.len(), self.options);
        let all: f64 = totals.iter().map(|total| total.sum).sum();
        let other = |own: f64| if reference { totals[tested].sum } else { all - own };
        means.clear();
        means.extend(totals[..tested].iter().zip(&self.sizes).map(|(total, size)| total.sum / size * log_base));
        means.extend(totals.iter().zip(&self.others).map(|(total, size)| other(total.sum) / size * log_base));
        logs.clone_from(means);
        simd::apply(Function::Exp, logs);
        logs.iter_mut().for_each(|log| *log = (*log - 1.0 + FLOOR).abs());
        simd::apply(Function::Ln, logs);
        logs.iter_mut().zip(&*means).for_each(|(log, &mean)| *log = if mean > LARGE_LOG { mean } else { *log });
        for (group, log2fc) in log2fc.iter_mut().enumerate() {
            let one_sign = (means[group] < -FLOOR) == (means[tested + group] < -FLOOR);
            *log2fc = if one_sign { ((logs[group] - logs[tested + group]) * LOG2_E) as f32 } else { f32::NAN };
        }
    }
}
