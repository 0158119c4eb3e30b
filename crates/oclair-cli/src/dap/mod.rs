//! The debug adapter. The debugger itself runs in the process that launches a kernel, and connects here for each
//! launch. So the adapter keeps the editor's breakpoints, and answers whenever no kernel is stopped.

mod debuggee;
mod wire;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use anyhow::{Context, Result, bail};
use oclair_debug::link::{
    AdapterEnd, Address, BreakpointLocation, EditorBreakpoint, StopSettings, ToAdapter, ToDebuggee,
};
use oclair_debug::protocol::{
    Body, Breakpoint, Capabilities, Event, ExceptionBreakpointsFilter, KernelRequest, LaunchArguments,
    Request, RequestId, Response, Thread,
};

use debuggee::{Debuggee, Output};
use wire::Incoming;

/// The exception filter that stands for findings.
const FINDINGS_FILTER: &str = "findings";

/// What the other threads send to the adapter's main loop.
enum Input {
    /// `None` is the end of the input.
    FromEditor(Result<Option<Incoming>>),
    KernelStarted(Arc<AdapterEnd>),
    FromKernel(ToAdapter),
    KernelEnded,
    Output(Output),
}

/// The breakpoints that one request replaces.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum BreakpointGroup {
    Path(String),
    SourceReference(Option<u64>),
    Functions,
}

struct Adapter {
    address: Address,
    inputs: Sender<Input>,
    editor: wire::Writer,
    configuration: Option<LaunchArguments>,
    is_configured: bool,
    debuggee: Option<Debuggee>,
    /// The connection to the kernel that is running or stopped.
    link: Option<Arc<AdapterEnd>>,
    is_stopped: bool,
    breakpoints: BTreeMap<BreakpointGroup, Vec<EditorBreakpoint>>,
    last_breakpoint_id: u32,
    stops_at_findings: bool,
    wants_pause: bool,
}

/// Talks to an editor on standard input and output, until it disconnects.
pub fn serve() -> Result<()> {
    let (address, listener) = Address::listen().context("cannot listen on a local port")?;
    let (inputs, received) = mpsc::channel();
    let (from_editor, from_kernels) = (inputs.clone(), inputs.clone());
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        let messages = std::iter::from_fn(|| wire::read(&mut input).transpose());
        let _ = messages
            .map(|message| Input::FromEditor(message.map(Some)))
            .try_for_each(|it| from_editor.send(it).ok());
        let _ = from_editor.send(Input::FromEditor(Ok(None)));
    });
    std::thread::spawn(move || accept_kernels(address, &listener, &from_kernels));
    let mut adapter = Adapter {
        address,
        inputs,
        editor: wire::Writer::default(),
        configuration: None,
        is_configured: false,
        debuggee: None,
        link: None,
        is_stopped: false,
        breakpoints: BTreeMap::new(),
        last_breakpoint_id: 0,
        stops_at_findings: true,
        wants_pause: false,
    };
    while adapter.handle(received.recv()?)?.is_continue() {}
    Ok(())
}

/// One at a time: a launch in another thread or process waits for its turn.
fn accept_kernels(address: Address, listener: &TcpListener, inputs: &Sender<Input>) {
    for link in listener.incoming().flatten().filter_map(|stream| address.authenticate(stream)).map(Arc::new)
    {
        let _ = inputs.send(Input::KernelStarted(link.clone()));
        link.messages().for_each(|message| _ = inputs.send(Input::FromKernel(message)));
        let _ = inputs.send(Input::KernelEnded);
    }
}

