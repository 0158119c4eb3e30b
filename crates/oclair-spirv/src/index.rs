//! One pass over a module, which notes where everything is defined and splits the functions into blocks.

use rustc_hash::FxHashMap;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, LinkageType, MemoryModel,
    NonsemanticShaderDebuginfo100Op as DebugOp, Op, SourceLanguage,
};

use crate::binary::{self, Id, Instruction};
use crate::error::{Error, Result, ensure, invalid, unsupported};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstructionSet {
    OpenCl,
    Debug(DebugFormat),
    /// Others that have no effect.
    NonSemantic,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DebugFormat {
    OpenCl100,
    Shader100,
    Shader200,
}

/// A place in a source file. Either number is 0 if it is not known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line {
    /// An `OpString` or a `DebugSource`.
    pub file: Id,
    pub line: u32,
    pub column: u32,
}

/// What the debug instructions before an instruction say about it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Provenance {
    pub line: Option<Line>,
    pub scope: Option<Id>,
    pub inlined_at: Option<Id>,
}

pub struct Block<'m> {
    pub label: Id,
    pub instructions: Vec<(Instruction<'m>, Provenance)>,
}

pub struct Function<'m> {
    pub id: Id,
    /// Its `OpFunction`.
    pub header: Instruction<'m>,
    pub parameters: Vec<Instruction<'m>>,
    pub blocks: Vec<Block<'m>>,
}

#[derive(Default)]
pub struct Index<'m> {
    /// Types, constants, global variables, strings and debug instructions.
    definitions: FxHashMap<Id, Instruction<'m>>,
    /// The further operands of definitions that are too long for one instruction.
    continuations: FxHashMap<Id, Vec<&'m [u32]>>,
    sets: FxHashMap<Id, InstructionSet>,
    names: FxHashMap<Id, &'m [u32]>,
    /// Each starts with its kind.
    decorations: FxHashMap<Id, Vec<&'m [u32]>>,
    decoration_groups: FxHashMap<Id, Vec<Id>>,
    function_positions: FxHashMap<Id, usize>,
    pub functions: Vec<Function<'m>>,
    pub variables: Vec<Id>,
    pub specialisation_constants: Vec<Instruction<'m>>,
    /// Each function, with its name.
    pub entry_points: Vec<(Id, String)>,
    pub execution_modes: FxHashMap<Id, Vec<Instruction<'m>>>,
    /// The `DebugFunction` of each function, and the `DebugGlobalVariable` of each variable.
    pub descriptions: FxHashMap<Id, Id>,
    /// The files that were compiled, as opposed to included.
    pub main_files: Vec<Id>,
    /// The text that the module has for the file that an `OpString` names.
    pub texts: FxHashMap<Id, String>,
    /// The version of OpenCL C that the module was compiled from, such as 102000.
    pub opencl_c: Option<u32>,
    /// Whether its language is OpenCL C++, which is what SYCL compilers say.
    pub is_sycl: bool,
    /// Whether any kernel has `ContractionOff`. Functions are shared, so it is taken to hold for all.
    pub forbids_contraction: bool,
}

/// What an instruction leaves for those after it.
#[derive(Default)]
struct State<'m> {
    function: Option<Function<'m>>,
    provenance: Provenance,
    /// Producers do not end a line along with its scope, and do not repeat it in the next one.
    is_outside_scopes: bool,
    last_definition: Id,
    last_file: Id,
    has_memory_model: bool,
    is_shader: bool,
}

impl<'m> Index<'m> {
    pub fn new(words: &'m [u32]) -> Result<Self> {
        let (mut index, mut state) = (Self::default(), State::default());
        for instruction in binary::instructions(words) {
            index.add(instruction?, &mut state)?;
        }
        if state.function.is_some() {
            return Err(Error::Damaged("it ends inside a function".into()));
        }
        ensure!(state.has_memory_model, "it has no `OpMemoryModel`");
        if let Some((_, name)) = index.entry_points.iter().find(|it| index.function(it.0).is_err()) {
            return Err(Error::Damaged(format!("the function of the kernel `{name}` is missing")));
        }
        Ok(index)
    }

