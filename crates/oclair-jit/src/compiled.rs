//! Compiled code in executable memory. Its pages are never writable and executable at once.

use std::ops::Range;

use memmap2::{Mmap, MmapMut};

use crate::abi::{Address, Base, Region, Register, RegisterFiles, SCALAR_BYTES, Width};
use crate::exit::{Argument, Call, Exit};
use crate::frame::{Frame, FrameLayout, MAX_VECTOR_BYTES, Source, header};
use crate::kernel::Kernel;
use crate::lir::{Class, Label, Location, Op, Operand, allocate};
use crate::lower::{Shared, lower};
use crate::plan::Plan;
use crate::target::{self, Allocated, Target};

#[derive(Debug)]
pub struct CompiledCode {
    text: Mmap,
    entries: Vec<(usize, Entry)>,
    exits: Vec<Exit>,
    frame: FrameLayout,
}

/// A place where compiled code can start: its offset in the code.
#[derive(Clone, Copy, Debug)]
pub struct Entry(pub u32);

impl CompiledCode {
    /// `is_observed` has a flag for each access that must be left to the interpreter. Gives `None` if the code is
    /// too large to encode, or the system refuses executable pages.
    pub fn new(kernel: &Kernel, target: &'static Target, is_observed: &[bool]) -> Option<Self> {
        let plan = Plan::new(kernel, target, is_observed);
        let mut shared = Shared { labels: plan.fragments.len(), ..Shared::default() };
        let mut functions = (0..plan.fragments.len()).map(|number| {
            let function = lower(&plan, number, &mut shared);
            let locations = allocate(&function, plan.fragments[number].target.registers, &mut shared.frame);
            let allocated = (function, locations);
            locate_operands(&allocated, &mut shared.exits);
            allocated
        });
        let assembly = (target.assemble)(&mut functions)?;
        let Shared { mut exits, frame, .. } = shared;
        u32::try_from(assembly.bytes.len()).ok()?;
        for exit in &mut exits {
            if let Exit::Call(call) = exit {
                call.resume = assembly.offset_of(Label(call.resume))?;
            }
        }
        let mut entries = Vec::new();
        for (number, fragment) in plan.fragments.iter().enumerate() {
            if let Some(position) = plan.entry_of(fragment) {
                entries.push((position, Entry(assembly.offset_of(Label(number))? as u32)));
            }
        }
        let mut writable = MmapMut::map_anon(assembly.bytes.len()).ok()?;
        writable.copy_from_slice(&assembly.bytes);
        // x86-64 keeps its instruction cache coherent. A target such as AArch64 must flush it here.
        Some(Self { text: writable.make_exec().ok()?, entries, exits, frame })
    }

    /// The positions among the interpreter's instructions at which it can take over.
    pub fn entries(&self) -> &[(usize, Entry)] {
        &self.entries
    }

    /// A frame for one batch. `regions` has each region and its shadow, and `scalar` reads a register once the
    /// prologue has run.
    pub fn new_frame(
        &self,
        regions: impl Iterator<Item = [Region; 2]>,
        scalar: impl Fn(u32) -> u64,
    ) -> Frame {
        self.frame.frame(regions, scalar)
    }

    /// Runs until an exit.
    ///
    /// # Safety
    /// `entry` is one of this code's, or resumes the frame's latest call. The frame is from [`Self::new_frame`], and the
    /// memory of its regions is still there. Its header's active lanes are some of the batch's, and at least one. The
    /// files hold all the registers that the kernel names.
    #[inline(always)]
    pub unsafe fn run(&self, entry: Entry, frame: &mut Frame, files: RegisterFiles) -> &Exit {
        frame.header().masks = files.masks.expose_provenance() as u64;
        // SAFETY: an entry is a label in the text, and the caller vouches for the rest.
        &self.exits[unsafe { target::call(self.text.as_ptr().add(entry.0 as usize), frame.origin(), files) }]
    }
}

/// Notes where each call's operands are while the interpreter runs.
fn locate_operands((function, locations): &Allocated, exits: &mut [Exit]) {
    for instruction in &function.instructions {
        let Op::Call(number, _) = instruction.op else { continue };
        let Exit::Call(call) = &mut exits[number] else { continue };
        let source = |&operand: &Operand| match operand {
            Operand::Immediate(bits) => Source::Immediate(bits),
            Operand::Var(var) => {
                Source::At(match (locations[var.index()], function.variables[var.index()].class) {
                    (Location::Memory(address), _) => address,
                    (Location::Register(k), Class::Scalar) => {
                        header!(scalars).plus(usize::from(k) * SCALAR_BYTES)
                    }
                    (Location::Register(k), Class::Vector) => {
                        header!(vectors).plus(usize::from(k) * MAX_VECTOR_BYTES)
                    }
                    (Location::Register(_), Class::Mask) => unreachable!("truth values are passed as bits"),
                    (Location::None, _) => header!(lane),
                })
            }
        };
        call.operands = instruction.operands.iter().map(source).collect();
    }
}

/// A call that compiled code has just made, with the memory that it was running in.
pub struct Suspended<'a> {
    call: &'a Call,
    frame: *mut u8,
    files: RegisterFiles,
    lanes: Range<usize>,
}

impl<'a> Suspended<'a> {
    /// # Safety
    /// [`CompiledCode::run`] has just given this call for this frame and these files, and they outlive the result.
    pub unsafe fn new(call: &'a Call, frame: &mut Frame, files: RegisterFiles) -> Self {
        let first = if call.lanes == 0 { 0 } else { frame.header().lane as usize };
        Self { call, frame: frame.origin(), files, lanes: first..first + call.lanes }
    }

