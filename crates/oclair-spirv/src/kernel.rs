//! Entry points.

use oclair_ir::{self as ir, AddressSpace, KernelParameter, Scalar, ValueType};
use rustc_hash::FxHashSet;
use spirv::{Decoration, ExecutionMode, FunctionParameterAttribute as Attribute, Op};

use crate::binary::{Id, Instruction};
use crate::debug::DebugTypes;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::function::Survey;
use crate::index::Function;
use crate::names;
use crate::reader::Reader;
use crate::reader::types::{Kind, with_sign};

impl<'m> Reader<'m> {
    pub fn add_kernels(&mut self) -> Result {
        let (mut symbols, mut names) = (FxHashSet::default(), FxHashSet::default());
        for (id, symbol) in &self.index.entry_points {
            ensure!(symbols.insert(symbol), "two kernels are called `{symbol}`");
            // Reports tell kernels apart by name, and two long ones may be shortened alike.
            let readable = names::readable(symbol);
            let name = if names.insert(readable.clone()) {
                readable
            } else {
                format!("{readable}#{}", symbols.len())
            };
            let blame = format!(", in the kernel `{name}`");
            let kernel = self.kernel(*id, name, symbol.clone()).map_err(|error| error.followed_by(&blame))?;
            self.module.kernels.push(kernel);
        }
        Ok(())
    }

