//! A driver lives in someone else's process. That may fork or exit at any time, and it has its own signal
//! handlers, floating-point mode and buffered output.

pub mod exit;
pub mod float_mode;
pub mod fork;
mod lock;
mod memory;
mod signals;
mod stdout;
pub mod thread;

pub use lock::Locked;
pub use memory::is_mapped;
pub use signals::without_signals;
pub use stdout::write_to_stdout;
