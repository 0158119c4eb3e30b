//! Analyses: each reads MIR and changes nothing.

mod access_info;
mod affine;
mod compare_exchange;
mod copies;
mod data_dependence;
mod disjointness;
mod divergence;
mod group_invariance;
mod known_bits;
mod lane_stride;
mod locks;
mod parallel_copies;
mod points_to;
mod schedule_dependence;
pub(crate) mod sparse;
mod symbolic;
mod synchronisation_use;
mod traits;
mod value_range;

pub use access_info::{AccessInfo, access_info};
pub use affine::Grid;
pub use data_dependence::{DataDependence, Slices, Source};
pub use disjointness::AffineRange;
pub use divergence::{Batching, Divergence};
pub use group_invariance::GroupInvariance;
pub use known_bits::{Bounds, KnownBits};
pub use lane_stride::LaneStrides;
pub use locks::{LockUse, Locks};
pub use parallel_copies::{CopyStep, sequence_copies};
pub use points_to::PointsTo;
pub use schedule_dependence::{Influence, SharedAtomic, YieldPoint, shared_atomics};
pub use symbolic::{Guard, Relation, SymbolicValue, Term};
pub use synchronisation_use::{AtomicUse, SynchronisationUse, barrier_scope, least_scope};
pub use traits::{KernelTraits, spinning_loops};
pub use value_range::{Range, ValueRanges};
