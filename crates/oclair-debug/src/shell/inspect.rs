//! The commands that show the launch, its source, its values and its memory.

use crate::stepping::{Allocation, WorkItem};
use oclair_clc::expression::Purpose;
use oclair_ir::AddressSpace;

use super::{Shell, parse_number};
use crate::error::Result;
use crate::scope::{Scope, VariableKind};
use crate::source::line_of;
use crate::value::format_xyz;

const LISTED_LINES: u32 = 10;

/// The most bytes that one command shows of one object.
const MAX_DUMPED_BYTES: u64 = 1 << 20;

impl Shell<'_, '_> {
    /// Shows the line of the selected frame, after the frame itself if asked.
    pub fn show_position(&mut self, with_frame: bool) {
        let Ok(Scope { module, frame }) = self.scope() else { return };
        if with_frame {
            let _ = self.show_frame(self.state.depth);
        }
        let line = line_of(module, frame.span);
        self.print_line(format!(
            "{line}\t{}",
            module.sources[frame.span.file].line(line).unwrap_or_default()
        ));
    }

    fn show_frame(&mut self, depth: usize) -> Result<()> {
        let item = self.launch.current();
        let scope @ Scope { module, frame } = Scope::of(self.launch, item, depth)?;
        let parameters = scope.variables(item, VariableKind::Parameter);
        let parameters: Vec<_> =
            parameters.iter().map(|(name, value)| format!("{name}={}", value.show(item))).collect();
        let is_elsewhere = frame.span.file != self.launch.kernel().signature().span.file;
        let (source, line) = (&module.sources[frame.span.file], line_of(module, frame.span));
        let file = match source.renamed_lines().find(|renamed| renamed.0 == line) {
            Some((_, name, number)) => format!(" ({name}:{number})"),
            None if is_elsewhere => format!(" of {}", source.name),
            None => String::new(),
        };
        let (number, name) = (item.frames().len() - 1 - depth, &module.functions[frame.function].name);
        self.print_line(format!("#{number} {name}({}) at line {line}{file}", parameters.join(", "),));
        Ok(())
    }

    pub(super) fn backtrace(&mut self) -> Result<()> {
        (0..self.launch.current().frames().len()).try_for_each(|depth| self.show_frame(depth))
    }

    pub(super) fn info(&mut self, topic: &str) -> Result<()> {
        match topic {
            "" => self.show_launch(),
            "b" | "break" | "breakpoints" | "watch" => self.list_breakpoints(),
            "locals" => self.show_variables(VariableKind::Local)?,
            "args" => self.show_variables(VariableKind::Parameter)?,
            _ => return Err(format!("`info` knows `break`, `locals` and `args`, but not `{topic}`")),
        }
        Ok(())
    }

    fn show_launch(&mut self) {
        let range = self.launch.range();
        self.print_line(format!("Running kernel '{}'", self.launch.kernel().signature().name));
        self.print_line(format!("-> Global work size:   {}", format_xyz(range.global)));
        self.print_line(format!("-> Global work offset: {}", format_xyz(range.offset)));
        self.print_line(format!("-> Local work size:    {}", format_xyz(range.local)));
        self.print_line(format!("\nCurrent work-item: {}", format_xyz(self.launch.current().id())));
        self.show_position(true);
    }

    fn show_variables(&mut self, kind: VariableKind) -> Result<()> {
        let item = self.launch.current();
        let variables = self.scope()?.variables(item, kind);
        self.out.extend(variables.iter().map(|(name, value)| format!("{name} = {}\n", value.show(item))));
        Ok(())
    }

    pub(super) fn list(&mut self, text: &str) -> Result<()> {
        let Scope { module, frame } = self.scope()?;
        let here = line_of(module, frame.span);
        let first = match text {
            "" => self.state.listed_line.map_or(here, |first| first + LISTED_LINES),
            "-" => self.state.listed_line.unwrap_or(here).saturating_sub(LISTED_LINES),
            _ => parse_number::<u32>(text, "a line number")?.saturating_sub(LISTED_LINES / 2),
        };
        let (file, first) = (&module.sources[frame.span.file], first.max(1));
        let last = file.position(file.text.trim_end().len() as u32).line;
        if first > last {
            return Err(format!("{} ends at line {last}", file.name));
        }
        for line in (first..=last).take(LISTED_LINES as usize) {
            self.print_line(format!("{line}\t{}", file.line(line).unwrap_or_default()));
        }
        self.state.listed_line = Some(first);
        Ok(())
    }

