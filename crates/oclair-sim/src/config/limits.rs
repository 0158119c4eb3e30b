//! How large a kernel may be. `docs/limits.md` states these limits for users.

use oclair_mir::lower::MAX_OPERATIONS;

/// The most calls that may be under way in a work-item.
pub const MAX_CALL_DEPTH: usize = 1024;

/// The most work-items that a sub-group or a modelled warp can hold.
pub const MAX_SUB_GROUP_SIZE: u32 = 128;

/// The most private memory that one work-item may use.
pub const MAX_PRIVATE_BYTES: u64 = 64 << 20;

/// The most private memory, shadows included, that the work-items which are under way may hold. The system
/// may well grant more, and then kill the process for touching it.
pub const MAX_RUNNING_PRIVATE_BYTES: u64 = 4 << 30;

/// The most local memory that one work-group may use, whatever the device reports.
pub const MAX_LOCAL_BYTES: u64 = 256 << 20;

/// The most that `printf` keeps of one launch, with what it takes to put the calls in order.
pub const MAX_PRINTED_BYTES: u64 = 128 << 20;

/// A limit that a kernel exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    /// It is too long.
    #[error("it has more than {MAX_OPERATIONS} operations once its calls are inlined")]
    Operations,
    /// Its calls are too deep.
    #[error("its calls nest more than {MAX_CALL_DEPTH} deep")]
    CallDepth,
    /// Its private variables are too large.
    #[error("a work-item needs more than {} MiB of private memory", MAX_PRIVATE_BYTES >> 20)]
    PrivateMemory,
    /// Its private variables are too large for so many work-items to wait at a barrier.
    #[error("a work-group needs more than {} GiB of private memory at once", MAX_RUNNING_PRIVATE_BYTES >> 30)]
    GroupPrivateMemory,
    /// Its local variables and arguments are too large.
    #[error("a work-group needs more than {} MiB of local memory", MAX_LOCAL_BYTES >> 20)]
    LocalMemory,
}
