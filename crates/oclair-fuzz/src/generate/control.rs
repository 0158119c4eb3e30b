//! Blocks, branches, loops and jumps.

use super::expressions::Limits;
use super::places::Object;
use super::types::Number;
use super::{Generator, Uniformity};

/// The most times that a statement runs for one work-item, not counting `goto`.
pub const MAX_ITERATIONS: u32 = 50;

/// What the position of a statement allows.
#[derive(Clone, Copy)]
pub struct Context {
    /// Whether the whole group gets here together, so that a barrier is allowed.
    pub is_convergent: bool,
    pub may_break: bool,
    pub may_continue: bool,
    pub may_return: bool,
    /// How many times the statement may run.
    pub iterations: u32,
}

impl Context {
    /// Inside divergent control flow, from where no jump may skip a barrier.
    pub fn divergent(self) -> Context {
        if !self.is_convergent {
            return self;
        }
        Context { is_convergent: false, may_break: false, may_continue: false, may_return: false, ..self }
    }
}

impl Generator {
    /// The top of a function, or of its section with or without barriers.
    pub(super) fn top(&self, is_convergent: bool) -> Context {
        let may_return = !is_convergent || self.jumps_over_barriers;
        Context { is_convergent, may_break: false, may_continue: false, may_return, iterations: 1 }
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
            text = self.variable(ty, Uniformity::Path);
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
        let (uniformity, context) = match self.uniformity() {
            _ if context.is_convergent && self.rng.bool() => (Uniformity::Group, context),
            uniformity => (uniformity, context.divergent()),
        };
        match self.rng.u32(..12) {
            0..5 if context.iterations * 2 <= MAX_ITERATIONS => self.loop_statement(uniformity, context),
            5..7 if self.function.labels.is_empty() => {
                self.goto_region(if self.jumps_over_barriers { context } else { context.divergent() })
            }
            7 => self.switch(uniformity, context),
            _ => {
                let (condition, then) = (self.test(uniformity), self.block(context));
                let otherwise = if self.rng.bool() {
                    format!("}} else {{\n{}", self.block(context))
                } else {
                    String::new()
                };
                format!("if ({condition}) {{\n{then}{otherwise}}}\n")
            }
        }
    }

    fn test(&mut self, uniformity: Uniformity) -> String {
        let limits = Limits { uniformity, depth: self.rng.u32(..3) };
        self.condition(limits)
    }

    /// A number below `count`.
    fn choice(&mut self, count: u32, uniformity: Uniformity) -> String {
        let limits = Limits { uniformity, depth: self.rng.u32(..2) };
        format!("{} % {count}", self.expression(Number::UINT, limits))
    }

    fn loop_statement(&mut self, uniformity: Uniformity, context: Context) -> String {
        let iterations = self.rng.u32(2..=(MAX_ITERATIONS / context.iterations).min(6));
        let (counter, ty) = (self.name("i"), self.integer(1));
        self.function.counters += &format!("{ty} {counter} = 0;\n");
        let inside = Context {
            may_break: true,
            may_continue: true,
            iterations: context.iterations * iterations,
            ..context
        };
        self.function.max_iterations = self.function.max_iterations.max(inside.iterations);

        let swap_loop = if self.chance(25) { self.swap_loop() } else { String::new() };
        let counter_uniformity = if context.is_convergent { Uniformity::Group } else { Uniformity::Path };
        let object = Object::private(&counter, ty.into(), counter_uniformity).read_only();
        let in_scope = self.function.objects.len();
        self.function.objects.extend([object.clone(), object]);
        let bound = if self.chance(30) {
            iterations.to_string()
        } else {
            format!("1 + {}", self.choice(iterations, uniformity))
        };
        let body = swap_loop + &self.block(inside);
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

    /// Only rotates the values of new variables, which in a loop is a cycle of moves (the swap problem of SSA).
    fn swap_loop(&mut self) -> String {
        let (ty, count) = (self.number_of(1), self.rng.u32(2..5));
        let (names, uniformity) =
            (self.list(count, |this| this.name("c")), self.uniformity().max(Uniformity::Path));
        for (name, k) in names.iter().zip(1..) {
            let first = if uniformity == Uniformity::Any { "SLOT" } else { "a0" };
            self.function.counters += &format!("{ty} {name} = {first} % 20 + {k};\n");
        }
        let moves: String = names.windows(2).map(|pair| format!("{} = {};\n", pair[0], pair[1])).collect();
        let (first, last) = (&names[0], &names[names.len() - 1]);
        self.function.objects.push(Object::private(first, ty.into(), uniformity).read_only());
        format!("{{\n{ty} held = {first};\n{moves}{last} = held;\n}}\n{}", self.hash_value(first, &ty.into()))
    }

    fn switch(&mut self, uniformity: Uniformity, context: Context) -> String {
        let mut labels: Vec<_> =
            (0..5).map(|value| format!("case {value}")).chain(["default".into()]).collect();
        self.rng.shuffle(&mut labels);
        let mut text = format!("switch ({}) {{\n", self.choice(5, uniformity));
        for label in &labels[..self.rng.usize(2..5)] {
            let body = self.statements(1, Context { may_break: true, ..context });
            text += &format!("{label}:;\n{body}{}", self.pick(&["break;\n", ""]));
        }
        text + "}\n"
    }

    /// Statements with labels at any depth, and jumps to them from any other.
    fn goto_region(&mut self, context: Context) -> String {
        let count = self.rng.u32(1..4);
        self.function.labels = self.list(count, |this| (this.name("L"), false));
        self.function.jumps_are_convergent = context.is_convergent;
        let mut text = self.statements(count + 2, context);
        for (label, _) in self.function.labels.drain(..).filter(|&(_, is_written)| !is_written) {
            text += &format!("{label}:;\n");
        }
        text
    }

    fn label(&mut self, context: Context) -> String {
        let is_due = self.chance(30) && context.is_convergent == self.function.jumps_are_convergent;
        match self.function.labels.iter_mut().find(|(_, is_written)| is_due && !is_written) {
            Some((label, is_written)) => {
                *is_written = true;
                format!("{label}:;\n")
            }
            None => String::new(),
        }
    }

    fn jump(&mut self, context: Context) -> Option<String> {
        let uniformity = if context.is_convergent { Uniformity::Group } else { self.uniformity() };
        let mut condition = self.test(uniformity);
        let jump = match (self.rng.choice(&self.function.labels).cloned(), self.rng.u32(..8)) {
            (Some((label, is_backward)), 1..)
                if context.is_convergent == self.function.jumps_are_convergent =>
            {
                if is_backward {
                    let fuel = if context.is_convergent { "group_fuel" } else { "fuel" };
                    condition = format!("{condition} && {fuel}-- > 0");
                }
                format!("goto {label};")
            }
            (_, 0..4) if context.may_break => "break;".into(),
            (_, 4..7) if context.may_continue => "continue;".into(),
            (_, 7) if context.may_return => {
                condition = format!("{condition} && {}", self.test(uniformity));
                self.function.exit.clone()
            }
            _ => return None,
        };
        let last = if self.chance(30) { self.simple_statement(context) } else { String::new() };
        Some(format!("if ({condition}) {{\n{last}{jump}\n}}\n"))
    }
}
