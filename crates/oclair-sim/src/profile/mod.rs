//! What launches did, counted by kernel and by line, and the forms that this is shown in.
//!
//! `docs/profiling.md` states the model, and the fields of the JSON form.

mod columns;
mod gather;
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
    kernels: Vec<KernelCounts>,
    sources: Vec<Source>,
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
    fn sources_of<'a>(&'a self, kernel: &'a KernelCounts) -> impl Iterator<Item = (&'a Source, &'a [Line])> {
        self.sources.iter().filter_map(|source| {
            let mut files = kernel.lines.chunk_by(|a, b| a.source == b.source);
            Some((source, files.find(|lines| lines[0].source == source.id)?))
        })
    }
}

/// A checksum of a file's name and text, since programs that are built from strings all have one name.
type SourceId = u32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct KernelCounts {
    name: String,
    /// The file that defines it.
    source: SourceId,
    /// It is 1 if warps were not modelled.
    warp_size: u32,
    launches: u64,
    work_items: u64,
    /// How often each operation ran.
    histogram: BTreeMap<String, u64>,
    lines: Vec<Line>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Line {
    source: SourceId,
    line: u32,
    #[serde(flatten)]
    work: Work,
}

/// What a line did, or a whole kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Work {
    operations: u64,
    flops: u64,
    /// Over each statement and operation that a warp issued: its active work-items, and all its work-items.
    active_lanes: u64,
    issued_lanes: u64,
    memory: Vec<Traffic>,
}

/// The accesses of one direction to one space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Traffic {
    space: Space,
    direction: Direction,
    accesses: u64,
    bytes: u64,
    /// How many times a warp made an access. This and the rest are zero where the model says nothing.
    pub requests: u64,
    pub transactions: u64,
    pub least_transactions: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Space {
    Global,
    Constant,
    Local,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Direction {
    Load,
    Store,
    Atomic,
}

/// A file of a program that was launched, with its coverage.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Source {
    id: SourceId,
    name: String,
    text: String,
    /// For each line that has code, how often work-items ran it.
    hits: BTreeMap<u32, u64>,
    functions: Vec<Function>,
    branches: Vec<Branch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Function {
    name: String,
    line: u32,
    calls: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Branch {
    line: u32,
    column: u32,
    /// Tells apart the branches at one place, as those of a macro are.
    number: u32,
    /// How many work-items went each way: true and false, or each case and the default.
    taken: Vec<u64>,
}

/// Something about a line that is worth a look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Mark {
    Uncoalesced,
    BankConflicts,
    Divergent,
}

impl Space {
    pub(crate) fn of(space: AddressSpace) -> Self {
        match space {
            AddressSpace::Global | AddressSpace::Generic => Self::Global,
            AddressSpace::Constant => Self::Constant,
            AddressSpace::Local => Self::Local,
            AddressSpace::Private => Self::Private,
        }
    }
}

impl Traffic {
    pub(crate) fn new(space: Space, direction: Direction, accesses: u64, bytes: u64) -> Self {
        Self { space, direction, accesses, bytes, requests: 0, transactions: 0, least_transactions: 0 }
    }

    /// One spare transaction for a request is let pass: a warp that spans two rows can seldom avoid it.
    fn is_wasteful(&self) -> bool {
        let spare = self.transactions.saturating_sub(self.least_transactions);
        spare >= self.least_transactions && spare > self.requests
    }
}

fn ratio(over: u64, under: u64) -> Option<f64> {
    (under > 0).then(|| over as f64 / under as f64)
}

impl Work {
    fn add(&mut self, other: Work) {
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

    /// How many times the least transactions it took, in the direction that is worst.
    fn excess(&self, space: Space) -> Option<f64> {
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
    fn total(&self) -> Work {
        let mut total = Work::default();
        self.lines.iter().for_each(|line| total.add(line.work.clone()));
        total
    }
}

impl Source {
    /// Its lines, split as the front end splits them.
    fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().flat_map(|line| line.split('\r'))
    }
}

/// Counts that are kept in a sorted list, and add up where they are about the same thing.
pub(crate) trait Tally: Sized {
    fn key(&self) -> impl Ord;

    fn add(&mut self, other: Self);

    fn add_to(self, list: &mut Vec<Self>) {
        match list.binary_search_by(|known| known.key().cmp(&self.key())) {
            Ok(position) => list[position].add(self),
            Err(position) => list.insert(position, self),
        }
    }
}

fn merge<T: Tally>(list: &mut Vec<T>, more: Vec<T>) {
    more.into_iter().for_each(|tally| tally.add_to(list));
}

fn merge_counts<K: Ord>(counts: &mut BTreeMap<K, u64>, more: impl IntoIterator<Item = (K, u64)>) {
    more.into_iter().for_each(|(key, count)| *counts.entry(key).or_default() += count);
}

impl Tally for KernelCounts {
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

impl Tally for Line {
    fn key(&self) -> impl Ord {
        (self.source, self.line)
    }

    fn add(&mut self, other: Self) {
        self.work.add(other.work);
    }
}

impl Tally for Traffic {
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

impl Tally for Source {
    fn key(&self) -> impl Ord {
        (&self.name, self.id)
    }

    fn add(&mut self, other: Self) {
        merge_counts(&mut self.hits, other.hits);
        merge(&mut self.functions, other.functions);
        merge(&mut self.branches, other.branches);
    }
}

/// lcov wants one entry for a name, so overloads share theirs.
impl Tally for Function {
    fn key(&self) -> impl Ord {
        &self.name
    }

    fn add(&mut self, other: Self) {
        (self.line, self.calls) = (self.line.min(other.line), self.calls + other.calls);
    }
}

impl Tally for Branch {
    fn key(&self) -> impl Ord {
        (self.line, self.column, self.number, self.taken.len())
    }

    fn add(&mut self, other: Self) {
        self.taken.iter_mut().zip(other.taken).for_each(|(count, more)| *count += more);
    }
}