impl Adapter {
    fn handle(&mut self, input: Input) -> Result<ControlFlow<()>> {
        match input {
            Input::FromEditor(message) => {
                return message?.map_or(Ok(ControlFlow::Break(())), |message| self.handle_request(message));
            }
            Input::KernelStarted(link) => {
                self.link = Some(link);
                self.send_settings();
            }
            Input::FromKernel(message) => self.forward_to_editor(&message)?,
            Input::KernelEnded => (self.link, self.is_stopped) = (None, false),
            Input::Output(Output::Line(category, output)) => {
                self.editor.event(&Event::Output { category, output })?;
            }
            Input::Output(Output::Closed) => {
                if let Some(debuggee) = &mut self.debuggee
                    && let Some(exit_code) = debuggee.output_closed()?
                {
                    self.debuggee = None;
                    self.editor.event(&Event::Exited { exit_code })?;
                    self.editor.event(&Event::Terminated {})?;
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Also keeps track of whether the kernel is stopped.
    fn forward_to_editor(&mut self, message: &ToAdapter) -> Result<()> {
        match message {
            ToAdapter::Event(event) => {
                match event {
                    Event::Stopped(_) => (self.is_stopped, self.wants_pause) = (true, false),
                    Event::Continued { .. } => self.is_stopped = false,
                    _ => {}
                }
                self.editor.event(event)
            }
            ToAdapter::Response(response) => {
                if matches!(response.result, Ok(Body::Continue { .. } | Body::Step {})) {
                    self.is_stopped = false;
                }
                self.editor.response(response)
            }
        }
    }

    fn handle_request(&mut self, Incoming { id, request }: Incoming) -> Result<ControlFlow<()>> {
        let is_initialize = matches!(request, Ok(Request::Initialize(_)));
        let is_disconnect = matches!(request, Ok(Request::Disconnect));
        match (request, &self.link) {
            (Ok(Request::Kernel(request)), Some(link)) if self.is_stopped => {
                link.send(&ToDebuggee::Request(id, request));
            }
            (request, _) => {
                let result = request.and_then(|request| self.answer(request));
                self.respond(id, result)?;
            }
        }
        if is_initialize {
            self.editor.event(&Event::Initialized {})?;
        }
        Ok(if is_disconnect { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn respond(&mut self, request: RequestId, result: Result<Body>) -> Result<()> {
        self.editor.response(&Response { request, result: result.map_err(|error| format!("{error:#}")) })
    }

    /// Answers a request that no stopped kernel takes.
    fn answer(&mut self, request: Request) -> Result<Body> {
        match request {
            Request::Initialize(arguments) => {
                self.editor.numbering = wire::Numbering::new(arguments);
                return Ok(Body::Capabilities(capabilities()));
            }
            Request::Launch(configuration) => {
                debuggee::check(&configuration)?;
                self.configuration = Some(configuration);
                self.start_if_ready()?;
            }
            Request::Attach => bail!("oclair cannot attach to a program; use `launch`"),
            Request::ConfigurationDone => {
                self.is_configured = true;
                self.start_if_ready()?;
            }
            Request::SetBreakpoints(arguments) => {
                let (source, shift) = (arguments.source, self.editor.numbering.lines);
                let by_reference = BreakpointGroup::SourceReference(source.source_reference);
                let group = source.path.clone().map_or(by_reference, BreakpointGroup::Path);
                let wanted = arguments.breakpoints.into_iter().flatten();
                let wanted = wanted.map(|it| {
                    (BreakpointLocation::Line(source.clone(), it.line.saturating_add(shift)), it.condition)
                });
                return Ok(self.set_breakpoints(group, wanted));
            }
            Request::SetFunctionBreakpoints(arguments) => {
                let wanted = arguments.breakpoints.into_iter().flatten();
                let wanted = wanted.map(|it| (BreakpointLocation::Function(it.name), it.condition));
                return Ok(self.set_breakpoints(BreakpointGroup::Functions, wanted));
            }
            Request::SetExceptionBreakpoints(arguments) => {
                self.stops_at_findings = arguments.filters.iter().flatten().any(|it| it == FINDINGS_FILTER);
                self.send_settings();
            }
            Request::Pause => {
                self.wants_pause = !self.is_stopped;
                self.send_settings();
            }
            Request::Terminate | Request::Disconnect => {
                self.debuggee.iter_mut().for_each(Debuggee::terminate)
            }
            Request::Kernel(KernelRequest::Threads) => {
                return Ok(Body::Threads { threads: vec![Thread { id: 1, name: "program".into() }] });
            }
            Request::Kernel(_) => bail!("no kernel is stopped"),
        }
        Ok(Body::Empty {})
    }

    /// Editors differ in whether `launch` or `configurationDone` comes last.
    fn start_if_ready(&mut self) -> Result<()> {
        if let Some(configuration) = &self.configuration
            && self.is_configured
            && self.debuggee.is_none()
        {
            let inputs = self.inputs.clone();
            let on_output = move |output| _ = inputs.send(Input::Output(output));
            self.debuggee = Some(Debuggee::start(configuration, self.address, on_output)?);
        }
        Ok(())
    }

    /// Takes locations with their conditions. A breakpoint counts as verified until a kernel says otherwise,
    /// since its program may not be built yet.
    fn set_breakpoints(
        &mut self,
        group: BreakpointGroup,
        wanted: impl Iterator<Item = (BreakpointLocation, Option<String>)>,
    ) -> Body {
        let (mut kept, mut breakpoints) = (Vec::new(), Vec::new());
        for (location, condition) in wanted {
            self.last_breakpoint_id += 1;
            let id = self.last_breakpoint_id;
            let line =
                if let BreakpointLocation::Line(_, line) = location { Some(line.into()) } else { None };
            breakpoints.push(Breakpoint { id, verified: true, line, message: None });
            kept.push(EditorBreakpoint { id, location, condition });
        }
        self.breakpoints.insert(group, kept);
        self.send_settings();
        Body::Breakpoints { breakpoints }
    }

    fn send_settings(&self) {
        let Some(link) = &self.link else { return };
        link.send(&ToDebuggee::Settings(StopSettings {
            breakpoints: self.breakpoints.values().flatten().cloned().collect(),
            stop_on_entry: self.configuration.as_ref().is_some_and(|it| it.stop_on_entry),
            stop_at_findings: self.stops_at_findings,
            pause: self.wants_pause,
        }));
    }
}

fn capabilities() -> Capabilities {
    let findings = ExceptionBreakpointsFilter {
        filter: FINDINGS_FILTER.into(),
        label: "Findings".into(),
        default: true,
    };
    Capabilities {
        supports_configuration_done_request: true,
        supports_conditional_breakpoints: true,
        supports_function_breakpoints: true,
        supports_evaluate_for_hovers: true,
        supports_set_variable: true,
        supports_terminate_request: true,
        exception_breakpoint_filters: vec![findings],
    }
}
