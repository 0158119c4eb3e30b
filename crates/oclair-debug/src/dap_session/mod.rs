//! Serves `oclair dap` during one launch.
//!
//! Each launch connects to the adapter, which sends the [`StopSettings`] first, and again when they change.
//! While the launch is stopped, the adapter passes the editor's requests on, and their responses back.

mod requests;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};

use crate::stepping::{Debugger, Paused, Reason, Resume};
use oclair_launch::{Launch, Outcome};
use oclair_report::{Colors, Finding};
use oclair_sim::LaunchError;

use self::requests::{Handle, thread_id};
use crate::breakpoints::BreakpointSpec;
use crate::link::{Address, BreakpointLocation, DebuggeeEnd, StopSettings, ToAdapter, ToDebuggee};
use crate::protocol::{
    Body, Breakpoint, BreakpointReason, Event, OutputCategory, RequestId, Response, StopReason, Stopped,
};
use crate::shell::State;
use crate::source::{Location, UserFile, line_of};

/// The numbers of the editor's breakpoints start here, clear of those that commands set.
const FIRST_EDITOR_NUMBER: u32 = 1 << 20;

/// If the adapter cannot be reached, the launch runs without a debugger.
pub fn run(
    launch: &Launch<'_>,
    stops_at: &dyn Fn(&Finding) -> bool,
    address: &Address,
) -> Result<Outcome, LaunchError> {
    let Ok(link) = &address.connect() else { return launch.run() };
    let (interrupt, (sender, messages)) = (&AtomicBool::new(false), mpsc::channel());
    std::thread::scope(|scope| {
        let listen = move || {
            for (number, message) in link.messages().enumerate() {
                // The launch waits for the first settings, so they need no interrupt.
                let is_update = number > 0 && matches!(message, ToDebuggee::Settings(_));
                let _ = sender.send(message);
                interrupt.fetch_or(is_update, Ordering::Relaxed);
            }
        };
        if std::thread::Builder::new().spawn_scoped(scope, listen).is_err() {
            return launch.run();
        }
        let (state, settings, files, handles) = Default::default();
        let mut session = Session { link, messages, interrupt, stops_at, state, settings, files, handles };
        let outcome = crate::stepping::debug(launch, &mut session, interrupt);
        link.close();
        outcome
    })
}

struct Session<'a> {
    link: &'a DebuggeeEnd,
    messages: Receiver<ToDebuggee>,
    /// Set when new settings come, so that a running launch stops to apply them.
    interrupt: &'a AtomicBool,
    stops_at: &'a dyn Fn(&Finding) -> bool,
    state: State,
    /// The latest, once any have come.
    settings: Option<StopSettings>,
    /// The files that the editor has set breakpoints in.
    files: Vec<UserFile>,
    /// What the editor's ids for frames and variables stand for, during one stop.
    handles: Vec<Handle>,
}

impl Debugger for Session<'_> {
    fn stopped(&mut self, launch: &mut Paused<'_>, reason: Reason) -> Resume {
        self.print(OutputCategory::Stdout, String::from_utf8_lossy(&launch.take_printed()).into());
        self.handle_queued_messages(launch);
        let Some(stopped) = self.stopped_event(launch, reason) else { return Resume::Ignore };
        self.state.reset_position();
        self.send_event(Event::Stopped(stopped));
        while let Ok(message) = self.messages.recv() {
            self.interrupt.store(false, Ordering::Relaxed);
            match message {
                ToDebuggee::Settings(settings) => self.apply(launch, settings),
                ToDebuggee::Request(id, request) => {
                    if let Some(resume) = self.serve(launch, id, request) {
                        self.handles.clear();
                        self.settings.iter_mut().for_each(|settings| settings.pause = false);
                        return resume;
                    }
                }
            }
        }
        Resume::Detach
    }
}

