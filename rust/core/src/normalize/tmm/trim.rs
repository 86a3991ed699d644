//! Trimming by rank without a sort. A histogram shows about where the cuts lie, and only the genes there are ranked.

use crate::autovectorized;
use crate::order::Sorter;

const BINS: usize = 4096;

pub struct Trim {
    /// The leading bits of a float grow as its logarithm. Bins go by those that this shift leaves.
    shift: u32,
    least: f64,
    /// Each gene's bin. The first is for those that take no part.
    bins: Vec<u16>,
    sizes: Box<[u32; BINS]>,
    marks: Vec<u8>,
    near: Vec<usize>,
    ranks: Vec<f64>,
    sorter: Sorter,
}

impl Trim {
    /// It is quickest for values within `octaves`, a power of two, of `least`.
    pub fn new(least: f64, octaves: usize) -> Self {
        let shift = f64::MANTISSA_DIGITS - 1 - (BINS / octaves).ilog2();
        Self {
            shift,
            least,
            bins: Vec::new(),
            sizes: Box::new([0; BINS]),
            marks: Vec::new(),
            near: Vec::new(),
            ranks: Vec::new(),
            sorter: Sorter::default(),
        }
    }

    /// Clears `kept` for the genes whose value is zero, and for those whose mid-rank among the others by `logarithm` lies
    /// in the outer `share` at either end.
    ///
    /// `values` has the same order up to rounding, so only the genes at a cut need their logarithm. It must be rounded
    /// as R's is: counts tie often, and a tie at the cut stays or goes as a whole.
    pub fn trim(
        &mut self,
        values: impl Iterator<Item = f64>,
        share: f64,
        logarithm: impl Fn(usize) -> f64,
        kept: &mut [bool],
    ) {
        self.count(values, kept.len());
        let genes = kept.len() - self.sizes[0] as usize;
        let dropped = (genes as f64 * share) as usize;
        let wanted = (dropped + 1) as f64..=(genes - dropped) as f64;
        let cuts = [dropped + 1, genes - dropped].map(|rank| self.around(rank));
        for (first, last, below) in cuts {
            self.gather(first, last);
            self.ranks.clear();
            self.ranks.extend(self.near.iter().map(|&gene| logarithm(gene)));
            self.sorter.rank(&mut self.ranks);
            for (&gene, rank) in self.near.iter().zip(&self.ranks) {
                kept[gene] &= wanted.contains(&(below as f64 + rank));
            }
        }
        autovectorized!({
            let (first, last) = (cuts[0].0, cuts[1].1);
            kept.iter_mut().zip(&self.bins).for_each(|(kept, &bin)| *kept &= (first <= bin) & (bin <= last));
        });
    }

    fn count(&mut self, values: impl Iterator<Item = f64>, genes: usize) {
        self.bins.resize(genes, 0);
        autovectorized!({
            let (shift, least) = (self.shift, self.least);
            let before_first = (least.to_bits() >> shift) - 1;
            let most = f64::from_bits((before_first + BINS as u64 - 1) << shift);
            for (bin, value) in self.bins.iter_mut().zip(values) {
                let own = (value.clamp(least, most).to_bits() >> shift).wrapping_sub(before_first);
                *bin = if value > 0.0 { own } else { 0 } as u16;
            }
        });
        self.sizes.fill(0);
        self.bins.iter().for_each(|&bin| self.sizes[usize::from(bin) % BINS] += 1);
    }

    /// The bins on each side of the one with this rank, into which rounding may carry a tie, and the genes below those.
    fn around(&self, rank: usize) -> (u16, u16, usize) {
        let (mut bin, mut reached) = (1, self.sizes[1] as usize);
        while reached < rank && bin + 1 < BINS {
            bin += 1;
            reached += self.sizes[bin] as usize;
        }
        let first = (bin - 1).max(1);
        (first as u16, bin as u16 + 1, reached - self.sizes[first..=bin].iter().sum::<u32>() as usize)
    }

    fn gather(&mut self, first: u16, last: u16) {
        const WORD: usize = size_of::<u64>();
        let Self { bins, near, marks, .. } = self;
        marks.clear();
        marks.resize(bins.len().next_multiple_of(WORD), 0);
        autovectorized!({
            let (first, last) = (first, last);
            marks.iter_mut().zip(&*bins).for_each(|(mark, &bin)| *mark = u8::from((first <= bin) & (bin <= last)));
        });
        near.clear();
        for (number, &word) in marks.as_chunks::<WORD>().0.iter().enumerate() {
            let mut found = u64::from_le_bytes(word);
            while found != 0 {
                near.push(number * WORD + (found.trailing_zeros() / u8::BITS) as usize);
                found &= found - 1;
            }
        }
    }
}
