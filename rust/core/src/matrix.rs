//! A borrowed matrix of any common number type and memory order, read as `f64` a tile at a time.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayView2, Axis, Ix2, ViewRepr};

use crate::{Error, Result, autovectorized, require};

macro_rules! number_types {
    ($($variant:ident $number:ty),*) => {
        #[derive(Clone, Copy)]
        enum Values<'a> {
            // Spelled out, since the alias would keep the lifetime from shrinking.
            $($variant(ArrayBase<ViewRepr<&'a $number>, Ix2, $number>)),*
        }

        $(impl<'a> From<ArrayView2<'a, $number>> for Matrix<'a> {
            fn from(view: ArrayView2<'a, $number>) -> Self {
                let along = |axis| Along { length: view.len_of(axis), stride: view.stride_of(axis), chosen: None };
                Self { values: Values::$variant(view), rows: along(Axis(0)), columns: along(Axis(1)) }
            }
        })*

        impl Matrix<'_> {
            /// As [`read`](Self::read), into a tile that has room for `spacing` columns.
            pub(crate) fn read_spaced(&self, rows: Range<usize>, width: usize, spacing: usize, tile: &mut [f64]) {
                if rows.is_empty() {
                    return;
                }
                let needed = (rows.len().next_multiple_of(width) - width) * spacing + width * self.columns();
                assert!(rows.end <= self.rows() && tile.len() >= needed);
                match self.values {
                    // SAFETY: `Along` only yields offsets inside the view, and the tile's size was just checked.
                    $(Values::$variant(view) => unsafe {
                        autovectorized!(self.copy(view.as_ptr(), |x| x as f64, rows, width, spacing, tile))
                    }),*
                }
            }
        }
    };
}

number_types!(F64 f64, F32 f32, I64 i64, I32 i32, U32 u32, U16 u16);

/// Rows are genes and columns are samples, unless a function says otherwise.
///
/// ```
/// use foldwise_core::{Matrix, ndarray::array};
///
/// let counts = array![[1, 2, 3], [4, 5, 6]];
/// let chosen = Matrix::from(counts.view()).with_columns(&[2, 0])?;
/// assert_eq!(chosen.column(0), [3.0, 6.0]);
/// # Ok::<(), foldwise_core::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: Values<'a>,
    rows: Along<'a>,
    columns: Along<'a>,
}

#[derive(Clone, Copy)]
struct Along<'a> {
    length: usize,
    stride: isize,
    chosen: Option<&'a [usize]>,
}

impl<'a> Along<'a> {
    fn count(&self) -> usize {
        self.chosen.map_or(self.length, <[usize]>::len)
    }

    #[inline(always)]
    fn offset(&self, position: usize) -> isize {
        self.chosen.map_or(position, |chosen| chosen[position]) as isize * self.stride
    }

    fn choose(self, chosen: &'a [usize]) -> Result<Self> {
        require(
            chosen.iter().all(|&i| i < self.length),
            Error::Domain("a chosen row or column lies outside the matrix"),
        )?;
        Ok(Self { chosen: Some(chosen), ..self })
    }
}

impl<'a> Matrix<'a> {
    /// One value for each row.
    pub fn from_column(values: &'a [f64]) -> Self {
        ndarray::aview1(values).insert_axis(Axis(1)).into()
    }

    /// A matrix with no columns, which stands for an input that was not given.
    pub fn absent(rows: usize) -> Self {
        ArrayView2::<f64>::from_shape((rows, 0), &[]).expect("no values are needed").into()
    }

    /// Only these rows of the underlying array, without a copy.
    pub fn with_rows(self, rows: &'a [usize]) -> Result<Self> {
        Ok(Self { rows: self.rows.choose(rows)?, ..self })
    }

    /// Only these columns of the underlying array, without a copy.
    pub fn with_columns(self, columns: &'a [usize]) -> Result<Self> {
        Ok(Self { columns: self.columns.choose(columns)?, ..self })
    }

