//! The JSON of `oclair info --all` and of `clinfo`. Both name each query as the C API does, and differ in how they
//! spell answers.

use std::fmt;

use oclair_queries::{Encoding, Query, Requirement};
use opencl_sys::*;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::json;

use crate::record::{Answers, Probed, Record, Value, parse_version, queries};

/// The version of `oclair info`'s format.
const VERSION: u32 = 1;

const HOW_TO_SAVE: &str = "save the output of `oclair info --all --format json` or `clinfo --json`";

/// One of a file's devices.
pub(crate) struct Listed {
    /// A fault in a device that is not chosen does not matter.
    pub record: Result<Record, String>,
    pub name: String,
    /// Whether programs use it unless told otherwise.
    pub is_default: bool,
}

#[derive(Deserialize)]
struct File {
    version: Option<u32>,
    #[serde(default)]
    platforms: Vec<Object>,
    #[serde(default)]
    devices: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    /// `clinfo` has an entry for each platform, with its devices here.
    #[serde(default)]
    online: Vec<Object>,
    /// `oclair info` has one for each device.
    queries: Option<Object>,
    #[serde(default)]
    default: bool,
    #[serde(flatten)]
    probed: Probed,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Json {
    Bool(bool),
    Number(u64),
    Text(String),
    List(Vec<Json>),
    Object(Object),
    Other(serde::de::IgnoredAny),
}

/// A list, since `clinfo` repeats the key `OpenCL C` for each version.
struct Object(Vec<(String, Json)>);

impl Object {
    fn get(&self, key: &str) -> Option<&Json> {
        // `clinfo` pads one of its keys with spaces.
        self.0.iter().find(|(known, _)| known.trim() == key).map(|(_, value)| value)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Object;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Object)
            }
        }

        deserializer.deserialize_map(Members)
    }
}

/// The devices of a file, of which there is at least one.
pub(crate) fn read(text: &str) -> Result<Vec<Listed>, String> {
    let file: File = serde_json::from_str(text).map_err(|cause| match cause.is_data() {
        true => format!("it does not describe devices ({cause}); {HOW_TO_SAVE}"),
        false => format!("it is not JSON ({cause}); {HOW_TO_SAVE}"),
    })?;
    if let Some(version) = file.version.filter(|&version| version != VERSION) {
        return Err(format!("this oclair reads version {VERSION} of the format, not version {version}"));
    }
    let mut devices = Vec::new();
    for (position, entry) in file.devices.iter().enumerate() {
        let platform = file.platforms.get(position);
        devices.extend(entry.queries.iter().chain(&entry.online).map(|device| Listed {
            record: record(device, platform.unwrap_or(device), entry.probed.clone()),
            name: if let Some(Json::Text(name)) = device.get("CL_DEVICE_NAME") {
                name.clone()
            } else {
                "".into()
            },
            is_default: entry.default,
        }));
    }
    match devices.is_empty() {
        true if file.version.is_some() && !file.devices.is_empty() => {
            Err("it was saved without `--all`; use `oclair info --all --format json`".into())
        }
        true => Err(format!("it has no devices; {HOW_TO_SAVE}")),
        false => Ok(devices),
    }
}

fn record(device: &Object, platform: &Object, mut probed: Probed) -> Result<Record, String> {
    let mut answers = Answers::default();
    for Query { code, name, encoding, requirement } in queries() {
        let found =
            device.get(name).or_else(|| platform.get(name)).or_else(|| device.get(older_name(*code)?));
        // `clinfo` puts its failures in angle brackets.
        let Some(json) = found.filter(|json| !matches!(json, Json::Text(text) if text.starts_with('<')))
        else {
            continue;
        };
        match (value(json, *encoding), requirement) {
            (Some(value), _) => _ = answers.0.insert(*code, value),
            // `clinfo` words the answers of some extensions for people.
            (None, Requirement::Extension(_)) => {}
            (None, Requirement::Since(_)) => return Err(format!("{name} is not {}", expected(*encoding))),
        }
    }
    if answers.0.is_empty() {
        return Err(format!("it has no answer to any query; {HOW_TO_SAVE}"));
    }
    if let Some(&Json::Number(multiple)) = device.get("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE") {
        probed.kernel_work_group_size_multiple = Some(multiple);
    }
    let is_identifier = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric())
    };
    for (name, body) in probed.macros.iter().flatten() {
        if !is_identifier(name)
            || body.as_ref().is_some_and(|body| body.contains(['\n', '\r', '\\']) || body.contains("/*"))
        {
            return Err(format!(
                "`{}` in `macros` is not a name with a body of one line",
                name.escape_debug()
            ));
        }
    }
    Ok(Record { answers, probed })
}

