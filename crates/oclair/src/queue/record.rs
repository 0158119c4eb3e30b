//! Recording the events of commands, which otherwise are enqueued without one.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::Event;
use crate::Result;

thread_local! {
    /// Separate from `EVENTS` and without a destructor, so that every command can afford to look.
    static IS_ACTIVE: Cell<bool> = const { Cell::new(false) };
    static EVENTS: RefCell<Vec<Event>> = const { RefCell::new(Vec::new()) };
}

/// Runs `commands`, and gives the event of each command that it enqueued from this thread, in order.
///
/// ```
/// let device = oclair::Device::fastest()?;
/// let mut buffer = device.buffer::<u8>(64)?;
/// let events = oclair::record(|| buffer.fill(1))?;
/// events[0].wait()?;
/// # oclair::Result::<()>::Ok(())
/// ```
pub fn record(commands: impl FnOnce() -> Result<()>) -> Result<Vec<Event>> {
    let _scope = RecordingGuard::enter(true);
    let start = EVENTS.with_borrow(Vec::len);
    commands()?;
    Ok(EVENTS.with_borrow(|events| events[start..].to_vec()))
}

/// Runs `commands`, waits for what it enqueued, and gives the sum of their times on the device's clock.
///
/// Their queues must have been made with [`QueueOptions::profiling`](crate::QueueOptions::profiling).
///
/// ```
/// use oclair::{Device, QueueOptions};
///
/// let device = Device::fastest()?.new_queue(QueueOptions::new().profiling())?.device();
/// let mut buffer = device.buffer::<f32>(1 << 20)?;
/// println!("a fill takes {:?}", oclair::time(|| buffer.fill(1.0))?);
/// # oclair::Result::<()>::Ok(())
/// ```
pub fn time(commands: impl FnOnce() -> Result<()>) -> Result<Duration> {
    record(commands)?.iter().map(|event| Ok(event.profile()?.duration())).sum()
}

#[inline]
pub(super) fn is_active() -> bool {
    IS_ACTIVE.get()
}

pub(super) fn push(event: &Event) {
    if is_active() {
        EVENTS.with_borrow_mut(|events| events.push(event.clone()));
    }
}

/// Runs commands that the user did not ask for, without recording them.
pub(crate) fn suspended<T>(commands: impl FnOnce() -> T) -> T {
    let _scope = RecordingGuard::enter(false);
    commands()
}

/// Turns recording on or off until it is dropped, which a panic does too.
struct RecordingGuard {
    was_active: bool,
    is_outermost_recording: bool,
}

impl RecordingGuard {
    fn enter(is_active: bool) -> Self {
        let was_active = IS_ACTIVE.replace(is_active);
        Self { was_active, is_outermost_recording: is_active && !was_active }
    }
}

impl Drop for RecordingGuard {
    fn drop(&mut self) {
        IS_ACTIVE.set(self.was_active);
        if self.is_outermost_recording {
            drop(EVENTS.take());
        }
    }
}
