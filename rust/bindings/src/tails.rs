use foldwise_core::tails;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable};
use crate::runtime::run_table;

crate::exports!(f_upper);

#[pyfunction]
fn f_upper<'py>(py: Python<'py>, f: AnyMatrix, df1: AnyMatrix, df2: AnyMatrix, log: bool) -> PyResult<NewTable<'py>> {
    let inputs = [f.view()?, df1.view()?, df2.view()?];
    run_table(py, |runner| tails::f_upper(runner, inputs, log))
}
