//! Loads, stores and copies. Each has a quick test, which only right accesses pass. What fails it goes to a function
//! that decides exactly, records the fault, and does what the virtual device would. Where only the bounds are in doubt,
//! the test is exact, and there is no call.

use oclair_ir::{AddressSpace, BinaryOp, Scalar, ValueType};

use super::function::Printer;
use super::types::{component, spell};
use super::{Unit, list};
use crate::Refusal;
use crate::abi::{error, extent};
use crate::body::{Access, Action, Body, ObjectId, ObjectKind, Op, Place, Value};
use crate::proof::Check;

/// The objects of one address space that a place may be in. Those without memory go with the first space.
struct Group {
    space: AddressSpace,
    objects: Vec<ObjectId>,
}

/// The expressions for a place, given its address space.
pub struct Way {
    pub space: AddressSpace,
    /// A pointer to the object's first byte.
    base: String,
    offset: String,
    /// The index, if the place is an element of an array of the accessed type.
    element: Option<String>,
    /// The parts of the quick test that are not proved: of the bounds, of the inner array and of the alignment.
    tests: [Option<String>; 3],
    /// Whether a failed test always means that the access is out of bounds.
    is_exact: bool,
    extent: String,
    /// The arguments that describe the place to the slow path, after `base`.
    details: String,
    /// Whether the compiler must make a read exactly once.
    is_volatile: bool,
}

impl Way {
    /// A pointer of some type to the place. `size` is that type's.
    pub fn pointer(&self, ty: &str, size: u64, access: &Access) -> String {
        let ty = format!("{}{} {ty} *", if self.is_volatile { "volatile " } else { "" }, self.space);
        match &self.element {
            Some(index) if size == access.bytes => format!("(({ty}){} + {index})", self.base),
            _ => format!("(({ty})({} + {}))", self.base, self.offset),
        }
    }
}

fn shape(access: &Access) -> String {
    format!("{:#x}u", access.align << 8 | access.bytes as u32)
}

fn use_flags(Place { reads, writes, .. }: Place) -> String {
    [(reads, " | OCLAIR_READS"), (writes, " | OCLAIR_WRITES")]
        .map(|(is, flag)| if is { flag } else { "" })
        .concat()
}

/// An offset as an index, the size of its elements, and a constant offset in one of those.
fn as_element(body: &Body, offset: Value) -> (Value, i128, i128) {
    let with_constant = |value: Value, wanted: BinaryOp| {
        let operands = (body[value].op == Op::Binary(wanted)).then(|| &body[value].operands)?;
        Some((operands[0], body.as_integer(operands[1])?))
    };
    let (mut rest, mut inside) = (offset, 0);
    while let Some((base, distance)) = with_constant(rest, BinaryOp::Add) {
        (rest, inside) = (base, inside + distance);
    }
    let (index, stride) = with_constant(rest, BinaryOp::Mul).unwrap_or((rest, 1));
    (index, stride, inside)
}

impl Printer<'_, '_> {
    pub fn access(&mut self, value: Value, access: Access) -> Result<(), Refusal> {
        self.dispatch(value, &access, &mut Vec::new())
    }

    /// Branches on the address space of each place that has no way in `ways` yet.
    fn dispatch(&mut self, value: Value, access: &Access, ways: &mut Vec<Way>) -> Result<(), Refusal> {
        let Some(&place) = self.body.places(value).get(ways.len()) else {
            return self.checked(value, access, ways);
        };
        let groups = self.groups(place);
        if groups.len() > 1 {
            self.record_pending();
        }
        for (position, group) in groups.iter().enumerate() {
            let is_in_group = group.objects.iter().map(|&object| self.is_object(place.object, object));
            match position {
                _ if groups.len() == 1 => {}
                0 => self.line(format!("if ({}) {{", Vec::from_iter(is_in_group).join(" || "))),
                _ if position + 1 == groups.len() => self.line("} else {"),
                _ => self.line(format!("}} else if ({}) {{", Vec::from_iter(is_in_group).join(" || "))),
            }
            let way = self.way(value, access, ways.len(), group);
            ways.push(Way { is_exact: way.is_exact && groups.len() == 1, ..way });
            self.dispatch(value, access, ways)?;
            ways.pop();
        }
        if groups.len() > 1 {
            self.line("}");
        }
        Ok(())
    }

