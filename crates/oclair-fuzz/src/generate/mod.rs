//! Writes a kernel from a seed. It is well defined by construction, whatever its inputs are:
//!
//! - Expressions have no side effects, signed arithmetic is done unsigned, and indices are brought into range.
//! - Only a loop's own header changes its counter, and each backward `goto` burns fuel, so the kernel ends.
//! - A work-item writes only memory of its own, except between two barriers or with a commutative atomic.
//! - Barriers appear only in convergent control flow.

mod control;
mod expressions;
mod functions;
mod launch;
mod places;
mod statements;
mod types;

use std::collections::BTreeSet;

use fastrand::Rng;
use oclair_sim::NdRange;

use self::control::Context;
use self::functions::Helper;
use self::places::{Object, Pointer};
use self::types::{Family, Number, Type};

/// Whether kernels are well defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Every device must give the same bytes.
    Defined,
    /// Some indices, addresses and divisors are bad, but only where the virtual device defines what follows.
    Defects,
}

/// A kernel and its launch.
pub struct Case {
    /// Whether it is well defined.
    pub mode: Mode,
    /// The kernel's name. The sources of different seeds share no name, so they can be joined.
    pub name: String,
    /// The program.
    pub source: String,
    /// The work-items.
    pub range: NdRange,
    /// The first arguments: what each buffer holds at the start.
    pub buffers: Vec<Vec<u8>>,
    /// The other arguments.
    pub values: Vec<Vec<u8>>,
}

/// An argument of a launch.
pub enum Bytes {
    Buffer(Vec<u8>),
    Value(Vec<u8>),
}

impl Case {
    /// How many buffers, counted from the first, hold results. The others are inputs or have padding.
    pub const RESULTS: usize = 2;

    pub(crate) fn arguments(&self) -> Vec<Bytes> {
        self.buffers
            .iter()
            .cloned()
            .map(Bytes::Buffer)
            .chain(self.values.iter().cloned().map(Bytes::Value))
            .collect()
    }

    /// The same arguments always give the same case. It has about a hundred lines for each unit of `scale`.
    pub fn new(seed: u64, mode: Mode, scale: u32) -> Case {
        let mut rng = Rng::with_seed(seed);
        let range = launch::range(&mut rng);
        let mut generator = Generator {
            vector_percent: [0, 10, 40][rng.usize(..3)],
            float_percent: [0, 0, 10, 30][rng.usize(..4)],
            uniform_percent: [15, 40, 75][rng.usize(..3)],
            extra_depth: [0, 0, 0, 1, 2][rng.usize(..5)],
            jumps_over_barriers: rng.u32(..4) == 0,
            rng,
            seed,
            mode,
            scale,
            range,
            names: 0,
            records: Vec::new(),
            helpers: Vec::new(),
            folded: BTreeSet::new(),
            tile: None,
            function: Function::default(),
            source: String::new(),
        };
        let name = format!("k{seed}");
        generator.program(&name);
        let (buffers, values) = launch::arguments(&mut generator.rng, &range);
        Case { mode, name, source: generator.source, range, buffers, values }
    }
}

/// How far a value may differ between work-items.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Uniformity {
    /// Not within a group.
    Group,
    /// Only through the path that each took, which is what divergence analysis must notice.
    Path,
    Any,
}

/// The function that is being written.
#[derive(Default)]
struct Function {
    objects: Vec<Object>,
    pointers: Vec<Pointer>,
    /// Declarations for the top, so that no `goto` passes them.
    counters: String,
    /// The labels that `goto` may name, and whether each has been written yet.
    labels: Vec<(String, bool)>,
    /// Whether those labels, and the jumps to them, are in convergent control flow.
    jumps_are_convergent: bool,
    /// The variables of type `bool`.
    flags: Vec<(String, Uniformity)>,
    /// A statement that returns.
    exit: String,
    /// How many more statements may nest others.
    budget: u32,
    /// The most times that one statement runs in a call.
    max_iterations: u32,
}

struct Generator {
    rng: Rng,
    seed: u64,
    mode: Mode,
    scale: u32,
    range: NdRange,
    vector_percent: u32,
    float_percent: u32,
    uniform_percent: u32,
    extra_depth: u32,
    jumps_over_barriers: bool,
    names: u32,
    records: Vec<Type>,
    helpers: Vec<Helper>,
    /// The types that need a `fold` function.
    folded: BTreeSet<Number>,
    /// In a kernel with barriers: the address space and element type of the array that the group shares.
    tile: Option<(&'static str, Number)>,
    function: Function,
    source: String,
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn injects_defect(&mut self) -> bool {
        self.mode == Mode::Defects && self.chance(12)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn list<T>(&mut self, count: u32, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..count).map(|_| make(self)).collect()
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn file_scope_name(&mut self, stem: &str) -> String {
        format!("{}_{}", self.name(stem), self.seed)
    }

    fn group_size(&self) -> u32 {
        self.range.local.iter().product::<u64>() as u32
    }

    fn items(&self) -> u32 {
        self.range.global.iter().product::<u64>() as u32
    }

    fn uniformity(&mut self) -> Uniformity {
        if self.chance(self.uniform_percent) {
            self.pick(&[Uniformity::Group, Uniformity::Path])
        } else {
            Uniformity::Any
        }
    }

    fn integer(&mut self, width: u32) -> Number {
        let family = self.pick(&[Family::Signed, Family::Unsigned]);
        Number { family, bits: self.pick(&[8, 16, 32, 32, 32, 64, 64]), width }
    }

    fn number_of(&mut self, width: u32) -> Number {
        if self.chance(self.float_percent) {
            Number { family: Family::Float, bits: self.pick(&[32, 32, 64]), width }
        } else {
            self.integer(width)
        }
    }

    fn number(&mut self) -> Number {
        let width =
            if self.chance(self.vector_percent) { self.pick(&[2, 2, 3, 3, 4, 4, 4, 8, 16]) } else { 1 };
        self.number_of(width)
    }

    /// A number or a record.
    fn value_type(&mut self) -> Type {
        match self.rng.choice(&self.records).cloned() {
            Some(record) if self.chance(25) => record,
            _ => self.number().into(),
        }
    }

    fn any_type(&mut self) -> Type {
        let mut ty = self.value_type();
        while self.chance(40) && ty.size() <= 32 {
            ty = ty.array(self.pick(&[2, 2, 3, 4, 5, 8]));
        }
        ty
    }
}
