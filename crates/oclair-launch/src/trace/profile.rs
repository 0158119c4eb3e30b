//! Builds a profile: attributes the counts of one launch to the lines of its program.

use std::collections::BTreeMap;

use oclair_ir::{self as ir, Span};
use oclair_mir::ssa::{TracePoint, TracedBlock};
use oclair_report::profile::{
    BranchCoverage, FunctionCoverage, KernelCounts, LineCounts, Merge, Profile, SourceCoverage, SourceId,
    WorkCounts, merge_counts,
};
use rustc_hash::FxHashMap;

use super::operation::Operation;
use oclair_sim::counter::Counts;

struct ProfileBuilder<'a> {
    module: &'a ir::Module,
    counts: &'a Counts,
    /// The files that have code, each by the source that its code is in, and by its name.
    sources: BTreeMap<(ir::FileId, &'a str), SourceCoverage>,
    /// What [`renamed_files`] gives for each source.
    renamed: FxHashMap<ir::FileId, BTreeMap<&'a str, Option<String>>>,
    /// How many branches have been seen at each position.
    branches: FxHashMap<(ir::FileId, u32), u32>,
}

pub fn of_launch(module: &ir::Module, kernel: &ir::Kernel, warp_size: u32, counts: &Counts) -> Profile {
    let renamed = module.sources.iter().map(|(id, file)| (id, renamed_files(file))).collect();
    let mut builder =
        ProfileBuilder { module, counts, sources: BTreeMap::new(), renamed, branches: FxHashMap::default() };
    let kernels = vec![builder.kernel(kernel, warp_size)];
    let own = module.functions.iter().filter(|(_, function)| is_users(module, function.span));
    own.for_each(|(id, _)| builder.cover(id));
    let mut sources = Vec::new();
    builder.sources.into_values().for_each(|source| source.add_to(&mut sources));
    Profile { kernels, sources }
}

/// Coverage leaves out the headers of libraries, and code without lines.
fn is_users(module: &ir::Module, span: Span) -> bool {
    module.sources[span.file].kind == ir::SourceKind::User
}