    fn has_memory(&self, object: ObjectId, place: Place) -> bool {
        let object = self.body.objects[object];
        !(object.is_nothing() || place.writes && object.space == AddressSpace::Constant)
    }

    fn groups(&self, place: Place) -> Vec<Group> {
        let (objects, mut groups) = (&self.body.targets[place.targets], Vec::<Group>::new());
        let first = objects.iter().find(|&&object| self.has_memory(object, place));
        for &object in objects {
            let decisive = if self.has_memory(object, place) { Some(&object) } else { first };
            let space = decisive.map_or(AddressSpace::Global, |&it| self.body.objects[it].space);
            match groups.iter_mut().find(|group| group.space == space) {
                Some(group) => group.objects.push(object),
                None => groups.push(Group { space, objects: vec![object] }),
            }
        }
        groups
    }

    fn way(
        &mut self,
        value: Value,
        access: &Access,
        index: usize,
        &Group { space, ref objects }: &Group,
    ) -> Way {
        let (body, place) = (self.body, self.body.places(value)[index]);
        let is_usable =
            |&&it: &&ObjectId| self.has_memory(it, place) && body.objects[it].kind != ObjectKind::Indirect;
        let stand_in = objects
            .iter()
            .find(is_usable)
            .map_or("((global uchar *)0)".into(), |&it| self.base(place.object, it));
        let base = self.choose(place.object, objects, |this, object| match this.has_memory(object, place) {
            true => this.base(place.object, object),
            false => stand_in.clone(),
        });
        let (offset, (element, stride, inside)) = (self.name(place.offset), as_element(body, place.offset));
        let is_in_element =
            inside >= 0 && inside + i128::from(access.bytes) <= stride && stride <= i64::MAX.into();

        let is_exact = self.is_proved(value, Check::Alignment(index))
            && (self.is_proved(value, Check::Bounds(index)) || self.is_proved(value, Check::Object(index)));
        let bounds = (!self.is_proved(value, Check::Bounds(index))).then(|| match is_in_element {
            true => self.index_test(place, access, objects, element, [stride, inside].map(|it| it as u64)),
            false => {
                let starts = |room| format!("oclair_starts({room}, {})", access.bytes);
                format!("(ulong){offset} < {}", self.limit(place, access, objects, "ulong", starts))
            }
        });
        let inner = (!self.is_proved(value, Check::Inner(index)))
            .then(|| format!("!{}", self.name(place.leaves_inner)));
        let alignment = (!self.is_proved(value, Check::Alignment(index)))
            .then(|| format!("({offset} & {}) == 0", access.align - 1));
        let tests = [bounds, inner, alignment];

        let extent = self.choose(place.object, objects, |this, object| this.extent(place.object, object));
        let lead = self.choose(place.object, objects, |this, object| this.lead(object));
        let [object, inner, inner_offset] =
            [place.object, place.inner, place.inner_offset].map(|it| self.name(it));
        // Were such a read made twice, a race could give one value to a check and another to the access.
        let must_be_read_once =
            self.unit.options.is_strict && place.reads && !self.is_proved(value, Check::Repeat(index));
        Way {
            space,
            base,
            details: list([object, offset.clone(), extent.clone(), lead, inner, inner_offset]),
            offset,
            element: (is_in_element && stride == access.bytes.into()).then(|| self.name(element)),
            tests,
            is_exact,
            extent,
            is_volatile: access.is_volatile || must_be_read_once,
        }
    }

