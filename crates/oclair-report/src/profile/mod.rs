//! Profiles: what launches did, counted by kernel and by line, and their text, JSON, HTML and lcov forms.
//!
//! `docs/profiling.md` describes the cost model and the fields of the JSON form.

mod columns;
mod html;
mod json;
mod lcov;
mod text;

use std::collections::BTreeMap;

use oclair_ir::AddressSpace;
use serde::{Deserialize, Serialize};

/// The counts of any number of launches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// The counts of each kernel, sorted by name.
    pub kernels: Vec<KernelCounts>,
    /// The coverage of each source file, sorted by name.
    pub sources: Vec<SourceCoverage>,
}

impl Profile {
    /// Adds the counts of other launches.
    pub fn merge(&mut self, other: Profile) {
        merge(&mut self.kernels, other.kernels);
        merge(&mut self.sources, other.sources);
    }

    /// Whether it has no launch.
    pub fn is_empty(&self) -> bool {
        self.kernels.is_empty()
    }

    /// The files that a kernel ran lines of, with those lines.
    fn sources_of<'a>(
        &'a self,
        kernel: &'a KernelCounts,
    ) -> impl Iterator<Item = (&'a SourceCoverage, &'a [LineCounts])> {
        self.sources.iter().filter_map(|source| {
            let mut files = kernel.lines.chunk_by(|a, b| a.source == b.source);
            Some((source, files.find(|lines| lines[0].source == source.id)?))
        })
    }
}

/// A checksum of a file's name and text. The name alone is not enough: all programs built from strings share
/// one.
pub type SourceId = u32;

/// The counts of one kernel, over all its launches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelCounts {
    /// The kernel's name.
    pub name: String,
    /// The file that defines it.
    pub source: SourceId,
    /// The modelled warp size, or 1 if warps were not modelled.
    pub warp_size: u32,
    /// How often it was launched.
    pub launches: u64,
    /// The work-items of all its launches.
    pub work_items: u64,
    /// How often each operation ran.
    pub histogram: BTreeMap<String, u64>,
    /// The lines that it ran, sorted by file and line.
    pub lines: Vec<LineCounts>,
}

/// The counts of one source line in one kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCounts {
    /// The file.
    pub source: SourceId,
    /// The line, counted from 1.
    pub line: u32,
    #[serde(flatten)]
    /// What it did.
    pub work: WorkCounts,
}

/// What a line did, or a whole kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkCounts {
    /// Operations other than loads and stores.
    pub operations: u64,
    /// Floating-point operations.
    pub flops: u64,
    /// The active work-items, summed over each statement and operation that a warp issued.
    pub active_lanes: u64,
    /// The same sum for all the work-items of those warps, active or not.
    pub issued_lanes: u64,
    /// Its accesses, by address space and direction.
    pub memory: Vec<Traffic>,
}

/// The accesses of one direction to one space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// The address space.
    pub space: Space,
    /// Load, store or atomic.
    pub direction: Direction,
    /// How many accesses work-items made.
    pub accesses: u64,
    /// Their total size.
    pub bytes: u64,
    /// How many times a warp made an access. This and the next two are zero where warps are not modelled.
    pub requests: u64,
    /// The memory transactions that those requests took.
    pub transactions: u64,
    /// The fewest transactions that could have moved as many bytes.
    pub least_transactions: u64,
}

/// An address space, as profiles name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    /// Global memory.
    Global,
    /// Constant memory.
    Constant,
    /// Local memory.
    Local,
    /// Private memory.
    Private,
}

/// The kind of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    /// A plain read.
    Load,
    /// A plain write.
    Store,
    /// Any atomic operation.
    Atomic,
}

/// A file of a program that was launched, with its coverage.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceCoverage {
    /// Its checksum.
    pub id: SourceId,
    /// The file's name.
    pub name: String,
    /// Its contents.
    pub text: String,
    /// For each line that has code, how often work-items ran it.
    pub hits: BTreeMap<u32, u64>,
    /// The functions that it defines, sorted by name.
    pub functions: Vec<FunctionCoverage>,
    /// Its branches, sorted by position.
    pub branches: Vec<BranchCoverage>,
}

/// How often a function ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionCoverage {
    /// Its name.
    pub name: String,
    /// The name with the parameters' types, if it is overloadable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overload: Option<String>,
    /// The line that it starts on.
    pub line: u32,
    /// How often work-items called it.
    pub calls: u64,
}

/// How often each arm of a branch or a `switch` ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BranchCoverage {
    /// The line, counted from 1.
    pub line: u32,
    /// The column, counted from 1.
    pub column: u32,
    /// Distinguishes branches at the same position, such as those in one macro call.
    pub number: u32,
    /// How many work-items went each way: true and false, or each case and the default.
    pub taken: Vec<u64>,
}

/// A performance problem that a line is marked with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Mark {
    Uncoalesced,
    BankConflicts,
    Divergent,
}

impl Space {
    /// The space that an access counts towards.
    pub fn of(space: AddressSpace) -> Self {
        match space {
            AddressSpace::Global | AddressSpace::Generic => Self::Global,
            AddressSpace::Constant => Self::Constant,
            AddressSpace::Local => Self::Local,
            AddressSpace::Private => Self::Private,
        }
    }
}

