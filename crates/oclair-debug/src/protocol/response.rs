//! The answers to the editor's requests.

use serde::{Deserialize, Serialize};

use super::request::RequestId;
use super::types::{Breakpoint, Source};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Response {
    pub request: RequestId,
    /// The body, or the message of a failure.
    pub result: Result<Body, String>,
}

/// The editor gets only the `body`. The `kind` lets the adapter read back what a kernel has answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", content = "body", rename_all_fields = "camelCase")]
pub enum Body {
    Empty {},
    Capabilities(Capabilities),
    Breakpoints {
        breakpoints: Vec<Breakpoint>,
    },
    Continue {
        all_threads_continued: bool,
    },
    /// For `next`, `stepIn` and `stepOut`.
    Step {},
    Threads {
        threads: Vec<Thread>,
    },
    StackTrace {
        stack_frames: Vec<StackFrame>,
        total_frames: usize,
    },
    Scopes {
        scopes: Vec<Scope>,
    },
    Variables {
        variables: Vec<Variable>,
    },
    SetVariable {
        value: String,
        #[serde(flatten)]
        details: ValueDetails,
    },
    Evaluate {
        result: String,
        #[serde(flatten)]
        details: ValueDetails,
    },
    Source {
        content: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    pub supports_configuration_done_request: bool,
    pub supports_conditional_breakpoints: bool,
    pub supports_function_breakpoints: bool,
    pub supports_evaluate_for_hovers: bool,
    pub supports_set_variable: bool,
    pub supports_terminate_request: bool,
    pub exception_breakpoint_filters: Vec<ExceptionBreakpointsFilter>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExceptionBreakpointsFilter {
    pub filter: String,
    pub label: String,
    pub default: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    pub id: u64,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StackFrame {
    pub id: usize,
    pub name: String,
    pub source: Source,
    pub line: i64,
    pub column: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub name: String,
    pub variables_reference: usize,
    pub expensive: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    pub name: String,
    pub evaluate_name: String,
    pub value: String,
    #[serde(flatten)]
    pub details: ValueDetails,
}

/// The fields that follow the text of a value, wherever one is sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ValueDetails {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// 0 if it has no children.
    pub variables_reference: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indexed_variables: Option<u64>,
}
