//! What the adapter tells the editor unasked.

use serde::{Deserialize, Serialize};

use super::types::Breakpoint;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", content = "body", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Initialized {},
    Stopped(Stopped),
    Continued { thread_id: u64, all_threads_continued: bool },
    Output { category: OutputCategory, output: String },
    Breakpoint { reason: BreakpointReason, breakpoint: Breakpoint },
    Exited { exit_code: i32 },
    Terminated {},
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stopped {
    pub reason: StopReason,
    pub thread_id: u64,
    pub all_threads_stopped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hit_breakpoint_ids: Option<Vec<u32>>,
}

impl Stopped {
    /// A stop of every thread, with `thread_id` in focus.
    pub fn new(reason: StopReason, thread_id: u64) -> Self {
        Self { reason, thread_id, all_threads_stopped: true, text: None, hit_breakpoint_ids: None }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StopReason {
    Entry,
    Step,
    Breakpoint,
    #[serde(rename = "data breakpoint")]
    DataBreakpoint,
    /// A finding.
    Exception,
    Pause,
    /// A command in the debug console has selected another work-item.
    Goto,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputCategory {
    Console,
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BreakpointReason {
    Changed,
}
