//! The visibility of symbols between units.

use strum::Display;

/// Who can refer to a function or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Linkage {
    /// Defined here, for this unit alone.
    Internal,
    /// Defined here, for every unit.
    Exported,
    /// Defined here and perhaps in other units too; any of the definitions will do.
    Inline,
    /// Used here, and defined in another unit. Linking leaves none of these.
    Imported,
}
