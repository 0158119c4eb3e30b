//! The commands for breakpoints and watches.

use std::path::Path;

use super::{Shell, parse_number};
use crate::breakpoints::BreakpointSpec;
use crate::error::Result;
use crate::source::{Location, UserFile, line_of};

/// Splits `PLACE if EXPR`, where either part may be missing.
fn split_condition(text: &str) -> (&str, Option<&str>) {
    let is_word = |&(at, _): &(usize, &str)| {
        let (before, after) = (text[..at].chars().next_back(), text[at + 2..].chars().next());
        before.is_none_or(char::is_whitespace) && after.is_none_or(|it| it.is_whitespace() || it == '(')
    };
    text.match_indices("if")
        .find(is_word)
        .map_or((text, None), |(at, _)| (text[..at].trim(), Some(text[at + 2..].trim())))
}

impl Shell<'_, '_> {
    pub(super) fn set_breakpoint(&mut self, text: &str) -> Result<()> {
        let (location, condition) = split_condition(text);
        let (location, module) = (self.location(location)?, self.module());
        let first = location.statements(module).first().map(|frame| frame.span);
        let is_as_asked = match (&location, first) {
            (Location::Line(_, line), Some(span)) => *line == line_of(module, span),
            (Location::Line(file, line), None)
                if module.sources.values().any(|it| file.line_offset_in(it).is_some()) =>
            {
                return Err(format!("there is no code at line {line}"));
            }
            _ => false,
        };
        let table = &mut self.state.table;
        let number = table.next_number();
        table
            .breakpoints
            .insert(number, BreakpointSpec { location, condition: condition.map(str::to_owned) });
        if let Some(error) = table.install(self.launch).remove(&number) {
            table.breakpoints.remove(&number);
            table.install(self.launch);
            return Err(error);
        }
        match first {
            _ if is_as_asked && !self.state.confirms_breakpoints => {}
            Some(span) => self.print_line(format!(
                "Breakpoint {number} at {}:{}",
                module.sources[span.file].name,
                line_of(module, span)
            )),
            None => self
                .print_line(format!("Breakpoint {number} is not in this program; it waits for a later one")),
        }
        Ok(())
    }

    fn location(&self, text: &str) -> Result<Location> {
        let (module, line) = (self.module(), |text| parse_number(text, "a line number"));
        if let Some((name, text)) = text.rsplit_once(':') {
            if let Some(renamed) = Location::renamed_line(module, name, line(text)?) {
                return Ok(renamed);
            }
            let known = module.sources.values().find(|source| Path::new(&source.name).ends_with(name));
            let file = known.map_or_else(|| UserFile::on_disk(name.as_ref()), UserFile::of_program);
            return if file.exists() {
                Ok(Location::Line(file, line(text)?))
            } else {
                Err(format!("cannot read `{name}`"))
            };
        }
        if text.starts_with(|it: char| it.is_alphabetic() || it == '_') && !text.contains(char::is_whitespace)
        {
            return Ok(Location::Function(text.into()));
        }
        let here = self.scope()?.frame.span;
        let line = if text.is_empty() { line_of(module, here) } else { line(text)? };
        Ok(Location::Line(UserFile::of_program(&module.sources[here.file]), line))
    }

    pub(super) fn watch(&mut self, text: &str) -> Result<()> {
        let scope = self.scope()?;
        let number = self.state.table.watch(self.launch, scope, text)?;
        self.print_line(format!("Watch {number}: {text}"));
        Ok(())
    }

    pub(super) fn delete(&mut self, text: &str) -> Result<()> {
        let table = &mut self.state.table;
        let mut numbers = text
            .split_whitespace()
            .map(|it| parse_number(it, "a breakpoint's number"))
            .collect::<Result<Vec<u32>>>()?;
        if numbers.is_empty() && (self.confirm)("Delete all breakpoints? (y/n) ") {
            numbers.extend(table.breakpoints.keys().chain(table.watches.keys()));
        }
        numbers.retain(|&number| !table.delete(self.launch, number));
        table.install(self.launch);
        numbers.first().map_or(Ok(()), |number| Err(format!("there is no breakpoint {number}")))
    }

    pub(super) fn list_breakpoints(&mut self) {
        let (table, here) =
            (&self.state.table, self.scope().ok().map(|it| &it.module.sources[it.frame.span.file]));
        let breakpoints = table.breakpoints.iter().map(|(number, BreakpointSpec { location, condition })| {
            let location = match location {
                Location::Line(file, line)
                    if here.is_some_and(|here| file.line_offset_in(here) == Some(0)) =>
                {
                    format!("Line {line}")
                }
                Location::Line(file, line) => format!("Line {line} of {}", file.path.display()),
                Location::Function(name) => format!("Function {name}"),
            };
            let condition = condition.as_ref().map(|text| format!(" if {text}")).unwrap_or_default();
            format!("Breakpoint {number}: {location}{condition}\n")
        });
        let watches = table.watches.iter().map(|(number, watch)| format!("Watch {number}: {}\n", watch.text));
        self.out.extend(breakpoints.chain(watches));
    }
}
