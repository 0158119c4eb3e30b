//! Kernels that synchronise, as lists of steps, and their source.
//!
//! Each write that changes a flag adds one to it, and the kernel logs the values that it reads. The log thus tells which
//! write each read saw, under any schedule.

use std::ops::Range;

/// The line of the first step. Each takes one line.
pub const FIRST_LINE: usize = 3;

pub struct Program {
    pub groups: usize,
    pub size: usize,
    pub sub_group_size: usize,
    pub objects: Vec<Object>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Global = 1,
    Local = 2,
}

/// The bits of some [`Space`]s.
pub type Spaces = u8;

/// Also the distance between two work-items: the narrowest scope that has both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
    /// That of a function of OpenCL C 1.2.
    Legacy,
}

/// A buffer or a local array.
#[derive(Clone, Copy)]
pub struct Object {
    pub space: Space,
    pub is_flag: bool,
}

/// Every so many work-items of a range of global ids.
#[derive(Clone)]
pub struct Who(pub Range<usize>, pub usize);

pub struct Step {
    pub who: Who,
    pub operation: Operation,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Access(Access),
    /// A long loop, of a length that differs between work-items, on memory that no other step uses.
    Delay(Delay),
    Fence(Spaces, Order, Scope),
    /// Of a sub-group or a work-group, perhaps with a wider memory scope.
    Barrier(Scope, Spaces, Option<Scope>),
    /// Raises a flag to a value, or else to two more than its lock read. The result is not used.
    Signal(Atomic, Signal, Option<u64>),
    /// Reads a flag until it is at least a value.
    Wait(Atomic, Poll, u64),
    Ticket(Atomic),
    /// Makes an even flag odd with a compare-and-swap, which has this order where it fails.
    Lock(Atomic, Order),
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub flag: usize,
    pub order: Order,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Store,
    Exchange,
    Add,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Poll {
    Load,
    FailedSwap,
    /// Writes the value back. The log cannot order two work-items that do so, so a flag has at most one.
    OrZero,
}

#[derive(Clone, Copy)]
pub enum Delay {
    Volatile,
    Load,
    FailedSwap,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub object: usize,
    pub action: Action,
    pub bytes: usize,
    /// The element is `(id * scale + shift) % work-items`.
    pub scale: usize,
    pub shift: usize,
    /// Whether it is volatile, and made over and over.
    pub is_repeated: bool,
    /// It is made only by the work-item whose last ticket was this.
    pub ticket: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Read,
    /// Stores this in each byte, or else the work-item's id.
    Write(Option<u8>),
    /// Stores the value that a flag already has.
    Rewrite(u64),
    AtomicStore(Scope),
    FailedSwap,
}

impl Who {
    pub fn items(&self) -> impl Iterator<Item = usize> + use<> {
        self.0.clone().step_by(self.1)
    }
}

impl Step {
    pub fn object(&self) -> Option<usize> {
        match self.operation {
            Operation::Access(access) => Some(access.object),
            Operation::Signal(atomic, ..)
            | Operation::Wait(atomic, ..)
            | Operation::Ticket(atomic)
            | Operation::Lock(atomic, _) => Some(atomic.flag),
            Operation::Delay(_) | Operation::Fence(..) | Operation::Barrier(..) => None,
        }
    }
}

impl Space {
    fn name(self) -> &'static str {
        if self == Space::Local { "local" } else { "global" }
    }
}

impl Scope {
    fn name(self) -> String {
        format!("memory_scope_{}", ["work_item", "sub_group", "work_group", "device"][self as usize])
    }
}

impl Order {
    fn name(self) -> String {
        format!("memory_order_{}", ["relaxed", "acquire", "release", "acq_rel", "seq_cst"][self as usize])
    }
}

fn fence_flags(spaces: Spaces) -> &'static str {
    ["0", "CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE"]
        [usize::from(spaces)]
}

impl Program {
    pub fn items(&self) -> usize {
        self.groups * self.size
    }

