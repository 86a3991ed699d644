//! The core's results as Python objects with the same field names.

use foldwise_core::ndarray::{ArcArray, Array, Dimension};
use numpy::{Element, IntoPyArray, PyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

pub type Named<'py> = Bound<'py, PyAny>;

/// `named!(py, result => a, b)` is a `types.SimpleNamespace` of those fields of `result`.
macro_rules! named {
    ($py:expr, $result:expr => $($field:ident),+ $(,)?) => {{
        let (result, fields) = ($result, pyo3::types::PyDict::new($py));
        $(fields.set_item(stringify!($field), $crate::fields::Field::into_field(result.$field, $py)?)?;)+
        $py.import("types")?.getattr("SimpleNamespace")?.call((), Some(&fields))
    }};
}
pub(crate) use named;

pub trait Field {
    fn into_field(self, py: Python) -> PyResult<Bound<PyAny>>;
}

/// Keeps a table alive for as long as NumPy has a view of it.
#[pyclass(frozen)]
struct Owner(#[expect(dead_code, reason = "it is only dropped")] Box<dyn Send + Sync>);

impl<D: Dimension + 'static> Field for ArcArray<f64, D> {
    fn into_field(self, py: Python) -> PyResult<Bound<PyAny>> {
        let owner = Bound::new(py, Owner(Box::new(self.clone())))?;
        // SAFETY: the owner shares the array's memory, which never moves while it is shared.
        Ok(unsafe { PyArray::borrow_from_array(&self, owner.into_any()) }.into_any())
    }
}

impl<T: Element, D: Dimension> Field for Array<T, D> {
    fn into_field(self, py: Python) -> PyResult<Bound<PyAny>> {
        Ok(self.into_pyarray(py).into_any())
    }
}

impl<T: Element> Field for Vec<T> {
    fn into_field(self, py: Python) -> PyResult<Bound<PyAny>> {
        Array::from(self).into_field(py)
    }
}

impl<F: Field> Field for Option<F> {
    fn into_field(self, py: Python) -> PyResult<Bound<PyAny>> {
        self.map(|field| field.into_field(py)).transpose()?.into_bound_py_any(py)
    }
}

macro_rules! scalar_fields {
    ($($scalar:ty),*) => {
        $(impl Field for $scalar {
            fn into_field(self, py: Python) -> PyResult<Bound<PyAny>> {
                self.into_bound_py_any(py)
            }
        })*
    };
}
scalar_fields!(f64, usize, bool);
