//! Eigenvalues of small symmetric matrices, one in each lane, by Jacobi's rotations.

use crate::simd::{Lanes, Simd};
use crate::vectorized;

/// Convergence is quadratic. A fixed number of sweeps keeps each lane's result apart from its neighbours'.
const SWEEPS: usize = 7;

pub struct Eigen<S: Simd> {
    size: usize,
    /// Row by row. [`decompose`](Self::decompose) leaves the eigenvalues on its diagonal.
    pub matrix: Vec<Lanes<S>>,
    vectors: Vec<Lanes<S>>,
}

impl<S: Simd> Eigen<S> {
    pub fn new(simd: S, size: usize) -> Self {
        Self { size, matrix: Lanes::zeros(simd, size * size), vectors: Lanes::zeros(simd, size * size) }
    }

    pub fn decompose(&mut self, simd: S) {
        vectorized!(simd, {
            let Self { size, matrix, vectors } = self;
            let size = *size;
            for (place, entry) in vectors.iter_mut().enumerate() {
                *entry = entry.like(f64::from(place / size == place % size));
            }
            for _ in 0..if size > 2 { SWEEPS } else { 1 } {
                for p in 0..size {
                    for q in p + 1..size {
                        let (tie, gap) = (matrix[p * size + q] * 2.0, matrix[q * size + q] - matrix[p * size + p]);
                        let reach = gap.abs() + tie.mul_add(tie, gap.square()).sqrt();
                        let tangent = reach.gt(1e-100).select(gap.lt(0.0).select(-tie, tie) / reach, 0.0);
                        let cosine = tangent.mul_add(tangent, 1.0).sqrt().recip();
                        let sine = tangent * cosine;
                        for i in 0..size {
                            rotate(matrix, [i * size + p, i * size + q], cosine, sine);
                        }
                        for i in 0..size {
                            rotate(matrix, [p * size + i, q * size + i], cosine, sine);
                            rotate(vectors, [p * size + i, q * size + i], cosine, sine);
                        }
                        // Left to rounding, these would shrink into subnormal numbers, which are slow.
                        (matrix[p * size + q], matrix[q * size + p]) = (tie.like(0.0), tie.like(0.0));
                    }
                }
            }
        });
    }

    #[inline(always)]
    pub fn value(&self, index: usize) -> Lanes<S> {
        self.matrix[index * self.size + index]
    }

    #[inline(always)]
    pub fn vector(&self, index: usize) -> &[Lanes<S>] {
        &self.vectors[index * self.size..][..self.size]
    }

    /// The part of `vector` along one eigenvector.
    #[inline(always)]
    pub fn along(&self, index: usize, vector: &[Lanes<S>]) -> Lanes<S> {
        let mut sum = vector[0].like(0.0);
        for (&entry, &weight) in vector.iter().zip(self.vector(index)) {
            sum = entry.mul_add(weight, sum);
        }
        sum
    }
}

#[inline(always)]
fn rotate<S: Simd>(entries: &mut [Lanes<S>], [p, q]: [usize; 2], cosine: Lanes<S>, sine: Lanes<S>) {
    (entries[p], entries[q]) = (cosine * entries[p] - sine * entries[q], sine * entries[p] + cosine * entries[q]);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulp::Scalar;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_parts_add_up_to_the_matrix(size in 1..12usize, drawn in prop::collection::vec(prop_oneof![Just(0.0), -9.0..9.0], 144)) {
            let entry = |i: usize, j: usize| drawn[i.max(j) * 12 + i.min(j)];
            let mut eigen = Eigen::new(Scalar, size);
            eigen.matrix = (0..size * size).map(|place| Lanes::splat(Scalar, entry(place / size, place % size))).collect();
            eigen.decompose(Scalar);
            for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
                let sum: f64 = (0..size).map(|k| (eigen.value(k) * eigen.vector(k)[i] * eigen.vector(k)[j]).total()).sum();
                prop_assert!((sum - entry(i, j)).abs() < 1e-10);
            }
        }
    }
}