    /// Compares an index with a count of elements, in 32 bits if the index is an `int`.
    fn index_test(
        &mut self,
        place: Place,
        access: &Access,
        objects: &[ObjectId],
        index: Value,
        [stride, inside]: [u64; 2],
    ) -> String {
        let narrow = matches!(self.body[index].op, Op::Convert(..)).then(|| self.body[index].operands[0]);
        let (ty, index, most) = match narrow.map(|narrow| (narrow, self.body[narrow].ty.scalar())) {
            Some((narrow, Some(Scalar::Int))) => ("uint", narrow, 1 << 31),
            _ => ("ulong", index, extent::SIZE),
        };
        // The last element need only have room for the part that is accessed.
        let unused = stride - inside - access.bytes;
        let count = |room| match ty {
            "uint" => format!("(uint)min(({room} + {unused}ul) / {stride}ul, {most}ul)"),
            _ => format!("({room} + {unused}ul) / {stride}ul"),
        };
        format!("({ty}){} < {}", self.name(index), self.limit(place, access, objects, ty, count))
    }

    /// A function of the bytes in which an access needs no further check, computed once if it can be.
    fn limit(
        &mut self,
        place: Place,
        access: &Access,
        objects: &[ObjectId],
        ty: &str,
        of: impl Fn(String) -> String,
    ) -> String {
        let forbidden = if place.reads { extent::UNREADABLE } else { 0 }
            | if place.writes { extent::UNWRITABLE } else { 0 };
        self.choose(place.object, objects, |this, id| {
            let object = this.body.objects[id];
            let room = match object.size {
                _ if !this.has_memory(id, place) => return "0".into(),
                Some(size) => format!("{size}ul"),
                None => {
                    let (extent, base) = (this.extent(place.object, id), this.base(place.object, id));
                    format!("oclair_room({extent}, {forbidden:#x}ul, (ulong){base}, {})", access.align)
                }
            };
            if object.kind == ObjectKind::Indirect { of(room) } else { this.hoist(ty, of(room)) }
        })
    }

    /// Prints an access whose address spaces are known.
    fn checked(&mut self, value: Value, access: &Access, ways: &[Way]) -> Result<(), Refusal> {
        let statement = self.unchecked(value, access, ways)?;
        let tests: Vec<_> =
            ways.iter().flat_map(|way| way.tests.iter().flatten()).map(|test| format!("({test})")).collect();
        let piece = 16 << (access.bytes | u64::from(access.align) | 4).trailing_zeros();
        let is_one_piece = access.bytes <= piece || !matches!(access.action, Action::Copy | Action::Zero);
        if tests.is_empty() {
            self.line(statement);
        } else if is_one_piece && ways.iter().all(|way| way.is_exact) {
            self.checked_inline(value, access, ways, &statement);
        } else {
            self.record_pending();
            let (test, slow) =
                (format!("OCLAIR_LIKELY({})", tests.join(" & ")), self.slow_call(value, access, ways));
            self.line(match access.action {
                // One that is misaligned cannot be carried out, so it is dropped too.
                Action::Atomic(_) => format!(
                    "{}if ({test} || {slow} == OCLAIR_AS_IT_IS) {{ {statement} }}",
                    self.zeroing(value)
                ),
                Action::Load | Action::Reload => {
                    format!("if ({test}) {{ {statement} }} else {}", self.assignment(value, &slow))
                }
                _ => format!("if ({test}) {{ {statement} }} else {slow};"),
            });
        }
        Ok(())
    }

    fn checked_inline(&mut self, value: Value, access: &Access, ways: &[Way], statement: &str) {
        let is_inside = |way: &Way| way.tests[0].clone().unwrap_or("true".into());
        let statement = match ways.get(1).filter(|from| from.tests[0].is_some()) {
            Some(from) => {
                format!("if ({}) {statement} else {}", is_inside(from), self.copy(&ways[0], None, access))
            }
            None => statement.into(),
        };
        self.line(format!(
            "{}if (OCLAIR_LIKELY({})) {{ {statement} }}",
            self.zeroing(value),
            is_inside(&ways[0])
        ));
        for (way, place) in ways.iter().zip(self.body.places(value)).rev() {
            let tests =
                Vec::from_iter(way.tests.iter().flatten().map(|test| format!("({test})"))).join(" & ");
            let [object, inner, inner_offset, leaves] =
                [place.object, place.inner, place.inner_offset, place.leaves_inner].map(|it| self.name(it));
            let head = format!(
                "(ulong){object} << 32 | {}{} | ({leaves} ? OCLAIR_LEAVES_INNER : 0)",
                shape(access),
                use_flags(place)
            );
            let details =
                format!("{head}, {}, {} & OCLAIR_SIZE, {inner}, {inner_offset}", way.offset, way.extent);
            if !tests.is_empty() {
                self.record_if(format!("!({tests})"), value, error::OUT_OF_BOUNDS, &details);
            }
        }
    }

