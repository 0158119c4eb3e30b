//! The commands for breakpoints and watches.

use std::path::Path;

use super::commands::{Shell, number};
use crate::Answer;
use crate::points::Request;
use crate::source::{File, Place, line_of};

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
    pub(super) fn set_breakpoint(&mut self, text: &str) -> Answer<()> {
        let (place, condition) = split_condition(text);
        let (place, module) = (self.place(place)?, self.module());
        let first = place.statements(module).first().map(|frame| frame.span);
        let is_as_asked = match (&place, first) {
            (Place::Line(_, line), Some(span)) => *line == line_of(module, span),
            (Place::Line(file, line), None)
                if module.sources.values().any(|it| file.shift_to(it).is_some()) =>
            {
                return Err(format!("there is no code at line {line}"));
            }
            _ => false,
        };
        let points = &mut self.state.points;
        let number = points.next_number();
        points.breakpoints.insert(number, Request { place, condition: condition.map(str::to_owned) });
        if let Some(error) = points.install(self.launch).remove(&number) {
            points.breakpoints.remove(&number);
            points.install(self.launch);
            return Err(error);
        }
        match first {
            _ if is_as_asked && !self.state.is_chatty => {}
            Some(span) => self.say(format!(
                "Breakpoint {number} at {}:{}",
                module.sources[span.file].name,
                line_of(module, span)
            )),
            None => self.say(format!("Breakpoint {number} is not in this program; it waits for a later one")),
        }
        Ok(())
    }

    fn place(&self, text: &str) -> Answer<Place> {
        let (module, line) = (self.module(), |text| number(text, "a line number"));
        if let Some((name, text)) = text.rsplit_once(':') {
            let known = module.sources.values().find(|source| Path::new(&source.name).ends_with(name));
            let file = known.map_or_else(|| File::on_disk(name.as_ref()), File::of_program);
            return if file.exists() {
                Ok(Place::Line(file, line(text)?))
            } else {
                Err(format!("cannot read `{name}`"))
            };
        }
        if text.starts_with(|it: char| it.is_alphabetic() || it == '_') && !text.contains(char::is_whitespace)
        {
            return Ok(Place::Function(text.into()));
        }
        let here = self.scope()?.frame.span;
        let line = if text.is_empty() { line_of(module, here) } else { line(text)? };
        Ok(Place::Line(File::of_program(&module.sources[here.file]), line))
    }

    pub(super) fn watch(&mut self, text: &str) -> Answer<()> {
        let scope = self.scope()?;
        let number = self.state.points.watch(self.launch, scope, text)?;
        self.say(format!("Watch {number}: {text}"));
        Ok(())
    }

    pub(super) fn delete(&mut self, text: &str) -> Answer<()> {
        let points = &mut self.state.points;
        let mut numbers = text
            .split_whitespace()
            .map(|it| number(it, "a breakpoint's number"))
            .collect::<Answer<Vec<u32>>>()?;
        if numbers.is_empty() && (self.confirm)("Delete all breakpoints? (y/n) ") {
            numbers.extend(points.breakpoints.keys().chain(points.watches.keys()));
        }
        numbers.retain(|&number| !points.delete(self.launch, number));
        points.install(self.launch);
        numbers.first().map_or(Ok(()), |number| Err(format!("there is no breakpoint {number}")))
    }

    pub(super) fn list_breakpoints(&mut self) {
        let (points, here) =
            (&self.state.points, self.scope().ok().map(|it| &it.module.sources[it.frame.span.file]));
        let breakpoints = points.breakpoints.iter().map(|(number, Request { place, condition })| {
            let place = match place {
                Place::Line(file, line) if here.is_some_and(|here| file.shift_to(here) == Some(0)) => {
                    format!("Line {line}")
                }
                Place::Line(file, line) => format!("Line {line} of {}", file.path.display()),
                Place::Function(name) => format!("Function {name}"),
            };
            let condition = condition.as_ref().map(|text| format!(" if {text}")).unwrap_or_default();
            format!("Breakpoint {number}: {place}{condition}\n")
        });
        let watches =
            points.watches.iter().map(|(number, watch)| format!("Watch {number}: {}\n", watch.text));
        self.out.extend(breakpoints.chain(watches));
    }
}
