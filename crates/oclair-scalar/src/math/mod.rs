//! The floating-point functions, as formulas without branches or tables, which become vector instructions.
//!
//! Most reduce their argument to a short interval, and evaluate a polynomial there. The fused multiply-adds are
//! needed: reductions rely on exact products.

mod coefficients;
pub mod exact;
pub mod exponential;
pub mod hyperbolic;
pub mod power;
mod real;
pub mod special;
pub mod steps;
pub mod trigonometric;

pub use real::Real;
