//! What the editor asks for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::types::Source;

/// The fields of a request that its response repeats.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestId {
    pub seq: Option<i64>,
    pub command: String,
}

#[derive(Clone, Debug)]
pub enum Request {
    Initialize(InitializeArguments),
    Launch(LaunchArguments),
    Attach,
    ConfigurationDone,
    SetBreakpoints(SetBreakpointsArguments),
    SetFunctionBreakpoints(SetFunctionBreakpointsArguments),
    SetExceptionBreakpoints(SetExceptionBreakpointsArguments),
    Pause,
    Terminate,
    Disconnect,
    /// The adapter passes these on to the kernel that is stopped.
    Kernel(KernelRequest),
}

/// A request that needs a stopped kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum KernelRequest {
    Continue,
    Next(StepArguments),
    StepIn(StepArguments),
    StepOut(StepArguments),
    Threads,
    StackTrace(StackTraceArguments),
    Scopes(ScopesArguments),
    Variables(VariablesArguments),
    SetVariable(SetVariableArguments),
    Evaluate(EvaluateArguments),
    Source(SourceArguments),
    /// Any other command.
    Unsupported,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InitializeArguments {
    pub lines_start_at1: Option<bool>,
    pub columns_start_at1: Option<bool>,
}

/// A launch configuration. `docs/debugger.md` describes the fields, which are oclair's own.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchArguments {
    pub program: PathBuf,
    #[serde(default)]
    pub args: Vec<String>,
    pub cwd: Option<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Flags for `oclair`.
    #[serde(default)]
    pub options: Vec<String>,
    #[serde(default)]
    pub stop_on_entry: bool,
    #[serde(default)]
    pub no_debug: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SetBreakpointsArguments {
    pub source: Source,
    pub breakpoints: Option<Vec<SourceBreakpoint>>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SourceBreakpoint {
    pub line: u32,
    pub condition: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SetFunctionBreakpointsArguments {
    pub breakpoints: Option<Vec<FunctionBreakpoint>>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct FunctionBreakpoint {
    pub name: String,
    pub condition: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct SetExceptionBreakpointsArguments {
    pub filters: Option<Vec<String>>,
}

/// The arguments of `next`, `stepIn` and `stepOut`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepArguments {
    pub thread_id: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StackTraceArguments {
    pub thread_id: u64,
    pub start_frame: Option<usize>,
    pub levels: Option<usize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ScopesArguments {
    pub frame_id: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VariablesArguments {
    pub variables_reference: usize,
    pub filter: Option<VariablesFilter>,
    pub start: Option<u64>,
    pub count: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VariablesFilter {
    Indexed,
    Named,
    /// Anything else, such as an empty string, leaves the children unfiltered.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetVariableArguments {
    pub variables_reference: usize,
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EvaluateArguments {
    pub expression: String,
    pub frame_id: Option<usize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceArguments {
    pub source_reference: u64,
}
