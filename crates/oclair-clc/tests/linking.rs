//! Separate compilation, from source to the linker's log.

use oclair_clc::{BuildOptions, Compilation, LinkOptions, NoIncludes, Target, compile, link};

fn linked(sources: &[&str]) -> Compilation {
    let modules = sources.iter().enumerate().map(|(index, source)| {
        let name = format!("unit{index}.cl");
        let compiled = compile(&name, source, &BuildOptions::default(), &Target::default(), &mut NoIncludes);
        compiled.module.expect(&compiled.log)
    });
    link(modules.collect(), &LinkOptions::default())
}

const USER: &str = "typedef struct { int key[2]; } Pair;
extern constant Pair pairs[];
int pick(Pair pair);
kernel void run(global int *out) { *out = pick(pairs[1]); }";

const DEFINER: &str = "typedef struct { int key[2]; } Pair;
constant Pair pairs[] = {{{1, 2}}, {{3, 4}}};
int pick(Pair pair) { return pair.key[1]; }";

#[test]
fn units_share_functions_and_constants_in_either_order() {
    for sources in [[USER, DEFINER], [DEFINER, USER]] {
        let module = linked(&sources).module.unwrap();
        assert_eq!(oclair_ir::verify(&module), Ok(()));
        assert_eq!((module.functions.len(), module.globals.len()), (2, 1));
        assert_eq!(module.functions[module.kernels[0].function].name, "run");
    }
}

#[test]
fn problems_are_shown_at_their_lines() {
    let recursive =
        "int f(int n) { return n ? n * f(n - 1) : 1; }\nkernel void run(global int *out) { *out = f(3); }";
    let logs = [&[USER][..], &[DEFINER, DEFINER], &[recursive]].map(|sources| linked(sources).log);
    insta::assert_snapshot!(logs.concat());
}
