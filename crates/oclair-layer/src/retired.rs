//! Reads the fault buffers that get no more launches, and reports their findings.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use oclair_report::{Finding, Kind};
use oclair_runtime::reporter::Reporter;
use oclair_runtime::settings::Settings;

use crate::deferred;
use crate::fault_buffer::FaultBuffer;
use crate::queue::Queue;
use crate::vendor::{Handle, Owned, call, lock};

/// How long a call is prolonged for the read of a buffer that has a fault.
const PATIENCE: Duration = Duration::from_millis(250);
const MAX_SPARE: usize = 16;

/// Those whose last read is still to come.
static RETIRED: Mutex<Vec<Weak<Mutex<FaultBuffer>>>> = Mutex::new(Vec::new());

type Then = Box<dyn FnOnce(&[Finding]) + Send>;

/// Reports a buffer's findings once `last` has ended, and then passes them to `then` if that went well.
pub(crate) fn retire(
    queue: &Arc<Queue>,
    mut buffer: FaultBuffer,
    last: Option<Handle>,
    patience: Duration,
    then: impl FnOnce(&[Finding]) + Send + 'static,
) {
    let event = match buffer.after(queue.handle, last) {
        Ok(event) => event,
        Err(cause) => return give_up(buffer, &cause),
    };
    // SAFETY: the queue is alive.
    let _ = unsafe { call!(clFlush(queue.handle.raw())) };
    let (owner, buffer) = (Arc::downgrade(queue), Arc::new(Mutex::new(buffer)));
    lock(&RETIRED).push(Arc::downgrade(&buffer));
    deferred::after(event, patience, move |is_complete| {
        if !is_complete {
            // A command that fails does not wait for those before it, so a launch may still write to the buffer.
            std::mem::forget(buffer.clone());
            let may_have_faults = lock(&buffer).peek() != Some(false);
            return if may_have_faults {
                read_last(buffer, Box::new(|_| {}))
            };
        }
        if !lock(&buffer).is_clean() {
            return read_last(buffer, Box::new(then));
        }
        if let Some((queue, Ok(mut clean))) =
            owner.upgrade().zip(Arc::into_inner(buffer).map(Mutex::into_inner))
            && let Ok(mut faults) = queue.faults.try_lock()
            && faults.spare.len() < MAX_SPARE
        {
            clean.forget_launches();
            faults.spare.push(clean);
        }
        then(&[]);
    });
}

fn read_last(buffer: Arc<Mutex<FaultBuffer>>, then: Then) {
    let started = lock(&buffer).start_reading();
    let (event, reading) = match started.and_then(|it| Ok((Owned::retain_event(*it.event)?, it))) {
        Ok(started) => started,
        Err(cause) => return give_up(buffer, &cause),
    };
    deferred::after(event, PATIENCE, move |_| match reading.bytes() {
        Some(bytes) => {
            let findings = report(&mut lock(&buffer), bytes);
            then(&findings);
        }
        None => give_up(buffer, &"the read failed"),
    });
}

/// Reports the faults so far of launches that are still queued or running, since those may never end.
pub(crate) fn report_so_far() {
    let mut all = lock(&RETIRED);
    all.retain(|buffer| buffer.strong_count() > 0);
    let buffers = Vec::from_iter(all.iter().filter_map(Weak::upgrade));
    drop(all);
    for mut buffer in buffers.iter().filter_map(|it| it.try_lock().ok()).filter(|it| it.peek() == Some(true))
    {
        if let Some(bytes) = buffer.glimpse() {
            report(&mut buffer, &bytes);
        } else if let Ok(reading) = buffer.start_reading() {
            match deferred::outcome_within(*reading.event, PATIENCE) {
                Some(_) => _ = reading.bytes().map(|bytes| report(&mut buffer, bytes)),
                None => match Owned::retain_event(*reading.event) {
                    Ok(event) => deferred::after(event, Duration::ZERO, |_| drop(reading)),
                    Err(_) => std::mem::forget(reading),
                },
            }
        }
    }
}

/// Reports what is new in a copy of a buffer's bytes, and gives all that is there.
fn report(buffer: &mut FaultBuffer, bytes: &[u8]) -> Vec<Finding> {
    let findings = buffer.decode(bytes, Settings::global().launch.checks);
    Reporter::global().report(&buffer.news(&findings));
    findings
}

fn give_up<T>(buffer: T, cause: &dyn std::fmt::Display) {
    // A launch may still write to it.
    std::mem::forget(buffer);
    let message = format!("the faults of some launches could not be read: {cause}");
    Reporter::global().report(&[Finding::new(Kind::Unchecked, message)]);
}
