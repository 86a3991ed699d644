//! How every call runs: off the interpreter, on the chosen threads, listening for Ctrl-C.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use foldwise_core::ndarray::Array2;
use foldwise_core::simd::{self, Function};
use foldwise_core::{Error, Runner};
use numpy::IntoPyArray;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{NewTable, NewVector, Vector};

crate::exports!(set_threads, set_watcher, instructions, evaluate);
pyo3::import_exception!(foldwise.errors, InputError);

thread_local! {
    /// Kept for each Python thread, so that calls side by side do not disturb each other.
    static THREADS: Cell<usize> = Cell::new(Runner::default().threads());
    static WATCHER: RefCell<Option<Py<PyAny>>> = const { RefCell::new(None) };
}

/// How often a running call takes the interpreter back, to look for signals and show its progress.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

fn poll(py: Python, done: f64) -> PyResult<()> {
    if let Some(watcher) = WATCHER.with_borrow(|watcher| watcher.as_ref().map(|watcher| watcher.clone_ref(py))) {
        watcher.call1(py, (done,))?;
    }
    py.check_signals()
}

/// Runs `work` with the interpreter released.
pub fn run<T: Send>(py: Python, work: impl FnOnce(&Runner) -> foldwise_core::Result<T> + Send) -> PyResult<T> {
    py.detach(|| {
        let (signal, polled) = (Cell::new(None), Cell::new(Instant::now()));
        let interrupted = |done| {
            polled.get().elapsed() > POLL_INTERVAL && {
                let outcome = Python::attach(|py| poll(py, done));
                polled.set(Instant::now());
                outcome.map_err(|raised| signal.set(Some(raised))).is_err()
            }
        };
        work(&Runner::new(THREADS.get()).interruptible(&interrupted))
            .map_err(|error| signal.take().unwrap_or_else(|| raise(error)))
    })
}

/// As [`run`], for work that gives a table.
pub fn run_table<'py>(
    py: Python<'py>,
    work: impl FnOnce(&Runner) -> foldwise_core::Result<Array2<f64>> + Send,
) -> PyResult<NewTable<'py>> {
    Ok(run(py, work)?.into_pyarray(py))
}

pub fn raise(error: Error) -> PyErr {
    match error {
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Threads(_) => PyOSError::new_err(error.to_string()),
        _ => InputError::new_err(error.to_string()),
    }
}

/// Sets the number of threads for this Python thread's calls, and returns the number before.
#[pyfunction]
fn set_threads(threads: usize) -> usize {
    THREADS.replace(threads)
}

/// Sets the function that is told how far this Python thread's long loops have come, and returns the one before.
#[pyfunction]
fn set_watcher(watcher: Option<Py<PyAny>>) -> Option<Py<PyAny>> {
    WATCHER.replace(watcher)
}

/// Names the vector instructions in use.
#[pyfunction]
fn instructions() -> &'static str {
    simd::instructions()
}

/// Applies one of the vector functions to a copy of `values`.
#[pyfunction]
fn evaluate<'py>(py: Python<'py>, function: &str, values: Vector<'py>) -> PyResult<NewVector<'py>> {
    use Function::*;
    let choices = [
        ("ln", Ln),
        ("ln_1p", Ln1p),
        ("exp", Exp),
        ("ln_gamma", LnGamma),
        ("digamma", Digamma),
        ("trigamma", Trigamma),
    ];
    let function = named(function, &choices)?;
    let mut values = values.as_array().to_vec();
    py.detach(|| simd::apply(function, &mut values));
    Ok(values.into_pyarray(py))
}

/// The value of an option that Python passes by name.
pub fn named<T: Copy>(name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let found = choices.iter().find(|choice| choice.0 == name);
    found.map(|choice| choice.1).ok_or_else(|| PyValueError::new_err(format!("unknown option {name:?}")))
}
