//! Compiled code in executable memory. Its pages are never writable and executable at once.

use memmap2::{Mmap, MmapMut};

use crate::abi::Pointers;
use crate::bytecode::Program;
use crate::frame::Frame;
use crate::lir::SideExit;
use crate::lower::lower;
use crate::target::{self, Target};

#[derive(Debug)]
pub struct CompiledCode {
    text: Mmap,
    vector_lanes: usize,
    entries: Vec<(usize, Entry)>,
    exits: Vec<(SideExit, Entry)>,
    frame: Frame,
}

/// A place where compiled code can start: its offset in the code.
#[derive(Clone, Copy, Debug)]
pub struct Entry(pub u32);

/// How compiled code has returned.
pub struct Exited<'a> {
    pub exit: &'a SideExit,
    /// Where to enter again, for the exits after which compiled code resumes.
    pub resume: Entry,
    /// For [`SideExit::FinishLoop`]: the lanes below this are done, and the others untouched.
    pub first_unfinished_lane: usize,
}

impl CompiledCode {
    /// Gives `None` if this processor has no target, the code is too large to encode, or the system refuses
    /// executable pages.
    pub fn new(program: &Program<'_>) -> Option<Self> {
        let target = Target::host()?;
        let function = lower(program, target);
        let assembly = (target.assemble)(&function)?;
        let entry = |label| Some(Entry(assembly.offset_of(label)?.try_into().ok()?));
        let entries = function.entries.iter().map(|&(position, label)| Some((position, entry(label)?)));
        let exits = function
            .exits
            .into_iter()
            .map(|(exit, resume)| Some((exit, resume.map_or(Some(Entry(0)), entry)?)));
        let mut writable = MmapMut::map_anon(assembly.bytes.len()).ok()?;
        writable.copy_from_slice(&assembly.bytes);
        // x86-64 keeps its instruction cache coherent. A target such as AArch64 must flush it here.
        Some(Self {
            text: writable.make_exec().ok()?,
            vector_lanes: target.vector_lanes,
            entries: entries.collect::<Option<_>>()?,
            exits: exits.collect::<Option<_>>()?,
            frame: function.frame.frame(),
        })
    }

    /// The positions in the bytecode at which it can take over.
    pub fn entries(&self) -> &[(usize, Entry)] {
        &self.entries
    }

    /// A frame for one batch.
    pub fn new_frame(&self) -> Frame {
        self.frame.clone()
    }

    /// Runs until a side exit.
    ///
    /// # Safety
    /// `entry` is one of this code's. The pointers lead to a frame from [`Self::new_frame`], and to a state and
    /// registers that hold all that the program names, laid out as [`crate::abi`] says. The memory that each window of
    /// the frame was last refreshed with is still there.
    #[inline(always)]
    pub unsafe fn run(&self, entry: Entry, pointers: Pointers) -> Exited<'_> {
        // SAFETY: an entry is a label in the text, and the caller vouches for the rest.
        let (exit, vector) = unsafe { target::call(self.text.as_ptr().add(entry.0 as usize), pointers) };
        let (exit, resume) = &self.exits[exit as usize];
        Exited { exit, resume: *resume, first_unfinished_lane: vector as usize * self.vector_lanes }
    }
}
