//! The interpreter's code for a kernel: instructions, and the side tables that they index.

use std::any::Any;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use oclair_ir::{AddressSpace, Arena, AtomicOp, Scalar};
use oclair_mir::analysis::{AccessInfo, DataDependence};
use oclair_mir::ssa::{
    Access, AccessKind, Addressing, CollectiveOp, Defect, Input, Object, Op, Region, RegionId, Site, SiteId,
    SubGroupOp, TracePoint, ValueKind,
};

use super::jit::JitCache;
use super::machine::Machine;
use super::mask::{CHUNK, CHUNKS, Mask};
use super::registers::{Operand, Register, RegisterCounts};
use super::schedule::Schedule;
use super::specialisation::{BatchLayout, SpecialisationKey};

/// Runs one instruction, at position `pc`, and returns the position of the next.
///
/// # Safety
/// The processor has the vector instructions that the handler was chosen for.
pub type Handler = unsafe fn(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize;

/// One handler, compiled for each set of vector instructions.
#[derive(Clone, Copy, Debug)]
pub struct Variants {
    pub portable: Handler,
    pub avx2: Handler,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub handler: Handler,
    /// For a branch, where to go if its condition is false.
    pub result: u32,
    pub operands: [u32; 3],
    pub chunk_masks: [u8; 3],
    /// A jump's target, or an index into one of the code's tables.
    pub detail: u32,
}

impl Instruction {
    pub fn new(handler: Handler, result: Register, operands: &[Register]) -> Self {
        let operands = [0, 1, 2].map(|position| operands.get(position).copied().unwrap_or_default());
        Self {
            handler,
            result: result.index,
            operands: operands.map(|it| it.index),
            chunk_masks: operands.map(|it| it.chunk_mask),
            detail: 0,
        }
    }

    #[inline(always)]
    pub fn operand(&self, position: usize) -> Register {
        Register { index: self.operands[position], chunk_mask: self.chunk_masks[position] }
    }

    #[inline(always)]
    pub fn target(&self) -> Register {
        Register { index: self.result, chunk_mask: u8::MAX }
    }
}

/// The code for launches of one [`SpecialisationKey`]. The prologue starts at position 0.
#[derive(Debug)]
pub struct Code {
    pub key: SpecialisationKey,
    pub layout: BatchLayout,
    pub instructions: Vec<Instruction>,
    pub jit_cache: JitCache,
    /// Where each work-item starts.
    pub start: usize,
    pub registers: RegisterCounts,
    /// What scalar registers hold before the prologue. The inputs, which are few, come first.
    pub presets: Vec<(u32, Preset)>,
    pub regions: Vec<RegionCode>,
    pub private_bytes: u64,
    pub uses_local_memory: bool,
    pub may_spin: bool,
    pub schedule: Schedule,
    /// Whether work-items pause at each statement, for the debugger.
    pub is_stepped: bool,
    pub sites: Arena<Site>,
    /// For each batch of a full pack, the lanes that hold work-items.
    pub occupied_lanes: Vec<Mask>,
    /// Which of its pack's groups each lane is in.
    pub lane_groups: [[u32; CHUNK]; CHUNKS],

    pub accesses: Vec<AccessCode>,
    pub checks: Vec<CheckCode>,
    pub fences: Vec<FenceCode>,
    /// The position of the last instruction of each loop, and its place in the source.
    pub loops: Vec<(usize, Option<SiteId>)>,
    pub collectives: Vec<CollectiveCode>,
    pub sub_group_operations: Vec<SubGroupCode>,
    pub printfs: Vec<PrintfCode>,
    pub queries: Vec<QueryCode>,
    /// The place and the condition of each marked statement.
    pub statements: Vec<(SiteId, Operand)>,
    pub traces: Vec<TracePoint>,
    /// Computed when a launch first has several findings, for root-cause analysis.
    pub dependence: OnceLock<DataDependence>,
    /// What checkers keep for later launches.
    pub memos: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
    /// The nanoseconds that a pack took in the latest run of several, or zero.
    pub pack_time: AtomicU64,
}

impl Code {
    /// Whether the batches of a pack run one after another to their ends, and so can use the same private memory.
    pub fn is_sequential(&self) -> bool {
        self.collectives.is_empty()
            && self.sub_group_operations.is_empty()
            && !self.may_spin
            && self.schedule.yield_points.is_empty()
            && !self.is_stepped
    }

    pub fn private_bytes_per_pack(&self) -> u64 {
        let batches = if self.is_sequential() { 1 } else { self.layout.batches_per_pack };
        self.private_bytes * (self.layout.lanes * batches) as u64
    }

    pub fn shadows_parameter(&self, position: usize) -> bool {
        self.regions
            .iter()
            .any(|it| it.region.is_shadowed && it.region.object == Object::Parameter(position as u32))
    }

    pub fn new(
        key: SpecialisationKey,
        layout: BatchLayout,
        schedule: Schedule,
        registers: RegisterCounts,
        regions: Vec<RegionCode>,
        private_bytes: u64,
        sites: Arena<Site>,
    ) -> Self {
        let group_of = |lane: usize| layout.locate(0, lane).0.min(layout.groups_per_pack - 1) as u32;
        Self {
            key,
            layout,
            instructions: Vec::new(),
            jit_cache: JitCache::default(),
            start: 0,
            registers,
            presets: Vec::new(),
            uses_local_memory: regions.iter().any(|it| it.region.space == AddressSpace::Local),
            regions,
            private_bytes,
            may_spin: false,
            schedule,
            is_stepped: false,
            sites,
            occupied_lanes: (0..layout.batches_per_pack).map(|batch| layout.occupied_lanes(batch)).collect(),
            lane_groups: std::array::from_fn(|chunk| {
                std::array::from_fn(|lane| group_of(chunk * CHUNK + lane))
            }),
            accesses: Vec::new(),
            checks: Vec::new(),
            fences: Vec::new(),
            loops: Vec::new(),
            collectives: Vec::new(),
            sub_group_operations: Vec::new(),
            printfs: Vec::new(),
            queries: Vec::new(),
            statements: Vec::new(),
            traces: Vec::new(),
            dependence: OnceLock::new(),
            memos: Mutex::default(),
            pack_time: 0.into(),
        }
    }
}

/// The initial value of a scalar register: a constant, or an input of the launch.
#[derive(Clone, Copy, Debug)]
pub enum Preset {
    Bits(u64),
    Input(Input),
}

#[derive(Clone, Copy, Debug)]
pub struct RegionCode {
    pub id: RegionId,
    pub region: Region,
    /// Its size, unless the launch gives that.
    pub size: u64,
    /// For a private region, where it starts in a work-item's private memory.
    pub private_start: u64,
    pub shadow_start: u64,
}

#[derive(Debug)]
pub struct AccessCode {
    /// Its position among the accesses of the code.
    pub index: usize,
    pub access: Access,
    /// Whether it is made lane by lane, and not once for all.
    pub is_varying: bool,
    pub info: AccessInfo,
    pub action: Action,
    pub region: Operand,
    pub offset: AddressCode,
    /// Whether the access leaves the member array or row that its pointer came from, if it may.
    pub leaves_subobject: Option<Operand>,
    pub subobject: Operand,
    pub subobject_offset: AddressCode,
    /// The components that a store writes, or that a load's users want.
    pub components: Vec<AccessComponent>,
}

impl AccessCode {
    /// Whether the kernel's source makes this access, and not the instrumentation.
    pub fn is_in_source(&self) -> bool {
        !matches!(self.access.kind, AccessKind::Shadow | AccessKind::Rewrite | AccessKind::Speculated)
    }

    /// Whether only the engine needs it, so that it is never a fault and no checker sees it.
    #[inline(always)]
    pub fn is_internal(&self) -> bool {
        match self.access.kind {
            AccessKind::Rewrite => matches!(self.action, Action::Load),
            kind => matches!(kind, AccessKind::Shadow | AccessKind::Speculated),
        }
    }

    #[inline(always)]
    pub fn operand_of(&self, component: &AccessComponent) -> Operand {
        if self.is_varying {
            Operand::Lanes(ValueKind::of_size(self.access.size), component.register)
        } else {
            Operand::Scalar(component.register.index)
        }
    }
}

#[derive(Debug)]
pub enum Action {
    Load,
    Store,
    Atomic(Box<AtomicCode>),
}

impl Action {
    #[inline(always)]
    pub fn reads(&self) -> bool {
        !matches!(self, Action::Store) && !self.is(AtomicOp::Store)
    }

    #[inline(always)]
    pub fn writes(&self) -> bool {
        !matches!(self, Action::Load) && !self.is(AtomicOp::Load)
    }

    #[inline(always)]
    fn is(&self, op: AtomicOp) -> bool {
        matches!(self, Action::Atomic(atomic) if atomic.op == op)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct AccessComponent {
    /// Bytes from the start of the access.
    pub at: u32,
    pub register: Register,
}

#[derive(Debug)]
pub struct AtomicCode {
    pub op: AtomicOp,
    pub ty: Scalar,
    pub operands: Vec<Operand>,
    pub result: Operand,
    /// A [`memory_order`](oclair_ir::memory_order); see also [`FAILURE_ORDER_SHIFT`](oclair_mir::ssa::FAILURE_ORDER_SHIFT).
    pub order: MaybeConstant,
    pub scope: MaybeConstant,
}

#[derive(Debug)]
pub struct FenceCode {
    pub flags: MaybeConstant,
    pub order: MaybeConstant,
    pub scope: MaybeConstant,
}

/// An operand of 32 bits that is nearly always a constant.
#[derive(Clone, Copy, Debug)]
pub struct MaybeConstant {
    pub operand: Operand,
    pub constant: Option<u32>,
}

/// An [`Op::Address`], with a signed index made unsigned: `base + constant + (index + bias + flip) * scale`.
#[derive(Clone, Copy, Debug)]
pub struct AddressCode {
    pub base: u32,
    pub constant: u64,
    pub index: Operand,
    /// Whether the index has 64 bits. Otherwise its sum with the bias wraps at 32.
    pub is_wide: bool,
    pub bias: u32,
    /// The sign bit if the index is signed, or else zero. Adding it makes the index unsigned.
    pub flip: u32,
    pub scale: u64,
    /// The known trailing zero bits of the index's term.
    pub zeros: u8,
}

impl AddressCode {
    pub fn new(addressing: Addressing, base: u32, index: Operand, is_wide: bool, bias: u32) -> Self {
        let Addressing { constant, scale, is_signed, zeros } = addressing;
        let flip = u32::from(is_signed) << 31;
        Self {
            base,
            constant: constant.wrapping_sub(scale.wrapping_mul(flip.into())),
            index,
            is_wide,
            bias,
            flip,
            scale,
            zeros,
        }
    }
}

#[derive(Debug)]
pub struct CheckCode {
    pub defect: Defect,
    pub site: SiteId,
    pub condition: Operand,
    pub details: Vec<Operand>,
}

#[derive(Debug)]
pub struct CollectiveCode {
    /// Its index among the code's collectives: barriers, group copies and waits.
    pub index: usize,
    /// The address spaces that it orders, if that is known.
    pub flags: Option<u32>,
    pub op: CollectiveOp,
    pub site: SiteId,
    pub operands: Vec<Operand>,
}

#[derive(Debug)]
pub struct SubGroupCode {
    pub op: SubGroupOp,
    pub operands: Vec<Operand>,
    pub result: Option<Operand>,
}

#[derive(Debug)]
pub struct PrintfCode {
    pub shapes: Vec<(Scalar, u8)>,
    pub operands: Vec<Operand>,
    pub result: Operand,
}

/// An operation that is too rare, or too often hoisted, to need a loop of its own.
#[derive(Debug)]
pub struct QueryCode {
    pub op: Op,
    pub operand: Option<Operand>,
    pub result: Operand,
}
