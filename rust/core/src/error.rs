//! Why a call gave no result. A gene that is merely hard gets a status, never an error.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The [`Runner`](crate::Runner)'s interrupt hook asked for a stop.
    #[error("interrupted")]
    Interrupted,
    /// The arguments do not fit together.
    #[error("{0}")]
    Invalid(String),
    #[error("could not start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Refuses the call with `need` unless `holds`.
pub fn require(holds: bool, need: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(need.to_owned())) }
}
