//! Gradient ascent with Armijo's condition, in rounds, so that finished genes can leave their vector in between.

use super::{GRID, LINE_SEARCH, LogPosterior, NOTHING, REQUIRED_GAIN};
use crate::deseq::MIN_DISPERSION;
use crate::simd::{Lanes, Mask, Simd};

/// The proposals of each round: a hundred in all.
pub const ROUNDS: [usize; 7] = [10, 5, 6, 9, 14, 22, 34];
/// No proposal leaves this range of the log dispersion.
pub const RANGE: [f64; 2] = [-30.0, 10.0];
pub const MIN_GAIN: f64 = 1e-6;
const ARMIJO_SHARE: f64 = 1e-4;
/// What the gene needs next, the fields of an [`Ascent`], and its first value.
pub const COLUMNS: usize = 7;

struct Ascent<S: Simd> {
    position: Lanes<S>,
    value: Lanes<S>,
    gradient: Lanes<S>,
    step_size: Lanes<S>,
    /// The acceptances that are left until the step size is halved.
    countdown: Lanes<S>,
}

impl<S: Simd> Ascent<S> {
    const HALVING_PERIOD: f64 = 5.0;

    /// Makes one proposal in the `active` lanes, and returns those that go on.
    #[inline(always)]
    fn propose(&mut self, posterior: &mut LogPosterior<S>, active: Mask<S>) -> Mask<S> {
        let unbounded = self.gradient.mul_add(self.step_size, self.position);
        let position = unbounded.clamp(RANGE[0], RANGE[1]);
        let step_size = position.eq(unbounded).select(self.step_size, (position - self.position) / self.gradient);
        let [value, gradient] = posterior.value_and_gradient(position);
        // At the top the gain is lost in rounding. As a sum, the condition passes a step too short to matter.
        let accepted = active & value.ge(self.value + step_size * self.gradient.square() * ARMIJO_SHARE);
        let arrived = (value - self.value).lt(MIN_GAIN) | position.lt((MIN_DISPERSION / 10.0).ln());
        let countdown = self.countdown - accepted.count();
        let grown = (step_size * 1.1).min(1.0) * countdown.eq(0.0).select(0.5, 1.0);
        *self = Self {
            position: accepted.select(position, self.position),
            value: accepted.select(value, self.value),
            gradient: accepted.select(gradient, self.gradient),
            step_size: accepted.select(grown, step_size * 0.5),
            countdown: countdown.eq(0.0).select(Self::HALVING_PERIOD, countdown),
        };
        active & !(accepted & arrived)
    }
}

/// One round, from `start` or from what the round before wrote.
#[inline(always)]
pub fn run<S: Simd>(
    posterior: &mut LogPosterior<S>,
    start: Lanes<S>,
    round: usize,
    so_far: &[Lanes<S>],
    outputs: &mut [Lanes<S>],
) {
    let mut active = Mask::splat(start.simd(), true);
    let (mut ascent, initial) = if let &[_, position, value, gradient, step_size, countdown, initial] = so_far {
        (Ascent { position, value, gradient, step_size, countdown }, initial)
    } else {
        let [value, gradient] = posterior.value_and_gradient(start);
        // At the lower bound a first step gains the gradient squared. If that is too little, the gene stays there.
        active = start.gt((MIN_DISPERSION * 2.0).ln()) | gradient.square().gt(0.9 * MIN_GAIN);
        let (step_size, countdown) = (start.like(1.0), start.like(Ascent::<S>::HALVING_PERIOD));
        (Ascent { position: start, value, gradient, step_size, countdown }, value)
    };
    let mut proposals = start.like(ROUNDS[..round].iter().sum::<usize>() as f64);
    for _ in 0..ROUNDS[round] {
        if !active.any() {
            break;
        }
        proposals += active.count();
        active = ascent.propose(posterior, active);
    }
    let Ascent { mut position, value, gradient, step_size, countdown } = ascent;
    let mut unreliable = proposals.eq(ROUNDS.iter().sum::<usize>() as f64);
    let unfinished = active & !unreliable;
    if !posterior.has_prior() {
        let gained = (value - initial).ge(posterior.without_log_means(initial).abs() * REQUIRED_GAIN);
        position = (unfinished | gained).select(position, start);
        unreliable = (unreliable | proposals.eq(1.0)) & position.gt((MIN_DISPERSION * 10.0).ln());
    }
    let next = unfinished.select(LINE_SEARCH, unreliable.select(GRID, NOTHING));
    outputs.copy_from_slice(&[next, position, value, gradient, step_size, countdown, initial]);
}
