//! Memory that the host uses without a map: fine-grained SVM, and the host and shared allocations of USM.
//!
//! The host's writes are found by comparing. With the `host` checker, the device has a copy of its own. That takes the
//! host's changes when a command starts, and gives back the device's when the host learns of a command's end. For the
//! `uninitialized` checker the memory starts as poison, and whatever no longer holds that has been written.
//!
//! Each costs a pass over the whole allocation, however little of it a command uses. So an allocation has a budget, after
//! which the device simply uses the host's bytes.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use oclair_ir::Access;
use oclair_sim::{Buffer, Checks, OutOfMemory};

use crate::happens_before::{CommandOrder, Epoch};

/// A larger allocation is never compared. Programs use such ones sparsely, and poison would touch every page.
pub(crate) const MAX_COMPARED_BYTES: usize = 256 << 20;

/// An allocation is compared for as many commands as this many bytes allow, but within the limits below.
const BUDGET_BYTES: usize = 64 << 20;
const FEWEST_COMMANDS: usize = 8;
const MOST_COMMANDS: usize = 1024;

pub(crate) struct FineGrained {
    host: Buffer,
    /// Whether the `host` checker was on when it was made.
    pub is_checked: bool,
    /// It is held while bytes are delivered, so that no thread learns of a command's end before that.
    state: Mutex<State>,
}

struct State {
    copies: Option<Copies>,
    /// The commands that have had the device's copy, and that the host has not seen end.
    users: Vec<Epoch>,
    commands_left: usize,
}

struct Copies {
    device: Buffer,
    /// What both sides held when they last agreed.
    base: Buffer,
    _counted: Arc<()>,
}

/// What the host has written while some commands, which had started before, may have been running.
#[derive(Default)]
pub(crate) struct ConcurrentWrites {
    pub ranges: Vec<Range<usize>>,
    pub commands: Vec<Epoch>,
}

impl FineGrained {
    /// It keeps a clone of `counter` for as long as the device has a copy of its own.
    pub fn new(
        size: usize,
        align: usize,
        access: Access,
        checks: Checks,
        counter: &Arc<()>,
    ) -> Result<Self, OutOfMemory> {
        let is_compared = size <= MAX_COMPARED_BYTES;
        let host = Buffer::isolated(size, align, access, !(is_compared && checks.uninitialized))?;
        let copies = match is_compared && checks.host {
            true => Some(Copies {
                device: host.device_copy()?,
                base: host.device_copy()?,
                _counted: counter.clone(),
            }),
            false => None,
        };
        if host.may_be_uninit() {
            copies.iter().flat_map(|it| [&it.device, &it.base]).chain([&host]).for_each(Buffer::poison);
        }
        let commands_left = (BUDGET_BYTES / size.max(1)).clamp(FEWEST_COMMANDS, MOST_COMMANDS);
        Ok(Self {
            host,
            is_checked: checks.host,
            state: Mutex::new(State { copies, users: Vec::new(), commands_left }),
        })
    }

    pub fn host(&self) -> &Buffer {
        &self.host
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes for a command that is starting.
    pub fn acquire(&self, order: &CommandOrder) -> (Buffer, ConcurrentWrites) {
        let mut state = self.state();
        let is_repeated = state.users.last() == Some(&order.past.last);
        let writes = if is_repeated { ConcurrentWrites::default() } else { self.take_host_writes(&state) };
        state.commands_left = state.commands_left.saturating_sub(usize::from(!is_repeated));
        // A command on another thread may still have the copy.
        if state.commands_left == 0 && state.copies.as_ref().is_none_or(|copies| copies.device.is_unique()) {
            self.stop_comparing_in(&mut state);
        }
        let buffer = state.copies.as_ref().map_or(&self.host, |copies| &copies.device).clone();
        if !is_repeated {
            buffer.mark_unpoisoned_written();
            if state.copies.is_some() {
                state.users.push(order.past.last);
            }
        }
        (buffer, writes)
    }

    /// Gives the host the device's changes, if it is about to learn that some command which may have made them `has_ended`.
    /// Those of other commands come with them, as they may on a quick device.
    pub fn deliver(&self, has_ended: impl Fn(Epoch) -> bool) -> ConcurrentWrites {
        let mut state = self.state();
        let Some(copies) = state.copies.as_ref().filter(|_| state.users.iter().any(|&user| has_ended(user)))
        else {
            return ConcurrentWrites::default();
        };
        let writes = self.take_host_writes(&state);
        copies.device.copy_changes(&copies.base, &self.host, None);
        state.users.retain(|&user| !has_ended(user));
        writes
    }

    /// From now on, the device uses the host's bytes, and they count as initialised.
    pub fn stop_comparing(&self) {
        let mut state = self.state();
        self.take_host_writes(&state);
        self.stop_comparing_in(&mut state);
    }

    fn stop_comparing_in(&self, state: &mut State) {
        state.copies.take().inspect(|copies| copies.device.copy_changes(&copies.base, &self.host, None));
        state.users.clear();
        state.commands_left = 0;
        _ = self.host.mark_written(0, self.host.size());
    }

    fn take_host_writes(&self, state: &State) -> ConcurrentWrites {
        let mut ranges = Vec::new();
        if let Some(Copies { device, base, .. }) = &state.copies {
            self.host.copy_changes(base, device, (!state.users.is_empty()).then_some(&mut ranges));
        }
        ConcurrentWrites {
            commands: if ranges.is_empty() { Vec::new() } else { state.users.clone() },
            ranges,
        }
    }
}