    fn add(&mut self, it: Instruction<'m>, state: &mut State<'m>) -> Result {
        match it.op() {
            Some(Op::Nop) => {}
            Some(Op::Line) => {
                state.set_line(Line { file: it.word(0)?, line: it.word(1)?, column: it.word(2)? })
            }
            Some(Op::NoLine) => state.provenance.line = None,
            Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => match self.set(it.word(2)?) {
                InstructionSet::Debug(format) => self.add_debug(it, format, state)?,
                InstructionSet::NonSemantic => {}
                InstructionSet::OpenCl | InstructionSet::Unknown => state.append(it)?,
            },
            Some(Op::Function) => {
                ensure!(state.function.is_none(), "{it} is inside another function");
                let (parameters, blocks) = Default::default();
                state.function = Some(Function { id: it.word(1)?, header: it, parameters, blocks });
            }
            Some(Op::FunctionParameter) => state.function(it)?.parameters.push(it),
            Some(Op::Label) => {
                state.function(it)?.blocks.push(Block { label: it.word(0)?, instructions: Vec::new() });
            }
            Some(Op::FunctionEnd) => {
                let id = state.function(it)?.id;
                let earlier = self.function_positions.insert(id, self.functions.len());
                ensure!(earlier.is_none(), "%{id} is defined twice");
                self.functions.extend(state.function.take());
                (state.provenance, state.is_outside_scopes) = Default::default();
            }
            _ if state.function.is_some() => state.append(it)?,
            Some(op) => self.add_declaration(op, it, state)?,
            // It matters only if something uses its result.
            None => {}
        }
        Ok(())
    }

    fn add_declaration(&mut self, op: Op, it: Instruction<'m>, state: &mut State<'m>) -> Result {
        match op {
            Op::Capability => state.is_shader |= it.word(0)? == Capability::Shader as u32,
            Op::MemoryModel => {
                check_models(it, state.is_shader)?;
                state.has_memory_model = true;
            }
            Op::ExtInstImport => {
                self.sets.insert(it.word(0)?, InstructionSet::named(&it.string(1)));
                self.define(it, 0, state)?;
            }
            Op::EntryPoint => {
                let name = it.string(2);
                if it.word(0)? != ExecutionModel::Kernel as u32 {
                    return Err(unsupported!("its entry point `{name}` is a shader, and not a kernel"));
                }
                self.entry_points.push((it.word(1)?, name));
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.forbids_contraction |= it.word(1)? == ExecutionMode::ContractionOff as u32;
                self.execution_modes.entry(it.word(0)?).or_default().push(it);
            }
            Op::Source => {
                if it.word(0)? == SourceLanguage::OpenCL_C as u32 {
                    self.opencl_c = it.get(1);
                }
                self.is_sycl |= it.word(0)? == SourceLanguage::OpenCL_CPP as u32;
                self.main_files.extend(it.get(2));
                self.add_text(it.get(2).unwrap_or(0), it.string(3), state);
            }
            Op::SourceContinued => self.add_text(state.last_file, it.string(0), state),
            Op::Name => _ = self.names.insert(it.word(0)?, it.rest(1)),
            Op::Decorate | Op::DecorateId => {
                self.decorations.entry(it.word(0)?).or_default().push(it.rest(1))
            }
            Op::GroupDecorate => {
                let group = it.word(0)?;
                it.rest(1).iter().for_each(|&id| self.decoration_groups.entry(id).or_default().push(group));
            }
            Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL => {
                self.continuations.entry(state.last_definition).or_default().push(it.operands);
            }
            Op::Variable | Op::UntypedVariableKHR => {
                self.variables.push(it.word(1)?);
                self.define(it, 1, state)?;
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.specialisation_constants.push(it);
                self.define(it, 1, state)?;
            }
            Op::Constant | Op::ConstantComposite | Op::Undef | Op::AsmINTEL => self.define(it, 1, state)?,
            Op::String => self.define(it, 0, state)?,
            Op::TypeForwardPointer => {}
            // Those that the device lacks are noted too, so that a use of one can name it.
            _ => match format!("{op:?}") {
                name if name.starts_with("Type") => self.define(it, 0, state)?,
                name if name.contains("Constant") => self.define(it, 1, state)?,
                _ => {}
            },
        }
        Ok(())
    }

