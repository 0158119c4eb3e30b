//! Blocks, branches, loops and jumps.

use super::expressions::Limits;
use super::places::Object;
use super::types::Number;
use super::{Generator, Spread};

/// The most times that a statement runs for one work-item, not counting `goto`.
pub const MAX_TURNS: u32 = 50;

/// Where a statement stands.
#[derive(Clone, Copy)]
pub struct Context {
    /// Whether the whole group is here, so that a barrier may be.
    pub is_together: bool,
    pub may_break: bool,
    pub may_continue: bool,
    pub may_return: bool,
    /// How many times the statement may run.
    pub turns: u32,
}

impl Context {
    /// Inside something that parts the group, from where none may jump past a barrier.
    pub fn apart(self) -> Context {
        if !self.is_together {
            return self;
        }
        Context { is_together: false, may_break: false, may_continue: false, may_return: false, ..self }
    }
}

impl Generator {
    /// The top of a function, or of its stretch with or without barriers.
    pub(super) fn top(&self, is_together: bool) -> Context {
        let may_return = !is_together || self.jumps_over_barriers;
        Context { is_together, may_break: false, may_continue: false, may_return, turns: 1 }
    }

    pub(super) fn statements(&mut self, count: u32, context: Context) -> String {
        self.list(count, |this| this.label(context) + &this.statement(context)).concat()
    }

    /// The inside of a pair of braces.
    fn block(&mut self, context: Context) -> String {
        let in_scope = self.function.objects.len();
        let mut text = String::new();
        if self.function.labels.is_empty() && self.chance(25) {
            let ty = self.any_type();
            text = self.variable(ty, Spread::Path);
            self.function.objects[in_scope].is_addressable = false;
        }
        let count = self.rng.u32(1..4);
        text += &self.statements(count, context);
        self.function.objects.truncate(in_scope);
        text
    }

    fn statement(&mut self, context: Context) -> String {
        if self.chance(if self.function.labels.is_empty() { 18 } else { 40 })
            && let Some(jump) = self.jump(context)
        {
            return jump;
        }
        if self.function.budget == 0 || self.chance(50) {
            return self.simple_statement(context);
        }
        self.function.budget -= 1;
        let (spread, context) = match self.spread() {
            _ if context.is_together && self.rng.bool() => (Spread::Group, context),
            spread => (spread, context.apart()),
        };
        match self.rng.u32(..12) {
            0..5 if context.turns * 2 <= MAX_TURNS => self.repetition(spread, context),
            5..7 if self.function.labels.is_empty() => {
                self.tangle(if self.jumps_over_barriers { context } else { context.apart() })
            }
            7 => self.switch(spread, context),
            _ => {
                let (condition, then) = (self.test(spread), self.block(context));
                let otherwise = if self.rng.bool() {
                    format!("}} else {{\n{}", self.block(context))
                } else {
                    String::new()
                };
                format!("if ({condition}) {{\n{then}{otherwise}}}\n")
            }
        }
    }

    fn test(&mut self, spread: Spread) -> String {
        let limits = Limits { spread, depth: self.rng.u32(..3) };
        self.condition(limits)
    }

    /// A number below `count`.
    fn choice(&mut self, count: u32, spread: Spread) -> String {
        let limits = Limits { spread, depth: self.rng.u32(..2) };
        format!("{} % {count}", self.expression(Number::UINT, limits))
    }

    fn repetition(&mut self, spread: Spread, context: Context) -> String {
        let turns = self.rng.u32(2..=(MAX_TURNS / context.turns).min(6));
        let (counter, ty) = (self.name("i"), self.integer(1));
        self.function.counters += &format!("{ty} {counter} = 0;\n");
        let inside = Context { may_break: true, may_continue: true, turns: context.turns * turns, ..context };
        self.function.most_turns = self.function.most_turns.max(inside.turns);

        let carousel = if self.chance(25) { self.carousel() } else { String::new() };
        let spread_of_counter = if context.is_together { Spread::Group } else { Spread::Path };
        let object = Object::private(&counter, ty.into(), spread_of_counter).read_only();
        let in_scope = self.function.objects.len();
        self.function.objects.extend([object.clone(), object]);
        let bound =
            if self.chance(30) { turns.to_string() } else { format!("1 + {}", self.choice(turns, spread)) };
        let body = carousel + &self.block(inside);
        // Its last value stays in scope, for what follows a loop that lanes left at different times.
        self.function.objects.truncate(in_scope + 1);
        match self.rng.u32(..5) {
            0 => format!("{counter} = 0;\nwhile ({counter}++ < {bound}) {{\n{body}}}\n"),
            1 => format!("{counter} = 0;\ndo {{\n{body}}} while (++{counter} < {bound});\n"),
            2 => {
                format!("for ({counter} = 0;; {counter}++) {{\nif ({counter} >= {bound}) break;\n{body}}}\n")
            }
            _ => format!("for ({counter} = 0; {counter} < {bound}; {counter}++) {{\n{body}}}\n"),
        }
    }

