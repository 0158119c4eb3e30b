//! The floating-point functions: [`elementary`] for those that are vectorised, and [`precise`] for the rest.

mod coefficients;
pub mod elementary;
pub mod precise;
mod real;
