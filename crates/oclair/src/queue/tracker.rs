//! Which commands are using a piece of memory, so that those of other queues can wait for them.
//!
//! Borrowing does half of the work: a command that writes holds the only reference, so no other thread is
//! enqueueing on the same memory. Only readers race with each other, and they need no order. The halves of a
//! split buffer are the exception, so their commands take a lock.
//!
//! An event makes a launch up to 40% slower, so a use on an in-order queue is recorded as just that queue. A
//! marker is put on it when, and if, another queue has to wait.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::{Event, EventStatus, Queue, record};
use crate::context::Context;
use crate::findings::ThreadTag;
use crate::sys::{debug_with, lock};
use crate::{Error, Result};

/// What a command does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Read,
    Write,
    /// Hands it to the host. No command may use it until `Unmap`.
    Map,
    /// Takes it back, or frees it.
    Unmap,
}

pub struct Tracker {
    context: Arc<Context>,
    /// The id of an in-order queue that is the only user, or 0. Its commands need not be recorded.
    sole_queue: AtomicUsize,
    users: Mutex<Users>,
    /// Whether it has ever been split, so that several threads may write to it.
    is_split: AtomicBool,
    /// The tag of the thread whose checked kernel has written to it, until another thread uses it.
    launcher: AtomicU64,
}

#[derive(Default)]
struct Users {
    writer: Option<User>,
    /// Those since the last write.
    readers: Vec<User>,
    is_mapped: bool,
}

struct User {
    queue: Queue,
    /// `None` means every command so far on an in-order queue.
    event: Option<Event>,
}

impl Tracker {
    pub(crate) fn new(context: &Arc<Context>) -> Self {
        let (sole_queue, users, is_split, launcher) = Default::default();
        Self { context: context.clone(), sole_queue, users, is_split, launcher }
    }

    pub(crate) fn split(&self) {
        let users = &mut *lock(&self.users);
        self.is_split.store(true, Ordering::Relaxed);
        self.end_sole_use(users);
    }

    pub(super) fn is_split(&self) -> bool {
        self.is_split.load(Ordering::Relaxed)
    }

    /// Notes that this thread launches a kernel that writes to it, and that may have findings.
    pub(crate) fn note_launch(&self) {
        self.launcher.store(ThreadTag::current().0, Ordering::Relaxed);
    }

    /// A thread that uses the results of another's kernel has to learn of its findings.
    #[inline]
    pub(super) fn inherit_findings(&self) {
        let launcher = ThreadTag(self.launcher.load(Ordering::Relaxed));
        if launcher != ThreadTag::NONE && launcher != ThreadTag::current() {
            self.launcher.store(ThreadTag::NONE.0, Ordering::Relaxed);
            self.context.findings.inherit(launcher);
        }
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(crate) fn is_mapped(&self) -> bool {
        lock(&self.users).is_mapped
    }

    #[inline]
    pub(super) fn needs_no_tracking(&self, queue: &Queue, how: Usage) -> bool {
        self.sole_queue.load(Ordering::Acquire) == queue.id() && matches!(how, Usage::Read | Usage::Write)
    }

    /// Adds the events that a command on `queue` has to wait for.
    pub(super) fn add_waits(&self, queue: &Queue, how: Usage, waits: &mut Vec<Event>) -> Result<()> {
        let users = &mut *lock(&self.users);
        if users.is_mapped && how != Usage::Unmap {
            return Err(Error::invalid(
                "use this memory",
                "it, or another part of its buffer, is still mapped; drop the guard, do not forget it",
            ));
        }
        self.end_sole_use(users);
        if let Some(writer) = users.writer.as_mut().filter(|writer| !writer.precedes(queue)) {
            let event = writer.completion(queue)?;
            waits.push(writer.event.insert(event).clone());
        }
        if how != Usage::Read {
            for reader in users.readers.iter().filter(|reader| !reader.precedes(queue)) {
                waits.push(reader.completion(queue)?);
            }
        }
        Ok(())
    }

    /// Records a command that has been enqueued. One on an out-of-order queue comes with its event.
    pub(super) fn record_use(&self, queue: &Queue, how: Usage, event: Option<&Event>) {
        let user = User { queue: queue.clone(), event: event.filter(|_| !queue.is_in_order()).cloned() };
        let users = &mut *lock(&self.users);
        self.end_sole_use(users);
        if how == Usage::Read {
            users.add_reader(user);
        } else {
            *users = Users { writer: Some(user), readers: Vec::new(), is_mapped: how == Usage::Map };
        }
        let is_only_user = users.writer.iter().chain(&users.readers).all(|user| user.precedes(queue));
        if is_only_user && !users.is_mapped && !self.is_split() {
            *users = Users { writer: Some(User { queue: queue.clone(), event: None }), ..Users::default() };
            self.sole_queue.store(queue.id(), Ordering::Release);
        }
    }

    /// The sole queue is kept as a reader: another thread may have just passed `needs_no_tracking`, and not
    /// have enqueued yet.
    fn end_sole_use(&self, users: &mut Users) {
        if self.sole_queue.swap(0, Ordering::AcqRel) != 0 {
            let reader =
                users.writer.as_ref().map(|writer| User { queue: writer.queue.clone(), event: None });
            users.readers.extend(reader);
        }
    }
}

debug_with!([] Tracker, "Tracker", |this| { is_mapped: this.is_mapped() });

impl Users {
    fn add_reader(&mut self, reader: User) {
        if self.readers.iter().any(|known| known.precedes(&reader.queue)) {
            return;
        }
        // Memory that is only ever read must not gather events without end.
        if self.readers.len() == self.readers.capacity() {
            let is_done = |event: &Event| matches!(event.progress(), Ok(EventStatus::Complete));
            self.readers.retain(|known| !known.event.as_ref().is_some_and(is_done));
        }
        self.readers.push(reader);
    }
}

impl User {
    /// Whether `queue` by itself runs a new command after this one.
    fn precedes(&self, queue: &Queue) -> bool {
        self.queue.id() == queue.id() && queue.is_in_order()
    }

    /// An event that a command on `waiter` can wait for.
    fn completion(&self, waiter: &Queue) -> Result<Event> {
        let event = self.event.clone().map_or_else(|| record::suspended(|| self.queue.marker()), Ok)?;
        if self.queue.id() != waiter.id() {
            self.queue.flush()?;
        }
        Ok(event)
    }
}
