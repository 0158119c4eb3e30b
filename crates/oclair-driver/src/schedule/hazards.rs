//! Races between commands: two that nothing orders use the same bytes, and one of them writes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_api::process::{Locked, exit};
use oclair_report::{Finding, Kind};
use oclair_sim::{Buffer, Footprint};
use opencl_sys::*;

use super::happens_before::{CommandId, CommandOrder};

/// A host that never waits must not fill the memory, so the oldest commands are forgotten.
const MAX_RECORDS: usize = 1024;

/// The commands of a context that a later one can still race with.
#[derive(Default)]
pub(crate) struct Hazards {
    records: Locked<VecDeque<Record>>,
    /// Findings of uninitialised values, each with its launch. They wait for the host's next wait, since they
    /// may turn out to follow from a race with a write that has not run yet.
    deferred: Locked<Vec<(CommandId, Finding)>>,
    has_deferred: AtomicBool,
}

#[derive(Clone)]
struct Record {
    id: CommandId,
    footprint: Arc<Footprint>,
}

/// What a command, or the host through a map, does with bytes.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub(crate) enum Usage {
    #[strum(to_string = "reading")]
    Read,
    #[strum(to_string = "writing")]
    Write,
}

/// The footprint of a running transfer, if one is wanted.
pub(crate) struct TransferFootprint(Option<Footprint>);

impl TransferFootprint {
    pub fn new(kind: cl_command_type, is_wanted: bool) -> Self {
        Self(is_wanted.then(|| Footprint::of_transfer(function_name(kind))))
    }

    pub fn finish(self) -> Footprint {
        self.0.unwrap_or_default()
    }

    pub fn uses(&mut self, buffer: &Buffer, ranges: impl IntoIterator<Item = Range<usize>>, usage: Usage) {
        if let Some(footprint) = &mut self.0 {
            footprint.add(buffer, ranges.into_iter(), usage == Usage::Write);
        }
    }

    pub fn uses_all(&mut self, buffer: &Buffer, usage: Usage) {
        self.uses(buffer, std::iter::once(0..buffer.size()), usage);
    }
}

impl Hazards {
    /// Records a command that has run. It adds to its `findings` the race with an earlier command, if there is
    /// one, and takes out those that must be deferred.
    pub fn check(&self, order: &CommandOrder, footprint: Footprint, findings: &mut Vec<Finding>) {
        if footprint.may_read_uninit() {
            let uninitialised = findings.extract_if(.., |finding| finding.kind == Kind::Uninitialized);
            self.deferred.with(|deferred| deferred.extend(uninitialised.map(|finding| (order.id, finding))));
            self.has_deferred.store(true, Ordering::Release);
            exit::enable_handlers();
        }
        if !footprint.is_empty() {
            findings.extend(self.add(order, Arc::new(footprint)));
        }
    }

    /// Takes out the findings that have been deferred.
    pub fn take_deferred(&self) -> Vec<Finding> {
        if !self.has_deferred.swap(false, Ordering::Acquire) {
            return Vec::new();
        }
        self.deferred.with(std::mem::take).into_iter().map(|(_, finding)| finding).collect()
    }

    fn add(&self, order: &CommandOrder, footprint: Arc<Footprint>) -> Vec<Finding> {
        let unordered: Vec<_> = self.records.with(|records| {
            records.retain_mut(|record| record.prune(order, &footprint));
            let unordered =
                records.iter().filter(|record| !order.happens_after(record.id)).cloned().collect();
            if records.len() == MAX_RECORDS {
                records.pop_front();
            }
            records.push_back(Record { id: order.id, footprint: footprint.clone() });
            unordered
        });
        let race = |earlier: Record| {
            let overlap = footprint.overlap(&earlier.footprint)?;
            let ids = [order.id, earlier.id];
            let is_explained = |id| ids.into_iter().zip(overlap.explains_uninit).any(|it| it == (id, true));
            self.deferred.with(|deferred| deferred.retain(|&(id, _)| !is_explained(id)));
            Some(with_advice(overlap.finding, ids))
        };
        // With one missing wait, a command races with a whole chain of others. The last stands for them all.
        let mut races: Vec<_> = unordered.into_iter().filter_map(race).collect();
        races.split_off(races.len().saturating_sub(1))
    }
}

impl Record {
    /// Drops what is of no more use now that another command has run, and says whether anything is left.
    fn prune(&mut self, order: &CommandOrder, footprint: &Footprint) -> bool {
        if order.seen_by_host.contains(self.id) {
            return false;
        }
        if let Some(own) = Arc::get_mut(&mut self.footprint).filter(|_| order.happens_after(self.id)) {
            own.forget_repeats(footprint);
        }
        !self.footprint.is_empty()
    }
}

/// The function that enqueues a transfer.
fn function_name(kind: cl_command_type) -> &'static str {
    match kind {
        CL_COMMAND_READ_BUFFER => "clEnqueueReadBuffer",
        CL_COMMAND_WRITE_BUFFER => "clEnqueueWriteBuffer",
        CL_COMMAND_COPY_BUFFER => "clEnqueueCopyBuffer",
        CL_COMMAND_FILL_BUFFER => "clEnqueueFillBuffer",
        CL_COMMAND_READ_BUFFER_RECT => "clEnqueueReadBufferRect",
        CL_COMMAND_WRITE_BUFFER_RECT => "clEnqueueWriteBufferRect",
        CL_COMMAND_COPY_BUFFER_RECT => "clEnqueueCopyBufferRect",
        CL_COMMAND_READ_IMAGE => "clEnqueueReadImage",
        CL_COMMAND_WRITE_IMAGE => "clEnqueueWriteImage",
        CL_COMMAND_COPY_IMAGE => "clEnqueueCopyImage",
        CL_COMMAND_FILL_IMAGE => "clEnqueueFillImage",
        CL_COMMAND_COPY_IMAGE_TO_BUFFER => "clEnqueueCopyImageToBuffer",
        CL_COMMAND_COPY_BUFFER_TO_IMAGE => "clEnqueueCopyBufferToImage",
        CL_COMMAND_MAP_BUFFER => "clEnqueueMapBuffer",
        CL_COMMAND_MAP_IMAGE => "clEnqueueMapImage",
        CL_COMMAND_UNMAP_MEM_OBJECT => "clEnqueueUnmapMemObject",
        CL_COMMAND_SVM_MEMCPY => "clEnqueueSVMMemcpy",
        CL_COMMAND_SVM_MEMFILL => "clEnqueueSVMMemFill",
        CL_COMMAND_SVM_MAP => "clEnqueueSVMMap",
        _ => "clEnqueue...",
    }
}

fn with_advice(mut finding: Finding, [own, other]: [CommandId; 2]) -> Finding {
    let (why, help) = if own.queue == other.queue {
        ("in one out-of-order queue, and no event, barrier", "enqueue a barrier")
    } else {
        ("in different queues, and no event", "call `clFinish`")
    };
    finding.notes.push(format!("the commands are {why} or wait on the host orders them"));
    finding.help =
        Some(format!("put the event of one in the wait list of the other, or {help} between them"));
    finding
}
