//! A whole program, or one unit of it before linking.

use crate::{AddressSpace, Arena, Function, FunctionId, Global, InnerArray, Sources, Span, TypeId, Types};

/// A compiled program.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The text that every [`Span`] points into.
    pub sources: Sources,
    /// Types of variables and parameters.
    pub types: Types,
    /// Objects that outlive a call: constants, strings, `local` and program-scope variables.
    pub globals: Arena<Global>,
    /// Functions, kernels included.
    pub functions: Arena<Function>,
    /// The entry points, in source order.
    pub kernels: Vec<Kernel>,
    /// The arrays that [`Op::Narrow`](crate::Op::Narrow) narrows pointers to.
    pub inner_arrays: Arena<InnerArray>,
}

impl Module {
    /// Whether it has variables that outlive a launch. Each build has its own, so all launches must use one build.
    pub fn has_variables(&self) -> bool {
        self.globals.values().any(|global| global.space == AddressSpace::Global)
    }

    /// Lets `change` rewrite every span.
    pub fn for_each_span(&mut self, mut change: impl FnMut(&mut Span)) {
        for global in self.globals.values_mut() {
            change(&mut global.span);
            global.scope.iter_mut().for_each(&mut change);
        }
        for kernel in &mut self.kernels {
            change(&mut kernel.span);
            kernel.parameters.iter_mut().for_each(|parameter| change(&mut parameter.span));
        }
        for function in self.functions.values_mut() {
            change(&mut function.span);
            for variable in function.variables.values_mut() {
                change(&mut variable.span);
                change(&mut variable.scope);
            }
            function.instructions.values_mut().for_each(|instruction| change(&mut instruction.span));
            function.blocks.values_mut().for_each(|block| change(&mut block.span));
        }
    }
}

/// An entry point.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The name to show to the user.
    pub name: String,
    /// The name that the host asks for. It differs from `name` only if it is mangled.
    pub symbol: String,
    /// Its code, which takes one parameter for each of `parameters`. For a record passed by value, that is
    /// a pointer to bytes that the function must copy and not write.
    pub function: FunctionId,
    /// What the host passes.
    pub parameters: Vec<KernelParameter>,
    /// The local size that it must be launched with.
    pub required_local_size: Option<[u64; 3]>,
    /// The size that its sub-groups must have.
    pub required_sub_group_size: Option<u32>,
    /// Its attributes as `CL_KERNEL_ATTRIBUTES` lists them, such as `work_group_size_hint(1,1,1)`.
    pub attributes: Vec<String>,
    /// Whether the local size must divide the global size.
    pub uniform_groups: bool,
    /// The whole definition, from its first specifier to its closing brace.
    pub span: Span,
}

/// One parameter of a [`Kernel`].
#[derive(Clone, Debug)]
pub struct KernelParameter {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// Its type as `CL_KERNEL_ARG_TYPE_NAME` spells it: typedefs kept, no qualifiers, such as `real4*`.
    pub type_name: String,
    /// Whether it points to `const` data.
    pub is_const: bool,
    /// Whether it points to `volatile` data.
    pub is_volatile: bool,
    /// Whether it is a `restrict` pointer.
    pub is_restrict: bool,
    /// Where it is declared.
    pub span: Span,
}
