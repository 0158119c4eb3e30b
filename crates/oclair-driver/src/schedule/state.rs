//! How far a command has come.

use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use oclair_api::process::Locked;
use opencl_sys::*;

use super::polling::Polls;
use crate::clock;
use crate::happens_before::{CommandId, Epoch, Past};

/// How far a command, or a user event, has really come. The host may be told less.
pub(crate) struct CommandState {
    pub id: CommandId,
    status: AtomicI32,
    /// When it was enqueued, started and ended, if its queue profiles.
    times: Option<[AtomicU64; 3]>,
    /// It is set when the command starts. A user event has none.
    pub(super) past: OnceLock<Past>,
    pub(super) polls: Locked<Polls>,
}

impl CommandState {
    pub(super) fn new(id: CommandId, profiled: bool) -> Self {
        let times = profiled.then(|| [clock::now(); 3].map(AtomicU64::new));
        Self {
            id,
            status: AtomicI32::new(CL_SUBMITTED),
            times,
            past: OnceLock::new(),
            polls: Locked::default(),
        }
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }

    pub fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub fn past(&self) -> Option<&Past> {
        self.past.get()
    }

    pub fn epoch(&self) -> Option<Epoch> {
        self.past().map(|past| past.last)
    }

    /// When it was enqueued, started and ended, if it was profiled and is complete.
    pub fn times(&self) -> Option<[u64; 3]> {
        let times = self.times.as_ref().filter(|_| self.status() == CL_COMPLETE)?;
        Some(times.each_ref().map(|time| time.load(Ordering::Relaxed)))
    }

    pub(super) fn advance(&self, status: cl_int) {
        if let Some([_, start, end]) = &self.times {
            let time = if status == CL_RUNNING { start } else { end };
            time.store(clock::now(), Ordering::Relaxed);
        }
        self.status.store(status, Ordering::Release);
    }
}

/// A set of commands that matter until the host has seen them end.
#[derive(Default)]
pub(crate) struct Outstanding {
    commands: Vec<Arc<CommandState>>,
    /// How many were left when it was last pruned.
    kept: usize,
}

impl Outstanding {
    pub fn commands(&self) -> &[Arc<CommandState>] {
        &self.commands
    }

    /// Adds a command. If it `follows_its_queue`, it stands for the one before it there.
    pub fn push(
        &mut self,
        command: Arc<CommandState>,
        follows_its_queue: bool,
        is_seen: impl Fn(Epoch) -> bool,
    ) {
        self.commands.pop_if(|last| follows_its_queue && last.id.queue == command.id.queue);
        if self.commands.len() > 2 * self.kept {
            self.prune(is_seen);
        }
        self.commands.push(command);
    }

    pub fn prune(&mut self, is_seen: impl Fn(Epoch) -> bool) {
        self.commands.retain(|command| !command.epoch().is_some_and(&is_seen));
        self.kept = self.commands.len();
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Arc<CommandState>> {
        self.kept = 0;
        self.commands.drain(..)
    }
}
