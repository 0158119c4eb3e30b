//! The Debug Adapter Protocol as an editor sees it: headers, a blank line, and JSON.

use std::io::{BufRead, Read};

use anyhow::{Context, Result};
use oclair_debug::protocol::{
    Body, Breakpoint, Event, InitializeArguments, KernelRequest, Request, RequestId, Response,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// A message from the editor. A request with bad arguments still gets a response, so it keeps its id.
pub struct Incoming {
    pub id: RequestId,
    pub request: Result<Request>,
}

/// The next message, or `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> Result<Option<Incoming>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.read_line(&mut line).context("cannot read a header")? == 0 {
            return Ok(None);
        }
        if line.trim().is_empty() {
            break;
        }
        let (name, value) =
            line.split_once(':').with_context(|| format!("`{}` is not a header", line.trim()))?;
        if name.eq_ignore_ascii_case("Content-Length") {
            length = Some(value.trim().parse().context("the Content-Length is not a number")?);
        }
    }
    let body = input.take(length.context("a message has no Content-Length")?);
    let message: Map<_, _> = serde_json::from_reader(body).context("a message is not a JSON object")?;
    let message = Value::from(message);
    let command = message["command"].as_str().unwrap_or_default();
    let id = RequestId { seq: message["seq"].as_i64(), command: command.into() };
    Ok(Some(Incoming { id, request: parse_request(command, &message["arguments"]) }))
}

fn parse_request(command: &str, arguments: &Value) -> Result<Request> {
    Ok(match command {
        "initialize" => Request::Initialize(parse(arguments)?),
        "launch" => {
            Request::Launch(serde_json::from_value(arguments.clone()).context("the configuration is wrong")?)
        }
        "attach" => Request::Attach,
        "configurationDone" => Request::ConfigurationDone,
        "setBreakpoints" => Request::SetBreakpoints(parse(arguments)?),
        "setFunctionBreakpoints" => Request::SetFunctionBreakpoints(parse(arguments)?),
        "setExceptionBreakpoints" => Request::SetExceptionBreakpoints(parse(arguments)?),
        "pause" => Request::Pause,
        "terminate" => Request::Terminate,
        "disconnect" => Request::Disconnect,
        _ => Request::Kernel(match command {
            "continue" => KernelRequest::Continue,
            "next" => KernelRequest::Next(parse(arguments)?),
            "stepIn" => KernelRequest::StepIn(parse(arguments)?),
            "stepOut" => KernelRequest::StepOut(parse(arguments)?),
            "threads" => KernelRequest::Threads,
            "stackTrace" => KernelRequest::StackTrace(parse(arguments)?),
            "scopes" => KernelRequest::Scopes(parse(arguments)?),
            "variables" => KernelRequest::Variables(parse(arguments)?),
            "setVariable" => KernelRequest::SetVariable(parse(arguments)?),
            "evaluate" => KernelRequest::Evaluate(parse(arguments)?),
            "source" => KernelRequest::Source(parse(arguments)?),
            _ => KernelRequest::Unsupported,
        }),
    })
}

/// No arguments at all count as an empty object.
fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    let parsed = if arguments.is_null() { T::deserialize(json!({})) } else { T::deserialize(arguments) };
    parsed.context("the arguments are wrong")
}

/// How much lower the editor's lines and columns are than ours, which start at 1.
#[derive(Clone, Copy, Default)]
pub struct Numbering {
    pub lines: u32,
    columns: u32,
}

impl Numbering {
    pub fn new(arguments: InitializeArguments) -> Self {
        let [lines, columns] =
            [arguments.lines_start_at1, arguments.columns_start_at1].map(|it| u32::from(it == Some(false)));
        Self { lines, columns }
    }

    fn lower(self, breakpoint: &mut Breakpoint) {
        breakpoint.line = breakpoint.line.map(|line| line - i64::from(self.lines));
    }

    fn event(self, mut event: Event) -> Event {
        if let Event::Breakpoint { breakpoint, .. } = &mut event {
            self.lower(breakpoint);
        }
        event
    }

    fn body(self, mut body: Body) -> Body {
        match &mut body {
            Body::Breakpoints { breakpoints } => breakpoints.iter_mut().for_each(|it| self.lower(it)),
            Body::StackTrace { stack_frames, .. } => {
                for frame in stack_frames {
                    frame.line -= i64::from(self.lines);
                    frame.column = frame.column.saturating_sub(self.columns);
                }
            }
            _ => {}
        }
        body
    }
}

/// Numbers the messages to the editor, and writes them to standard output.
#[derive(Default)]
pub struct Writer {
    last_seq: u64,
    pub numbering: Numbering,
}

impl Writer {
    pub fn event(&mut self, event: &Event) -> Result<()> {
        self.write("event", serde_json::to_value(self.numbering.event(event.clone()))?)
    }

    pub fn response(&mut self, Response { request, result }: &Response) -> Result<()> {
        let mut message =
            json!({ "request_seq": request.seq, "command": request.command, "success": result.is_ok() });
        match result {
            Ok(body) => {
                message["body"] = serde_json::to_value(self.numbering.body(body.clone()))?["body"].take()
            }
            Err(text) => message["message"] = text.as_str().into(),
        }
        self.write("response", message)
    }

    fn write(&mut self, ty: &str, mut message: Value) -> Result<()> {
        self.last_seq += 1;
        (message["type"], message["seq"]) = (ty.into(), self.last_seq.into());
        let body = message.to_string();
        crate::output::to_stdout(|out| write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()))
    }
}
