//! The debugger on standard input and output.

mod terminal;

use std::cell::RefCell;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};

use crate::stepping::{Debugger, Paused, Reason, Resume};
use oclair_launch::{Launch, Outcome};
use oclair_report::{Colors, Finding};
use oclair_sim::LaunchError;

use self::terminal::{CtrlC, INTERRUPT, Input};
use crate::shell::{Shell, State};
use crate::source::line_of;
use crate::value::format_xyz;

/// One for the process, as it has one standard input. Launches from several threads take turns.
static CONSOLE: Mutex<Option<(Input, State)>> = Mutex::new(None);

pub fn run(launch: &Launch<'_>, stops_at: &dyn Fn(&Finding) -> bool) -> Result<Outcome, LaunchError> {
    let mut console = CONSOLE.lock().unwrap_or_else(PoisonError::into_inner);
    let (input, state) = console.get_or_insert_default();
    if state.has_quit {
        drop(console);
        return launch.run();
    }
    state.table.watches.clear();
    state.confirms_breakpoints = input.is_terminal;
    let ctrl_c = Some(CtrlC::catch());
    let mut console = Console { input, state, stops_at, ctrl_c, last: None };
    crate::stepping::debug(launch, &mut console, &INTERRUPT)
}

struct Console<'a> {
    input: &'a mut Input,
    state: &'a mut State,
    stops_at: &'a dyn Fn(&Finding) -> bool,
    ctrl_c: Option<CtrlC>,
    /// The work-item and the depth of its calls when the launch was last resumed.
    last: Option<([u64; 3], usize)>,
}

impl Debugger for Console<'_> {
    fn stopped(&mut self, launch: &mut Paused<'_>, reason: Reason) -> Resume {
        terminal::write(launch.take_printed());
        if self.last.is_none() {
            for (number, error) in self.state.table.install(launch) {
                terminal::write(format!("Breakpoint {number} is left out of this kernel: {error}\n"));
            }
            self.last = Some((launch.current().id(), 1));
        }
        match &reason {
            Reason::Finding(finding) if !(self.stops_at)(finding) => return Resume::Ignore,
            Reason::Start if self.state.skips_kernel_entry => return Resume::Continue,
            _ => self.report_stop(launch, reason),
        }
        let resume = self.prompt_until_resumed(launch);
        self.last = Some((launch.current().id(), launch.current().frames().len()));
        INTERRUPT.store(false, Ordering::Relaxed);
        if resume == Resume::Detach {
            (self.state.has_quit, self.ctrl_c) = (true, None);
        }
        resume
    }
}

impl Console<'_> {
    fn report_stop(&mut self, launch: &mut Paused<'_>, reason: Reason) {
        let (module, item) = (launch.kernel().program().module(), launch.current());
        let (id, frames) = (format_xyz(item.id()), item.frames());
        let line = frames.first().map_or(0, |frame| line_of(module, frame.span));
        let hit = |what: &str, number: u32| format!("{what} {number} hit at line {line} by work-item {id}\n");
        let is_new_call =
            matches!(reason, Reason::Step) && self.last.is_some_and(|last| last.1 != frames.len());
        terminal::write(match reason {
            Reason::Start => format!("Running kernel '{}'\n", launch.kernel().signature().name),
            Reason::Step if self.last.is_some_and(|last| last.0 == item.id()) => String::new(),
            Reason::Step => format!("Switched to work-item: {id}\n"),
            Reason::Interrupt => format!("Interrupted in work-item {id}\n"),
            Reason::Breakpoint(number) => hit("Breakpoint", number),
            Reason::BadCondition(number, error) => {
                format!("{}Its condition failed: {error}\n", hit("Breakpoint", number))
            }
            Reason::Watch(number, old) => {
                format!("{}{}\n", hit("Watch", number), self.state.table.describe_change(launch, number, old))
            }
            Reason::Finding(finding) => {
                format!("{}\nStopped in work-item {id}\n", finding.render(Colors::Off).trim_end())
            }
        });
        self.state.reset_position();
        let mut shell = Shell { launch, state: self.state, out: String::new(), confirm: &|_| false };
        shell.show_position(is_new_call);
        terminal::write(shell.out);
    }

    fn prompt_until_resumed(&mut self, launch: &mut Paused<'_>) -> Resume {
        let input = RefCell::new(&mut *self.input);
        let confirm = &|question: &str| {
            if !input.borrow().is_terminal {
                terminal::write(format!("{question}\n"));
            }
            input.borrow_mut().read(question).is_some_and(|answer| answer.trim().starts_with(['y', 'Y']))
        };
        loop {
            let Some(line) = input.borrow_mut().read("(oclair) ") else { return Resume::Detach };
            let mut shell = Shell { launch, state: self.state, out: String::new(), confirm };
            let resume = shell.execute(&line);
            terminal::write(shell.out);
            if let Some(resume) = resume {
                return resume;
            }
        }
    }
}
