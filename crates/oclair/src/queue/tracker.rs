//! Which commands are using a piece of memory, so that those of other queues can wait for them.
//!
//! Borrowing does half of the work: a command that writes holds the only reference, so no other thread is
//! enqueueing on the same memory. Only readers race with each other, and they need no order.
//!
//! An event makes a launch up to 40% dearer, so a user on an in-order queue is noted as just that queue. A
//! marker is put on it when, and if, another queue has to wait.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::{Event, EventStatus, Queue, record};
use crate::context::Context;
use crate::sys::{debug_with, lock};
use crate::{Error, Result};

/// What a command does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
    /// Hands it to the host. No command may use it until `Unmap`.
    Map,
    /// Takes it back, or frees it.
    Unmap,
}

pub struct Tracker {
    context: Arc<Context>,
    /// The id of an in-order queue that is the only user, or 0. Its commands need not be noted.
    home: AtomicUsize,
    users: Mutex<Users>,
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
    /// `None` stands for all that an in-order queue holds.
    event: Option<Event>,
}

impl Tracker {
    pub(crate) fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), home: AtomicUsize::new(0), users: Mutex::default() }
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(crate) fn is_mapped(&self) -> bool {
        lock(&self.users).is_mapped
    }

    #[inline]
    pub(super) fn needs_no_order(&self, queue: &Queue, how: Use) -> bool {
        self.home.load(Ordering::Acquire) == queue.id() && matches!(how, Use::Read | Use::Write)
    }

    /// Adds the events that a command on `queue` has to wait for.
    pub(super) fn add_waits(&self, queue: &Queue, how: Use, waits: &mut Vec<Event>) -> Result<()> {
        if !Arc::ptr_eq(&self.context, queue.context()) {
            return Err(Error::foreign("memory"));
        }
        let users = &mut *lock(&self.users);
        if users.is_mapped && how != Use::Unmap {
            return Err(Error::invalid(
                "use this memory",
                "it is still mapped; drop the guard, do not forget it",
            ));
        }
        self.leave_home(users);
        if let Some(writer) = users.writer.as_mut().filter(|writer| !writer.precedes(queue)) {
            let event = writer.completion(queue)?;
            waits.push(writer.event.insert(event).clone());
        }
        if how != Use::Read {
            for reader in users.readers.iter().filter(|reader| !reader.precedes(queue)) {
                waits.push(reader.completion(queue)?);
            }
        }
        Ok(())
    }

    /// Notes a command that has been enqueued. One on an out-of-order queue comes with its event.
    pub(super) fn note(&self, queue: &Queue, how: Use, event: Option<&Event>) {
        let user = User { queue: queue.clone(), event: event.filter(|_| !queue.is_in_order()).cloned() };
        let users = &mut *lock(&self.users);
        self.leave_home(users);
        if how == Use::Read {
            users.add_reader(user);
        } else {
            *users = Users { writer: Some(user), readers: Vec::new(), is_mapped: how == Use::Map };
        }
        let is_only_user = users.writer.iter().chain(&users.readers).all(|user| user.precedes(queue));
        if is_only_user && !users.is_mapped {
            *users = Users { writer: Some(User { queue: queue.clone(), event: None }), ..Users::default() };
            self.home.store(queue.id(), Ordering::Release);
        }
    }

    /// The home queue stays on as a reader: another thread may have just passed `needs_no_order`, and not have
    /// enqueued yet.
    fn leave_home(&self, users: &mut Users) {
        if self.home.swap(0, Ordering::AcqRel) != 0 {
            let home = users.writer.as_ref().map(|home| User { queue: home.queue.clone(), event: None });
            users.readers.extend(home);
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
        let event = self.event.clone().map_or_else(|| record::hidden(|| self.queue.marker()), Ok)?;
        if self.queue.id() != waiter.id() {
            self.queue.flush()?;
        }
        Ok(event)
    }
}
