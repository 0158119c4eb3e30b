//! Atomics, barriers and fences.

use oclair_clc::Version;
use oclair_ir::{AddressSpace, AtomicOp, Collective, Scalar, fence, memory_order, memory_scope};

use super::access::Way;
use super::function::Printer;
use super::list;
use crate::Refusal;
use crate::body::{Access, Place, Value};

impl Printer<'_, '_> {
    pub fn atomic(
        &mut self,
        value: Value,
        op: AtomicOp,
        access: &Access,
        way: &Way,
    ) -> Result<String, Refusal> {
        let (body, result) = (self.body, self.name(value));
        let (values, modes) = body[value].operands[Place::PARTS..].split_at(op.value_count());
        let scalar =
            values.first().map_or(body[value].ty, |&it| body[it].ty).scalar().unwrap_or(Scalar::UInt);
        let atomic = Atomic { op, scalar, values: self.names(values), result: &result, way, access };
        let order = body.as_integer(modes[0]).map(|order| order as u32);
        Ok(match way.space {
            AddressSpace::Private => atomic.on_private(),
            _ if self.unit.version >= Version::V2_0 && order != Some(memory_order::LEGACY) => {
                let orders = [modes[0]].into_iter().chain(modes.get(2).copied()).map(|it| self.order(it));
                atomic.explicit(&list(orders.chain([self.scope(modes[1])])))
            }
            _ => {
                let is_relaxed = matches!(order, Some(memory_order::LEGACY | memory_order::RELAXED));
                let fence =
                    if is_relaxed { "" } else { " mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); " };
                let Some(statement) = atomic.legacy() else {
                    return self
                        .refuse(value, "atomic arithmetic on floating-point numbers needs OpenCL C 2.0");
                };
                format!("{fence}{statement}{fence}")
            }
        })
    }

    fn order(&self, order: Value) -> String {
        let name = match self.body.as_integer(order).map(|order| order as u32) {
            Some(memory_order::RELAXED | memory_order::LEGACY) => "relaxed",
            Some(memory_order::ACQUIRE) => "acquire",
            Some(memory_order::RELEASE) => "release",
            Some(memory_order::ACQ_REL) => "acq_rel",
            Some(memory_order::SEQ_CST) => "seq_cst",
            _ => return format!("(memory_order){}", self.name(order)),
        };
        format!("memory_order_{name}")
    }

    fn scope(&self, scope: Value) -> String {
        let name = match self.body.as_integer(scope).map(|scope| scope as u32) {
            Some(memory_scope::WORK_ITEM) => "work_item",
            Some(memory_scope::WORK_GROUP) => "work_group",
            Some(memory_scope::DEVICE) => "device",
            Some(memory_scope::ALL_DEVICES) => "all_svm_devices",
            Some(memory_scope::SUB_GROUP) => "sub_group",
            _ => return format!("(memory_scope){}", self.name(scope)),
        };
        format!("memory_scope_{name}")
    }

    fn fence_flags(&self, flags: Value) -> String {
        let image =
            if self.unit.version >= Version::V2_0 { "CLK_IMAGE_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
        let names = [
            (fence::LOCAL, "CLK_LOCAL_MEM_FENCE"),
            (fence::GLOBAL, "CLK_GLOBAL_MEM_FENCE"),
            (fence::IMAGE, image),
        ];
        match self.body.as_integer(flags).map(|bits| bits as u32).filter(|bits| (1..8).contains(bits)) {
            Some(bits) => {
                Vec::from_iter(names.iter().filter(|it| bits & it.0 != 0).map(|it| it.1)).join(" | ")
            }
            None => self.name(flags),
        }
    }

    pub fn barrier(&mut self, group: Collective, operands: &[Value]) {
        let flags = self.fence_flags(operands[0]);
        self.line(match (group, operands.get(1).filter(|_| self.unit.version >= Version::V2_0)) {
            (_, Some(&scope)) => format!("{group}_barrier({flags}, {});", self.scope(scope)),
            (Collective::SubGroup, None) => format!("sub_group_barrier({flags});"),
            (Collective::WorkGroup, None) => format!("barrier({flags});"),
        });
    }

    pub fn fence(&mut self, operands: &[Value]) {
        let (flags, order, scope) = (self.fence_flags(operands[0]), operands[1], operands[2]);
        let is_old = self.unit.version < Version::V2_0
            || self.body.as_integer(scope) == Some(memory_scope::WORK_GROUP.into());
        self.line(match self.body.as_integer(order).map(|order| order as u32) {
            Some(memory_order::ACQUIRE) if is_old => format!("read_mem_fence({flags});"),
            Some(memory_order::RELEASE) if is_old => format!("write_mem_fence({flags});"),
            known
                if is_old && (known == Some(memory_order::ACQ_REL) || self.unit.version < Version::V2_0) =>
            {
                format!("mem_fence({flags});")
            }
            _ => format!("atomic_work_item_fence({flags}, {}, {});", self.order(order), self.scope(scope)),
        });
    }

    pub fn agree(&mut self, value: Value) {
        let (result, own) = (self.name(value), self.name(self.body[value].operands[0]));
        self.declarations += &format!("    local ulong {result}_agreed;\n");
        self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        self.line(format!(
            "if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0) {result}_agreed = {own};"
        ));
        self.line("barrier(CLK_LOCAL_MEM_FENCE);");
        self.line(format!("{result} = {result}_agreed;"));
    }
}

struct Atomic<'a> {
    op: AtomicOp,
    scalar: Scalar,
    values: Vec<String>,
    result: &'a str,
    way: &'a Way,
    access: &'a Access,
}

