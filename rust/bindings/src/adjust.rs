use foldwise_core::adjust::Correction;
use foldwise_core::order::Sorter;
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::arrays::{NewVector, Vector};
use crate::runtime::named;

crate::exports!(adjust);

pub fn correction(name: &str) -> PyResult<Correction> {
    use Correction::*;
    named(name, &[("bh", BenjaminiHochberg), ("by", BenjaminiYekutieli), ("holm", Holm), ("bonferroni", Bonferroni)])
}

#[pyfunction]
fn adjust<'py>(py: Python<'py>, pvalues: Vector<'py>, method: &str) -> PyResult<NewVector<'py>> {
    let (mut pvalues, correction) = (pvalues.as_array().to_vec(), correction(method)?);
    py.detach(|| foldwise_core::adjust::adjust(&mut pvalues, correction, &mut Sorter::default()));
    Ok(pvalues.into_pyarray(py))
}
