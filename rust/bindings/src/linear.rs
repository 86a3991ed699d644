use foldwise_core::design::Design;
use foldwise_core::linear::{self, Voom};
use foldwise_core::smooth::Curve;
use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, NewTable, Table, Vector};
use crate::normalize::AnyTransform;
use crate::runtime::{raise, run_table};

crate::exports!(fit);

#[derive(FromPyObject)]
struct VoomWeights<'py> {
    knots: Vector<'py>,
    heights: Vector<'py>,
    coefficients: AnyMatrix<'py>,
    offsets: Vector<'py>,
}

#[pyfunction]
fn fit<'py>(
    py: Python<'py>,
    values: AnyMatrix,
    transform: AnyTransform,
    design: Table,
    voom: Option<VoomWeights>,
) -> PyResult<NewTable<'py>> {
    let (values, transform, matrix, trend) = (values.view()?, transform.view()?, design.as_array(), &mut None);
    let voom = match &voom {
        None => None,
        Some(voom) => Some(Voom {
            trend: trend.insert(Curve::new(voom.knots.as_slice()?, voom.heights.as_slice()?).map_err(raise)?),
            coefficients: voom.coefficients.view()?,
            offsets: voom.offsets.as_slice()?,
        }),
    };
    run_table(py, |runner| linear::fit(runner, values, transform, &Design::new(matrix)?, voom.as_ref()))
}
