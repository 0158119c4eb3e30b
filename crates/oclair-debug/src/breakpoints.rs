//! Breakpoints and watches as the user has set them. Breakpoints outlive a launch, and watches do not.

use std::collections::BTreeMap;

use crate::stepping::{Breakpoint, Breakpoints, Byte, Paused};
use oclair_clc::expression::Purpose;

use crate::error::Result;
use crate::scope::Scope;
use crate::source::Location;
use crate::value::{Content, Value};

/// The most bytes that a watch compares after each statement.
const MAX_WATCHED_BYTES: usize = 1 << 16;

#[derive(Default)]
pub struct BreakpointTable {
    pub breakpoints: BTreeMap<u32, BreakpointSpec>,
    pub watches: BTreeMap<u32, Watch>,
    last_number: u32,
}

/// A breakpoint, which may apply to any program.
pub struct BreakpointSpec {
    pub location: Location,
    pub condition: Option<String>,
}

pub struct Watch {
    pub text: String,
    address: u64,
    /// Only its type matters.
    value: Value,
}

impl BreakpointTable {
    pub fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    /// Hands the breakpoints to a launch. Gives those that are left out, each with what is wrong with its condition.
    pub fn install(&self, launch: &mut Paused<'_>) -> BTreeMap<u32, String> {
        let module = launch.kernel().program().module();
        let (mut installed, mut errors) = (Breakpoints::default(), BTreeMap::new());
        if !self.breakpoints.is_empty() {
            installed.module = module.clone();
        }
        for (&number, spec) in &self.breakpoints {
            for frame in spec.location.statements(module) {
                let add = |text| Scope { module, frame }.add(&mut installed.module, text, Purpose::Condition);
                match spec.condition.as_deref().map(add).transpose() {
                    Ok(condition) => {
                        let condition = condition.map(|(expression, _)| expression);
                        installed.list.push(Breakpoint {
                            number,
                            function: frame.function,
                            span: frame.span,
                            condition,
                        });
                    }
                    Err(error) => _ = errors.insert(number, error),
                }
            }
        }
        launch.set_breakpoints(installed);
        errors
    }

    /// Watches the memory that an expression names now.
    pub fn watch(&mut self, launch: &mut Paused<'_>, scope: Scope<'_>, text: &str) -> Result<u32> {
        let value = scope.evaluate(launch.current(), text)?;
        let Content::InMemory(address) = value.content else {
            return Err("only a variable, an element or a member can be watched".into());
        };
        if value.size() > MAX_WATCHED_BYTES {
            return Err(format!("at most {MAX_WATCHED_BYTES} bytes can be watched"));
        }
        launch.watch(self.last_number + 1, address, value.size())?;
        let number = self.next_number();
        self.watches.insert(number, Watch { text: text.into(), address, value });
        Ok(number)
    }

    /// Says how a watched value has changed.
    pub fn describe_change(&self, launch: &Paused<'_>, number: u32, old: Vec<Byte>) -> String {
        let Some(Watch { text, address, value }) = self.watches.get(&number) else { return String::new() };
        let [old, new] = [Content::Bytes(old), Content::InMemory(*address)]
            .map(|content| Value { content, ..value.clone() }.show(launch.current()));
        format!("{text} = {new} (was {old})")
    }

    /// Says whether there was a breakpoint or a watch of that number.
    pub fn delete(&mut self, launch: &mut Paused<'_>, number: u32) -> bool {
        launch.unwatch(number);
        self.watches.remove(&number).is_some() || self.breakpoints.remove(&number).is_some()
    }
}