    /// LLVM's translator makes an entry point that only passes its parameters on to the kernel's own function.
    fn unwrapped(&self, entry: &'m Function<'m>) -> Option<&'m Function<'m>> {
        let [block] = &entry.blocks[..] else { return None };
        let [(call, _), (last, _)] = block.instructions[..] else { return None };
        let is_wrapper = (call.op(), last.op()) == (Some(Op::FunctionCall), Some(Op::Return))
            && call.rest(3).iter().map(|&id| Some(id)).eq(entry.parameters.iter().map(|it| it.get(1)));
        let callee = self.index.function(call.get(2)?).ok()?;
        let passing = |function: &Function<'_>| -> Vec<_> {
            let each = |it: &Instruction<'_>| {
                Some((it.get(0)?, self.index.has_attribute(it.get(1)?, Attribute::ByVal)))
            };
            function.parameters.iter().map(each).collect()
        };
        (is_wrapper && !callee.blocks.is_empty() && passing(callee) == passing(entry)).then_some(callee)
    }

    fn kernel(&mut self, id: Id, name: String, symbol: String) -> Result<ir::Kernel> {
        let entry = self.index.function(id)?;
        let source = self.unwrapped(entry).unwrap_or(entry);
        ensure!(matches!(self.ty(source.header.word(0)?)?.kind, Kind::Void), "it returns a value");
        let function = self.function(source.id)?;
        let (survey, span) = (Survey::of(self.index, source), self.module.functions[function].span);
        let parameter =
            |(position, it): (usize, &Instruction<'_>)| self.parameter(&survey, position, *it, span);
        let parameters: Vec<_> =
            source.parameters.iter().enumerate().map(parameter).collect::<Result<_>>()?;
        // The host passes integers with the signs that the source gave them.
        let types =
            parameters.iter().map(|it| self.module.types.value_type(it.ty).unwrap_or(ValueType::Pointer));
        self.module.functions[function].parameters = types.collect();
        self.module.functions[function].name.clone_from(&name);
        self.places.rename_stand_in(span.file, &name);
        let mut kernel = ir::Kernel {
            name,
            symbol,
            function,
            parameters,
            required_local_size: None,
            required_sub_group_size: None,
            attributes: Vec::new(),
            uniform_groups: self.options.uniform_groups || self.index.opencl_c.is_some_and(|it| it < 200_000),
            span,
        };
        for &mode in self.index.execution_modes.get(&id).into_iter().flatten() {
            self.apply_mode(&mut kernel, mode)?;
        }
        Ok(kernel)
    }

    fn parameter(
        &mut self,
        survey: &Survey,
        position: usize,
        it: Instruction<'_>,
        span: ir::Span,
    ) -> Result<KernelParameter> {
        let (index, id, mut own) = (self.index, it.word(1)?, self.ty(it.word(0)?)?);
        let (declaration, provenance) = survey.declaration(index, id).unzip();
        let name =
            declaration.as_ref().map(|it| it.name.clone()).or(index.name(id)).filter(|it| !it.is_empty());
        let name = name.unwrap_or_else(|| format!("arg{position}"));
        let is_by_value = index.has_attribute(id, Attribute::ByVal);
        if is_by_value {
            own = self.pointee(&own)?;
        }
        let described = declaration.map(|it| it.ty);
        let mut ty = self.source_type(&own, described);
        let types = &mut self.module.types;
        match types[ty] {
            ir::Type::Record(_) | ir::Type::Array { .. } => {}
            // It arrives as bytes in memory, as a struct does.
            _ if is_by_value => ty = types.intern(ir::Type::Array { element: ty, length: 1 }),
            ir::Type::Pointer { pointee, space: AddressSpace::Generic } => {
                ty = types.intern(ir::Type::Pointer { pointee, space: AddressSpace::Global });
            }
            ir::Type::Numeric(scalar, width)
                if scalar.is_integer() && index.has_attribute(id, Attribute::Sext) =>
            {
                let signed = with_sign(ValueType::Numeric(scalar, width), true).scalar().unwrap_or(scalar);
                ty = types.intern(ir::Type::Numeric(signed, width));
            }
            ir::Type::Void
            | ir::Type::Event
            | ir::Type::Numeric(Scalar::Bool, _)
            | ir::Type::Pointer { space: AddressSpace::Private, .. } => {
                return Err(invalid!("the host cannot pass `{name}`, which is a `{}`", types.name(ty)));
            }
            _ => {}
        }
        let plain_name = match types[ty] {
            ir::Type::Pointer { pointee, .. } => types.name(pointee) + "*",
            _ => types.name(ty),
        };
        let qualifiers = described.map(|id| DebugTypes::qualifiers(index, id)).unwrap_or_default();
        Ok(KernelParameter {
            name,
            ty,
            type_name: described.and_then(|id| DebugTypes::spelling(index, id)).unwrap_or(plain_name),
            is_const: qualifiers.is_const
                || described.is_none() && index.has_attribute(id, Attribute::NoWrite),
            is_volatile: qualifiers.is_volatile || index.has(id, Decoration::Volatile),
            is_restrict: qualifiers.is_restrict || index.has_attribute(id, Attribute::NoAlias),
            span: provenance.and_then(|it| self.span(it)).unwrap_or(span),
        })
    }

    fn apply_mode(&mut self, kernel: &mut ir::Kernel, it: Instruction<'_>) -> Result {
        let Some(mode) = ExecutionMode::from_u32(it.word(1)?) else { return Ok(()) };
        let mut sizes = || -> Result<[u64; 3]> {
            let mut size = |at| match it.word(at)? {
                id if it.op() == Some(Op::ExecutionModeId) => self.integer_constant(id),
                literal => Ok(literal.into()),
            };
            Ok([size(2)?, size(3)?, size(4)?])
        };
        let attribute = match mode {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => {
                let [x, y, z] = *kernel.required_local_size.insert(sizes()?);
                ensure!(x.min(y).min(z) > 0, "its local size is 0");
                format!("reqd_work_group_size({x},{y},{z})")
            }
            ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => {
                let [x, y, z] = sizes()?;
                format!("work_group_size_hint({x},{y},{z})")
            }
            ExecutionMode::SubgroupSize => {
                format!("intel_reqd_sub_group_size({})", kernel.required_sub_group_size.insert(it.word(2)?))
            }
            ExecutionMode::Initializer | ExecutionMode::Finalizer => {
                return Err(unsupported!(
                    "the device runs no constructors and destructors of global variables"
                ));
            }
            _ => return Ok(()),
        };
        kernel.attributes.push(attribute);
        Ok(())
    }
}
