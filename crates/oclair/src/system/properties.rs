//! Every query of a platform or a device, with a typed answer.

use std::fmt;

use oclair_queries::{Encoding, Query};

use super::Version;
use crate::Result;
use crate::sys::InfoBytes;

/// A query and its answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Property {
    /// The query's name in the C API, such as `CL_DEVICE_MAX_SAMPLERS`.
    pub name: &'static str,
    /// The answer.
    pub value: Value,
}

/// The answer to a query.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// Yes or no.
    Bool(bool),
    /// A count, or a size in the unit that the specification gives.
    Number(u64),
    /// Several of those.
    Numbers(Vec<u64>),
    /// Text, a version, or the name of one choice.
    Text(String),
    /// Names, such as extensions or the flags that are set.
    Names(Vec<String>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
            Self::Number(number) => number.to_string(),
            Self::Numbers(numbers) => numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(", "),
            Self::Text(text) => text.clone(),
            Self::Names(names) => names.join(", "),
        })
    }
}

/// Asks every question of a table, and leaves out those that fail.
pub(super) fn collect(table: &[Query], ask: impl Fn(u32) -> Result<InfoBytes>) -> Vec<Property> {
    let property = |&Query { code, name, encoding, .. }| {
        Some(Property { name, value: decode(encoding, &ask(code).ok()?) })
    };
    table.iter().filter_map(property).collect()
}

fn decode(encoding: Encoding, answer: &InfoBytes) -> Value {
    match encoding {
        Encoding::Bool => Value::Bool(answer.is_true()),
        Encoding::Uint | Encoding::Ulong | Encoding::Size => Value::Number(answer.number()),
        Encoding::Sizes => {
            Value::Numbers(answer.list::<usize>().into_iter().map(|size| size as u64).collect())
        }
        Encoding::Text => Value::Text(answer.text()),
        Encoding::Words => Value::Names(answer.words()),
        Encoding::Hex(_) => Value::Text(answer.0.iter().map(|byte| format!("{byte:02x}")).collect()),
        Encoding::Packed => Value::Text(Version::unpack(answer.number() as u32).to_string()),
        Encoding::NamedVersions => Value::Names(
            answer.named_versions().iter().map(|(name, version)| format!("{name} {version}")).collect(),
        ),
        Encoding::Flags(names) => {
            let set = names.iter().enumerate().filter(|(bit, _)| answer.number() >> bit & 1 == 1);
            Value::Names(set.map(|(_, name)| name.to_string()).collect())
        }
        Encoding::Choice(names) => names
            .get(answer.size())
            .map_or(Value::Number(answer.number()), |name| Value::Text(name.to_string())),
    }
}
