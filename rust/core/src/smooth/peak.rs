//! The highest point of a cubic spline through evenly spaced heights.

use ndarray::Array2;

use crate::genewise::{self, Kernel};
use crate::simd::{Lanes, Simd};
use crate::{Error, Matrix, Result, Runner, require};

/// For each row of `own + weight * shared`, where its spline peaks, in steps from the first column.
///
/// The spline is R's `fmm`: at each end, its third derivative is that of the cubic through the last four points. Only
/// the two pieces beside the highest point are searched. `shared` and `weight` may both be absent.
pub fn peaks(runner: &Runner, own: Matrix, shared: Matrix, weight: Matrix) -> Result<Array2<f64>> {
    let points = own.columns();
    require(points >= 4, Error::Domain("a spline needs four points"))?;
    require(
        matches!((shared.columns(), weight.columns()), (0, 0)) || (shared.columns(), weight.columns()) == (points, 1),
        Error::Shape("the shared curves do not match"),
    )?;
    // The second derivatives m solve m[i - 1] + 4 m[i] + m[i + 1] = 6 Δ²y, between two rows for the ends.
    let mut multipliers = vec![-1.0];
    for i in 1..points - 1 {
        multipliers.push(1.0 / (4.0 - multipliers[i - 1]));
    }
    genewise::run(runner, [own, shared, weight], &Peak { multipliers })
}

struct Peak {
    /// What is left above the diagonal, in each row but the last, after elimination.
    multipliers: Vec<f64>,
}

impl Kernel<3> for Peak {
    type Workspace<S: Simd> = [Vec<Lanes<S>>; 2];

    fn outputs(&self) -> usize {
        1
    }

    fn workspace<S: Simd>(&self, simd: S) -> Self::Workspace<S> {
        [(); 2].map(|()| Lanes::zeros(simd, self.multipliers.len() + 1))
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        [own, shared, weight]: [&[Lanes<S>]; 3],
        [y, m]: &mut Self::Workspace<S>,
        outputs: &mut [Lanes<S>],
    ) {
        y.copy_from_slice(own);
        for (y, shared) in y.iter_mut().zip(shared) {
            *y = shared.mul_add(weight[0], *y);
        }
        let last = y.len() - 1;
        m[0] = y[0] - y[3] + (y[2] - y[1]) * 3.0;
        for i in 1..last {
            m[i] = (((y[i + 1] - y[i]) - (y[i] - y[i - 1])) * 6.0 - m[i - 1]) * self.multipliers[i];
        }
        let third = y[last] - y[last - 3] - (y[last - 1] - y[last - 2]) * 3.0;
        m[last] = (third + m[last - 1]) / (1.0 + self.multipliers[last - 1]);
        for i in (0..last).rev() {
            m[i] = m[i + 1].mul_add(-self.multipliers[i], m[i]);
        }
        // The heights and second derivatives before, at and after the highest point.
        let (mut top, mut around) = (Lanes::splat(simd, 0.0), [y[0], y[0], y[1], m[0], m[0], m[1]]);
        for i in 1..=last {
            let (higher, next) = (y[i].gt(around[1]), (i + 1).min(last));
            top = higher.select(i as f64, top);
            for (kept, new) in around.iter_mut().zip([y[i - 1], y[i], y[next], m[i - 1], m[i], m[next]]) {
                *kept = higher.select(new, *kept);
            }
        }
        let (mut place, mut height) = (top, around[1]);
        for side in 0..2 {
            let [y0, y1, m0, m1] = [around[side], around[side + 1], around[side + 3], around[side + 4]];
            let (start, cubic, square) = (top + (side as f64 - 1.0), (m1 - m0) * (1.0 / 6.0), m0 * 0.5);
            let slope = y1 - y0 - square - cubic;
            // The root of the derivative at which it falls; NaN if there is none.
            let t = slope / ((square.square() - cubic * slope * 3.0).sqrt() - square);
            let value = cubic.mul_add(t, square).mul_add(t, slope).mul_add(t, y0);
            let better = t.gt(0.0) & t.lt(1.0) & start.ge(0.0) & start.lt(last as f64) & value.gt(height);
            (place, height) = (better.select(start + t, place), better.select(value, height));
        }
        outputs[0] = place;
    }
}