    fn define(&mut self, it: Instruction<'m>, result_at: usize, state: &mut State<'m>) -> Result {
        let id = it.word(result_at)?;
        state.last_definition = id;
        ensure!(self.definitions.insert(id, it).is_none(), "%{id} is defined twice");
        Ok(())
    }

    fn add_text(&mut self, file: Id, text: String, state: &mut State<'m>) {
        state.last_file = file;
        // LLVM's translator puts a checksum where the text belongs.
        if !text.is_empty() && !text.starts_with("//__CSK_") {
            self.texts.entry(file).or_default().push_str(&text);
        }
    }

    fn add_debug(&mut self, it: Instruction<'m>, format: DebugFormat, state: &mut State<'m>) -> Result {
        let (id, operands) = (it.word(1)?, it.rest(4));
        let number = |id| self.small_constant(id).unwrap_or(0) as u32;
        match (DebugOp::from_u32(it.word(3)?), operands) {
            (Some(DebugOp::DebugLine), &[file, line, _, column, ..]) => {
                state.set_line(Line { file, line: number(line), column: number(column) });
            }
            (Some(DebugOp::DebugNoLine), _) => state.provenance.line = None,
            (Some(DebugOp::DebugScope), &[scope, ref inlined_at @ ..]) => {
                (state.provenance.scope, state.is_outside_scopes) = (Some(scope), false);
                state.provenance.inlined_at = inlined_at.first().copied();
            }
            (Some(DebugOp::DebugNoScope), _) => state.is_outside_scopes = true,
            (Some(DebugOp::DebugDeclare | DebugOp::DebugValue), _) => _ = state.append(it),
            (Some(DebugOp::DebugFunctionDefinition), &[described_by, function, ..]) => {
                self.descriptions.insert(function, described_by);
            }
            (op, _) => {
                match (op, operands) {
                    (Some(DebugOp::DebugFunction), &[_, _, _, _, _, _, _, _, _, function, ..])
                        if format == DebugFormat::OpenCl100 =>
                    {
                        self.descriptions.insert(function, id);
                    }
                    (Some(DebugOp::DebugGlobalVariable), &[_, _, _, _, _, _, _, variable, ..]) => {
                        self.descriptions.insert(variable, id);
                    }
                    (Some(DebugOp::DebugCompilationUnit), &[_, _, file, ..]) => self.main_files.push(file),
                    (Some(DebugOp::DebugSource), &[file, ref rest @ ..]) => {
                        let text = rest.last().and_then(|&text| self.string(text));
                        self.add_text(file, text.unwrap_or_default(), state);
                    }
                    (Some(DebugOp::DebugSourceContinued), &[text]) => {
                        self.add_text(state.last_file, self.string(text).unwrap_or_default(), state);
                    }
                    _ => {}
                }
                self.definitions.entry(id).or_insert(it);
            }
        }
        Ok(())
    }

