//! Random kernels whose accesses are known without running them.

use fastrand::Rng;

/// The widest access, in bytes. Each memory has this much for each work-item that can reach it.
const WIDEST: u64 = 16;

/// The line of the first step. Each takes one line.
pub const FIRST_LINE: usize = 4;

pub struct Script {
    pub groups: u64,
    pub size: u64,
    /// How often the steps are repeated.
    pub iterations: u64,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy)]
pub enum Step {
    Access(Access),
    /// Whether it names global memory, and whether local.
    Barrier([bool; 2]),
    /// A long loop over volatile data, which only some work-items make. The others reach the next barrier first.
    Delay(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Read,
    /// Stores this in each byte, or else the work-item's id.
    Write(Option<u8>),
    Atomic,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub is_local: bool,
    pub action: Action,
    pub bytes: u64,
    /// Only work-items whose id in their group is this, modulo that, make it.
    guard: [u64; 2],
    /// The element is `(id * scale + shift) % elements`.
    scale: u64,
    shift: u64,
}

fn pick<T: Copy, const N: usize>(random: &mut Rng, all: [T; N]) -> T {
    all[random.usize(..N)]
}

impl Access {
    fn random(random: &mut Rng, size: u64, usual_bytes: u64) -> Access {
        let [one, other] = [1, random.u8(1..3)].map(|byte| Action::Write(Some(byte)));
        let action =
            pick(random, [Action::Read, Action::Read, one, other, Action::Write(None), Action::Atomic]);
        let bytes = if random.u8(..4) == 0 { 1 << random.u8(..5) } else { usual_bytes };
        let period = pick(random, [1, 1, 1, 2, 3, size]);
        Access {
            is_local: random.bool(),
            action,
            bytes: if action == Action::Atomic { 4 } else { bytes },
            guard: [random.u64(..period), period],
            scale: pick(random, [1, 1, 1, 1, 1, 0, 2]),
            shift: pick(random, [0, 0, 0, 1, 16, size]),
        }
    }
}

impl Script {
    pub fn random(random: &mut Rng, [groups, size]: [u64; 2]) -> Script {
        let usual_bytes = pick(random, [1, 4, 4, 8]);
        let steps = (0..random.usize(2..8)).map(|_| match random.u8(..3) {
            0 => Step::Barrier([random.u8(..4) > 0, random.u8(..4) > 0]),
            _ => Step::Access(Access::random(random, size, usual_bytes)),
        });
        let mut steps: Vec<_> = steps.collect();
        // An update, which the checker takes as one access.
        if let Some(&Step::Access(access @ Access { action: Action::Read, .. })) = steps.last() {
            steps.push(Step::Access(Access {
                action: Action::Write(pick(random, [None, Some(1)])),
                ..access
            }));
        }
        Script { groups, size, steps, iterations: random.u64(1..3) }
    }

    pub fn add_delays(&mut self, random: &mut Rng) {
        for _ in 0..random.u8(1..3) {
            self.steps.insert(random.usize(..self.steps.len()), Step::Delay(random.u64(2..20)));
        }
    }

    /// The sizes of its buffers: the memory, and what the delays read.
    pub fn buffers(&self) -> [u64; 2] {
        [self.memory_size(false), 4]
    }

    fn memory_size(&self, is_local: bool) -> u64 {
        WIDEST * self.size * if is_local { 1 } else { self.groups }
    }

    /// The offset that a work-item accesses, if it does.
    pub fn offset(&self, access: &Access, group: u64, item: u64) -> Option<u64> {
        let id = if access.is_local { item } else { group * self.size + item };
        let element = (id * access.scale + access.shift) % (self.memory_size(access.is_local) / access.bytes);
        (item % access.guard[1] == access.guard[0]).then_some(element * access.bytes)
    }

    /// The kernel, which ends with `more`.
    pub fn source(&self, more: &str) -> String {
        let steps: Vec<_> = self.steps.iter().map(|step| self.statement(step)).collect();
        let repeat = if self.iterations > 1 {
            format!("for (int t = 0; t < {}; t++)", self.iterations)
        } else {
            String::new()
        };
        format!(
            "kernel void test(global uint4 *everywhere, global volatile int *flags) {{
             local uint4 nearby[{}]; uint i = get_global_id(0), l = get_local_id(0), g = get_group_id(0);
             {repeat} {{\n{}\n}}\n{more}\n}}",
            self.size,
            steps.join("\n")
        )
    }

    fn statement(&self, step: &Step) -> String {
        match *step {
            Step::Access(access) => self.access(&access),
            Step::Barrier([global, local]) => format!(
                "barrier(CLK_GLOBAL_MEM_FENCE * {} | CLK_LOCAL_MEM_FENCE * {});",
                u8::from(global),
                u8::from(local)
            ),
            Step::Delay(period) => format!("for (int k = 0; k < l % {period} % 3 * 35; k++) k += *flags;"),
        }
    }

    fn access(&self, access: &Access) -> String {
        let Access { is_local, bytes, guard: [rest, period], scale, shift, .. } = *access;
        let (space, memory, id) =
            if is_local { ("local", "nearby", "l") } else { ("global", "everywhere", "i") };
        let ty = ["uchar", "ushort", "uint", "uint2", "uint4"][bytes.ilog2() as usize];
        let elements = self.memory_size(is_local) / bytes;
        let place = format!("(({space} {ty} *){memory})[({id} * {scale} + {shift}) % {elements}]");
        let statement = match access.action {
            Action::Read => format!("{ty} seen = {place};"),
            Action::Write(Some(byte)) => format!("{place} = ({ty})({byte} * 0x01010101u);"),
            Action::Write(None) => format!("{place} = ({ty})((i & 255) * 0x01010101u);"),
            Action::Atomic => format!("atomic_inc(&{place});"),
        };
        format!("if (l % {period} == {rest}) {{ {statement} }}")
    }
}
