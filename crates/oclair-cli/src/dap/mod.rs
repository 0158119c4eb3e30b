//! The debug adapter. The debugger itself runs in the process that launches a kernel, and connects here for each
//! launch. So the adapter keeps the editor's breakpoints, and answers whenever no launch is stopped.

mod debuggee;
mod wire;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};

use anyhow::{Context, Result, bail};
use oclair_debug::{Address, Link};
use serde_json::{Value, json};

use debuggee::{Configuration, Debuggee};

/// The exception filter that stands for findings.
const FINDINGS: &str = "findings";

enum News {
    FromEditor(Result<Option<Value>>),
    /// A launch has connected, or has ended.
    Link(Option<Arc<Link>>),
    FromLaunch(Value),
    Output(&'static str, String),
    OutputClosed,
}

struct Adapter {
    address: Address,
    news: Sender<News>,
    sequence: u64,
    configuration: Option<Configuration>,
    is_configured: bool,
    debuggee: Option<Debuggee>,
    link: Option<Arc<Link>>,
    is_stopped: bool,
    /// The breakpoints of each source, and under `null` those at functions.
    breakpoints: BTreeMap<String, Vec<Value>>,
    last_breakpoint: u32,
    stops_at_findings: bool,
    wants_pause: bool,
}

/// Talks to an editor on standard input and output, until it disconnects.
pub fn serve() -> Result<()> {
    let (address, listener) = Address::listen().context("cannot listen on a local port")?;
    let (news, received) = mpsc::channel();
    let (from_editor, from_launches) = (news.clone(), news.clone());
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        let messages = std::iter::from_fn(|| wire::read(&mut input).transpose());
        let _ = messages
            .map(|message| News::FromEditor(message.map(Some)))
            .try_for_each(|it| from_editor.send(it));
        let _ = from_editor.send(News::FromEditor(Ok(None)));
    });
    std::thread::spawn(move || accept_launches(address, &listener, &from_launches));
    let mut adapter = Adapter {
        address,
        news,
        sequence: 0,
        configuration: None,
        is_configured: false,
        debuggee: None,
        link: None,
        is_stopped: false,
        breakpoints: BTreeMap::new(),
        last_breakpoint: 0,
        stops_at_findings: true,
        wants_pause: false,
    };
    while adapter.hear(received.recv()?)? {}
    Ok(())
}

/// One at a time: a launch in another thread or process waits for its turn.
fn accept_launches(address: Address, listener: &TcpListener, news: &Sender<News>) {
    for link in listener.incoming().flatten().filter_map(|stream| address.admit(stream)).map(Arc::new) {
        let all = [News::Link(Some(link.clone()))].into_iter().chain(link.messages().map(News::FromLaunch));
        all.chain([News::Link(None)]).for_each(|it| _ = news.send(it));
    }
}

impl Adapter {
    fn send(&mut self, mut message: Value) -> Result<()> {
        self.sequence += 1;
        message["seq"] = self.sequence.into();
        wire::write(&message)
    }

    /// Says whether to go on.
    fn hear(&mut self, news: News) -> Result<bool> {
        match news {
            News::FromEditor(message) => return message?.map_or(Ok(false), |request| self.request(&request)),
            News::Link(link) => {
                (self.link, self.is_stopped) = (link, false);
                self.send_orders();
            }
            News::FromLaunch(message) => {
                self.note(&message);
                self.send(message)?;
            }
            News::Output(category, text) => {
                self.send(Link::event("output", json!({ "category": category, "output": text })))?
            }
            News::OutputClosed => {
                if let Some(debuggee) = &mut self.debuggee
                    && let Some(code) = debuggee.output_closed()?
                {
                    self.debuggee = None;
                    self.send(Link::event("exited", json!({ "exitCode": code })))?;
                    self.send(Link::event("terminated", json!({})))?;
                }
            }
        }
        Ok(true)
    }

    /// Follows whether the launch is stopped.
    fn note(&mut self, message: &Value) {
        let resumes = ["continue", "next", "stepIn", "stepOut"].iter().any(|&it| message["command"] == it);
        if message["event"] == "stopped" {
            (self.is_stopped, self.wants_pause) = (true, false);
        } else if message["event"] == "continued" || resumes && message["success"] == true {
            self.is_stopped = false;
        }
    }

