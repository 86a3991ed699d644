//! Means and variances of a sparse gene by group, with no sum of squares subtracted from another.

use crate::ranks::sparse::Grouped;

#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    /// The number of values that are not zero.
    pub stored: f64,
    pub sum: f64,
}

/// A set of cells: its size, mean and sum of squared deviations.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    size: f64,
    mean: f64,
    squares: f64,
}

impl Sample {
    /// The union of two sets (Chan, Golub and LeVeque, 1979).
    fn join(self, other: Self) -> Self {
        if other.size == 0.0 {
            return self;
        }
        let (size, gap) = (self.size + other.size, other.mean - self.mean);
        let share = other.size / size;
        Self {
            size,
            mean: self.mean + gap * share,
            squares: self.squares + other.squares + gap * gap * self.size * share,
        }
    }

    /// Welch's t and its degrees of freedom. Where neither side varies, t is zero or infinite.
    pub fn welch(self, other: Self, overestimate: bool) -> (f64, f64) {
        let size = if overestimate { self.size } else { other.size };
        let (own, theirs) = (self.squares / (self.size - 1.0) / self.size, other.squares / (other.size - 1.0) / size);
        let (gap, share) = (self.mean - other.mean, own / (own + theirs));
        let df = 1.0 / (share * share / (self.size - 1.0) + (1.0 - share) * (1.0 - share) / (size - 1.0));
        (if gap == 0.0 { 0.0 } else { gap / (own + theirs).sqrt() }, if df.is_nan() { 1.0 } else { df })
    }
}

#[derive(Default)]
pub(super) struct Moments {
    pub totals: Vec<Total>,
    samples: Vec<Sample>,
    /// The sum of each group's deviations from its first estimate of the mean.
    drifts: Vec<f64>,
    others: Vec<Sample>,
}

impl Moments {
    pub fn total(&mut self, Grouped { values, groups, sizes }: Grouped) {
        self.totals.clear();
        self.totals.resize(sizes.len(), Total::default());
        let totals = &mut self.totals[..];
        for (&group, value) in groups.iter().zip(values) {
            let Total { stored, sum } = totals[group as usize];
            totals[group as usize] = Total { stored: stored + 1.0, sum: sum + value };
        }
    }

    /// Each group with the cells that it is compared with: the last group, or all others. Follows [`Self::total`].
    pub fn sides(&mut self, gene: Grouped, reference: bool) -> impl Iterator<Item = (Sample, Sample)> {
        self.describe(gene);
        let Self { samples, others, .. } = self;
        others.clear();
        others.resize(samples.len(), samples[samples.len() - 1]);
        if !reference {
            let (mut before, mut after) = (Sample::default(), Sample::default());
            for (other, &sample) in others.iter_mut().zip(&*samples) {
                (*other, before) = (before, before.join(sample));
            }
            for (other, &sample) in others.iter_mut().zip(&*samples).rev() {
                (*other, after) = (other.join(after), after.join(sample));
            }
        }
        samples.iter().copied().zip(others.iter().copied())
    }

    /// The corrected two-pass algorithm, which gives a constant group its very value and no variance.
    fn describe(&mut self, Grouped { values, groups, sizes }: Grouped) {
        let Self { totals, samples, drifts, .. } = self;
        samples.clear();
        drifts.clear();
        for (total, &size) in totals.iter().zip(sizes) {
            let (mean, zeros) = (total.sum / size.max(1.0), size - total.stored);
            samples.push(Sample { size, mean, squares: zeros * mean * mean });
            drifts.push(-zeros * mean);
        }
        let (samples, drifts) = (&mut samples[..], &mut drifts[..]);
        for (&group, value) in groups.iter().zip(values) {
            let deviation = value - samples[group as usize].mean;
            samples[group as usize].squares += deviation * deviation;
            drifts[group as usize] += deviation;
        }
        for (sample, &drift) in samples.iter_mut().zip(&*drifts) {
            let shift = drift / sample.size.max(1.0);
            (sample.mean, sample.squares) = (sample.mean + shift, (sample.squares - shift * drift).max(0.0));
        }
    }
}
