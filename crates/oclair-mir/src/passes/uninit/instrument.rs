//! Adds the shadows to MIR, with the accesses that keep them in memory and the checks that use them.

use oclair_ir::{AddressSpace, AtomicOp};
use rustc_hash::FxHashMap;

use super::rules::Shadow;
use super::taint::{Level, Taint};
use crate::Specialisation;
use crate::scalar::Intrinsic;
use crate::ssa::Primitive::*;
use crate::ssa::*;

/// Takes MIR in SSA form. Afterwards it has no [`Op::BranchUse`], and an [`Op::Uninit`] is a plain zero.
pub fn instrument(mir: &mut Mir, cfg: &Cfg, spec: &Specialisation) {
    let taint = Taint::of(mir, cfg, spec);
    let builder = Builder { mir: std::mem::take(mir), block: Mir::PROLOGUE };
    let mut pass = Instrumenter {
        builder,
        cfg,
        taint,
        shadows: FxHashMap::default(),
        shadow_loads: FxHashMap::default(),
        aliases: Aliases::default(),
    };
    for id in pass.builder.mir.blocks[Mir::PROLOGUE].nodes.clone() {
        if let Node { op: Op::Uninit(_), kind, .. } = pass.builder.mir[id] {
            let [yes, no] = [true, false].map(|value| pass.builder.boolean(value));
            let (bits, origin) = (pass.builder.mir.constant(kind, u64::MAX), pass.origin_of(id));
            pass.shadows.insert(id, Shadow { any: yes, bits, origin, is_whole: yes, is_copy: no });
            pass.aliases.insert(id, pass.builder.mir.constant(kind, 0));
        }
    }
    let parameters = |mir: &Mir, block: BlockId| mir.blocks[block].parameters.clone();
    let tainted: Vec<Vec<_>> = pass
        .builder
        .mir
        .blocks
        .ids()
        .map(|block| {
            parameters(&pass.builder.mir, block)
                .into_iter()
                .enumerate()
                .filter(|&(_, parameter)| pass.taint.levels[parameter] != Level::Clean)
                .collect()
        })
        .collect();
    for &block in &cfg.order[1..] {
        pass.builder.block = block;
        for &(_, parameter) in &tainted[block.index()] {
            let fields = Shadow::kinds(pass.builder.mir[parameter].kind)
                .map(|kind| pass.builder.mir.add_parameter(block, kind));
            pass.remember(parameter, Shadow::from_fields(fields));
        }
        std::mem::take(&mut pass.builder.mir.blocks[block].nodes)
            .into_iter()
            .for_each(|node| pass.node(node));
        if let Terminator::Jump(target, mut arguments) = pass.builder.mir.blocks[block].terminator.clone() {
            for &(position, parameter) in &tainted[target.index()] {
                arguments.extend(pass.passed(arguments[position], parameter).fields());
            }
            pass.builder.mir.blocks[block].terminator = Terminator::Jump(target, arguments);
        }
    }
    *mir = pass.builder.mir;
    cfg.order.iter().for_each(|&block| mir.replace_operands(block, |operand| pass.aliases.resolve(operand)));
}

struct Instrumenter<'a> {
    builder: Builder,
    cfg: &'a Cfg,
    taint: Taint,
    shadows: FxHashMap<NodeId, Shadow>,
    /// For each load that can give something uninitialised, the shadow of each component.
    shadow_loads: FxHashMap<NodeId, Vec<Shadow>>,
    /// What replaces the nodes that only served this checker.
    aliases: Aliases,
}

