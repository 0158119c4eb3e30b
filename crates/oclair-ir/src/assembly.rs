//! GNU-style inline assembly.

use crate::ValueType;

/// An `asm` statement. Its text means something only to the device that it was written for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    /// The template, with its `%0`, `%[name]` and `%%` as written.
    pub text: String,
    /// Whether it has any `:`. Without one, `%` is an ordinary character.
    pub is_extended: bool,
    /// Whether it is marked `volatile`.
    pub is_volatile: bool,
    /// What it writes.
    pub outputs: Vec<AssemblyOperand>,
    /// What it only reads. The text numbers these after the outputs.
    pub inputs: Vec<AssemblyOperand>,
    /// What else it changes, such as `memory`.
    pub clobbers: Vec<String>,
}

/// An output or an input of an [`Assembly`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssemblyOperand {
    /// Its symbolic name, without the brackets.
    pub name: Option<String>,
    /// Such as `=r`, `+f` or `l`.
    pub constraint: String,
    /// The type of the value.
    pub ty: ValueType,
}

impl AssemblyOperand {
    /// Whether it is an output that is also read.
    pub fn is_read_write(&self) -> bool {
        self.constraint.starts_with('+')
    }
}

impl Assembly {
    /// The position of the output that an input shares its register with.
    pub fn tied_output(&self, input: &AssemblyOperand) -> Option<usize> {
        match input.constraint.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(name) => self.outputs.iter().position(|output| output.name.as_deref() == Some(name)),
            None => input.constraint.parse().ok().filter(|&position| position < self.outputs.len()),
        }
    }
}
