//! Passes: each rewrites MIR. None adds, moves or drops a defect, a barrier, or an access that others can
//! see.

pub mod address_modes;
pub mod compact;
pub mod dce;
pub mod expand_maths;
pub mod if_conversion;
pub mod iteration_counts;
pub mod licm;
pub mod live_out;
pub mod loop_simplify;
pub mod overflow_checks;
pub mod reconvergence;
pub mod simplify;
pub mod simplify_cfg;
pub mod splat;
pub mod sroa;
pub mod ssa_construction;
pub mod strength_reduction;
pub mod uninit;
pub mod unroll;
