//! Passes: each rewrites MIR. None adds, moves or drops a defect, a barrier, or an access that others can see.

pub mod addressing;
pub mod blocks;
pub mod dead;
pub mod hoist;
pub mod iteration_counts;
pub mod lanes;
pub mod loops;
pub mod promote;
mod rules;
pub mod select;
pub mod simplify;
pub mod ssa;
pub mod uninit;
pub mod unroll;