    pub fn distance(&self, a: usize, b: usize) -> Scope {
        match () {
            _ if a == b => Scope::WorkItem,
            _ if a / self.size != b / self.size => Scope::Device,
            _ if a % self.size / self.sub_group_size != b % self.size / self.sub_group_size => {
                Scope::WorkGroup
            }
            _ => Scope::SubGroup,
        }
    }

    /// The work-items in a scope around one.
    pub fn around(&self, item: usize, scope: Scope) -> Range<usize> {
        let (group, local) = (item - item % self.size, item % self.size);
        let sub_group = item - local % self.sub_group_size;
        match scope {
            Scope::WorkItem => item..item + 1,
            Scope::SubGroup => sub_group..(sub_group + self.sub_group_size).min(group + self.size),
            Scope::WorkGroup => group..group + self.size,
            Scope::Device => 0..self.items(),
        }
    }

    /// The sizes of its buffers. The first is the log, with two `ulong`s for each step and work-item: the set of values
    /// that it read before the last, and the last.
    pub fn buffers(&self) -> Vec<u64> {
        let objects = self.objects.iter().filter(|it| it.space == Space::Global).map(|_| 8);
        [16 * self.steps.len(), 4, 4]
            .into_iter()
            .chain(objects)
            .map(|it| (it * self.items()) as u64)
            .collect()
    }

    pub fn source(&self) -> String {
        let (mut parameters, mut locals, mut zeroes) = (String::new(), String::new(), String::new());
        for (number, object) in self.objects.iter().enumerate() {
            match object.space {
                Space::Global => parameters += &format!(", global ulong *o{number}"),
                Space::Local => locals += &format!("local ulong o{number}[{}]; ", self.items()),
            }
            if object.space == Space::Local && object.is_flag {
                zeroes += &format!("*(local uint *)o{number} = 0; ");
            }
        }
        if !zeroes.is_empty() {
            locals += &format!("if (get_local_id(0) == 0) {{ {zeroes}}} barrier(CLK_LOCAL_MEM_FENCE);");
        }
        let steps: Vec<_> = (0..self.steps.len()).map(|number| self.statement(number)).collect();
        format!(
            "kernel void test(global ulong2 *log, global volatile uint *own, global uint *zeros{parameters}) {{\n\
             uint i = get_global_id(0), v = 0; ulong seen; {locals}\n{}\n}}",
            steps.join("\n")
        )
    }

    fn statement(&self, number: usize) -> String {
        let Step { who: Who(range, period), operation } = &self.steps[number];
        let log = format!("log[{} + i] = (ulong2)(seen, v);", number * self.items());
        let repeat = format!("for (uint k = 0; k < 1 + (i * 7 + {number}) % 5 * 19; k++)");
        let body = match *operation {
            Operation::Access(access) => self.access(&access, &repeat),
            Operation::Delay(Delay::Volatile) => format!("{repeat} own[i] += 1;"),
            Operation::Delay(Delay::Load) => format!(
                "{repeat} k += atomic_load_explicit((global atomic_uint *)zeros + i, memory_order_relaxed);"
            ),
            Operation::Delay(Delay::FailedSwap) => format!("{repeat} k += atomic_cmpxchg(zeros + i, 1, 2);"),
            Operation::Fence(spaces, Order::Legacy, _) => format!("mem_fence({});", fence_flags(spaces)),
            Operation::Fence(spaces, order, scope) => {
                format!(
                    "atomic_work_item_fence({}, {}, {});",
                    fence_flags(spaces),
                    order.name(),
                    scope.name()
                )
            }
            Operation::Barrier(of, spaces, scope) => format!(
                "{}_barrier({}{});",
                if of == Scope::SubGroup { "sub_group" } else { "work_group" },
                fence_flags(spaces),
                scope.map_or(String::new(), |scope| format!(", {}", scope.name()))
            ),
            Operation::Signal(atomic, signal, value) => {
                let value = value.map_or("v + 2".into(), |value| value.to_string());
                match signal {
                    Signal::Store => self.call(atomic, ["store", ""], &value) + ";",
                    Signal::Exchange => self.call(atomic, ["exchange", "xchg"], &value) + ";",
                    Signal::Add => self.call(atomic, ["fetch_add", "add"], "1") + ";",
                }
            }
            Operation::Wait(atomic, poll, least) => {
                let read = match poll {
                    Poll::Load => format!("v = {}", self.call(atomic, ["load", ""], "")),
                    Poll::OrZero => format!("v = {}", self.call(atomic, ["fetch_or", "or"], "0")),
                    // The order for success is the strongest, and must not count.
                    Poll::FailedSwap if atomic.order != Order::Legacy => {
                        format!(
                            "v = 99; {}",
                            self.swap(Atomic { order: Order::SeqCst, ..atomic }, atomic.order)
                        )
                    }
                    Poll::FailedSwap => format!("v = {}", self.call(atomic, ["", "cmpxchg"], "99, 0")),
                };
                format!("for (seen = 0;; seen |= 1ul << v) {{ {read}; if (v >= {least}) break; }} {log}")
            }
            Operation::Ticket(atomic) => {
                format!("seen = 0; v = {}; {log}", self.call(atomic, ["fetch_add", "add"], "1"))
            }
            Operation::Lock(atomic, failure) => {
                let swap = match atomic.order {
                    Order::Legacy => {
                        format!("(v = {}) == even", self.call(atomic, ["", "cmpxchg"], "even, even + 1"))
                    }
                    _ => self.swap(atomic, failure),
                };
                format!(
                    "for (seen = v = 0;; seen |= 1ul << v) {{ uint even = v = (v + 1) & ~1; if ({swap}) break; }} {log}"
                )
            }
        };
        match (range.start, range.len()) {
            (_, count) if count == self.items() && *period == 1 => format!("{{ {body} }}"),
            (first, 1) => format!("if (i == {first}) {{ {body} }}"),
            (first, count) => {
                format!("if (i - {first} < {count} && (i - {first}) % {period} == 0) {{ {body} }}")
            }
        }
    }

