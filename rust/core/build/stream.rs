//! R's random stream. DESeq2 always simulates from one seed, and the noise of those draws moves dispersions by several
//! percent. So the same stream is drawn here, by the published algorithms that R documents as its defaults.

use std::f64::consts::{E, LN_2, TAU};

use distrs::Normal;
use rand_mt::Mt;

pub const SEED: u32 = 2;
pub const DRAWS: usize = 10_000;

pub struct Stream(Mt);

impl Stream {
    /// The twister's state comes from a congruential generator, after 51 rounds.
    pub fn new(seed: u32) -> Self {
        let next = |word: &u32| Some(word.wrapping_mul(69069).wrapping_add(1));
        let mut words = std::iter::successors(next(&seed), next).skip(51);
        // The crate takes a state in the form of the outputs that it gave.
        let as_output = |mut word: u32| {
            word ^= word >> 11;
            word ^= (word << 7) & 0x9d2c_5680;
            word ^= (word << 15) & 0xefc6_0000;
            word ^ (word >> 18)
        };
        Self(Mt::from([(); 624].map(|()| words.next().map_or(0, as_output))))
    }

    fn uniform(&mut self) -> f64 {
        f64::from(self.0.next_u32()).max(0.5) / (1u64 << 32) as f64
    }

    /// By inversion, with 27 bits from one uniform and the rest from the next.
    pub fn normal(&mut self) -> f64 {
        let leading = f64::from(self.0.next_u32() >> 5);
        Normal::ppf((leading + self.uniform()) / f64::from(1 << 27), 0.0, 1.0)
    }

    /// Algorithm SA of Ahrens and Dieter (1972): leading zero bits count halvings, and a minimum gives the rest.
    fn exponential(&mut self) -> f64 {
        let (mut halvings, mut rest) = (0.0, 2.0 * self.uniform());
        while rest <= 1.0 {
            (halvings, rest) = (halvings + 1.0, 2.0 * rest);
        }
        if rest - 1.0 <= LN_2 {
            return halvings * LN_2 + (rest - 1.0);
        }
        let (mut least, mut term, mut series) = (self.uniform(), LN_2, LN_2);
        for order in 2..=16 {
            least = least.min(self.uniform());
            term *= LN_2 / f64::from(order);
            series += term;
            if rest - 1.0 <= series {
                break;
            }
        }
        (halvings + least) * LN_2
    }

    pub fn gamma(&mut self, shape: f64) -> f64 {
        if shape < 1.0 { self.small_gamma(shape) } else { self.root_gamma(shape).powi(2) }
    }

    /// Algorithm GS of Ahrens and Dieter (1974): rejection from a power below one and an exponential above.
    fn small_gamma(&mut self, shape: f64) -> f64 {
        let area = 1.0 + shape / E;
        loop {
            let position = area * self.uniform();
            let x = if position < 1.0 { position.powf(shape.recip()) } else { -((area - position) / shape).ln() };
            if self.exponential() >= if position < 1.0 { x } else { (1.0 - shape) * x.ln() } {
                return x;
            }
        }
    }

    /// Algorithm GD of Ahrens and Dieter (1982), for shapes up to 3.686: the root of a gamma is nearly normal, and
    /// where it has more mass than the normal, that is drawn under a Laplace hat.
    fn root_gamma(&mut self, shape: f64) -> f64 {
        let (square, centre) = (shape - 0.5, (shape - 0.5).sqrt());
        let log_quotient = |t: f64| {
            let at_zero = 0.5 * TAU.ln() - libm::lgamma(shape) + square * (square.ln() - 1.0);
            at_zero - centre * t + 0.25 * t * t + 2.0 * square * (0.5 * t / centre).ln_1p()
        };
        let t = self.normal();
        let accepted = t >= 0.0 || {
            let u = self.uniform();
            (32f64.sqrt() - 12.0 * centre) * u <= t * t * t || (t > -2.0 * centre && (-u).ln_1p() <= log_quotient(t))
        };
        if accepted {
            return centre + 0.5 * t;
        }
        let (peak, width, height) = (0.463 + centre + 0.178 * square, 1.235, 0.195 / centre - 0.079 + 0.16 * centre);
        loop {
            let (distance, u) = (self.exponential(), 2.0 * self.uniform() - 1.0);
            let t = peak + (width * distance).copysign(u);
            if t > -0.72 && height * u.abs() <= log_quotient(t).exp_m1() * (distance - 0.5 * t * t).exp() {
                return centre + 0.5 * t;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The last draws in R of `set.seed(2); for (i in 1:200) { rchisq(1e4, df); if (i > 1) rnorm(1e4) }`.
    #[test]
    fn the_stream_keeps_step_with_r_to_the_end() {
        for (df, last) in [(1.0, 1.07176850414493), (2.0, -0.0484048808865), (3.0, -3.50194662893)] {
            let (mut stream, mut normal) = (Stream::new(SEED), 0.0);
            for round in 0..200 {
                (0..DRAWS).for_each(|_| _ = stream.gamma(df / 2.0));
                (0..DRAWS * round.min(1)).for_each(|_| normal = stream.normal());
            }
            assert!((normal - last).abs() < 1e-10, "{df} degrees of freedom end on {normal}");
        }
    }
}
