//! Declarations of functions, their parameters and results, and calls.
//!
//! An aggregate is passed as the address of its bytes, and returned through a pointer that comes before the parameters.

use oclair_ir::{self as ir, Builtin, Linkage, MediaFn, Span, Terminator, Value, ValueType};
use spirv::{Decoration, FunctionParameterAttribute};
use strum::IntoEnumIterator;

use super::{Body, Item, Operation, wrap};
use crate::binary::Id;
use crate::error::{Result, ensure, invalid};
use crate::index::{Function, Index};
use crate::names;
use crate::reader::Reader;
use crate::reader::types::Kind;

impl Index<'_> {
    pub fn has_attribute(&self, parameter: Id, attribute: FunctionParameterAttribute) -> bool {
        self.decorations(parameter, Decoration::FuncParamAttr).any(|it| it == [attribute as u32])
    }
}

impl Reader<'_> {
    /// The function in the IR. Its first use queues its body.
    pub fn function(&mut self, id: Id) -> Result<ir::FunctionId> {
        if let Some(&known) = self.functions.get(&id) {
            return Ok(known);
        }
        let source = self.index.function(id)?;
        let ((symbol, linkage), declaration) = (self.linkage(id), self.declaration(id));
        let name = match &declaration {
            Some(it) if !it.name.starts_with("_Z") => names::without_template_arguments(&it.name),
            _ if symbol.is_empty() => format!("%{id}"),
            _ => names::readable(&symbol),
        };
        ensure!(
            source.blocks.is_empty() == (linkage == Linkage::Imported),
            "the function `{name}` must either have blocks or be imported"
        );
        let result = self.ty(source.header.word(0)?)?;
        let mut parameters = Vec::from_iter(result.is_aggregate().then_some(ValueType::Pointer));
        for parameter in &source.parameters {
            parameters.push(self.ty(parameter.word(0)?)?.value_type());
        }
        let span = declaration.and_then(|it| self.span_of(it.line)).or_else(|| self.first_span(source));
        let span = span.unwrap_or_else(|| self.span_without_line(&name));
        let function = self.module.functions.push(ir::Function {
            result: if result.is_aggregate() { ValueType::Void } else { result.value_type() },
            name,
            symbol,
            linkage,
            parameters,
            ..self.empty_function(span)
        });
        self.functions.insert(id, function);
        self.pending_functions.extend((linkage != Linkage::Imported).then_some(id));
        Ok(function)
    }

    fn first_span(&mut self, source: &Function<'_>) -> Option<Span> {
        source
            .blocks
            .iter()
            .flat_map(|block| &block.instructions)
            .find_map(|&(_, provenance)| self.span(provenance))
    }

    pub(super) fn empty_function(&self, span: Span) -> ir::Function {
        ir::Function {
            name: String::new(),
            symbol: String::new(),
            linkage: Linkage::Internal,
            parameters: Vec::new(),
            result: ValueType::Void,
            variables: Default::default(),
            instructions: Default::default(),
            blocks: Default::default(),
            flushes_denormals: self.options.flushes_denormals,
            speculated_loads: Vec::new(),
            hints: ir::Hints::default(),
            span,
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn parameters(&mut self, source: &Function<'_>) -> Result {
        let types = self.builder.function.parameters.clone();
        let mut values: Vec<_> =
            types.into_iter().zip(0..).map(|(ty, at)| self.builder.emit(ir::Op::Parameter(at), ty)).collect();
        self.result = (values.len() > source.parameters.len()).then(|| values.remove(0));
        for (it, mut value) in source.parameters.iter().zip(values) {
            let (ty, id) = (self.reader.ty(it.word(0)?)?, it.word(1)?);
            // The callee has a copy of its own.
            if self.reader.index.has_attribute(id, FunctionParameterAttribute::ByVal) {
                let pointee = self.reader.pointee(&ty)?;
                let copy = self.declare(id, &pointee);
                let align = pointee.layout.align.min(self.reader.declared_align(id, &pointee));
                self.copy(copy, Some(value), pointee.layout.size, align as u32)?;
                value = copy;
            }
            self.define(id, ty.clone(), wrap(&ty, value))?;
        }
        Ok(())
    }

    /// What the IR's function returns for `OpReturnValue`.
    pub(super) fn returned(&mut self, id: Id) -> Result<Option<Value>> {
        let Some(result) = self.result else { return self.typed(id, self.builder.function.result).map(Some) };
        let (ty, _) = self.item(id)?;
        self.write(result, &ty, id, ty.layout.align as u32).map(|()| None)
    }

    pub(super) fn call(&mut self, operation: &Operation<'_>) -> Result<Option<Item>> {
        let (id, arguments) = (operation.operand(0)?, operation.operands_from(1));
        if let Some(value) = self.media_function(id, operation)? {
            return Ok(Some(Item::Value(value)));
        }
        // A program may bring a version that only leaves a note for a runtime, which does not look for it here.
        if matches!(&*self.reader.linkage(id).0, "__assert_fail" | "__devicelib_assert_fail") {
            self.builder.terminate(Terminator::Unreachable);
            self.builder.block = self.builder.add_block();
            return Ok(None);
        }
        let callee = self.reader.function(id)?;
        let ir::Function { parameters, result, .. } = &self.reader.module.functions[callee];
        let (parameters, result, ty) = (parameters.clone(), *result, &operation.ty);
        let slot = ty.is_aggregate().then(|| self.slot(ty));
        let mut operands = ir::Operands::from_iter(slot);
        let count = parameters.len().saturating_sub(operands.len());
        ensure!(arguments.len() == count, "the function takes {count} arguments, not {}", arguments.len());
        for (&argument, &ty) in arguments.iter().zip(&parameters[parameters.len() - count..]) {
            operands.push(self.typed(argument, ty)?);
        }
        let value = self.builder.emit(ir::Op::Call(callee, operands), result);
        Ok((!matches!(ty.kind, Kind::Void)).then(|| wrap(ty, slot.unwrap_or(value))))
    }

    /// SPIR-V has no instructions for `cl_amd_media_ops`, so its functions stay imports with mangled names.
    fn media_function(&mut self, callee: Id, operation: &Operation<'_>) -> Result<Option<Value>> {
        let (symbol, Linkage::Imported) = self.reader.linkage(callee) else { return Ok(None) };
        let name = names::readable(&symbol);
        let Some(function) = MediaFn::iter().find(|it| it.to_string() == name) else { return Ok(None) };
        let is_signed = symbol.split_once(&name).is_some_and(|(_, parameters)| parameters.contains('i'));
        let mut operands = Vec::new();
        for (at, &argument) in operation.operands_from(1).iter().enumerate() {
            let value = self.value(argument)?;
            operands.push(self.builder.resigned(value, is_signed && (at == 0 || function != MediaFn::Bfe)));
        }
        if operands.len() != function.arity() {
            return Err(invalid!("`{name}` takes {} arguments", function.arity()));
        }
        Ok(Some(self.builder.builtin(Builtin::Media(function), &operands, operation.numeric(is_signed)?)))
    }
}
