use foldwise_core::markers::{self, Look, Options, Ordering, Outputs, Table, Test};
use numpy::PyReadwriteArray2;
use pyo3::prelude::*;

use crate::adjust::correction;
use crate::arrays::{AnyMatrix, Vector};
use crate::fields::{self, Named};
use crate::runtime::{named, run};
use crate::sparse::run_on_genes;

crate::exports!(compare, tabulate);

/// NumPy allocates the outputs, since it asks for huge pages.
type Output<'py, T = f64> = PyReadwriteArray2<'py, T>;

#[derive(FromPyObject)]
struct Plan<'py> {
    labels: Vector<'py, u32>,
    method: String,
    correct_ties: bool,
    reference: bool,
    log_base: f64,
    mean_in_log_space: bool,
}

/// What the values of all the genes look like.
struct Values {
    min: f64,
    max: f64,
    whole: bool,
    /// The first gene with a value that is not finite, and that cell.
    faulty_gene: Option<usize>,
    faulty_cell: usize,
}

/// Fills the scores, fold changes, degrees of freedom and numbers of expressing cells.
#[pyfunction]
fn compare<'py>(
    matrix: &Bound<'py, PyAny>,
    genes: Vector<usize>,
    plan: Plan,
    mut outputs: (Output, Output<f32>, Output, Output),
) -> PyResult<Named<'py>> {
    let tests = [
        ("wilcoxon", Test::Wilcoxon { correct_ties: plan.correct_ties }),
        ("t-test", Test::Welch { overestimate: false }),
        ("t-test_overestim_var", Test::Welch { overestimate: true }),
    ];
    let Plan { reference, log_base, mean_in_log_space, .. } = plan;
    let options = Options { test: named(&plan.method, &tests)?, reference, log_base, mean_in_log_space };
    let (genes, labels) = (genes.as_slice()?, plan.labels.as_slice()?);
    let (mut scores, mut log2fc) = (outputs.0.as_array_mut(), outputs.1.as_array_mut());
    let (mut df, mut expressing) = (outputs.2.as_array_mut(), outputs.3.as_array_mut());
    let looks = run_on_genes(matrix, &mut |runner, source| {
        let (scores, log2fc) = (scores.view_mut(), log2fc.view_mut());
        let outputs = Outputs { scores, log2fc, df: df.view_mut(), expressing: expressing.view_mut() };
        markers::compare(runner, source, genes, labels, options, outputs)
    })?;
    let mut all = Values { min: 0.0, max: 0.0, whole: true, faulty_gene: None, faulty_cell: 0 };
    for (gene, look) in looks.into_iter().enumerate().rev() {
        match look {
            Look::Finite { min, max, whole } => {
                (all.min, all.max, all.whole) = (all.min.min(min), all.max.max(max), all.whole && whole);
            }
            Look::NotFinite(cell) => (all.faulty_gene, all.faulty_cell) = (Some(gene), cell as usize),
        }
    }
    fields::named!(matrix.py(), all => min, max, whole, faulty_gene, faulty_cell)
}

/// Fills the best genes' numbers, scores, p-values, corrected p-values and fold changes.
#[pyfunction]
fn tabulate(
    py: Python,
    effects: (AnyMatrix, AnyMatrix),
    pvalues: Option<AnyMatrix>,
    absolute: bool,
    method: &str,
    mut outputs: (Output<u32>, Output<f32>, Output, Output, Output<f32>),
) -> PyResult<()> {
    let effects = [effects.0.view()?, effects.1.view()?];
    let pvalues = pvalues.as_ref().map(AnyMatrix::view).transpose()?;
    let ordering = Ordering { absolute, correction: correction(method)? };
    let table = Table {
        genes: outputs.0.as_array_mut(),
        scores: outputs.1.as_array_mut(),
        pvalues: outputs.2.as_array_mut(),
        adjusted: outputs.3.as_array_mut(),
        log2fc: outputs.4.as_array_mut(),
    };
    run(py, |runner| markers::tabulate(runner, effects, pvalues, ordering, table))
}