    pub fn definition(&self, id: Id) -> Result<Instruction<'m>> {
        self.definitions.get(&id).copied().ok_or_else(|| invalid!("%{id} is used where it is not defined"))
    }

    /// The operands of a definition from one on, with those that continue it.
    pub fn all_operands(&self, id: Id, from: usize) -> Result<Vec<Id>> {
        let more = self.continuations.get(&id).into_iter().flatten().copied().flatten();
        Ok(self.definition(id)?.rest(from).iter().chain(more).copied().collect())
    }

    pub fn function(&self, id: Id) -> Result<&Function<'m>> {
        let position = self.function_positions.get(&id).ok_or_else(|| invalid!("%{id} is not a function"))?;
        Ok(&self.functions[*position])
    }

    pub fn set(&self, id: Id) -> InstructionSet {
        self.sets.get(&id).copied().unwrap_or(InstructionSet::Unknown)
    }

    /// The definition of an id, if it is an instruction of that kind.
    pub fn defined_by(&self, id: Id, op: Op) -> Option<Instruction<'m>> {
        self.definitions.get(&id).copied().filter(|it| it.opcode == op as u32)
    }

    pub fn string(&self, id: Id) -> Option<String> {
        self.defined_by(id, Op::String).map(|it| it.string(1))
    }

    /// The bits of a plain `OpConstant`.
    pub fn small_constant(&self, id: Id) -> Option<u64> {
        self.defined_by(id, Op::Constant).map(|it| binary::literal(it.rest(2)))
    }

    pub fn name(&self, id: Id) -> Option<String> {
        self.names.get(&id).map(|words| binary::string(words))
    }

    /// The operands of each decoration of one kind.
    pub fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = &'m [u32]> {
        let groups = self.decoration_groups.get(&id).into_iter().flatten().copied();
        let all = std::iter::once(id).chain(groups).filter_map(|id| self.decorations.get(&id)).flatten();
        all.filter_map(move |words| words.strip_prefix(&[kind as u32]))
    }

    pub fn has(&self, id: Id, kind: Decoration) -> bool {
        self.decorations(id, kind).next().is_some()
    }

    /// The first operand of a decoration.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        self.decorations(id, kind).next()?.first().copied()
    }

    pub fn linkage(&self, id: Id) -> Option<(String, LinkageType)> {
        let (&kind, name) = self.decorations(id, Decoration::LinkageAttributes).next()?.split_last()?;
        Some((binary::string(name), LinkageType::from_u32(kind)?))
    }
}

impl InstructionSet {
    fn named(name: &str) -> Self {
        match name {
            "OpenCL.std" => Self::OpenCl,
            "OpenCL.DebugInfo.100" | "SPIRV.debug" => Self::Debug(DebugFormat::OpenCl100),
            "NonSemantic.Shader.DebugInfo.100" => Self::Debug(DebugFormat::Shader100),
            "NonSemantic.Shader.DebugInfo.200" => Self::Debug(DebugFormat::Shader200),
            _ if name == "DebugInfo" || name.starts_with("NonSemantic.") => Self::NonSemantic,
            _ => Self::Unknown,
        }
    }
}

impl<'m> State<'m> {
    fn set_line(&mut self, line: Line) {
        (self.provenance.line, self.is_outside_scopes) = (Some(line), false);
    }

    fn function(&mut self, it: Instruction<'m>) -> Result<&mut Function<'m>> {
        self.function.as_mut().ok_or_else(|| invalid!("{it} is outside every function"))
    }

    fn append(&mut self, it: Instruction<'m>) -> Result {
        let provenance = if self.is_outside_scopes { Provenance::default() } else { self.provenance };
        let block =
            self.function(it)?.blocks.last_mut().ok_or_else(|| invalid!("{it} is outside every block"))?;
        block.instructions.push((it, provenance));
        Ok(())
    }
}

fn check_models(it: Instruction<'_>, is_shader: bool) -> Result {
    let (addressing, memory) = (AddressingModel::from_u32(it.word(0)?), MemoryModel::from_u32(it.word(1)?));
    match (addressing, memory) {
        _ if is_shader => Err(unsupported!(
            "it is a shader for Vulkan or OpenGL (it has the `Shader` capability), and OpenCL runs only kernels"
        )),
        (Some(AddressingModel::Physical64), Some(MemoryModel::OpenCL)) => Ok(()),
        (Some(AddressingModel::Physical32), Some(MemoryModel::OpenCL)) => {
            Err(unsupported!("its pointers have 32 bits, and the device's have 64; compile it for `spirv64`"))
        }
        (Some(addressing), Some(memory)) => Err(unsupported!(
            "its addressing and memory models are `{addressing:?}` and `{memory:?}`, not `Physical64` and `OpenCL`"
        )),
        _ => Err(invalid!("{it} names an unknown model")),
    }
}
