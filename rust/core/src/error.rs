//! Why a call gave no result. A gene that is merely hard gets a status, never an error.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The [`Runner`](crate::Runner)'s interrupt hook asked for a stop.
    #[error("interrupted")]
    Interrupted,
    /// The arguments' lengths or shapes do not fit together.
    #[error("{0}")]
    Shape(&'static str),
    /// A value lies outside what the function is defined for.
    #[error("{0}")]
    Domain(&'static str),
    /// A sparse matrix's indices contradict its shape or each other.
    #[error("{0}")]
    DamagedSparse(&'static str),
    #[error("groups of {first} and {second} are too large for an exact test")]
    GroupsTooLarge { first: usize, second: usize },
    #[error("an exact test takes at most {limit} pairs, not {pairs}")]
    TooManyPairs { pairs: usize, limit: usize },
    #[error("could not start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Refuses the call with `error` unless `holds`.
pub fn require(holds: bool, error: Error) -> Result<()> {
    if holds { Ok(()) } else { Err(error) }
}