impl Instrumenter<'_> {
    /// The sole origin of a value, or else any.
    fn origin_of(&mut self, value: NodeId) -> NodeId {
        self.builder
            .mir
            .leaf(Op::Region(self.taint.sole_origin(value).unwrap_or(Mir::NULL)), ValueKind::Bits32)
    }

    fn remember(&mut self, value: NodeId, shadow: Shadow) {
        let origin =
            if self.taint.sole_origin(value).is_some() { self.origin_of(value) } else { shadow.origin };
        self.shadows.insert(value, Shadow { origin, ..shadow });
    }

    /// The shadow that a jump passes along with a value.
    fn passed(&mut self, value: NodeId, parameter: NodeId) -> Shadow {
        if let Some(&shadow) = self.shadows.get(&value) {
            return shadow;
        }
        let kind = self.builder.mir[parameter].kind;
        let origin = self.origin_of(parameter);
        self.builder.clean_shadow(kind, origin)
    }

    fn node(&mut self, id: NodeId) {
        let Node { op, operands, .. } = self.builder.mir[id].clone();
        let operand_shadows: Vec<_> =
            operands.iter().map(|operand| self.shadows.get(operand).copied()).collect();
        match (op, &operand_shadows[..]) {
            (Op::BranchUse(site), [condition, _]) => {
                if let Some(condition) = condition {
                    let is_reported = self.builder.apply(And, &[condition.any, operands[1]]);
                    self.check(Defect::UninitBranch, site, &[is_reported, condition.origin]);
                }
                return;
            }
            (Op::Intrinsic(Intrinsic::Freeze | Intrinsic::FreezeBits), _) => {
                return self.aliases.insert(id, operands[0]);
            }
            (Op::Component(k), _) => {
                if let Some(shadows) = self.shadow_loads.get(&operands[0]) {
                    self.remember(id, shadows[usize::from(k)]);
                }
            }
            (Op::Declare, _) if !self.taint.touches_shadow(&self.builder.mir, self.cfg, id) => return,
            // A divisor that is uninitialised only happens to be zero.
            (Op::Check(..), [Some(condition), ..]) => {
                let is_known = self.builder.invert(condition.any);
                self.builder.mir.nodes[id].operands[0] = self.builder.apply(And, &[operands[0], is_known]);
            }
            _ => {}
        }
        if let Some(access) = op.access() {
            self.access(id, access, &operands, &operand_shadows);
        }
        self.builder.mir.blocks[self.builder.block].nodes.push(id);
        if operand_shadows.iter().any(Option::is_some) {
            let shadow = match op {
                Op::SubGroup(op) => self.builder.shadow_across_lanes(id, op, &operand_shadows),
                _ if op.is_pure() => self.builder.shadow_of(id, &operand_shadows),
                _ => return,
            };
            self.remember(id, shadow);
        }
    }

    fn check(&mut self, defect: Defect, site: SiteId, operands: &[NodeId]) {
        self.builder.node(Op::Check(defect, site), ValueKind::Void, operands);
    }

    /// Everything goes before the access itself, since the components of a load must follow it directly.
    fn access(
        &mut self,
        id: NodeId,
        access: Access,
        operands: &[NodeId],
        operand_shadows: &[Option<Shadow>],
    ) {
        let address: Vec<_> =
            operand_shadows[..=access_operand::OFFSET].iter().rev().flatten().copied().collect();
        if !address.is_empty() {
            let (any, origin) = self.builder.merge(&address);
            self.check(Defect::UninitAddress, access.site, &[any, origin]);
        }
        let is_shadowed = self.taint.touches_shadow(&self.builder.mir, self.cfg, id);
        let stored = &operand_shadows[access_operand::LEN..];
        match self.builder.mir[id].op {
            Op::Load(_) if is_shadowed => {
                let shadows = self.load_shadow(access, operands);
                self.shadow_loads.insert(id, shadows);
            }
            Op::Store(_) => self.store(access, operands, stored, is_shadowed),
            Op::Atomic(_, op, _) => self.atomic(id, access, op, operands, stored, is_shadowed),
            _ => {}
        }
    }

    fn shadow_access(
        &mut self,
        op: fn(Access) -> Op,
        access: Access,
        operands: &[NodeId],
        values: &[NodeId],
    ) -> NodeId {
        let (no, zero) = (self.builder.boolean(false), self.builder.mir.constant(ValueKind::Bits64, 0));
        let operands =
            [&[operands[access_operand::REGION], operands[access_operand::OFFSET], no, zero, zero], values]
                .concat();
        self.builder.node(
            op(Access { kind: AccessKind::Shadow, align: 1, ..access }),
            ValueKind::Void,
            &operands,
        )
    }

    fn load_shadow(&mut self, access: Access, operands: &[NodeId]) -> Vec<Shadow> {
        let (load, origin) =
            (self.shadow_access(Op::Load, access, operands, &[]), operands[access_operand::REGION]);
        let components: Vec<_> = (0..access.count)
            .map(|k| self.builder.node(Op::Component(k), ValueKind::of_size(access.size), &[load]))
            .collect();
        let [global, constant] = [AddressSpace::Global, AddressSpace::Constant]
            .map(|space| self.builder.node(Op::RegionIsIn(space), ValueKind::Bool, &[origin]));
        let is_copy = self.builder.apply(Or, &[global, constant]);
        let shadow = |bits| {
            let is_whole = self.builder.is_uninit_in_every_byte(bits, access.size);
            Shadow { any: self.builder.apply_with(NotEqual, bits, 0), bits, origin, is_whole, is_copy }
        };
        components.into_iter().map(shadow).collect()
    }

    fn store(&mut self, access: Access, operands: &[NodeId], stored: &[Option<Shadow>], is_shadowed: bool) {
        let (region, zero) =
            (operands[access_operand::REGION], self.builder.mir.constant(ValueKind::of_size(access.size), 0));
        let tainted: Vec<_> = stored.iter().flatten().copied().collect();
        let mut bits: Vec<_> =
            stored.iter().map(|shadow| shadow.map_or(zero, |shadow| shadow.bits)).collect();
        if !tainted.is_empty() {
            let (mut is_propagated, origin) = self.builder.merge(&tainted);
            let values = &operands[access_operand::LEN..];
            // The value of an atomic's update is only a stand-in, which has no taint.
            let computes = |at: usize| {
                let value = values[at];
                self.taint.is_computed[value]
                    || stored[at].is_some() && self.taint.levels[value] == Level::Clean
            };
            let is_computed = (0..stored.len()).any(computes);
            // A vector's spare components are its last, so a result in its first is meant to be used.
            let judged = if computes(0) { 1 } else { stored.len() };
            if stored[..judged].iter().all(Option::is_some)
                && matches!(access.kind, AccessKind::Plain | AccessKind::GroupCopy)
            {
                let may_be_partial =
                    values[..judged].iter().any(|&value| self.taint.levels[value] == Level::Any);
                let is_global =
                    self.builder.node(Op::RegionIsIn(AddressSpace::Global), ValueKind::Bool, &[region]);
                let is_reported = self.is_reported(access, is_global, &tainted[..judged], may_be_partial);
                self.check(
                    Defect::UninitStore { may_be_copy: may_be_partial },
                    access.site,
                    &[is_reported, origin],
                );
                // What has been reported counts as initialised from here on, unless it may yet turn out to be a copy.
                let is_cleared = match may_be_partial {
                    true if !is_computed => self.builder.boolean(false),
                    false if access.count == 1 => is_global,
                    _ => is_reported,
                };
                bits.iter_mut()
                    .for_each(|bits| *bits = self.builder.apply(Select, &[is_cleared, zero, *bits]));
                let is_kept = self.builder.invert(is_cleared);
                is_propagated = self.builder.apply(And, &[is_propagated, is_kept]);
            }
            if is_shadowed {
                self.check(
                    Defect::UninitPropagated { is_computed },
                    access.site,
                    &[is_propagated, origin, region],
                );
            }
        }
        if is_shadowed {
            self.shadow_access(Op::Store, access, operands, &bits);
        }
    }

    /// Whether a store puts a wholly uninitialised value in global memory, other than by a plain copy from
    /// there.
    fn is_reported(
        &mut self,
        access: Access,
        is_global: NodeId,
        components: &[Shadow],
        may_be_partial: bool,
    ) -> NodeId {
        let mut is_reported = is_global;
        for shadow in components {
            let is_whole = if !may_be_partial {
                shadow.any
            } else {
                let in_every_byte = self.builder.is_uninit_in_every_byte(shadow.bits, access.size);
                self.builder.apply(Or, &[shadow.is_whole, in_every_byte])
            };
            let is_changed = self.builder.invert(shadow.is_copy);
            let counts = self.builder.apply(And, &[is_whole, is_changed]);
            is_reported = self.builder.apply(And, &[is_reported, counts]);
        }
        is_reported
    }

    fn atomic(
        &mut self,
        id: NodeId,
        access: Access,
        op: AtomicOp,
        operands: &[NodeId],
        given: &[Option<Shadow>],
        is_shadowed: bool,
    ) {
        let mut operand = given[0];
        let old = is_shadowed.then(|| self.load_shadow(access, operands)[0]);
        self.shadows.extend(old.map(|old| (id, old)));
        let kind = ValueKind::of_size(access.size);
        if op == AtomicOp::CompareExchange {
            // The comparison decides whether the word is written, even if nothing looks at the result.
            let compared: Vec<_> = old.into_iter().chain(operand).collect();
            if !compared.is_empty() {
                let (any, origin) = self.builder.merge(&compared);
                self.check(Defect::UninitCompareExchange, access.site, &[any, origin]);
            }
            operand = given[1];
        }
        let inputs: Vec<_> = match op {
            AtomicOp::Load => return,
            AtomicOp::Store | AtomicOp::Exchange => {
                return self.store(access, &operands[..=access_operand::LEN], &[operand], is_shadowed);
            }
            _ => operand.into_iter().chain(old).collect(),
        };
        let targets = self.taint.targets(&self.builder.mir, self.cfg, id);
        let may_be_global =
            targets.iter().any(|&region| self.builder.mir.regions[region].space == AddressSpace::Global);
        // In local memory, an initialised operand leaves the word's shadow as it was.
        if !inputs.is_empty() && (operand.is_some() || may_be_global) {
            let (any, origin) = self.builder.merge(&inputs);
            let new = self.builder.whole_shadow(kind, any, origin);
            self.store(
                access,
                &[&operands[..access_operand::LEN], &[any]].concat(),
                &[Some(new)],
                is_shadowed,
            );
        }
    }
}
