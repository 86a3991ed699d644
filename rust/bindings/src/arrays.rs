//! Borrows NumPy's arrays without copying them.

use foldwise_core::Matrix;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::runtime::raise;

pub type Vector<'py, T = f64> = PyReadonlyArray1<'py, T>;
pub type Table<'py> = PyReadonlyArray2<'py, f64>;
pub type NewVector<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub type NewTable<'py> = Bound<'py, PyArray2<f64>>;

macro_rules! number_types {
    ($($variant:ident $number:ty),*) => {
        enum Values<'py> {
            $($variant(PyReadonlyArray2<'py, $number>)),*
        }

        impl<'py> Values<'py> {
            fn borrow(array: &Bound<'py, PyAny>) -> PyResult<Self> {
                $(if let Ok(typed) = array.cast::<PyArray2<$number>>() {
                    return Ok(Self::$variant(typed.extract()?));
                })*
                Err(pyo3::exceptions::PyTypeError::new_err("expected a two-dimensional array of numbers"))
            }

            fn matrix(&self) -> Matrix<'_> {
                match self {
                    $(Self::$variant(array) => array.as_array().into()),*
                }
            }
        }
    };
}

number_types!(F64 f64, F32 f32, I64 i64, I32 i32, U32 u32, U16 u16);

/// A two-dimensional array, or a `foldwise._base.arrays.Matrix`: an array with its chosen rows and columns.
pub struct AnyMatrix<'py> {
    values: Values<'py>,
    rows: Option<Vector<'py, usize>>,
    columns: Option<Vector<'py, usize>>,
}

impl<'py> FromPyObject<'_, 'py> for AnyMatrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let Some(values) = object.getattr_opt("array")? else {
            return Ok(Self { values: Values::borrow(&object)?, rows: None, columns: None });
        };
        let (rows, columns) = (object.getattr("rows")?.extract()?, object.getattr("columns")?.extract()?);
        Ok(Self { values: Values::borrow(&values)?, rows, columns })
    }
}

impl AnyMatrix<'_> {
    pub fn view(&self) -> PyResult<Matrix<'_>> {
        let mut matrix = self.values.matrix();
        if let Some(rows) = &self.rows {
            matrix = matrix.with_rows(rows.as_slice()?).map_err(raise)?;
        }
        if let Some(columns) = &self.columns {
            matrix = matrix.with_columns(columns.as_slice()?).map_err(raise)?;
        }
        Ok(matrix)
    }
}
