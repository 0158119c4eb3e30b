//! The launch's end of the debug adapter.
//!
//! Each launch connects to `oclair dap`, which first sends its orders and repeats them when they change. While
//! the launch is stopped, the adapter passes the editor's requests on, and their responses back.

pub mod link;
mod requests;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};

use oclair_report::{Colors, Suppressions};
use oclair_sim::debug::{Debugger, Paused, Reason, Resume};
use oclair_sim::{LaunchError, Outcome};
use serde_json::{Value, json};

use self::link::{Address, Link};
use self::requests::{Handle, thread_id};
use crate::Launch;
use crate::console::State;
use crate::points::Request;
use crate::source::{File, Place, line_of};

/// The numbers of the editor's breakpoints start here, clear of those that commands set.
const FIRST_NUMBER: u32 = 1 << 20;

/// Without its adapter, a launch just runs.
pub fn run(launch: &Launch<'_>, address: &Address) -> Result<Outcome, LaunchError> {
    let Ok(link) = &address.connect() else { return launch.run_freely() };
    let (interrupt, (sender, messages)) = (&AtomicBool::new(false), mpsc::channel());
    std::thread::scope(|scope| {
        let listen = move || {
            for (number, message) in link.messages().enumerate() {
                // The first orders are waited for.
                let is_order = number > 0 && message["command"] == "orders";
                let _ = sender.send(message);
                interrupt.fetch_or(is_order, Ordering::Relaxed);
            }
        };
        if std::thread::Builder::new().spawn_scoped(scope, listen).is_err() {
            return launch.run_freely();
        }
        let (state, orders, files, handles) = Default::default();
        let mut session = Session {
            link,
            messages,
            interrupt,
            suppressions: launch.suppressions,
            state,
            orders,
            files,
            handles,
        };
        let outcome = launch.run_under(&mut session, interrupt);
        link.close();
        outcome
    })
}

struct Session<'a> {
    link: &'a Link,
    messages: Receiver<Value>,
    /// Set when orders come, so that a running launch stops to take them.
    interrupt: &'a AtomicBool,
    suppressions: &'a Suppressions,
    state: State,
    /// The latest: `breakpoints`, `stopOnEntry`, `stopAtFindings` and `pause`.
    orders: Option<Value>,
    /// The files that the editor has set breakpoints in.
    files: Vec<File>,
    /// What the editor's ids for frames and variables stand for, during one stop.
    handles: Vec<Handle>,
}

impl Debugger for Session<'_> {
    fn stopped(&mut self, launch: &mut Paused<'_>, reason: Reason) -> Resume {
        self.print("stdout", &String::from_utf8_lossy(&launch.take_printed()));
        self.catch_up(launch);
        let Some(mut stop) = self.describe(launch, reason) else { return Resume::Ignore };
        self.state.forget_position();
        (stop["threadId"], stop["allThreadsStopped"]) =
            (thread_id(launch, launch.current()).into(), true.into());
        self.link.send(&Link::event("stopped", stop));
        while let Ok(mut request) = self.messages.recv() {
            self.interrupt.store(false, Ordering::Relaxed);
            if request["command"] == "orders" {
                self.obey(launch, request["arguments"].take());
            } else if let Some(resume) = self.serve(launch, &request) {
                self.handles.clear();
                self.orders.iter_mut().for_each(|orders| orders["pause"] = false.into());
                return resume;
            }
        }
        Resume::Detach
    }
}

impl Session<'_> {
    /// Takes what has come while the launch ran. A launch starts only once it has orders.
    fn catch_up(&mut self, launch: &mut Paused<'_>) {
        let first = if self.orders.is_none() { self.messages.recv().ok() } else { None };
        for mut message in first.into_iter().chain(self.messages.try_iter()).collect::<Vec<_>>() {
            match message["command"] == "orders" {
                true => self.obey(launch, message["arguments"].take()),
                false => self.link.send(&Link::response(&message, Err("the kernel has run on".into()))),
            }
        }
    }

    fn print(&self, category: &str, text: &str) {
        if !text.is_empty() {
            self.link.send(&Link::event("output", json!({ "category": category, "output": text })));
        }
    }

    /// The body of the event for a stop, unless the editor does not want this one.
    fn describe(&self, launch: &Paused<'_>, reason: Reason) -> Option<Value> {
        let wants = |order: &str| self.orders.as_ref().is_some_and(|orders| orders[order] == true);
        let told = |reason: &str, text: String| {
            self.print("console", &format!("{}\n", text.trim_end()));
            json!({ "reason": reason, "text": text.lines().next() })
        };
        Some(match reason {
            Reason::Start if wants("stopOnEntry") => json!({ "reason": "entry" }),
            Reason::Step => json!({ "reason": "step" }),
            Reason::Breakpoint(number) => {
                let ids = Vec::from_iter(number.checked_sub(FIRST_NUMBER));
                json!({ "reason": "breakpoint", "hitBreakpointIds": ids })
            }
            Reason::BadCondition(_, error) => told("breakpoint", format!("The condition failed: {error}")),
            Reason::Watch(number, old) => {
                told("data breakpoint", self.state.points.change(launch, number, old))
            }
            Reason::Finding(finding) if wants("stopAtFindings") && !self.suppressions.cover(&finding) => {
                told("exception", finding.render(Colors::Off))
            }
            _ if wants("pause") => json!({ "reason": "pause" }),
            _ => return None,
        })
    }

    fn obey(&mut self, launch: &mut Paused<'_>, orders: Value) {
        self.state.points.breakpoints.retain(|&number, _| number < FIRST_NUMBER);
        self.files.clear();
        for breakpoint in orders["breakpoints"].as_array().into_iter().flatten() {
            let condition =
                breakpoint["condition"].as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned);
            if let Some((id, place)) = breakpoint["id"].as_u64().zip(self.place(launch, breakpoint)) {
                self.state.points.breakpoints.insert(FIRST_NUMBER + id as u32, Request { place, condition });
            }
        }
        let (module, mut errors) = (launch.kernel().program().module(), self.state.points.install(launch));
        for (number, request) in self.state.points.breakpoints.range(FIRST_NUMBER..) {
            let mut news = json!({ "id": number - FIRST_NUMBER, "verified": !errors.contains_key(number) });
            match (errors.remove(number), &request.place, request.place.statements(module).first()) {
                (Some(error), ..) => news["message"] = error.into(),
                (None, Place::Line(file, line), Some(frame)) => {
                    let found = i64::from(line_of(module, frame.span))
                        - file.shift_to(&module.sources[frame.span.file]).unwrap_or(0);
                    if found == i64::from(*line) {
                        continue;
                    }
                    news["line"] = found.into();
                }
                _ => continue,
            }
            self.link.send(&Link::event("breakpoint", json!({ "reason": "changed", "breakpoint": news })));
        }
        self.orders = Some(orders);
    }

    fn place(&mut self, launch: &Paused<'_>, breakpoint: &Value) -> Option<Place> {
        if let Some(name) = breakpoint["name"].as_str() {
            return Some(Place::Function(name.into()));
        }
        let (source, line) = (&breakpoint["source"], u32::try_from(breakpoint["line"].as_u64()?).ok()?);
        let file = match requests::referenced(launch, &source["sourceReference"]) {
            Some(source) => File::of_program(source),
            None => {
                self.files.push(File::on_disk(source["path"].as_str()?.as_ref()));
                self.files.last()?.clone()
            }
        };
        Some(Place::Line(file, line))
    }
}