impl Session<'_> {
    fn send_event(&self, event: Event) {
        self.link.send(&ToAdapter::Event(event));
    }

    fn respond(&self, request: RequestId, result: Result<Body, String>) {
        self.link.send(&ToAdapter::Response(Response { request, result }));
    }

    fn print(&self, category: OutputCategory, output: String) {
        if !output.is_empty() {
            self.send_event(Event::Output { category, output });
        }
    }

    /// Handles what came while the launch ran. The first call waits for the settings.
    fn handle_queued_messages(&mut self, launch: &mut Paused<'_>) {
        let first = if self.settings.is_none() { self.messages.recv().ok() } else { None };
        for message in first.into_iter().chain(self.messages.try_iter()).collect::<Vec<_>>() {
            match message {
                ToDebuggee::Settings(settings) => self.apply(launch, settings),
                ToDebuggee::Request(id, _) => self.respond(id, Err("the kernel has run on".into())),
            }
        }
    }

    /// The event for a stop, unless the editor does not want to stop for this reason.
    fn stopped_event(&self, launch: &Paused<'_>, reason: Reason) -> Option<Stopped> {
        let wants = |setting: fn(&StopSettings) -> bool| self.settings.as_ref().is_some_and(setting);
        let plain = |reason| Stopped::new(reason, thread_id(launch, launch.current()));
        let explained = |reason, text: String| {
            self.print(OutputCategory::Console, format!("{}\n", text.trim_end()));
            Stopped { text: text.lines().next().map(str::to_owned), ..plain(reason) }
        };
        Some(match reason {
            Reason::Start if wants(|it| it.stop_on_entry) => plain(StopReason::Entry),
            Reason::Step => plain(StopReason::Step),
            Reason::Breakpoint(number) => {
                let ids = Vec::from_iter(number.checked_sub(FIRST_EDITOR_NUMBER));
                Stopped { hit_breakpoint_ids: Some(ids), ..plain(StopReason::Breakpoint) }
            }
            Reason::BadCondition(_, error) => {
                explained(StopReason::Breakpoint, format!("The condition failed: {error}"))
            }
            Reason::Watch(number, old) => {
                explained(StopReason::DataBreakpoint, self.state.table.describe_change(launch, number, old))
            }
            Reason::Finding(finding) if wants(|it| it.stop_at_findings) && (self.stops_at)(&finding) => {
                explained(StopReason::Exception, finding.render(Colors::Off))
            }
            _ if wants(|it| it.pause) => plain(StopReason::Pause),
            _ => return None,
        })
    }

    /// Replaces the editor's breakpoints, and tells it of those that failed or moved to another line.
    fn apply(&mut self, launch: &mut Paused<'_>, settings: StopSettings) {
        self.state.table.breakpoints.retain(|&number, _| number < FIRST_EDITOR_NUMBER);
        self.files.clear();
        for breakpoint in &settings.breakpoints {
            let condition = breakpoint.condition.clone().filter(|text| !text.trim().is_empty());
            if let Some(location) = self.resolve(launch, &breakpoint.location) {
                let number = FIRST_EDITOR_NUMBER + breakpoint.id;
                self.state.table.breakpoints.insert(number, BreakpointSpec { location, condition });
            }
        }
        let (module, mut errors) = (launch.kernel().program().module(), self.state.table.install(launch));
        for (number, BreakpointSpec { location, .. }) in
            self.state.table.breakpoints.range(FIRST_EDITOR_NUMBER..)
        {
            let message = errors.remove(number);
            let line = match (location, location.statements(module).first()) {
                (Location::Line(file, line), Some(frame)) if message.is_none() => {
                    let offset = file.line_offset_in(&module.sources[frame.span.file]).unwrap_or(0);
                    Some(i64::from(line_of(module, frame.span)) - offset).filter(|&it| it != i64::from(*line))
                }
                _ => None,
            };
            if message.is_some() || line.is_some() {
                let breakpoint = Breakpoint {
                    id: number - FIRST_EDITOR_NUMBER,
                    verified: message.is_none(),
                    line,
                    message,
                };
                self.send_event(Event::Breakpoint { reason: BreakpointReason::Changed, breakpoint });
            }
        }
        self.settings = Some(settings);
    }

    fn resolve(&mut self, launch: &Paused<'_>, location: &BreakpointLocation) -> Option<Location> {
        let (source, line) = match location {
            BreakpointLocation::Function(name) => return Some(Location::Function(name.clone())),
            BreakpointLocation::Line(source, line) => (source, *line),
        };
        let file = match source.source_reference.and_then(|it| requests::source_by_reference(launch, it)) {
            Some(source) => UserFile::of_program(source),
            None => {
                let file = UserFile::on_disk(source.path.as_ref()?.as_ref());
                self.files.push(file.clone());
                file
            }
        };
        Some(Location::Line(file, line))
    }
}