impl Atomic<'_> {
    fn pointer(&self, ty: impl ToString) -> String {
        self.way.pointer(&ty.to_string(), self.access.bytes, self.access)
    }

    fn volatile_object(&self) -> String {
        format!("*(volatile {} {} *){}", self.way.space, self.scalar, self.pointer(self.scalar))
    }

    fn explicit(&self, modes: &str) -> String {
        let Self { op, scalar, result, .. } = *self;
        let (pointer, values) = (self.pointer(format!("atomic_{scalar}")), &self.values);
        match op {
            AtomicOp::Load => format!("{result} = atomic_load_explicit({pointer}, {modes});"),
            AtomicOp::Store => format!("atomic_store_explicit({pointer}, {}, {modes});", values[0]),
            AtomicOp::Exchange => {
                format!("{result} = atomic_exchange_explicit({pointer}, {}, {modes});", values[0])
            }
            AtomicOp::CompareExchange => format!(
                "{result} = {}; atomic_compare_exchange_strong_explicit({pointer}, &{result}, {}, {modes});",
                values[0], values[1]
            ),
            _ => format!("{result} = atomic_fetch_{op}_explicit({pointer}, {}, {modes});", values[0]),
        }
    }

    fn legacy(&self) -> Option<String> {
        let Self { op, scalar, result, .. } = *self;
        let name = match op {
            AtomicOp::Load => return Some(format!("{result} = {};", self.volatile_object())),
            AtomicOp::Store => return Some(format!("{} = {};", self.volatile_object(), self.values[0])),
            AtomicOp::Exchange => "xchg".into(),
            AtomicOp::CompareExchange => "cmpxchg".into(),
            _ if scalar.is_float() => return None,
            _ => op.to_string(),
        };
        let (prefix, integer) = (
            if scalar.bytes() == 8 { "atom" } else { "atomic" },
            if scalar.is_float() { scalar.to_unsigned() } else { scalar },
        );
        let values = list(self.values.iter().map(|value| format!("as_{integer}({value})")));
        Some(format!("{result} = as_{scalar}({prefix}_{name}({}, {values}));", self.pointer(integer)))
    }

    /// No other work-item can see it.
    fn on_private(&self) -> String {
        let (&Self { op, scalar, result, .. }, object) = (self, self.volatile_object());
        let wrapping = if scalar.is_float() { scalar } else { scalar.to_unsigned() };
        let value = self.values.last().map_or("", String::as_str);
        let new = match op {
            AtomicOp::Load => return format!("{result} = {object};"),
            AtomicOp::Store => return format!("{object} = {value};"),
            AtomicOp::Exchange => value.into(),
            AtomicOp::CompareExchange => format!("{result} == {} ? {value} : {result}", self.values[0]),
            AtomicOp::Min | AtomicOp::Max => format!("{op}({result}, {value})"),
            AtomicOp::Add => format!("({wrapping}){result} + {value}"),
            AtomicOp::Sub => format!("({wrapping}){result} - {value}"),
            AtomicOp::And => format!("{result} & {value}"),
            AtomicOp::Or => format!("{result} | {value}"),
            AtomicOp::Xor => format!("{result} ^ {value}"),
        };
        format!("{result} = {object}; {object} = {new};")
    }
}
