//! Finds the values and the regions that can ever hold something uninitialised.

use oclair_ir::AddressSpace;

use rustc_hash::FxHashMap;

use crate::Specialisation;
use crate::analysis::PointsTo;
use crate::analysis::sparse::{DENSE_PASSES, settle};
use crate::scalar::Intrinsic;
use crate::ssa::*;

/// How uninitialised a value can be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Clean,
    /// It is either initialised, or uninitialised in a way that is reported if it is stored to global memory.
    Whole,
    /// It may be partly uninitialised, or a plain copy of uninitialised memory.
    Any,
}

/// The regions that a value can be uninitialised from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origins {
    #[default]
    None,
    One(RegionId),
    Several,
}

impl Origins {
    fn join(self, other: Origins) -> Origins {
        match (self, other) {
            (Origins::None, only) | (only, Origins::None) => only,
            _ if self == other => self,
            _ => Origins::Several,
        }
    }
}

pub struct Taint {
    pub levels: SideTable<Node, Level>,
    /// Whether a value can be the result of arithmetic on something uninitialised.
    pub is_computed: SideTable<Node, bool>,
    origins: SideTable<Node, Origins>,
    points_to: PointsTo,
}

/// Operations that pass on only some of the uninitialised bits of their operands.
pub fn is_bitwise(mir: &Mir, node: NodeId) -> bool {
    use Primitive::*;
    match mir[node].op {
        _ if mir[node].kind == ValueKind::Bool => false,
        Op::Primitive(
            And | Or | Xor | Shl | SignedShr | UnsignedShr | SignExtend | ZeroExtend | Truncate,
        ) => true,
        _ => mir.as_with_constant(node, Mul).is_some_and(|(_, factor)| factor.is_power_of_two()),
    }
}

impl Taint {
    /// Also marks the regions that need a shadow.
    pub fn of(mir: &mut Mir, cfg: &Cfg, spec: &Specialisation) -> Taint {
        for region in mir.regions.values_mut() {
            region.is_shadowed = match region.object {
                Object::Scratch(_) => false,
                _ if region.space == AddressSpace::Local => true,
                Object::Parameter(position) => spec.may_be_uninit(position),
                // It stands for the buffers that have no region until the kernel is launched.
                Object::Invalid => spec.has_uninit_indirect_buffers,
                _ => false,
            };
        }
        let mut taint = Taint {
            levels: SideTable::default(),
            is_computed: SideTable::default(),
            origins: SideTable::default(),
            points_to: PointsTo::default(),
        };
        // An origin is a region's number, so a variable in a register gets an empty region to name it.
        let mut names = FxHashMap::default();
        for &id in &mir.blocks[Mir::PROLOGUE].nodes {
            if let Op::Uninit(object) = mir.nodes[id].op {
                let name = || mir.regions.push(Region::new(object, AddressSpace::Private));
                taint.origins[id] = Origins::One(*names.entry(object).or_insert_with(name));
            }
        }
        let mut passes = 0;
        while taint.propagate(mir, cfg) {
            passes += 1;
            if passes >= DENSE_PASSES {
                settle(mir, cfg, |id, position| taint.update(mir, cfg, id, position));
            }
        }
        taint
    }

    /// The only region that a value can be uninitialised from, which then need not be tracked as the kernel
    /// runs.
    pub fn sole_origin(&self, node: NodeId) -> Option<RegionId> {
        if let Origins::One(region) = self.origins[node] { Some(region) } else { None }
    }

    /// The regions that an access can touch.
    pub fn targets(&mut self, mir: &Mir, cfg: &Cfg, access: NodeId) -> Vec<RegionId> {
        let targets = self.points_to.of(mir, cfg, mir[access].operands[access_operand::REGION]);
        targets.as_ref().map_or_else(|| mir.regions.ids().collect(), |targets| targets.to_vec())
    }

    pub fn touches_shadow(&mut self, mir: &Mir, cfg: &Cfg, access: NodeId) -> bool {
        self.targets(mir, cfg, access).into_iter().any(|region| mir.regions[region].is_shadowed)
    }

    fn highest(&self, nodes: impl IntoIterator<Item = NodeId>) -> Level {
        nodes.into_iter().map(|node| self.levels[node]).max().unwrap_or_default()
    }

    fn propagate(&mut self, mir: &mut Mir, cfg: &Cfg) -> bool {
        let mut changed = false;
        for &block in &cfg.order {
            for (position, &parameter) in mir.blocks[block].parameters.iter().enumerate() {
                changed |= self.update(mir, cfg, parameter, Some(position));
            }
            for id in mir.blocks[block].nodes.clone() {
                changed |= self.shadow_targets(mir, cfg, id);
                changed |= self.update(mir, cfg, id, None);
            }
        }
        changed
    }