    fn request(&mut self, request: &Value) -> Result<bool> {
        let command = request["command"].as_str().unwrap_or_default();
        match (self.answer(command, &request["arguments"]).transpose(), &self.link) {
            (Some(answer), _) => {
                self.send(Link::response(request, answer.map_err(|error| format!("{error:#}"))))?
            }
            (None, link) => link.iter().for_each(|link| link.send(request)),
        }
        if command == "initialize" {
            self.send(Link::event("initialized", json!({})))?;
        }
        Ok(command != "disconnect")
    }

    /// `None` if the request is for the launch.
    fn answer(&mut self, command: &str, arguments: &Value) -> Result<Option<Value>> {
        let mut body = json!({});
        match command {
            "initialize" => body = capabilities(),
            "launch" => {
                let configuration: Configuration =
                    serde_json::from_value(arguments.clone()).context("the configuration is wrong")?;
                configuration.check()?;
                self.configuration = Some(configuration);
                self.start()?;
            }
            "configurationDone" => {
                self.is_configured = true;
                self.start()?;
            }
            "setBreakpoints" | "setFunctionBreakpoints" => body = self.set_breakpoints(arguments),
            "setExceptionBreakpoints" => {
                self.stops_at_findings =
                    arguments["filters"].as_array().is_some_and(|it| it.contains(&FINDINGS.into()));
                self.send_orders();
            }
            "pause" => {
                self.wants_pause = !self.is_stopped;
                self.send_orders();
            }
            "terminate" | "disconnect" => self.debuggee.iter_mut().for_each(Debuggee::end),
            "attach" => bail!("oclair cannot attach to a program; use `launch`"),
            _ if self.is_stopped => return Ok(None),
            "threads" => body = json!({ "threads": [{ "id": 1, "name": "program" }] }),
            _ => bail!("no kernel is stopped"),
        }
        Ok(Some(body))
    }

    /// Editors differ in whether `launch` or `configurationDone` comes last.
    fn start(&mut self) -> Result<()> {
        if let Some(configuration) = &self.configuration
            && self.is_configured
            && self.debuggee.is_none()
        {
            self.debuggee = Some(configuration.start(self.address, &self.news)?);
        }
        Ok(())
    }

    /// A breakpoint counts as verified until a launch says otherwise, since its program may not be built yet.
    fn set_breakpoints(&mut self, arguments: &Value) -> Value {
        let source = &arguments["source"];
        let asked = arguments["breakpoints"].as_array().into_iter().flatten();
        let (kept, confirmed): (Vec<_>, Vec<_>) = asked
            .map(|it| {
                self.last_breakpoint += 1;
                let id = self.last_breakpoint;
                let mut confirmed = json!({ "id": id, "verified": true });
                if it["line"].is_u64() {
                    confirmed["line"] = it["line"].clone();
                }
                let kept = json!({
                    "id": id,
                    "source": source,
                    "line": it["line"],
                    "name": it["name"],
                    "condition": it["condition"],
                });
                (kept, confirmed)
            })
            .unzip();
        self.breakpoints.insert(source.get("path").unwrap_or(&source["sourceReference"]).to_string(), kept);
        self.send_orders();
        json!({ "breakpoints": confirmed })
    }

    fn send_orders(&self) {
        let Some(link) = &self.link else { return };
        let orders = json!({
            "breakpoints": self.breakpoints.values().flatten().collect::<Vec<_>>(),
            "stopOnEntry": self.configuration.as_ref().is_some_and(|it| it.stop_on_entry),
            "stopAtFindings": self.stops_at_findings,
            "pause": self.wants_pause,
        });
        link.send(&json!({ "command": "orders", "arguments": orders }));
    }
}

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsFunctionBreakpoints": true,
        "supportsEvaluateForHovers": true,
        "supportsSetVariable": true,
        "supportsTerminateRequest": true,
        "exceptionBreakpointFilters": [{ "filter": FINDINGS, "label": "Findings", "default": true }],
    })
}