    /// These of its own rows, with `room` to list them in.
    pub(crate) fn reordered<'b>(self, positions: &[usize], room: &'b mut Vec<usize>) -> Matrix<'b>
    where
        'a: 'b,
    {
        room.clear();
        room.extend(positions.iter().map(|&position| self.rows.chosen.map_or(position, |chosen| chosen[position])));
        assert!(room.iter().all(|&row| row < self.rows.length));
        Matrix { rows: Along { chosen: Some(room), ..self.rows }, ..self }
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    pub fn rows(&self) -> usize {
        self.rows.count()
    }

    pub fn columns(&self) -> usize {
        self.columns.count()
    }

    /// Copies `rows` to `tile` in blocks of `width` rows, each block column by column. So a width of one gives plain
    /// rows. A last block that falls short is filled with the last row.
    pub fn read(&self, rows: Range<usize>, width: usize, tile: &mut [f64]) {
        self.read_spaced(rows, width, self.columns(), tile);
    }

    pub fn column(&self, column: usize) -> Vec<f64> {
        let mut values = vec![0.0; self.rows()];
        self.transposed().read(column..column + 1, 1, &mut values);
        values
    }

    /// Whether every row is the same memory, as in a broadcast array.
    pub(crate) fn repeats_one_row(&self) -> bool {
        self.rows.stride == 0
    }

    /// Whether neighbours in a row are closer in memory than neighbours in a column.
    pub(crate) fn is_row_major(&self) -> bool {
        self.columns.stride.abs() <= self.rows.stride.abs()
    }

    #[inline(always)]
    unsafe fn copy<T: Copy>(
        &self,
        origin: *const T,
        widen: impl Fn(T) -> f64,
        rows: Range<usize>,
        width: usize,
        spacing: usize,
        tile: &mut [f64],
    ) {
        const BATCH: usize = 64;
        const VECTOR: usize = 8;
        const AHEAD: usize = 16;
        const LINE: usize = 64;
        let (columns, padded, tile) = (self.columns, rows.len().next_multiple_of(width), tile.as_mut_ptr());
        if width == VECTOR {
            for block in (0..padded).step_by(VECTOR) {
                let mut from = [0; VECTOR];
                (0..VECTOR)
                    .for_each(|lane| from[lane] = self.rows.offset((rows.start + block + lane).min(rows.end - 1)));
                let adjacent = (1..VECTOR).all(|lane| from[lane] == from[0] + lane as isize);
                for column in 0..columns.count() {
                    let top = origin.wrapping_offset(columns.offset(column));
                    prefetch(top.wrapping_offset(from[VECTOR - 1]).wrapping_byte_add(2 * LINE));
                    // SAFETY: passed on from the caller.
                    unsafe {
                        let to = tile.add(block * spacing + column * VECTOR);
                        if adjacent {
                            let values = top.offset(from[0]).cast::<[T; VECTOR]>().read();
                            (0..VECTOR).for_each(|lane| *to.add(lane) = widen(values[lane]));
                        } else {
                            // Volatile, since the compiler would make a gather instruction, which is slower.
                            (0..VECTOR).for_each(|lane| *to.add(lane) = widen(top.offset(from[lane]).read_volatile()));
                        }
                    }
                }
            }
            return;
        }
        let mut places = (0..padded).step_by(width).flat_map(|block| {
            let offset = move |lane: usize| self.rows.offset((rows.start + block + lane).min(rows.end - 1));
            (0..width).map(move |lane| (offset(lane), block * spacing + lane))
        });
        // SAFETY: passed on from the caller.
        let cell = |from: isize, to: usize| unsafe { *tile.add(to) = widen(*origin.offset(from)) };
        if self.is_row_major() || padded == 1 {
            for (from, to) in places {
                // Loops without a branch become vector code.
                match (columns.chosen, columns.stride, width) {
                    (None, 1, 1) => (0..columns.length).for_each(|i| cell(from + i as isize, to + i)),
                    (Some(chosen), 1, 1) => (0..chosen.len()).for_each(|i| cell(from + chosen[i] as isize, to + i)),
                    _ => (0..columns.count()).for_each(|i| cell(from + columns.offset(i), to + i * width)),
                }
            }
            return;
        }
        let mut batch = [(0, 0); BATCH];
        for start in (0..padded).step_by(BATCH) {
            let batch = &mut batch[..BATCH.min(padded - start)];
            batch.iter_mut().zip(&mut places).for_each(|(slot, place)| *slot = place);
            for column in 0..columns.count() {
                // Columns lie too far apart for the processor to see the next ones coming.
                let ahead = columns.offset((column + AHEAD).min(columns.count() - 1));
                for (from, _) in batch.iter().step_by(LINE / size_of::<T>()).chain(batch.last()) {
                    prefetch(origin.wrapping_offset(from + ahead));
                }
                let offset = columns.offset(column);
                batch.iter().for_each(|&(from, to)| cell(from + offset, to + column * width));
            }
        }
    }
}

#[inline(always)]
fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, which no address can make fail.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, ShapeBuilder};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_tile_holds_the_chosen_cells(
            rows in prop::collection::vec(0..90usize, 1..150),
            columns in prop::collection::vec(0..5usize, 0..7),
            width in 1..9usize,
            column_major: bool,
        ) {
            let values = Array2::from_shape_fn((90, 5).set_f(column_major), |(i, j)| (10 * i + j) as i32);
            let matrix = Matrix::from(values.view()).with_rows(&rows)?.with_columns(&columns)?;
            let mut tile = vec![f64::NAN; rows.len().next_multiple_of(width) * columns.len()];
            matrix.read(0..rows.len(), width, &mut tile);
            for (at, value) in tile.into_iter().enumerate() {
                let row = at / (width * columns.len()) * width + at % width;
                let cell = [rows[row.min(rows.len() - 1)], columns[at / width % columns.len()]];
                prop_assert_eq!(value, f64::from(values[cell]));
            }
        }
    }
}
