//! `foldwise._core`: checks arrays, releases the interpreter and calls the core.

mod adjust;
mod arrays;
mod ash;
mod dearseq;
mod delimited;
mod deseq;
mod design;
mod edger;
mod fields;
mod linear;
mod markers;
mod mixed;
mod names;
mod negbin;
mod noiseq;
mod normalize;
mod ranks;
mod runtime;
mod scores;
mod sets;
mod smooth;
mod sparse;
mod splits;
mod steady;
mod tails;
mod workbook;

use pyo3::prelude::*;

type Register = fn(&Bound<PyModule>) -> PyResult<()>;

/// Each has a stub of the same name in `python/foldwise/_core/`.
const SUBMODULES: &[(&str, Register)] = &[
    ("adjust", adjust::register),
    ("ash", ash::register),
    ("dearseq", dearseq::register),
    ("delimited", delimited::register),
    ("deseq", deseq::register),
    ("design", design::register),
    ("edger", edger::register),
    ("linear", linear::register),
    ("markers", markers::register),
    ("mixed", mixed::register),
    ("names", names::register),
    ("negbin", negbin::register),
    ("noiseq", noiseq::register),
    ("normalize", normalize::register),
    ("ranks", ranks::register),
    ("runtime", runtime::register),
    ("scores", scores::register),
    ("sets", sets::register),
    ("smooth", smooth::register),
    ("splits", splits::register),
    ("steady", steady::register),
    ("tails", tails::register),
    ("workbook", workbook::register),
];

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    for (name, register) in SUBMODULES {
        let path = format!("foldwise._core.{name}");
        let submodule = PyModule::new(py, &path)?;
        register(&submodule)?;
        module.add(*name, &submodule)?;
        py.import("sys")?.getattr("modules")?.set_item(path, submodule)?;
    }
    Ok(())
}

/// Defines a submodule's `register`, which adds these functions to it.
macro_rules! exports {
    ($($function:ident),* $(,)?) => {
        pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($function, module)?)?;)*
            Ok(())
        }
    };
}
pub(crate) use exports;
