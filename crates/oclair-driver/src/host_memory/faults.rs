//! The findings about the host's memory.

use oclair_report::{Finding, Kind, Severity};

use super::{HostBytes, Origin};
use crate::region::Usage;
use crate::transfer::Call;

/// A fault of transfers in flight. Finding their calls' lines is slow, so it waits until the lock is free.
pub(super) enum Fault {
    /// The host changed or freed the bytes that a transfer was reading or writing.
    Changed(Call, Usage, HostBytes),
    Race([(Call, Usage); 2]),
}

impl Fault {
    pub fn into_finding(self) -> Finding {
        match self {
            Self::Changed(call, usage, bytes) => changed(&call, usage, bytes),
            Self::Race(sides) => race(sides),
        }
    }
}

fn changed(call: &Call, usage: Usage, bytes: HostBytes) -> Finding {
    let (function, role) = (call.function, if usage == Usage::Read { "source" } else { "destination" });
    let message = format!("the host changed or freed the {role} of `{function}` before that had ended");
    let mut finding = Finding::new(Kind::DataRace, message);
    call.point_at(
        &mut finding,
        &format!("this call does not block, and goes on {usage} {} bytes", bytes.size()),
    );
    finding.help = Some("leave the memory alone until you have waited for the command".into());
    finding
}

fn race(mut sides: [(Call, Usage); 2]) -> Finding {
    // The finding must not depend on which of the two ran first.
    sides.sort_by_key(|(call, usage)| (*usage == Usage::Write, call.function));
    let [(first, usage), (second, _)] = &sides;
    let sort = if *usage == Usage::Read { "read-write" } else { "write-write" };
    let message =
        format!("{sort} race on host memory between `{}` and `{}`", first.function, second.function);
    let mut finding = Finding::new(Kind::DataRace, message);
    for (call, usage) in &sides {
        call.point_at(&mut finding, &format!("`{}` is {usage} the host's bytes", call.function));
    }
    finding.notes.push("no queue, event or wait on the host orders the commands".into());
    finding.help =
        Some("put the event of one in the wait list of the other, or wait for it on the host".into());
    finding
}

pub(super) fn written_without_a_map(origin: Origin, what: &str, offset: usize) -> Finding {
    let (message, help) = match origin {
        Origin::HostPointer => (
            "the host changed or freed the array of a CL_MEM_USE_HOST_PTR buffer without mapping it",
            "write between `clEnqueueMapBuffer` and its unmap, or pass the array to `clEnqueueWriteBuffer`",
        ),
        Origin::SharedVirtualMemory => (
            "the host wrote to shared virtual memory that was not mapped for writing",
            "write between `clEnqueueSVMMap` with CL_MAP_WRITE and `clEnqueueSVMUnmap`",
        ),
        Origin::DeviceAllocation => (
            "the host wrote to a device allocation, which it cannot reach",
            "copy the data with `clEnqueueMemcpyINTEL`, or use a host or shared allocation",
        ),
        Origin::Map => (
            "the host wrote to a buffer outside the time or the bytes of a map for writing",
            "write only inside the mapped region, and before its unmap is enqueued",
        ),
    };
    let mut finding = Finding::new(Kind::ApiMisuse, message);
    finding.notes.push(format!(
        "byte {offset} of the allocation under {what} changed, and the device does not see that"
    ));
    finding.help = Some(help.into());
    // Programs clear an array that the next kernel overwrites anyway.
    if origin == Origin::HostPointer {
        finding.severity = Severity::Warning;
    }
    finding
}

pub(super) fn written_through_a_read_map(offset: usize) -> Finding {
    let mut finding = Finding::new(Kind::ApiMisuse, "the host wrote through a map for reading");
    finding.notes.push(format!("byte {offset} of the allocation changed, and the device does not see that"));
    finding.help = Some("map it with CL_MAP_WRITE".into());
    finding
}

pub(super) fn two_buffers_over_one_array([own, other]: [HostBytes; 2]) -> Finding {
    let message =
        "commands use two CL_MEM_USE_HOST_PTR buffers over the same host memory, and may change one";
    let mut finding = Finding::new(Kind::ApiMisuse, message);
    finding.notes.push(format!(
        "the buffers have {} and {} bytes, and a device keeps a separate copy of each",
        own.size(),
        other.size()
    ));
    finding.help = Some("create one buffer, and pass it twice or make sub-buffers of it".into());
    finding
}