    pub fn resume(&self) -> Entry {
        Entry(self.call.resume as u32)
    }

    /// The vector's first lane, and a bit for each of its active ones. `None` stands for all the batch's.
    pub fn active_lanes(&self) -> Option<(usize, u32)> {
        (!self.lanes.is_empty()).then(|| (self.lanes.start, self.scalar(self.call.operands[0]) as u32))
    }

    fn pointer(&self, Address { base, offset, bytes_per_lane }: Address, files: RegisterFiles) -> *mut u8 {
        let base = match base {
            Base::Frame => self.frame,
            Base::Scalars => files.scalars,
            Base::Lanes => files.lanes,
        };
        base.wrapping_offset(offset as isize).wrapping_add(self.lanes.start * usize::from(bytes_per_lane))
    }

    fn read<T>(&self, address: Address, files: RegisterFiles) -> T {
        // SAFETY: compiled code reads the same, and the interpreter's second files are as large as its first.
        unsafe { self.pointer(address, files).cast::<T>().read_unaligned() }
    }

    fn write(&self, to: *mut u8, bytes: &[u8]) {
        // SAFETY: callers pass a part of a register or of the frame, which nothing else is using.
        unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    fn write_number(&self, to: *mut u8, width: Width, bits: u64) {
        match width {
            Width::Narrow => self.write(to, &(bits as u32).to_ne_bytes()),
            Width::Wide => self.write(to, &bits.to_ne_bytes()),
        }
    }

    fn scalar(&self, source: Source) -> u64 {
        match source {
            Source::Immediate(bits) => bits,
            Source::At(address) => self.read(address, self.files),
        }
    }

    /// Puts the instruction's operands in their registers.
    ///
    /// # Safety
    /// `to` is a second set of files, as large as the first.
    pub unsafe fn pass_arguments(&self, to: RegisterFiles) {
        let mut operands = &self.call.operands[1..];
        for &(register, argument) in &self.call.arguments {
            let count = if let Argument::Vectors { count, .. } = argument { count } else { 1 };
            let sources = operands.split_off(..count).unwrap_or_default();
            let first = || match argument {
                Argument::Affine { constant, .. } => self.scalar(sources[0]).wrapping_add(constant),
                _ => self.scalar(sources[0]),
            };
            match (register, argument) {
                (Register::Scalar(index), _) => {
                    self.write_number(self.pointer(Address::scalar(index), to), Width::Wide, first())
                }
                (Register::Mask(index), _) => {
                    let bits = match argument {
                        Argument::Affine { .. } => first().wrapping_neg(),
                        _ => first(),
                    };
                    let at = index as usize * crate::abi::MASK_BYTES + self.lanes.start / 8;
                    self.write(to.masks.wrapping_add(at), &bits.to_le_bytes()[..self.lanes.len() / 8]);
                }
                (Register::Splat(width, line), _) => {
                    let (start, bits) = (self.pointer(Address::splat(line), to), first());
                    (0..16).for_each(|lane| {
                        self.write_number(start.wrapping_add(lane * width.bytes()), width, bits)
                    });
                }
                (Register::Lanes(width, line), Argument::Affine { stride, .. }) => {
                    let (start, first) = (self.pointer(Address::lanes(width, line), to), first());
                    for lane in 0..self.lanes.len() {
                        let bits = first.wrapping_add(stride.wrapping_mul(lane as u64));
                        self.write_number(start.wrapping_add(lane * width.bytes()), width, bits);
                    }
                }
                (Register::Lanes(width, line), Argument::Vectors { bytes, .. }) => {
                    for (k, &source) in sources.iter().enumerate() {
                        let Source::At(address) = source else { continue };
                        let place = self.pointer(Address::lanes(width, line).plus(k * bytes), to);
                        // SAFETY: compiled code has the vector there, outside the second files.
                        unsafe { place.copy_from_nonoverlapping(self.pointer(address, self.files), bytes) }
                    }
                }
                (Register::Lanes(..), Argument::Bits) => unreachable!("truth values have mask registers"),
            }
        }
    }

    /// Puts the instruction's results where compiled code expects them.
    ///
    /// # Safety
    /// `from` is as for [`Self::pass_arguments`].
    pub unsafe fn take_results(&self, from: RegisterFiles) {
        let results = &self.call.results;
        let first = self.active_lanes().map_or(0, |(_, bits)| bits.trailing_zeros() as usize);
        let lanes = if results.is_uniform { first..first + 1 } else { 0..self.lanes.len() };
        for (slot, lane) in lanes.enumerate().filter(|_| !results.words.is_empty()) {
            let mut bytes = [0; 16 * size_of::<u64>() + size_of::<u64>()];
            for &(register, field) in &results.components {
                let bits: u64 = match register {
                    Register::Lanes(Width::Narrow, line) => {
                        self.read::<u32>(Address::lanes(Width::Narrow, line).plus(4 * lane), from).into()
                    }
                    Register::Lanes(width, line) => {
                        self.read(Address::lanes(width, line).plus(8 * lane), from)
                    }
                    Register::Scalar(index) => self.read(Address::scalar(index), from),
                    Register::Mask(_) | Register::Splat(..) => 0,
                };
                // Components come in order, so the zeros above one are overwritten by the next.
                bytes[field.at..][..8].copy_from_slice(&bits.to_le_bytes());
            }
            for &(address, field) in &results.words {
                let word = u64::from_le_bytes(std::array::from_fn(|k| bytes[field.at + k]));
                let to = self.pointer(address.plus(slot * field.width().bytes()), from);
                self.write_number(to, field.width(), word & u64::MAX >> (64 - 8 * field.size));
            }
        }
    }
}