impl ProfileBuilder<'_> {
    fn locate(&mut self, span: Span) -> (&mut SourceCoverage, ir::Position) {
        let file = &self.module.sources[span.file];
        let place = file.presumed(span.start..span.start);
        let renamed = || self.renamed.get(&span.file)?.get(place.file)?.as_deref();
        let (name, text, position) = match place.source.map(|source| &*source.text).or_else(renamed) {
            Some(text) => (place.file, text, place.start),
            None => (file.name.as_str(), &*file.text, file.position(span.start)),
        };
        let source = self.sources.entry((span.file, name)).or_insert_with(|| SourceCoverage {
            id: checksum(name, text),
            name: name.into(),
            text: text.into(),
            ..SourceCoverage::default()
        });
        (source, position)
    }

    fn work_items(&self, trace: TracePoint) -> u64 {
        self.counts.executions.get(&trace).map_or(0, |executions| executions.work_items)
    }

    fn line(&mut self, span: Span, work: WorkCounts) -> LineCounts {
        let (source, position) = self.locate(span);
        LineCounts { source: source.id, line: position.line, work }
    }

    fn kernel(&mut self, kernel: &ir::Kernel, warp_size: u32) -> KernelCounts {
        let (mut histogram, mut lines) = (BTreeMap::new(), Vec::new());
        for (trace, executions) in &self.counts.executions {
            let TracePoint::TracedBlock(traced) = trace else { continue };
            let count = executions.work_items;
            let issue = WorkCounts {
                active_lanes: count,
                issued_lanes: executions.issued_lanes,
                ..WorkCounts::default()
            };
            if let Some(span) = traced.statement(self.module) {
                self.line(span, issue.clone()).add_to(&mut lines);
            }
            for Operation { name, span, flops } in Operation::all_in(*traced, self.module) {
                merge_counts(&mut histogram, [(name.into_owned(), count)]);
                self.line(span, WorkCounts { operations: count, flops: flops * count, ..issue.clone() })
                    .add_to(&mut lines);
            }
        }
        for &(span, traffic) in &self.counts.traffic {
            self.line(span, WorkCounts { memory: vec![traffic], ..WorkCounts::default() }).add_to(&mut lines);
        }
        KernelCounts {
            name: kernel.name.clone(),
            source: self.locate(kernel.span).0.id,
            warp_size,
            launches: 1,
            work_items: self.work_items(TracePoint::Begin),
            histogram,
            lines,
        }
    }

    /// Records the coverage of all of a function's code, whether it ran or not.
    fn cover(&mut self, id: ir::FunctionId) {
        let module = self.module;
        let function = &module.functions[id];
        for (block_id, block) in function.blocks.iter() {
            for position in 0..=block.instructions.len() {
                let Some(traced) = TracedBlock::starting(module, id, block_id, position) else { continue };
                let count = self.work_items(TracePoint::TracedBlock(traced));
                if (block_id, position) == (ir::Function::ENTRY, 0) {
                    let (source, ir::Position { line, .. }) = self.locate(function.span);
                    let overload = (function.symbol != function.name).then(|| function.symbol.clone());
                    FunctionCoverage { name: function.name.clone(), overload, line, calls: count }
                        .add_to(&mut source.functions);
                    self.hit(function.span, count);
                }
                // A closing brace that every path returns before is not code that was missed.
                let operations = Operation::all_in(traced, module).filter(|it| it.name != Operation::RETURN);
                let spans = traced.statement(module).into_iter().chain(operations.map(|it| it.span));
                for span in spans.filter(|&span| is_users(module, span)) {
                    self.hit(span, count);
                }
            }
            if is_users(module, block.span) {
                self.cover_branch(id, block_id, block);
            }
        }
    }

    /// A line counts as often as its busiest part ran.
    fn hit(&mut self, span: Span, count: u64) {
        let (source, position) = self.locate(span);
        let hits = source.hits.entry(position.line).or_default();
        *hits = count.max(*hits);
    }

    fn cover_branch(&mut self, function: ir::FunctionId, id: ir::BlockId, block: &ir::Block) {
        let arms = block.terminator.successors().len() as u32;
        if arms > 1 {
            let taken = (0..arms).map(|arm| self.work_items(TracePoint::Arm(function, id, arm))).collect();
            let seen = self.branches.entry((block.span.file, block.span.start)).or_default();
            let number = std::mem::replace(seen, *seen + 1);
            let (source, ir::Position { line, column }) = self.locate(block.span);
            BranchCoverage { line, column, number, taken }.add_to(&mut source.branches);
        }
    }
}

/// The text of each file that `#line` names, as far as the source has it. A file has none if its lines
/// contradict each other, or if their numbers are too large to be true.
fn renamed_files(source: &ir::SourceFile) -> BTreeMap<&str, Option<String>> {
    const MAX_LINES: usize = 1 << 20;
    let mut files = BTreeMap::<_, Option<Vec<&str>>>::new();
    for (own, name, number) in source.renamed_lines() {
        let (text, number) = (source.line(own).unwrap_or_default(), number as usize);
        let directive = text.trim_start().strip_prefix('#').unwrap_or_default().trim_start();
        let is_line_directive = directive.starts_with("line") || directive.starts_with(char::is_numeric);
        if is_line_directive || text.trim().is_empty() {
            continue;
        }
        let file = files.entry(name).or_insert(Some(Vec::new()));
        let fits = |lines: &Vec<&str>| lines.get(number - 1).is_none_or(|it| it.is_empty() || *it == text);
        match file {
            Some(lines) if number <= MAX_LINES && name != source.name && fits(lines) => {
                lines.resize(lines.len().max(number), "");
                lines[number - 1] = text;
            }
            _ => *file = None,
        }
    }
    files.into_iter().map(|(name, lines)| (name, lines.map(|lines| lines.join("\n") + "\n"))).collect()
}

fn checksum(name: &str, text: &str) -> SourceId {
    let mut hasher = crc32fast::Hasher::new();
    [name, "\0", text].iter().for_each(|part| hasher.update(part.as_bytes()));
    hasher.finalize()
}
