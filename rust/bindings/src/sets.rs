use pyo3::prelude::*;

pub fn register(_: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}