impl Traffic {
    /// Traffic with no warp requests counted yet.
    pub fn new(space: Space, direction: Direction, accesses: u64, bytes: u64) -> Self {
        Self { space, direction, accesses, bytes, requests: 0, transactions: 0, least_transactions: 0 }
    }

    /// One extra transaction per request is tolerated: a warp that spans two rows can seldom avoid it.
    fn is_wasteful(&self) -> bool {
        let spare = self.transactions.saturating_sub(self.least_transactions);
        spare >= self.least_transactions && spare > self.requests
    }
}

fn ratio(over: u64, under: u64) -> Option<f64> {
    (under > 0).then(|| over as f64 / under as f64)
}

impl WorkCounts {
    fn add(&mut self, other: WorkCounts) {
        self.operations += other.operations;
        self.flops += other.flops;
        self.active_lanes += other.active_lanes;
        self.issued_lanes += other.issued_lanes;
        merge(&mut self.memory, other.memory);
    }

    fn traffic(&self, space: Space) -> impl Iterator<Item = &Traffic> {
        self.memory.iter().filter(move |traffic| traffic.space == space)
    }

    fn bytes(&self, space: Space) -> u64 {
        self.traffic(space).map(|traffic| traffic.bytes).sum()
    }

    /// Transactions as a multiple of the minimum, in the worst direction.
    fn transaction_ratio(&self, space: Space) -> Option<f64> {
        self.traffic(space).filter_map(|it| ratio(it.transactions, it.least_transactions)).reduce(f64::max)
    }

    fn lane_use(&self) -> Option<f64> {
        ratio(self.active_lanes, self.issued_lanes)
    }

    /// `count` for each byte of global or constant memory.
    fn per_byte(&self, count: u64) -> Option<f64> {
        ratio(count, self.bytes(Space::Global) + self.bytes(Space::Constant))
    }

    fn marks(&self) -> Vec<Mark> {
        let wastes = |space| self.traffic(space).any(Traffic::is_wasteful);
        let marks = [
            wastes(Space::Global).then_some(Mark::Uncoalesced),
            wastes(Space::Local).then_some(Mark::BankConflicts),
            self.lane_use().is_some_and(|share| share <= 0.5).then_some(Mark::Divergent),
        ];
        marks.into_iter().flatten().collect()
    }
}

impl KernelCounts {
    fn total(&self) -> WorkCounts {
        let mut total = WorkCounts::default();
        self.lines.iter().for_each(|line| total.add(line.work.clone()));
        total
    }
}

impl SourceCoverage {
    /// Its lines, split as the front end splits them.
    fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().flat_map(|line| line.split('\r'))
    }
}

/// An entry in a sorted list of counts.
pub trait Merge: Sized {
    /// What the list is sorted by. Entries with equal keys are added together.
    fn key(&self) -> impl Ord;

    /// Adds the counts of an entry with the same key.
    fn add(&mut self, other: Self);

    /// Inserts it in a sorted list, or adds it to the entry that has its key.
    fn add_to(self, list: &mut Vec<Self>) {
        match list.binary_search_by(|known| known.key().cmp(&self.key())) {
            Ok(position) => list[position].add(self),
            Err(position) => list.insert(position, self),
        }
    }
}

fn merge<T: Merge>(list: &mut Vec<T>, more: Vec<T>) {
    more.into_iter().for_each(|entry| entry.add_to(list));
}

/// Adds counts to a map, key by key.
pub fn merge_counts<K: Ord>(counts: &mut BTreeMap<K, u64>, more: impl IntoIterator<Item = (K, u64)>) {
    more.into_iter().for_each(|(key, count)| *counts.entry(key).or_default() += count);
}

impl Merge for KernelCounts {
    fn key(&self) -> impl Ord {
        (&self.name, self.source, self.warp_size)
    }

    fn add(&mut self, other: Self) {
        self.launches += other.launches;
        self.work_items += other.work_items;
        merge_counts(&mut self.histogram, other.histogram);
        merge(&mut self.lines, other.lines);
    }
}

impl Merge for LineCounts {
    fn key(&self) -> impl Ord {
        (self.source, self.line)
    }

    fn add(&mut self, other: Self) {
        self.work.add(other.work);
    }
}

impl Merge for Traffic {
    fn key(&self) -> impl Ord {
        (self.space, self.direction)
    }

    fn add(&mut self, other: Self) {
        self.accesses += other.accesses;
        self.bytes += other.bytes;
        self.requests += other.requests;
        self.transactions += other.transactions;
        self.least_transactions += other.least_transactions;
    }
}

impl Merge for SourceCoverage {
    fn key(&self) -> impl Ord {
        (&self.name, self.id)
    }

    fn add(&mut self, other: Self) {
        merge_counts(&mut self.hits, other.hits);
        merge(&mut self.functions, other.functions);
        merge(&mut self.branches, other.branches);
    }
}

impl Merge for FunctionCoverage {
    fn key(&self) -> impl Ord {
        (&self.name, &self.overload)
    }

    fn add(&mut self, other: Self) {
        (self.line, self.calls) = (self.line.min(other.line), self.calls + other.calls);
    }
}

impl Merge for BranchCoverage {
    fn key(&self) -> impl Ord {
        (self.line, self.column, self.number, self.taken.len())
    }

    fn add(&mut self, other: Self) {
        self.taken.iter_mut().zip(other.taken).for_each(|(count, more)| *count += more);
    }
}
