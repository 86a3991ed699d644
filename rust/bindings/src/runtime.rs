//! How every call runs: off the interpreter, on the chosen threads, listening for Ctrl-C.

use std::cell::Cell;

use foldwise_core::simd::{self, Function};
use foldwise_core::{Error, Runner};
use numpy::IntoPyArray;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{NewVector, Vector};

crate::exports!(set_threads, instructions, evaluate);

thread_local! {
    /// Kept for each Python thread, so that calls side by side do not disturb each other.
    static THREADS: Cell<usize> = Cell::new(Runner::default().threads());
}

/// Runs `work` with the interpreter released.
pub fn run<T: Send>(py: Python, work: impl FnOnce(&Runner) -> foldwise_core::Result<T> + Send) -> PyResult<T> {
    py.detach(|| {
        let signal = Cell::new(None);
        let interrupted =
            || Python::attach(|py| py.check_signals()).map_err(|raised| signal.set(Some(raised))).is_err();
        work(&Runner::new(THREADS.get()).interruptible(&interrupted))
            .map_err(|error| signal.take().unwrap_or_else(|| raise(error)))
    })
}

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Invalid(need) => PyValueError::new_err(need),
        Error::Threads(_) => PyOSError::new_err(error.to_string()),
    }
}

/// Sets the number of threads for this Python thread's calls, and returns the number before.
#[pyfunction]
fn set_threads(threads: usize) -> usize {
    THREADS.replace(threads)
}

/// Names the vector instructions in use.
#[pyfunction]
fn instructions() -> &'static str {
    simd::instructions()
}

/// Applies one of the vector functions to a copy of `values`.
#[pyfunction]
fn evaluate<'py>(py: Python<'py>, function: &str, values: Vector<'py>) -> PyResult<NewVector<'py>> {
    let function = match function {
        "ln" => Function::Ln,
        "ln_1p" => Function::Ln1p,
        "exp" => Function::Exp,
        "ln_gamma" => Function::LnGamma,
        "digamma" => Function::Digamma,
        "trigamma" => Function::Trigamma,
        _ => return Err(PyValueError::new_err(format!("no vector function is called {function}"))),
    };
    let mut values = values.as_array().to_vec();
    py.detach(|| simd::apply(function, &mut values));
    Ok(values.into_pyarray(py))
}
