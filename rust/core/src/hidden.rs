//! Hidden factors.