    /// Calls the atomic function with one of two names: that of C11 or that of OpenCL C 1.2.
    fn call(
        &self,
        Atomic { flag, order, scope }: Atomic,
        [name, legacy]: [&str; 2],
        operands: &str,
    ) -> String {
        let (space, comma) = (self.objects[flag].space.name(), if operands.is_empty() { "" } else { ", " });
        match order {
            Order::Legacy => format!("atomic_{legacy}(({space} uint *)o{flag}, {operands})"),
            _ => format!(
                "atomic_{name}_explicit(({space} atomic_uint *)o{flag}{comma}{operands}, {}, {})",
                order.name(),
                scope.name()
            ),
        }
    }

    fn swap(&self, success: Atomic, failure: Order) -> String {
        let operands = format!("&v, v + 1, {}", success.order.name());
        self.call(Atomic { order: failure, ..success }, ["compare_exchange_strong", ""], &operands)
    }

    fn access(&self, access: &Access, repeat: &str) -> String {
        let Access { object, bytes, scale, shift, .. } = *access;
        let (space, ty) =
            (self.objects[object].space.name(), ["uchar", "ushort", "uint", "ulong"][bytes.ilog2() as usize]);
        let (repeat, volatile) = if access.is_repeated { (repeat, "volatile ") } else { ("", "") };
        let place =
            format!("(({space} {volatile}{ty} *)o{object})[(i * {scale} + {shift}) % {}]", self.items());
        let statement = match access.action {
            Action::Read => format!("{ty} read = {place};"),
            Action::Write(Some(byte)) => format!("{place} = ({ty})({byte} * 0x0101010101010101ul);"),
            Action::Write(None) => format!("{place} = ({ty})(i * 0x0101010101010101ul);"),
            Action::Rewrite(value) => format!("{place} = {value};"),
            Action::AtomicStore(scope) => format!(
                "atomic_store_explicit(({space} atomic_uint *)&{place}, i, memory_order_relaxed, {});",
                scope.name()
            ),
            Action::FailedSwap => format!("atomic_cmpxchg(&{place}, 0xfffefdfc, 0);"),
        };
        let guard = access.ticket.map_or(String::new(), |ticket| format!("if (v == {ticket}) "));
        format!("{guard}{repeat} {{ {statement} }}")
    }
}
