//! Declarations, helper functions and the kernel.

use std::rc::Rc;

use super::control::MAX_ITERATIONS;
use super::expressions::Limits;
use super::launch::{OUTPUTS, OWN_BYTES, PARAMETERS};
use super::places::{Object, Pointer};
use super::types::{Family, Number, Record, Type};
use super::{Context, Function, Generator, Uniformity};

const PRELUDE: &str = "\
#pragma OPENCL FP_CONTRACT OFF
#define ALONG(axis) (get_global_id(axis) - get_global_offset(axis))
#define ITEM ((ALONG(2) * get_global_size(1) + ALONG(1)) * get_global_size(0) + ALONG(0))
#define SLOT ((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))
#define GROUP ((get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0))
";

#[derive(Clone)]
pub struct Helper {
    name: String,
    result: Type,
    values: Vec<(Type, Uniformity)>,
    pointer: Option<Pointer>,
    has_barriers: bool,
    max_iterations: u32,
}

impl Generator {
    pub(super) fn program(&mut self, kernel: &str) {
        let mut text = String::new();
        for _ in 0..self.rng.u32(..3) {
            text += &self.record_type();
        }
        if self.chance(40) {
            self.tile = Some((self.pick(&["local", "local", "global"]), self.number()));
        }
        text += &self.kernel(kernel);
        let folds: String = self.folded.iter().map(|&ty| fold_function(ty, self.seed)).collect();
        self.source = indented(&format!("{PRELUDE}{folds}{text}"));
    }

    fn record_type(&mut self) -> String {
        let (is_union, count) = (self.chance(25), self.rng.u32(2..4));
        let members = self.list(count, |this| {
            if !is_union {
                return this.any_type();
            }
            let element = this.integer(1);
            let width = 16 / element.size();
            if this.chance(30) { element.with_width(width).into() } else { Type::from(element).array(width) }
        });
        let declared = members.iter().enumerate().map(|(index, ty)| ty.declare(&format!("m{index}")) + ";\n");
        let (keyword, name) = (if is_union { "union" } else { "struct" }, self.file_scope_name("T"));
        let text = format!("typedef {keyword} {{\n{}}} {name};\n", declared.collect::<String>());
        self.records.push(Type::Record(Rc::new(Record { name, is_union, members })));
        text
    }

    /// Declares a variable that is no more uniform than `least`.
    pub(super) fn variable(&mut self, ty: Type, least: Uniformity) -> String {
        // A varying index can make part of a vector, array or record vary.
        let least = if matches!(ty, Type::Number(_)) { least } else { least.max(Uniformity::Path) };
        let (name, uniformity) = (self.name("v"), self.uniformity().max(least));
        let text =
            format!("{} = {};\n", ty.declare(&name), self.initializer(&ty, Limits { uniformity, depth: 1 }));
        self.function.objects.push(Object::private(&name, ty, uniformity));
        text
    }

    /// Declares a pointer: on its own, or as two in a struct.
    fn pointer_variable(&mut self) -> Option<String> {
        let (mut pointer, name) = (self.any_pointer()?, self.name("p"));
        let first = self.address(&pointer).unwrap_or(pointer.text.clone());
        let text = if self.chance(35) {
            let text = format!(
                "struct {{ char tag; {}; }} {name} = {{1, {{{first}, {}}}}};\n",
                pointer.declare("to[2]"),
                pointer.text
            );
            pointer.text = format!("{name}.to[{}]", self.pick(&["0", "h & 1", "a0 & 1"]));
            text
        } else {
            pointer.text = name;
            format!("{} = {first};\n", pointer.declare(&pointer.text))
        };
        self.add_pointer(pointer);
        Some(text)
    }

    fn add_pointer(&mut self, pointer: Pointer) {
        self.function.objects.push(pointer.target());
        self.function.pointers.push(pointer);
    }

    /// Starts a function that has what every function is passed.
    fn begin(&mut self, budget: u32) {
        self.function = Function { budget: budget * self.scale, max_iterations: 1, ..Function::default() };
        self.function.objects.push(Object::private("a0", Number::UINT.into(), Uniformity::Group).read_only());
        self.function.objects.push(Object::private("h", Number::ULONG.into(), Uniformity::Any).read_only());
        if let Some((space, ty)) = self.tile {
            let tile = Object::private("tile", Type::from(ty).array(self.group_size()), Uniformity::Path);
            self.function
                .objects
                .push(Object { may_overrun: space == "local", ..tile.within(space).read_only() });
        }
    }

