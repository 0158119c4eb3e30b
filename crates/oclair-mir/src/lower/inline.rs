//! Inlines calls. Each gets a frame, which maps the callee's IR values and variables to MIR.

use std::rc::Rc;

use oclair_ir as ir;

use super::function_info::FunctionInfo;
use super::variable::Storage;
use super::{LowerError, Lowerer, component_types};
use crate::builtins::Components;
use crate::ssa::*;

/// A call that is yet to be inlined.
pub struct Call {
    pub function: ir::FunctionId,
    pub arguments: Vec<Components>,
    pub caller: Option<SiteId>,
    pub entry: BlockId,
    pub after: BlockId,
    pub result: Vec<VariableId>,
}

/// One inlined call.
pub struct Frame<'a> {
    pub call: Call,
    pub function: &'a ir::Function,
    pub info: Rc<FunctionInfo>,
    pub values: SideTable<ir::Instruction, Components>,
    pub storage: SideTable<ir::Variable, Storage>,
    /// Where the debugger finds a copy of a variable that lives in registers.
    pub mirrors: SideTable<ir::Variable, Option<RegionId>>,
}

impl Lowerer<'_> {
    /// Queues a call, and gives its result.
    pub(super) fn call(
        &mut self,
        function: ir::FunctionId,
        arguments: Vec<Components>,
        site: SiteId,
    ) -> Components {
        let ty = self.module.functions[function].result;
        let result: Vec<_> = component_types(ty).map(|ty| self.zeroed_variable(ty)).collect();
        let [entry, after] = [(); 2].map(|()| self.builder.mir.add_block());
        self.builder.jump(entry, Some(site));
        self.builder.block = after;
        let value = result
            .iter()
            .zip(component_types(ty))
            .map(|(&component, ty)| self.builder.get(component, ty))
            .collect();
        self.calls.push(Call { function, arguments, caller: Some(site), entry, after, result });
        value
    }

    pub(super) fn inline(&mut self, call: Call) -> Result<(), LowerError> {
        let function = &self.module.functions[call.function];
        if function.blocks.is_empty() {
            return Err(LowerError::Unsupported(format!(
                "calling `{}`, which is not defined",
                function.name
            )));
        }
        let info = self
            .function_infos
            .entry(call.function)
            .or_insert_with(|| FunctionInfo::new(self.module, function).into())
            .clone();
        let mut blocks = SideTable::<ir::Block, Option<BlockId>>::default();
        blocks[ir::Function::ENTRY] = Some(call.entry);
        let mut block_for = |mir: &mut Mir, id| *blocks[id].get_or_insert_with(|| mir.add_block());
        let mut frame = Frame {
            call,
            function,
            info: info.clone(),
            values: SideTable::default(),
            storage: SideTable::default(),
            mirrors: SideTable::default(),
        };
        for &id in &info.order {
            let block = &function.blocks[id];
            self.builder.block = block_for(&mut self.builder.mir, id);
            for (position, &value) in block.instructions.iter().enumerate() {
                self.note_entries(&mut frame, id, position);
                self.trace_block(frame.call.function, id, position);
                frame.values[value] = self.instruction(&mut frame, value)?;
                self.check_result(&frame, value);
                self.lifetimes.note_sites(&self.builder.mir, value);
                self.check_growth()?;
            }
            self.note_entries(&mut frame, id, block.instructions.len());
            self.stop_point_at_end(&mut frame, block)?;
            let mut targets: Vec<_> = block
                .terminator
                .successors()
                .iter()
                .map(|&id| block_for(&mut self.builder.mir, id))
                .collect();
            self.trace_terminator(frame.call.function, id, &mut targets);
            self.terminator(&frame, block, &targets);
        }
        Ok(())
    }

    /// What a library does is shown at the user's call, as what a built-in function does is.
    pub(super) fn site(&mut self, frame: &Frame<'_>, span: ir::Span) -> SiteId {
        let (sites, Call { function, caller, .. }) = (&mut self.builder.mir.sites, &frame.call);
        let is_users = |span: &ir::Span| self.module.sources[span.file].kind == ir::SourceKind::User;
        let shown = [span].into_iter().chain(caller.map(|call| sites[call].span)).find(is_users);
        sites.push(Site { span: shown.unwrap_or(span), function: *function, caller: *caller })
    }
}