    fn all_origins(&self, nodes: impl IntoIterator<Item = NodeId>) -> Origins {
        nodes.into_iter().map(|node| self.origins[node]).fold(Origins::None, Origins::join)
    }

    /// Judges a node, or the parameter at a position, and says whether anything changed.
    fn update(&mut self, mir: &Mir, cfg: &Cfg, node: NodeId, position: Option<usize>) -> bool {
        let (level, origins) = match position.map(|it| mir.passed_to(cfg, mir[node].block, it)) {
            Some(passed) => (self.highest(passed.clone()), self.all_origins(passed)),
            None => self.taint(mir, cfg, node),
        };
        let is_computed = match position {
            Some(position) => mir.passed_to(cfg, mir[node].block, position).any(|it| self.is_computed[it]),
            None if level == Level::Clean => false,
            None => match mir[node].op {
                Op::Uninit(_) | Op::Load(_) | Op::Atomic(..) => false,
                Op::Component(_) | Op::Primitive(Primitive::Select) | Op::SubGroup(SubGroupOp::Shuffle) => {
                    mir[node].operands.iter().any(|&it| self.is_computed[it])
                }
                // Masking and shifting one value only moves its bits.
                _ if is_bitwise(mir, node) => {
                    let tainted = mir[node].operands.iter().filter(|&&it| self.levels[it] != Level::Clean);
                    tainted.clone().count() > 1 || tainted.into_iter().any(|&it| self.is_computed[it])
                }
                _ => true,
            },
        };
        let before = (
            std::mem::replace(&mut self.levels[node], level),
            std::mem::replace(&mut self.origins[node], origins),
            std::mem::replace(&mut self.is_computed[node], is_computed),
        );
        before != (level, origins, is_computed)
    }

    fn taint(&mut self, mir: &Mir, cfg: &Cfg, id: NodeId) -> (Level, Origins) {
        let operands = mir[id].operands.iter().copied();
        let (highest, origins) = (self.highest(operands.clone()), self.all_origins(operands));
        match mir[id].op {
            Op::Uninit(_) => (Level::Whole, self.origins[id]),
            Op::Load(_) | Op::Atomic(..) if self.touches_shadow(mir, cfg, id) => {
                let shadowed =
                    self.targets(mir, cfg, id).into_iter().filter(|&region| mir.regions[region].is_shadowed);
                let origins =
                    |region| if region == Mir::INVALID { Origins::Several } else { Origins::One(region) };
                (Level::Any, shadowed.map(origins).fold(Origins::None, Origins::join))
            }
            Op::Intrinsic(Intrinsic::Freeze | Intrinsic::FreezeBits) => (Level::Clean, Origins::None),
            Op::Component(_) | Op::Primitive(Primitive::Select) | Op::SubGroup(SubGroupOp::Shuffle) => {
                (highest, origins)
            }
            Op::SubGroup(SubGroupOp::Ballot(_)) if highest != Level::Clean => (Level::Any, origins),
            Op::SubGroup(_) => (highest.min(Level::Whole), origins),
            _ if highest != Level::Clean && is_bitwise(mir, id) => (Level::Any, origins),
            op if op.is_pure() => (highest.min(Level::Whole), origins),
            _ => (Level::Clean, Origins::None),
        }
    }

    /// Gives a shadow to the regions that a node can make uninitialised, and says whether any had none.
    fn shadow_targets(&mut self, mir: &mut Mir, cfg: &Cfg, id: NodeId) -> bool {
        let stored = self.highest(mir[id].operands.iter().skip(access_operand::LEN).copied());
        let is_always_reported = match mir[id].op {
            Op::Declare => false,
            Op::Store(access) if stored != Level::Clean => {
                stored == Level::Whole && access.count == 1 && access.kind == AccessKind::Plain
            }
            Op::Atomic(..) if stored != Level::Clean => true,
            _ => return false,
        };
        let mut changed = false;
        for target in self.targets(mir, cfg, id) {
            let region = &mut mir.regions[target];
            let can_hold = match (region.space, region.object) {
                (AddressSpace::Private, _) => region.ty.is_some(),
                (_, Object::Scratch(_)) => true,
                (AddressSpace::Global, Object::Parameter(_)) => !is_always_reported,
                _ => false,
            };
            changed |= can_hold && !std::mem::replace(&mut region.is_shadowed, true);
        }
        changed
    }
}
