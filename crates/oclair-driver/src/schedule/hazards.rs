//! Races between commands: two that nothing orders use the same bytes, and one of them writes.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_report::{Finding, Kind};
use oclair_sim::{Buffer, Footprint};
use opencl_sys::*;

use super::order::{Order, Stamp};
use crate::context::Context;
use crate::error::Result;
use crate::exit;
use crate::memory::map::Use;
use crate::shared::{self, Shared};

/// A host that never waits must not fill the memory, so the oldest commands are forgotten.
const MAX_RECORDS: usize = 1024;

/// The commands of a context that a later one can still race with.
#[derive(Default)]
pub(crate) struct Hazards {
    records: Shared<VecDeque<Record>>,
    /// Findings of uninitialised values, each with its launch. They wait for the host's next wait, since they may turn
    /// out to follow from a race with a write that has not run yet.
    held: Shared<Vec<(Stamp, Finding)>>,
    has_held: AtomicBool,
}

#[derive(Clone)]
struct Record {
    stamp: Stamp,
    footprint: Arc<Footprint>,
}

/// The footprint of a running transfer, if one is wanted.
pub(crate) struct Transfer(Option<Footprint>);

impl Transfer {
    pub fn uses(&mut self, buffer: &Buffer, ranges: impl IntoIterator<Item = Range<usize>>, usage: Use) {
        if let Some(footprint) = &mut self.0 {
            footprint.add(buffer, ranges.into_iter(), usage == Use::Write);
        }
    }

    pub fn uses_all(&mut self, buffer: &Buffer, usage: Use) {
        self.uses(buffer, std::iter::once(0..buffer.size()), usage);
    }
}

impl Context {
    /// Runs a transfer, and reports its race with an earlier command if it has one.
    pub fn transfer(
        &self,
        order: &Order,
        kind: cl_command_type,
        work: impl FnOnce(&mut Transfer) -> Result,
    ) -> Result {
        let mut transfer = Transfer(self.compares(order).then(|| Footprint::of_transfer(function(kind))));
        shared::holding_off_forks(|| work(&mut transfer))?;
        self.report_command(order, transfer.0.unwrap_or_default(), Vec::new());
        Ok(())
    }

    /// Whether a command's footprint is worth recording.
    pub fn compares(&self, order: &Order) -> bool {
        order.may_overlap && self.settings().launch.checks.races
    }

    /// Reports a command's findings, and its race with an earlier command if it has one.
    pub fn report_command(&self, order: &Order, footprint: Footprint, mut findings: Vec<Finding>) {
        if footprint.may_read_uninit() {
            let unset = findings.extract_if(.., |finding| finding.kind == Kind::Uninitialized);
            self.hazards.held.with(|held| held.extend(unset.map(|finding| (order.stamp, finding))));
            self.hazards.has_held.store(true, Ordering::Release);
            exit::watch();
        }
        if !footprint.is_empty() {
            findings.extend(self.hazards.add(order, Arc::new(footprint)));
        }
        self.report(findings);
    }

    /// Reports what was held back. The host is about to learn that commands have ended.
    pub fn settle(&self) {
        if self.hazards.has_held.swap(false, Ordering::Acquire) {
            self.report(self.hazards.held.with(std::mem::take).into_iter().map(|(_, it)| it).collect());
        }
    }
}

impl Hazards {
    fn add(&self, order: &Order, footprint: Arc<Footprint>) -> Vec<Finding> {
        let unordered: Vec<_> = self.records.with(|records| {
            records.retain_mut(|record| record.outlasts(order, &footprint));
            let unordered = records.iter().filter(|record| !order.follows(record.stamp)).cloned().collect();
            if records.len() == MAX_RECORDS {
                records.pop_front();
            }
            records.push_back(Record { stamp: order.stamp, footprint: footprint.clone() });
            unordered
        });
        let race = |earlier: Record| {
            let overlap = footprint.overlap(&earlier.footprint)?;
            let stamps = [order.stamp, earlier.stamp];
            let is_explained =
                |stamp| stamps.into_iter().zip(overlap.explains_uninit).any(|it| it == (stamp, true));
            self.held.with(|held| held.retain(|&(stamp, _)| !is_explained(stamp)));
            Some(explain(overlap.finding, stamps))
        };
        // With one missing wait, a command races with a whole chain of others. The last stands for them all.
        let mut races: Vec<_> = unordered.into_iter().filter_map(race).collect();
        races.split_off(races.len().saturating_sub(1))
    }
}

impl Record {
    /// Drops what is of no more use now that another command has run, and says whether anything is left.
    fn outlasts(&mut self, order: &Order, footprint: &Footprint) -> bool {
        if order.seen_by_host.contains(self.stamp) {
            return false;
        }
        if let Some(own) = Arc::get_mut(&mut self.footprint).filter(|_| order.follows(self.stamp)) {
            own.forget_repeats(footprint);
        }
        !self.footprint.is_empty()
    }
}

/// The function that enqueues a transfer.
fn function(kind: cl_command_type) -> &'static str {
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

fn explain(mut finding: Finding, [own, other]: [Stamp; 2]) -> Finding {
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
