//! The macros by which a source tells compilers apart. If we took one otherwise than the vendor does, the twin would be
//! another program. OpenCL cannot list them, so we ask about those that the source tests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use oclair_clc::{BuildOptions, TELLING_MACROS};
use opencl_sys::CL_PROGRAM_KERNEL_NAMES;

use crate::device;
use crate::vendor::{Handle, functions, lock};

/// The answers so far: for a device, some options and a name, the options that make our compiler agree.
static KNOWN: Mutex<BTreeMap<(usize, String, String), String>> = Mutex::new(BTreeMap::new());

/// The names in the conditions of a source that only a compiler would define, and that not every build asks about.
pub(crate) fn tested(source: &str) -> BTreeSet<String> {
    let source = source.replace("\\\r\n", "").replace("\\\n", "");
    let directives = source.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
    let (mut tested, mut own) = (BTreeSet::new(), BTreeSet::from_iter(TELLING_MACROS.split_whitespace()));
    for directive in directives {
        let mut words =
            directive.split(|c: char| c != '_' && !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        match words.next() {
            Some("if" | "ifdef" | "ifndef" | "elif") => tested.extend(words),
            // Guards of headers often look reserved.
            Some("define") => {
                own.extend(words.next().filter(|name| name.ends_with("_H__") || name.ends_with("_H")))
            }
            _ => {}
        }
    }
    let is_reserved = |name: &str| ["__", "cl_", "CL_", "POCL_"].iter().any(|start| name.starts_with(start));
    let is_dynamic =
        |name: &str| name.starts_with("__has_") || matches!(name, "__LINE__" | "__FILE__" | "__COUNTER__");
    tested
        .difference(&own)
        .filter(|name| is_reserved(name) && !is_dynamic(name))
        .map(|name| name.to_string())
        .collect()
}

/// The `-D` and `-U` options that make our compiler agree with the vendor's on these names.
pub(crate) fn options(
    names: &BTreeSet<String>,
    options: &str,
    (context, device): (Handle, Handle),
) -> String {
    let options = BuildOptions::for_code_generation(options).unwrap_or_default().join(" ") + " -w";
    let root = device::with_parents(device).pop().unwrap_or(device).raw().addr();
    let key = |name: &String| (root, options.clone(), name.clone());
    let new = Vec::from_iter(names.iter().filter(|name| !lock(&KNOWN).contains_key(&key(name))));
    // The kernels' names spell the answers. A body that is no number or word cannot be spelled, and then all count as 1.
    let ask = |spells_bodies: bool| {
        let mut probe =
            String::from("#define PASTE(i, body) m##i##_##body\n#define NAME(i, body) PASTE(i, body)\n");
        for (index, name) in new.iter().enumerate() {
            let body = if spells_bodies { name.as_str() } else { "1" };
            probe += &format!("#ifdef {name}\nkernel void NAME({index}, {body})(void) {{}}\n#endif\n");
        }
        let built =
            device::build(context, device, &(probe + "kernel void probe(void) {}\n"), &options).ok()?;
        Some(built.text(functions().clGetProgramInfo, CL_PROGRAM_KERNEL_NAMES))
    };
    let kernels = (!new.is_empty()).then(|| ask(true).or_else(|| ask(false))).flatten();
    let mut known = lock(&KNOWN);
    for (kernels, (index, name)) in kernels.iter().cycle().zip(new.iter().enumerate()) {
        let body = kernels.split(';').find_map(|kernel| kernel.strip_prefix(&format!("m{index}_")));
        known.insert(
            key(name),
            body.map_or(format!("-U{name} "), |body| format!("-U{name} -D{name}={body} ")),
        );
    }
    names.iter().filter_map(|name| known.get(&key(name)).map(String::as_str)).collect()
}
