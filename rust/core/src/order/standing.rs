//! How many values of a list lie below each value, and how many equal it.
//!
//! Once the values are laid out bucket by bucket, all before a value's bucket are smaller and all after it larger. So
//! comparing it with a few neighbours on each side settles its standing, in vectors and with no branch to mispredict.

use super::buckets::Buckets;
use crate::autovectorized;

/// Up to this many values, comparing every pair beats buckets.
const FEW: usize = 32;
/// Neighbours compared on each side. A bucket that this does not span is crowded, and is taken as a list of its own.
const REACH: usize = 6;
/// Whole numbers are simply counted if that takes no more buckets than this for each value.
const COUNTED_RANGE: usize = 8;
/// Buckets within buckets go this deep before a comparison sort takes over, which bounds the worst case.
const LEVELS: usize = 3;

/// A value's place in its list. Equal values, and only they, have the same `below`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    pub below: u32,
    /// The value itself counts.
    pub equal: u32,
}

impl Standing {
    /// The mid-rank, from one.
    #[inline(always)]
    pub fn rank(self) -> f64 {
        // Signed integers convert in one vector instruction.
        f64::from(self.below as i32) + (f64::from(self.equal as i32) + 1.0) * 0.5
    }
}

#[derive(Default)]
pub(super) struct Standings {
    found: Vec<Standing>,
    buckets: Buckets,
    /// Where each value lies once laid out.
    places: Vec<u32>,
    /// The values bucket by bucket, between margins of `REACH`; and their standings, without margins.
    laid_out: Vec<f64>,
    by_place: Vec<Standing>,
    crowded: Vec<(u32, u32)>,
    inner: Option<Box<Standings>>,
}

impl Standings {
    pub fn of(&mut self, values: &[f64]) -> &[Standing] {
        self.within(values, LEVELS)
    }

    fn within(&mut self, values: &[f64], levels: usize) -> &[Standing] {
        self.found.resize(values.len(), Standing::default());
        if values.len() <= FEW {
            compare_pairs(values, &mut self.found);
        } else if levels == 0 {
            self.sort(values);
        } else if self.buckets.fill_whole(values, (COUNTED_RANGE * values.len()).min(u32::MAX as usize)) {
            self.read_counts();
        } else {
            self.lay_out(values);
            compare_neighbours(&self.laid_out, &mut self.by_place);
            self.settle_crowded(levels - 1);
            let by_place = &self.by_place[..];
            self.found.iter_mut().zip(&self.places).for_each(|(found, &place)| *found = by_place[place as usize]);
        }
        &self.found
    }

    fn read_counts(&mut self) {
        let Buckets { keys, sizes, .. } = &mut self.buckets;
        sizes.push(0);
        let (starts, mut end) = (&mut sizes[..], 0);
        starts.iter_mut().for_each(|size| (*size, end) = (end, end + *size));
        for (found, &key) in self.found.iter_mut().zip(&*keys) {
            let (end, below) = (starts[key as usize + 1], starts[key as usize]);
            *found = Standing { below, equal: end - below };
        }
    }

    fn lay_out(&mut self, values: &[f64]) {
        let Self { buckets, places, laid_out, by_place, crowded, .. } = self;
        buckets.fill(values, 2 * values.len());
        crowded.clear();
        let (starts, mut end) = (&mut buckets.sizes[..], 0);
        for size in starts.iter_mut() {
            if *size as usize > REACH + 1 {
                crowded.push((end, end + *size));
            }
            (*size, end) = (end, end + *size);
        }
        places.clear();
        places.extend(buckets.keys.iter().zip(&buckets.arrivals).map(|(&key, arrival)| starts[key as usize] + arrival));
        by_place.resize(values.len(), Standing::default());
        laid_out.resize(values.len() + 2 * REACH, 0.0);
        // A list that holds minus infinity is one crowded bucket, so the lower margin ties with nothing.
        laid_out[..REACH].fill(f64::NEG_INFINITY);
        laid_out[REACH + values.len()..].fill(f64::NAN);
        let inside = &mut laid_out[REACH..];
        places.iter().zip(values).for_each(|(&place, &value)| inside[place as usize] = value);
    }

    fn settle_crowded(&mut self, levels: usize) {
        let Self { laid_out, by_place, crowded, inner, .. } = self;
        for &(start, end) in crowded.iter() {
            let levels = if (end - start) as usize == by_place.len() { 0 } else { levels };
            let places = start as usize..end as usize;
            let (members, found) = (&laid_out[REACH..][places.clone()], &mut by_place[places]);
            if members.iter().fold(true, |tied, &value| tied & (value == members[0])) {
                found.fill(Standing { below: start, equal: end - start });
                continue;
            }
            for (found, standing) in found.iter_mut().zip(inner.get_or_insert_default().within(members, levels)) {
                *found = Standing { below: start.wrapping_add(standing.below), ..*standing };
            }
        }
    }

    fn sort(&mut self, values: &[f64]) {
        let (value, order) = (|position: &u32| values[*position as usize], &mut self.places);
        order.clear();
        order.extend(0..values.len() as u32);
        order.sort_unstable_by(|a, b| value(a).total_cmp(&value(b)));
        let mut below = 0;
        for run in order.chunk_by(|a, b| value(a) == value(b)) {
            let equal = run.len() as u32;
            run.iter().for_each(|&position| self.found[position as usize] = Standing { below, equal });
            below += equal;
        }
    }
}

fn compare_neighbours(laid_out: &[f64], found: &mut [Standing]) {
    // Counts as wide as the values keep the loop in whole vectors. The compiler would narrow them if it could see
    // their range, or that only their low halves are used.
    let itself = std::hint::black_box(1i64);
    autovectorized!({
        let laid_out = &laid_out[..found.len() + 2 * REACH];
        for place in 0..found.len() {
            let (value, mut below, mut equal) = (laid_out[place + REACH], place as i64 - REACH as i64, itself);
            for i in 0..REACH {
                let (before, after) = (laid_out[place + i], laid_out[place + REACH + 1 + i]);
                below += i64::from(before < value) + i64::from(after < value);
                equal += i64::from(before == value) + i64::from(after == value);
            }
            let both = below + equal.rotate_left(32);
            found[place] = Standing { below: both as u32, equal: (both >> 32) as u32 };
        }
    });
}

fn compare_pairs(values: &[f64], found: &mut [Standing]) {
    const STEP: usize = 8;
    let mut padded = [0.0; FEW];
    padded[..values.len()].copy_from_slice(values);
    autovectorized!(for (own, found) in padded.as_chunks::<STEP>().0.iter().zip(found.chunks_mut(STEP)) {
        let (mut below, mut equal) = ([0i64; STEP], [0i64; STEP]);
        for &other in values {
            for i in 0..STEP {
                below[i] += i64::from(other < own[i]);
                equal[i] += i64::from(other == own[i]);
            }
        }
        for (i, standing) in found.iter_mut().enumerate() {
            *standing = Standing { below: below[i] as u32, equal: equal[i] as u32 };
        }
    });
}
