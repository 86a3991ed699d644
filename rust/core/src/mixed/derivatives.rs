//! The gradient and the Hessian of the REML criterion, from jets along each axis and each pair of axes.

use super::eigen::Eigen;
use super::equations::{Criterion, Equations, Workspace};
use super::packed;
use crate::design::Number;
use crate::negbin::jet::Jet;
use crate::simd::{Lanes, Simd};
use crate::vectorized;

/// What a covariance gets on its diagonal, relative to its size, so that its factor has derivatives at a zero variance.
const RIDGE: f64 = 1e-7;

/// What the criterion is differentiated by, and which Hessian that gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Information {
    /// By the parameters, of which the entries of `Λ` are the hyperbolic sines: linear near zero, logarithmic far from
    /// it, and unbounded. A variance of zero is then an ordinary minimum, and counts as known, as in lmerTest.
    Observed,
    /// By the variances and covariances themselves, with the Hessian's expectation. A zero stays uncertain.
    Expected,
}

pub struct Derivatives<S: Simd> {
    pub equations: Workspace<S>,
    pub value: Lanes<S>,
    pub gradient: Vec<Lanes<S>>,
    /// Of the logarithm of the residual variance, or its expectation.
    pub variance_gradient: Vec<Lanes<S>>,
    pub hessian: Eigen<S>,
    /// The entries of `Λ`.
    factor: Vec<Lanes<S>>,
}

impl<S: Simd> Derivatives<S> {
    pub fn new(simd: S, equations: &Equations) -> Self {
        let zeros = || Lanes::zeros(simd, equations.parameters);
        Self {
            equations: equations.workspace(simd),
            value: Lanes::splat(simd, 0.0),
            gradient: zeros(),
            variance_gradient: zeros(),
            hessian: Eigen::new(simd, equations.parameters),
            factor: zeros(),
        }
    }

    /// Sets the point at which the criterion is taken.
    #[inline(always)]
    pub fn move_to(&mut self, parameters: &[Lanes<S>]) {
        for (entry, &parameter) in self.factor.iter_mut().zip(parameters) {
            *entry = sinh(parameter);
        }
    }

    /// Fills in the value, the gradients and the decomposed Hessian. `on_axis` sees the factors along each axis.
    pub fn evaluate(
        &mut self,
        equations: &Equations,
        information: Information,
        df: Lanes<S>,
        mut on_axis: impl FnMut(usize, &mut Workspace<S>),
    ) {
        let (simd, size) = (df.simd(), equations.parameters);
        vectorized!(simd, {
            for i in 0..size {
                for j in (0..=i).rev() {
                    let Criterion { log_determinant, log_squares } =
                        self.factor_along(simd, equations, information, &[i, j]);
                    let (curvature, variance_slope) = match information {
                        Information::Observed => (log_squares[2].mul_add(df, log_determinant[2]), log_squares[1]),
                        Information::Expected => {
                            (-log_determinant[2] - log_determinant[1].square() / df, -log_determinant[1] / df)
                        }
                    };
                    let hessian = &mut self.hessian.matrix;
                    if i == j {
                        self.value = log_squares[0].mul_add(df, log_determinant[0]);
                        self.gradient[i] = log_squares[1].mul_add(df, log_determinant[1]);
                        (self.variance_gradient[i], hessian[i * size + i]) = (variance_slope, curvature);
                        on_axis(i, &mut self.equations);
                    } else {
                        let mixed = (curvature - hessian[i * size + i] - hessian[j * size + j]) * 0.5;
                        (hessian[i * size + j], hessian[j * size + i]) = (mixed, mixed);
                    }
                }
            }
            self.hessian.decompose(simd);
        });
    }

    /// Factors the equations along the path on which these axes move at unit speed.
    pub fn factor_along(
        &mut self,
        simd: S,
        equations: &Equations,
        information: Information,
        axes: &[usize],
    ) -> Criterion<S> {
        vectorized!(simd, {
            let lambda = &mut self.equations.lambda;
            match information {
                Information::Observed => {
                    for (axis, (jet, &entry)) in lambda.iter_mut().zip(&self.factor).enumerate() {
                        let speed = f64::from(axes.contains(&axis));
                        *jet = Jet([entry, entry.mul_add(entry, 1.0).sqrt() * speed, entry * speed]);
                    }
                }
                Information::Expected => {
                    for &(width, start) in &equations.blocks {
                        let moves = |place| axes.contains(&(start + place));
                        covariance_path(width, &self.factor[start..], moves, &mut lambda[start..]);
                        cholesky(width, &mut lambda[start..]);
                    }
                }
            }
        });
        equations.factor(simd, &mut self.equations)
    }
}

/// Exact at zero. Near it the error is absolute, which is enough here.
#[inline(always)]
pub fn sinh<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let grown = x.exp();
    (grown - grown.recip()) * 0.5
}

/// One term's covariance `Λ Λ'`, where the entries that move do so at a speed that suits their size.
#[inline(always)]
fn covariance_path<S: Simd>(width: usize, factor: &[Lanes<S>], moves: impl Fn(usize) -> bool, path: &mut [Jet<S>]) {
    let zero = factor[0].like(0.0);
    for i in 0..width {
        for j in (0..=i).rev() {
            let mut entry = zero;
            for k in 0..=j {
                entry = factor[packed(i, k)].mul_add(factor[packed(j, k)], entry);
            }
            path[packed(i, j)].0[0] = if i == j { (entry + 1.0).mul_add(RIDGE, entry) } else { entry };
            let size = ((path[packed(i, i)].0[0] + 1.0) * (path[packed(j, j)].0[0] + 1.0)).sqrt();
            path[packed(i, j)] = Jet([path[packed(i, j)].0[0], size * f64::from(moves(packed(i, j))), zero]);
        }
    }
}

/// Replaces a packed positive definite matrix by its lower Cholesky factor.
#[inline(always)]
fn cholesky<S: Simd>(width: usize, matrix: &mut [Jet<S>]) {
    for i in 0..width {
        for j in 0..=i {
            let mut rest = matrix[packed(i, j)];
            for k in 0..j {
                rest = rest.minus_product(matrix[packed(i, k)], matrix[packed(j, k)]);
            }
            matrix[packed(i, j)] = if i == j {
                let root = rest.0[0].sqrt();
                let slope = rest.0[1] / root * 0.5;
                Jet([root, slope, (rest.0[2] * 0.5 - slope.square()) / root])
            } else {
                rest.times(matrix[packed(j, j)].inverse())
            };
        }
    }
}
