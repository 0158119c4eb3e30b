//! Runs a launch under a debugger. It knows no terminal, no protocol and no source language.
//!
//! A debugged kernel is compiled twice. *Stepped* code is unoptimised, runs one work-item at a time, and
//! pauses at every statement. *Normal* code is what any launch runs. Before normal code runs, a *run-ahead*
//! executes the same groups on a copy of memory, with the breakpoints and their conditions compiled in, to
//! find the first group that must stop. Only that group, and those that share its batch, are stepped.

mod control;
mod evaluate;
mod groups;
mod inspect;
mod launch;
mod run_ahead;

use oclair_ir as ir;
pub use oclair_mir::lower::{Breakpoint, Expression, Name};
use oclair_report::Finding;

pub use self::groups::Paused;
pub use self::inspect::{Allocation, Frame, WorkItem};
pub use self::launch::debug;

/// Decides what a launch does whenever it stops.
pub trait Debugger {
    /// The launch has stopped, and stays so until this returns.
    fn stopped(&mut self, launch: &mut Paused<'_>, reason: Reason) -> Resume;
}

/// Why a launch has stopped.
#[derive(Clone, Debug)]
pub enum Reason {
    /// Its first work-item is about to run its first statement.
    Start,
    /// What [`Resume`] asked for is done.
    Step,
    /// The flag for interrupts was set.
    Interrupt,
    /// At the breakpoint of this number.
    Breakpoint(u32),
    /// The condition of this breakpoint cannot be evaluated, for this reason.
    BadCondition(u32, String),
    /// A statement has changed the bytes of this watchpoint. These are the old ones.
    Watch(u32, Vec<Byte>),
    /// A statement has done something wrong; for a race or a barrier, it is about to.
    Finding(Box<Finding>),
}

/// How a launch resumes. While one work-item is stepped, the others ignore breakpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// Until there is a reason to stop.
    Continue,
    /// To the work-item's next line.
    Step,
    /// To its next line that is not in a deeper call.
    Next,
    /// Until it has left the frame that is so many calls out from the innermost.
    Finish(usize),
    /// The other work-items of the group run to the same statement, as far as they can.
    Gather,
    /// Ignores this stop, and carries on with the previous command.
    Ignore,
    /// To its end, without stopping again.
    Detach,
}

/// A byte of memory; `None` if it is uninitialised.
pub type Byte = Option<u8>;

/// All the breakpoints of a launch.
#[derive(Clone, Debug, Default)]
pub struct Breakpoints {
    /// The program's module, with the conditions added.
    pub module: ir::Module,
    /// Where to stop.
    pub list: Vec<Breakpoint>,
}