    fn variables(&mut self, count: u32) -> String {
        let (mut text, mut ty) = (String::new(), self.number().into());
        for _ in 0..count {
            text += &self.variable(Type::clone(&ty), Uniformity::Group);
            if self.chance(65) {
                ty = self.any_type();
            }
        }
        for _ in 0..self.rng.u32(..3) {
            let (name, uniformity) = (self.name("b"), self.uniformity().max(Uniformity::Path));
            text += &format!("bool {name} = {};\n", self.condition(Limits { uniformity, depth: 0 }));
            self.function.flags.push((name, uniformity));
        }
        for _ in 0..self.rng.u32(..3) {
            text += &self.pointer_variable().unwrap_or_default();
        }
        text
    }

    /// Mixes most of the function's objects into the hash.
    fn hash_objects(&mut self) -> String {
        let mut objects = self.function.objects.clone();
        objects.retain(|it| it.text != "tile" && self.chance(75));
        objects.iter().map(|it| self.hash_value(&it.text, &it.ty)).collect()
    }

    fn finish_function(&mut self, head: &str, body: &str) -> String {
        format!(
            "{head} {{\nulong h = 1;\nint fuel = 4, group_fuel = 2;\n{}{body}}}\n",
            self.function.counters
        )
    }

    fn helper(&mut self, pointer: Option<Pointer>) -> String {
        let budget = self.rng.u32(..3);
        self.begin(budget);
        let (name, result) = (self.file_scope_name("f"), self.value_type());
        let has_barriers = self.tile.is_some() && self.rng.bool();
        let mut parameters = vec!["global uint *totals, global const uchar *in, uint a0".to_owned()];
        parameters.extend(self.tile.map(|(space, ty)| format!("{space} {ty} *tile, local uint *sums")));
        let count = self.rng.u32(1..3);
        let values = self.list(count, |this| (this.value_type(), this.uniformity().max(Uniformity::Path)));
        for (ty, uniformity) in &values {
            let name = self.name("v");
            parameters.push(ty.declare(&name));
            self.function.objects.push(Object::private(&name, ty.clone(), *uniformity));
        }
        if let Some(pointer) = &pointer {
            parameters.push(pointer.declare("p"));
            self.add_pointer(Pointer { text: "p".into(), ..pointer.clone() });
        }
        let mut body = self.variables(count - 1);
        let [early, last] =
            [1, 2].map(|depth| self.value(&result, Limits { uniformity: Uniformity::Any, depth }));
        self.function.exit = format!("return {early};");
        body += &self.statements(3 * self.scale, self.top(has_barriers));
        body += &format!("atomic_add(totals, (uint)h);\nreturn {last};\n");
        let text =
            self.finish_function(&result.declare(&format!("{name}({})", parameters.join(", "))), &body);
        self.helpers.push(Helper {
            name,
            result,
            values,
            pointer,
            has_barriers,
            max_iterations: self.function.max_iterations,
        });
        text
    }

    pub(super) fn helper_call(&mut self, context: Context) -> Option<String> {
        let helper = self.rng.choice(&self.helpers)?.clone();
        let iterations = helper.max_iterations * context.iterations;
        if iterations > MAX_ITERATIONS || helper.has_barriers && !context.is_convergent {
            return None;
        }
        self.function.max_iterations = self.function.max_iterations.max(iterations);
        let mut arguments = vec!["totals, in, a0".to_owned()];
        arguments.extend(self.tile.map(|_| "tile, sums".into()));
        for (ty, uniformity) in &helper.values {
            let limits = self.limits(*uniformity).inner();
            arguments.push(self.value(ty, limits));
        }
        if let Some(pointer) = &helper.pointer {
            arguments.push(self.address(pointer)?);
        }
        let call = format!("{} = {}({});\n", helper.result.declare("got"), helper.name, arguments.join(", "));
        let kept =
            match self.writable(context, |it| it.ty == helper.result && it.uniformity == Uniformity::Any) {
                Some(place) => format!("{} = got;\n", place.text),
                None => self.hash_value("got", &helper.result),
            };
        Some(format!("{{\n{call}{kept}}}\n"))
    }

    fn constant_table(&mut self) -> String {
        let (name, ty) = (self.file_scope_name("table"), self.integer(1));
        let values = self.list(6, |this| this.constant(ty)).join(", ");
        let table = Object::private(&name, Type::from(ty).array(3).array(2), Uniformity::Group);
        self.function.objects.push(table.read_only());
        format!("constant {ty} {name}[2][3] = {{{values}}};\n")
    }

    /// Sets up what the group shares. It comes first, as any expression may read the tile.
    fn shared_memory(&mut self, items: u32) -> String {
        let Some((space, ty)) = self.tile else { return String::new() };
        let size = self.group_size();
        let tile = match space {
            "local" => format!("local {ty} tile[{size}];"),
            _ => format!(
                "global {ty} *tile = (global {ty} *)(spare + {items} * {OWN_BYTES}) + GROUP * {size};"
            ),
        };
        format!(
            "{tile}\nlocal uint sums[2];\ntile[SLOT] = ({ty})(({})(ITEM % 100));\nif (SLOT == 0) sums[0] = sums[1] = 0;\n\
             barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n",
            ty.with_width(1)
        )
    }

