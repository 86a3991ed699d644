use foldwise_core::ash;
use pyo3::prelude::*;

use crate::arrays::Vector;
use crate::fields::{Named, named};
use crate::runtime::run;

crate::exports!(shrink);

#[pyfunction]
fn shrink<'py>(py: Python<'py>, estimates: Vector, errors: Vector, df: Vector) -> PyResult<Named<'py>> {
    let (estimates, errors, df) = (estimates.as_slice()?, errors.as_slice()?, df.as_slice()?);
    named!(py, run(py, |runner| ash::shrink(runner, estimates, errors, df))? => mean, sd, lfsr, widths, weights)
}
