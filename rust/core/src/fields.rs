//! Names for the parts of a kernel's table. They share its memory.

use ndarray::{ArcArray1, ArcArray2, Array2, Axis};

/// A value for each row.
pub type Column = ArcArray1<f64>;
/// Several values for each row.
pub type Block = ArcArray2<f64>;

/// Takes a table apart from the left, in the order in which the kernel wrote it.
pub struct Fields(Block);

impl From<Array2<f64>> for Fields {
    fn from(table: Array2<f64>) -> Self {
        Self(table.into_shared())
    }
}

impl Fields {
    pub fn column(&mut self) -> Column {
        self.block(1).index_axis_move(Axis(1), 0)
    }

    pub fn block(&mut self, width: usize) -> Block {
        let block = self.0.clone().slice_axis_move(Axis(1), (..width).into());
        self.0.slice_axis_inplace(Axis(1), (width..).into());
        block
    }

    pub fn rest(self) -> Block {
        self.0
    }
}
