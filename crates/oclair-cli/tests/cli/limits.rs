//! Each limit of `docs/limits.md` gives a clear refusal, within 2 GiB of address space and 10 s of processor time.

use crate::support::{OCLAIR, Ran, Scratch, run};

fn capped(scratch: &Scratch, arguments: &[&str]) -> Ran {
    capped_at(2048, scratch, arguments)
}

fn capped_at(mebibytes: u32, scratch: &Scratch, arguments: &[&str]) -> Ran {
    let script = format!(r#"ulimit -v {} && ulimit -t 10 && exec "$0" "$@""#, mebibytes << 10);
    run(scratch.command("sh").args(["-c", &script, OCLAIR]).args(arguments))
}

#[track_caller]
fn refused(source: &str, message: &str) {
    let scratch = Scratch::new();
    scratch.write("k.cl", source);
    capped(&scratch, &["check", "k.cl"]).ends(2, message);
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *p) {{ {body} }}\n")
}

/// Numbered lines, from 1 to `count`.
fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (1..=count).map(|number| line(number, number - 1) + "\n").collect()
}

fn call_chain(depth: usize) -> String {
    let chain = lines(depth - 1, |this, below| format!("int f{this}(int x) {{ return f{below}(x); }}"));
    format!("int f0(int x) {{ return x + 1; }}\n{chain}{}", kernel(&format!("*p = f{}(*p);", depth - 1)))
}

#[test]
fn source_size() {
    let scratch = Scratch::new();
    capped(&scratch, &["check", "/dev/zero"]).ends(2, "larger than the limit");
    capped(&scratch, &["sim", "/dev/zero"]).ends(2, "larger than 512 MiB");
    refused("#include \"/dev/zero\"", "larger than the limit");
}

#[test]
fn includes() {
    refused("#include \"k.cl\"", "200");
    refused("#if __INCLUDE_LEVEL__ < 40\n#include \"k.cl\"\n#include \"k.cl\"\n#endif", "100000");
}

#[test]
fn macro_expansion() {
    let doubling = |first| {
        format!(
            "#define M0 {first}\n{}M60",
            lines(60, |this, below| format!("#define M{this} M{below} M{below}"))
        )
    };
    refused(&doubling("; ; ; ; ; ; ; ; ; ; ; ; ; ; ; ;"), "tokens");
    refused(&doubling(""), "tokens");
    refused(&format!("#define P(x) x##x\n#define Q(x) P(x)\n{}x{}", "Q(".repeat(60), ")".repeat(60)), "MiB");
    refused(&format!("#define I(x) x\n{}1{}", "I(".repeat(1100), ")".repeat(1100)), "1024");
    refused(&format!("#if {}1{}\n#endif", "(".repeat(5000), ")".repeat(5000)), "1024");
}

#[test]
fn nesting() {
    refused(
        &kernel(&format!("*p = {}1{};", "(".repeat(100_000), ")".repeat(100_000))),
        "nests more than 2048",
    );
    refused(&kernel(&"{".repeat(100_000)), "nests more than 2048");
    refused(&kernel(&format!("int {}q;", "*".repeat(300))), "256");
}

#[test]
fn sizes_of_types_and_variables() {
    refused("typedef char Huge[1L << 40][1L << 40];", "large");
    refused("constant char table[1 << 30] = {1};", "MiB");
    refused(
        &lines(40, |this, _| format!("constant char t{this}[200 << 20] = {{[(200 << 20) - 1] = 1}};")),
        "MiB",
    );
    refused("constant char filled[200 << 20] = {[0 ... (200 << 20) - 1] = 1};", "limit");
}

#[test]
fn errors() {
    refused(&kernel(&"*p = ;\n".repeat(1000)), "stopping after 20 errors");
}

#[test]
fn inlining() {
    let doubling =
        lines(100, |this, below| format!("int f{this}(int x) {{ return f{below}(f{below}(x)); }}"));
    refused(
        &format!("int f0(int x) {{ return x + 1; }}\n{doubling}{}", kernel("*p = f100(*p);")),
        "operations once its calls are inlined",
    );
}