fn older_name(code: cl_uint) -> Option<&'static str> {
    (code == CL_DEVICE_QUEUE_ON_HOST_PROPERTIES).then_some("CL_DEVICE_QUEUE_PROPERTIES")
}

fn expected(encoding: Encoding) -> &'static str {
    match encoding {
        Encoding::Bool => "true or false",
        Encoding::Uint | Encoding::Ulong | Encoding::Size => "a whole number",
        Encoding::Sizes => "a list of whole numbers",
        Encoding::Text | Encoding::Words | Encoding::Hex(_) => "text",
        Encoding::Packed => "a version",
        Encoding::NamedVersions => "a list of names with versions",
        Encoding::Flags(_) => "a list of its flags",
        Encoding::Choice(_) => "one of its values",
    }
}

fn value(json: &Json, encoding: Encoding) -> Option<Value> {
    fn text(json: &Json) -> Option<&str> {
        if let Json::Text(text) = json { Some(text) } else { None }
    }
    Some(match (encoding, json) {
        (Encoding::Text | Encoding::Words, Json::Text(text)) => Value::Text(text.clone()),
        (Encoding::Words, Json::List(words)) => {
            Value::Text(words.iter().map(text).collect::<Option<Vec<_>>>()?.join(" "))
        }
        (Encoding::Sizes, Json::List(items)) => {
            // `clinfo` names the ways to partition a device.
            let size = |item: &Json| match item {
                Json::Text(name) if name.starts_with("CL_") => Some(u64::from(name != "CL_NONE")),
                _ => number(item, Encoding::Size),
            };
            Value::Numbers(items.iter().map(size).collect::<Option<_>>()?)
        }
        (Encoding::Hex(length), Json::Text(text)) => {
            let digits: Vec<_> =
                text.chars().filter(|&c| c != '-').map(|c| c.to_digit(16)).collect::<Option<_>>()?;
            let bytes = digits.chunks_exact(2).map(|pair| (pair[0] << 4 | pair[1]) as u8);
            (bytes.len() == length).then(|| Value::Bytes(bytes.collect()))?
        }
        (Encoding::NamedVersions, Json::List(entries)) => {
            let entry = |entry| {
                let (name, version) = text(entry)?.rsplit_once(' ')?;
                Some((name.into(), parse_version(version)?))
            };
            Value::Versioned(entries.iter().map(entry).collect::<Option<_>>()?)
        }
        (Encoding::NamedVersions, Json::Object(entries)) => {
            let entry = |(name, version): &(String, Json)| {
                Some((name.clone(), number(version, Encoding::Packed)? as u32))
            };
            Value::Versioned(entries.0.iter().map(entry).collect::<Option<_>>()?)
        }
        _ if Value::empty(encoding) == Value::Number(0) => Value::Number(number(json, encoding)?),
        _ => return None,
    })
}

fn number(json: &Json, encoding: Encoding) -> Option<u64> {
    let position = |names: &[&str], name: &str| names.iter().position(|known| *known == name);
    match (encoding, json) {
        (_, &Json::Number(number)) => Some(number),
        (_, Json::Object(object)) => number(object.get("raw")?, encoding),
        (Encoding::Bool, &Json::Bool(yes)) => Some(yes.into()),
        (Encoding::Packed, Json::Text(text)) => parse_version(text).map(u64::from),
        (Encoding::Flags(names), Json::List(set)) => set.iter().try_fold(0, |bits, flag| match flag {
            Json::Text(name) => Some(bits | 1 << position(names, name)?),
            _ => None,
        }),
        (Encoding::Choice(names), Json::Text(name)) => match name.as_str() {
            "CL_NONE" => Some(0),
            "CL_READ_ONLY_CACHE" | "CL_LOCAL" => Some(1),
            "CL_READ_WRITE_CACHE" | "CL_GLOBAL" => Some(2),
            _ => position(names, name).map(|position| position as u64),
        },
        _ => None,
    }
}

/// A file that [`read`] reads back as this one device.
pub(crate) fn write(Record { answers, probed }: &Record) -> String {
    let dotted =
        |version| format!("{}.{}.{}", version_major(version), version_minor(version), version_patch(version));
    let spell = |value: &Value| match value {
        Value::Number(number) => json!(number),
        Value::Numbers(numbers) => json!(numbers),
        Value::Text(text) => json!(text),
        Value::Bytes(bytes) => json!(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
        Value::Versioned(entries) => {
            entries.iter().map(|(name, version)| format!("{name} {}", dotted(*version))).collect()
        }
    };
    let mut device = json!(probed);
    device["queries"] = queries().filter_map(|it| Some((it.name, spell(answers.0.get(&it.code)?)))).collect();
    format!("{:#}\n", json!({ "version": VERSION, "devices": [device] }))
}
