//! The macros by which a source tells compilers apart. If we took one otherwise than the vendor does, the twin would be
//! another program. OpenCL cannot list them, so we ask about those that the source tests.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use oclair_clc::{BuildOptions, MacroOption, TELLING_MACROS};
use oclair_guard::Refusal;
use opencl_sys::*;

use crate::device::{self, first_error, refusal};
use crate::memory;
use crate::vendor::{self, Handle, call, create, functions, lock};

/// The room for a body's text. One that is cut short cannot be compiled.
const BODY_BYTES: usize = 1024;

/// The answers so far: for a device, some options and a name, what the name expands to if it is a macro.
static KNOWN: Mutex<BTreeMap<(usize, String, String), Option<String>>> = Mutex::new(BTreeMap::new());

/// The `-D` and `-U` options that make our compiler agree with the vendor's on these names, each of which comes with
/// whether ours defines it.
pub(crate) fn options(
    tested: &BTreeMap<String, bool>,
    options: &str,
    (context, device): (Handle, Handle),
) -> Result<String, Refusal> {
    let given = BuildOptions::parse(options).map(|it| it.macros).unwrap_or_default();
    let is_settled = |name: &str| {
        TELLING_MACROS.split_whitespace().any(|it| it == name)
            || given
                .iter()
                .any(|(MacroOption::Define { name: it, .. } | MacroOption::Undefine(it))| it == name)
    };
    let options = BuildOptions::for_code_generation(options).unwrap_or_default().join(" ") + " -w";
    let root = device::with_parents(device).pop().unwrap_or(device).raw().addr();
    let key = |name: &str| (root, options.clone(), name.to_owned());
    let names = Vec::from_iter(tested.keys().map(String::as_str).filter(|name| !is_settled(name)));
    let new = Vec::from_iter(names.iter().copied().filter(|name| !lock(&KNOWN).contains_key(&key(name))));
    if !new.is_empty() {
        let bodies = ask(&new, &options, (context, device)).map_err(|log| {
            refusal(format!("the device's compiler does not tell its macros: {}", first_error(&log)))
        })?;
        lock(&KNOWN).extend(new.into_iter().map(key).zip(bodies));
    }
    let known = lock(&KNOWN);
    let words =
        names.into_iter().flat_map(|name| agreement(name, known.get(&key(name))?.as_deref(), tested[name]));
    Ok(BuildOptions::join(&Vec::from_iter(words.flatten())) + " ")
}

/// The options for one name, given its body at the vendor's.
fn agreement(name: &str, body: Option<&str>, is_ours: bool) -> Option<Vec<String>> {
    let Some(body) = body else { return is_ours.then(|| vec![format!("-U{name}")]) };
    let starts_name = |word: &str| word.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic());
    let words = Vec::from_iter(body.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c)));
    let body = match words[..] {
        // Ours means the same, and needs none of the vendor's built-ins.
        _ if is_ours && words.iter().copied().any(starts_name) => return None,
        // It has parameters, or gives a built-in function the name that the vendor's library uses.
        [word] if word == name || word.starts_with('_') => name,
        _ => body,
    };
    Some(vec![format!("-U{name}"), format!("-D{name}={body}")])
}

/// Has a kernel write out the body of each name that is a macro. An error is a log.
fn ask(
    names: &[&str],
    options: &str,
    (context, device): (Handle, Handle),
) -> Result<Vec<Option<String>>, String> {
    let any = Vec::from_iter(names.iter().map(|name| format!("defined {name}"))).join(" || ");
    let mut probe = format!(
        "#define OCLAIR_QUOTE(text) #text
        #define OCLAIR_BODY(text) OCLAIR_QUOTE(text)
        void oclair_put(global char *to, constant char *text) {{
            for (int at = 0; at < {BODY_BYTES} && text[at]; at++) to[at] = text[at];
        }}
        // With -cl-kernel-arg-info, NVIDIA's compiler fails on a kernel that has no parameters.
        kernel void oclair_probe(int unused) {{}}
        #if {any}
        kernel void oclair_bodies(global char *to) {{\n"
    );
    for (index, name) in names.iter().enumerate() {
        // The parentheses keep a body with commas one argument.
        let start = index * BODY_BYTES;
        _ = writeln!(probe, "#ifdef {name}\noclair_put(to + {start}, OCLAIR_BODY(({name})));\n#endif");
    }
    let program = device::build(context, device, &(probe + "}\n#endif\n"), options)?;
    let mut texts = vec![0u8; names.len() * BODY_BYTES];
    if program.text(functions().clGetProgramInfo, CL_PROGRAM_KERNEL_NAMES).contains("oclair_bodies") {
        run(*program, (context, device), &mut texts).map_err(|cause| cause.to_string())?;
    }
    let body = |text: &[u8]| {
        let text = vendor::text(text);
        text.strip_prefix('(').map(|rest| rest.strip_suffix(')').unwrap_or(&text).trim().to_owned())
    };
    Ok(texts.chunks(BODY_BYTES).map(body).collect())
}

fn run(program: Handle, (context, device): (Handle, Handle), texts: &mut [u8]) -> vendor::Result {
    let (queue, buffer) =
        (device::own_queue(context, device)?, memory::buffer_with(context, CL_MEM_READ_WRITE, texts)?);
    let (queue, size, to) = (queue.raw(), texts.len(), texts.as_mut_ptr().cast());
    // SAFETY: the objects are alive, the kernel writes only within the buffer, and the read blocks.
    unsafe {
        let kernel = create!(clCreateKernel(program.raw(), c"oclair_bodies".as_ptr()), clReleaseKernel)?;
        call!(clSetKernelArg(kernel.raw(), 0, size_of::<Handle>(), std::ptr::from_ref(&*buffer).cast()))?;
        call!(clEnqueueNDRangeKernel(queue, kernel.raw(), 1, null(), &1, &1, 0, null(), null_mut()))?;
        call!(clEnqueueReadBuffer(queue, buffer.raw(), CL_TRUE, 0, size, to, 0, null(), null_mut()))
    }
}