    pub(super) fn print(&mut self, text: &str) -> Result<()> {
        let (scope, item) = (self.scope()?, self.launch.current());
        let is_name =
            |text: &str| !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_');
        let line = |text: &str| match scope.evaluate(item, text) {
            Ok(value) => Ok(format!("{text} = {}\n", value.show(item))),
            Err(error) if is_name(text) && error.contains("undeclared") => {
                Ok(format!("{text} = not found\n"))
            }
            Err(error) => Err(error),
        };
        // Oclgrind takes several expressions, separated by spaces.
        let each =
            || text.split_whitespace().map(line).collect::<Result<String>>().ok().filter(|it| !it.is_empty());
        self.out += &line(text).or_else(|error| each().ok_or(error))?;
        Ok(())
    }

    /// Prints an expression for each work-item. Neighbours with the same result share a line.
    pub(super) fn print_for_group(&mut self, text: &str) -> Result<()> {
        let (module, prepared) = (self.module(), self.scope()?.prepare(text, Purpose::Value)?);
        let here = self.launch.current().frames();
        let describe = |item: WorkItem<'_, '_>| {
            let value = match prepared.is_in_scope(module, item).then(|| prepared.evaluate(item)) {
                Some(Ok(value)) => format!("{text} = {}", value.show(item)),
                Some(Err(error)) => error,
                None => "not in scope".into(),
            };
            let location = match item.frames().first() {
                _ if item.has_finished() => " (finished)".into(),
                Some(frame) if item.frames() != here => format!(" (at line {})", line_of(module, frame.span)),
                _ => String::new(),
            };
            (format_xyz(item.id()), value + &location)
        };
        let rows: Vec<_> = self.launch.group().map(describe).collect();
        for run in rows.chunk_by(|a, b| a.1 == b.1) {
            let (first, shown) = &run[0];
            let last = run[1..].last().map(|(last, _)| format!(" to {last}")).unwrap_or_default();
            self.print_line(format!("{first}{last}: {shown}"));
        }
        if rows.iter().any(|(_, shown)| shown.starts_with("not in scope (at")) {
            self.print_line("`gather` runs the other work-items to this statement");
        }
        Ok(())
    }

    pub(super) fn memory(&mut self, space: AddressSpace, text: &str) -> Result<()> {
        let item = self.launch.current();
        let is_in_space = |it: &Allocation| {
            it.space == space || (it.space, space) == (AddressSpace::Constant, AddressSpace::Global)
        };
        let (address, size) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {
                for Allocation { name, addresses, .. } in item.allocations().into_iter().filter(is_in_space) {
                    let size = addresses.end - addresses.start;
                    self.out += &format!("{name}, {size} bytes:\n{}", dump(item, addresses.start, size)?);
                }
                return Ok(());
            }
            [address] => (address, 8),
            [address, size] => (address, parse_number(size, "a number of bytes")?),
            _ => return Err("give an address and a size, at most".into()),
        };
        let address = u64::from_str_radix(address.trim_start_matches("0x"), 16)
            .map_err(|_| format!("`{address}` is not a hexadecimal address"))?;
        if !item.allocation_at(address).is_some_and(|it| is_in_space(&it)) {
            return Err(format!("there is no {space} memory at {address:#x}"));
        }
        self.out += &dump(item, address, size)?;
        Ok(())
    }
}

/// Four bytes to a line. An uninitialised byte shows as `??`.
fn dump(item: WorkItem<'_, '_>, address: u64, size: u64) -> Result<String> {
    let bytes = item.read(address, size.min(MAX_DUMPED_BYTES) as usize)?;
    let lines = bytes.chunks(4).zip((address..).step_by(4)).map(|(word, address)| {
        let bytes: String =
            word.iter().map(|byte| byte.map_or(" ??".into(), |byte| format!(" {byte:02X}"))).collect();
        format!("{address:16X}:{bytes}\n")
    });
    Ok(lines.chain((size > MAX_DUMPED_BYTES).then(|| "...\n".into())).collect())
}