    /// The statement that gives an access the result that it has when it is dropped.
    fn zeroing(&self, value: Value) -> String {
        if self.body[value].ty == ValueType::Void {
            String::new()
        } else {
            format!("{} = 0; ", self.name(value))
        }
    }

    /// The statement that makes a load's result of what memory holds.
    fn assignment(&self, load: Value, loaded: &str) -> String {
        match self.body[load].ty {
            ValueType::Numeric(Scalar::Bool, width @ 2..) => {
                format!("{} = convert_int{width}({loaded} != (uchar)0);", self.name(load))
            }
            _ => format!("{} = {loaded};", self.name(load)),
        }
    }

    /// What a store writes, and its type in memory.
    fn stored(&self, store: Value) -> (String, Scalar, u8) {
        let data = self.body[store].operands[Place::PARTS];
        let (name, (scalar, width)) = (self.name(data), self.stored_type(data));
        let is_mask = self.body[data].ty.scalar() == Some(Scalar::Bool) && width > 1;
        (if is_mask { format!("convert_uchar{width}(-{name})") } else { name }, scalar, width)
    }

    /// The statements that make an access.
    fn unchecked(&mut self, value: Value, access: &Access, ways: &[Way]) -> Result<String, Refusal> {
        Ok(match access.action {
            Action::Atomic(op) => self.atomic(value, op, access, &ways[0])?,
            Action::Load | Action::Reload => {
                let (scalar, width) = self.stored_type(value);
                let loaded = self.load(&ways[0], access, scalar, width);
                self.assignment(value, &loaded)
            }
            Action::Store => {
                let (data, scalar, width) = self.stored(value);
                self.store(&ways[0], access, scalar, width, &data)
            }
            Action::Copy | Action::Zero => self.copy(&ways[0], ways.get(1), access),
        })
    }

    /// Without a source, it writes zeros.
    fn copy(&mut self, to: &Way, from: Option<&Way>, access: &Access) -> String {
        let ty = self.unit.bytes(access.bytes, access.align.into());
        let source = from.map_or(format!("({ty}){{{{0}}}}"), |from| {
            format!("*{}", from.pointer(&ty, access.bytes, access))
        });
        format!("*{} = {source};", to.pointer(&ty, access.bytes, access))
    }

    /// The call of the function that decides exactly.
    fn slow_call(&mut self, value: Value, access: &Access, ways: &[Way]) -> String {
        let (site, space, shape) = (self.site(value), ways[0].space, shape(access));
        let places = list(ways.iter().map(|way| format!("{}, {}", way.base, way.details)));
        match access.action {
            Action::Atomic(_) => format!(
                "oclair_check_atomic({site}, (ulong){places}, {shape}{})",
                use_flags(self.body.places(value)[0])
            ),
            Action::Load | Action::Reload => {
                let (scalar, width) = self.stored_type(value);
                format!("{}({site}, {places}, {shape})", self.unit.slow_load(space, scalar, width))
            }
            Action::Store => {
                let (data, scalar, width) = self.stored(value);
                format!("{}({site}, {places}, {shape}, {data})", self.unit.slow_store(space, scalar, width))
            }
            Action::Copy | Action::Zero => {
                let function = self.unit.slow_copy(space, ways.get(1).map(|from| from.space));
                format!("{function}({site}, {places}, {}, {})", access.bytes, access.align)
            }
        }
    }

    fn stored_type(&self, value: Value) -> (Scalar, u8) {
        let ty = self.body[value].ty;
        (self.unit.stored_scalar(ty.scalar().unwrap_or(Scalar::ULong)), ty.width())
    }

