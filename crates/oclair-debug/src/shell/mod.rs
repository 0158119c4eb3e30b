//! The debugger's commands: their table, and those that select a frame or a work-item.

mod breakpoints;
mod inspect;

use crate::stepping::{Paused, Resume};
use oclair_ir::{AddressSpace, Module};

use crate::breakpoints::BreakpointTable;
use crate::error::Result;
use crate::scope::Scope;
use crate::value::format_xyz;

/// What lasts from one command to the next.
#[derive(Default)]
pub struct State {
    pub table: BreakpointTable,
    /// The selected frame, in calls out from the innermost.
    pub depth: usize,
    /// The first line that `list` last showed.
    pub listed_line: Option<u32>,
    /// Whether `break` says what it has set even when that is what was asked for. Oclgrind's scripts expect silence.
    pub confirms_breakpoints: bool,
    /// Whether `run` has turned off the stop at the start of each kernel.
    pub skips_kernel_entry: bool,
    pub has_quit: bool,
}

impl State {
    pub fn reset_position(&mut self) {
        (self.depth, self.listed_line) = (0, None);
    }
}

/// Runs commands on a stopped launch, and gathers what they print.
pub struct Shell<'s, 'a> {
    pub launch: &'s mut Paused<'a>,
    pub state: &'s mut State,
    pub out: String,
    /// Asks the user a question whose answer is yes or no.
    pub confirm: &'s dyn Fn(&str) -> bool,
}

enum Action {
    /// The launch stays stopped.
    Stays(fn(&mut Shell<'_, '_>, &str) -> Result<()>),
    /// The launch resumes in the way that this returns.
    Resumes(fn(&mut State) -> Resume),
}

struct Command {
    /// The long name, then any short one.
    names: &'static [&'static str],
    operands: &'static str,
    help: &'static str,
    action: Action,
}

const fn command(
    names: &'static [&'static str],
    operands: &'static str,
    help: &'static str,
    action: Action,
) -> Command {
    Command { names, operands, help, action }
}

use Action::{Resumes, Stays};

#[rustfmt::skip]
const COMMANDS: &[Command] = &[
    command(&["backtrace", "bt"], "", "Show the calls of this work-item", Stays(|it, _| it.backtrace())),
    command(&["break", "b"], "[[FILE:]LINE | FUNCTION] [if EXPR]", "Set a breakpoint",
        Stays(|it, text| it.set_breakpoint(text))),
    command(&["continue", "c"], "", "Run on", Resumes(|_| Resume::Continue)),
    command(&["delete", "d"], "[NUMBER...]", "Delete breakpoints and watches, by default all",
        Stays(|it, text| it.delete(text))),
    command(&["down"], "[COUNT]", "Select a frame further in", Stays(|it, text| it.move_frame(text, -1))),
    command(&["finish", "fin"], "", "Run until the selected frame has returned",
        Resumes(|state| Resume::Finish(state.depth))),
    command(&["gather"], "", "Run the rest of the work-group to this statement", Resumes(|_| Resume::Gather)),
    command(&["gmem", "gm"], "[HEXADDRESS [SIZE]]", "Show global memory",
        Stays(|it, text| it.memory(AddressSpace::Global, text))),
    command(&["group", "g"], "EXPR", "Show a value in each work-item of the work-group",
        Stays(|it, text| it.print_for_group(text))),
    command(&["help", "h"], "[COMMAND]", "List the commands, or show one", Stays(|it, text| it.help(text))),
    command(&["info", "i"], "[break | locals | args]", "Describe the launch, the breakpoints or the variables",
        Stays(|it, text| it.info(text))),
    command(&["list", "l"], "[LINE | -]", "Show ten lines: onward, around LINE, or backward",
        Stays(|it, text| it.list(text))),
    command(&["lmem", "lm"], "[HEXADDRESS [SIZE]]", "Show this work-group's local memory",
        Stays(|it, text| it.memory(AddressSpace::Local, text))),
    command(&["next", "n"], "", "Run one line, over calls", Resumes(|_| Resume::Next)),
    command(&["pmem", "pm"], "[HEXADDRESS [SIZE]]", "Show this work-item's private memory",
        Stays(|it, text| it.memory(AddressSpace::Private, text))),
    command(&["print", "p"], "EXPR", "Show the value of an OpenCL C expression", Stays(|it, text| it.print(text))),
    command(&["quit", "q"], "", "Leave the debugger; the program runs to its end", Resumes(|_| Resume::Detach)),
    command(&["run", "r"], "", "Run on, and no longer stop at the start of each kernel", Resumes(|state| {
        state.skips_kernel_entry = true;
        Resume::Continue
    })),
    command(&["set"], "TARGET = EXPR", "Change a variable or memory", Stays(|it, text| it.assign(text))),
    command(&["step", "s"], "", "Run one line, into calls", Resumes(|_| Resume::Step)),
    command(&["up"], "[COUNT]", "Select a frame further out", Stays(|it, text| it.move_frame(text, 1))),
    command(&["watch", "w"], "EXPR", "Stop when a variable, an element or a member changes",
        Stays(|it, text| it.watch(text))),
    command(&["workitem", "wi"], "[X [Y [Z]]]", "Switch to the work-item with this global id",
        Stays(|it, text| it.switch(text))),
];

fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.names.contains(&name))
}

fn parse_number<T: std::str::FromStr>(text: &str, what: &str) -> Result<T> {
    text.parse().map_err(|_| format!("`{text}` is not {what}"))
}

impl<'a> Shell<'_, 'a> {
    /// Runs one line, and says how the launch resumes, if it does.
    pub fn execute(&mut self, line: &str) -> Option<Resume> {
        let line = Some(line.trim()).filter(|line| !line.is_empty() && !line.starts_with('#'))?;
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let result = match find(name).map(|command| &command.action) {
            Some(Resumes(resume)) if rest.is_empty() => return Some(resume(self.state)),
            Some(Resumes(_)) => Err(format!("`{name}` takes no operand")),
            Some(Stays(action)) => action(self, rest.trim()),
            None => {
                self.print_line(format!("Unrecognized command '{name}'"));
                Ok(())
            }
        };
        if let Err(error) = result {
            self.print_line(format!("error: {error}"));
        }
        None
    }

    fn print_line(&mut self, line: impl AsRef<str>) {
        self.out.extend([line.as_ref(), "\n"]);
    }

    fn module(&self) -> &'a Module {
        self.launch.kernel().program().module()
    }

    /// The selected frame of the current work-item.
    fn scope(&self) -> Result<Scope<'a>> {
        Scope::of(self.launch, self.launch.current(), self.state.depth)
    }

    fn help(&mut self, name: &str) -> Result<()> {
        if name.is_empty() {
            COMMANDS
                .iter()
                .for_each(|it| self.print_line(format!("  {:16}{}", it.names.join(", "), it.help)));
            return Ok(());
        }
        let Command { names, operands, help, .. } =
            find(name).ok_or_else(|| format!("there is no command `{name}`"))?;
        self.print_line(format!("{} {operands}", names[0]).trim_end());
        self.print_line(format!("  {help}"));
        Ok(())
    }

    fn move_frame(&mut self, count: &str, direction: isize) -> Result<()> {
        let count: u16 = if count.is_empty() { 1 } else { parse_number(count, "a number of frames")? };
        let outermost = self.launch.current().frames().len().saturating_sub(1);
        let depth = self.state.depth.saturating_add_signed(direction * count as isize).min(outermost);
        if depth == self.state.depth && count > 0 {
            return Err(format!("there is no frame further {}", if direction > 0 { "out" } else { "in" }));
        }
        (self.state.depth, self.state.listed_line) = (depth, None);
        self.show_position(true);
        Ok(())
    }

    fn switch(&mut self, text: &str) -> Result<()> {
        let (mut id, mut words) =
            (self.launch.range().offset, text.split([' ', '\t', ',', '(', ')']).filter(|it| !it.is_empty()));
        for (along, word) in id.iter_mut().zip(&mut words) {
            *along = parse_number(word, "a global id")?;
        }
        if words.next().is_some() {
            return Err("a global id has at most three numbers".into());
        }
        self.launch.select(id)?;
        self.state.reset_position();
        self.print_line(format!("Switched to work-item: {}", format_xyz(id)));
        self.show_position(false);
        Ok(())
    }

    fn assign(&mut self, text: &str) -> Result<()> {
        // As gdb spells it, unless `var` is the target.
        let bare = text
            .strip_prefix("var ")
            .filter(|rest| rest.trim_start().starts_with(|it: char| it.is_alphabetic() || it == '_'));
        if !["=", "++", "--"].iter().any(|operator| text.contains(operator)) {
            return Err("`set` needs an assignment, such as `set x = 1`".into());
        }
        let item = self.launch.current().id();
        self.scope()?.assign(self.launch, item, bare.unwrap_or(text))
    }
}
