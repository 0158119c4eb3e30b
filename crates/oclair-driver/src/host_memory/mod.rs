//! The host's memory, as a device with memory of its own would treat it.
//!
//! A command runs as soon as it can. With the `host` checker its effects on the host's memory wait: a non-blocking
//! transfer stays in flight until the host learns that it has ended, and is only then checked and delivered.

mod bytes;
mod copy;
mod faults;
mod fine_grained;
mod in_flight;

use oclair_api::Result;
use oclair_api::process::fork;
use oclair_report::Finding;
use oclair_sim::Buffer;

pub(crate) use self::bytes::HostBytes;
pub(crate) use self::copy::{HostCopy, Origin};
use self::faults::Fault;
pub(crate) use self::fine_grained::{ConcurrentWrites, FineGrained, MAX_COMPARED_BYTES};
use self::in_flight::{Effect, InFlight, Source};
use crate::happens_before::Past;
use crate::region::{Region, Usage};
use crate::transfer::Transfer;

/// Copies the host's bytes to a region of a buffer.
pub(crate) fn upload(transfer: &mut Transfer, from: HostBytes, to: &Buffer, region: Region) -> Result {
    if !transfer.is_asynchronous && !is_tracked(from) {
        return from.copy_to(to, region);
    }
    with_in_flight(transfer, |in_flight, transfer| {
        if transfer.is_asynchronous && !from.is_mapped() {
            in_flight.faults.push(Fault::Changed(transfer.call.clone(), Usage::Read, from));
            return to
                .mark_written(region.span().start, region.span().len())
                .map_err(crate::region::out_of_range);
        }
        let source = in_flight.read(transfer, from, to, region)?;
        copy::accept(from);
        let effect = match source {
            Source::Host if transfer.is_asynchronous => {
                Effect::Source { checksum: from.checksum(), is_relay: false }
            }
            Source::Forwarded { checksum } if transfer.is_asynchronous => {
                Effect::Source { checksum, is_relay: true }
            }
            _ => return Ok(()),
        };
        in_flight.add(transfer, from, effect);
        Ok(())
    })
}

/// Copies a region of a buffer to the host's bytes.
pub(crate) fn download(transfer: &mut Transfer, from: &Buffer, region: Region, to: HostBytes) -> Result {
    if !transfer.is_asynchronous && !is_tracked(to) {
        return to.copy_from(from, region);
    }
    with_in_flight(transfer, |in_flight, transfer| {
        let checksum = || to.is_mapped().then(|| to.checksum());
        in_flight.make_way(transfer, to, |_| true);
        if !transfer.is_asynchronous {
            to.copy_from(from, region)?;
            copy::accept(to);
        } else if let Some(checksum) =
            checksum().filter(|&now| transfer.reserved.is_none_or(|then| then == now))
        {
            let effect = Effect::Destination { checksum, bytes: bytes::pack(from, region)? };
            in_flight.add(transfer, to, effect);
        } else {
            in_flight.faults.push(Fault::Changed(transfer.call.clone(), Usage::Write, to));
        }
        Ok(())
    })
}

/// Ends the transfers among some commands of a context. The host is about to learn that they have ended.
pub(crate) fn complete(context: u64, past: &Past) -> Vec<Finding> {
    outside_a_transfer(|in_flight| past.for_each(|last| in_flight.complete_chain(context, last)))
}

/// Ends every transfer of a context.
pub(crate) fn complete_all(context: u64) -> Vec<Finding> {
    outside_a_transfer(|in_flight| in_flight.complete_context(context))
}

/// Checks and drops the transfers of a context whose end the host can no longer learn of. Nothing is delivered,
/// since the memory may have been freed.
pub(crate) fn abandon_all(context: u64) -> Vec<Finding> {
    outside_a_transfer(|in_flight| in_flight.abandon_context(context))
}

/// Whether a transfer in flight or a host copy has some of the bytes.
fn is_tracked(bytes: HostBytes) -> bool {
    !copy::overlapping(bytes).is_empty() || is_in_flight(bytes)
}

pub(crate) fn is_in_flight(bytes: HostBytes) -> bool {
    InFlight::is_any() && InFlight::lock().overlaps(bytes)
}

fn with_in_flight<T>(transfer: &mut Transfer, work: impl FnOnce(&mut InFlight, &Transfer) -> T) -> T {
    let (outcome, findings) = InFlight::with(|in_flight| work(in_flight, transfer));
    transfer.findings.extend(findings.into_iter().map(Fault::into_finding));
    outcome
}

fn outside_a_transfer(work: impl FnOnce(&mut InFlight)) -> Vec<Finding> {
    if !InFlight::is_any() {
        return Vec::new();
    }
    fork::inhibit(|| InFlight::with(work)).1.into_iter().map(Fault::into_finding).collect()
}