#[test]
fn call_depth() {
    refused(&call_chain(1025), "calls nest more than 1024 deep");
    refused(&format!("int f(int x) {{ return x ? f(x - 1) : 0; }}\n{}", kernel("*p = f(*p);")), "recursion");

    let scratch = Scratch::new();
    scratch.write("k.cl", call_chain(1024));
    scratch.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=6 dump>");
    assert!(capped(&scratch, &["sim", "k.sim"]).clean().contains("p[0] = 7"));
}

#[test]
fn private_and_local_memory() {
    refused(&kernel("char a[40 << 20], b[40 << 20]; a[*p] = b[*p];"), "more than 64 MiB of private memory");
    refused(
        &kernel("local char a[200 << 20], b[200 << 20]; a[*p] = b[*p];"),
        "more than 256 MiB of local memory",
    );
}

#[test]
fn launches() {
    let scratch = Scratch::new();
    scratch.write("k.cl", "kernel void k(global int *p, local int *l) { int a[8 << 20]; a[*p] = l[*p] = 1; barrier(1); *p = a[*l]; }");
    for (launch, message) in [
        ("1 1 1 1 1 1 <size=1099511627776 noinit> <size=4>", "cannot allocate"),
        ("1 1 1 1 1 1 <size=4 fill=0> <size=1099511627776>", "256 MiB of local memory"),
        ("48 1 1 48 1 1 <size=4 fill=0> <size=4>", "cannot allocate"),
        ("1024 1 1 1024 1 1 <size=4 fill=0> <size=4>", "4 GiB of private memory at once"),
        ("131072 1 1 131072 1 1 <size=4 fill=0> <size=4>", "from 1 to 65536 work-items"),
        ("8589934592 1 1 1 1 1 <size=4 fill=0> <size=4>", "work-groups along an axis"),
    ] {
        scratch.write("k.sim", format!("k.cl k {launch}"));
        capped(&scratch, &["sim", "k.sim"]).ends(2, message);
    }
}

#[test]
fn the_race_checkers_memory() {
    let scratch = Scratch::new();
    scratch.write("k.cl", kernel("((global uchar *)p)[(uint)get_global_id(0) * 2654435761u >> 3] = 0;"));
    scratch.write("k.sim", "k.cl k 4096 1 1 64 1 1 <size=536870912 noinit>");
    capped(&scratch, &["sim", "k.sim"]).ends(2, "the race checker cannot allocate");
}

#[test]
fn the_memory_of_vector_clocks() {
    let scratch = Scratch::new();
    let body = "int i = get_global_id(0); global atomic_int *a = (global atomic_int *)p;
        p[0] += atomic_fetch_add(&a[i + 1], 1) + atomic_load(&a[i + 2]);";
    scratch.write("k.cl", kernel(body));
    scratch.write("k.sim", "k.cl k 4194304 1 1 64 1 1 <size=16777224 fill=0>");
    let arguments = ["sim", "--build-options=-cl-std=CL3.0", "k.sim"];
    capped_at(260, &scratch, &arguments).ends(2, "the race checker cannot allocate");
}

#[test]
fn the_compilers_memory() {
    let scratch = Scratch::new();
    let doubling = lines(17, |this, below| format!("int f{this}(int x) {{ return f{below}(f{below}(x)); }}"));
    scratch.write(
        "k.cl",
        format!("int f0(int x) {{ return x * x + 1; }}\n{doubling}{}", kernel("*p = f17(*p);")),
    );
    scratch.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=0>");
    capped_at(400, &scratch, &["sim", "k.sim"]).ends(2, "out of memory: the compiler");

    let doubling = lines(18, |this, below| format!("#define M{this} M{below} M{below}"));
    scratch.write("k.cl", format!("#define M0 *p += 1;\n{doubling}{}", kernel("M18")));
    capped_at(400, &scratch, &["check", "k.cl"]).ends(2, "out of memory: the compiler");
}
