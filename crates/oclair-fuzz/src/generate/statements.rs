//! Statements that hold no others.

use super::control::Context;
use super::expressions::Limits;
use super::launch::ATOMICS;
use super::places::Object;
use super::types::{Family, Number, Type};
use super::{Generator, Uniformity};

impl Generator {
    pub(super) fn simple_statement(&mut self, context: Context) -> String {
        let statement = match self.rng.u32(..28) {
            0..2 => self.rotation(context),
            2..4 => self.retarget(),
            4..7 => self.helper_call(context),
            7 => Some(self.atomic()),
            8..10 if context.is_convergent => self.exchange(),
            10 => self.assignment(context.divergent()).map(|assignment| {
                let limits = self.limits(Uniformity::Any);
                format!(
                    "(void)({} {} ({assignment}, 1));\n",
                    self.condition(limits),
                    self.pick(&["&&", "||"])
                )
            }),
            11 if context.iterations <= 4 && self.rng.bool() => Some(self.spin_loop()),
            11..14 => None,
            14..16 => self.set_flag(),
            16 => Some(self.partly_initialised()),
            17 => self.pointer_relation(),
            _ => self.assignment(context).map(|assignment| assignment + ";\n"),
        };
        statement.unwrap_or_else(|| {
            let (ty, limits) = (self.number(), self.limits(Uniformity::Any));
            let value = self.expression(ty, limits);
            self.hash_value(&value, &ty.into())
        })
    }

    /// Statements that mix all of a value into the hash `h`.
    pub(super) fn hash_value(&mut self, value: &str, ty: &Type) -> String {
        match ty {
            Type::Number(number) if number.width == 1 && !number.is_float() => {
                format!("h = h * 33 + {value};\n")
            }
            Type::Number(number) => {
                self.folded.insert(*number);
                format!("h = h * 33 + fold_{number}_{}({value});\n", self.seed)
            }
            Type::Array(element, length) => {
                let index = self.name("e");
                let body = self.hash_value(&format!("{value}[{index}]"), element);
                format!("for (int {index} = 0; {index} < {length}; {index}++) {{\n{body}}}\n")
            }
            Type::Record(record) => {
                let members = record.members.iter().take(if record.is_union { 1 } else { usize::MAX });
                members
                    .enumerate()
                    .map(|(index, ty)| self.hash_value(&format!("{value}.m{index}"), ty))
                    .collect()
            }
        }
    }

    /// A place that may be assigned here, and that `fits`.
    pub(super) fn writable(&mut self, context: Context, fits: impl Fn(&Object) -> bool) -> Option<Object> {
        let limits = Limits { uniformity: Uniformity::Any, depth: self.rng.u32(..2) };
        self.find(limits, |it| {
            it.is_writable && (context.is_convergent || it.uniformity != Uniformity::Group) && fits(it)
        })
    }

    fn assignment(&mut self, context: Context) -> Option<String> {
        let takes_records = self.chance(25);
        let fits =
            |it: &Object| matches!((&it.ty, takes_records), (Type::Number(_), _) | (Type::Record(_), true));
        let Object { mut text, ty, uniformity, .. } = self.writable(context, fits)?;
        let limits = self.limits(uniformity);
        let Type::Number(mut ty) = ty else { return Some(format!("{text} = {}", self.value(&ty, limits))) };
        if ty.width > 1 && self.chance(40) {
            let mut digits: Vec<_> = (0..ty.width).map(|lane| format!("{lane:x}")).collect();
            self.rng.shuffle(&mut digits);
            ty.width = self.pick(&[1, 2, 3, 4]).min(ty.width);
            text += &format!(".s{}", digits[..ty.width as usize].concat());
        }
        let operators: &[_] = match ty.family {
            Family::Float => &["=", "+=", "-=", "*="],
            Family::Unsigned => &["=", "=", "+=", "+=", "-=", "^=", "++", "--"],
            Family::Signed => &["=", "=", "^=", "^=", "|=", ">>="],
        };
        Some(match self.pick(operators) {
            step @ ("++" | "--") => text + step,
            operator => format!("{text} {operator} {}", self.expression(ty, limits)),
        })
    }

    /// Rotates the values of variables.
    fn rotation(&mut self, context: Context) -> Option<String> {
        let is_variable =
            |it: &Object| matches!(it.ty, Type::Number(_)) && it.text.chars().all(char::is_alphanumeric);
        let first = self.writable(context, is_variable)?;
        let mut text = format!("{{\n{} = {};\n", first.ty.declare("held"), first.text);
        let mut last = first.text.clone();
        for _ in 0..self.rng.u32(1..4) {
            let fits =
                |it: &Object| it.ty == first.ty && it.uniformity == first.uniformity && it.text != last;
            let Some(next) = self.writable(context, fits) else { break };
            text += &format!("{last} = {};\n", next.text);
            last = next.text;
        }
        Some(format!("{text}{last} = held;\n}}\n"))
    }