    /// Gives the work-item an object of its own in global or local memory.
    fn own_memory(&mut self, space: &'static str) -> String {
        let (ty, name) = (self.any_type(), self.name("own"));
        if ty.size() > if space == "local" { 32 } else { OWN_BYTES } || self.rng.bool() {
            return String::new();
        }
        let (declaration, own) = match space {
            "local" => (ty.clone().array(self.group_size()).declare(&name), format!("{name}[SLOT]")),
            _ => (
                format!("{} = (global void *)spare", ty.declare(&format!("(*{name})"))),
                format!("{name}[ITEM]"),
            ),
        };
        let first = self.initializer(&ty, Limits { uniformity: Uniformity::Any, depth: 0 });
        let text = format!(
            "{space} {declaration};\n{} = {first};\n{}",
            ty.declare(&format!("{name}_first")),
            self.copy(&own, &format!("{name}_first"), &ty)
        );
        self.function.objects.push(Object::private(&own, ty, Uniformity::Any).within(space));
        text
    }

    fn copy(&mut self, to: &str, from: &str, ty: &Type) -> String {
        let Type::Array(element, length) = ty else { return format!("{to} = {from};\n") };
        let index = self.name("e");
        let body = self.copy(&format!("{to}[{index}]"), &format!("{from}[{index}]"), element);
        format!("for (uint {index} = {length}; {index}--;) {body}")
    }

    /// The kernel, after the helpers that it calls.
    fn kernel(&mut self, name: &str) -> String {
        let (budget, items) = (self.rng.u32(2..9), self.items());
        self.begin(budget);
        let mut text = self.constant_table();
        for (name, bits, width) in [("a1", 64, 1), ("a2", 8, 4)] {
            let ty = Number { family: Family::Signed, bits, width };
            self.function.objects.push(Object::private(name, ty.into(), Uniformity::Group));
        }
        let mut body = self.shared_memory(items) + &self.own_memory("global");
        if self.chance(30) {
            body += &self.own_memory("local");
        }
        for column in 1..OUTPUTS {
            let slot = format!("out[ITEM + {}]", column * items);
            self.function
                .objects
                .push(Object::private(&slot, Number::ULONG.into(), Uniformity::Any).within("global"));
        }
        let count = self.rng.u32(3..8);
        body += &self.variables(count);

        for _ in 0..self.rng.u32(..3) {
            let pointer = self.any_pointer();
            let kernel = std::mem::take(&mut self.function);
            text += &self.helper(pointer);
            self.function = kernel;
        }

        // PoCL often miscompiles a kernel whose work-items diverge after a barrier, so few do.
        let ends_together = self.tile.is_some() && self.chance(85);
        self.function.exit = if ends_together { "goto done;" } else { "out[ITEM] = ~h; return;" }.into();
        let together = if self.tile.is_some() { self.rng.u32(3..7) } else { self.rng.u32(..3) };
        body += &self.statements(together * self.scale, self.top(true));
        if self.tile.is_some() {
            let barrier = "barrier(CLK_LOCAL_MEM_FENCE);\n";
            body += &format!("{barrier}h += sums[SLOT & 1];\n{barrier}");
        }
        body += &self.statements((8 - together) * self.scale, self.top(false));
        body += &self.hash_objects();
        if ends_together {
            body += "done:\nbarrier(CLK_LOCAL_MEM_FENCE);\n";
        }
        body += "out[ITEM] = h;\n";
        text + &self.finish_function(&format!("kernel void {name}({PARAMETERS})"), &body)
    }
}

/// A function that hashes a vector or a float. All NaNs give the same.
fn fold_function(ty: Number, seed: u64) -> String {
    let unsigned = ty.of(Family::Unsigned);
    let value = if ty.is_float() { format!("(v != v ? ({ty})(1) : v)") } else { "v".into() };
    let sum = match ty.width {
        1 => "bits".into(),
        width => (0..width)
            .map(|lane| format!("bits.s{lane:x} * {}ul", lane * 2 + 1))
            .collect::<Vec<_>>()
            .join(" + "),
    };
    format!(
        "ulong fold_{ty}_{seed}({ty} v) {{\n{unsigned} bits = as_{unsigned}({value});\nreturn {sum};\n}}\n"
    )
}

fn indented(source: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let line = format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with("{\n"));
        line
    };
    source.lines().map(indent).collect()
}
