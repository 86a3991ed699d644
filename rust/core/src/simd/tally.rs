//! Counts the arithmetic on [`Lanes`](super::Lanes), if built with the feature `tally`. For `benches/kernels.rs`.

use std::cell::Cell;

/// A fused multiply-add counts as a multiplication, and a square root as a division.
#[derive(Clone, Copy)]
pub(super) enum Operation {
    Addition,
    Multiplication,
    Division,
}

thread_local! {
    static COUNTS: [Cell<usize>; 3] = const { [const { Cell::new(0) }; 3] };
}

#[inline(always)]
pub(super) fn tally(operation: Operation, lanes: usize) {
    if cfg!(feature = "tally") {
        COUNTS.with(|counts| counts[operation as usize].update(|count| count + lanes));
    }
}

/// This thread's additions, multiplications and divisions since it last asked.
pub fn take() -> [usize; 3] {
    COUNTS.with(|counts| counts.each_ref().map(Cell::take))
}