    fn set_flag(&mut self) -> Option<String> {
        let (flag, uniformity) = self.rng.choice(&self.function.flags)?.clone();
        let limits = self.limits(uniformity).inner();
        Some(format!("{flag} = {};\n", self.condition(limits)))
    }

    /// Copies a partly initialised object around, and uses only the initialised part.
    fn partly_initialised(&mut self) -> String {
        let (ty, limits) = (self.number_of(1), self.limits(Uniformity::Any).inner());
        let (value, condition) = (self.expression(ty, limits), self.condition(limits));
        let last = self.index(4, false, limits);
        let (setting, set) = match self.rng.u32(..5) {
            0 => (
                format!("{ty} x, y;\nbool is_set = {condition};\nif (is_set) x = {value};\ny = x;"),
                "(is_set ? y : 1)",
            ),
            1 => (format!("{ty}4 x, y;\nx.z = {value};\ny = x.wzyx * ({ty})1;"), "y.y"),
            2 => (
                format!(
                    "struct {{ char a; {ty} b[4]; }} x, y;\nint at = {last};\nx.b[at] = {value};\ny = x;"
                ),
                "y.b[at]",
            ),
            3 => (
                format!("{ty} x[4];\nint last = {last};\nfor (int k = 0; k <= last; k++) x[k] = {value};"),
                "x[last / 2]",
            ),
            _ => (
                format!("union {{ uint word; uchar bytes[4]; }} x;\nx.bytes[1] = {condition};"),
                "(x.word >> 8 & 0xff)",
            ),
        };
        format!("{{\n{setting}\n{}}}\n", self.hash_value(&format!("({ty}){set}"), &ty.into()))
    }

    fn pointer_relation(&mut self) -> Option<String> {
        let limits = self.limits(Uniformity::Any).inner();
        let relation = match self.rng.choice(&self.function.pointers).cloned() {
            Some(pointer) if self.rng.bool() => format!("({} == {})", pointer.text, self.address(&pointer)?),
            _ => {
                let array = self.find(limits, |it| matches!(it.ty, Type::Array(..)))?;
                let Type::Array(_, length) = array.ty else { return None };
                let ends = self.list(2, |this| {
                    format!("({} + ({}))", array.text, this.index(length + 1, false, limits))
                });
                format!("({})", ends.join(self.pick(&[" - ", " - ", " < ", " >= "])))
            }
        };
        Some(self.hash_value(&relation, &Number::ULONG.into()))
    }

    fn retarget(&mut self) -> Option<String> {
        let pointer = self.rng.choice(&self.function.pointers)?.clone();
        Some(format!("{} = {};\n", pointer.text, self.address(&pointer)?))
    }

    /// A loop that looks like a wait for another work-item, so that the engine splits the batch.
    fn spin_loop(&mut self) -> String {
        let limits = self.limits(Uniformity::Any);
        let iterations = self.expression(Number::UINT, limits);
        format!("for (volatile uint wait = {iterations} % 3 * 20; wait; wait--) h++;\n")
    }

    fn atomic(&mut self) -> String {
        let (index, limits) = (self.rng.usize(..ATOMICS.len()), self.limits(Uniformity::Any));
        let value = self.expression(Number::UINT, limits);
        match self.tile {
            Some(_) if self.rng.bool() => {
                format!("atomic_add(&sums[{}], {value});\n", self.index(2, false, limits))
            }
            _ if index == 0 && self.items() < 200 => format!(
                "for (uint add = {value}, old = 0, seen; (seen = atomic_cmpxchg(totals, old, old + add)) != old;) old = seen;\n"
            ),
            _ => format!("atomic_{}(&totals[{index}], {value});\n", ATOMICS[index]),
        }
    }

    /// Every work-item replaces one element of the tile, which all may read at any other time.
    fn exchange(&mut self) -> Option<String> {
        let (space, ty) = self.tile?;
        let (size, limits) = (self.group_size(), self.limits(Uniformity::Any));
        let turn = self.index(size, false, Limits { uniformity: Uniformity::Group, depth: 0 });
        let slot =
            self.pick(&["SLOT".into(), format!("{} - SLOT", size - 1), format!("(SLOT + turn) % {size}")]);
        let barrier = format!("barrier(CLK_{}_MEM_FENCE);", space.to_uppercase());
        let value = self.expression(ty, limits);
        Some(format!(
            "{{\n{ty} sent = {value};\nuint turn = {turn};\n{barrier}\ntile[{slot}] = sent;\n{barrier}\n}}\n"
        ))
    }
}
