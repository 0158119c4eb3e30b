//! Runs the compiler on a thread with a large stack.

use crate::limits;

/// Does some work on such a thread. The parser recurses as deeply as the limits allow, and the caller's stack may be tiny.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("oclair-clc".into()).stack_size(limits::STACK_BYTES);
        match thread.spawn_scoped(scope, work) {
            Ok(handle) => {
                handle.join().map_err(|_| "internal compiler error; this is a bug in oclair".into())
            }
            Err(error) => Err(format!("cannot start the compiler's thread: {error}")),
        }
    })
}
