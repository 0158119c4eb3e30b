//! The stages that MIR goes through.

/// How far MIR has come through the pipeline, which decides the invariants that hold for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    /// It has variables and no block parameters. Control flow may be irreducible.
    Lowered,
    /// Every cycle is a natural loop with a preheader and a single latch. It may still have variables.
    Canonical,
    /// Loops are canonical, and it has no variables.
    Ssa,
    /// SSA form that may have `LiveOut`, `Splat` and `Address` nodes, and has no `Uninit` or `BranchUse`.
    Vector,
}
