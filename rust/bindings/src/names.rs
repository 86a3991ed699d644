//! Taking ids apart without making a Python string for each.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::arrays::NewVector;

crate::exports!(prefix_runs);

/// The run that each name is in, and what each run's names share before their last colon: nothing, if they have none.
#[pyfunction]
fn prefix_runs<'py>(names: &Bound<'py, PyList>) -> PyResult<(NewVector<'py, isize>, Bound<'py, PyList>)> {
    let (mut runs, prefixes, mut last) = (Vec::with_capacity(names.len()), PyList::empty(names.py()), String::new());
    let mut run = -1;
    for name in names {
        let text = name.cast_into::<PyString>().or_else(|other| other.into_inner().str())?;
        let name = text.to_str()?;
        let prefix = &name[..name.bytes().rposition(|byte| byte == b':').unwrap_or(0)];
        if run < 0 || last != prefix {
            prefixes.append(prefix)?;
            prefix.clone_into(&mut last);
            run += 1;
        }
        runs.push(run);
    }
    Ok((runs.into_pyarray(names.py()), prefixes))
}
