//! Grows one list from all threads. Most of the cost of a long list is the first touch of its pages.

use super::Runner;
use crate::Result;

impl Runner<'_> {
    /// Appends to `values`, in order, what `work(job, part)` pushes to an empty `part`: at most `rooms[job]` values.
    /// Gives what each job returns.
    pub fn extend<T: Send>(
        &self,
        values: &mut Vec<f64>,
        rooms: &[usize],
        work: impl Fn(usize, &mut Vec<f64>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (start, total) = (values.len(), rooms.iter().sum());
        values.reserve(total);
        let mut spare = &mut values.spare_capacity_mut()[..total];
        let mut outcomes: Vec<Option<(usize, T)>> = rooms.iter().map(|_| None).collect();
        let places = rooms.iter().map(|&room| spare.split_off_mut(..room).expect("the rooms make up the total"));
        self.for_each(places.zip(&mut outcomes).enumerate(), Vec::new, |part, (job, (place, outcome))| {
            part.clear();
            let result = work(job, part);
            assert!(part.len() <= place.len());
            *outcome = Some((part.len(), result));
            part.resize(place.len(), 0.0);
            place.iter_mut().zip(&*part).for_each(|(slot, &value)| _ = slot.write(value));
        })?;
        // SAFETY: `for_each` did every job, and each filled the whole of its room.
        unsafe { values.set_len(start + total) };
        let (mut from, mut end) = (start, start);
        for (room, (used, _)) in rooms.iter().zip(outcomes.iter().flatten()) {
            if from > end {
                values.copy_within(from..from + used, end);
            }
            (from, end) = (from + room, end + used);
        }
        values.truncate(end);
        Ok(outcomes.into_iter().flatten().map(|outcome| outcome.1).collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn parts_join_in_order(parts in prop::collection::vec((prop::collection::vec(0.0..1.0, 0..5), 0..3usize), 0..9)) {
            let rooms: Vec<usize> = parts.iter().map(|(part, spare)| part.len() + spare).collect();
            let mut values = vec![-1.0];
            Runner::new(3).extend(&mut values, &rooms, |job, part| part.extend(&parts[job].0))?;
            prop_assert!(values.iter().eq([-1.0].iter().chain(parts.iter().flat_map(|part| &part.0))));
        }
    }
}
