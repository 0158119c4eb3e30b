//! Holding launches back, so that an idle queue does not slow another down.
//!
//! While a context has several queues, a launch must record its footprint in case a later command races with it,
//! which makes it several times slower. But if the host waits for it before using another queue, no command can. So
//! a launch that has the context to itself is held back until it is known which of the two comes first.

use crate::happens_before::CommandId;

/// About the most memory that the commands behind a held launch may keep alive, and what each takes itself.
const MAX_BYTES: usize = 256 << 20;
const BYTES_OF_A_COMMAND: usize = 2 << 10;

/// When a command may run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    /// As soon as it can, since it uses the host's memory or code.
    Prompt,
    /// It may wait behind a launch that is held back.
    Patient,
    /// It is a launch in an in-order queue, which gains from being held back.
    Holdable,
}

#[derive(Default)]
pub(super) struct Holding {
    held: Option<CommandId>,
    /// The bytes of the commands and buffers that have been created since.
    bytes: usize,
    /// The queue that has had the context to itself since a launch of its was held back.
    alone: Option<u64>,
    /// Whether a thread of the driver's has been asked to release what is held.
    pub is_release_posted: bool,
    /// The one thread that has used the context's queues. Another could enqueue while the first waits.
    thread: Option<usize>,
    is_shared_by_threads: bool,
}

impl Holding {
    pub fn note_thread(&mut self) {
        thread_local!(static MARK: u8 = const { 0 });
        let current = MARK.with(|mark| std::ptr::from_ref(mark).addr());
        self.is_shared_by_threads |= *self.thread.get_or_insert(current) != current;
    }

    pub fn note_allocation(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
    }

    pub fn is_any_held(&self) -> bool {
        self.held.is_some()
    }

    /// Whether what is held must run before a command is added to a queue.
    pub fn must_release_for(&self, queue: u64, timing: Timing) -> bool {
        self.held
            .is_some_and(|held| held.queue != queue || timing == Timing::Prompt || self.bytes >= MAX_BYTES)
    }

    /// Notes a new command, and says whether it is held back.
    pub fn admit(&mut self, id: CommandId, timing: Timing, is_alone: impl FnOnce() -> bool) -> bool {
        self.note_thread();
        self.alone.take_if(|queue| *queue != id.queue);
        let is_held = timing == Timing::Holdable && !self.is_shared_by_threads && is_alone();
        self.note_allocation(BYTES_OF_A_COMMAND);
        if is_held {
            (self.held, self.bytes, self.alone) = (Some(id), 0, Some(id.queue));
        }
        is_held
    }

    pub fn release(&mut self) -> Option<CommandId> {
        self.held.take()
    }

    /// Whether the host will see a command end before any other queue gets one, given that it waits for `awaited`.
    pub fn runs_alone(&self, id: CommandId, awaited: Option<CommandId>) -> bool {
        self.alone == Some(id.queue) && awaited.is_some_and(|it| it.queue == id.queue && id.index <= it.index)
    }
}
