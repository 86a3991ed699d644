//! Taking ids apart without making a Python string for each.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::NewVector;

crate::exports!(prefix_runs);

/// The run that each name is in, and what each run's names share before their last `mark`: nothing, if they have none.
#[pyfunction]
fn prefix_runs(py: Python<'_>, names: Vec<PyBackedStr>, mark: char) -> (NewVector<'_, isize>, Vec<String>) {
    let (mut runs, mut prefixes) = (Vec::with_capacity(names.len()), Vec::<String>::new());
    for name in &names {
        let prefix = name.rsplit_once(mark).map_or("", |parts| parts.0);
        if prefixes.last().is_none_or(|last| last != prefix) {
            prefixes.push(prefix.to_owned());
        }
        runs.push(prefixes.len() as isize - 1);
    }
    (runs.into_pyarray(py), prefixes)
}