    /// What names a value that starts at a place, or the one after so many of them.
    fn lvalue(&mut self, way: &Way, access: &Access, scalar: Scalar, width: u8, index: u8) -> String {
        let (ty, size) = (spell(scalar, width), u64::from(scalar.bytes() * width));
        match u64::from(access.align) >= size {
            true => format!("{}[{index}]", way.pointer(&self.unit.aliasing(&ty), size, access)),
            false => {
                format!("{}[{index}].value", way.pointer(&self.unit.packed(&ty, access.align), size, access))
            }
        }
    }

    fn load(&mut self, way: &Way, access: &Access, scalar: Scalar, width: u8) -> String {
        match width {
            // The padding lies in the same aligned block, so reading it cannot fault.
            3 if access.align >= u32::from(scalar.bytes()) * 4 && !self.unit.options.is_strict => {
                self.lvalue(way, access, scalar, 3, 0)
            }
            3 => format!("({scalar}3)({})", list((0..3).map(|at| self.lvalue(way, access, scalar, 1, at)))),
            _ => self.lvalue(way, access, scalar, width, 0),
        }
    }

    fn store(&mut self, way: &Way, access: &Access, scalar: Scalar, width: u8, data: &str) -> String {
        match width {
            3 => (0..3)
                .map(|at| {
                    format!("{} = {};", self.lvalue(way, access, scalar, 1, at), component(data, 3, at))
                })
                .collect(),
            _ => format!("{} = {data};", self.lvalue(way, access, scalar, width, 0)),
        }
    }
}

/// The slow path moves whole words where it can.
fn value_alignment(scalar: Scalar, width: u8) -> u64 {
    oclair_ir::Layout::vector(scalar, width).align.max(4)
}

impl Unit<'_> {
    fn slow_read(&mut self, space: AddressSpace) -> String {
        self.define(format!("oclair_read_{space}"), |_, _| {
            include_str!("read.cl").replace("SPACE", &space.to_string())
        })
    }

    fn slow_write(&mut self, space: AddressSpace) -> String {
        self.define(format!("oclair_write_{space}"), |_, _| {
            include_str!("write.cl").replace("SPACE", &space.to_string())
        })
    }

    fn slow_load(&mut self, space: AddressSpace, scalar: Scalar, width: u8) -> String {
        let ty = spell(scalar, width);
        self.define(format!("oclair_load_{space}_{ty}"), |this, name| {
            format!(
                "OCLAIR_COLD {ty} {name}(OCLAIR_SITE_PARAMETERS, {space} uchar *base, OCLAIR_PLACE_PARAMETERS, uint shape) {{\n    \
                 {ty} value __attribute__((aligned({}))) = 0;\n    \
                 {}(OCLAIR_SITE(0), base, OCLAIR_PLACE, shape, (private oclair_word *)&value);\n    \
                 return value;\n}}\n",
value_alignment(scalar, width), this.slow_read(space)
            )
        })
    }

    fn slow_store(&mut self, space: AddressSpace, scalar: Scalar, width: u8) -> String {
        let ty = spell(scalar, width);
        self.define(format!("oclair_store_{space}_{ty}"), |this, name| {
            format!(
                "OCLAIR_COLD void {name}(OCLAIR_SITE_PARAMETERS, {space} uchar *base, OCLAIR_PLACE_PARAMETERS, uint shape, {ty} given) {{\n    \
                 {ty} value __attribute__((aligned({}))) = given;\n    \
                 {}(OCLAIR_SITE(0), base, OCLAIR_PLACE, shape, (private oclair_word *)&value);\n}}\n",
value_alignment(scalar, width), this.slow_write(space)
            )
        })
    }

    /// Without a source, the function that writes zeros.
    fn slow_copy(&mut self, to: AddressSpace, from: Option<AddressSpace>) -> String {
        self.slow_write(to);
        let Some(from) = from else { return format!("oclair_zero_{to}") };
        self.slow_read(from);
        self.define(format!("oclair_copy_{to}_{from}"), |_, _| {
            include_str!("copy.cl").replace("TARGET", &to.to_string()).replace("SOURCE", &from.to_string())
        })
    }
}
