//! Finds out that memory is about to run out, while that can still be an error.
//!
//! Rust aborts the process when an ordinary allocation fails. Work that makes too many allocations to check each one
//! asks now and then whether the host could give what it will need until it next asks.

/// The host could not give the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot allocate {bytes} bytes")]
pub struct OutOfMemory {
    /// How much was asked for.
    pub bytes: u64,
}

/// Needs below this are not worth a system call.
pub const LEAST_HEADROOM: usize = 1 << 20;

/// Covers what estimates miss, and the report of the failure. glibc also maps a block this large without changing how
/// it serves the program's own.
const MARGIN: usize = 32 << 20;

/// Fails unless so many more bytes could be allocated now. It touches none of them.
pub fn check_headroom(bytes: usize) -> Result<(), OutOfMemory> {
    if bytes < LEAST_HEADROOM {
        return Ok(());
    }
    let (bytes, mut block) = (bytes.saturating_add(MARGIN), Vec::<u8>::new());
    let outcome = block.try_reserve_exact(bytes);
    std::hint::black_box(&block);
    outcome.map_err(|_| OutOfMemory { bytes: bytes as u64 })
}