    /// Passes the values of new variables round and no more, which in a loop is a pure cycle of moves.
    fn carousel(&mut self) -> String {
        let (ty, count) = (self.number_of(1), self.rng.u32(2..5));
        let (names, spread) = (self.list(count, |this| this.name("c")), self.spread().max(Spread::Path));
        for (name, k) in names.iter().zip(1..) {
            let first = if spread == Spread::Any { "SLOT" } else { "a0" };
            self.function.counters += &format!("{ty} {name} = {first} % 20 + {k};\n");
        }
        let moves: String = names.windows(2).map(|pair| format!("{} = {};\n", pair[0], pair[1])).collect();
        let (first, last) = (&names[0], &names[names.len() - 1]);
        self.function.objects.push(Object::private(first, ty.into(), spread).read_only());
        format!("{{\n{ty} held = {first};\n{moves}{last} = held;\n}}\n{}", self.record(first, &ty.into()))
    }

    fn switch(&mut self, spread: Spread, context: Context) -> String {
        let mut labels: Vec<_> =
            (0..5).map(|value| format!("case {value}")).chain(["default".into()]).collect();
        self.rng.shuffle(&mut labels);
        let mut text = format!("switch ({}) {{\n", self.choice(5, spread));
        for label in &labels[..self.rng.usize(2..5)] {
            let body = self.statements(1, Context { may_break: true, ..context });
            text += &format!("{label}:;\n{body}{}", self.pick(&["break;\n", ""]));
        }
        text + "}\n"
    }

    /// Statements with labels at any depth, and jumps to them from any other.
    fn tangle(&mut self, context: Context) -> String {
        let count = self.rng.u32(1..4);
        self.function.labels = self.list(count, |this| (this.name("L"), false));
        self.function.jumps_together = context.is_together;
        let mut text = self.statements(count + 2, context);
        for (label, _) in self.function.labels.drain(..).filter(|&(_, is_written)| !is_written) {
            text += &format!("{label}:;\n");
        }
        text
    }

    fn label(&mut self, context: Context) -> String {
        let is_due = self.chance(30) && context.is_together == self.function.jumps_together;
        match self.function.labels.iter_mut().find(|(_, is_written)| is_due && !is_written) {
            Some((label, is_written)) => {
                *is_written = true;
                format!("{label}:;\n")
            }
            None => String::new(),
        }
    }

    fn jump(&mut self, context: Context) -> Option<String> {
        let spread = if context.is_together { Spread::Group } else { self.spread() };
        let mut condition = self.test(spread);
        let jump = match (self.rng.choice(&self.function.labels).cloned(), self.rng.u32(..8)) {
            (Some((label, is_backward)), 1..) if context.is_together == self.function.jumps_together => {
                if is_backward {
                    let fuel = if context.is_together { "group_fuel" } else { "fuel" };
                    condition = format!("{condition} && {fuel}-- > 0");
                }
                format!("goto {label};")
            }
            (_, 0..4) if context.may_break => "break;".into(),
            (_, 4..7) if context.may_continue => "continue;".into(),
            (_, 7) if context.may_return => {
                condition = format!("{condition} && {}", self.test(spread));
                self.function.exit.clone()
            }
            _ => return None,
        };
        let last = if self.chance(30) { self.simple_statement(context) } else { String::new() };
        Some(format!("if ({condition}) {{\n{last}{jump}\n}}\n"))
    }
}
