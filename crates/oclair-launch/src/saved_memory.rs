//! Undoes the writes of a launch, so that it can run again.

use oclair_mir::ssa::AccessKind;
use oclair_sim::interpreter::run::Run;
use oclair_sim::memory::OutOfMemory;
use oclair_sim::memory::raw::{Block, Bytes};
use rustc_hash::FxHashSet;

/// A copy of the global memory that a launch can write, and of its shadow.
pub struct SavedMemory<'a>(Vec<(Bytes<'a>, Block)>);

impl<'a> SavedMemory<'a> {
    const PAGE: usize = 4096;

    /// What the runs can write, except outside a sub-buffer.
    pub fn writable(runs: &[Run<'a>]) -> Vec<Bytes<'a>> {
        let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
        for run in runs {
            for code in run.code.accesses.iter().filter(|code| code.action.writes()) {
                let is_target =
                    |number: &u32| code.info.targets.as_ref().is_none_or(|it| it.contains(number));
                let targets = (0..run.regions.all().len() as u32).filter(is_target);
                let bytes = targets
                    .filter_map(|it| run.regions.shared_bytes(it, code.access.kind == AccessKind::Shadow));
                all.extend(bytes.filter(|it| seen.insert((it.host_pointer(), it.len()))));
            }
        }
        all
    }

    pub fn of(writable: Vec<Bytes<'a>>) -> Result<Self, OutOfMemory> {
        let save = |bytes: Bytes<'a>| {
            let copy = Block::zeroed(bytes.len() as u64)?;
            copy.bytes().copy_from(bytes);
            Ok((bytes, copy))
        };
        writable.into_iter().map(save).collect::<Result<_, _>>().map(Self)
    }

    /// Writes only the pages that have changed, since the host's own memory need not be writable.
    pub fn restore(self) {
        let (mut now, mut before) = ([0; Self::PAGE], [0; Self::PAGE]);
        for (bytes, copy) in self.0 {
            for start in (0..bytes.len()).step_by(Self::PAGE) {
                let size = Self::PAGE.min(bytes.len() - start);
                let (now, before) = (&mut now[..size], &mut before[..size]);
                bytes.after(start).read(now);
                copy.bytes().after(start).read(before);
                if now != before {
                    bytes.after(start).write(before);
                }
            }
        }
    }
}
